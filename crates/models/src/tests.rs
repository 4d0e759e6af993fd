use std::sync::Arc;

use driftwell_fem::{Boundary, Point, Shape, Space};
use driftwell_param::{Basis, Layout, Link, Parameterisation};
use driftwell_sampler::{Target, evaluate};
use faer::{Col, ColRef, Mat};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::*;

const SOLVERS: [Solver; 2] = [Solver::Direct, Solver::FrozenFactor];

fn boundary() -> Dirichlet {
    Dirichlet { parts: vec![(None, Arc::new(|point| 1.0 + 0.5 * point[0]))] }
}

fn space(shape: &Shape, cells: usize, order: usize, tensor: bool) -> Arc<Space> {
    Arc::new(Space::new(Arc::new(shape.mesh(cells, tensor).unwrap()), order))
}

fn square() -> Shape {
    Shape::Box { size: vec![1.0, 1.0] }
}

struct Case {
    space: Arc<Space>,
    parameterisation: Parameterisation,
    observations: Arc<Observations>,
    truth: Vec<f64>,
}

impl Case {
    /// Exact values of the state for a known θ, from the forward solver, with a different sd in each row.
    fn new(space: Arc<Space>, basis: Basis, link: Link, free_background: bool) -> Self {
        let parameterisation =
            Parameterisation { basis, link, background: Arc::new(|point| 4.0 + point[0]), free_background };
        let truth: Vec<_> = (0..parameterisation.dimension())
            .map(|k| 0.4 * ((k * k + 1) as f64).sin() / (1.0 + k as f64).sqrt())
            .collect();
        let points = space.mesh().random_points(400, &mut ChaCha8Rng::seed_from_u64(1));
        let values = Forward::solve(space.clone(), boundary(), &|points| {
            coefficient(&parameterisation, &truth, points)
        })
        .unwrap()
        .at(&points);
        let sds = Some((0..points.len()).map(|row| 0.01 + 0.002 * (row % 5) as f64).collect());
        Self { space, parameterisation, observations: Arc::new(Observations { points, values, sds }), truth }
    }

    fn on_square(cells: usize) -> Self {
        Self::new(
            space(&square(), cells, 2, false),
            Basis::waves(&[1.0, 1.0], Boundary::Dirichlet, 8),
            Link::Exp,
            false,
        )
    }

    fn model(&self, anchor: &[f64]) -> Schrodinger {
        Schrodinger::new(
            self.space.clone(),
            boundary(),
            self.observations.clone(),
            self.parameterisation.clone(),
            anchor,
        )
        .unwrap()
    }

    fn solved_by(&self, solver: Solver, anchor: &[f64]) -> Schrodinger {
        if solver == Solver::Direct { self.model(anchor).with_direct_solver() } else { self.model(anchor) }
    }

    fn zeros(&self) -> Vec<f64> {
        vec![0.0; self.truth.len()]
    }

    fn nearby(&self, distance: f64) -> Mat<f64> {
        Mat::from_fn(self.truth.len(), 1, |k, _| self.truth[k] + distance * (k as f64).cos())
    }
}

fn coefficient(parameterisation: &Parameterisation, parameters: &[f64], points: &[Point]) -> Vec<f64> {
    let modes = parameterisation.basis.modes();
    let latent = parameterisation.basis.sample(points).matrix() * ColRef::from_slice(&parameters[..modes]);
    let factor = parameters.get(modes).map_or(1.0, |logarithm| logarithm.exp());
    latent
        .iter()
        .zip(points)
        .map(|(&x, point)| factor * (parameterisation.background)(point) * parameterisation.link.value(x))
        .collect()
}

fn value_and_gradient(likelihood: &dyn Likelihood, parameters: &[f64]) -> (f64, Col<f64>) {
    let (mut value, mut gradient) = ([0.0], Col::zeros(parameters.len()));
    likelihood.evaluator(1).evaluate(
        ColRef::from_slice(parameters).as_mat(),
        &mut value,
        Some(gradient.as_mat_mut()),
    );
    (value[0], gradient)
}

