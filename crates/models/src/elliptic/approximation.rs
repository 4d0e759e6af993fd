//! Cheap stand-ins for the likelihood: coarser meshes in single precision, right to first order at the anchor.

use std::sync::Arc;

use driftwell_fem::{Matrix, Space};
use driftwell_lanes::Linear;
use faer::{Mat, Scale};

use super::increment::Correction;
use super::sampling::{interpolation, locate};
use super::{Anchor, Elliptic, Increment, Kernels, Misfit, Scheme, Solution};
use crate::sparse::{times, transposed, transposed_product};
use crate::{Diffusion, Linearised};

/// A space on which to approximate.
pub struct Coarse {
    /// It covers the same domain, or nearly, and has the same groups.
    pub space: Space,
    /// Whether its nodes may serve as quadrature points.
    pub lumped: bool,
}

pub(super) struct Ladder {
    rungs: Box<dyn Fn(usize) -> Option<Coarse> + Send + Sync>,
    corrected_modes: usize,
    typical: Mat<f64>,
}

impl Elliptic {
    /// Readies the model for sampling: picks the solver that is cheaper at up to eight `typical` parameters,
    /// and offers approximations on `rungs`, the coarsest first. Where the signal is the state, their
    /// response to the first `corrected_modes` modes, which should be those that the data inform, is this model's.
    pub fn for_sampling(
        mut self,
        typical: Mat<f64>,
        rungs: impl Fn(usize) -> Option<Coarse> + Send + Sync + 'static,
        corrected_modes: usize,
    ) -> Self {
        self.increment.choose_solver(&self.anchored.solution, typical.as_ref());
        Self { ladder: Some(Ladder { rungs: Box::new(rungs), corrected_modes, typical }), ..self }
    }

    /// Where the signal is the state, its change on the coarse mesh is interpolated to this one and observed
    /// there, so building the approximation never reads the observations.
    pub(super) fn coarsened(&self, level: usize) -> Option<Increment<f32>> {
        let (ladder, equation, fine) = (self.ladder.as_ref()?, self.equation().clone(), &self.meshed.scheme);
        let Coarse { space, lumped } = (ladder.rungs)(level)?;
        let scheme = Arc::new(match equation.diffusion {
            Diffusion::Constant(kappa) if lumped && self.parameterisation.is_continuous() => {
                Scheme::lumped(Arc::new(space), equation, kappa)
            }
            _ => Scheme::consistent(Arc::new(space), equation),
        });
        let (space, observations) = (&scheme.space, &self.measurements().observations);
        let prolongation = scheme.equation.absorbed.is_none().then(|| {
            let nodes: Vec<_> =
                fine.ordered().1.nodes.iter().map(|&node| fine.space.points()[node as usize]).collect();
            let (unknowns, is_driven) = (&scheme.ordered().1, scheme.equation.fixed.has_unknown());
            let map = unknowns.columns_of(&interpolation(space, &locate(space, &nodes)), space.node_count());
            // A given value does not change, though a coarse curved boundary passes beside it.
            let moves = |row: usize, column: usize, _| {
                is_driven || (row < fine.unknowns.free && column < unknowns.free)
            };
            crate::sparse::pruned(&map, moves)
        });
        let precisions = Arc::new(self.meshed.information.approximate(prolongation.as_ref())?);
        let located = |sheet: usize| locate(space, &observations.points_of(observations.sheets[sheet]));
        let kernels = Arc::new(Kernels::<f32>::new(&scheme, &self.parameterisation, observations, located));
        let own = &self.anchor()[kernels.first_own..];
        let solution = Solution::new(scheme.clone(), kernels.coefficient.at(self.anchor()), own).ok()?;
        let anchor = Arc::new(Anchor::new(&solution, self.anchor(), |factor| Arc::new(factor.converted())));
        let mut residuals = self.residuals.clone();
        if let Some(map) = &prolongation {
            residuals.slopes[0] = transposed_product(map, &residuals.slopes[0]);
        }
        let precisions = (precisions, self.meshed.information.weight);
        let misfit =
            Misfit::new(self.measurements(), precisions, &residuals, &self.anchored.products, anchor.unit);
        let mut coarse = Increment::new(kernels, anchor, misfit);
        let is_own_scheme = scheme.points == fine.points;
        coarse.correction = prolongation
            .filter(|_| !is_own_scheme)
            .map(|map| self.correction(&coarse, &map, ladder.corrected_modes));
        coarse.tilt_to(&self.gradient());
        coarse.choose_solver(&solution, ladder.typical.as_ref());
        Some(coarse)
    }

    /// The part of the exact tangents that the coarse ones miss.
    fn correction(
        &self,
        coarse: &Increment<f32>,
        prolongation: &Matrix,
        corrected_modes: usize,
    ) -> Correction<f32> {
        let (modes, parameters) = (self.parameterisation.modes(), self.anchor().len());
        let corrected: Vec<_> = (0..corrected_modes.min(modes)).chain(modes..parameters).collect();
        let directions =
            Mat::from_fn(parameters, corrected.len(), |k, column| (k == corrected[column]).into());
        let mut missed = self.increment.changes(directions.as_ref(), true);
        missed -= times(prolongation, coarse.changes(directions.as_ref(), true).as_ref());
        missed /= Scale(coarse.anchor.unit);
        let pulled = -self.meshed.information.times(missed.as_ref());
        Correction {
            selection: Linear::selection(corrected.iter().copied(), parameters),
            negated_coupling: Linear::from_matrix(times(&transposed(prolongation), pulled.as_ref()).as_ref()),
            negated_square: Linear::from_matrix((missed.transpose() * &pulled).as_ref()),
        }
    }
}
