//! Gradients against differences, and Gaussian cases against closed forms.

use driftwell_problem::{Formula, MeshlessProblem, Problem};
use driftwell_sampler::{Gaussian, Streams};
use faer::{Mat, Scale};

use crate::formula::{Graph, Program};
use crate::{Aim, KINDS, Kind, Places, Settled, Synthetic, Table, settle};

fn parse(text: &str, overrides: &[&str]) -> MeshlessProblem {
    let overrides: Vec<_> = overrides.iter().map(ToString::to_string).collect();
    let Problem::Meshless(problem) = Problem::parse(text, "".as_ref(), &overrides).unwrap() else { panic!() };
    problem
}

fn fit(problem: &MeshlessProblem, aim: Aim) -> (Settled, Option<Table>) {
    let simulate = || Synthetic::new(problem, &[], Places::Random(40)).unwrap().table;
    let table = Kind::of(problem).has_observations().then(simulate);
    (settle(problem, table.as_ref(), aim, &|_| Ok(())).unwrap(), table)
}

fn gaussian(text: &str) -> (Gaussian, Option<Table>) {
    let (settled, table) = fit(&parse(text, &[]), Aim::Sampling);
    (settled.plan.reference, table)
}

#[track_caller]
fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value - expected).abs() <= tolerance, "{value} is not within {tolerance} of {expected}");
}

#[test]
fn gradients_match_differences_and_no_chain_depends_on_another() {
    let cases: [(usize, &[&str]); 12] = [
        (0, &["model.points=23"]),
        (
            0,
            &[
                "model.points=12",
                "model.potential=",
                "model.drift=['y - x^3 + t', 'sin(x*z) - y', '-z*exp(x/3)']",
                "model.start=[0, 1, 0]",
                "model.end=[1, 0, 2]",
                "model.duration=1",
            ],
        ),
        (1, &["model.points=6", "model.duration=0.02"]),
        (2, &["model.duration=1"]),
        (
            2,
            &[
                "model.drift=['x2', '-sin(x1) + t']",
                "model.observation=['x1*x2 - y2', 'tanh(x1)']",
                "model.duration=1",
            ],
        ),
        (3, &["model.size=1.5", "prior.modes=12"]),
        (3, &["model.flow=stokes", "prior.modes=8"]),
        (4, &["model.radius=0.7", "prior.modes=6"]),
        (5, &[]),
        (5, &["model.family=poisson", "prior.scale=0.3"]),
        (5, &["model.family=gaussian", "data.noise=0.3"]),
        (
            5,
            &[
                "model.predictors=['a', 'b']",
                "prior.basis=neumann",
                "model.bounds=[0, 1, 2, 5]",
                "prior.modes=9",
            ],
        ),
    ];
    for (kind, overrides) in cases {
        let (Settled { model, plan, .. }, _) = fit(&parse(KINDS[kind].template, overrides), Aim::Mode);
        let (target, points) = (model.unknown.target(&plan), plan.reference.fixed_draws(11));
        let (mut densities, mut gradients) = ([0.0; 11], Mat::zeros(points.nrows(), 11));
        target.evaluator(11).evaluate(points.as_ref(), &mut densities, Some(gradients.as_mut()));
        let normals = Streams { seed: 1, shard: 0 }.normals(points.nrows(), 11, 0);
        let steps = Mat::from_fn(points.nrows(), 11, |k, chain| {
            1e-6 * plan.reference.scales[k] * normals[(k, chain)]
        });
        let [ahead, behind] = [1.0, -1.0]
            .map(|sign| driftwell_sampler::evaluate(&*target, (&points + Scale(sign) * &steps).as_ref()));
        for chain in 0..11 {
            let (slope, size) = (
                gradients.col(chain).transpose() * steps.col(chain),
                gradients.col(chain).norm_l2() * steps.col(chain).norm_l2(),
            );
            assert!((ahead[chain] - behind[chain] - 2.0 * slope).abs() < 1e-5 * size, "{overrides:?}");
        }
        let mut alone = [0.0];
        target.evaluator(1).evaluate(points.subcols(9, 1), &mut alone, None);
        assert_eq!(alone[0], densities[9], "{overrides:?}");
    }
}

