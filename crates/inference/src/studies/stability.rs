//! The curvature of the expected likelihood at the truth, and how far from there it stays concave.

use std::sync::Arc;

use driftwell_models::{Linearised, Measurements, Observations, Posterior};
use driftwell_param::Layout;
use driftwell_sampler::{Curvature, Streams, curvature_range};
use faer::{Mat, Scale};

use super::findings::{Chart, Curve, Findings, exponent, logarithmic, threshold};
use super::laboratory::Design;
use crate::error::Result;
use crate::{Error, Progress};

const OBSERVATIONS: usize = 40_000;
/// Directions of each kind along which concavity is sought: random, least informed and most informed.
const RAYS: usize = 2;
/// A prior so wide that it adds no curvature.
const FLAT: f64 = 1e3;

pub(super) fn perform(streams: Streams, progress: &dyn Progress) -> Result<Findings> {
    let mut findings = Findings::default();
    let mut charts = [("Fisher information", "least eigenvalue"), ("Concavity", "radius about the truth")]
        .map(|(title, up)| Chart::new(title, logarithmic("modes D"), logarithmic(up)));
    for (dimension, sizes) in [(1, [2, 4, 8, 16, 32, 64]), (2, [3, 6, 13, 24, 45, 90])] {
        progress.stage(&format!("d = {dimension}"));
        let mut curves = <[Curve; 2]>::default();
        for modes in sizes {
            let [modes, found @ ..] = measure(dimension, modes, streams)?;
            curves.iter_mut().zip(found).for_each(|(curve, value)| curve.push([modes, value]));
        }
        let (name, theory) = (format!("d = {dimension}"), -4.0 / dimension as f64);
        for ((chart, curve), quantity) in charts.iter_mut().zip(curves).zip(["least eigenvalue", "radius"]) {
            findings.note(
                &name,
                &format!("exponent of the {quantity} in D (theory: at least)"),
                Some(theory),
                exponent(&curve[2..]),
            );
            findings.note(&name, &format!("{quantity} at D = {}", curve[5][0]), None, curve[5][1]);
            chart.beside_power(&name, curve, theory);
        }
    }
    charts.into_iter().for_each(|chart| findings.show(chart));
    Ok(findings)
}

/// The number of modes, the least eigenvalue for one observation of unit noise, and the radius.
fn measure(dimension: usize, modes: usize, streams: Streams) -> Result<[f64; 3]> {
    let (_, model, layout) =
        Design { dimension, truth: vec![0.5], ..Design::new(modes, OBSERVATIONS) }.model(streams)?;
    let modes = layout.modes();
    let truth: Vec<_> = (0..modes).map(|k| if k == 0 { 0.5 } else { 0.0 }).collect();
    // Data without noise, from this very mesh, give the likelihood's expectation.
    let model = model.anchored(&truth)?;
    let exact = Observations::new(
        model.measurements().observations.points.clone(),
        model.predictions(),
        None,
        1,
        |_| 0,
    );
    let model = model.reweighted(Arc::new(Measurements::independent(Arc::new(exact))))?.with_direct_solver();
    let failure = || Error::Failure("the Fisher information is not finite".into());
    let information = Curvature::measure(&vec![1.0; modes], modes, |columns| model.curvature(columns))
        .ok_or_else(failure)?;
    let least = information.values[modes - 1];

    let random = streams.normals(modes, RAYS, 0);
    let rays = Mat::from_fn(modes, 6 * RAYS, |k, ray| {
        let (index, sign) = (ray / 2 % RAYS, [1.0, -1.0][ray % 2]);
        sign * match ray / 2 / RAYS {
            0 => random[(k, index)] / random.col(index).norm_l2(),
            1 => information.directions[(k, index % modes)],
            _ => information.directions[(k, modes - 1 - index % modes)],
        }
    });
    // The noise scales the differences of gradients. Over a span much beyond the root of the least eigenvalue,
    // their own second-order error would hide it.
    let noise = (least / OBSERVATIONS as f64).sqrt() * least.sqrt();
    let reference = information
        .rescaled(&vec![FLAT / noise; modes])
        .ok_or_else(failure)?
        .laplace(truth.clone(), vec![FLAT; modes]);
    let target =
        Posterior::new(Arc::new(model), Layout { spectrum: vec![FLAT; modes], scale: 1.0, noise, ..layout });
    let radius = threshold([1e-9, 10.0], |radius| {
        let positions = Mat::from_fn(modes, rays.ncols(), |k, _| truth[k]) + Scale(radius) * &rays;
        curvature_range(&target, &reference, positions.as_ref(), modes.min(32))[0] > 0.0
    });
    Ok([modes as f64, least / OBSERVATIONS as f64, radius])
}
