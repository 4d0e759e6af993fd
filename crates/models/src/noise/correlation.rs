//! The correlation matrix of one sheet, R = ρ K Q⁻¹ Kᵀ + D⁻¹: a Markov field at some of the points, carried
//! to the others by K, plus independent errors.
//!
//! Conditioning each noisy value on its neighbours alone would be simpler, but a few noisy neighbours say
//! little of a long-range error, and the intervals would be far too narrow where that matters most.

use std::sync::Arc;

use driftwell_fem::{Matrix, Point};
use driftwell_lanes::{SharedFactor, Symbolic};
use faer::{Mat, MatRef};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::Correlated;
use super::kriging::{Kriging, Neighbourhoods};
use crate::Unsolvable;
use crate::sparse::{difference, from_rows, product, row, scaled_rows, times, transposed};

/// Some independent error remains, so that repeated points do not make R singular.
const GREATEST_SHARE: f64 = 0.9999;

/// R⁻¹ = D − L M⁻¹ Lᵀ, with L = √ρ D K and M = Q + ρ Kᵀ D K.
pub(super) struct Correlation {
    pub neighbourhoods: Arc<Neighbourhoods>,
    correlated: Correlated,
    kriging: Kriging,
    /// The diagonal of D.
    pub whites: Vec<f64>,
    /// L, with its columns in the factor's order.
    pub loadings: Matrix,
    pub factor: Arc<SharedFactor<f64>>,
    pub log_determinant: f64,
}

impl Correlation {
    pub fn new(neighbourhoods: Arc<Neighbourhoods>, correlated: Correlated) -> Result<Self, Unsolvable> {
        let (kriging, share) =
            (neighbourhoods.kriging(correlated.length), correlated.share.min(GREATEST_SHARE));
        let (carriers, ranks) = (neighbourhoods.carriers, &neighbourhoods.ranks);
        let left_over =
            |&rank: &u32| if (rank as usize) < carriers { 0.0 } else { kriging.variances[rank as usize] };
        let whites: Vec<_> = ranks.iter().map(|rank| 1.0 / (1.0 - share + share * left_over(rank))).collect();
        let carried = |&rank: &u32| -> Vec<_> {
            if (rank as usize) < carriers {
                vec![(rank, 1.0)]
            } else {
                row(&kriging.weights, rank as usize).collect()
            }
        };
        let rooted =
            scaled_rows(from_rows(ranks.iter().map(carried), carriers), |at| (share * whites[at]).sqrt());
        let innovation = |rank: usize| {
            let (terms, sd) =
                (row(&kriging.weights, rank).chain([(rank as u32, -1.0)]), kriging.variances[rank].sqrt());
            terms.map(move |(other, weight)| (other, weight / sd))
        };
        let stacked =
            sprs::vstack(&[from_rows((0..carriers).map(innovation), carriers).view(), rooted.view()]);
        let matrix: Matrix = &transposed(&stacked) * &stacked;
        let symbolic = neighbourhoods.symbolic.get_or_init(|| Arc::new(Symbolic::analyse(&matrix)));
        let (factor, positions) = (SharedFactor::new(symbolic.clone(), &matrix)?, symbolic.positions());
        let loading = |at: usize| {
            let root = whites[at].sqrt();
            row(&rooted, at).map(move |(carrier, value)| (positions[carrier as usize] as u32, root * value))
        };
        let logarithms = |values: &[f64]| values.iter().map(|value| value.ln()).sum::<f64>();
        Ok(Self {
            log_determinant: factor.log_determinant() + logarithms(&kriging.variances[..carriers])
                - logarithms(&whites),
            loadings: from_rows((0..ranks.len()).map(loading), carriers),
            factor: Arc::new(factor),
            correlated: Correlated { share, ..correlated },
            neighbourhoods,
            kriging,
            whites,
        })
    }

    /// M⁻¹ Lᵀ X: the field at the carriers that these errors suggest.
    pub fn carried(&self, columns: MatRef<'_, f64>) -> Mat<f64> {
        let mut field = times(&transposed(&self.loadings), columns);
        self.factor.solve_in_order(field.as_mut());
        field
    }

    /// R⁻¹ X
    pub fn solve(&self, columns: MatRef<'_, f64>) -> Mat<f64> {
        let shared = times(&self.loadings, self.carried(columns).as_ref());
        Mat::from_fn(shared.nrows(), shared.ncols(), |at, j| {
            self.whites[at] * columns[(at, j)] - shared[(at, j)]
        })
    }

    /// The diagonal of R⁻¹.
    pub fn inverse_diagonal(&self) -> Vec<f64> {
        difference(&self.whites, &self.variances(&self.loadings))
    }

    /// The diagonal of A M⁻¹ Aᵀ: the variance of each sum of carriers, given all errors.
    fn variances(&self, sums: &Matrix) -> Vec<f64> {
        let mut diagonal = vec![0.0; sums.rows()];
        diagonal.par_chunks_mut(8).enumerate().for_each(|(chunk, diagonal)| {
            let entries = |j: usize| row(sums, 8 * chunk + j).map(|(at, value)| (at as usize, value));
            let mut solved = Mat::zeros(sums.cols(), diagonal.len());
            (0..diagonal.len()).for_each(|j| entries(j).for_each(|(at, value)| solved[(at, j)] = value));
            self.factor.solve_in_order(solved.as_mut());
            for (j, entry) in diagonal.iter_mut().enumerate() {
                *entry = entries(j).map(|(at, value)| value * solved[(at, j)]).sum();
            }
        });
        diagonal
    }

    /// For errors at further points, given all others: what takes [`Self::carried`] to their means, and their
    /// variances.
    pub fn forecast(&self, points: &[Point]) -> (Matrix, Vec<f64>) {
        let (Correlated { length, share }, positions) = (self.correlated, self.positions());
        let Kriging { weights, variances } = self.neighbourhoods.kriging_at(points, length);
        let placed = |at: usize| {
            row(&weights, at)
                .map(|(carrier, weight)| (positions[carrier as usize] as u32, share.sqrt() * weight))
        };
        let sums = from_rows((0..points.len()).map(placed), weights.cols());
        let both = self.variances(&sums).into_iter().zip(variances);
        let variances = both.map(|(carried, left_over)| carried + share * left_over + 1.0 - share).collect();
        (sums, variances)
    }

    /// Each carrier's place in the factor's order.
    fn positions(&self) -> &[usize] {
        self.neighbourhoods.symbolic.get().expect("the factor has one").positions()
    }

    /// The independent part of some errors in its own sds: its expectation, or a draw by Matheron's rule.
    pub fn white_part(&self, mut errors: Mat<f64>, rng: Option<&mut dyn Rng>) -> Mat<f64> {
        let mut drawn = Mat::<f64>::zeros(errors.nrows(), errors.ncols());
        if let Some(rng) = rng {
            let positions = self.positions();
            for j in 0..errors.ncols() {
                let mut field = vec![0.0; positions.len()];
                positions.iter().zip(self.kriging.draw(rng)).for_each(|(&at, value)| field[at] = value);
                for (at, (shared, white)) in
                    product(&self.loadings, &field).iter().zip(&self.whites).enumerate()
                {
                    drawn[(at, j)] = rng.sample(StandardNormal);
                    errors[(at, j)] -= shared / white + drawn[(at, j)] / white.sqrt();
                }
            }
        }
        let solved = self.solve(errors.as_ref());
        Mat::from_fn(drawn.nrows(), drawn.ncols(), |at, j| {
            drawn[(at, j)] + solved[(at, j)] / self.whites[at].sqrt()
        })
    }
}
