//! Cheap stand-ins for the likelihood: coarser meshes in single precision, right to first order at the anchor.

use std::sync::Arc;

use driftwell_fem::{Matrix, Space};
use driftwell_lanes::Linear;
use faer::Mat;

use super::Schrodinger;
use crate::Observations;
use crate::elliptic::{Correction, Increment, Kernels, Misfit, Scheme, transposed_product};
use crate::observations::locate;

/// A space on which to approximate.
pub struct Coarse {
    /// It covers the same domain, or nearly.
    pub space: Space,
    /// Whether its nodes may serve as quadrature points.
    pub lumped: bool,
}

pub(super) struct Ladder {
    rungs: Box<dyn Fn(usize) -> Option<Coarse> + Send + Sync>,
    corrected_modes: usize,
    typical: Mat<f64>,
}

impl Schrodinger {
    /// Readies the model for sampling: picks the solver that is cheaper at up to eight `typical` parameters,
    /// and offers approximations on `rungs`, the coarsest first. Their response to the first
    /// `corrected_modes` modes, which should be those that the data inform, is this model's.
    pub fn for_sampling(
        mut self,
        typical: Mat<f64>,
        rungs: impl Fn(usize) -> Option<Coarse> + Send + Sync + 'static,
        corrected_modes: usize,
    ) -> Self {
        self.increment.choose_solver(&self.meshed.scheme, typical.as_ref());
        Self { ladder: Some(Ladder { rungs: Box::new(rungs), corrected_modes, typical }), ..self }
    }

    /// The change of state on the coarse mesh is interpolated to this one and observed there, so building
    /// it never reads the observations.
    pub(super) fn coarsened(&self, level: usize) -> Option<Increment<f32>> {
        let ladder = self.ladder.as_ref()?;
        let Coarse { space, lumped } = (ladder.rungs)(level)?;
        let (space, background) = (Arc::new(space), &*self.parameterisation.background);
        let lumped = lumped && !self.parameterisation.basis.is_piecewise();
        let scheme =
            if lumped { Scheme::lumped(space, background) } else { Scheme::consistent(space, background) };
        let (fine, exact) = (&self.meshed.scheme, &self.increment);
        let nodes: Vec<_> =
            fine.ordered().1.nodes.iter().map(|&node| fine.space.points()[node as usize]).collect();
        let interpolation = scheme.space.interpolation(&locate(&scheme.space, &nodes));
        let prolongation = scheme.ordered().1.columns_of(&interpolation, 0..nodes.len());
        let restriction = prolongation.transpose_view().to_csr();

        let unit = self.state.iter().fold(f64::MIN_POSITIVE, |most, value| value.abs().max(most));
        let weight =
            self.meshed.gram.data().iter().fold(f64::MIN_POSITIVE, |most, value| value.abs().max(most));
        let gain = unit * unit * weight;
        let mut gram: Matrix = &restriction * &(&self.meshed.gram * &prolongation);
        gram.scale(weight.recip());
        let kernels = Arc::new(Kernels::new(&scheme, &self.parameterisation, &gram));
        let divided =
            |values: Vec<f64>, divisor: f64| values.into_iter().map(|value| value / divisor).collect();
        let mut coarse = Increment::<f32>::new(&scheme, kernels, &exact.anchor, |_, _| {
            let state =
                Observations::predictions(&fine.space, &locate(&fine.space, &scheme.points), &self.state);
            let residual = divided(transposed_product(&prolongation, &exact.misfit.residual), unit * weight);
            (
                divided(state, unit),
                Misfit { gain, squares: exact.misfit.squares / gain, residual, ..exact.misfit },
            )
        })
        .ok()?;

        // The part of the exact tangents that the coarse ones miss.
        let (modes, parameters) = (self.parameterisation.basis.modes(), exact.anchor.len());
        let corrected: Vec<_> = (0..ladder.corrected_modes.min(modes)).chain(modes..parameters).collect();
        let directions =
            Mat::from_fn(parameters, corrected.len(), |k, column| (k == corrected[column]).into());
        let mut missed = exact.tangents(directions.as_ref());
        missed /= faer::Scale(unit);
        missed -= times(&prolongation, &coarse.tangents(directions.as_ref()));
        let mut pulled = self.observed(&missed);
        pulled /= faer::Scale(-weight);
        coarse.correction = Some(Correction {
            selection: Linear::selection(corrected.iter().copied(), parameters),
            negated_coupling: Linear::from_matrix(times(&restriction, &pulled).as_ref()),
            negated_square: Linear::from_matrix((missed.transpose() * &pulled).as_ref()),
        });
        coarse.tilt_to(&exact.gradient_at_anchor());
        coarse.choose_solver(&scheme, ladder.typical.as_ref());
        Some(coarse)
    }

    /// BᵀWB times columns of values on the unknowns.
    pub(super) fn observed(&self, columns: &Mat<f64>) -> Mat<f64> {
        times(&self.meshed.gram, columns)
    }
}

fn times(matrix: &Matrix, columns: &Mat<f64>) -> Mat<f64> {
    let mut result = Mat::zeros(matrix.rows(), columns.ncols());
    Linear::<f64>::sparse(matrix).apply_to_columns(columns.as_ref(), result.as_mut());
    result
}