fn cases() -> Vec<Case> {
    let (disk, cube) = (space(&Shape::Disk { radius: 1.0 }, 8, 2, false), Shape::Box { size: vec![1.0; 3] });
    let waves = |size: &[f64], boundary| Basis::waves(size, boundary, 6);
    vec![
        Case::new(
            space(&Shape::Box { size: vec![1.0] }, 20, 1, false),
            waves(&[1.0], Boundary::Neumann),
            Link::Softplus,
            true,
        ),
        Case::on_square(6),
        Case::new(
            space(&square(), 6, 1, true),
            Basis::blocks([[0.0; 3], [1.0, 1.0, 0.0]], &[3, 2]),
            Link::Exp,
            true,
        ),
        Case::new(
            disk.clone(),
            Basis::numerical(disk, Boundary::Dirichlet, 6).unwrap(),
            Link::Softplus,
            false,
        ),
        Case::new(space(&cube, 3, 2, false), waves(&[1.0; 3], Boundary::Dirichlet), Link::Exp, true),
        Case::new(space(&cube, 3, 2, true), waves(&[1.0; 3], Boundary::Neumann), Link::Exp, false),
    ]
}

#[test]
fn the_misfit_from_any_anchor_is_the_sum_over_the_observations() {
    for case in cases() {
        let parameters: Vec<_> = case.truth.iter().map(|value| -1.5 * value).collect();
        let predictions = case.model(&parameters).predictions();
        let rows = predictions.iter().zip(&case.observations.values).enumerate();
        let expected = -rows
            .map(|(row, (fitted, value))| case.observations.weight(row) * (fitted - value).powi(2))
            .sum::<f64>()
            / 2.0;
        for solver in SOLVERS {
            let found = value_and_gradient(&case.solved_by(solver, &case.truth), &parameters).0;
            assert!((found / expected - 1.0).abs() < 3e-6, "{solver:?}: {found} {expected}");
        }
    }
}

#[test]
fn gradients_match_finite_differences_with_every_block_of_the_state() {
    for (case, solver) in cases().iter().flat_map(|case| SOLVERS.map(|solver| (case, solver))) {
        let modes = case.parameterisation.basis.modes();
        let layout = Layout {
            spectrum: case.parameterisation.basis.spectrum(1.5),
            scale: 0.7,
            decentring: Some((0..modes).map(|k| k as f64 / modes as f64).collect()),
            background: case.parameterisation.free_background.then_some(0.2),
            noise: 2.0,
            noise_guess: Some(1.5),
        };
        let (dimension, step) = (layout.dimension(), 1e-3);
        let posterior = Posterior::new(Arc::new(case.solved_by(solver, &case.zeros())), layout);
        let state = Mat::from_fn(dimension, 1, |k, _| 0.2 * (k as f64 + 0.5).cos());
        let mut gradient = state.clone();
        posterior.evaluator(1).evaluate(state.as_ref(), &mut [0.0], Some(gradient.as_mut()));
        let around = Mat::from_fn(dimension, 2 * dimension, |k, j| {
            state[(k, 0)] + if k == j / 2 { [step, -step][j % 2] } else { 0.0 }
        });
        let densities = evaluate(&posterior, around.as_ref());
        let differences =
            Mat::from_fn(dimension, 1, |k, _| (densities[2 * k] - densities[2 * k + 1]) / (2.0 * step));
        assert!(
            (&differences - &gradient).norm_l2() < 2e-5 * gradient.norm_l2(),
            "{solver:?}: {differences:?} {gradient:?}"
        );
    }
}

#[test]
fn the_curvature_is_the_square_of_the_jacobian() {
    for case in cases() {
        let (model, count) = (case.model(&case.truth), case.truth.len());
        let moved = |k: usize, step: f64| {
            let mut parameters = case.truth.clone();
            parameters[k] += step;
            model.anchored(&parameters).unwrap().predictions()
        };
        let columns: Vec<_> = (0..count).map(|k| [moved(k, 1e-4), moved(k, -1e-4)]).collect();
        let jacobian = Mat::from_fn(400, count, |row, k| {
            case.observations.weight(row).sqrt() * (columns[k][0][row] - columns[k][1][row]) / 2e-4
        });
        let expected = jacobian.transpose() * &jacobian;
        assert!(
            (model.curvature(Mat::identity(count, count).as_ref()) - &expected).norm_l2()
                < 1e-6 * expected.norm_l2()
        );
    }
}

#[test]
fn an_overflow_fails_its_own_chain_alone() {
    let case = Case::on_square(5);
    for solver in SOLVERS {
        let (model, mut densities) = (case.solved_by(solver, &case.zeros()), [0.0; 3]);
        let parameters =
            Mat::from_fn(case.truth.len(), 3, |k, chain| [1.0, 1e4, f64::NAN][chain] * case.truth[k]);
        model.evaluator(3).evaluate(parameters.as_ref(), &mut densities, None);
        assert_eq!(densities[0], value_and_gradient(&model, &case.truth).0);
        assert!(!densities[1].is_finite() && !densities[2].is_finite(), "{solver:?}: {densities:?}");
    }
}

