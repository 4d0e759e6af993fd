//! A posterior that concentrates at the truth, and that no local chain reaches from a cold start.
//!
//! N observations of √w(‖θ‖) have unit noise, the truth is 0, and there are D = N coordinates.

use std::f64::consts::LN_2;

use driftwell_diagnostics::{Diagnoser, quantiles};
use driftwell_report::Axis;
use driftwell_sampler::{
    Ensemble, Gaussian, Method, Preconditioner, Proposal, Report, Settings, Streams, Target, Warmed, warm_up,
};
use faer::{ColRef, Mat};

use super::findings::{Chart, Curve, Findings, exponent, logarithmic, rate};
use super::hitting::{at_radius, median_time};
use super::laboratory::Design;
use super::toy::Toy;
use crate::Progress;
use crate::error::Result;

/// w is 4(Tr)² up to t/2, rises at the slope T up to t and at the slope ρ up to L, and is then constant.
const STEEP: f64 = 20.0;
const RIDGE: f64 = 0.3;
const GENTLE: f64 = 0.1;
const PLATEAU: f64 = 2.0;
/// The radii of a cold start, of a warm one, and of arrival. MALA cannot pass the kink at t/2.
const COLD: f64 = 1.0;
const WARM: f64 = 0.25;
const ARRIVAL: f64 = 0.2;
/// N Δt, in units of the prior's variance. With a fixed Δt, the steep slope would reject ever more proposals.
const STEP: f64 = 0.12;
/// The N at which chains sample, each on its own side.
const LARGE: usize = 50;
const CHAINS: usize = 16;
/// A median beyond this is reported as infinite, which bounds the study's time.
const MOST_STEPS: usize = 40_000_000;
const DRAWS: usize = 1000;
const SAMPLERS: [(&str, Proposal, Preconditioner); 2] =
    [("pCN", Proposal::PCN, Preconditioner::Prior), ("MALA", Proposal::MALA, Preconditioner::None)];

#[derive(Clone, Copy)]
struct Barrier {
    size: usize,
    /// The sum of the observations, which are pure noise.
    sum: f64,
}

impl Barrier {
    fn new(size: usize, streams: Streams) -> Self {
        Self { size, sum: Streams { shard: 1, ..streams }.normals(size, 1, 0).sum() }
    }

    /// The log-likelihood at a radius, and its slope.
    fn likelihood(self, radius: f64) -> [f64; 2] {
        let kink = (STEEP * RIDGE).powi(2);
        let (w, slope) = match radius {
            _ if radius < RIDGE / 2.0 => (4.0 * (STEEP * radius).powi(2), 8.0 * STEEP * STEEP * radius),
            ..RIDGE => (kink + STEEP * (radius - RIDGE / 2.0), STEEP),
            _ => (
                kink + STEEP * RIDGE / 2.0 + GENTLE * (radius.min(PLATEAU) - RIDGE),
                GENTLE * f64::from(radius < PLATEAU),
            ),
        };
        let count = self.size as f64;
        [self.sum * w.sqrt() - count * w / 2.0, (self.sum / w.sqrt() - count) * slope / 2.0]
    }

    fn target(self, sds: Vec<f64>) -> impl Target {
        Toy::new(sds, move |x: &[f64], gradient: &mut [f64]| {
            let radius = x.iter().map(|x| x * x).sum::<f64>().sqrt();
            let [value, slope] = self.likelihood(radius);
            gradient.iter_mut().zip(x).for_each(|(sum, x)| *sum += slope / radius * x);
            value
        })
    }

    /// Of the radius, under the prior N(0, I/D).
    fn log_density(self, radius: f64) -> f64 {
        let size = self.size as f64;
        (size - 1.0) * radius.ln() - size * radius * radius / 2.0 + self.likelihood(radius)[0]
    }

