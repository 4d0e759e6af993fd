//! How fast the posterior mean and the mode approach a truth of the prior's smoothness.

use driftwell_sampler::Streams;
use faer::ColRef;

use super::findings::{Chart, Curve, Findings, exponent, logarithmic};
use super::laboratory::{Design, truth};
use super::moments::Moments;
use crate::Progress;
use crate::error::Result;

const DATA_SETS: u64 = 16;
const TRUE_MODES: usize = 128;

pub(super) fn perform(streams: Streams, progress: &dyn Progress) -> Result<Findings> {
    let mut findings = Findings::default();
    for smoothness in [2.0, 7.0] {
        progress.stage(&format!("smoothness {smoothness}"));
        let (truth, mut curves) = (truth(smoothness, TRUE_MODES), <[Curve; 2]>::default());
        for count in (4..=12).map(|half| 10f64.powf(f64::from(half) / 2.0).round()) {
            let modes = (2.0 * count.powf(1.0 / (2.0 * smoothness + 1.0))).ceil() as usize;
            let design = Design { smoothness, truth: truth.clone(), ..Design::new(modes, count as usize) };
            let [held, beyond] = [&truth[..modes], &truth[modes..]].map(ColRef::from_slice);
            let mut squares = [0.0; 2];
            for streams in (0..DATA_SETS).map(|shard| Streams { shard, ..streams }) {
                let specimen = design.specimen(streams)?;
                let mean = Moments::of(specimen.draws(4000, streams)?.positions.as_ref()).mean;
                for (sum, estimate) in
                    squares.iter_mut().zip([mean.as_ref(), ColRef::from_slice(&specimen.laplace.mean)])
                {
                    *sum += (estimate - held).squared_norm_l2() + beyond.squared_norm_l2();
                }
            }
            curves
                .iter_mut()
                .zip(squares)
                .for_each(|(curve, sum)| curve.push([count, (sum / DATA_SETS as f64).sqrt()]));
        }
        // The rate of the regression, times the share of it that interpolation leaves after two derivatives.
        let theory = -smoothness / (2.0 * smoothness + 1.0) * smoothness / (smoothness + 2.0);
        let [mean, mode] = curves;
        for (name, curve) in [("mean", &mean), ("mode", &mode)] {
            findings.note(
                &format!("α = {smoothness}; {name}"),
                "exponent of the error in N (theory: at most)",
                Some(theory),
                exponent(curve),
            );
        }
        let mut chart = Chart::new(
            &format!("Smoothness α = {smoothness}"),
            logarithmic("N"),
            logarithmic("root mean square of ‖θ − truth‖"),
        );
        chart.beside_power("mean", mean, theory);
        chart.measured("mode", mode);
        findings.show(chart);
    }
    Ok(findings)
}