#[test]
fn a_wide_posterior_gets_the_direct_solver_and_a_narrow_one_the_frozen_factor() {
    let case = Case::on_square(20);
    for (distance, solver) in [(1e-3, Solver::FrozenFactor), (1.5, Solver::Direct)] {
        let model = case.model(&case.truth).for_sampling(case.nearby(distance), |_| None, 0);
        assert_eq!(model.statistics(None, case.nearby(distance).as_ref(), 1e-9).solver, solver);
    }
}

#[test]
fn an_approximation_is_right_to_second_order_at_the_anchor() {
    let case = Case::on_square(16);
    for (order, tensor, lumped) in [(2, true, true), (1, false, true), (2, false, false)] {
        let rungs = move |_| {
            Some(Coarse {
                space: Space::new(Arc::new(square().mesh(10 / order, tensor).unwrap()), order),
                lumped,
            })
        };
        let model = case.model(&case.truth).for_sampling(case.nearby(0.1), rungs, 8);
        let cheap = model.approximation(0).unwrap();
        assert!(cheap.cost().gradient < model.cost().gradient / 5.0);
        let errors = [0.02, 0.2].map(|distance| {
            let parameters = case.nearby(distance);
            let [(exact, slope), (value, gradient)] = [&model, &*cheap]
                .map(|likelihood| value_and_gradient(likelihood, parameters.col_as_slice(0)));
            (value / exact - 1.0).abs().max((gradient - &slope).norm_l2() / slope.norm_l2())
        });
        assert!(errors[0] < 3e-3 && errors[1] < 3e-2, "{order} {lumped}: {errors:?}");
    }
}

#[test]
fn multigrid_gives_the_gradient_of_a_direct_solve_on_the_finer_mesh() {
    let case = Case::on_square(5);
    let (coarse, finer) = (case.model(&case.zeros()), space(&square(), 10, 2, false));
    let fine = Case { space: finer.clone(), ..case }.model(coarse.anchor());
    let expected =
        value_and_gradient(&fine, coarse.anchor()).1 - value_and_gradient(&coarse, coarse.anchor()).1;
    assert!(
        (ColRef::from_slice(&coarse.gradient_change(finer).unwrap()) - &expected).norm_l2()
            < 2e-3 * expected.norm_l2()
    );
}

#[test]
fn the_initialiser_lands_near_the_truth() {
    let case = Case::on_square(16);
    let start = case.model(&case.zeros()).initial_parameters(&[1.0; 8], 0.1).unwrap();
    let truth = ColRef::from_slice(&case.truth);
    assert!((ColRef::from_slice(&start) - truth).norm_l2() < 0.25 * truth.norm_l2(), "{start:?} {truth:?}");
}

/// u(x) = E[g(X_τ) exp(−∫f(X_s) ds)] for Brownian motion that leaves the unit disk at time τ.
#[test]
fn the_state_is_the_feynman_kac_expectation() {
    let f = |point: &Point| 3.0 + 4.0 * (2.0 * point[0] + point[1]).sin().powi(2);
    let coefficient = |points: &[Point]| points.iter().map(f).collect();
    let (start, disk) = ([0.3, -0.2, 0.0], Shape::Disk { radius: 1.0 });
    let mut solution = Forward::solve(space(&disk, 8, 2, false), boundary(), &coefficient).unwrap();
    solution.refine(space(&disk, 16, 2, false), &coefficient).unwrap();
    let (rng, step, paths) = (&mut ChaCha8Rng::seed_from_u64(2), 1e-3_f64, 30_000);
    // A walk that is seen only at its steps leaves late, by 0.5826 √step on average.
    let edge = 1.0 - 0.5826 * step.sqrt();
    let walk = |_| {
        let (mut point, mut exponent) = (start, -f(&start) * step / 2.0);
        while point[0].hypot(point[1]) < edge {
            exponent += f(&point) * step;
            point[..2].iter_mut().for_each(|x| *x += step.sqrt() * rng.sample::<f64, _>(StandardNormal));
        }
        (1.0 + 0.5 * point[0] / point[0].hypot(point[1])) * (-exponent - f(&point) * step / 2.0).exp()
    };
    let values: Vec<f64> = (0..paths).map(walk).collect();
    let mean = values.iter().sum::<f64>() / paths as f64;
    let error = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>().sqrt() / paths as f64;
    assert!(error < 0.01 * mean && (solution.at(&[start])[0] - mean).abs() < 4.0 * error, "{mean} ± {error}");
}
