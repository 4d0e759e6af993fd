//! A problem's forward map and log posterior, for other people's samplers.

use std::sync::Arc;

use driftwell_models::{Elliptic, Linearised, Measurements, Observations, Posterior};
use driftwell_param::{Layout, Role};
use driftwell_problem::Problem;
use driftwell_sampler::Target;
use faer::{ColRef, Mat, MatMut, MatRef};
use rayon::prelude::*;

use crate::Progress;
use crate::error::Result;
use crate::plan::{Aim, settle};
use crate::progress::Stages;
use crate::setup::Inputs;

/// Points that are worth a thread of their own.
const LEAST_SHARE: usize = 4;

/// A problem on the mesh and with the modes that `run` would choose.
///
/// A point is θ, then whichever of the backgrounds, gain, offset, boundary modes, scale and noise are unknown,
/// each as its logarithm if it is positive. Every method panics on a slice of another length than it states.
pub struct Model {
    model: Arc<Elliptic>,
    layout: Layout,
    posterior: Posterior,
    mode: Vec<f64>,
}

impl Model {
    /// Reads the problem's files and finds its mode.
    pub fn new(problem: &Problem, progress: &dyn Progress) -> Result<Self> {
        let inputs = Inputs::read(problem)?;
        let (plan, model, checks) = settle(&inputs, Aim::Sampling, &mut Stages::new(progress))?;
        for check in checks.iter().filter(|check| !check.passed) {
            log::warn!("{}. {}", check.finding, check.advice);
        }
        // Centred, so that θ is what a posterior file calls θ.
        let decentring = plan.layout.decentring.as_ref().map(|shares| vec![0.0; shares.len()]);
        let (model, layout) = (plan.target(&inputs, model).0, Layout { decentring, ..plan.layout });
        Ok(Self {
            posterior: Posterior::new(model.clone(), layout.clone()),
            model,
            layout,
            mode: plan.laplace.mean,
        })
    }

    /// The name of each coordinate of a point.
    pub fn names(&self) -> Vec<String> {
        let mut boundary = 0..;
        let others = self.layout.roles().into_iter().map(|role| match role {
            Role::Logarithm(name) => format!("log_{name}"),
            Role::Plain(name) => name,
            Role::BoundaryMode => format!("boundary[{}]", boundary.next().unwrap_or_default()),
        });
        (0..self.layout.modes()).map(|k| format!("theta[{k}]")).chain(others).collect()
    }

    /// The mode, with an unknown scale or noise at its estimate.
    pub fn mode(&self) -> &[f64] {
        &self.mode
    }

    /// The length of a point.
    pub fn dimension(&self) -> usize {
        self.mode.len()
    }

    /// The number of observations.
    pub fn observations(&self) -> usize {
        self.model.measurements().observations.values.len()
    }

    /// The log posterior, up to a constant, and its gradient at each of some points that follow one another.
    /// Where the equation cannot be solved they are −∞ and zero.
    pub fn log_density_and_gradient(&self, points: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let (dimension, count) = (self.dimension(), points.len() / self.dimension());
        assert_eq!(points.len(), dimension * count);
        let (mut densities, mut gradients) = (vec![0.0; count], vec![0.0; points.len()]);
        let share = count.div_ceil(rayon::current_num_threads()).max(LEAST_SHARE);
        let outputs = densities.par_chunks_mut(share).zip(gradients.par_chunks_mut(share * dimension));
        outputs.zip(points.par_chunks(share * dimension)).for_each(|((densities, gradients), points)| {
            let count = densities.len();
            self.posterior.evaluator(count).evaluate(
                MatRef::from_column_major_slice(points, dimension, count),
                densities,
                Some(MatMut::from_column_major_slice_mut(gradients, dimension, count)),
            );
            for (density, gradient) in densities.iter_mut().zip(gradients.chunks_mut(dimension)) {
                if !(*density + gradient.iter().sum::<f64>()).is_finite() {
                    *density = f64::NEG_INFINITY;
                    gradient.fill(0.0);
                }
            }
        });
        (densities, gradients)
    }

    /// A fresh factorisation, which is exact however far the point is from the mode.
    fn at(&self, point: &[f64]) -> Result<Elliptic> {
        assert_eq!(point.len(), self.dimension());
        Ok(self.model.anchored(&point[..self.layout.parameters()])?)
    }

    /// The predicted observations at a point, in the order of their rows.
    pub fn forward(&self, point: &[f64]) -> Result<Vec<f64>> {
        Ok(self.at(point)?.predictions())
    }

    /// The Jacobian of [`Self::forward`] times a `direction` of the point.
    pub fn jacobian_times(&self, point: &[f64], direction: &[f64]) -> Result<Vec<f64>> {
        assert_eq!(direction.len(), self.dimension());
        let column = Mat::from_fn(self.layout.parameters(), 1, |k, _| direction[k]);
        Ok(self
            .at(point)?
            .prediction_changes(column.as_ref(), true)
            .flat_map_iter(|change| change.signals())
            .collect())
    }

    /// Its transpose times a weight for each observation.
    pub fn jacobian_transpose_times(&self, point: &[f64], weights: &[f64]) -> Result<Vec<f64>> {
        assert_eq!(weights.len(), self.observations());
        let (model, seen) = (self.at(point)?, &self.model.measurements().observations);
        // That is the likelihood's gradient if the weights are the residuals, scaled so that neither part is lost.
        let (predictions, channels) = (model.predictions(), seen.channels());
        let [signal, weight] = [&predictions[..], weights].map(|values| {
            Some(ColRef::from_slice(values).norm_max()).filter(|&size| size > 0.0).unwrap_or(1.0)
        });
        let values =
            predictions.iter().zip(weights).map(|(value, own)| value + own / weight * signal).collect();
        let shifted =
            Observations::new(seen.points.clone(), values, None, seen.rows.len(), |row| channels[row]);
        let mut gradient =
            model.reweighted(Arc::new(Measurements::independent(Arc::new(shifted))))?.gradient();
        gradient.iter_mut().for_each(|slope| *slope *= weight / signal);
        gradient.resize(self.dimension(), 0.0);
        Ok(gradient)
    }
}
