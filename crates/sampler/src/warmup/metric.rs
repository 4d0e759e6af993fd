//! Refits the reference Gaussian to draws and their gradients.

use faer::{Col, Mat, MatRef, Scale, Side};

use crate::Gaussian;

/// The Gaussian nearest to the target in Fisher divergence, from whitened points and their gradients.
///
/// Its covariance is the geometric mean of the points' covariance and the inverse of the gradients'. For
/// a Gaussian target their sampling errors cancel, so a few draws do no harm. Only the reference's own
/// subspace changes: outside it the data say nothing, and the prior is right.
pub(super) fn refit(
    reference: &Gaussian,
    points: MatRef<'_, f64>,
    gradients: MatRef<'_, f64>,
) -> Option<Gaussian> {
    let (directions, count) = (reference.directions(), points.ncols() as f64);
    let rank = directions.ncols();
    // So few draws would change little, at a cost that goes as the rank cubed.
    if rank > 8 * points.ncols() {
        return None;
    }
    let [(point_mean, points), (gradient_mean, gradients)] = [points, gradients].map(|draws| {
        let projected = directions.transpose() * draws;
        let mean = Col::from_fn(rank, |k| projected.row(k).sum() / count);
        let centred = Mat::from_fn(rank, draws.ncols(), |k, draw| projected[(k, draw)] - mean[k]);
        // The old reference counts as `rank` draws.
        let scatter = &centred * centred.transpose() + Scale(rank as f64) * Mat::<f64>::identity(rank, rank);
        (mean, scatter / Scale(count + rank as f64))
    });
    // With G = L Lᵀ, the mean is L⁻ᵀ (Lᵀ P L)^½ L⁻¹.
    let factor = gradients.llt(Side::Lower).ok()?;
    let eigen = (factor.L().transpose() * points * factor.L()).self_adjoint_eigen(Side::Lower).ok()?;
    let mut root = Mat::from_fn(rank, rank, |i, j| eigen.U()[(i, j)] * eigen.S()[j].powf(0.25));
    factor.L().transpose().solve_upper_triangular_in_place(root.as_mut());
    let shift = directions * (point_mean + &root * (root.transpose() * gradient_mean));

    let coloured = Mat::from_fn(rank, rank, |i, j| reference.variances()[i].sqrt() * root[(i, j)]);
    let svd = Some(coloured).filter(|matrix| matrix.is_all_finite())?.thin_svd().ok()?;
    let variances: Vec<_> = svd.S().column_vector().iter().map(|value| value * value).collect();
    let mean = reference.colour(shift.as_mat()).col_as_slice(0).to_vec();
    variances
        .iter()
        .all(|&variance| variance > 0.0)
        .then(|| reference.moved_to(mean).corrected((directions * svd.U()).as_ref(), variances))
}

/// How much wider than the reference the draws are in their widest coordinate, as a ratio of variances,
/// less what chance would give.
pub(super) fn excess_variance(reference: &Gaussian, positions: MatRef<'_, f64>) -> f64 {
    let count = positions.ncols() as f64;
    let ratios =
        positions.row_iter().zip(reference.variance_ratios()).enumerate().map(|(k, (draws, ratio))| {
            let mean = draws.sum() / count;
            draws.iter().map(|value| (value - mean).powi(2)).sum::<f64>()
                / count
                / (ratio * reference.scales[k].powi(2))
        });
    (ratios.fold(0.0, f64::max) / (1.0 + 3.0 * (2.0 / count).sqrt())).max(1.0)
}
