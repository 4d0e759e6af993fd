//! The likelihood of any forward map with Gaussian noise, from the map and its adjoint alone.

use std::sync::Arc;

use driftwell_diagnostics::Check;
use driftwell_lanes::{Block, Pack};
use driftwell_models::{Likelihood, Linearised, Unsolvable};
use driftwell_param::Layout;
use driftwell_sampler::{Cost, Evaluator};
use faer::{ColRef, Mat, MatRef};
use rayon::prelude::*;

use super::{Observed, gaussian_residuals, pattern_check};
use crate::packed;

/// The step of a central difference, in units of a direction.
const DIFFERENCE: f64 = 1e-5;

/// Takes in predictions, and sums their squared residuals.
pub(crate) struct Misfit<'a> {
    pub values: &'a [f64],
    squares: Pack,
    /// The first lane's predictions, unless it is empty.
    predictions: &'a mut [f64],
}

impl Misfit<'_> {
    /// The observation less the prediction, which is the slope of the log-likelihood in the latter.
    #[inline(always)]
    pub fn residual(&mut self, row: usize, prediction: Pack) -> Pack {
        if let Some(kept) = self.predictions.get_mut(row) {
            *kept = prediction.0[0];
        }
        let residual = Pack::splat(self.values[row]) - prediction;
        self.squares += residual * residual;
        residual
    }

    /// The predictions that a solver gives for some observed `values`.
    pub fn predictions(values: &[f64], solve: impl FnOnce(&mut Misfit<'_>)) -> Vec<f64> {
        let mut predictions = values.to_vec();
        solve(&mut Misfit { values, squares: Pack::ZERO, predictions: &mut predictions });
        predictions
    }
}

/// A map from modes to observations.
pub(crate) trait Forward: Send + Sync + Sized + 'static {
    type Space: Send;

    /// What to do about a pattern in the residuals.
    const ADVICE: &str;

    fn space(&self) -> Self::Space;

    /// Hands each prediction to the misfit, and adds the adjoint of the residuals to any gradient.
    fn run(
        &self,
        space: &mut Self::Space,
        modes: &Block<f64>,
        misfit: &mut Misfit<'_>,
        gradient: Option<&mut Block<f64>>,
    );

    fn cost(&self) -> Cost;

    /// A sign of a false mode that needs no stated noise, in standard errors.
    fn pattern(&self, values: &[f64], predictions: &[f64]) -> f64;

    /// Maps that predict only the observations with the fewest false modes, the easiest first.
    fn easier(&self) -> Vec<Self>;

    /// For each key that sets a resolution, a higher value and the map at that.
    fn finer(&self) -> Vec<(&'static str, usize, Self)>;

    /// Cheaper maps, from the cheapest at level 0.
    fn coarser(&self, level: usize) -> Option<Self>;
}

pub(crate) struct LeastSquares<F> {
    forward: Arc<F>,
    values: Arc<[f64]>,
    anchor: Vec<f64>,
}

impl<F: Forward> LeastSquares<F> {
    pub fn new(forward: F, values: Vec<f64>, anchor: Vec<f64>) -> Self {
        Self { forward: Arc::new(forward), values: values.into(), anchor }
    }

    fn through(&self, forward: F) -> Self {
        Self { forward: Arc::new(forward), values: self.values.clone(), anchor: self.anchor.clone() }
    }
}

impl<F: Forward> Likelihood for LeastSquares<F> {
    fn observations(&self) -> usize {
        self.values.len()
    }

    fn evaluator(&self, _: usize) -> Box<dyn Evaluator + '_> {
        let mut space = self.forward.space();
        packed::evaluator(self.anchor.len(), move |modes, gradient| {
            let mut misfit = Misfit { values: &self.values, squares: Pack::ZERO, predictions: &mut [] };
            self.forward.run(&mut space, modes, &mut misfit, gradient);
            misfit.squares * -0.5
        })
    }

    fn cost(&self) -> Cost {
        self.forward.cost()
    }

    /// A cheaper map, whose error at the anchor is added to the data.
    fn approximation(&self, level: usize) -> Option<Arc<dyn Likelihood>> {
        let mut coarse = self.through(self.forward.coarser(level)?);
        let errors =
            coarse.predictions().into_iter().zip(self.predictions()).map(|(rough, exact)| rough - exact);
        coarse.values = self.values.iter().zip(errors).map(|(value, error)| value + error).collect();
        Some(Arc::new(coarse))
    }
}

impl<F: Forward> Linearised for LeastSquares<F> {
    fn anchored(&self, parameters: &[f64]) -> Result<Self, Unsolvable> {
        Ok(Self { forward: self.forward.clone(), values: self.values.clone(), anchor: parameters.to_vec() })
    }

    fn anchor(&self) -> &[f64] {
        &self.anchor
    }

    /// Where the data are the anchor's own predictions, the whole Hessian is Gauss and Newton's.
    fn curvature(&self, directions: MatRef<'_, f64>) -> Mat<f64> {
        let exact = Self {
            forward: self.forward.clone(),
            values: self.predictions().into(),
            anchor: self.anchor.clone(),
        };
        let (mut products, share) = (Mat::zeros(self.anchor.len(), directions.ncols()), Pack::LANES / 2);
        products.par_col_chunks_mut(share).zip(directions.par_col_chunks(share)).for_each_init(
            || exact.evaluator(Pack::LANES),
            |evaluator, (mut products, directions)| {
                let (rows, count) = (directions.nrows(), 2 * directions.ncols());
                let beside = Mat::from_fn(rows, count, |k, probe| {
                    self.anchor[k] + [-DIFFERENCE, DIFFERENCE][probe % 2] * directions[(k, probe / 2)]
                });
                let mut gradients = Mat::zeros(rows, count);
                evaluator.evaluate(
                    beside.as_ref(),
                    &mut [0.0; Pack::LANES][..count],
                    Some(gradients.as_mut()),
                );
                products.copy_from(Mat::from_fn(rows, count / 2, |k, j| {
                    (gradients[(k, 2 * j)] - gradients[(k, 2 * j + 1)]) / (2.0 * DIFFERENCE)
                }));
            },
        );
        products
    }
}

impl<F: Forward> Observed for LeastSquares<F> {
    fn residual_checks(&self, layout: &Layout, fitted: f64) -> Vec<Check> {
        let pattern = self.forward.pattern(&self.values, &self.predictions());
        gaussian_residuals(self, layout, fitted)
            .into_iter()
            .chain([pattern_check(pattern, F::ADVICE)])
            .collect()
    }

    fn easier(&self) -> Vec<Self> {
        self.forward.easier().into_iter().map(|forward| self.through(forward)).collect()
    }

    fn finer(&self) -> Vec<(&'static str, usize, Self)> {
        self.forward
            .finer()
            .into_iter()
            .map(|(key, value, forward)| (key, value, self.through(forward)))
            .collect()
    }

    fn predictions(&self) -> Vec<f64> {
        let mut modes = packed::block(self.anchor.len());
        modes.load(ColRef::from_slice(&self.anchor).as_mat());
        Misfit::predictions(&self.values, |misfit| {
            self.forward.run(&mut self.forward.space(), &modes, misfit, None)
        })
    }
}
