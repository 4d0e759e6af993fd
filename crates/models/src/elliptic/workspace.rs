//! The misfit and its adjoint gradient for one block of chains.

use driftwell_lanes::{Block, LaneFactor, Real, Width};
use driftwell_param::FieldSpace;
use driftwell_sampler::Evaluator;
use faer::{MatMut, MatRef};

use super::{Increment, Solver};
use crate::Phase;
use crate::stopwatch::Stopwatch;

/// Conjugate gradients that need more have met a coefficient far from any that the data allow.
const MOST_ITERATIONS: usize = 200;

/// Memory that is filled again at each step.
pub(crate) struct Workspace<'a, T> {
    model: &'a Increment<T>,
    field: FieldSpace<T>,
    parameters: Block<T>,
    gradient: Block<T>,
    /// m, and two more values, at the points.
    reaction: Block<T>,
    at_points: [Block<T>; 2],
    /// d, and the residual that becomes the adjoint, on the unknowns and the boundary's spare row.
    change: Block<T>,
    adjoint: Block<T>,
    /// δ and the slope in it.
    corrected: [Block<T>; 2],
    means: Means<T>,
    pub stopwatch: Stopwatch,
    pub iterations: usize,
}

enum Means<T> {
    /// Only products at the anchor are wanted.
    Linearised,
    Direct(LaneFactor<T>),
    /// The residual, the search direction, its images under A* and A, and the preconditioned residual.
    Frozen(Box<[Block<T>; 5]>),
}

impl<'a, T: Real> Workspace<'a, T> {
    pub fn new(model: &'a Increment<T>, width: Width) -> Self {
        let symbolic = &model.kernels.symbolic;
        let means = match model.solver() {
            Solver::Direct => Means::Direct(LaneFactor::new(symbolic.clone(), width)),
            Solver::FrozenFactor => {
                Means::Frozen(Box::new([(); 5].map(|()| Block::zeros(symbolic.size() + 1, width))))
            }
        };
        Self::with(model, model.kernels.field.space(width), means, width)
    }

    pub fn linearised(model: &'a Increment<T>, width: Width) -> Self {
        Self::with(model, model.kernels.field.at(&model.anchor, width), Means::Linearised, width)
    }

    fn with(model: &'a Increment<T>, field: FieldSpace<T>, means: Means<T>, width: Width) -> Self {
        let block = |rows| Block::zeros(rows, width);
        let (points, unknowns) = (model.state.len(), model.kernels.symbolic.size() + 1);
        let corrected = model.correction.as_ref().map_or(0, |terms| terms.selection.rows());
        Self {
            model,
            field,
            parameters: block(model.anchor.len()),
            gradient: block(model.anchor.len()),
            reaction: block(points),
            at_points: [block(points), block(points)],
            change: block(unknowns),
            adjoint: block(unknowns),
            corrected: [block(corrected), block(corrected)],
            means,
            stopwatch: Stopwatch::default(),
            iterations: 0,
        }
    }

    /// Leaves in `change` the source −Φᵀ m u*, for m in `reaction`.
    fn source(&mut self) {
        self.at_points[0].assign_scaled(&self.reaction, &self.model.state);
        self.model.kernels.unknowns_to_points.apply_transposed(&self.at_points[0], &mut self.change);
        self.change.scale_lanes(&[T::from_f64(-1.0); 16]);
        clear_boundary(&mut self.change);
    }

    /// Sets `reaction` to the change of the coefficient, to first order, along each column.
    pub fn perturb(&mut self, directions: MatRef<'_, f64>) {
        self.parameters.load(directions);
        self.model.kernels.field.push_forward(&self.parameters, &mut self.field, &mut self.reaction);
    }

    /// Sets `reaction` to the coefficient times each column of values at the points.
    pub fn perturb_in_proportion(&mut self, shares: MatRef<'_, f64>) {
        self.reaction.load(shares);
        self.reaction.multiply(&self.field.values);
    }

    /// The change of the unknowns, to first order, for the change of the coefficient in `reaction`.
    pub fn respond(&mut self) -> &mut Block<T> {
        self.reaction.scale_rows(&self.model.kernels.weights);
        self.source();
        self.model.factor.solve(&mut self.change);
        &mut self.change
    }

