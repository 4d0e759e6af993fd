//! Gaussians whose covariance is a diagonal with a correction in a subspace.

use driftwell_lanes::{Block, Linear, Width};
use faer::{Mat, MatMut, MatRef};
use serde::{Deserialize, Serialize};

/// N(mean, S (I + V (Λ − I) Vᵀ) S), with S diagonal and V orthonormal. It is diagonal when V has no
/// columns, and dense when V is square.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gaussian {
    /// The mean.
    pub mean: Vec<f64>,
    /// The diagonal of S.
    pub scales: Vec<f64>,
    directions: Vec<f64>,
    variances: Vec<f64>,
}

impl Gaussian {
    /// Independent coordinates with these standard deviations.
    pub fn diagonal(mean: Vec<f64>, scales: Vec<f64>) -> Self {
        Self { mean, scales, directions: Vec::new(), variances: Vec::new() }
    }

    pub(crate) fn new(
        mean: Vec<f64>,
        scales: Vec<f64>,
        directions: MatRef<'_, f64>,
        variances: Vec<f64>,
    ) -> Self {
        let directions = directions.col_iter().flat_map(|column| column.iter().copied()).collect();
        Self { mean, scales, directions, variances }
    }

    /// The number of coordinates.
    pub fn dimension(&self) -> usize {
        self.mean.len()
    }

    /// V.
    pub fn directions(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.directions, self.dimension(), self.variances.len())
    }

    /// The diagonal of Λ.
    pub fn variances(&self) -> &[f64] {
        &self.variances
    }

    /// The same with one more independent coordinate, which joins the subspace so that adaptation can
    /// correlate it with the others.
    pub fn extended(&self, mean: f64, scale: f64) -> Self {
        let (old, (rows, rank)) = (self.directions(), self.directions().shape());
        let directions = Mat::from_fn(rows + 1, rank + 1, |i, j| {
            if i < rows && j < rank { old[(i, j)] } else { f64::from(i == rows && j == rank) }
        });
        let with = |values: &[f64], last: f64| [values, &[last]].concat();
        Self::new(
            with(&self.mean, mean),
            with(&self.scales, scale),
            directions.as_ref(),
            with(&self.variances, 1.0),
        )
    }

    /// The standard deviation of each linear functional, given one in each row.
    pub fn sds(&self, functionals: MatRef<'_, f64>) -> Vec<f64> {
        let scaled =
            Mat::from_fn(self.dimension(), functionals.nrows(), |k, i| functionals[(i, k)] * self.scales[k]);
        self.power(0.5, scaled.as_ref()).col_iter().map(|column| column.norm_l2()).collect()
    }

    /// The variance of each coordinate, over the square of its scale.
    pub fn variance_ratios(&self) -> Vec<f64> {
        let change = |row: faer::RowRef<'_, f64>| {
            row.iter().zip(&self.variances).map(|(v, l)| v * v * (l - 1.0)).sum::<f64>()
        };
        self.directions().row_iter().map(|row| (1.0 + change(row)).max(f64::EPSILON)).collect()
    }

    /// The covariance times a vector.
    pub fn covariance_times(&self, vector: &[f64]) -> Vec<f64> {
        let scaled = Mat::from_fn(self.dimension(), 1, |k, _| vector[k] * self.scales[k]);
        self.power(1.0, scaled.as_ref())
            .col(0)
            .iter()
            .zip(&self.scales)
            .map(|(value, scale)| value * scale)
            .collect()
    }

    /// The positions of whitened points.
    pub fn colour(&self, whitened: MatRef<'_, f64>) -> Mat<f64> {
        let mut positions = self.power(0.5, whitened);
        self.place(positions.as_mut());
        positions
    }

    /// `count` draws that are the same in every run, in pairs mirrored about the mean.
    pub fn fixed_draws(&self, count: usize) -> Mat<f64> {
        let normals = crate::Streams::FIXED.normals(self.dimension(), count.div_ceil(2), 0);
        let mirrored = Mat::from_fn(self.dimension(), count, |k, i| normals[(k, i / 2)] * [1.0, -1.0][i % 2]);
        self.colour(mirrored.as_ref())
    }

    /// The distance of a position from the mean, in standard deviations.
    pub fn distance(&self, position: faer::ColRef<'_, f64>) -> f64 {
        self.whiten(position.as_mat()).norm_l2()
    }

    pub(crate) fn whiten(&self, positions: MatRef<'_, f64>) -> Mat<f64> {
        let centred = Mat::from_fn(self.dimension(), positions.ncols(), |k, i| {
            (positions[(k, i)] - self.mean[k]) / self.scales[k]
        });
        self.power(-0.5, centred.as_ref())
    }

    /// x ← mean + S x
    pub(crate) fn place(&self, columns: MatMut<'_, f64>) {
        for column in columns.col_iter_mut() {
            for ((value, mean), scale) in column.iter_mut().zip(&self.mean).zip(&self.scales) {
                *value = mean + scale * *value;
            }
        }
    }

    /// (I + V (Λᵖ − I) Vᵀ) X
    pub(crate) fn power(&self, exponent: f64, columns: MatRef<'_, f64>) -> Mat<f64> {
        columns + self.weighted_directions(exponent) * (self.directions().transpose() * columns)
    }

    fn weighted_directions(&self, exponent: f64) -> Mat<f64> {
        let (directions, weights): (_, Vec<_>) = (
            self.directions(),
            self.variances.iter().map(|variance| variance.powf(exponent) - 1.0).collect(),
        );
        Mat::from_fn(directions.nrows(), directions.ncols(), |k, j| directions[(k, j)] * weights[j])
    }
}

/// R = I + V (√Λ − I) Vᵀ in the form that chains apply, each column on its own so that a chain's
/// result does not depend on which others share its thread.
pub(crate) struct Root {
    /// Vᵀ, unless the rank is so high that one square matrix is cheaper.
    project: Option<Linear<f64>>,
    expand: Linear<f64>,
}

/// Working memory for a [`Root`].
pub(crate) struct RootSpace([Block<f64>; 3]);

impl Root {
    pub fn new(gaussian: &Gaussian) -> Self {
        let (directions, weighted) = (gaussian.directions(), gaussian.weighted_directions(0.5));
        if 2 * directions.ncols() >= directions.nrows() {
            return Self {
                project: None,
                expand: Linear::from_matrix((weighted * directions.transpose()).as_ref()),
            };
        }
        Self {
            project: Some(Linear::from_matrix(directions.transpose())),
            expand: Linear::from_matrix(weighted.as_ref()),
        }
    }

    pub fn space(&self, chains: usize) -> RootSpace {
        let rows = [self.expand.rows(), self.expand.columns(), self.expand.rows()];
        RootSpace(rows.map(|rows| Block::zeros(rows, Width::fitting::<f64>(chains))))
    }

    /// X ← R X
    pub fn apply(&self, RootSpace([input, projected, output]): &mut RootSpace, mut columns: MatMut<'_, f64>) {
        for first in (0..columns.ncols()).step_by(input.columns()) {
            let count = input.columns().min(columns.ncols() - first);
            input.load(columns.as_ref().subcols(first, count));
            output.assign(input);
            if let Some(project) = &self.project {
                project.apply(input, projected);
            }
            self.expand.add(if self.project.is_some() { projected } else { input }, output);
            output.store(columns.as_mut().subcols_mut(first, count));
        }
    }
}
