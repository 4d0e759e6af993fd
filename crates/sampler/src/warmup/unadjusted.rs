//! Warm-up by, and of, chains that have no accept step.

use faer::Mat;

use super::{Bias, Radius, Settings, Warmed, approximation};
use crate::{
    Chains, Ensemble, Gaussian, Kernel, Langevin, Preconditioner, Proxy, Report, Scheme, Target, Tuning,
    curvature_range, evaluate,
};

const LONGEST_STEP: f64 = 0.5;
/// Below this a run would take days; the checks then say that the method does not suit the problem.
const SHORTEST_STEP: f64 = 2e-3;
/// The sd of its log density's error up to which a chain may follow an approximation.
const APPROXIMATION_TOLERANCE: f64 = 0.04;
/// Draws at which the effect of that error is measured.
const EXACT_DRAWS: usize = 512;
const ROUNDS_OF_TUNING: usize = 6;

impl Proxy {
    /// The greatest share of its time that a chain may spend where the proxy is not the posterior.
    pub const OUTSIDE_LIMIT: f64 = 1e-3;
}

pub(super) struct Carried {
    pub chains: Chains,
    pub step: f64,
    pub outside: f64,
}

/// A short run with a capped drift. Where the theory's conditions hold it ends in the bulk; where they do
/// not, it does no harm, and the Hamiltonian windows go on from there without the proxy.
pub(super) fn carry_to_bulk(
    target: &dyn Target,
    laplace: &Gaussian,
    chains: &Chains,
    settings: &Settings<'_>,
) -> Carried {
    let radius =
        if let Some(Radius::Whitened(radius)) = settings.radius { radius } else { default_radius(laplace) };
    let kernel = starting_kernel(target, laplace, chains, Scheme::LeimkuhlerMatthews, radius);
    let (step, tuning) = (kernel.step, Tuning::new(laplace.clone(), Kernel::Langevin(kernel)));
    let mut run = Run { target, tuning, chains: chains.clone(), settings };
    let reports = run.advance(24);
    Carried { chains: run.chains, step, outside: share_outside(&reports) }
}

/// Shrinks the step and widens the ball until the bias is small and the chains stay inside.
pub(super) fn tune(
    target: &dyn Target,
    laplace: &Gaussian,
    starts: Chains,
    scheme: Scheme,
    settings: &Settings<'_>,
) -> Warmed {
    let (reference, radius, time_unit) = frame(target.prior(), laplace, settings);
    let chains = match settings.centre {
        Some(_) => Chains::new(&Mat::zeros(reference.dimension(), starts.count), starts.iteration, 0),
        None => starts,
    };
    let mut kernel = starting_kernel(target, &reference, &chains, scheme, radius);
    let tuning = Tuning { time_unit, ..Tuning::new(reference.clone(), Kernel::Langevin(kernel.clone())) };
    let mut run = Run { target, tuning, chains, settings };
    // From a given centre at a given step, the chain is the theory's from its first move.
    for _ in (0..2).filter(|_| settings.centre.is_none() || settings.step.is_none()) {
        run.advance(steps_for(4.0, kernel.step));
        kernel.step = stable_step(target, &reference, &run.chains);
        *run.tuning.kernel.step_mut() = kernel.step;
    }
    (kernel.step, kernel.longest_drift) = (settings.step.map_or(kernel.step, |step| step / time_unit), None);
    run.tuning.kernel = Kernel::Langevin(kernel);
    if settings.centre.is_none() {
        let positions = reference.colour(run.chains.points());
        run.tuning.approximation =
            approximation::cheapest_within(target, positions.as_ref(), APPROXIMATION_TOLERANCE);
    }
    // Short runs size the ball, since they cost a small part of a measurement of the bias.
    for _ in (0..ROUNDS_OF_TUNING).filter(|_| settings.radius.is_none()) {
        if share_outside(&run.advance(steps_for(6.0, run.tuning.kernel.step()))) == 0.0 {
            break;
        }
        widen(target, &mut run.tuning);
    }
    run.until_unbiased(SHORTEST_STEP)
}

