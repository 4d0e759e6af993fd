//! The change of the state from an anchor, and the misfit as a quadratic form in that change.
//!
//! With m = w (c − c*) at the points, the change d solves (A* + Φᵀ m Φ) d = −Φᵀ m u*.

use std::sync::Arc;

use driftwell_fem::{Matrix, submatrix};
use driftwell_lanes::{Block, InstructionSet, Linear, Real, SharedFactor, Width};
use driftwell_param::Parameterisation;
use driftwell_sampler::{Cost, Evaluator};
use faer::{Mat, MatMut, MatRef};
use rayon::prelude::*;
use serde::Serialize;

use super::workspace::Workspace;
use super::{Kernels, Scheme, Unsolvable};
use crate::{Likelihood, Phase, PhaseTime};

/// How each chain's equation is solved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Solver {
    /// By a Cholesky factor of its own.
    Direct,
    /// By conjugate gradients, preconditioned with the anchor's factor.
    FrozenFactor,
}

/// Nanoseconds for each chain in double precision, as measured with AVX2. Only their ratios matter.
mod price {
    pub const DENSE: f64 = 0.06;
    pub const TABLE: f64 = 0.11;
    pub const SPARSE: f64 = 0.14;
    pub const FACTOR: f64 = 0.085;
    pub const FACTOR_ENTRY: f64 = 0.6;
    pub const LANE_SOLVE: f64 = 0.42;
    pub const SHARED_SOLVE: f64 = 0.22;
    pub const LINK: f64 = 2.0;
}

fn precision_share<T>() -> f64 {
    size_of::<T>() as f64 / 8.0
}

/// The usual number of conjugate gradient iterations in a precision.
fn iterations<T>() -> f64 {
    if size_of::<T>() == 8 { 4.0 } else { 2.5 }
}

impl<T: Real> Kernels<T> {
    /// Builds the maps, for the solver given or else the one that should be faster.
    pub fn new(
        scheme: &Scheme,
        parameterisation: &Parameterisation,
        gram: &Matrix,
        solver: Option<Solver>,
    ) -> Self {
        let (symbolic, unknowns) = scheme.ordered();
        let (field, sites_to_points) = scheme.coefficient(parameterisation);
        let mut kernels = Self {
            symbolic: symbolic.clone(),
            field,
            sites_to_points,
            unknowns_to_points: scheme
                .to_points(|node| unknowns.of_node[node] as usize, unknowns.count() + 1),
            entries_to_points: None,
            weights: scheme.weights.iter().map(|&weight| T::from_f64(weight)).collect(),
            negated_gram: Linear::sparse(&gram.map(|value| -value)),
        };
        let direct_is_faster =
            kernels.solver_price(Solver::Direct)[0] < kernels.solver_price(Solver::FrozenFactor)[0];
        if solver.map_or(direct_is_faster, |solver| solver == Solver::Direct) {
            kernels.entries_to_points = Some(scheme.to_entries());
        }
        kernels
    }

    pub fn solver(&self) -> Solver {
        if self.entries_to_points.is_some() { Solver::Direct } else { Solver::FrozenFactor }
    }

    /// The first solve with all that it needs, and a second one.
    fn solver_price(&self, solver: Solver) -> [f64; 2] {
        let (entries, table) =
            (self.symbolic.entries() as f64, self.unknowns_to_points.multiply_adds() as f64);
        if solver == Solver::FrozenFactor {
            return [iterations::<T>() * (price::SHARED_SOLVE * entries + 2.0 * price::TABLE * table); 2];
        }
        // Factors of 32 bytes an entry that overflow the last cache wait for memory.
        let memory = (entries / 4e5).clamp(1.0, 3.0);
        let assembly = price::TABLE * table * (table / self.weights.len() as f64 + 1.0) / 2.0;
        let factor = price::FACTOR * self.symbolic.multiply_adds() + price::FACTOR_ENTRY * entries;
        let solve = memory * price::LANE_SOLVE * entries;
        [assembly + memory * factor + solve, solve]
    }
}

/// Terms that make a coarse model's predictions right to first order in δ, the change of some of the
/// parameters from the anchor: the misfit gains −dᵀSδ − ½δᵀRδ.
pub(crate) struct Correction<T> {
    pub selection: Linear<T>,
    pub negated_coupling: Linear<T>,
    pub negated_square: Linear<T>,
}

