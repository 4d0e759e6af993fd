use driftwell_diagnostics::Diagnoser;
use faer::{Mat, MatMut, MatRef};

use crate::whitened::{Frame, Whitened};
use crate::*;

mod gaussian;
mod theta;

type Density = dyn Fn(&[f64], &mut [f64]) -> f64 + Sync;

/// A centred prior, standard normal unless it is replaced, times a likelihood, given with its gradient.
struct Toy {
    prior: Gaussian,
    likelihood: Box<Density>,
    approximation: Option<Box<Toy>>,
    cost: f64,
}

impl Toy {
    fn new(dimension: usize, likelihood: impl Fn(&[f64], &mut [f64]) -> f64 + Sync + 'static) -> Self {
        let prior = Gaussian::diagonal(vec![0.0; dimension], vec![1.0; dimension]);
        Self { prior, likelihood: Box::new(likelihood), approximation: None, cost: 100.0 }
    }

    /// Each coordinate has the density exp(−x²/2 + 2x − eˣ · strength): skewed, and log-concave.
    fn skewed(dimension: usize, strength: f64) -> Self {
        Self::new(dimension, move |x, gradient| {
            gradient.iter_mut().zip(x).for_each(|(gradient, x)| *gradient = 2.0 - strength * x.exp());
            x.iter().map(|x| 2.0 * x - strength * x.exp()).sum()
        })
    }
}

impl Target for Toy {
    fn prior(&self) -> &Gaussian {
        &self.prior
    }
    fn evaluator(&self, _: usize) -> Box<dyn Evaluator + '_> {
        Box::new(self)
    }
    fn cost(&self) -> Cost {
        Cost { density: self.cost / 2.0, gradient: self.cost }
    }
    fn approximation(&self, level: usize) -> Option<&dyn Target> {
        Some(&**self.approximation.as_ref().filter(|_| level == 0)?)
    }
}

impl Evaluator for &Toy {
    fn evaluate(
        &mut self,
        positions: MatRef<'_, f64>,
        densities: &mut [f64],
        mut gradients: Option<MatMut<'_, f64>>,
    ) {
        for (chain, position) in positions.col_iter().enumerate() {
            let x: Vec<_> = position.iter().copied().collect();
            let mut gradient = vec![0.0; x.len()];
            let pull = self.prior.precision_times(position.as_mat().to_owned());
            densities[chain] =
                (self.likelihood)(&x, &mut gradient) - position.transpose() * pull.col(0) / 2.0;
            if let Some(gradients) = &mut gradients {
                (0..x.len()).for_each(|k| gradients[(k, chain)] = gradient[k] - pull[(k, 0)]);
            }
        }
    }
}

const STREAMS: Streams = Streams { seed: 4_294_967_295, shard: 0 };
const CHAINS: usize = 16;

/// Moments of one coordinate of `Toy::skewed(_, 1)`, by quadrature.
fn skewed_moments() -> [f64; 2] {
    let integral = |power: i32| {
        (-4000..4000)
            .map(|i| f64::from(i) / 400.0)
            .map(|x: f64| x.powi(power) * (2.0 * x - x * x / 2.0 - x.exp()).exp())
            .sum::<f64>()
    };
    [integral(1) / integral(0), integral(2) / integral(0)]
}

/// A deliberately imperfect, correlated reference.
fn reference(dimension: usize) -> Gaussian {
    let matrix = Mat::from_fn(dimension, dimension, |i, j| if i == j { 1.6 } else { 0.3 });
    let scales = vec![1.0; dimension];
    Curvature::measure(&scales, 0, |directions| &matrix * directions)
        .unwrap()
        .laplace(vec![0.4; dimension], scales)
}

fn draw(target: &dyn Target, tuning: &Tuning, draws: usize) -> Trace {
    draw_from(target, tuning, &tuning.reference.mean, draws)
}

fn draw_from(target: &dyn Target, tuning: &Tuning, start: &[f64], draws: usize) -> Trace {
    let start = Chains::at(Mat::from_fn(start.len(), CHAINS, |k, _| start[k]).as_ref(), tuning);
    let mut ensemble = Ensemble::new(target, tuning, STREAMS, &start);
    ensemble.advance(1, 200);
    ensemble.advance(draws, 1)
}

