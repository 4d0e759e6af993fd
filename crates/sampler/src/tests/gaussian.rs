//! Each form of Gaussian against its dense covariance.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};

use super::*;

/// A seeded precision of a given width, as a band and as a matrix.
pub(super) fn banded(size: usize, width: usize, seed: u64) -> (Band, Mat<f64>) {
    let noise = Streams { seed, shard: 0 }.normals(size, size, 0);
    let root = Mat::from_fn(size, size, |i, j| match i.checked_sub(j) {
        Some(0) => 1.0 + noise[(i, j)].abs(),
        Some(gap) if gap <= width => 0.6 * noise[(i, j)],
        _ => 0.0,
    });
    let matrix = &root * root.transpose();
    (Band::from_fn(size, width, |i, j| matrix[(i, j)]), matrix)
}

pub(super) fn inverse(matrix: &Mat<f64>) -> Mat<f64> {
    matrix.llt(Side::Lower).unwrap().inverse()
}

fn assert_has_covariance(gaussian: &Gaussian, covariance: &Mat<f64>) {
    let (size, tolerance) = (covariance.nrows(), 1e-9 * covariance.norm_max());
    let identity = Mat::<f64>::identity(size, size);
    let root = gaussian.centred(gaussian.colour(identity.as_ref()).as_ref());
    assert!((&root * root.transpose() - covariance).norm_max() < tolerance);
    assert!((gaussian.whiten(gaussian.colour(identity.as_ref()).as_ref()) - &identity).norm_max() < 1e-9);
    assert!((gaussian.precision_times(covariance.clone()) - &identity).norm_max() < 1e-8);
    let (sds, ratios) = (gaussian.sds(identity.as_ref()), gaussian.variance_ratios());
    for k in 0..size {
        assert!((sds[k].powi(2) - covariance[(k, k)]).abs() < tolerance);
        assert!((ratios[k] * gaussian.scales[k].powi(2) - covariance[(k, k)]).abs() < tolerance);
        assert!(
            (gaussian.covariance_times(identity.col_as_slice(k))[0] - covariance[(0, k)]).abs() < tolerance
        );
    }
    let least = covariance.self_adjoint_eigenvalues(Side::Lower).unwrap()[0];
    assert!(
        (gaussian.least_variance(&Gaussian::isotropic(vec![0.0; size], 2.0)) * 4.0 / least - 1.0).abs() < 0.1
    );
}

#[test]
fn banded_gaussians_have_the_inverse_as_their_covariance() {
    for seed in 0..40 {
        let (size, width) = (1 + seed as usize % 11, seed as usize % 4);
        let (band, precision) = banded(size, width, seed);
        let (gaussian, covariance) = (Gaussian::banded(vec![0.3; size], band).unwrap(), inverse(&precision));
        assert_has_covariance(&gaussian, &covariance);
        let longer = Mat::from_fn(size + 1, size + 1, |i, j| {
            if i.max(j) < size { covariance[(i, j)] } else { 4.0 * f64::from(i == j) }
        });
        assert_has_covariance(&gaussian.extended(1.0, 2.0), &longer);

        let direction = Mat::full(size, 1, (size as f64).sqrt().recip());
        let image = gaussian.centred(gaussian.colour(direction.as_ref()).as_ref());
        let narrowed = &covariance - faer::Scale(0.9) * &image * image.transpose();
        assert_has_covariance(&gaussian.corrected(direction.as_ref(), vec![0.1]), &narrowed);
    }
}

#[test]
fn an_indefinite_band_is_no_gaussian() {
    assert!(
        Gaussian::banded(vec![0.0; 4], Band::from_fn(4, 1, |i, j| if i == j { 1.0 } else { 0.9 })).is_none()
    );
}