    /// Jᵀ W B d, at the anchor, for the last response d.
    pub fn observe_and_pull_back(&mut self, products: MatMut<'_, f64>) {
        self.model.kernels.negated_gram.apply(&self.change, &mut self.adjoint);
        self.model.factor.solve(&mut self.adjoint);
        self.at_points[0].assign_rows(&self.model.state);
        self.pull_back();
        store_scaled(&self.gradient, self.model.misfit.gain, products);
    }

    /// Leaves in `gradient` the transposed derivative of the coefficient, applied to w u p, for u in the
    /// first of `at_points` and p in `adjoint`. The likelihood's gradient is its negative.
    fn pull_back(&mut self) {
        let (kernels, [state, product]) = (&self.model.kernels, &mut self.at_points);
        kernels.unknowns_to_points.apply(&self.adjoint, product);
        product.multiply(state);
        product.scale_rows(&kernels.weights);
        kernels.field.pull_back(product, &mut self.field, &mut self.gradient);
    }

    fn solve_forward(&mut self) {
        let (model, kernels) = (self.model, &self.model.kernels);
        kernels.field.expand(&self.parameters, &mut self.field);
        self.stopwatch.lap(Phase::Expansion);
        kernels.field.link(&self.parameters, &mut self.field);
        self.stopwatch.lap(Phase::Link);
        self.reaction.assign_affine(&self.field.values, &model.negated_coefficient, &kernels.weights);
        self.source();
        if let (Means::Direct(factor), Some(direct)) = (&mut self.means, &model.direct) {
            factor.entries_mut().assign_rows(&direct.base);
            direct.entries_to_points.add_transposed(&self.reaction, factor.entries_mut());
            self.stopwatch.lap(Phase::Assembly);
            factor.factorise();
            self.stopwatch.lap(Phase::Factorisation);
        }
        self.stopwatch.lap(Phase::Assembly);
        self.iterations += self.means.solve(model, &self.reaction, &mut self.at_points[1], &mut self.change);
        self.stopwatch.lap(Phase::Solves);
    }

    /// The misfit over its gain. A quadratic with slope s₀ at the anchor and s at x has risen by ½xᵀ(s₀ + s).
    /// Leaves the slope in d in `adjoint`, and the change of the parameters in `parameters`.
    fn misfit(&mut self) -> [f64; 16] {
        let mut misfit = [-self.model.misfit.squares / 2.0; 16];
        let mut add = |share: f64, terms: [f64; 16]| {
            misfit.iter_mut().zip(terms).for_each(|(sum, term)| *sum += share * term)
        };
        self.adjoint.assign_rows(&self.model.residual);
        add(0.5, self.change.dot(&self.adjoint));
        self.model.kernels.negated_gram.add(&self.change, &mut self.adjoint);
        self.parameters.shift_rows(&self.model.negated_anchor);
        if let Some(terms) = &self.model.correction {
            let [corrected, slope] = &mut self.corrected;
            terms.selection.apply(&self.parameters, corrected);
            terms.negated_coupling.add(corrected, &mut self.adjoint);
            terms.negated_coupling.apply_transposed(&self.change, slope);
            terms.negated_square.add(corrected, slope);
            add(0.5, corrected.dot(slope));
        }
        if let Some(tilt) = &self.model.tilt {
            self.gradient.assign_rows(tilt);
            add(1.0, self.parameters.dot(&self.gradient));
        }
        add(0.5, self.change.dot(&self.adjoint));
        self.stopwatch.lap(Phase::Misfit);
        misfit
    }