/// The data as the anchor sees them: the misfit is gain · (−½ squares + dᵀ residual − ½ dᵀ BᵀWB d).
pub(crate) struct Misfit {
    pub observations: usize,
    /// Keeps the other terms near 1, whatever the data's units, so that single precision can hold them.
    pub gain: f64,
    /// rᵀ W r
    pub squares: f64,
    /// Bᵀ W r on the unknowns.
    pub residual: Vec<f64>,
}

/// A scheme anchored at reference parameters.
pub(crate) struct Increment<T> {
    pub kernels: Arc<Kernels<T>>,
    pub factor: Arc<SharedFactor<T>>,
    /// A*, laid out as a factor, for the direct solver.
    pub base: Vec<T>,
    pub anchor: Vec<f64>,
    pub negated_anchor: Vec<T>,
    pub negated_coefficient: Vec<T>,
    /// u* at the points.
    pub state: Vec<T>,
    pub misfit: Misfit,
    pub residual: Vec<T>,
    pub correction: Option<Correction<T>>,
    /// A term linear in the change of every parameter.
    pub tilt: Option<Vec<T>>,
}

fn converted<T: Real>(values: &[f64], factor: f64) -> Vec<T> {
    values.iter().map(|value| T::from_f64(factor * value)).collect()
}

impl<T: Real> Increment<T> {
    /// Factorises the operator at the anchor. `solve` then gives u* at the points and the misfit there,
    /// from the operator on all nodes and its factor.
    pub fn new(
        scheme: &Scheme,
        kernels: Arc<Kernels<T>>,
        anchor: &[f64],
        solve: impl FnOnce(&Matrix, &SharedFactor<T>) -> (Vec<f64>, Misfit),
    ) -> Result<Self, Unsolvable> {
        let mut at_points = Block::zeros(scheme.points.len(), Width::Narrow);
        kernels.sites_to_points.apply(&kernels.field.at(anchor, Width::Narrow).values, &mut at_points);
        let coefficient: Vec<_> = at_points.column(0).collect();
        let operator = scheme.operator(|point| coefficient[point]);
        let interior = submatrix(&operator, &scheme.interior.nodes);
        let factor = SharedFactor::new(kernels.symbolic.clone(), &interior)?;
        let (state, misfit) = solve(&operator, &factor);
        let direct = kernels.solver() == Solver::Direct;
        Ok(Self {
            factor: Arc::new(factor),
            base: if direct { converted(&kernels.symbolic.lay_out(&interior), 1.0) } else { Vec::new() },
            anchor: anchor.to_vec(),
            negated_anchor: converted(anchor, -1.0),
            negated_coefficient: converted(&coefficient, -1.0),
            state: converted(&state, 1.0),
            residual: converted(&misfit.residual, 1.0),
            misfit,
            correction: None,
            tilt: None,
            kernels,
        })
    }

    /// Adds the linear term that gives the likelihood this gradient at the anchor.
    pub fn tilt_to(&mut self, wanted: &[f64]) {
        let found = self.gradient_at_anchor();
        let difference: Vec<_> = wanted.iter().zip(found).map(|(wanted, found)| wanted - found).collect();
        self.tilt = Some(converted(&difference, self.misfit.gain.recip()));
    }

    pub fn gradient_at_anchor(&self) -> Vec<f64> {
        let mut gradient = Mat::zeros(self.anchor.len(), 1);
        self.evaluator(1).evaluate(
            faer::ColRef::from_slice(&self.anchor).as_mat(),
            &mut [0.0],
            Some(gradient.as_mut()),
        );
        gradient.col_as_slice(0).to_vec()
    }

