//! The misfit as a quadratic form in the change δ of the signal from the anchor.
//!
//! Where the signal is the state, δ is held at the nodes, and the observations are gone from a step. Absorbed
//! energy is a product with the coefficient, whose detail the mesh need not resolve, so there δ is held at
//! the observations.

use std::sync::Arc;

use driftwell_fem::{Location, Matrix};
use driftwell_lanes::{Block, Linear, Real, SharedFactor};
use faer::{Mat, MatRef};

use super::sampling::{interpolation, weighted_square};
use super::{Scheme, converted};
use crate::Measurements;
use crate::sparse::{from_rows, magnitude, times, transposed};

/// Coarse unknowns up to which correlated noise is held as one dense matrix.
const MOST_DENSE: usize = 3000;

/// The precision of δ in each channel, W − Cᵀ M⁻¹ C, over a typical weight.
pub(crate) struct Information {
    pub weight: f64,
    channels: Vec<(Matrix, Option<Latent>)>,
}

type Latent = (Matrix, Arc<SharedFactor<f64>>);

impl Information {
    pub fn new(scheme: &Scheme, measurements: &Measurements, locations: &[Vec<Location>]) -> Self {
        let (observations, unknowns) = (&measurements.observations, &scheme.ordered().1);
        let weights: Vec<_> =
            (0..observations.rows.len()).map(|channel| measurements.weights(channel)).collect();
        let weight = magnitude(weights.iter().flatten());
        let channel = |(channel, mut weights): (usize, Vec<f64>)| {
            weights.iter_mut().for_each(|value| *value /= weight);
            let latent = measurements
                .latent(channel)
                .map(|(loadings, factor)| (transposed(&loadings).map(|entry| entry / weight.sqrt()), factor));
            if scheme.equation.absorbed.is_some() {
                return (
                    from_rows((0..).zip(&weights).map(|(row, &value)| [(row, value)]), weights.len()),
                    latent,
                );
            }
            let (space, locations) = (&scheme.space, &locations[observations.sheet_of[channel]]);
            let at_nodes = |matrix: Matrix| {
                &matrix * &unknowns.columns_of(&interpolation(space, locations), space.node_count())
            };
            (
                unknowns.arrange_matrix(&weighted_square(space, locations, &weights)),
                latent.map(|(matrix, factor)| (at_nodes(matrix), factor)),
            )
        };
        Self { weight, channels: weights.into_iter().enumerate().map(channel).collect() }
    }

    /// The first channel's precision times some columns.
    pub fn times(&self, columns: MatRef<'_, f64>) -> Mat<f64> {
        let (direct, latent) = &self.channels[0];
        let mut result = times(direct, columns);
        if let Some((matrix, factor)) = latent {
            let mut inner = times(matrix, columns);
            factor.solve_in_order(inner.as_mut());
            result -= times(&transposed(matrix), inner.as_ref());
        }
        result
    }

    pub fn exact(&self) -> Vec<Precision<f64>> {
        let precision = |(direct, latent): &(Matrix, Option<Latent>)| Precision {
            latent: latent.as_ref().map(|(matrix, factor)| (Linear::sparse(matrix), factor.clone())),
            ..Precision::sparse(direct)
        };
        self.channels.iter().map(precision).collect()
    }

