//! The proxy posterior: the posterior within a ball, and a log-concave continuation outside it.
//!
//! With t the distance from the centre c in whitened coordinates, the likelihood ℓ becomes
//! ℓ(c) + α(t/η) (ℓ(θ) − ℓ(c)) − K g(t).

use faer::{ColMut, ColRef, Mat, MatRef};
use serde::{Deserialize, Serialize};

use crate::{Gaussian, Streams, Target, evaluate};

/// Random rays, and least-informed directions, along which the penalty's weight is sized.
const RAYS: usize = 8;
/// Intervals into which each ray's crossing of the cut-off is divided.
const STATIONS: usize = 16;

/// The cut-off and the penalty around the mean of a reference Gaussian.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proxy {
    /// η. The proxy equals the posterior up to η/2.
    pub radius: f64,
    /// K.
    pub weight: f64,
    centre_likelihood: f64,
}

impl Proxy {
    /// The proxy of this radius, with twice the least weight that keeps the likelihood concave across
    /// the cut-off along some random rays and the least-informed directions.
    pub fn new(target: &dyn Target, reference: &Gaussian, radius: f64) -> Self {
        let dimension = reference.dimension();
        let (random, informed) = (Streams::FIXED.normals(dimension, RAYS, 2), reference.directions());
        let weak = |k: usize, ray: usize| match informed.ncols() == dimension {
            true => informed[(k, dimension - 1 - ray % dimension)],
            false => f64::from(k == dimension - 1 - ray % dimension),
        };
        let rays = Mat::from_fn(dimension, 3 * RAYS, |k, ray| match ray / RAYS {
            0 => random[(k, ray)] / random.col(ray).norm_l2(),
            side => weak(k, ray % RAYS) * [1.0, -1.0][side - 1],
        });
        let (spacing, per_ray) = (radius / 8.0 / STATIONS as f64, STATIONS + 2);
        let distance = |point: usize| 0.75 * radius + ((point % per_ray) as f64 - 1.0) * spacing;
        let count = rays.ncols() * per_ray;
        // The last point is the centre.
        let points = Mat::from_fn(dimension, count + 1, |k, point| match point < count {
            true => rays[(k, point / per_ray)] * distance(point),
            false => 0.0,
        });
        let positions = reference.colour(points.as_ref());
        let likelihoods: Vec<_> = (evaluate(target, positions.as_ref()).iter().zip(positions.col_iter()))
            .map(|(density, position)| density - log_prior(target.prior(), position))
            .collect();
        let centre_likelihood = likelihoods[count];
        let cut: Vec<_> = (0..count)
            .map(|point| cut_off(distance(point) / radius).0 * (likelihoods[point] - centre_likelihood))
            .collect();
        let convexity = (cut.chunks(per_ray).flat_map(|ray| ray.windows(3)))
            .map(|values| (values[0] - 2.0 * values[1] + values[2]) / (spacing * spacing))
            .filter(|value| value.is_finite())
            .fold(1.0, f64::max);
        // g″ is 2 across the cut-off, so half the convexity would just do.
        Self { radius, weight: convexity, centre_likelihood }
    }

    /// The proxy's log density at some positions, with the constant of the target's.
    pub fn densities(
        &self,
        target: &dyn Target,
        reference: &Gaussian,
        positions: MatRef<'_, f64>,
    ) -> Vec<f64> {
        let (mut densities, points) = (evaluate(target, positions), reference.whiten(positions));
        for ((density, position), point) in
            densities.iter_mut().zip(positions.col_iter()).zip(points.col_iter())
        {
            self.cut_off(point.norm_l2(), position, target.prior(), density, None);
            *density -= self.penalty(point.norm_l2())[0];
        }
        densities
    }

    /// Whether the proxy differs from the posterior at this distance.
    pub(crate) fn is_outside(&self, distance: f64) -> bool {
        distance > self.radius / 2.0
    }

    pub(crate) fn needs_likelihood(&self, distance: f64) -> bool {
        distance < 0.875 * self.radius
    }

    /// Applies the cut-off to a log density and its gradient in θ, and returns the slope that the
    /// cut-off itself adds along the ray.
    pub(crate) fn cut_off(
        &self,
        distance: f64,
        position: ColRef<'_, f64>,
        prior: &Gaussian,
        density: &mut f64,
        gradient: Option<ColMut<'_, f64>>,
    ) -> f64 {
        let (share, slope) = cut_off(distance / self.radius);
        if share == 1.0 {
            return 0.0;
        }
        let log_prior = log_prior(prior, position);
        let rise = if share > 0.0 { *density - log_prior - self.centre_likelihood } else { 0.0 };
        *density = log_prior + self.centre_likelihood + share * rise;
        let pull = prior.precision_times(prior.centred(position.as_mat()));
        for (k, value) in gradient.into_iter().flat_map(|column| column.iter_mut()).enumerate() {
            let from_prior = -pull[(k, 0)];
            *value = if share > 0.0 { from_prior + share * (*value - from_prior) } else { from_prior };
        }
        rise * slope / self.radius
    }

    /// K g, K g′ and K g″, where g is (t − 5η/8)₊² averaged over ±η/8 with the kernel ¾(1 − s²).
    pub(crate) fn penalty(&self, distance: f64) -> [f64; 3] {
        let unit = self.radius / 8.0;
        let s = distance / unit - 5.0;
        let [value, slope, bend] = match s {
            ..=-1.0 => [0.0; 3],
            1.0.. => [s * s + 0.2, 2.0 * s, 2.0],
            _ => [
                0.1 + s * (0.375 + s * (0.5 + s * (0.25 - s * s / 40.0))),
                0.375 + s * (1.0 + s * (0.75 - s * s / 8.0)),
                1.0 + s * (1.5 - s * s / 2.0),
            ],
        };
        [value * unit * unit, slope * unit, bend].map(|term| self.weight * term)
    }

    /// The r with r + step · K g′(r) = distance: an implicit step, since the outer zone is stiff.
    pub(crate) fn relax(&self, distance: f64, step: f64) -> f64 {
        // The left side is convex and rising, so Newton's method comes down to the root without passing it.
        let mut relaxed = distance;
        for _ in 0..100 {
            let [_, slope, bend] = self.penalty(relaxed);
            let change = (relaxed + step * slope - distance) / (1.0 + step * bend);
            relaxed -= change;
            if change.abs() <= 1e-12 * distance {
                break;
            }
        }
        relaxed
    }
}

/// α and α′: the C² quintic that falls from 1 at 3/4 to 0 at 7/8.
fn cut_off(ratio: f64) -> (f64, f64) {
    let s = (8.0 * ratio - 6.0).clamp(0.0, 1.0);
    (1.0 - s.powi(3) * (10.0 + s * (6.0 * s - 15.0)), -240.0 * (s * (1.0 - s)).powi(2))
}

fn log_prior(prior: &Gaussian, position: ColRef<'_, f64>) -> f64 {
    -prior.distance(position).powi(2) / 2.0
}