    fn differentiate(&mut self) {
        let model = self.model;
        self.iterations += self.means.solve(model, &self.reaction, &mut self.at_points[1], &mut self.adjoint);
        self.stopwatch.lap(Phase::Solves);
        self.at_points[0].assign_rows(&model.state);
        model.kernels.unknowns_to_points.add(&self.change, &mut self.at_points[0]);
        self.pull_back();
        self.gradient.scale_lanes(&[T::from_f64(-1.0); 16]);
        if let Some(terms) = &model.correction {
            terms.selection.add_transposed(&self.corrected[1], &mut self.gradient);
        }
        if let Some(tilt) = &model.tilt {
            self.gradient.shift_rows(tilt);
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
        let (lanes, gain) = (self.parameters.columns(), self.model.misfit.gain);
        for (block, densities) in densities.chunks_mut(lanes).enumerate() {
            self.parameters.load(parameters.subcols(block * lanes, densities.len()));
            self.solve_forward();
            densities.iter_mut().zip(self.misfit()).for_each(|(density, misfit)| *density = gain * misfit);
            if let Some(gradients) = &mut gradients {
                self.differentiate();
                store_scaled(
                    &self.gradient,
                    gain,
                    gradients.as_mut().subcols_mut(block * lanes, densities.len()),
                );
                self.stopwatch.lap(Phase::PullBack);
            }
        }
    }
}

fn store_scaled<T: Real>(block: &Block<T>, factor: f64, mut target: MatMut<'_, f64>) {
    block.store(target.as_mut());
    target *= faer::Scale(factor);
}

/// Zeroes the spare row, which gathers for the boundary and takes what is scattered to it.
fn clear_boundary<T: Real>(block: &mut Block<T>) {
    block.row_mut(block.rows() - 1).fill(T::from_f64(0.0));
}

impl<T: Real> Means<T> {
    /// x ← (A* + Φᵀ m Φ)⁻¹ x. Returns the number of iterations.
    fn solve(
        &mut self,
        model: &Increment<T>,
        reaction: &Block<T>,
        at_points: &mut Block<T>,
        x: &mut Block<T>,
    ) -> usize {
        match self {
            Self::Linearised => model.factor.solve(x),
            Self::Direct(factor) => factor.solve(x),
            Self::Frozen(blocks) => return conjugate_gradients(model, reaction, at_points, blocks, x),
        }
        0
    }
}

/// Preconditioned by A*, whose product with the search direction follows from A* z = r and needs no
/// matrix. Each lane stops by itself, so its result does not depend on the others.
fn conjugate_gradients<T: Real>(
    model: &Increment<T>,
    reaction: &Block<T>,
    at_points: &mut Block<T>,
    [residual, direction, anchor_image, image, preconditioned]: &mut [Block<T>; 5],
    x: &mut Block<T>,
) -> usize {
    // The square of the relative error in energy at which a lane stops.
    let tolerance = if size_of::<T>() == 8 { 1e-13 } else { 1e-5 };
    let (lanes, to_points) = (x.columns(), &model.kernels.unknowns_to_points);
    residual.assign(x);
    [&mut *x, direction, anchor_image].into_iter().for_each(Block::clear);
    let (mut first, mut last, mut active) = ([0.0; 16], [f64::INFINITY; 16], [true; 16]);
    let (mut steps, mut iteration) = ([T::from_f64(0.0); 16], 0);
    while iteration < MOST_ITERATIONS {
        preconditioned.assign(residual);
        model.factor.solve(preconditioned);
        let size = residual.dot(preconditioned);
        if iteration == 0 {
            first = size;
        }
        iteration += 1;
        // A lane whose error is nearly small enough ends with the correction already at hand, which
        // shrinks it once more by the rate seen so far, and saves a solve.
        let ends: [bool; 16] = std::array::from_fn(|lane| {
            let rate = if iteration == 1 { 1.0 } else { (4.0 * size[lane] / last[lane]).min(1.0) };
            active[lane] && (size[lane] * rate <= tolerance * first[lane] || !size[lane].is_finite())
        });
        x.add_multiple(preconditioned, &ends.map(|ends| T::from_f64(ends.into())));
        (0..lanes).for_each(|lane| active[lane] &= !ends[lane]);
        if !active[..lanes].contains(&true) {
            return iteration;
        }
        let of_active = |value: &dyn Fn(usize) -> f64| -> [T; 16] {
            std::array::from_fn(|lane| T::from_f64(if active[lane] { value(lane) } else { 0.0 }))
        };
        let memory = of_active(&|lane| size[lane] / last[lane]);
        direction.scale_and_add(preconditioned, &memory);
        anchor_image.scale_and_add(residual, &memory);
        to_points.apply(direction, at_points);
        at_points.multiply(reaction);
        image.assign(anchor_image);
        to_points.add_transposed(at_points, image);
        clear_boundary(image);
        let bend = direction.dot(image);
        steps = of_active(&|lane| if bend[lane] > 0.0 { size[lane] / bend[lane] } else { f64::NAN });
        x.add_multiple(direction, &steps);
        residual.add_multiple(image, &steps.map(|step| -step));
        last = size;
    }
    steps
        .iter_mut()
        .zip(active)
        .for_each(|(step, failed)| *step = T::from_f64(if failed { f64::NAN } else { 1.0 }));
    x.scale_lanes(&steps);
    iteration
}
