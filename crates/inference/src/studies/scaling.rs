//! How the step must shrink with the dimension n, measured on chains that start at exact draws.

use driftwell_report::Axis;
use driftwell_sampler::{Chains, Ensemble, Preconditioner, Proposal, Streams, Target, Trace};
use faer::Mat;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::findings::{Chart, Curve, Findings, exponent, logarithmic, threshold};
use super::toy::Toy;
use crate::Progress;
use crate::error::Result;

/// The first is shown, and not fitted.
const DIMENSIONS: [usize; 5] = [16, 64, 256, 1024, 4096];
const CHAINS: usize = 512;
/// The weights in Φ = weight · ‖x‖².
const WEAK: f64 = 0.15;
const STRONG: f64 = 5.0;

/// The product over i of f(iᵏ xᵢ), times exp(−Φ). f is normal, or else ∝ exp(−z²/2 − √(1 + z²)).
#[derive(Clone, Copy)]
struct Law {
    k: i32,
    is_normal: bool,
    weight: f64,
}

impl Law {
    fn target(self, dimension: usize) -> impl Target {
        let factors: Vec<_> = (1..=dimension).map(|i| (i as f64).powi(self.k)).collect();
        Toy::new(
            factors.iter().map(|factor| factor.recip()).collect(),
            move |x: &[f64], gradient: &mut [f64]| {
                let mut total = 0.0;
                for (i, (x, factor)) in x.iter().zip(&factors).enumerate() {
                    let (bend, root) = if self.is_normal {
                        (0.0, 1.0)
                    } else {
                        (factor * factor, (1.0 + (factor * x).powi(2)).sqrt())
                    };
                    total -= self.weight * x * x + root;
                    gradient
                        .get_mut(i)
                        .into_iter()
                        .for_each(|slope| *slope -= (2.0 * self.weight + bend / root) * x);
                }
                total
            },
        )
    }

    /// Exact, by rejection from the Gaussian factor.
    fn draws(self, dimension: usize, streams: Streams) -> Mat<f64> {
        let mut rng = ChaCha8Rng::seed_from_u64(streams.seed);
        Mat::from_fn(dimension, CHAINS, |i, _| {
            let factor = (i as f64 + 1.0).powi(self.k);
            loop {
                let x = rng.sample::<f64, _>(StandardNormal) / (factor * factor + 2.0 * self.weight).sqrt();
                if self.is_normal || rng.random::<f64>() < (1.0 - (factor * x).hypot(1.0)).exp() {
                    return x;
                }
            }
        })
    }
}

#[derive(Clone, Copy)]
struct Case {
    law: Law,
    proposal: Proposal,
    preconditioner: Preconditioner,
}

impl Case {
    fn best_acceptance(self) -> f64 {
        if self.proposal.uses_gradient { 0.574 } else { 0.234 }
    }

    /// One step from each start. Every Δt meets the same random numbers, so that results are smooth in it.
    fn step(self, starts: &Mat<f64>, step: f64, streams: Streams) -> Trace {
        let target = self.law.target(starts.nrows());
        let tuning = self.proposal.tuning(self.preconditioner, target.prior(), target.prior(), step);
        Ensemble::new(&target, &tuning, streams, &Chains::at(starts.as_ref(), &tuning)).advance(1, 1)
    }

    /// The Δt that is accepted at the fixed rate.
    fn tuned(self, starts: &Mat<f64>, streams: Streams) -> f64 {
        threshold([1e-11, 1e3], |step| acceptance(&self.step(starts, step, streams)) > self.best_acceptance())
    }

    /// Against the dimension: 1/Δt, and the steps in which the square of the last coordinate forgets itself.
    fn curves(self, dimensions: &[usize], streams: Streams) -> [Curve; 2] {
        let at = |&dimension: &usize| {
            let starts = self.law.draws(dimension, streams);
            let step = self.tuned(&starts, streams);
            let ends = self.step(&starts, step, Streams { shard: 1, ..streams }).positions;
            let [before, after] =
                [&starts, &ends].map(|all| all.row(dimension - 1).iter().map(|x| x * x).collect::<Vec<_>>());
            let mean = before.iter().sum::<f64>() / CHAINS as f64;
            let spread: f64 = before.iter().map(|square| (square - mean).powi(2)).sum();
            let jumps: f64 = before.iter().zip(after).map(|(before, after)| (after - before).powi(2)).sum();
            ([dimension as f64, step.recip()], [dimension as f64, 2.0 * spread / jumps])
        };
        let (steps, memories) = dimensions.iter().map(at).unzip();
        [steps, memories]
    }

    /// The mean squared jump against the acceptance rate, with its peak at 1, and the rate at that peak.
    fn efficiency(self, dimension: usize, streams: Streams) -> (Curve, f64) {
        const REPEATS: u64 = 4;
        let starts = self.law.draws(dimension, streams);
        let (middle, ratio) =
            (self.tuned(&starts, streams), if self.proposal.uses_gradient { 1.15_f64 } else { 1.3 });
        let at = |power: i32| {
            let (mut rate, mut jumps, mut moves) = (0.0, 0.0, 0.0);
            for shard in 1..=REPEATS {
                let trace = self.step(&starts, middle * ratio.powi(power), Streams { shard, ..streams });
                rate += acceptance(&trace) / REPEATS as f64;
                for jump in (&trace.positions - &starts).col_iter().map(|jump| jump.squared_norm_l2()) {
                    (jumps, moves) = (jumps + jump, moves + f64::from(jump > 1e-12));
                }
            }
            // The probability of acceptance has less noise than the count of moves.
            [rate, rate * jumps / moves]
        };
        let curve: Curve = (-5..=4).map(at).collect();
        let best = (1..curve.len() - 1).max_by(|&a, &b| curve[a][1].total_cmp(&curve[b][1])).unwrap_or(1);
        let [[x0, y0], [x1, y1], [x2, y2]] = [curve[best - 1], curve[best], curve[best + 1]];
        let [left, right] = [(y1 - y0) / (x1 - x0), (y2 - y1) / (x2 - x1)];
        let peak = (x0 + x1) / 2.0 + (x2 - x0) / 2.0 * left / (left - right);
        (curve.iter().map(|&[rate, jump]| [rate, jump / y1]).collect(), peak)
    }
}

