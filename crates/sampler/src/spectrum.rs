//! The least and greatest curvature of a log density at given points.

use faer::{Mat, MatRef, Scale, Side};
use rayon::prelude::*;

use crate::whitened::{Frame, Whitened};
use crate::{Gaussian, Streams, Target};

/// Half the span of each difference, in standard deviations: long enough for single precision.
const SPAN: f64 = 0.05;

/// The extreme eigenvalues of −∇²log π over some positions, in the coordinates that `reference` whitens,
/// by `steps` Lanczos steps on differences of gradients. They lie inside the true range.
pub fn curvature_range(
    target: &dyn Target,
    reference: &Gaussian,
    positions: MatRef<'_, f64>,
    steps: usize,
) -> [f64; 2] {
    let (frame, points) = (Frame::new(reference), reference.whiten(positions));
    let starts = Streams::FIXED.normals(points.nrows(), points.ncols(), 4);
    let values: Vec<_> = (points.par_col_chunks(8).zip(starts.par_col_chunks(8)))
        .flat_map_iter(|(points, starts)| {
            ritz_values(
                &mut Whitened::new(target, frame.clone(), points.ncols()),
                points,
                starts,
                steps.min(points.nrows()),
            )
        })
        .collect();
    [values.iter().copied().fold(f64::NAN, f64::min), values.iter().copied().fold(f64::NAN, f64::max)]
}

fn ritz_values(
    whitened: &mut Whitened<'_>,
    points: MatRef<'_, f64>,
    starts: MatRef<'_, f64>,
    steps: usize,
) -> Vec<f64> {
    let (dimension, chains) = points.shape();
    let (mut bases, mut images) =
        (vec![Mat::zeros(dimension, steps); chains], vec![Mat::zeros(dimension, steps); chains]);
    let (mut next, mut densities) = (starts.to_owned(), vec![0.0; chains]);
    for step in 0..steps {
        for (basis, mut vector) in bases.iter_mut().zip(next.col_iter_mut()) {
            for _ in 0..2 {
                vector -= &*basis * (basis.transpose() * vector.as_ref());
                vector /= Scale(vector.norm_l2());
            }
            basis.col_mut(step).copy_from(vector.as_ref());
        }
        let [ahead, behind] = [SPAN, -SPAN].map(|span| {
            let mut gradients = Mat::zeros(dimension, chains);
            whitened.evaluate(
                (points + Scale(span) * &next).as_ref(),
                None,
                &mut densities,
                Some(gradients.as_mut()),
            );
            gradients
        });
        let product = (behind - ahead) / Scale(2.0 * SPAN);
        images
            .iter_mut()
            .zip(product.col_iter())
            .for_each(|(images, image)| images.col_mut(step).copy_from(image));
        // A trace of noise keeps the basis growing where the curvature has few distinct eigenvalues.
        next = product + Scale(1e-9) * Streams::FIXED.normals(dimension, chains, 5 + step as u64);
    }
    (bases.iter().zip(&images).map(|(basis, images)| basis.transpose() * images))
        .filter(|projected| projected.is_all_finite())
        .filter_map(|projected| {
            ((&projected + projected.transpose()) * Scale(0.5)).self_adjoint_eigenvalues(Side::Lower).ok()
        })
        .flatten()
        .collect()
}