    /// The midpoints of equal cells between two radii, with their probabilities there.
    fn radial_law(self, [low, high]: [f64; 2]) -> Curve {
        let radii = (0..20_000).map(|cell| low + (high - low) * (f64::from(cell) + 0.5) / 2e4);
        let logarithms: Curve = radii.map(|radius| [radius, self.log_density(radius)]).collect();
        let peak = logarithms.iter().map(|point| point[1]).fold(f64::NEG_INFINITY, f64::max);
        let total: f64 = logarithms.iter().map(|point| (point[1] - peak).exp()).sum();
        logarithms.into_iter().map(|[r, logarithm]| [r, (logarithm - peak).exp() / total]).collect()
    }

    /// The median steps from a cold start for the Langevin diffusion, whose mean time is D ∫ P(R > r)/p(r) dr.
    fn diffusion_time(self) -> f64 {
        let law = self.radial_law([ARRIVAL, 4.0]);
        let (width, mut beyond, mut integral) = (law[1][0] - law[0][0], 0.0, 0.0);
        for &[radius, mass] in law.iter().rev() {
            beyond += mass;
            integral += if radius < COLD { beyond / mass * width * width } else { 0.0 };
        }
        LN_2 * (self.size as f64).powi(2) * integral / STEP
    }
}

fn isotropic(size: usize) -> Vec<f64> {
    vec![(size as f64).sqrt().recip(); size]
}

/// The sds fall as 1/k, as for smoothness 1 in one dimension, with the same geometric mean.
fn matern(size: usize) -> Vec<f64> {
    let middle = ((1..=size).map(|k| (k as f64).ln()).sum::<f64>() / size as f64).exp();
    (1..=size).map(|k| middle / k as f64 / (size as f64).sqrt()).collect()
}