fn acceptance(trace: &Trace) -> f64 {
    trace.reports.iter().map(|report| report.acceptance).sum::<f64>() / trace.reports.len() as f64
}

const PRECONDITIONERS: [(&str, Preconditioner); 2] =
    [("A = I", Preconditioner::None), ("A = C", Preconditioner::Prior)];

/// The theorems' exponent for a Langevin proposal at k = 1.
fn claimed(implicitness: f64, preconditioner: Preconditioner) -> f64 {
    match preconditioner {
        _ if implicitness == 0.5 => 0.0,
        Preconditioner::None => 7.0 / 3.0,
        _ => 1.0 / 3.0,
    }
}

pub(super) fn perform(streams: Streams, progress: &dyn Progress) -> Result<Findings> {
    let mut findings = Findings::default();
    let chart = |title: &str, up: &str| Chart::new(title, logarithmic("dimension n"), logarithmic(up));
    let fit = |findings: &mut Findings,
               chart: &mut Chart,
               [case, name]: [&str; 2],
               curve: Curve,
               theory: f64| {
        findings.note(&format!("{case}; {name}"), "exponent of 1/Δt", Some(theory), exponent(&curve[1..]));
        chart.beside_power(name, curve, theory);
    };

    progress.stage("independent coordinates");
    let mut steps = chart("Independent and identical", "1/Δt");
    let mut rates = Chart::new(
        "Efficiency at n = 4096",
        Axis::new("acceptance rate"),
        Axis::new("mean squared jump / its peak"),
    );
    for (name, proposal, theory) in
        [("random walk", Proposal::RANDOM_WALK, 1.0), ("MALA", Proposal::MALA, 1.0 / 3.0)]
    {
        let case = Case {
            law: Law { k: 0, is_normal: false, weight: 0.0 },
            proposal,
            preconditioner: Preconditioner::None,
        };
        let ([curve, _], (efficiency, best)) =
            (case.curves(&DIMENSIONS, streams), case.efficiency(DIMENSIONS[4], streams));
        fit(&mut findings, &mut steps, ["independent", name], curve, theory);
        findings.note(
            &format!("independent; {name}"),
            "best acceptance rate",
            Some(case.best_acceptance()),
            best,
        );
        rates.measured(name, efficiency);
        rates.theory(
            &format!("theory for {name}"),
            [0.6, 1.0].map(|height| [case.best_acceptance(), height]).into(),
        );
    }
    [steps, rates].into_iter().for_each(|chart| findings.show(chart));

    progress.stage("scaled products");
    for (title, weight) in [("scaled product", 0.0), ("scaled product with Φ = 0.15‖x‖²", WEAK)] {
        let mut steps = chart(&format!("MALA on a {title}"), "1/Δt");
        for (name, preconditioner) in PRECONDITIONERS {
            let case = Case {
                law: Law { k: 1, is_normal: false, weight },
                proposal: Proposal::MALA,
                preconditioner,
            };
            let [curve, _] = case.curves(&DIMENSIONS, streams);
            fit(&mut findings, &mut steps, [title, name], curve, claimed(0.0, preconditioner));
        }
        findings.show(steps);
    }

    let mut memories = Vec::new();
    for weight in [WEAK, STRONG] {
        progress.stage(&format!("Gaussians with Φ = {weight}‖x‖²"));
        for (name, preconditioner) in PRECONDITIONERS {
            let title = format!("Gaussian with Φ = {weight}‖x‖²; {name}");
            let (mut steps, mut last) = (
                chart(&title, "1/Δt"),
                chart(&format!("The last mode; {name}"), "steps to forget its square"),
            );
            for implicitness in [0.0, 0.25, 0.5] {
                let case = Case {
                    law: Law { k: 1, is_normal: true, weight },
                    proposal: Proposal { implicitness, ..Proposal::MALA },
                    preconditioner,
                };
                let ([curve, memory], name) =
                    (case.curves(&DIMENSIONS, streams), format!("ϑ = {implicitness}"));
                fit(&mut findings, &mut steps, [&title, &name], curve, claimed(implicitness, preconditioner));
                if weight == WEAK {
                    findings.note(
                        &format!("{title}; {name}"),
                        "exponent of the last mode's memory",
                        None,
                        exponent(&memory[1..]),
                    );
                    last.measured(&name, memory);
                }
            }
            findings.show(steps);
            memories.extend((weight == WEAK).then_some(last));
        }
    }
    memories.into_iter().for_each(|chart| findings.show(chart));
    Ok(findings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_random_walk_has_its_limiting_step() {
        // On a standard normal, 0.234 is reached by proposals of variance 2Δt = 2.38²/n.
        let law = Law { k: 0, is_normal: true, weight: 0.0 };
        let case = Case { law, proposal: Proposal::RANDOM_WALK, preconditioner: Preconditioner::None };
        let [steps, _] = case.curves(&[200], Streams { seed: 1, shard: 0 });
        assert!((400.0 / steps[0][1] / 2.38f64.powi(2) - 1.0).abs() < 0.15, "{steps:?}");
    }
}
