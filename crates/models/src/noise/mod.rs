//! The covariance of the observations' errors, up to one factor: Σ = S R S, with sds S and correlations R.
//! Errors in different channels are independent.

mod correlation;
mod forecast;
mod kriging;

use std::sync::Arc;

use driftwell_fem::Matrix;
use driftwell_lanes::SharedFactor;
use faer::{Mat, MatRef};
use rand::Rng;
use serde::{Deserialize, Serialize};

use correlation::Correlation;
pub use forecast::Forecast;
use kriging::Neighbourhoods;
pub use kriging::correlated_noise;

use crate::sparse::scaled_rows;
use crate::{Observations, Unsolvable};

/// Errors at a distance r have the correlation share · exp(−r/length).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Correlated {
    /// The correlation length.
    pub length: f64,
    /// The share of the variance that is correlated.
    pub share: f64,
}

/// All of the covariance but its common factor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NoiseShape {
    /// A row's variance is its own, or 1, plus the square of this times its signal.
    pub proportion: f64,
    /// Nothing for independent errors.
    pub correlated: Option<Correlated>,
}

/// Observations with the covariance of their errors.
pub struct Measurements {
    /// The observations.
    pub observations: Arc<Observations>,
    /// The covariance's parameters.
    pub shape: NoiseShape,
    /// 1/S for each row. Empty if all are 1.
    inverse_sds: Vec<f64>,
    /// R on each sheet. Empty for independent errors.
    correlations: Vec<Arc<Correlation>>,
}

impl Measurements {
    /// Independent errors with the observations' own sds.
    pub fn independent(observations: Arc<Observations>) -> Self {
        let inverse_sds = observations.sds.iter().flatten().map(|sd| sd.recip()).collect();
        Self { observations, shape: NoiseShape::default(), inverse_sds, correlations: Vec::new() }
    }

    /// The same observations with another covariance, whose proportional part follows `signal`. That should
    /// be a fit: weights from the noisy values would favour those that came out low.
    pub fn reshaped(&self, shape: NoiseShape, signal: &[f64]) -> Result<Self, Unsolvable> {
        self.reshaped_with(shape, signal, |sheet, length| {
            let points = self.observations.points_of(self.observations.sheets[sheet]);
            let known = self.correlations.get(sheet).map(|correlation| &correlation.neighbourhoods);
            Neighbourhoods::for_length(&points, length, known)
        })
    }

    /// As [`Self::reshaped`], for errors that are correlated already, and keeping which points carry them, so
    /// that the result is smooth in the shape.
    pub fn perturbed(&self, shape: NoiseShape, signal: &[f64]) -> Result<Self, Unsolvable> {
        self.reshaped_with(shape, signal, |sheet, _| self.correlations[sheet].neighbourhoods.clone())
    }

    fn reshaped_with(
        &self,
        shape: NoiseShape,
        signal: &[f64],
        neighbourhoods: impl Fn(usize, f64) -> Arc<Neighbourhoods>,
    ) -> Result<Self, Unsolvable> {
        let mut reshaped = Self { shape, ..Self::independent(self.observations.clone()) };
        if shape.proportion > 0.0 {
            let own = |row: usize| self.observations.sds.as_ref().map_or(1.0, |sds| sds[row]);
            let inverse = |(row, signal): (usize, &f64)| own(row).hypot(shape.proportion * signal).recip();
            reshaped.inverse_sds = signal.iter().enumerate().map(inverse).collect();
        }
        reshaped.correlations = match shape.correlated {
            same if same == self.shape.correlated => self.correlations.clone(),
            None => Vec::new(),
            Some(correlated) => (0..self.observations.sheets.len())
                .map(|sheet| {
                    Correlation::new(neighbourhoods(sheet, correlated.length), correlated).map(Arc::new)
                })
                .collect::<Result<_, _>>()?,
        };
        Ok(reshaped)
    }

    /// 1/S of a row.
    pub fn inverse_sd(&self, row: usize) -> f64 {
        self.inverse_sds.get(row).copied().unwrap_or(1.0)
    }

    fn correlation(&self, channel: usize) -> Option<&Correlation> {
        self.correlations.get(self.observations.sheet_of[channel]).map(|correlation| &**correlation)
    }

