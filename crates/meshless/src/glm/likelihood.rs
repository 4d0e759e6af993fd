//! The likelihood of responses whose predictor is linear in the parameters.

use std::sync::Arc;

use driftwell_diagnostics::Check;
use driftwell_lanes::{Block, Linear, Pack, vectorised};
use driftwell_models::{Likelihood, Linearised, Unsolvable};
use driftwell_param::Layout;
use driftwell_sampler::{Cost, Evaluator};
use faer::{ColRef, Mat, MatRef};
use rayon::prelude::*;

use super::design::Tour;
use crate::expansion::{Observed, gaussian_residuals, likeness, pattern_check};
use crate::packed::{block, evaluator};

/// Rows whose predictors stay in the cache between the product and its transpose.
const ROWS_AT_ONCE: usize = 240;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    Gaussian,
    Logistic,
    Poisson,
}

impl Family {
    /// The mean of one trial or of a unit of exposure.
    pub fn mean(self, predictor: f64) -> f64 {
        match self {
            Self::Gaussian => predictor,
            Self::Logistic => 1.0 / (1.0 + (-predictor).exp()),
            Self::Poisson => predictor.exp(),
        }
    }

    /// Its variance at unit noise, which is also its slope in the predictor.
    fn variance(self, mean: f64) -> f64 {
        match self {
            Self::Gaussian => 1.0,
            Self::Logistic => mean * (1.0 - mean),
            Self::Poisson => mean,
        }
    }

    /// The greatest that a row's term can be.
    fn saturated(self, [response, size]: [f64; 2]) -> f64 {
        let part = |count: f64| if count > 0.0 { count * (count / size).ln() } else { 0.0 };
        match self {
            Self::Gaussian => 0.0,
            Self::Logistic => part(response) + part(size - response),
            Self::Poisson => part(response) - response,
        }
    }
}

/// Some rows of the design, each with its response and its trials or exposure.
struct Part {
    design: Linear<f64>,
    rows: Vec<[f64; 2]>,
}

fn parts(design: MatRef<'_, f64>, rows: &[[f64; 2]]) -> Arc<[Part]> {
    let part = |(design, rows): (MatRef<'_, f64>, &[[f64; 2]])| Part {
        design: Linear::from_matrix(design),
        rows: rows.to_vec(),
    };
    design
        .par_row_chunks(ROWS_AT_ONCE)
        .zip(rows.par_chunks(ROWS_AT_ONCE))
        .map(part)
        .collect::<Vec<_>>()
        .into()
}

#[derive(Clone)]
pub(super) struct Regression {
    family: Family,
    whole: Arc<[Part]>,
    /// With the same likelihood: for a Gaussian the triangle of [X y] = QR, so that a step costs the same for any
    /// number of rows.
    sufficient: Arc<[Part]>,
    /// Subtracted, so that the log-likelihood is minus half the deviance.
    saturated: f64,
    /// Orders of the rows that keep neighbours together, each with the column that it follows unless there is a basis.
    pub tours: Arc<[Tour]>,
    anchor: Vec<f64>,
}

impl Regression {
    pub fn new(family: Family, mut design: Mat<f64>, rows: &[[f64; 2]]) -> Self {
        let (whole, count) = (parts(design.as_ref(), rows), design.ncols());
        let mut sufficient = whole.clone();
        if family == Family::Gaussian && rows.len() > count {
            design.resize_with(rows.len(), count + 1, |row, _| rows[row][0]);
            let triangle = design.qr().thin_R().to_owned();
            // faer skips a column that is nearly a sum of earlier ones, and the triangle is then not theirs.
            let least = 32.0 * f64::EPSILON * rows.len() as f64;
            if (0..count).all(|k| triangle[(k, k)].abs() >= least * design.col(k).norm_l2()) {
                let responses: Vec<_> = triangle.col(count).iter().map(|&y| [y, 1.0]).collect();
                sufficient = parts(triangle.subcols(0, count), &responses);
            }
        }
        Self {
            family,
            whole,
            sufficient,
            saturated: rows.iter().map(|&row| family.saturated(row)).sum(),
            tours: Arc::new([]),
            anchor: vec![0.0; count],
        }
    }

    /// Each row of some parts, with its mean for one trial or unit of exposure at the anchor.
    fn means(&self, parts: &[Part]) -> Vec<([f64; 2], f64)> {
        let (mut anchor, mut predictors, mut means) =
            (block(self.anchor.len()), block(ROWS_AT_ONCE), Vec::new());
        anchor.load(ColRef::from_slice(&self.anchor).as_mat());
        for part in parts {
            part.design.apply(&anchor, &mut predictors);
            means.extend(
                part.rows
                    .iter()
                    .zip(predictors.column(0))
                    .map(|(&row, predictor)| (row, self.family.mean(predictor))),
            );
        }
        means
    }

    /// The rows' terms. Each predictor gives way to its term's slope.
    fn terms(&self, rows: &[[f64; 2]], predictors: &mut Block<f64>) -> Pack {
        vectorised(
            #[inline(always)]
            || {
                let mut total = Pack::ZERO;
                for (place, &[response, size]) in predictors.packs_mut().iter_mut().zip(rows) {
                    let eta = *place;
                    let (term, mean) = match self.family {
                        Family::Gaussian => ((eta - response) * (eta - response) * -0.5, eta),
                        Family::Logistic => {
                            let softplus = eta.softplus();
                            (eta * response - softplus * size, (eta - softplus).exp() * size)
                        }
                        Family::Poisson => {
                            let mean = eta.exp() * size;
                            (eta * response - mean, mean)
                        }
                    };
                    total += term;
                    *place = -mean + response;
                }
                total
            },
        )
    }
}