/// The reference, the ball's radius in its coordinates, and the user's step for a unit step there. Another
/// preconditioner than the Laplace approximation is shrunk until the greatest curvature is one.
fn frame(prior: &Gaussian, laplace: &Gaussian, settings: &Settings<'_>) -> (Gaussian, f64, f64) {
    let mean = settings.centre.unwrap_or(&laplace.mean).to_vec();
    let mut reference = match (settings.radius, settings.preconditioner.unwrap_or_default()) {
        (Some(Radius::Euclidean(_)), _) | (_, Preconditioner::None) => Gaussian::isotropic(mean, 1.0),
        (_, Preconditioner::Prior) => prior.moved_to(mean),
        (Some(Radius::Whitened(radius)), _) => return (laplace.moved_to(mean), radius, 1.0),
        (None, _) => return (laplace.moved_to(mean), default_radius(laplace), 1.0),
    };
    let variance = laplace.least_variance(&reference);
    reference.scales.iter_mut().for_each(|scale| *scale *= variance.sqrt());
    let radius = match settings.radius {
        Some(Radius::Euclidean(radius) | Radius::Whitened(radius)) => radius / variance.sqrt(),
        // Ten times the root mean square of 64 draws' distances.
        None => 10.0 * reference.whiten(laplace.fixed_draws(64).as_ref()).norm_l2() / 8.0,
    };
    (reference, radius, if settings.preconditioner.is_some() { variance } else { 1.0 })
}

pub(super) fn widen(target: &dyn Target, tuning: &mut Tuning) {
    if let Kernel::Langevin(kernel) = &mut tuning.kernel {
        kernel.proxy = Proxy::new(target, &tuning.reference, 1.5 * kernel.proxy.radius);
    }
}

/// Half of it lies well beyond the bulk of a Gaussian, at √D ± 0.7, also in few dimensions.
fn default_radius(reference: &Gaussian) -> f64 {
    let bulk = (reference.dimension() as f64).sqrt();
    (5.0 * bulk).max(2.0 * (bulk + 4.0))
}

fn starting_kernel(
    target: &dyn Target,
    reference: &Gaussian,
    chains: &Chains,
    scheme: Scheme,
    radius: f64,
) -> Langevin {
    Langevin {
        step: stable_step(target, reference, chains),
        scheme,
        proxy: Proxy::new(target, reference, radius),
        longest_drift: Some((reference.dimension() as f64).sqrt()),
    }
}

/// 1/(greatest curvature where the chains stand).
fn stable_step(target: &dyn Target, reference: &Gaussian, chains: &Chains) -> f64 {
    let [_, greatest] = curvature_range(target, reference, reference.colour(chains.points()).as_ref(), 5);
    if greatest.is_nan() {
        SHORTEST_STEP
    } else {
        (1.0 / greatest.max(1.0 / LONGEST_STEP)).max(SHORTEST_STEP)
    }
}

fn steps_for(time: f64, step: f64) -> usize {
    (time / step.max(SHORTEST_STEP)).ceil() as usize
}

fn share_outside(reports: &[Report]) -> f64 {
    reports.iter().map(|report| report.outside).sum::<f64>() / reports.len() as f64
}

pub(super) struct Run<'a> {
    pub target: &'a dyn Target,
    pub tuning: Tuning,
    pub chains: Chains,
    pub settings: &'a Settings<'a>,
}

