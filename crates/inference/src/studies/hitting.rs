//! The time that chains take to reach a set.

use driftwell_sampler::{Chains, Ensemble, Report, Streams, Target, Tuning};
use faer::{ColRef, Mat, Scale};

/// Draws of the prior, each moved along its ray to this radius.
pub(super) fn at_radius(target: &dyn Target, radius: f64, count: usize, streams: Streams) -> Mat<f64> {
    let mut starts = target.prior().colour(streams.normals(target.prior().dimension(), count, 0).as_ref());
    starts.col_iter_mut().for_each(|mut start| start *= Scale(radius / start.norm_l2()));
    starts
}

/// The steps by which half of the chains have arrived, to 2%, or infinity if that is over `most`.
pub(super) fn median_time(
    (target, tuning): (&dyn Target, &Tuning),
    starts: &Mat<f64>,
    streams: Streams,
    most: usize,
    has_arrived: impl Fn(ColRef<'_, f64>, &Report) -> bool,
) -> f64 {
    let mut ensemble = Ensemble::new(target, tuning, streams, &Chains::at(starts.as_ref(), tuning));
    let (mut arrived, mut done) = (vec![false; starts.ncols()], 0);
    while done < most {
        let more = 1 + done / 50;
        let trace = ensemble.advance(1, more);
        done += more;
        for ((arrived, position), report) in
            arrived.iter_mut().zip(trace.positions.col_iter()).zip(&trace.reports)
        {
            *arrived |= has_arrived(position, report);
        }
        if 2 * arrived.iter().filter(|&&arrived| arrived).count() >= arrived.len() {
            return done as f64;
        }
    }
    f64::INFINITY
}
