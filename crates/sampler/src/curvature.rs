//! The likelihood's curvature from its products alone, and the Laplace approximation that it gives.

use faer::{Mat, MatRef, Side};

use crate::{Gaussian, Streams};

/// Up to this dimension the whole matrix costs little more than a sketch of it.
const DENSE_DIMENSION: usize = 320;
/// Directions whose curvature is under this share of the prior's are left to the prior.
const NEGLIGIBLE: f64 = 0.05;
/// The Frobenius norm of a whitened change of the curvature that is not worth measuring.
const SLIGHT: f64 = 0.3;
const PROBES: usize = 8;

/// S H S ≈ V diag(values) Vᵀ for a positive semi-definite H and the prior's standard deviations S.
pub struct Curvature {
    /// V, orthonormal.
    pub directions: Mat<f64>,
    /// Descending, none negative.
    pub values: Vec<f64>,
}

impl Curvature {
    /// Measures H from `product`, which multiplies it by a matrix. With thousands of coordinates it takes
    /// only about as many products as the data inform directions, of which `expected_rank` is a guess.
    /// Gives nothing if a product is not finite.
    pub fn measure(
        scales: &[f64],
        expected_rank: usize,
        product: impl Fn(MatRef<'_, f64>) -> Mat<f64>,
    ) -> Option<Self> {
        let dimension = scales.len();
        let scaled = |matrix: MatRef<'_, f64>| {
            Mat::from_fn(dimension, matrix.ncols(), |k, j| scales[k] * matrix[(k, j)])
        };
        let whitened = |probes: MatRef<'_, f64>| {
            Some(scaled(product(scaled(probes).as_ref()).as_ref())).filter(|images| images.is_all_finite())
        };
        let (mut images, mut rank) =
            (Mat::zeros(dimension, 0), (expected_rank * 3 / 2).max(128).next_multiple_of(16));
        while dimension > DENSE_DIMENSION && 4 * rank <= 3 * dimension {
            let (probes, known) = (Streams::FIXED.normals(dimension, rank, 1), images.ncols());
            let fresh = whitened(probes.subcols(known, rank - known))?;
            images.resize_with(dimension, rank, |k, j| fresh[(k, j - known)]);
            // Products that are differences of gradients can be too rough for it.
            let Some(sketch) = Self::nystrom(probes.as_ref(), images.as_ref()) else { break };
            if sketch.informed() <= rank * 3 / 4 {
                return Some(sketch);
            }
            rank = (rank * 3 / 2).next_multiple_of(16);
        }
        Self::of_matrix(whitened(Mat::identity(dimension, dimension).as_ref())?)
    }

    fn of_matrix(matrix: Mat<f64>) -> Option<Self> {
        let eigen = (&matrix + matrix.transpose()).self_adjoint_eigen(Side::Lower).ok()?;
        let values = eigen.S().column_vector().iter().rev().map(|value| value.max(0.0) / 2.0).collect();
        Some(Self { directions: eigen.U().reverse_cols().to_owned(), values })
    }

    /// The curvature behind a Laplace approximation, if a few products show that H is still nearly that.
    pub fn confirm(laplace: &Gaussian, product: impl Fn(MatRef<'_, f64>) -> Mat<f64>) -> Option<Self> {
        let (dimension, scales) = (laplace.dimension(), &laplace.scales);
        if dimension <= 8 * PROBES {
            return None;
        }
        let scaled = |matrix: &Mat<f64>| Mat::from_fn(dimension, PROBES, |k, j| scales[k] * matrix[(k, j)]);
        let probes = Streams::FIXED.normals(dimension, PROBES, 2);
        let changes = laplace.power(0.5, probes.as_ref());
        let images = scaled(&product(scaled(&changes).as_ref())) + changes;
        let error = (laplace.power(0.5, images.as_ref()) - probes).norm_l2() / (PROBES as f64).sqrt();
        (error < SLIGHT).then(|| Self {
            directions: laplace.directions().to_owned(),
            values: laplace.variances().iter().map(|variance| variance.recip() - 1.0).collect(),
        })
    }

    /// The same once each of S has been multiplied by a factor.
    pub fn rescaled(self, factors: &[f64]) -> Option<Self> {
        if factors.iter().all(|&factor| factor == factors[0]) {
            return Some(Self {
                values: self.values.iter().map(|value| value * factors[0].powi(2)).collect(),
                ..self
            });
        }
        let root = Mat::from_fn(factors.len(), self.values.len(), |k, j| {
            factors[k] * self.directions[(k, j)] * self.values[j].sqrt()
        });
        if root.ncols() == root.nrows() {
            return Self::of_matrix(&root * root.transpose());
        }
        let svd = root.thin_svd().ok()?;
        let values = svd.S().column_vector().iter().map(|value| value * value).collect();
        Some(Self { directions: svd.U().to_owned(), values })
    }

    /// The diagonal of S H S.
    pub fn diagonal(&self) -> Vec<f64> {
        let entry =
            |row: faer::RowRef<'_, f64>| row.iter().zip(&self.values).map(|(v, value)| v * v * value).sum();
        self.directions.row_iter().map(entry).collect()
    }

    /// H ≈ Y (ΩᵀY)⁻¹ Yᵀ with Y = HΩ, shifted a little so that the inverse exists.
    fn nystrom(probes: MatRef<'_, f64>, images: MatRef<'_, f64>) -> Option<Self> {
        let shift = (1e-13 * images.norm_l2()).max(1e-12);
        let shifted = images + faer::Scale(shift) * probes;
        let factor = (probes.transpose() * &shifted).llt(Side::Lower).ok()?;
        let mut root = shifted.transpose().to_owned();
        factor.L().solve_lower_triangular_in_place(root.as_mut());
        let svd = root.transpose().thin_svd().ok()?;
        let values = svd.S().column_vector().iter().map(|value| (value * value - shift).max(0.0)).collect();
        Some(Self { directions: svd.U().to_owned(), values })
    }

    /// The number of directions in which the data say anything beside the prior.
    pub fn informed(&self) -> usize {
        self.values.partition_point(|&value| value > NEGLIGIBLE)
    }

    /// The Gaussian with precision H plus the prior's.
    pub fn laplace(&self, mean: Vec<f64>, scales: Vec<f64>) -> Gaussian {
        let variances = self.values.iter().map(|value| 1.0 / (1.0 + value)).collect();
        Gaussian::diagonal(mean, scales).corrected(self.directions.as_ref(), variances)
    }
}