    /// Runs `work` on the columns of `input` a block at a time, on all threads, linearised at the anchor.
    pub fn map_columns(
        &self,
        input: MatRef<'_, f64>,
        rows: usize,
        work: impl Fn(&mut Workspace<'_, T>, MatRef<'_, f64>, MatMut<'_, f64>) + Sync,
    ) -> Mat<f64> {
        let width = Width::fitting::<T>(input.ncols());
        let lanes = width.lanes::<T>();
        let share = input.ncols().div_ceil(rayon::current_num_threads()).max(1).next_multiple_of(lanes);
        let mut output = Mat::zeros(rows, input.ncols());
        output.par_col_chunks_mut(share).zip(input.par_col_chunks(share)).for_each(|(mut output, input)| {
            let mut workspace = Workspace::linearised(self, width);
            for first in (0..input.ncols()).step_by(lanes) {
                let count = lanes.min(input.ncols() - first);
                work(&mut workspace, input.subcols(first, count), output.as_mut().subcols_mut(first, count));
            }
        });
        output
    }

    /// The change of the unknowns, to first order, for each change of the parameters.
    pub fn tangents(&self, directions: MatRef<'_, f64>) -> Mat<f64> {
        self.map_columns(directions, self.kernels.symbolic.size(), |workspace, directions, tangents| {
            workspace.perturb(directions);
            workspace.respond().store(tangents);
        })
    }

    fn width(&self, chains: usize) -> Width {
        // A factor in each lane is bound by registers and cache; a shared one by reading it, once for all lanes.
        let widest = if self.kernels.solver() == Solver::Direct {
            InstructionSet::current().register()
        } else {
            Width::Wide
        };
        Width::fitting::<T>(chains).min(widest)
    }

    fn correction_multiply_adds(&self) -> f64 {
        self.correction.as_ref().map_or(0, |terms| 2 * terms.negated_coupling.multiply_adds()) as f64
    }

    /// The time and arithmetic of each phase of a gradient at these parameters, over about `seconds`.
    pub fn profile(&self, parameters: MatRef<'_, f64>, seconds: f64) -> Vec<PhaseTime> {
        let mut workspace = Workspace::new(self, self.width(parameters.ncols()));
        let (mut densities, mut gradients) = (vec![0.0; parameters.ncols()], parameters.to_owned());
        workspace.evaluate(parameters, &mut densities, Some(gradients.as_mut()));
        let (mut rounds, start) = (0.0, workspace.iterations);
        workspace.stopwatch.start();
        while workspace.stopwatch.seconds.iter().sum::<f64>() < seconds {
            workspace.evaluate(parameters, &mut densities, Some(gradients.as_mut()));
            rounds += 1.0;
        }
        let kernels = &self.kernels;
        let count = |map: &Linear<T>| map.multiply_adds() as f64;
        let (expansion, to_points) =
            (kernels.field.maps().iter().map(count).sum::<f64>(), count(&kernels.unknowns_to_points));
        let blocks = parameters.ncols().div_ceil(self.width(parameters.ncols()).lanes::<T>()) as f64;
        let (substitution, direct) =
            (2.0 * kernels.symbolic.entries() as f64, kernels.entries_to_points.as_ref());
        let iterations = (workspace.iterations - start) as f64 / rounds / blocks;
        let multiply_adds = [
            expansion,
            kernels.field.sites() as f64 * (6.0 + size_of::<T>() as f64 * 1.5),
            count(&kernels.sites_to_points) + to_points + direct.map_or(0.0, count),
            direct.map_or(0.0, |_| kernels.symbolic.multiply_adds()),
            direct.map_or(iterations * (substitution + 2.0 * to_points), |_| 2.0 * substitution),
            count(&kernels.negated_gram) + self.correction_multiply_adds(),
            2.0 * to_points + count(&kernels.sites_to_points) + expansion,
        ];
        let per_chain = 1e6 / rounds / parameters.ncols() as f64;
        (Phase::ALL.into_iter().zip(workspace.stopwatch.seconds).zip(multiply_adds))
            .map(|((name, seconds), multiply_adds)| PhaseTime {
                name,
                us: seconds * per_chain,
                flops: 2.0 * multiply_adds,
            })
            .collect()
    }
}

impl<T: Real> Likelihood for Increment<T> {
    fn observations(&self) -> usize {
        self.misfit.observations
    }

    fn evaluator(&self, chains: usize) -> Box<dyn Evaluator + '_> {
        Box::new(Workspace::new(self, self.width(chains)))
    }

    fn cost(&self) -> Cost {
        let kernels = &self.kernels;
        let expansion: f64 =
            kernels.field.maps().iter().map(|map| price::DENSE * map.multiply_adds() as f64).sum();
        let [table, sites] = [&kernels.unknowns_to_points, &kernels.sites_to_points]
            .map(|map| price::TABLE * (map.multiply_adds() + 4 * map.rows()) as f64);
        let misfit = price::SPARSE * kernels.negated_gram.multiply_adds() as f64
            + price::DENSE * self.correction_multiply_adds();
        let [first, second] = kernels.solver_price(kernels.solver());
        let density = expansion + price::LINK * kernels.field.sites() as f64 + sites + table + first + misfit;
        let gradient = density + second + 2.0 * table + sites + expansion;
        Cost { density: precision_share::<T>() * density, gradient: precision_share::<T>() * gradient }
    }
}
