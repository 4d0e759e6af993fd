//! The unadjusted Langevin algorithm and plain gradient descent, from the initialiser.

use driftwell_report::Axis;
use driftwell_sampler::{
    Chains, Ensemble, Gaussian, Kernel, Langevin, Proxy, Scheme, Streams, Tuning, descend_plainly,
};
use faer::{ColRef, Mat, Scale};

use super::findings::{Chart, Curve, Findings, exponent, logarithmic, rate};
use super::laboratory::{Design, Specimen};
use super::moments::Moments;
use crate::Progress;
use crate::error::Result;

const MODES: usize = 4;
const OBSERVATIONS: usize = 1000;
/// Steps are in units of 1/Λ, with Λ the greatest curvature at the mode.
const STEP: f64 = 0.5;
/// The error of an ergodic mean that counts as accurate, over the posterior's spread.
const ACCURACY: f64 = 0.2;
const DISTANCE: &str = "W₂ / posterior spread";

struct Bench {
    specimen: Specimen,
    posterior: Moments,
    /// 1/Λ.
    least_variance: f64,
    streams: Streams,
}

impl Bench {
    fn new(design: &Design, draws: usize, streams: Streams) -> Result<Self> {
        let specimen = design.specimen(streams)?;
        let posterior = Moments::of(specimen.draws(draws, streams)?.positions.as_ref());
        let least_variance =
            specimen.laplace.least_variance(&Gaussian::isotropic(specimen.initialiser.clone(), 1.0));
        Ok(Self { specimen, posterior, least_variance, streams })
    }

    /// Λ/m, with m the least curvature.
    fn condition(&self) -> f64 {
        self.posterior.greatest_variance() / self.least_variance
    }

    /// Chains at the initialiser, in a ball that holds the posterior.
    fn chains(&self, count: usize, step: f64, scheme: Scheme, is_preconditioned: bool) -> Ensemble<'_> {
        let Specimen { posterior, laplace, initialiser } = &self.specimen;
        let reference = match is_preconditioned {
            true => laplace.moved_to(initialiser.clone()),
            false => Gaussian::isotropic(initialiser.clone(), self.least_variance.sqrt()),
        };
        let reach =
            laplace.fixed_draws(64).col_iter().map(|draw| reference.distance(draw)).fold(0.0, f64::max);
        let kernel = Langevin {
            step,
            scheme,
            proxy: Proxy::new(posterior, &reference, 6.0 * reach),
            longest_drift: None,
        };
        let starts = Mat::from_fn(initialiser.len(), count, |k, _| initialiser[k]);
        let tuning = Tuning::new(reference, Kernel::Langevin(kernel));
        Ensemble::new(posterior, &tuning, self.streams, &Chains::at(starts.as_ref(), &tuning))
    }

    /// The distance of the law of the iterate from the posterior.
    fn approach(&self, step: f64) -> Curve {
        let (mut chains, mut done) = (self.chains(8192, step, Scheme::Euler, false), 0);
        let at = |_| {
            let more = 1 + done / 3;
            done += more;
            [
                done as f64,
                self.posterior.distance_to(&Moments::of(chains.advance(1, more).positions.as_ref())),
            ]
        };
        (0..22).map(at).collect()
    }

    /// The same in the long run.
    fn bias(&self, step: f64, scheme: Scheme) -> f64 {
        let (mut chains, memory) =
            (self.chains(128, step, scheme, false), (self.condition() / step).ceil() as usize);
        chains.advance(1, 20 * memory);
        self.posterior.distance_to(&Moments::of(chains.advance(1000, memory).positions.as_ref()))
    }

    /// The root mean square error of a chain's running mean, over the spread, until it has fallen to `goal`.
    fn ergodic_errors(&self, count: usize, is_preconditioned: bool, goal: f64) -> Curve {
        let mut chains = self.chains(count, STEP, Scheme::Euler, is_preconditioned);
        let (mut sums, mut done, mut curve) =
            (Mat::<f64>::zeros(self.posterior.mean.nrows(), count), 0, Curve::new());
        // A start that lies near the mean by luck is soon forgotten, and must not count.
        let memory = if is_preconditioned { 1.0 } else { self.condition() } / STEP;
        while curve
            .last()
            .is_none_or(|&[done, error]| done < 5.0 * memory || (error > goal && done < 1e4 * memory))
        {
            let more = 1 + done / 8;
            for (index, draw) in chains.advance(more, 1).positions.col_iter().enumerate() {
                let mut sum = sums.col_mut(index / more);
                sum += draw - &self.posterior.mean;
            }
            done += more;
            let errors = &sums / Scale(done as f64 * self.posterior.spread());
            curve.push([done as f64, errors.norm_l2() / (count as f64).sqrt()]);
        }
        curve
    }
}

