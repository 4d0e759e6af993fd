//! The misfit and its adjoint gradient for one block of chains.
//!
//! A linearised workspace takes changes of the parameters. It drops every term of second order, and the
//! residual, so that the same steps give −JᵀΣ⁻¹J times those changes as its gradient.

use driftwell_lanes::{Block, Real, Width};
use driftwell_sampler::Evaluator;
use faer::{MatMut, MatRef};

use super::operator::OperatorSpace;
use super::signal::SignalSpace;
use super::{Increment, each_lane};
use crate::Phase;
use crate::stopwatch::Stopwatch;

/// Memory that is filled again at each step.
pub(crate) struct Workspace<'a, T> {
    model: &'a Increment<T>,
    operator: OperatorSpace<'a, T>,
    signal: SignalSpace<'a, T>,
    /// The parameters, and later their change from the anchor.
    parameters: Block<T>,
    gradient: Block<T>,
    /// −u, d, and the slope in d that becomes the adjoint.
    negated_state: Block<T>,
    change: Block<T>,
    adjoint: Block<T>,
    /// For each source's unknown boundary: its modes' weights, its values at the sites, and their slopes.
    edges: Vec<[Block<T>; 3]>,
    pub stopwatch: Stopwatch,
}

impl<'a, T: Real> Workspace<'a, T> {
    pub fn new(model: &'a Increment<T>, width: Width, linearised: bool) -> Self {
        let block = |rows| Block::zeros(rows, width);
        let (parameters, nodes) = (model.anchor.parameters.len(), model.kernels.pattern.size());
        let edges = model.kernels.edges.iter().map(|edge| {
            edge.as_ref()
                .map_or([0; 3], |edge| [edge.modes.columns(), edge.modes.rows(), edge.modes.rows()])
                .map(block)
        });
        Self {
            model,
            operator: OperatorSpace::new(model, width, linearised),
            signal: SignalSpace::new(model, width, linearised),
            parameters: block(parameters),
            gradient: block(parameters),
            negated_state: block(nodes),
            change: block(nodes),
            adjoint: block(nodes),
            edges: edges.collect(),
            stopwatch: Stopwatch::default(),
        }
    }

    /// The iterations of conjugate gradients so far.
    pub fn iterations(&self) -> usize {
        self.operator.iterations
    }

    fn begin(&mut self, parameters: MatRef<'_, f64>) {
        let coefficient = &self.model.kernels.coefficient;
        self.parameters.load(parameters);
        coefficient.expand(&self.parameters, &mut self.operator.coefficient);
        self.signal.expand(&self.parameters);
        self.stopwatch.lap(Phase::Expansion);
        coefficient.link(&self.parameters, &mut self.operator.coefficient);
        self.signal.link(&self.parameters);
        if !self.operator.is_linearised() {
            self.parameters.shift_rows(&self.model.anchor.negated_parameters);
        }
        self.stopwatch.lap(Phase::Link);
    }

    /// Leaves a channel's d in `change`, and the state at which its gradient is taken in `negated_state`.
    fn solve(&mut self, channel: usize) {
        let (kernels, anchor, linearised) =
            (&self.model.kernels, &self.model.anchor, self.operator.is_linearised());
        let source = channel % self.edges.len();
        if source == 0 {
            self.operator.assemble(channel / self.edges.len(), &mut self.stopwatch);
        }
        let (edge, [weights, values, slopes]) = (kernels.edges[source].as_ref(), &mut self.edges[source]);
        self.negated_state.assign_rows(&anchor.negated_states[channel]);
        self.change.clear();
        if let Some(edge) = edge {
            weights.gather(&self.parameters, edge.first);
            edge.modes.apply(weights, values);
            slopes.assign_rows(&anchor.edge_slopes[source]);
            if edge.is_fixed || linearised {
                values.multiply(slopes);
            } else {
                // Δq = q* e^Δ − q*
                values.exp();
                slopes.multiply(values);
                values.assign_rows(&anchor.edge_slopes[source]);
                values.scale_and_add(slopes, &each_lane(-1.0));
            }
            anchor
                .negated_coupling
                .as_ref()
                .unwrap_or(&edge.to_nodes)
                .add_transposed(values, &mut self.change);
            if edge.is_fixed && !linearised {
                edge.to_nodes.apply_transposed(values, &mut self.adjoint);
                self.negated_state.add_multiple(&self.adjoint, &each_lane(-1.0));
            }
        }
        kernels.pattern.add_product(&self.operator.entries, &self.negated_state, &mut self.change);
        self.stopwatch.lap(Phase::Assembly);
        self.operator.solve(&mut self.change);
        if !linearised {
            self.negated_state.add_multiple(&self.change, &each_lane(-1.0));
        }
        if let Some(edge) = edge.filter(|edge| edge.is_fixed) {
            edge.to_nodes.add_transposed(values, &mut self.change);
        }
        self.stopwatch.lap(Phase::Solves);
    }