#[test]
fn every_function_has_its_value_and_two_derivatives() {
    let texts = [
        "sin(3*x)*cos(x*y) + tan(x/2)",
        "asin(x/2) - acos(y/3) + atan(x*y)",
        "sinh(x)/cosh(y) + tanh(x - y)",
        "exp(-x^2)*ln(y) + log10(x + y) - log2(x)",
        "sqrt(x + y) + abs(x - 3)^3 + x^-2 + y^7",
        "x^y + 2^x + y^0.3",
        "min(x, y^2)*max(x*y, 0.3) + atan2(x, y) + hypot(x, y)",
        "if(x > y, x^3, sin(y)) + floor(x)*y + sign(y)",
    ];
    let points = Streams { seed: 2, shard: 0 }.normals(2, 20, 0);
    for text in texts {
        let (formula, graph) = (Formula::parse(text).unwrap(), Graph::default());
        let inputs = [graph.input(0), graph.input(1)];
        let term = graph.of(formula.tree(), &inputs);
        let slopes = term.gradient(&inputs);
        let program = Program::new(2, &[term, slopes[0], slopes[1], slopes[0].gradient(&inputs)[1]]);
        let mut evaluate = program.pointwise();
        for point in points.col_iter() {
            let [x, y] = [0, 1].map(|axis| 1.0 + 0.7 * point[axis].tanh());
            let (found, at) =
                (evaluate(&[x, y]), |dx: f64, dy: f64| formula.evaluate(&[x + 1e-5 * dx, y + 1e-5 * dy]));
            let crossed = (at(1.0, 1.0) - at(1.0, -1.0) - at(-1.0, 1.0) + at(-1.0, -1.0)) / 4e-10;
            let expected = [
                at(0.0, 0.0),
                (at(1.0, 0.0) - at(-1.0, 0.0)) / 2e-5,
                (at(0.0, 1.0) - at(0.0, -1.0)) / 2e-5,
                crossed,
            ];
            for ((found, expected), tolerance) in
                found.into_iter().zip(expected).zip([1e-13, 1e-7, 1e-7, 1e-3])
            {
                assert_near(found, expected, tolerance * (1.0 + expected.abs()));
            }
        }
    }
}

/// With z = x + iy the drift is −(a − iω)z, so z turned back by ωt is an Ornstein–Uhlenbeck bridge.
#[test]
fn a_turning_linear_drift_gives_the_ornstein_uhlenbeck_bridge() {
    let (found, _) = gaussian(
        "[model]\nkind = 'bridge'\ndrift = ['-2*x - 3*y', '3*x - 2*y']\ngamma = 0.5\nstart = [1, 0]\nend = [0, 2]\nduration = 1\npoints = 401",
    );
    for point in [40, 200, 333] {
        let t = point as f64 / 400.0;
        let [from_start, from_end] = [1.0 - t, t].map(|time| (2.0 * time).sinh() / 2f64.sinh());
        let mean = [
            from_start * (3.0 * t).cos() - 2.0 * from_end * (3.0 * (t - 1.0)).sin(),
            from_start * (3.0 * t).sin() + 2.0 * from_end * (3.0 * (t - 1.0)).cos(),
        ];
        for (axis, mean) in mean.into_iter().enumerate() {
            assert_near(found.mean[2 * (point - 1) + axis], mean, 2e-4);
            assert_near(
                found.scales[2 * (point - 1) + axis].powi(2),
                0.25 * from_start * from_end * 2f64.sinh() / 2.0,
                1e-5,
            );
        }
    }
}

#[test]
fn linear_smoothing_is_the_kalman_smoother() {
    let (found, table) = gaussian(
        "model = { kind = 'smoothing', drift = '1 - 1.5*x', observation = '2*x - y', gamma = 0.7, duration = 3.9 }
         prior = { start = 0.5, start_sd = 0.8 }
         data = { noise = 0.3 }",
    );
    let (y, h) = (&table.unwrap().frame.columns[1].values, 0.1);
    let (gain, mut forecast, mut filtered) = (1.0 - 1.5 * h, (0.5, 0.64), Vec::new());
    for step in 0..40 {
        let (mut mean, mut variance) = forecast;
        if step < 39 {
            let weight = variance * 2.0 * h / (4.0 * h * h * variance + 0.09 * h);
            mean += weight * (y[step + 1] - y[step] - h * (2.0 * mean - y[step]));
            variance *= 1.0 - weight * 2.0 * h;
        }
        forecast = (gain * mean + h, gain * gain * variance + 0.49 * h);
        filtered.push(((mean, variance), forecast));
    }
    let mut smoothed = filtered[39].1;
    for (step, ((mean, variance), forecast)) in filtered.into_iter().enumerate().rev() {
        let back = variance * gain / forecast.1;
        smoothed =
            (mean + back * (smoothed.0 - forecast.0), variance + back * back * (smoothed.1 - forecast.1));
        assert_near(found.mean[step], smoothed.0, 1e-7);
        assert_near(found.scales[step].powi(2), smoothed.1, 1e-7);
    }
}

#[test]
fn each_template_reads_back_as_it_is_written() {
    for kind in &KINDS {
        let problem = parse(kind.template, &[]);
        assert_eq!((problem.kind, parse(&problem.to_toml(), &[])), (kind.name, problem));
    }
}
