//! Moments and quantiles of the coefficient at the mesh's points.

use driftwell_diagnostics::quantiles;
use faer::{ColRef, Mat};
use rayon::prelude::*;

use super::{Draws, Scene};
use crate::error::Result;

/// The names of the statistics, in the order in which they are given.
pub(super) const STATISTICS: [&str; 6] = ["mean", "sd", "q05", "q50", "q95", "map"];
/// Evenly spaced draws that are enough for a picture: a quantile's error is then 0.03 sd.
const MOST_DRAWS: usize = 4096;
const POINTS_AT_ONCE: usize = 32;

/// The statistics at each point.
pub(super) fn field_statistics(draws: &Draws, scene: &Scene) -> Result<Vec<[f64; 6]>> {
    let (columns, modes) = (&draws.description.columns, draws.description.columns.modes);
    let stride = (draws.count() * draws.description.chains).div_ceil(MOST_DRAWS);
    let thetas = draws.read(0..modes, stride)?;
    let factors = match columns.scalar("background") {
        Some(column) => draws.read(column..column + 1, stride)?,
        None => Mat::ones(thetas.nrows(), 1),
    };
    let mode_factor = scene.mode.get(modes).map_or(1.0, |logarithm| logarithm.exp());
    let mut statistics = vec![[0.0; 6]; scene.points.len()];
    statistics.par_chunks_mut(POINTS_AT_ONCE).enumerate().for_each(|(block, statistics)| {
        let first = block * POINTS_AT_ONCE;
        let basis = scene.basis.rows(first..first + statistics.len());
        let (mut latent, at_mode) =
            (&thetas * basis.transpose(), &basis * ColRef::from_slice(&scene.mode[..modes]));
        for (point, statistics) in statistics.iter_mut().enumerate() {
            let values = latent.col_as_slice_mut(point);
            values
                .iter_mut()
                .zip(factors.col_as_slice(0))
                .for_each(|(value, factor)| *value = factor * scene.link.value(*value));
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>()
                / (values.len().max(2) - 1) as f64;
            let [low, median, high] = quantiles(values, [0.05, 0.5, 0.95]);
            *statistics =
                [mean, variance.sqrt(), low, median, high, mode_factor * scene.link.value(at_mode[point])]
                    .map(|value| value * scene.background[first + point]);
        }
    });
    Ok(statistics)
}
