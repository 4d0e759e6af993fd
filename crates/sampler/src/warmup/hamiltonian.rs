//! Warm-up of Hamiltonian paths.

use std::f64::consts::FRAC_PI_2;

use faer::{Mat, MatRef, Scale};

use super::step::{StepAdapter, cautious_acceptance};
use super::{Method, OVERDISPERSION, Settings, Warmed, approximation, metric, unadjusted};
use crate::{Chains, Ensemble, Gaussian, Hamiltonian, Kernel, Target, Tuning, evaluate};

/// Draws, over all chains, in each window of adaptation. A posterior close to its reference stops early.
const WINDOWS: [usize; 4] = [192, 384, 768, 1536];
/// Paths this short show that the reference is good enough.
const SHORT_PATH: f64 = 8.0;
/// Draws over which the step settles once the reference is frozen.
const SETTLING: usize = 256;

pub(super) fn tune(
    target: &dyn Target,
    laplace: &Gaussian,
    mut chains: Chains,
    settings: &Settings<'_>,
) -> Warmed {
    let peak = evaluate(target, MatRef::from_column_major_slice(&laplace.mean, laplace.dimension(), 1))[0];
    let choose = |positions: MatRef<'_, f64>, steps: f64| {
        (settings.method == Method::Auto)
            .then(|| approximation::choose(target, positions, steps, peak))
            .flatten()
    };
    let mut path =
        Hamiltonian { step: settings.step.unwrap_or(0.4), length: FRAC_PI_2, jitter: 0.2, most_steps: 32 };
    let mut tuning = Tuning {
        approximation: choose(
            laplace.colour((chains.points() / Scale(OVERDISPERSION)).as_ref()).as_ref(),
            4.0,
        ),
        ..Tuning::new(laplace.clone(), Kernel::Hamiltonian(path.clone()))
    };
    let mut outside = None;
    if settings.method == Method::Auto {
        let carried = unadjusted::carry_to_bulk(tuning.steering(target), laplace, &chains, settings);
        path.step = settings.step.unwrap_or(carried.step.sqrt());
        (chains, outside) = (carried.chains, Some(carried.outside));
    }
    for (index, draws) in WINDOWS.into_iter().enumerate() {
        let window = Window::run(target, &mut tuning, &mut path, &chains, draws, settings);
        let positions = tuning.reference.colour(window.points.as_ref());
        let last = tuning.reference.colour(rescued(&window.chains, &window.densities).as_ref());
        if let Some(refitted) =
            metric::refit(&tuning.reference, window.points.as_ref(), window.gradients.as_ref())
        {
            tuning.reference = refitted;
        }
        chains = Chains::new(
            &tuning.reference.whiten(last.as_ref()),
            window.chains.iteration,
            window.chains.gradients,
        );
        // A little over a quarter turn of the slowest coordinate, which makes up for rejections. The
        // early draws still remember their starts.
        let stretch = if index == 0 {
            1.0
        } else {
            metric::excess_variance(&tuning.reference, positions.as_ref()).sqrt()
        };
        path = Hamiltonian {
            length: 1.2 * FRAC_PI_2 * stretch.min(6.0),
            jitter: (stretch - 0.85).min(0.5),
            most_steps: (64 << index).min(256),
            ..path
        };
        let sample = Mat::from_fn(positions.nrows(), 32, |k, i| {
            positions[(k, positions.ncols() - 1 - i * (positions.ncols() / 64))]
        });
        tuning.approximation = choose(sample.as_ref(), path.mean_steps());
        log::debug!("window {index}: {path:?}, approximation {:?}", tuning.approximation);
        if index > 0 && path.mean_steps() <= SHORT_PATH * index as f64 {
            break;
        }
    }
    path.most_steps = 512;
    let settled = Window::run(target, &mut tuning, &mut path, &chains, SETTLING, settings);
    // The windows sampled the approximation; a few exact steps forget the difference.
    let mut ensemble = Ensemble::new(target, &tuning, settings.streams, &settled.chains);
    ensemble.advance(1, 3);
    Warmed { chains: ensemble.chains(), tuning, outside, bias: None }
}

/// A stretch of warm-up with one reference, sampling the steering target itself.
struct Window {
    chains: Chains,
    densities: Vec<f64>,
    /// The later draws, whitened, and their gradients.
    points: Mat<f64>,
    gradients: Mat<f64>,
}

impl Window {
    /// Runs the window, and leaves the adapted step in `path` and `tuning`.
    fn run(
        target: &dyn Target,
        tuning: &mut Tuning,
        path: &mut Hamiltonian,
        chains: &Chains,
        draws: usize,
        settings: &Settings<'_>,
    ) -> Self {
        tuning.kernel = Kernel::Hamiltonian(path.clone());
        let steering = tuning.steering(target);
        // Rejections fall as the square of the step, so they are worth a quarter of the paths' share of the work.
        let share = path.mean_steps() * steering.cost().gradient / tuning.cost(target);
        // Long paths show a curvature that varies, and a step that suits the bulk would diverge in the tails.
        let caution = (0.74 + 0.02 * path.mean_steps()).clamp(0.8, 0.92);
        let mut adapter = StepAdapter::new(path.step, (1.0 - share / 4.0).clamp(caution, 0.93), path.length);
        let mut ensemble = Ensemble::new(
            steering,
            &Tuning { approximation: None, ..tuning.clone() },
            settings.streams,
            chains,
        );
        let iterations = draws.div_ceil(chains.count).max(draws / 24);
        let (skipped, mut kept, mut densities) = (iterations / 4, Vec::new(), Vec::new());
        for iteration in 0..iterations {
            let reports = ensemble.advance(1, 1).reports;
            if settings.step.is_none() {
                *ensemble.kernel.step_mut() = adapter.update(cautious_acceptance(&reports));
            }
            if iteration >= skipped {
                kept.push([
                    ensemble.gather(|batch| &batch.current.points),
                    ensemble.gather(|batch| &batch.current.gradients),
                ]);
            }
            densities = reports.iter().map(|report| report.density).collect();
        }
        path.step = settings.step.unwrap_or(adapter.settled());
        *tuning.kernel.step_mut() = path.step;
        let [points, gradients] = [0, 1].map(|part| {
            Mat::from_fn(tuning.reference.dimension(), kept.len() * chains.count, |k, draw| {
                kept[draw / chains.count][part][(k, draw % chains.count)]
            })
        });
        Self { chains: ensemble.chains(), densities, points, gradients }
    }
}

/// The chains' points, with any that lie hopelessly far below the others moved to the best one's. A gap
/// this wide is more than the volume of a second mode could make up for.
fn rescued(chains: &Chains, densities: &[f64]) -> Mat<f64> {
    let points = chains.points();
    let floor = approximation::median(densities.to_vec()) - 3.0 * points.nrows() as f64 - 100.0;
    let best = (0..chains.count).max_by(|&a, &b| densities[a].total_cmp(&densities[b])).unwrap_or(0);
    Mat::from_fn(points.nrows(), chains.count, |k, chain| {
        points[(k, if densities[chain] < floor { best } else { chain })]
    })
}
