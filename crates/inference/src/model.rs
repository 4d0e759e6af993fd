//! A problem's forward map and log posterior, for other people's samplers.

use std::sync::Arc;

use driftwell_meshless::{Settled, Unknown};
use driftwell_models::{Elliptic, Linearised, Measurements, Observations, Posterior};
use driftwell_param::Layout;
use driftwell_problem::Problem;
use driftwell_sampler::Target;
use faer::{ColRef, Mat, MatMut, MatRef};
use rayon::prelude::*;

use crate::Progress;
use crate::case::MeshlessInputs;
use crate::error::{Result, refuse};
use crate::plan::{self, Aim, settle};
use crate::progress::Stages;
use crate::setup::Inputs;

/// Points that are worth a thread of their own.
const LEAST_SHARE: usize = 4;

/// A problem on the mesh and with the modes that `run` would choose.
///
/// A point is θ, then whichever of the backgrounds, gain, offset, boundary modes, scale and noise are unknown,
/// each as its logarithm if it is positive. Every method panics on a slice of another length than it states.
pub struct Model {
    map: Map,
    names: Vec<String>,
    posterior: Arc<dyn Target + Send>,
    mode: Vec<f64>,
    observations: usize,
}

/// From a point to its predictions.
enum Map {
    Elliptic(Arc<Elliptic>),
    Meshless(Arc<dyn Unknown>),
}

impl Model {
    /// Reads the problem's files and finds its mode.
    pub fn new(problem: &Problem, progress: &dyn Progress) -> Result<Self> {
        let stages = &mut Stages::new(progress);
        // Each is centred, so that θ is what a posterior file calls θ.
        let (model, checks) = match problem {
            Problem::Pde(problem) => {
                let inputs = Inputs::read(problem)?;
                let plan::Settled { plan, model, checks, .. } = settle(&inputs, Aim::Sampling, stages)?;
                let decentring = plan.layout.decentring.as_ref().map(|shares| vec![0.0; shares.len()]);
                let (model, layout) = (plan.target(&inputs, model).0, Layout { decentring, ..plan.layout });
                let (names, observations) = (layout.names(), inputs.observations.values.len());
                let posterior = Arc::new(Posterior::new(model.clone(), layout));
                (
                    Self {
                        map: Map::Elliptic(model),
                        names,
                        posterior,
                        mode: plan.laplace.mean,
                        observations,
                    },
                    checks,
                )
            }
            Problem::Meshless(problem) => {
                let Settled { model, plan, checks, .. } =
                    MeshlessInputs::read(problem)?.settled(Aim::Sampling, stages)?;
                let plan = model.unknown.fit(Aim::Mode, Some(&plan))?.plan;
                let (unknown, plan) = (model.unknown, plan.centred());
                let (names, posterior, mode) =
                    (unknown.names(), unknown.clone().target(&plan), plan.reference.mean);
                let observations = unknown.predictions(&mode).map_or(0, |predictions| predictions.len());
                (Self { map: Map::Meshless(unknown), names, posterior, mode, observations }, checks)
            }
        };
        for check in checks.iter().filter(|check| !check.passed) {
            log::warn!("{}. {}", check.finding, check.advice);
        }
        Ok(model)
    }

    /// The name of each coordinate of a point.
    pub fn names(&self) -> Vec<String> {
        self.names.clone()
    }

    /// Whether [`Self::forward`] offers its derivatives, as those on a mesh do.
    pub fn has_jacobian(&self) -> bool {
        matches!(self.map, Map::Elliptic(_))
    }

    /// The mode, with an unknown scale or noise at its estimate.
    pub fn mode(&self) -> &[f64] {
        &self.mode
    }

    /// The length of a point.
    pub fn dimension(&self) -> usize {
        self.mode.len()
    }

    /// The length of a prediction, which is 0 for a path.
    pub fn observations(&self) -> usize {
        self.observations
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
        let Map::Elliptic(model) = &self.map else {
            refuse!("this model offers the gradient of its posterior, but not of its predictions")
        };
        Ok(model.anchored(&point[..model.anchor().len()])?)
    }

    /// The predicted observations at a point, in the order of their rows.
    pub fn forward(&self, point: &[f64]) -> Result<Vec<f64>> {
        let Map::Meshless(unknown) = &self.map else { return Ok(self.at(point)?.predictions()) };
        unknown
            .predictions(point)
            .map_or_else(|| refuse!("a path has no forward map; use its log density"), Ok)
    }

    /// The Jacobian of [`Self::forward`] times a `direction` of the point.
    pub fn jacobian_times(&self, point: &[f64], direction: &[f64]) -> Result<Vec<f64>> {
        assert_eq!(direction.len(), self.dimension());
        let model = self.at(point)?;
        let column = Mat::from_fn(model.anchor().len(), 1, |k, _| direction[k]);
        Ok(model.prediction_changes(column.as_ref(), true).flat_map_iter(|change| change.signals()).collect())
    }

    /// Its transpose times a weight for each observation.
    pub fn jacobian_transpose_times(&self, point: &[f64], weights: &[f64]) -> Result<Vec<f64>> {
        assert_eq!(weights.len(), self.observations());
        let model = self.at(point)?;
        let seen = &model.measurements().observations;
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
