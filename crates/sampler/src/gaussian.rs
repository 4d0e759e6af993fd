//! Gaussians whose covariance is diagonal, or the inverse of a band, with a correction in a subspace.

use driftwell_lanes::{Block, Linear, Width};
use faer::{ColRef, Mat, MatMut, MatRef, unzip, zip};
use serde::{Deserialize, Serialize};

use crate::band::{Band, Factor};

/// N(mean, W (I + V (Λ − I) Vᵀ) Wᵀ), with V orthonormal and W = S L⁻ᵀ for a diagonal S. L is the identity
/// unless the Gaussian is banded. It is dense when V is square, and of low rank when V has few columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gaussian {
    /// The mean.
    pub mean: Vec<f64>,
    /// The diagonal of S: the standard deviations before the correction.
    pub scales: Vec<f64>,
    factor: Option<Factor>,
    directions: Vec<f64>,
    variances: Vec<f64>,
}

impl Gaussian {
    /// Independent coordinates with these standard deviations.
    pub fn diagonal(mean: Vec<f64>, scales: Vec<f64>) -> Self {
        Self { mean, scales, factor: None, directions: Vec::new(), variances: Vec::new() }
    }

    /// Independent coordinates with one standard deviation.
    pub fn isotropic(mean: Vec<f64>, scale: f64) -> Self {
        let scales = vec![scale; mean.len()];
        Self::diagonal(mean, scales)
    }

    /// With this precision, or nothing if it is not positive definite.
    pub fn banded(mean: Vec<f64>, precision: Band) -> Option<Self> {
        let factor = precision.factor()?;
        let scales: Vec<_> = factor.inverse_diagonal().into_iter().map(f64::sqrt).collect();
        Some(Self { factor: Some(factor.scaled(&scales)), ..Self::diagonal(mean, scales) })
    }

    /// The same about another mean.
    pub fn moved_to(&self, mean: Vec<f64>) -> Self {
        Self { mean, ..self.clone() }
    }

    /// The same with another V and Λ.
    pub(crate) fn corrected(self, directions: MatRef<'_, f64>, variances: Vec<f64>) -> Self {
        let directions = directions.col_iter().flat_map(|column| column.iter().copied()).collect();
        Self { directions, variances, ..self }
    }

    /// The same law, with a subspace in which warm-up may refit it: that of some functionals, one in each column.
    pub fn adaptable(self, mut functionals: Mat<f64>) -> Self {
        self.pull_back(functionals.as_mut());
        self.corrected(functionals.qr().compute_thin_Q().as_ref(), vec![1.0; functionals.ncols()])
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
        let factor = self.factor.as_ref().map(|factor| factor.scaled(&vec![1.0; rows + 1]));
        Self { factor, ..Self::diagonal(with(&self.mean, mean), with(&self.scales, scale)) }
            .corrected(directions.as_ref(), with(&self.variances, 1.0))
    }

    /// The standard deviation of each linear functional, given one in each row.
    pub fn sds(&self, functionals: MatRef<'_, f64>) -> Vec<f64> {
        let mut scaled = functionals.transpose().to_owned();
        self.pull_back(scaled.as_mut());
        self.power(0.5, scaled.as_ref()).col_iter().map(|column| column.norm_l2()).collect()
    }