    /// Turns the slope in `adjoint` into the gradients in the operator's entries and the boundary's modes.
    fn differentiate(&mut self, channel: usize) {
        let (kernels, source) = (&self.model.kernels, channel % self.edges.len());
        let (edge, [weights, values, slopes]) = (kernels.edges[source].as_ref(), &mut self.edges[source]);
        values.clear();
        if let Some(edge) = edge.filter(|edge| edge.is_fixed) {
            edge.to_nodes.add(&self.adjoint, values);
        }
        self.operator.solve(&mut self.adjoint);
        self.stopwatch.lap(Phase::Solves);
        if let Some(edge) = edge {
            self.model.anchor.negated_coupling.as_ref().unwrap_or(&edge.to_nodes).add(&self.adjoint, values);
            if edge.is_fixed && !self.operator.is_linearised() {
                self.change.clear();
                kernels.pattern.add_product(&self.operator.entries, &self.adjoint, &mut self.change);
                self.change.scale_lanes(&each_lane(-1.0));
                edge.to_nodes.add(&self.change, values);
            }
            values.multiply(slopes);
            edge.modes.apply_transposed(values, weights);
            self.gradient.add_at(edge.first, weights);
        }
        if source == 0 {
            self.operator.entry_slopes.clear();
        }
        kernels.pattern.add_slopes(&self.adjoint, &self.negated_state, &mut self.operator.entry_slopes);
        if source + 1 == self.edges.len() {
            self.operator.pull_back();
        }
        self.stopwatch.lap(Phase::PullBack);
    }

    /// The misfit for one block of parameters, and its gradient if there is a place for it.
    pub fn evaluate_block(
        &mut self,
        parameters: MatRef<'_, f64>,
        gradients: Option<MatMut<'_, f64>>,
    ) -> [f64; 16] {
        let model = self.model;
        self.begin(parameters);
        let mut misfit = [-model.misfit.squares / 2.0; 16];
        let mut add = |terms: [f64; 16]| misfit.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        self.gradient.clear();
        if let Some(tilt) = &model.tilt {
            self.gradient.assign_rows(tilt);
            add(self.parameters.dot(&self.gradient));
        }
        for channel in 0..model.anchor.negated_states.len() {
            self.solve(channel);
            add(self.signal.misfit(channel, &self.parameters, &self.change, &mut self.adjoint));
            self.stopwatch.lap(Phase::Misfit);
            if gradients.is_some() {
                self.signal.differentiate(channel, &mut self.adjoint, &mut self.gradient);
                self.stopwatch.lap(Phase::Misfit);
                self.differentiate(channel);
            }
        }
        if let Some(mut gradients) = gradients {
            model.kernels.coefficient.pull_back(&mut self.operator.coefficient, &mut self.gradient);
            self.signal.pull_back(&mut self.gradient);
            store(&self.gradient, model.misfit.factor, gradients.as_mut());
            self.stopwatch.lap(Phase::PullBack);
        }
        misfit.map(|misfit| model.misfit.factor * misfit)
    }

    /// For each channel in turn: the change of the state, and then of any absorbed energy.
    pub fn changes(&mut self, parameters: MatRef<'_, f64>, mut changes: MatMut<'_, f64>) {
        let (model, mut row) = (self.model, 0);
        self.begin(parameters);
        for channel in 0..model.anchor.negated_states.len() {
            self.solve(channel);
            let signal = self
                .signal
                .change(channel, &self.parameters, &self.change)
                .map(|block| (block, model.misfit.unit));
            for (block, unit) in [(&self.change, model.anchor.unit)].into_iter().chain(signal) {
                store(block, unit, changes.as_mut().subrows_mut(row, block.rows()));
                row += block.rows();
            }
        }
    }
}

impl<T: Real> Evaluator for Workspace<'_, T> {
    fn evaluate(
        &mut self,
        parameters: MatRef<'_, f64>,
        densities: &mut [f64],
        mut gradients: Option<MatMut<'_, f64>>,
    ) {
        let lanes = self.parameters.columns();
        for (block, densities) in densities.chunks_mut(lanes).enumerate() {
            let (first, count) = (block * lanes, densities.len());
            let gradients = gradients.as_mut().map(|gradients| gradients.as_mut().subcols_mut(first, count));
            densities
                .copy_from_slice(&self.evaluate_block(parameters.subcols(first, count), gradients)[..count]);
        }
    }
}

fn store<T: Real>(block: &Block<T>, factor: f64, mut target: MatMut<'_, f64>) {
    block.store(target.as_mut());
    target *= faer::Scale(factor);
}
