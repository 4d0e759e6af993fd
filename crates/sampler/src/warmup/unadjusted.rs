//! Warm-up by, and of, the unadjusted Langevin algorithm.

use faer::Mat;

use super::{Bias, Radius, Settings, Warmed, approximation};
use crate::descent::least_variance;
use crate::{
    Chains, Ensemble, Gaussian, Kernel, Langevin, Proxy, Report, Scheme, Target, Tuning, curvature_range,
    evaluate,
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
    let mut run = Run { target, approximation: None, reference: laplace, chains: chains.clone(), settings };
    let reports = run.advance(&kernel, 24);
    Carried { chains: run.chains, step: kernel.step, outside: share_outside(&reports) }
}

/// Shrinks the step and widens the ball until the bias is small and the chains stay inside.
pub(super) fn tune(
    target: &dyn Target,
    laplace: &Gaussian,
    starts: Chains,
    scheme: Scheme,
    settings: &Settings<'_>,
) -> Warmed {
    let (reference, radius) = match settings.radius {
        None => (laplace.clone(), default_radius(laplace)),
        Some(Radius::Whitened(radius)) => (laplace.clone(), radius),
        Some(Radius::Euclidean(radius)) => {
            let scale = least_variance(laplace).sqrt();
            (Gaussian::diagonal(laplace.mean.clone(), vec![scale; laplace.dimension()]), radius / scale)
        }
    };
    let mut kernel = starting_kernel(target, &reference, &starts, scheme, radius);
    let mut run = Run { target, approximation: None, reference: &reference, chains: starts, settings };
    for _ in 0..2 {
        run.advance(&kernel, steps_for(4.0, kernel.step));
        kernel.step = stable_step(target, &reference, &run.chains);
    }
    (kernel.step, kernel.longest_drift) = (settings.step.unwrap_or(kernel.step), None);
    run.approximation = approximation::cheapest_within(
        target,
        reference.colour(run.chains.points()).as_ref(),
        APPROXIMATION_TOLERANCE,
    );
    // Short runs size the ball, since they cost a small part of a measurement of the bias.
    for _ in (0..ROUNDS_OF_TUNING).filter(|_| settings.radius.is_none()) {
        if share_outside(&run.advance(&kernel, steps_for(6.0, kernel.step))) == 0.0 {
            break;
        }
        widen(&mut kernel, target, &reference);
    }
    let mut round = 0;
    loop {
        let (bias, reports) = run.measure_bias(&kernel);
        let outside = share_outside(&reports);
        log::info!(
            "at step {:.4}, the bias is {:.3} sd in the means and {:.1}% in the sds",
            kernel.step,
            bias.mean,
            100.0 * bias.sd
        );
        if outside > Proxy::OUTSIDE_LIMIT / 2.0 && settings.radius.is_none() {
            widen(&mut kernel, target, &reference);
        }
        let is_too_long = reports.iter().any(|report| report.diverged) || !bias.is_small();
        round += 1;
        if round == ROUNDS_OF_TUNING
            || !is_too_long
            || settings.step.is_some()
            || kernel.step <= SHORTEST_STEP
        {
            let tuning = Tuning {
                reference: reference.clone(),
                kernel: Kernel::Langevin(kernel),
                approximation: run.approximation,
            };
            return Warmed { tuning, chains: run.chains, outside: Some(outside), bias: Some(bias) };
        }
        let excess = (bias.mean / Bias::MEAN_LIMIT).max(bias.sd / Bias::SD_LIMIT);
        kernel.step = (kernel.step / (1.2 * excess).clamp(1.5, 4.0)).max(SHORTEST_STEP);
    }
}

pub(super) fn widen(kernel: &mut Langevin, target: &dyn Target, reference: &Gaussian) {
    kernel.proxy = Proxy::new(target, reference, 1.5 * kernel.proxy.radius);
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
        merged: 1,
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

struct Run<'a> {
    target: &'a dyn Target,
    approximation: Option<usize>,
    reference: &'a Gaussian,
    chains: Chains,
    settings: &'a Settings<'a>,
}

impl<'a> Run<'a> {
    fn ensemble(&self, kernel: Langevin, chains: &Chains) -> Ensemble<'a> {
        let tuning = Tuning {
            reference: self.reference.clone(),
            kernel: Kernel::Langevin(kernel),
            approximation: self.approximation,
        };
        Ensemble::new(self.target, &tuning, self.settings.streams, chains)
    }

    fn advance(&mut self, kernel: &Langevin, steps: usize) -> Vec<Report> {
        let mut ensemble = self.ensemble(kernel.clone(), &self.chains);
        let reports = ensemble.advance(1, steps).reports;
        self.chains = ensemble.chains();
        reports
    }

    /// Drives each chain and a twin at half the step with the same Brownian path. Their difference has
    /// little noise, and is half the bias if that is of first order in the step, and more of it otherwise.
    fn measure_bias(&mut self, kernel: &Langevin) -> (Bias, Vec<Report>) {
        let (start, count) = (self.chains.iteration, self.chains.count);
        let mut twins = self.chains.clone();
        twins.iteration = 2 * start;
        let mut whole = self.ensemble(Langevin { merged: 2, ..kernel.clone() }, &self.chains);
        let mut halved = self.ensemble(Langevin { step: kernel.step / 2.0, ..kernel.clone() }, &twins);
        // Groups of successive draws stand in for chains when there are too few to give a standard error.
        // The more precise the run, the more precisely its bias must be known.
        let groups = count * 16usize.div_ceil(count);
        let per_group = (((0.4 * self.settings.ess) as usize).clamp(3200, 9600) / groups).max(25);
        let (draws, thin, settling) =
            (groups / count * per_group, steps_for(0.25, kernel.step), steps_for(3.0, kernel.step));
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
        let Some(cheap) = self.approximation.and_then(|level| self.target.approximation(level)) else {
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
            self.approximation = None;
            return (bias, coarse.reports);
        }
        (total, coarse.reports)
    }
}
