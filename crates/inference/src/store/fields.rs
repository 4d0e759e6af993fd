//! Moments and quantiles of the fields at fixed points.

use driftwell_diagnostics::describe_values;
use driftwell_fem::Point;
use driftwell_param::{Link, Parameterisation, Sampled};
use faer::{ColRef, Mat, MatRef};
use rayon::prelude::*;

use crate::setup::Readout;

/// The names of the statistics, in the order in which they are given.
pub(crate) const STATISTICS: [&str; 6] = ["mean", "sd", "q05", "q50", "q95", "map"];
/// Evenly spaced draws that are enough for a picture: a quantile's error is then 0.03 sd.
pub(crate) const MOST_DRAWS: usize = 4096;
const POINTS_AT_ONCE: usize = 64;

/// All that turns parameters into fields at some points.
pub(crate) struct Sites {
    pub basis: Sampled,
    /// The known factor of each field.
    pub backgrounds: Vec<Vec<f64>>,
    pub link: Link,
    pub free_background: bool,
    /// The number of each field's jumps, and the zone of each point, which is 0 where there is none.
    pub jumps: usize,
    pub zones: Vec<u32>,
}

impl Sites {
    pub fn new(parameterisation: &Parameterisation, points: &[Point]) -> Self {
        let at_points =
            |background: &driftwell_param::Function| points.iter().map(|point| background(point)).collect();
        Self {
            basis: parameterisation.basis.sample(points),
            backgrounds: parameterisation.backgrounds.iter().map(at_points).collect(),
            link: parameterisation.link,
            free_background: parameterisation.free_background,
            jumps: parameterisation.jumps(),
            zones: parameterisation.zones.as_ref().map_or(Vec::new(), |zones| zones.pieces(points)),
        }
    }

    /// For each point in turn, `digest` of each readout's values at the rows of `parameters`.
    pub fn digest<T: Send>(
        &self,
        parameters: MatRef<'_, f64>,
        readouts: &[Readout],
        digest: impl Fn(&mut [f64]) -> T + Sync,
    ) -> Vec<Vec<T>> {
        let (points, count) = (self.basis.points(), self.backgrounds.len());
        let of_block = |first: usize| {
            let basis = self.basis.rows(first..points.min(first + POINTS_AT_ONCE));
            let (modes, mut values) = (basis.ncols(), vec![0.0; parameters.nrows()]);
            let field = |index: usize| {
                let mut field = parameters.subcols(index * modes, modes) * basis.transpose();
                let first_jump = count * (modes + usize::from(self.free_background)) + index * self.jumps;
                for (mut column, &zone) in field.col_iter_mut().zip(self.zones.iter().skip(first)) {
                    if zone > 0 {
                        column += parameters.col(first_jump + zone as usize - 1);
                    }
                }
                let level = |draw: usize| {
                    if self.free_background { parameters[(draw, count * modes + index)].exp() } else { 1.0 }
                };
                let levels: Vec<_> = (0..parameters.nrows()).map(level).collect();
                for (column, background) in field.col_iter_mut().zip(&self.backgrounds[index][first..]) {
                    column
                        .iter_mut()
                        .zip(&levels)
                        .for_each(|(value, level)| *value = background * level * self.link.value(*value));
                }
                field
            };
            let fields: Vec<Mat<f64>> = (0..count).map(field).collect();
            let mut of_readout = |readout: &Readout, point: usize| {
                values
                    .iter_mut()
                    .enumerate()
                    .for_each(|(draw, value)| *value = readout.of(|index| fields[index][(draw, point)]));
                digest(&mut values)
            };
            (0..basis.nrows())
                .map(|point| readouts.iter().map(|readout| of_readout(readout, point)).collect())
                .collect::<Vec<_>>()
        };
        (0..points).into_par_iter().step_by(POINTS_AT_ONCE).flat_map_iter(of_block).collect()
    }

    /// The statistics of each readout at each point, from draws of the parameters in rows, and their mode.
    pub fn statistics(&self, draws: &Mat<f64>, mode: &[f64], readouts: &[Readout]) -> Vec<Vec<[f64; 6]>> {
        let mut rows = draws.clone();
        rows.push_row(ColRef::from_slice(mode).transpose());
        self.digest(rows.as_ref(), readouts, |values| {
            let (&mut at_mode, drawn) = values.split_last_mut().expect("the mode");
            let [mean, sd, low, median, high] = describe_values(drawn);
            [mean, sd, low, median, high, at_mode]
        })
    }
}