/// The worst error of the first coordinate's first two moments, in standard errors.
fn error(trace: &Trace, expected: [f64; 2]) -> f64 {
    let diagnoser = Diagnoser::new(CHAINS, trace.reports.len() / CHAINS);
    let errors = [1, 2].map(|power| {
        let estimate =
            diagnoser.diagnose(&trace.positions.row(0).iter().map(|x| x.powi(power)).collect::<Vec<_>>());
        assert!(estimate.mcse < 0.01 * expected[1].max(1.0), "too short to tell: {estimate:?}");
        (estimate.mean - expected[power as usize - 1]).abs() / estimate.mcse
    });
    errors[0].max(errors[1])
}

fn paths(reference: Gaussian) -> Tuning {
    Tuning::new(
        reference,
        Kernel::Hamiltonian(Hamiltonian { step: 0.9, length: 1.6, jitter: 0.3, most_steps: 9 }),
    )
}

fn langevin(target: &dyn Target, reference: &Gaussian, step: f64, scheme: Scheme) -> Tuning {
    let kernel = Langevin { step, scheme, proxy: Proxy::new(target, reference, 14.0), longest_drift: None };
    Tuning::new(reference.clone(), Kernel::Langevin(kernel))
}

#[test]
fn a_wrong_gradient_along_paths_leaves_the_chain_exact() {
    let target = Toy { approximation: Some(Box::new(Toy::skewed(3, 1.4))), ..Toy::skewed(3, 1.0) };
    let tuning = Tuning { approximation: Some(0), ..paths(reference(3)) };
    assert!(error(&draw(&target, &tuning, 4000), skewed_moments()) < 4.0);
    let unjudged = Tuning { approximation: None, ..tuning.clone() };
    assert!(error(&draw(tuning.steering(&target), &unjudged, 4000), skewed_moments()) > 20.0);
}

#[test]
fn langevin_schemes_have_their_known_variances_on_a_gaussian() {
    let (target, step) = (Toy::new(2, |_, _| 0.0), 0.5);
    for (scheme, variance) in [(Scheme::LeimkuhlerMatthews, 1.0), (Scheme::Euler, 1.0 / (1.0 - step / 2.0))] {
        let trace = draw(&target, &langevin(&target, &target.prior, step, scheme), 8000);
        assert!(error(&trace, [0.0, variance]) < 4.0, "{scheme:?}");
    }
}

#[test]
fn the_proxy_is_the_posterior_inside_and_concave_through_the_cut_off() {
    let (target, reference) = (Toy::skewed(4, 1.0), reference(4));
    let (radius, count) = (8.0, 400);
    let proxy = Proxy::new(&target, &reference, radius);
    let mut whitened = Whitened::new(&target, Frame::new(&reference), count);
    for ray in STREAMS.normals(4, 20, 9).col_iter() {
        let distance = |i: usize| 1.2 * radius * (i + 1) as f64 / count as f64;
        let points = Mat::from_fn(4, count, |k, i| ray[k] / ray.norm_l2() * distance(i));
        let (mut plain, mut cut, mut gradients) = (vec![0.0; count], vec![0.0; count], points.clone());
        whitened.evaluate(points.as_ref(), None, &mut plain, None);
        whitened.evaluate(points.as_ref(), Some(&proxy), &mut cut, Some(gradients.as_mut()));
        let whole: Vec<_> = (0..count).map(|i| cut[i] - proxy.penalty(distance(i))[0]).collect();
        for i in 1..count - 1 {
            assert_eq!(whole[i] == plain[i], distance(i) <= radius / 2.0);
            assert!(whole[i - 1] - 2.0 * whole[i] + whole[i + 1] < 0.0, "convex at {}", distance(i));
            let slope = gradients.col(i).transpose() * ray / ray.norm_l2() - proxy.penalty(distance(i))[1];
            let difference = (whole[i + 1] - whole[i - 1]) / (2.0 * distance(0));
            assert!(
                (slope - difference).abs() < 0.01 * (1.0 + slope.abs()) + 2e-3 * proxy.weight,
                "{slope} {difference}"
            );
        }
        let relaxed = proxy.relax(radius, 0.3);
        assert!((relaxed + 0.3 * proxy.penalty(relaxed)[1] - radius).abs() < 1e-9);
    }
}

fn warmed(target: &dyn Target, method: Method, step: Option<f64>) -> Warmed {
    let settings = Settings { ess: 2e4, step, ..Settings::new(method, CHAINS, STREAMS) };
    warm_up(target, &reference(target.prior().dimension()), &settings).unwrap()
}

