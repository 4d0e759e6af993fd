//! What the errors of the observations say of the errors at further points, if they are correlated.

use driftwell_fem::{Matrix, Point};
use faer::{Mat, MatRef};

use super::Measurements;
use crate::sparse::times;

/// Further errors given the observations', in their own sds: at the same points in each channel in turn.
pub struct Forecast {
    measurements: Measurements,
    /// For each sheet: from its carriers to the means, and the variances.
    sheets: Vec<(Matrix, Vec<f64>)>,
}

impl Forecast {
    /// For measurements whose errors are correlated.
    pub fn new(measurements: Measurements, points: &[Point]) -> Self {
        let sheets =
            measurements.correlations.iter().map(|correlation| correlation.forecast(points)).collect();
        Self { measurements, sheets }
    }

    /// The sds, which do not depend on the errors.
    pub fn sds(&self) -> Vec<f64> {
        let variances =
            self.measurements.observations.sheet_of.iter().flat_map(|&sheet| &self.sheets[sheet].1);
        variances.map(|variance| variance.sqrt()).collect()
    }

    /// The means for each column of the observations' errors. Like those, they include the common factor.
    pub fn means(&self, errors: MatRef<'_, f64>) -> Mat<f64> {
        let (measurements, count) = (&self.measurements, self.sheets[0].1.len());
        let channels = measurements.observations.rows.iter().zip(&measurements.observations.sheet_of);
        let mut means = Mat::zeros(channels.len() * count, errors.ncols());
        for (channel, (rows, &sheet)) in channels.enumerate() {
            let standard = Mat::from_fn(rows.len(), errors.ncols(), |at, j| {
                measurements.inverse_sd(rows[at] as usize) * errors[(rows[at] as usize, j)]
            });
            let carried = measurements.correlations[sheet].carried(standard.as_ref());
            means
                .subrows_mut(channel * count, count)
                .copy_from(times(&self.sheets[sheet].0, carried.as_ref()));
        }
        means
    }
}
