//! The change of the state from an anchor, and the misfit as a quadratic form in that change.
//!
//! With m = w (c − c*) at the points, the change d solves (A* + Φᵀ m Φ) d = −Φᵀ m u*.

use std::sync::Arc;

use driftwell_fem::{Matrix, submatrix};
use driftwell_lanes::{InstructionSet, Linear, Real, SharedFactor, Width};
use driftwell_sampler::{Cost, Evaluator};
use faer::{Mat, MatMut, MatRef};
use rayon::prelude::*;

use super::workspace::Workspace;
use super::{Kernels, Scheme, Unsolvable};
use crate::Likelihood;

/// What the direct solver needs beyond the frozen factor.
pub(crate) struct Direct<T> {
    /// The map whose transpose adds m into the entries of a factor.
    pub entries_to_points: Linear<T>,
    /// A*, laid out as a factor.
    pub base: Vec<T>,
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
    pub direct: Option<Direct<T>>,
    /// The conjugate gradient iterations that a solve is expected to take.
    pub iterations: f64,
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
        let coefficient: Vec<_> = kernels.field.at(anchor, Width::Narrow).values.column(0).collect();
        let operator = scheme.operator(|point| coefficient[point]);
        let interior = submatrix(&operator, &scheme.interior.nodes);
        let factor = SharedFactor::new(kernels.symbolic.clone(), &interior)?;
        let (state, misfit) = solve(&operator, &factor);
        Ok(Self {
            factor: Arc::new(factor),
            direct: None,
            iterations: 3.0,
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

    /// Gives each chain a factor of its own from now on.
    pub fn solve_directly(&mut self, scheme: &Scheme) {
        let operator = scheme.operator(|point| -self.negated_coefficient[point].into());
        let base = self.kernels.symbolic.lay_out(&submatrix(&operator, &scheme.interior.nodes));
        self.direct = Some(Direct { entries_to_points: scheme.to_entries(), base: converted(&base, 1.0) });
    }

    pub fn width(&self, chains: usize) -> Width {
        // A factor in each lane is bound by registers and cache; a shared one by reading it, once for all lanes.
        let widest = if self.direct.is_some() { InstructionSet::current().register() } else { Width::Wide };
        Width::fitting::<T>(chains).min(widest)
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
        self.price(self.solver())
    }
}
