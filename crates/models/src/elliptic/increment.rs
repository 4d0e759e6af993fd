//! A likelihood through the change of the state from an anchor.
//!
//! With A = A* + ΔA, the change d solves A d = Δload − ΔA u* at the free nodes.

use std::sync::Arc;

use driftwell_lanes::{InstructionSet, Linear, Real, Width};
use driftwell_sampler::{Cost, Evaluator};
use faer::{Mat, MatMut, MatRef};
use rayon::prelude::*;

use super::anchor::Anchor;
use super::workspace::Workspace;
use super::{Kernels, Misfit, Solution, converted};
use crate::Likelihood;
use crate::sparse::difference;

/// What the direct solver needs beyond the frozen factor.
pub(crate) struct Direct<T> {
    /// The map whose transpose adds ΔA into the entries of a factor.
    pub placement: Linear<T>,
    /// Each A*, laid out as a factor.
    pub bases: Vec<Vec<T>>,
}

/// Terms that make a coarse model's predictions right to first order in δ, the change of some of the
/// parameters from the anchor: the misfit gains −dᵀSδ − ½δᵀRδ.
pub(crate) struct Correction<T> {
    pub selection: Linear<T>,
    pub negated_coupling: Linear<T>,
    pub negated_square: Linear<T>,
}

/// A scheme anchored at reference parameters.
pub(crate) struct Increment<T> {
    pub kernels: Arc<Kernels<T>>,
    pub anchor: Arc<Anchor<T>>,
    pub misfit: Misfit<T>,
    pub direct: Option<Direct<T>>,
    /// The conjugate gradient iterations that a solve is expected to take.
    pub iterations: f64,
    pub correction: Option<Correction<T>>,
    /// A term linear in the change of every parameter.
    pub tilt: Option<Vec<T>>,
}

impl<T: Real> Increment<T> {
    pub fn new(kernels: Arc<Kernels<T>>, anchor: Arc<Anchor<T>>, misfit: Misfit<T>) -> Self {
        Self { kernels, anchor, misfit, direct: None, iterations: 3.0, correction: None, tilt: None }
    }

    /// Adds the linear term that gives the likelihood this gradient at the anchor.
    pub fn tilt_to(&mut self, wanted: &[f64]) {
        self.tilt =
            Some(converted(&difference(wanted, &self.gradient_at_anchor()), self.misfit.factor.recip()));
    }

    pub fn gradient_at_anchor(&self) -> Vec<f64> {
        let parameters = faer::ColRef::from_slice(&self.anchor.parameters).as_mat();
        let mut gradient = parameters.to_owned();
        self.evaluator(1).evaluate(parameters, &mut [0.0], Some(gradient.as_mut()));
        gradient.col_as_slice(0).to_vec()
    }

    /// Runs `work` on the columns of `input` a block at a time, on all threads. They are parameters, or if
    /// `linearised` changes of the anchor's.
    pub fn map_columns(
        &self,
        input: MatRef<'_, f64>,
        linearised: bool,
        rows: usize,
        work: impl Fn(&mut Workspace<'_, T>, MatRef<'_, f64>, MatMut<'_, f64>) + Sync,
    ) -> Mat<f64> {
        let width = Width::fitting::<T>(input.ncols().div_ceil(rayon::current_num_threads()));
        let lanes = width.lanes::<T>();
        let share = input.ncols().div_ceil(rayon::current_num_threads()).max(1).next_multiple_of(lanes);
        let mut output = Mat::zeros(rows, input.ncols());
        output.par_col_chunks_mut(share).zip(input.par_col_chunks(share)).for_each(|(mut output, input)| {
            let mut workspace = Workspace::new(self, width, linearised);
            for first in (0..input.ncols()).step_by(lanes) {
                let count = lanes.min(input.ncols() - first);
                work(&mut workspace, input.subcols(first, count), output.as_mut().subcols_mut(first, count));
            }
        });
        output
    }

    /// For each column and channel in turn: the change of the state, and then of any absorbed energy.
    pub fn changes(&self, columns: MatRef<'_, f64>, linearised: bool) -> Mat<f64> {
        let images: usize = self.misfit.images.iter().map(|image| image.1.len()).sum();
        let rows = self.anchor.negated_states.len() * self.kernels.pattern.size() + images;
        self.map_columns(columns, linearised, rows, |workspace, columns, changes| {
            workspace.changes(columns, changes)
        })
    }

    /// Gives each chain a factor of its own from now on.
    pub fn solve_directly(&mut self, solution: &Solution) {
        let (symbolic, scheme) = (&self.kernels.symbolic, &solution.scheme);
        let base = |(index, coefficient): (usize, &Vec<f64>)| {
            converted(&symbolic.lay_out(&scheme.free_part(&scheme.operator(index, coefficient))), 1.0)
        };
        // The entries of fixed nodes go to a spare slot.
        let slot = |[row, column]: [usize; 2]| {
            if row < symbolic.size() { symbolic.slot(row, column) } else { symbolic.entries() }
        };
        self.direct = Some(Direct {
            placement: Linear::selection(self.kernels.pattern.positions().map(slot), symbolic.entries() + 1),
            bases: solution.coefficients.iter().enumerate().map(base).collect(),
        });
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
        Box::new(Workspace::new(self, self.width(chains), false))
    }

    fn cost(&self) -> Cost {
        self.price(self.solver())
    }
}
