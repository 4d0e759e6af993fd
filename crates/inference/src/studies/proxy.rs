//! The proxy's distance from the posterior, by quadrature over two modes.

use std::f64::consts::TAU;

use driftwell_report::Axis;
use driftwell_sampler::{Gaussian, Proxy, Streams, evaluate};
use faer::{ColRef, Mat};

use super::findings::{Chart, Curve, Findings, logarithmic};
use super::laboratory::Design;
use super::moments::Moments;
use crate::error::Result;

const RINGS: usize = 800;
const RAYS: usize = 256;
/// The least and the greatest radius of the grid, which hold the narrowest ball and the prior.
const RADII: [f64; 2] = [1e-5, 4.0];
const FIXED_RADIUS: f64 = 0.2;
/// Distances below this are rounding.
const FLOOR: f64 = 1e-6;

pub(super) fn compare(streams: Streams, findings: &mut Findings) -> Result<()> {
    let radius = |point: usize| RADII[0] * (RADII[1] / RADII[0]).powf((point / RAYS) as f64 / RINGS as f64);
    // A cell of a polar grid with geometric rings has an area in proportion to its radius squared.
    let probabilities = |densities: Vec<f64>| {
        let peak = densities.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let masses: Vec<_> = densities
            .iter()
            .enumerate()
            .map(|(point, density)| (density - peak).exp() * radius(point).powi(2))
            .collect();
        let total: f64 = masses.iter().sum();
        masses.into_iter().map(|mass| mass / total).collect::<Vec<_>>()
    };
    let mut curves: [[Curve; 2]; 2] = Default::default();
    for count in (4..=14).map(|half| 10f64.powf(f64::from(half) / 2.0).round()).filter(|&count| count < 4e6) {
        let specimen = Design::new(2, count as usize).specimen(streams)?;
        let (target, centre) = (&specimen.posterior, &specimen.initialiser);
        let points = Mat::from_fn(2, RINGS * RAYS, |k, point| {
            centre[k] + radius(point) * (TAU * (point as f64 / RAYS as f64 + k as f64 / 4.0)).cos()
        });
        let exact = probabilities(evaluate(target, points.as_ref()));
        let moments = Moments::weighted(points.as_ref(), &exact);
        let unit = specimen.laplace.least_variance(&Gaussian::isotropic(centre.clone(), 1.0)).sqrt();
        let (reference, theory) = (Gaussian::isotropic(centre.clone(), unit), 2f64.powi(-4) / count.ln());
        for (ball, [distances, variations]) in [theory, FIXED_RADIUS].into_iter().zip(&mut curves) {
            let proxy = probabilities(Proxy::new(target, &reference, ball / unit).densities(
                target,
                &reference,
                points.as_ref(),
            ));
            distances
                .push([count, moments.distance_to(&Moments::weighted(points.as_ref(), &proxy)).max(FLOOR)]);
            variations.push([count, proxy.iter().zip(&exact).map(|(a, b)| (a - b).abs()).sum::<f64>() / 2.0]);
        }
        if count == 1e4 {
            let case = "proxy; D = 2; N = 10⁴";
            findings.note(
                case,
                "the theory's η/2 over the posterior's spread",
                None,
                theory / 2.0 / moments.spread(),
            );
            let gap = (ColRef::from_slice(centre) - &moments.mean).norm_l2();
            findings.note(case, "the initialiser's distance over the spread", None, gap / moments.spread());
        }
    }
    let mut charts = [logarithmic("W₂ / posterior spread"), Axis::new("total variation")]
        .map(|up| Chart::new("The proxy against the posterior", logarithmic("N"), up));
    for (name, pair) in ["the theory's η", "η = 0.2"].into_iter().zip(curves) {
        let first_close =
            pair[1].iter().find(|point| point[1] < 0.01).map_or(f64::INFINITY, |point| point[0]);
        findings.note(
            &format!("proxy; {name}"),
            "first N with a total variation under 0.01",
            None,
            first_close,
        );
        charts.iter_mut().zip(pair).for_each(|(chart, curve)| chart.measured(name, curve));
    }
    charts.into_iter().for_each(|chart| findings.show(chart));
    Ok(())
}