impl<'a> Run<'a> {
    fn ensemble(&self, chains: &Chains) -> Ensemble<'a> {
        Ensemble::new(self.target, &self.tuning, self.settings.streams, chains)
    }

    fn advance(&mut self, steps: usize) -> Vec<Report> {
        let mut ensemble = self.ensemble(&self.chains);
        let reports = ensemble.advance(1, steps).reports;
        self.chains = ensemble.chains();
        reports
    }

    /// Shrinks the step, to no less than `shortest`, and widens any ball.
    pub fn until_unbiased(mut self, shortest: f64) -> Warmed {
        for round in 1.. {
            let ((bias, reports), step) = (self.measure_bias(), self.tuning.kernel.step());
            let outside = share_outside(&reports);
            log::info!(
                "at step {:.3e}, the bias is {:.3} sd in the means and {:.1}% in the sds",
                self.tuning.step(),
                bias.mean,
                100.0 * bias.sd
            );
            if outside > Proxy::OUTSIDE_LIMIT / 2.0 && self.settings.radius.is_none() {
                widen(self.target, &mut self.tuning);
            }
            let is_too_long = reports.iter().any(|report| report.diverged) || !bias.is_small();
            if round == ROUNDS_OF_TUNING || !is_too_long || self.settings.step.is_some() || step <= shortest {
                return Warmed {
                    tuning: self.tuning,
                    chains: self.chains,
                    outside: Some(outside),
                    bias: Some(bias),
                };
            }
            let excess = (bias.mean / Bias::MEAN_LIMIT).max(bias.sd / Bias::SD_LIMIT);
            *self.tuning.kernel.step_mut() = (step / (1.2 * excess).clamp(1.5, 4.0)).max(shortest);
        }
        unreachable!("the last round returns")
    }

    /// Drives each chain and a twin at half the step with the same Brownian path. Their difference has
    /// little noise, and is half the bias if that is of first order in the step, and more of it otherwise.
    fn measure_bias(&mut self) -> (Bias, Vec<Report>) {
        let (start, count, step) = (self.chains.iteration, self.chains.count, self.tuning.kernel.step());
        let mut twins = self.chains.clone();
        twins.iteration = 2 * start;
        let (mut whole, mut halved) = (self.ensemble(&self.chains), self.ensemble(&twins));
        whole.batches.iter_mut().for_each(|batch| batch.merged = 2);
        *halved.kernel.step_mut() /= 2.0;
        // Groups of successive draws stand in for chains when there are too few to give a standard error.
        // The more precise the run, the more precisely its bias must be known.
        let groups = count * 16usize.div_ceil(count);
        let per_group = (((0.4 * self.settings.ess) as usize).clamp(3200, 9600) / groups).max(25);
        let (draws, thin, settling) =
            (groups / count * per_group, steps_for(0.25, step), steps_for(3.0, step));
        let [coarse, fine] = [(&mut whole, 1), (&mut halved, 2)].map(|(ensemble, factor)| {
            ensemble.advance(1, settling * factor);
            ensemble.advance(draws, thin * factor)
        });
        let (before, later) = (self.chains.gradients, halved.chains());
        self.chains = whole.chains();
        (self.chains.iteration, self.chains.gradients) =
            (later.iteration, self.chains.gradients + later.gradients - before);

        let [coarse_values, fine_values] =
            [&coarse, &fine].map(|trace| (self.settings.quantities)(trace.positions.as_ref()));
        let bias = Bias::of_step(&coarse_values, &fine_values, groups);
        let Some(cheap) = self.tuning.approximation.and_then(|level| self.target.approximation(level)) else {
            return (bias, coarse.reports);
        };
        let spaced = |matrix: &Mat<f64>| {
            Mat::from_fn(matrix.nrows(), EXACT_DRAWS, |k, draw| {
                matrix[(k, draw * matrix.ncols() / EXACT_DRAWS)]
            })
        };
        let positions = spaced(&coarse.positions);
        let errors =
            approximation::errors(cheap, positions.as_ref(), &evaluate(self.target, positions.as_ref()));
        let total = bias.with_errors(&spaced(&coarse_values), &errors);
        // No shorter step would mend an approximation that takes up half of the limits by itself.
        if total.mean - bias.mean > Bias::MEAN_LIMIT / 2.0 || total.sd - bias.sd > Bias::SD_LIMIT / 2.0 {
            self.tuning.approximation = None;
            return (bias, coarse.reports);
        }
        (total, coarse.reports)
    }
}