pub(super) fn perform(streams: Streams, progress: &dyn Progress) -> Result<Findings> {
    let mut findings = Findings::default();
    progress.stage("distance to the posterior");
    let bench = Bench::new(&Design::new(MODES, OBSERVATIONS), 1_000_000, streams)?;
    distances(&bench, &mut findings);
    progress.stage("the proxy");
    super::proxy::compare(streams, &mut findings)?;
    progress.stage("descent and averages");
    descent(streams, &mut findings)?;
    let errors = bench.ergodic_errors(256, false, 0.02);
    findings.note(
        "ergodic mean",
        "exponent of the error in the iterations",
        Some(-0.5),
        exponent(&errors[errors.len() - 24..]),
    );
    let mut chart =
        Chart::new("Ergodic means", logarithmic("iterations"), logarithmic("error / posterior spread"));
    chart.beside_power("ULA", errors, -0.5);
    findings.show(chart);
    progress.stage("cost");
    costs(
        "N",
        &[100, 1000, 10_000, 100_000, 1_000_000],
        |count| Design::new(MODES, count),
        streams,
        &mut findings,
    )?;
    costs("D", &[2, 4, 6, 8, 12, 16], |modes| Design::new(modes, OBSERVATIONS), streams, &mut findings)?;
    Ok(findings)
}

fn distances(bench: &Bench, findings: &mut Findings) {
    let mut chart = Chart::new("ULA from the initialiser", logarithmic("iterations"), logarithmic(DISTANCE));
    for step in [1.0, 0.2, 0.04] {
        let (name, curve) = (format!("γΛ = {step}"), bench.approach(step));
        let floor = curve[curve.len() - 1][1];
        let falling: Curve = curve.iter().copied().take_while(|point| point[1] > 2.0 * floor).collect();
        if falling.len() > 4 {
            let measured = -rate(&falling[falling.len() - 4..]) * bench.condition() / step;
            findings.note(&format!("ULA; {name}"), "W₂'s rate of decay over γm", Some(1.0), measured);
        }
        chart.measured(&name, curve);
    }
    findings.show(chart);
    let mut chart = Chart::new("ULA in the long run", logarithmic("γΛ"), logarithmic(DISTANCE));
    let biases = |scheme| [0.125, 0.25, 0.5, 1.0].map(|step| [step, bench.bias(step, scheme)]).to_vec();
    let (euler, averaged) = (biases(Scheme::Euler), biases(Scheme::LeimkuhlerMatthews));
    findings.note("ULA; Euler", "exponent of W₂ in γ (theory: at least)", Some(0.5), exponent(&euler));
    findings.note("ULA; Euler", "W₂ / spread at γΛ = 1", None, euler[3][1]);
    findings.note("ULA; Leimkuhler–Matthews", "W₂ / spread at γΛ = 1", None, averaged[3][1]);
    chart.beside_power("Euler", euler, 0.5);
    chart.measured("Leimkuhler–Matthews", averaged);
    findings.show(chart);
}

fn descent(streams: Streams, findings: &mut Findings) -> Result<()> {
    let bench = Bench::new(&Design::new(2 * MODES, OBSERVATIONS), 20_000, streams)?;
    let Specimen { posterior, laplace, initialiser } = &bench.specimen;
    let at = |iterations: usize| {
        let found = descend_plainly(posterior, &laplace.moved_to(initialiser.clone()), iterations);
        [found.gradients as f64, laplace.distance(ColRef::from_slice(&found.position))]
    };
    let mut curve: Curve = (0..=20).map(|part| at((0.3 * bench.condition()) as usize * part)).collect();
    curve.dedup();
    findings.note(
        "gradient descent at γ = 1/Λ",
        "rate of decay over γm",
        Some(1.0),
        -rate(&curve[curve.len() / 2..]) * bench.condition(),
    );
    let mut chart = Chart::new(
        "Gradient descent from the initialiser",
        Axis::new("iterations"),
        logarithmic("distance to the mode (sds)"),
    );
    let [last, level] = curve[curve.len() - 1];
    chart.theory("theory", [0.0, last].map(|x| [x, level * ((last - x) / bench.condition()).exp()]).into());
    chart.measured("D = 8", curve);
    findings.show(chart);
    Ok(())
}

fn costs(
    name: &str,
    sizes: &[usize],
    design: impl Fn(usize) -> Design,
    streams: Streams,
    findings: &mut Findings,
) -> Result<()> {
    let benches =
        sizes.iter().map(|&size| Bench::new(&design(size), 20_000, streams)).collect::<Result<Vec<_>>>()?;
    let mut chart = Chart::new(
        &format!("Cost against {name}"),
        logarithmic(name),
        logarithmic("iterations to an error of 0.2 spreads"),
    );
    for (kind, is_preconditioned) in [("no preconditioner", false), ("Laplace", true)] {
        let cost = |(bench, &size): (&Bench, &usize)| {
            let errors = bench.ergodic_errors(32, is_preconditioned, ACCURACY);
            [size as f64, errors.iter().rfind(|point| point[1] > ACCURACY).map_or(1.0, |point| point[0])]
        };
        let curve: Curve = benches.iter().zip(sizes).map(cost).collect();
        findings.note(
            &format!("ULA; {kind}"),
            &format!("exponent of the cost in {name}"),
            None,
            exponent(&curve[1..]),
        );
        chart.measured(kind, curve);
    }
    findings.show(chart);
    Ok(())
}
