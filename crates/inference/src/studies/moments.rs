//! A law's mean and covariance, and the distance that they put between two laws.

use faer::{Col, Mat, MatRef, Side};

pub(super) struct Moments {
    pub mean: Col<f64>,
    covariance: Mat<f64>,
}

impl Moments {
    /// Of equally likely columns.
    pub fn of(points: MatRef<'_, f64>) -> Self {
        Self::weighted(points, &vec![1.0 / points.ncols() as f64; points.ncols()])
    }

    pub fn weighted(points: MatRef<'_, f64>, probabilities: &[f64]) -> Self {
        let mean = points * faer::ColRef::from_slice(probabilities);
        let root = Mat::from_fn(points.nrows(), points.ncols(), |k, i| {
            (points[(k, i)] - mean[k]) * probabilities[i].sqrt()
        });
        Self { mean, covariance: &root * root.transpose() }
    }

    /// The root mean square distance from the mean.
    pub fn spread(&self) -> f64 {
        self.covariance.diagonal().column_vector().sum().sqrt()
    }

    pub fn greatest_variance(&self) -> f64 {
        eigenvalues(&self.covariance).into_iter().fold(f64::NAN, f64::max)
    }

    /// The Wasserstein-2 distance of Gaussians with these moments, over this law's spread. Gelbrich showed
    /// that no laws with the same moments are closer.
    pub fn distance_to(&self, other: &Self) -> f64 {
        let Ok(factor) = self.covariance.llt(Side::Lower) else { return f64::NAN };
        let shared = eigenvalues(&(factor.L().transpose() * &other.covariance * factor.L()));
        let shared: f64 = shared.iter().map(|value| value.max(0.0).sqrt()).sum();
        let shapes = self.spread().powi(2) + other.spread().powi(2) - 2.0 * shared;
        ((&self.mean - &other.mean).squared_norm_l2() + shapes.max(0.0)).sqrt() / self.spread()
    }
}

fn eigenvalues(matrix: &Mat<f64>) -> Vec<f64> {
    matrix.self_adjoint_eigenvalues(Side::Lower).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stretch_and_a_shift_cost_their_transport() {
        // A symmetric positive map is the gradient of a convex function, and so the best transport.
        let points = driftwell_sampler::Streams { seed: 3, shard: 0 }.normals(2, 50, 0);
        let moved = faer::mat![[2.0, 0.5], [0.5, 0.7]] * &points + Mat::full(2, 50, 0.3);
        let (from, to) = (Moments::of(points.as_ref()), Moments::of(moved.as_ref()));
        assert!(
            (from.distance_to(&to) * from.spread() - (moved - points).norm_l2() / 50f64.sqrt()).abs() < 1e-10
        );
    }
}