    /// The variance of each coordinate, over the square of its scale.
    pub fn variance_ratios(&self) -> Vec<f64> {
        let change = |row: faer::RowRef<'_, f64>| {
            row.iter().zip(&self.variances).map(|(v, l)| v * v * (l - 1.0)).sum::<f64>()
        };
        let mut directions = self.directions().to_owned();
        self.factor.iter().for_each(|factor| factor.solve_transposed(directions.as_mut()));
        directions.row_iter().map(|row| (1.0 + change(row)).max(f64::EPSILON)).collect()
    }

    /// The covariance times a vector.
    pub fn covariance_times(&self, vector: &[f64]) -> Vec<f64> {
        let mut scaled = ColRef::from_slice(vector).as_mat().to_owned();
        self.pull_back(scaled.as_mut());
        let mut product = self.power(1.0, scaled.as_ref());
        self.widen(product.as_mut());
        product.col_as_slice(0).to_vec()
    }

    /// The precision times each column.
    pub(crate) fn precision_times(&self, columns: Mat<f64>) -> Mat<f64> {
        let mut product = self.power(-1.0, self.narrowed(columns).as_ref());
        for mut column in product.col_iter_mut() {
            self.factor.iter().for_each(|factor| factor.apply(column.as_mut()));
            column.iter_mut().zip(&self.scales).for_each(|(value, scale)| *value /= scale);
        }
        product
    }

    /// (W Wᵀ)⁻¹
    pub(crate) fn banded_precision(&self) -> Band {
        let unit = self
            .factor
            .as_ref()
            .map_or_else(|| Band::from_fn(self.dimension(), 0, |_, _| 1.0), Factor::product);
        unit.mapped(0..self.dimension(), |i, j, entry| entry / self.scales[i] / self.scales[j])
    }

    /// The least eigenvalue of the covariance in the coordinates that `frame` whitens, by power iteration.
    pub fn least_variance(&self, frame: &Self) -> f64 {
        let (mut vector, mut length) = (crate::Streams::FIXED.normals(self.dimension(), 1, 3), 1.0);
        for _ in 0..50 {
            vector = frame.power(0.5, vector.as_ref());
            frame.widen(vector.as_mut());
            vector = self.precision_times(vector);
            frame.pull_back(vector.as_mut());
            vector = frame.power(0.5, vector.as_ref());
            length = vector.norm_l2();
            vector /= faer::Scale(length);
        }
        length.recip()
    }

    /// The positions of whitened points.
    pub fn colour(&self, whitened: MatRef<'_, f64>) -> Mat<f64> {
        let mut positions = self.power(0.5, whitened);
        self.place(positions.as_mut());
        positions
    }

    /// `count` draws that are the same in every run, in pairs mirrored about the mean.
    pub fn fixed_draws(&self, count: usize) -> Mat<f64> {
        self.fixed_batch(0, count)
    }

    /// The same, for more draws than are held at once.
    pub fn fixed_batch(&self, batch: u64, count: usize) -> Mat<f64> {
        // The first iterations' numbers probe matrices.
        let normals = crate::Streams::FIXED.normals(self.dimension(), count.div_ceil(2), batch << 8);
        let mirrored = Mat::from_fn(self.dimension(), count, |k, i| normals[(k, i / 2)] * [1.0, -1.0][i % 2]);
        self.colour(mirrored.as_ref())
    }

    /// The distance of a position from the mean, in standard deviations.
    pub fn distance(&self, position: ColRef<'_, f64>) -> f64 {
        self.whiten(position.as_mat()).norm_l2()
    }

    pub(crate) fn whiten(&self, positions: MatRef<'_, f64>) -> Mat<f64> {
        self.power(-0.5, self.narrowed(self.centred(positions)).as_ref())
    }

    pub(crate) fn centred(&self, positions: MatRef<'_, f64>) -> Mat<f64> {
        Mat::from_fn(self.dimension(), positions.ncols(), |k, i| positions[(k, i)] - self.mean[k])
    }

    /// W⁻¹ X
    fn narrowed(&self, mut columns: Mat<f64>) -> Mat<f64> {
        for mut column in columns.col_iter_mut() {
            column.as_mut().iter_mut().zip(&self.scales).for_each(|(value, scale)| *value /= scale);
            self.factor.iter().for_each(|factor| factor.apply_transposed(column.as_mut()));
        }
        columns
    }

    /// X ← S X
    fn scale(&self, columns: MatMut<'_, f64>) {
        for column in columns.col_iter_mut() {
            zip!(column, ColRef::from_slice(&self.scales)).for_each(|unzip!(value, scale)| *value *= scale);
        }
    }

    /// X ← W X
    fn widen(&self, mut columns: MatMut<'_, f64>) {
        self.factor.iter().for_each(|factor| factor.solve_transposed(columns.as_mut()));
        self.scale(columns);
    }

    /// X ← Wᵀ X
    pub(crate) fn pull_back(&self, mut columns: MatMut<'_, f64>) {
        self.scale(columns.as_mut());
        self.factor.iter().for_each(|factor| factor.solve(columns.as_mut()));
    }

    /// X ← mean + W X
    pub(crate) fn place(&self, mut columns: MatMut<'_, f64>) {
        self.widen(columns.as_mut());
        columns.col_iter_mut().for_each(|mut column| column += ColRef::from_slice(&self.mean));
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
        if self.expand.columns() == 0 {
            return;
        }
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