impl Likelihood for Regression {
    fn observations(&self) -> usize {
        self.whole.iter().map(|part| part.rows.len()).sum()
    }

    fn evaluator(&self, _: usize) -> Box<dyn Evaluator + '_> {
        let mut predictors = block(self.sufficient[0].rows.len());
        evaluator(self.anchor.len(), move |parameters, mut gradient| {
            let of_part = |part: &Part| {
                part.design.apply(parameters, &mut predictors);
                let total = self.terms(&part.rows, &mut predictors);
                gradient.iter_mut().for_each(|gradient| part.design.add_transposed(&predictors, gradient));
                total
            };
            self.sufficient.iter().map(of_part).sum::<Pack>() - self.saturated
        })
    }

    fn cost(&self) -> Cost {
        let (rows, terms) = (
            self.sufficient.iter().map(|part| part.rows.len()).sum::<usize>() as f64,
            self.anchor.len() as f64,
        );
        Cost { density: 100.0 + rows * (3.0 + 0.08 * terms), gradient: 100.0 + rows * (3.0 + 0.16 * terms) }
    }
}

impl Linearised for Regression {
    fn anchored(&self, parameters: &[f64]) -> Result<Self, Unsolvable> {
        Ok(Self { anchor: parameters.to_vec(), ..self.clone() })
    }

    fn anchor(&self) -> &[f64] {
        &self.anchor
    }

    fn curvature(&self, directions: MatRef<'_, f64>) -> Mat<f64> {
        let weights: Vec<_> = self
            .means(&self.sufficient)
            .into_iter()
            .map(|([_, size], mean)| size * self.family.variance(mean))
            .collect();
        let mut products = Mat::zeros(directions.nrows(), directions.ncols());
        products.par_col_chunks_mut(Pack::LANES).zip(directions.par_col_chunks(Pack::LANES)).for_each(
            |(products, directions)| {
                let [mut loaded, mut sums, mut changes] =
                    [self.anchor.len(), self.anchor.len(), ROWS_AT_ONCE].map(block);
                loaded.load(directions);
                for (part, weights) in self.sufficient.iter().zip(weights.chunks(ROWS_AT_ONCE)) {
                    part.design.apply(&loaded, &mut changes);
                    changes.scale_rows(weights);
                    part.design.add_transposed(&changes, &mut sums);
                }
                sums.store(products);
            },
        );
        products
    }
}

impl Observed for Regression {
    fn predictions(&self) -> Vec<f64> {
        self.means(&self.whole).into_iter().map(|([_, size], mean)| size * mean).collect()
    }

    fn residual_checks(&self, layout: &Layout, fitted: f64) -> Vec<Check> {
        let size = if self.family == Family::Gaussian {
            gaussian_residuals(self, layout, fitted)
        } else {
            self.dispersion(fitted)
        };
        size.into_iter().chain(self.pattern()).collect()
    }
}

impl Regression {
    /// Whether the fit has missed a shape, which leaves neighbouring residuals alike.
    fn pattern(&self) -> Option<Check> {
        self.tours.first()?;
        let means = self.means(&self.whole);
        let residual = |&row: &usize| {
            let ([response, size], mean) = means[row];
            (response - size * mean) / (size * self.family.variance(mean)).max(0.1).sqrt()
        };
        let of_tour = |(name, rows): &Tour| {
            let residuals: Vec<_> = rows.iter().map(residual).collect();
            let (products, squares) =
                (residuals.array_windows().map(|[a, b]| a * b).sum(), residuals.iter().map(|r| r * r).sum());
            (likeness(products, squares, rows.len()), products / squares, name.clone())
        };
        Some(match self.tours.iter().map(of_tour).max_by(|a, b| a.0.total_cmp(&b.0))? {
            (statistic, _, None) => pattern_check(
                statistic,
                "The function cannot follow the data. Raise prior.modes or prior.scale, or lower prior.smoothness.",
            ),
            (statistic, share, Some(name)) => {
                let check = pattern_check(
                    statistic,
                    &format!(
                        "The response is not linear in {name:?}. Add a column for its curve, or set prior.basis = \"neumann\"."
                    ),
                );
                // With many rows, a bend that is too slight to matter shows too.
                if share > 0.1 { check } else { check.advisory() }
            }
        })
    }

    /// Counts that scatter more than their law allows would make every interval too narrow.
    fn dispersion(&self, fitted: f64) -> Option<Check> {
        // Pearson's statistic and its variance, over the rows that can show anything.
        let (mut squares, mut variance, mut count) = (0.0, 0.0, 0.0);
        for ([response, size], mean) in self.means(&self.whole) {
            let (spread, is_binomial) = (size * self.family.variance(mean), self.family == Family::Logistic);
            if spread > 0.1 && !(is_binomial && size == 1.0) {
                squares += (response - size * mean).powi(2) / spread;
                (variance, count) = (
                    variance + 2.0 + spread.recip() - if is_binomial { 6.0 / size } else { 0.0 },
                    count + 1.0,
                );
            }
        }
        let freedom = count - fitted * count / self.observations() as f64;
        let ratio = squares / freedom;
        let advice = "The intervals are too narrow. Add the predictors that are missing, or raise prior.modes; or model a transform of the counts as Gaussian.";
        let finding =
            format!("the variance of the counts about the fit is {ratio:.2} times what their law allows");
        let passed = ratio < 1.1 || squares - freedom < 4.0 * variance.sqrt();
        (freedom >= 5.0).then(|| Check::new("dispersion", passed, ratio, finding, advice))
    }
}
