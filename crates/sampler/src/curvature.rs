//! The likelihood's curvature from its products alone, and the Laplace approximation that it gives.

use faer::{Mat, MatRef, Side};

use crate::{Gaussian, Streams};

/// Up to this dimension the whole matrix costs little more than a sketch of it.
const DENSE_DIMENSION: usize = 320;
/// Directions whose curvature is under this share of the prior's are left to the prior.
const NEGLIGIBLE: f64 = 0.05;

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
            let sketch = Self::nystrom(probes.as_ref(), images.as_ref())?;
            if sketch.informed() <= rank * 3 / 4 {
                return Some(sketch);
            }
            rank = (rank * 3 / 2).next_multiple_of(16);
        }
        let matrix = whitened(Mat::identity(dimension, dimension).as_ref())?;
        let eigen = (&matrix + matrix.transpose()).self_adjoint_eigen(Side::Lower).ok()?;
        let values = eigen.S().column_vector().iter().rev().map(|value| value.max(0.0) / 2.0).collect();
        Some(Self { directions: eigen.U().reverse_cols().to_owned(), values })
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
        Gaussian::new(mean, scales, self.directions.as_ref(), variances)
    }
}
