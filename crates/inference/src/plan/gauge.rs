//! Fixed points all over the domain, at which fits on different meshes and bases are compared.

use driftwell_diagnostics::quantiles;
use driftwell_fem::Point;
use driftwell_models::{Elliptic, Linearised};
use faer::{ColRef, Mat, MatRef, Scale};
use rand::SeedableRng;

use super::Fit;
use crate::setup::Inputs;

const POINTS: usize = 1000;

pub(super) struct Gauge {
    points: Vec<Point>,
}

/// The logarithm of each field at the gauge's points under a Laplace approximation, to first order about the
/// mode. The fields run fastest.
pub(super) struct Reading {
    fields: usize,
    /// The derivative in the parameters, a row for each value.
    slopes: Mat<f64>,
    means: Vec<f64>,
    sds: Vec<f64>,
}

impl Gauge {
    pub fn new(inputs: &Inputs) -> Self {
        let mut points = inputs
            .setup
            .domain
            .outline()
            .random_points(POINTS, &mut rand_chacha::ChaCha8Rng::seed_from_u64(0));
        points.extend(inputs.probes.iter().take(POINTS));
        Self { points }
    }

    /// The points that are spread evenly.
    pub fn everywhere(&self) -> &[Point] {
        &self.points[..POINTS]
    }

    pub fn read(&self, fit: &Fit<Elliptic>) -> Reading {
        let (parameterisation, mode) = (fit.model.parameterisation(), fit.model.anchor());
        let (link, modes, fields) =
            (parameterisation.link, parameterisation.basis.modes(), parameterisation.fields());
        let values = parameterisation.basis.sample(&self.points).matrix();
        let latent = &values * MatRef::from_column_major_slice(&mode[..fields * modes], modes, fields);
        let zones = parameterisation.zones.as_ref().map(|zones| zones.pieces(&self.points));
        let (mut slopes, mut means) = (Mat::zeros(fields * values.nrows(), mode.len()), Vec::new());
        for (row, mut slopes) in slopes.row_iter_mut().enumerate() {
            let (point, field) = (row / fields, row % fields);
            let level = parameterisation.free_background.then_some(fields * modes + field);
            let jump = (zones.as_ref().and_then(|zones| zones[point].checked_sub(1)))
                .map(|jump| parameterisation.first_jump() + field * parameterisation.jumps() + jump as usize);
            let latent = latent[(point, field)] + jump.map_or(0.0, |jump| mode[jump]);
            let slope = link.slope(latent) / link.value(latent);
            slopes.as_mut().subcols_mut(field * modes, modes).copy_from(values.row(point) * Scale(slope));
            jump.into_iter().for_each(|jump| slopes[jump] = slope);
            level.into_iter().for_each(|level| slopes[level] = 1.0);
            means.push(link.value(latent).ln() + level.map_or(0.0, |level| mode[level]));
        }
        Reading { fields, sds: fit.laplace.sds(slopes.as_ref()), slopes, means }
    }
}

impl Reading {
    /// The greatest shift, in posterior sds, that a change of the parameters causes. A probe on the
    /// boundary, where Dirichlet modes leave neither shift nor sd, does not count.
    pub fn shift(&self, change: &[f64]) -> f64 {
        let floor = 1e-6 * self.typical_sd();
        (&self.slopes * ColRef::from_slice(change))
            .iter()
            .zip(&self.sds)
            .map(|(shift, sd)| shift.abs() / sd.max(floor))
            .fold(0.0, f64::max)
    }

    /// The greatest change of a mean, in sds, and of an sd, as a share. Towards the boundary Dirichlet modes
    /// send the sd to zero at a rate that never settles, so no sd counts as less than the lower quartile.
    /// In a solid that layer holds about half of the points, so there the median point and the probes decide.
    pub fn differences(&self, richer: &Self, dimension: usize) -> [f64; 2] {
        let [floor] = quantiles(&mut self.sds.clone(), [0.25]);
        let (mut shift, mut widenings) = (0.0, Vec::new());
        for (point, (&old, &new)) in self.sds.iter().zip(&richer.sds).enumerate() {
            shift = ((self.means[point] - richer.means[point]).abs() / new.max(floor)).max(shift);
            widenings.push((1.0 + (new * new - old * old).abs() / old.max(floor).powi(2)).sqrt() - 1.0);
        }
        let (everywhere, at_probes) = widenings.split_at_mut(self.fields * POINTS);
        let [widening] = quantiles(everywhere, [if dimension == 3 { 0.5 } else { 1.0 }]);
        [shift, at_probes.iter().copied().fold(widening, f64::max)]
    }

    /// For each field, the sd of its logarithm's mean over the domain.
    pub fn level_sds(&self, fit: &Fit<Elliptic>) -> Vec<f64> {
        let mean = |field: usize, k: usize| {
            (0..POINTS).map(|point| self.slopes[(point * self.fields + field, k)]).sum::<f64>()
                / POINTS as f64
        };
        fit.laplace.sds(Mat::from_fn(self.fields, self.slopes.ncols(), mean).as_ref())
    }

    /// The root mean square sd.
    pub fn typical_sd(&self) -> f64 {
        ColRef::from_slice(&self.sds).norm_l2() / (self.sds.len() as f64).sqrt()
    }
}