type Prior = (&'static str, fn(usize) -> Vec<f64>);
const PRIORS: [Prior; 2] = [("isotropic", isotropic), ("Matérn", matern)];

pub(super) fn perform(streams: Streams, progress: &dyn Progress) -> Result<Findings> {
    let mut findings = Findings::default();
    progress.stage("radial laws");
    stuck_chains(streams, &mut findings)?;
    for (prior, greatest) in PRIORS.into_iter().zip([[19, 17], [16, 16]]) {
        progress.stage(&format!("hitting times under the {} prior", prior.0));
        hitting_times(prior, greatest, streams, &mut findings);
    }
    progress.stage("the Schrödinger model");
    schrodinger(streams, &mut findings)?;
    Ok(findings)
}

/// Tuned chains on one side of the barrier: each coordinate in a row, and then the radius.
fn confined(barrier: Barrier, sampler: usize, radius: f64, streams: Streams) -> Result<Mat<f64>> {
    let (target, (_, proposal, preconditioner)) = (barrier.target(isotropic(LARGE)), SAMPLERS[sampler]);
    let scatter = Gaussian::isotropic(vec![0.0; LARGE], radius / 1.5 / (LARGE as f64).sqrt());
    let settings = Settings {
        preconditioner: Some(preconditioner),
        ..Settings::new(Method::Theta(proposal), CHAINS, streams)
    };
    let Warmed { tuning, chains, .. } = warm_up(&target, &scatter, &settings)?;
    let draws = Ensemble::new(&target, &tuning, streams, &chains).advance(DRAWS, 100).positions;
    Ok(Mat::from_fn(LARGE + 1, draws.ncols(), |k, draw| {
        if k < LARGE { draws[(k, draw)] } else { draws.col(draw).norm_l2() }
    }))
}

fn stuck_chains(streams: Streams, findings: &mut Findings) -> Result<()> {
    let (barrier, diagnoser) = (Barrier::new(LARGE, streams), Diagnoser::new(CHAINS, DRAWS));
    let sides = [("warm", 0.05, [0.0, RIDGE]), ("cold", COLD, [RIDGE, 4.0])];
    let mut charts = sides.map(|(start, ..)| {
        Chart::new(
            &format!("The radius of {start} chains at N = 50"),
            Axis::new("‖θ‖"),
            Axis::new("distribution function"),
        )
    });
    for (sampler, (name, ..)) in SAMPLERS.into_iter().enumerate() {
        let mut runs = Vec::new();
        for ((start, radius, side), chart) in sides.into_iter().zip(&mut charts) {
            let draws = confined(barrier, sampler, radius, streams)?;
            let mut radii: Vec<_> = draws.row(LARGE).iter().copied().collect();
            radii.sort_by(f64::total_cmp);
            let share_within =
                |radius: f64| radii.partition_point(|&drawn| drawn < radius) as f64 / radii.len() as f64;
            let cumulate = |sum: &mut f64, [radius, mass]: [f64; 2]| {
                *sum += mass;
                Some([radius, *sum - mass / 2.0])
            };
            let exact: Curve = barrier.radial_law(side).into_iter().scan(0.0, cumulate).collect();
            let gap =
                exact.iter().map(|&[radius, share]| (share - share_within(radius)).abs()).fold(0.0, f64::max);
            findings.note(
                &format!("{name}; {start}; N = 50"),
                "greatest gap to the exact radial law on its side",
                Some(0.0),
                gap,
            );
            let shown: Curve =
                exact.into_iter().filter(|point| (1e-4..0.9999).contains(&point[1])).step_by(20).collect();
            chart.measured(name, shown.iter().map(|&[radius, _]| [radius, share_within(radius)]).collect());
            if sampler == 0 {
                chart.theory("exact", shown);
            }
            runs.push(draws);
        }
        for (chains, warm) in [("cold chains", 0), ("half cold and half warm", CHAINS / 2)] {
            let rhat = |k: usize| {
                let values: Vec<_> = (0..CHAINS * DRAWS)
                    .map(|draw| runs[usize::from(draw >= warm * DRAWS)][(k, draw)])
                    .collect();
                diagnoser.diagnose(&values).rhat
            };
            findings.note(
                &format!("{name}; {chains}"),
                "greatest R-hat less 1",
                None,
                (0..=LARGE).map(rhat).fold(0.0, f64::max) - 1.0,
            );
        }
    }
    let ends = [0.025, COLD].map(|radius| barrier.log_density(radius));
    findings.note("N = 50", "log density of the cold mode less the warm one's", None, ends[1] - ends[0]);
    charts.into_iter().for_each(|chart| findings.show(chart));
    Ok(())
}

/// `greatest` is the N up to which each sampler is affordable.
fn hitting_times((prior, sds): Prior, greatest: [usize; 2], streams: Streams, findings: &mut Findings) {
    let mut chart = Chart::new(
        &format!("Hitting times; {prior} prior"),
        Axis::new("N = D").counting(),
        logarithmic("median steps"),
    );
    let sizes = |greatest: usize| (4..greatest - 1).step_by(3).chain([greatest]);
    let exact = |greatest: usize| {
        let time = |size: usize| [size as f64, Barrier::new(size, streams).diffusion_time()];
        (prior == PRIORS[0].0).then(|| sizes(greatest).map(time).collect::<Curve>())
    };
    for ((name, proposal, preconditioner), greatest) in SAMPLERS.into_iter().zip(greatest) {
        for (start, radius) in [("cold", COLD), ("warm", WARM)] {
            let time = |size: usize| {
                let target = Barrier::new(size, streams).target(sds(size));
                let step = STEP
                    / size as f64
                    / if preconditioner == Preconditioner::None { size as f64 } else { 1.0 };
                let tuning = proposal.tuning(preconditioner, target.prior(), target.prior(), step);
                let starts =
                    at_radius(&target, radius, if size < 16 || radius == WARM { 64 } else { 8 }, streams);
                [
                    size as f64,
                    median_time((&target, &tuning), &starts, streams, MOST_STEPS, |at, _| {
                        at.norm_l2() < ARRIVAL
                    }),
                ]
            };
            let (curve, case): (Curve, _) =
                (sizes(greatest).map(time).collect(), format!("{name}; {start}; {prior}"));
            let (last, finite) = (curve.len() - 1, curve.partition_point(|point| point[1].is_finite()));
            if radius == COLD {
                let exact = exact(greatest);
                findings.note(
                    &case,
                    "growth of ln(steps) for each N",
                    exact.as_deref().map(rate),
                    rate(&curve[..finite]),
                );
                findings.note(
                    &case,
                    &format!("median steps at N = {greatest}"),
                    exact.map(|exact| exact[last][1]),
                    curve[last][1],
                );
            } else {
                // Over so short a range, a power of N could pass for a slow exponential.
                let further = [25, 50, 100, 200].map(time);
                findings.note(&case, "exponent of the steps in N from 25 to 200", None, exponent(&further));
                findings.note(&case, "median steps at N = 200", None, further[3][1]);
            }
            chart.measured(&format!("{name} {start}"), curve);
        }
    }
    exact(greatest[0]).into_iter().for_each(|curve| chart.theory("diffusion", curve));
    findings.show(chart);
}

/// A chain has arrived once its likelihood is that of the posterior's bulk. Steps are tuned in that bulk.
fn schrodinger(streams: Streams, findings: &mut Findings) -> Result<()> {
    for (prior, sds) in PRIORS {
        let mut curves = <[Curve; 2]>::default();
        for size in [4, 8, 16, 32, 64, 128] {
            let design =
                Design { noise: 0.02, truth: vec![0.0], sds: Some(sds(size)), ..Design::new(size, size) };
            let specimen = design.specimen(streams)?;
            let (target, draws) = (&specimen.posterior, specimen.draws(2000, streams)?);
            let likelihood = |at: ColRef<'_, f64>, report: &Report| {
                report.density + target.prior().distance(at).powi(2) / 2.0
            };
            let mut levels: Vec<_> = draws
                .positions
                .col_iter()
                .zip(&draws.reports)
                .map(|(at, report)| likelihood(at, report))
                .collect();
            let [bulk] = quantiles(&mut levels, [0.05]);
            for ((_, proposal, preconditioner), curve) in SAMPLERS.into_iter().zip(&mut curves) {
                let settings = Settings {
                    preconditioner: Some(preconditioner),
                    ..Settings::new(Method::Theta(proposal), CHAINS, streams)
                };
                let (tuning, starts) = (
                    warm_up(target, &specimen.laplace, &settings)?.tuning,
                    at_radius(target, COLD, 64, streams),
                );
                curve.push([
                    size as f64,
                    median_time((target, &tuning), &starts, streams, 20_000, |at, report| {
                        likelihood(at, report) > bulk
                    }),
                ]);
            }
        }
        let mut chart = Chart::new(
            &format!("Schrödinger from a cold start; {prior} prior"),
            logarithmic("N = D"),
            logarithmic("median steps"),
        );
        for ((name, ..), curve) in SAMPLERS.into_iter().zip(curves) {
            let case = format!("Schrödinger; {name}; cold; {prior}");
            findings.note(&case, "exponent of the steps in N", None, exponent(&curve));
            findings.note(&case, "median steps at N = 128", None, curve[5][1]);
            chart.measured(name, curve);
        }
        findings.show(chart);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slope_is_the_likelihoods_and_the_modes_are_the_known_ones() {
        let barrier = Barrier { size: 400, sum: 0.0 };
        for radius in [0.05, 0.2, 0.9, 2.5] {
            let noisy = Barrier { sum: 7.0, ..barrier };
            let difference = (noisy.likelihood(radius + 1e-6)[0] - noisy.likelihood(radius - 1e-6)[0]) / 2e-6;
            assert!((noisy.likelihood(radius)[1] - difference).abs() < 1e-3, "{radius}");
        }
        for (side, mode) in [([0.0, RIDGE], 0.025), ([RIDGE, 4.0], 0.974)] {
            let peak = barrier.radial_law(side).into_iter().max_by(|a, b| a[1].total_cmp(&b[1])).unwrap();
            assert!((peak[0] / mode - 1.0).abs() < 0.005, "{peak:?}");
        }
    }
}