    /// In single precision, for a δ that `prolongation` takes to the nodes, if it is held there. The two terms
    /// of correlated noise cancel too far for that, so they are joined first, or else there is none.
    pub fn approximate(&self, prolongation: Option<&Matrix>) -> Option<Vec<Precision<f32>>> {
        let precision = |(direct, latent): &(Matrix, Option<Latent>)| match (prolongation, latent) {
            (None, None) => Some(Precision::sparse(direct)),
            (Some(map), None) => Some(Precision::sparse(&(&transposed(map) * &(direct * map)))),
            (Some(map), Some(_)) if map.cols() <= MOST_DENSE => {
                let (restriction, mut dense) = (transposed(map), Mat::zeros(map.cols(), map.cols()));
                let identity = Mat::identity(map.cols(), map.cols());
                for first in (0..map.cols()).step_by(128) {
                    let count = (map.cols() - first).min(128);
                    let columns = self.times(times(map, identity.subcols(first, count)).as_ref());
                    dense.subcols_mut(first, count).copy_from(-times(&restriction, columns.as_ref()));
                }
                Some(Precision { negated: Linear::from_matrix(dense.as_ref()), latent: None })
            }
            _ => None,
        };
        self.channels.iter().map(precision).collect()
    }
}

/// One channel of an [`Information`] in lanes.
pub(crate) struct Precision<T> {
    pub negated: Linear<T>,
    pub latent: Option<(Linear<T>, Arc<SharedFactor<T>>)>,
}

impl<T: Real> Precision<T> {
    fn sparse(matrix: &Matrix) -> Self {
        Self { negated: Linear::sparse(&matrix.map(|entry| -entry)), latent: None }
    }

    /// slope ← slope − precision · change
    pub fn subtract(&self, change: &Block<T>, slope: &mut Block<T>, latent: &mut Block<T>) {
        self.negated.add(change, slope);
        if let Some((matrix, factor)) = &self.latent {
            matrix.apply(change, latent);
            factor.solve(latent);
            matrix.add_transposed(latent, slope);
        }
    }
}

/// The data as an anchor sees them, in the user's units.
#[derive(Clone)]
pub(crate) struct Residuals {
    /// rᵀ Σ⁻¹ r
    pub squares: f64,
    /// For each channel, Σ⁻¹ r taken to wherever δ is held.
    pub slopes: Vec<Vec<f64>>,
}

/// For each channel of absorbed energy, at its observations: u*, and gain · Γ μ*.
pub(crate) struct Products {
    pub states: Vec<Vec<f64>>,
    pub amplitudes: Vec<Vec<f64>>,
    pub gain: f64,
}

/// The misfit is factor · (−½ squares + δᵀ slopes − ½ δᵀ precision δ), with δ in a unit that keeps it near 1.
pub(crate) struct Misfit<T> {
    pub observations: usize,
    pub factor: f64,
    pub unit: f64,
    pub squares: f64,
    pub slopes: Vec<Vec<T>>,
    pub precisions: Arc<Vec<Precision<T>>>,
    /// For each channel of absorbed energy: its sheet, u*, and the negated signal without its offset.
    pub images: Vec<(usize, Vec<T>, Vec<T>)>,
    /// What turns Γ μ u into δ's unit at the anchor's gain.
    pub gain: f64,
}

impl<T: Real> Misfit<T> {
    pub fn new(
        measurements: &Measurements,
        (precisions, weight): (Arc<Vec<Precision<T>>>, f64),
        residuals: &Residuals,
        products: &Products,
        state_unit: f64,
    ) -> Self {
        let signals: Vec<Vec<f64>> = (products.states.iter().zip(&products.amplitudes))
            .map(|(states, amplitudes)| states.iter().zip(amplitudes).map(|(u, a)| u * a).collect())
            .collect();
        let unit = if signals.is_empty() { state_unit } else { magnitude(signals.iter().flatten()) };
        let images = signals.iter().zip(&products.states).zip(&measurements.observations.sheet_of);
        Self {
            observations: measurements.observations.values.len(),
            factor: unit * unit * weight,
            unit,
            squares: residuals.squares / (unit * unit * weight),
            slopes: residuals.slopes.iter().map(|slopes| converted(slopes, 1.0 / (unit * weight))).collect(),
            precisions,
            images: images
                .map(|((signal, state), &sheet)| {
                    (sheet, converted(state, state_unit.recip()), converted(signal, -unit.recip()))
                })
                .collect(),
            gain: products.gain * state_unit / unit,
        }
    }
}