#[test]
fn every_method_tunes_itself_and_no_draw_depends_on_the_threads() {
    let target = Toy {
        approximation: Some(Box::new(Toy { cost: 1.0, ..Toy::skewed(5, 1.02) })),
        ..Toy::skewed(5, 1.0)
    };
    for (method, thin) in [
        (Method::Auto, 1),
        (Method::Hamiltonian, 1),
        (Method::Theta(Proposal::RANDOM_WALK), 12),
        (Method::Theta(Proposal::MALA), 3),
        (Method::Theta(Proposal { blocks: 2, ..Proposal::PCN }), 3),
        (Method::Langevin(Scheme::LeimkuhlerMatthews), 6),
    ] {
        let [one, three] = [1, 3].map(|threads| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let Warmed { tuning, chains, .. } = warmed(&target, method, None);
                assert_eq!(tuning.approximation.is_some(), method == Method::Auto);
                Ensemble::new(&target, &tuning, STREAMS, &chains).advance(1200, thin)
            })
        });
        assert_eq!(one.positions, three.positions, "{method:?}");
        assert!(error(&one, skewed_moments()) < 4.0, "{method:?}");
        assert_ne!(one.positions.col(0), one.positions.col(1200), "two chains share a stream");
    }
}

#[test]
fn the_measured_bias_is_that_of_the_euler_scheme() {
    // At step γ on a standard normal, Euler's sd is too wide by 1/√(1 − γ/2) − 1.
    let target = Toy::new(3, |_, _| 0.0);
    let bias = |step| {
        let settings =
            Settings { ess: 2e4, step, ..Settings::new(Method::Langevin(Scheme::Euler), CHAINS, STREAMS) };
        warm_up(&target, &target.prior, &settings)
            .map(|warmed| (warmed.bias.unwrap(), warmed.tuning.kernel.step()))
            .unwrap()
    };
    let (fixed, _) = bias(Some(0.3));
    assert!(
        (fixed.sd + 2.0 * fixed.error - 0.085).abs() < 3.0 * fixed.error && !fixed.is_small(),
        "{fixed:?}"
    );
    let (tuned, step) = bias(None);
    assert!(tuned.is_small() && step < 0.15, "{tuned:?} at {step}");
}

#[test]
fn both_descents_find_the_mode_and_the_curvature_there_is_right() {
    // x + eˣ = 2
    let (target, mode) = (Toy::skewed(4, 1.0), 0.442_854_401_002_388_6_f64);
    for found in [descend(&target, &reference(4), 50), descend_plainly(&target, &reference(4), 5000)] {
        assert!(
            found.converged() && found.position.iter().all(|x| (x - mode).abs() < 1e-3),
            "{:?}",
            found.position
        );
    }
    let [least, greatest] =
        curvature_range(&target, &target.prior, Mat::from_fn(4, 1, |k, _| k as f64 / 2.0).as_ref(), 4);
    assert!((least - 2.0).abs() < 0.01 && (greatest - 1.0 - 1.5f64.exp()).abs() < 0.01, "{least} {greatest}");
}

#[test]
fn a_sketch_of_a_large_curvature_gives_the_dense_sds() {
    let (dimension, rank) = (600, 90);
    let factor = Mat::from_fn(dimension, rank, |k, j| {
        ((k * k + 7 * j * k + j) as f64).sin() * 30.0 / (1.0 + j as f64).powi(2)
    });
    let scales: Vec<_> = (0..dimension).map(|k| 1.0 / (1.0 + k as f64).sqrt()).collect();
    let curvature =
        Curvature::measure(&scales, 0, |directions| &factor * (factor.transpose() * directions)).unwrap();
    assert!(curvature.values.len() < dimension / 2);
    let mut precision = &factor * factor.transpose();
    (0..dimension).for_each(|k| precision[(k, k)] += scales[k].powi(-2));
    let covariance =
        faer::linalg::solvers::DenseSolveCore::inverse(&precision.llt(faer::Side::Lower).unwrap());
    let sds =
        curvature.laplace(vec![0.0; dimension], scales).sds(Mat::identity(dimension, dimension).as_ref());
    assert!((0..dimension).all(|k| (sds[k] / covariance[(k, k)].sqrt() - 1.0).abs() < 1e-5));
}