    /// On a channel, Σ⁻¹ = W − L M⁻¹ Lᵀ. This is the diagonal of W.
    pub(crate) fn weights(&self, channel: usize) -> Vec<f64> {
        let white = |at: usize| self.correlation(channel).map_or(1.0, |correlation| correlation.whites[at]);
        let rows = self.observations.rows[channel].iter().enumerate();
        rows.map(|(at, &row)| white(at) * self.inverse_sd(row as usize).powi(2)).collect()
    }

    /// L and the factor of M, if the errors are correlated.
    pub(crate) fn latent(&self, channel: usize) -> Option<(Matrix, Arc<SharedFactor<f64>>)> {
        let (correlation, rows) = (self.correlation(channel)?, &self.observations.rows[channel]);
        let loadings = scaled_rows(correlation.loadings.clone(), |at| self.inverse_sd(rows[at] as usize));
        Some((loadings, correlation.factor.clone()))
    }

    /// Divides each row by its sd, and passes each channel's rows through `map` if they are correlated.
    fn standardised(
        &self,
        columns: MatRef<'_, f64>,
        mut map: impl FnMut(&Correlation, Mat<f64>) -> Mat<f64>,
    ) -> Mat<f64> {
        let mut result =
            Mat::from_fn(columns.nrows(), columns.ncols(), |row, j| self.inverse_sd(row) * columns[(row, j)]);
        for (channel, rows) in self.observations.rows.iter().enumerate() {
            let Some(correlation) = self.correlation(channel) else { break };
            let mapped = map(
                correlation,
                Mat::from_fn(rows.len(), result.ncols(), |at, j| result[(rows[at] as usize, j)]),
            );
            rows.iter()
                .zip(mapped.row_iter())
                .for_each(|(&row, values)| result.row_mut(row as usize).copy_from(values));
        }
        result
    }

    /// Σ⁻¹ times each column.
    pub fn precision_times(&self, columns: MatRef<'_, f64>) -> Mat<f64> {
        let mut result = self.standardised(columns, |correlation, part| correlation.solve(part.as_ref()));
        for column in result.col_iter_mut() {
            column.iter_mut().zip(&self.inverse_sds).for_each(|(value, inverse)| *value *= inverse);
        }
        result
    }

    /// rᵀ Σ⁻¹ r, summed over the columns r.
    pub fn squares(&self, columns: MatRef<'_, f64>) -> f64 {
        let weighted = self.precision_times(columns);
        weighted
            .col_iter()
            .zip(columns.col_iter())
            .map(|(weighted, column)| weighted.transpose() * column)
            .sum()
    }

    /// ln det Σ
    pub fn log_determinant(&self) -> f64 {
        let correlations = (0..self.observations.rows.len()).filter_map(|channel| self.correlation(channel));
        correlations.map(|correlation| correlation.log_determinant).sum::<f64>()
            - 2.0 * self.inverse_sds.iter().map(|inverse| inverse.ln()).sum::<f64>()
    }

    /// The diagonal of Σ⁻¹: the precision of each error, given all others.
    pub fn conditional_precisions(&self) -> Vec<f64> {
        let of_sheets: Vec<_> =
            self.correlations.iter().map(|correlation| correlation.inverse_diagonal()).collect();
        let channels = self.observations.rows.iter().zip(&self.observations.sheet_of);
        self.observations.scattered(channels.map(|(rows, &sheet)| {
            let of_row = |(at, &row): (usize, &u32)| {
                of_sheets.get(sheet).map_or(1.0, |diagonal| diagonal[at])
                    * self.inverse_sd(row as usize).powi(2)
            };
            rows.iter().enumerate().map(of_row).collect()
        }))
    }

    /// Pairs of rows that are nearest neighbours, in each channel that has at most this many.
    pub fn neighbours(&self, most: usize) -> Vec<[u32; 2]> {
        let channels = self.observations.rows.iter().enumerate().filter(|(_, rows)| rows.len() <= most);
        let pairs = channels.flat_map(|(channel, rows)| {
            let pairs = kriging::nearest_pairs(&self.observations.points_of(channel));
            pairs.into_iter().map(move |pair| pair.map(|at| rows[at as usize]))
        });
        pairs.collect()
    }

    /// The part of some errors that is independent from row to row, in its own sds: its expectation, or with
    /// `rng` a draw of it, which is standard normal if the errors have the covariance Σ.
    pub fn white_part(&self, errors: MatRef<'_, f64>, mut rng: Option<&mut dyn Rng>) -> Mat<f64> {
        self.standardised(errors, |correlation, part| {
            correlation.white_part(part, rng.as_mut().map(|rng| &mut **rng as &mut dyn Rng))
        })
    }
}
