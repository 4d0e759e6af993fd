//! Regression against quadrature, and against others' reference moments.

use serde_json::Value;

use crate::posterior::{assert_near, number, numbers};
use crate::sandbox::{Sandbox, UNTRUSTWORTHY, rows};

/// Requires the moments of the first two scalars to be those of a density on a box.
fn assert_quadrature(sandbox: &Sandbox, sides: [[f64; 2]; 2], log_density: impl Fn(f64, f64) -> f64) {
    sandbox.succeed("run problem.toml --set sampler.ess=20000");
    let along = |axis: usize| {
        (0..600).map(move |index| {
            sides[axis][0] + (sides[axis][1] - sides[axis][0]) * (f64::from(index) + 0.5) / 600.0
        })
    };
    let nodes: Vec<_> = along(0)
        .flat_map(|a| along(1).map(move |b| [a, b]))
        .map(|node| (node, log_density(node[0], node[1]).exp()))
        .collect();
    let summary = sandbox.summary("posterior.h5");
    for axis in 0..2 {
        let [mass, sum, squares] = [0, 1, 2]
            .map(|power| nodes.iter().map(|(node, weight)| weight * node[axis].powi(power)).sum::<f64>());
        let (found, sd) = (&summary["scalars"][axis], (squares / mass - (sum / mass).powi(2)).sqrt());
        assert_near(number(&found["mean"]), sum / mass, 4.0 * number(&found["mcse"]));
        assert_near(number(&found["sd"]), sd, 0.03 * sd);
    }
}

#[test]
fn skewed_posteriors_match_quadrature() {
    let data = [[-1.5, 0.0, 2.0], [-0.3, 0.0, 1.0], [0.4, 2.0, 3.0], [1.0, 4.0, 4.0]];
    let problem = |model: &str, prior: &str| {
        let sandbox = Sandbox::new(&format!(
            "model = {{ kind = 'glm', predictors = 'x', {model} }}\nprior = {{ scale = 2, {prior} }}\ndata.file = 'rows.csv'"
        ));
        sandbox.write_table("rows.csv", "x,y,n", data.map(Vec::from));
        sandbox
    };
    let total = |term: &dyn Fn(f64, f64, f64) -> f64, slope: f64, level: f64| {
        data.iter().map(|&[x, y, n]| term(slope * x + level, y, n)).sum::<f64>()
            - slope * slope / 8.0
            - level * level / 18.0
    };
    let sides = [[-10.0, 14.0], [-14.0, 10.0]];
    let logistic = problem("family = 'logistic', trials = 'n'", "intercept_sd = 3");
    assert_quadrature(&logistic, sides, |a, b| total(&|eta, y, n| y * eta - n * eta.exp().ln_1p(), a, b));
    let poisson = problem("family = 'poisson', exposure = 'n'", "intercept_sd = 3");
    assert_quadrature(&poisson, sides, |a, b| total(&|eta, y, n| y * eta - n * eta.exp(), a, b));
    let gaussian = problem("family = 'gaussian', intercept = false", "noise_scale = 1.5");
    assert_quadrature(&gaussian, [sides[0], [0.0, 10.0]], |a, sd| {
        total(&|eta, y, _| -(y - eta).powi(2) / (2.0 * sd * sd) - sd.ln(), a, 0.0) - sd * sd / 4.5
    });
}

#[test]
fn words_are_categories_and_the_default_prior_ignores_units() {
    let sandbox = Sandbox::new(
        "model = { kind = 'glm', family = 'gaussian', response = 'yield' }\ndata.file = 'rows.csv'",
    );
    let line = |row: i32| {
        let (year, soil) = (2000 + row / 2, row % 3);
        let value = 3e6
            + 500.0 * f64::from(year - 2000)
            + 4000.0 * f64::from(soil)
            + 10.0 * f64::from(row * row).sin();
        format!("plot{row};{year};{};{value:.1}\n", ["Clay", "loam", "Sand"][soil as usize]).replace('.', ",")
    };
    sandbox.write(
        "rows.csv",
        format!("name;year;soil;Yield (kg)\n{}", (0..60).rev().map(line).collect::<String>()),
    );
    sandbox.succeed("run problem.toml").says(&[
        "\"name\" is empty or holds labels",
        "soil=loam",
        "soil=Sand",
    ]);
    let summary = sandbox.summary("posterior.h5");
    for (index, truth) in [500.0, 4000.0, 8000.0].into_iter().enumerate() {
        assert_near(number(&summary["scalars"][index]["mean"]), truth, 8.0);
    }
    sandbox.write("new.csv", "soil,year\nsand,2010\n");
    assert_near(rows(&sandbox.succeed("predict posterior.h5 --at new.csv").stdout)[0][2], 3_013_000.0, 8.0);
    sandbox.write("new.csv", "soil,year\npeat,2010\n");
    sandbox.refuse("predict posterior.h5 --at new.csv").says(&["new.csv, line 2", "must be among"]);
}

#[test]
fn a_basis_follows_a_fast_wave_or_says_that_it_cannot() {
    let sandbox = Sandbox::new(
        "model = { kind = 'glm', family = 'gaussian' }\nprior.basis = 'neumann'\ndata.file = 'rows.csv'",
    );
    let row = |row: i32| {
        vec![
            f64::from(row),
            f64::from(row) / 600.0,
            (f64::from(row) / 10.0).sin() + 0.1 * f64::from(row * row).sin(),
        ]
    };
    sandbox.write_table("rows.csv", "ID,x,value", (0..600).map(row));
    sandbox
        .execute("map problem.toml --set prior.modes=8")
        .exits(UNTRUSTWORTHY)
        .says(&["FAIL residual_pattern", "\"ID\" is empty or holds labels"]);
    sandbox
        .execute("map problem.toml --force --set prior.basis=columns")
        .exits(UNTRUSTWORTHY)
        .says(&["not linear in \"x\""]);
    sandbox.succeed("map problem.toml --force");
    sandbox.write("points.csv", "x\n0.5\n");
    assert_near(
        rows(&sandbox.succeed("predict posterior.h5 --at points.csv").stdout)[0][1],
        30f64.sin(),
        0.1,
    );
}

#[test]
fn counts_must_suit_their_law() {
    let sandbox = Sandbox::new("model = { kind = 'glm', family = 'poisson' }\ndata.file = 'rows.csv'");
    sandbox.write_table(
        "rows.csv",
        "x,value",
        (0..80).map(|row| vec![f64::from(row), f64::from(row * row % 41)]),
    );
    sandbox.execute("run problem.toml").exits(UNTRUSTWORTHY).says(&["FAIL dispersion"]);
    sandbox
        .refuse("check problem.toml --set model.family=logistic")
        .says(&["rows.csv, line 4", "only 1 trial"]);
}

#[test]
#[ignore = "needs DRIFTWELL_EXTERNAL"]
fn external_regressions_have_their_reference_moments() {
    let folder = crate::external::external("posteriordb");
    let read =
        |name: String| serde_json::from_slice::<Value>(&std::fs::read(folder.join(name)).unwrap()).unwrap();
    for name in ["sblri", "sblrc"] {
        let sandbox = Sandbox::new(
            "model = { kind = 'glm', family = 'gaussian', intercept = false }\nprior = { scale = 10, noise_scale = 10 }\ndata.file = 'rows.csv'",
        );
        let data = read(format!("{name}.data.json"));
        let table = data["X"]
            .as_array()
            .unwrap()
            .iter()
            .zip(numbers(&data["y"]))
            .map(|(row, y)| [numbers(row), vec![y]].concat());
        sandbox.write_table("rows.csv", "a,b,c,d,e,y", table);
        sandbox.succeed("run problem.toml --set sampler.ess=40000");
        let summary = sandbox.summary("posterior.h5");
        for (moment, power) in [("mean_value", 1), ("mean_squared_value", 2)] {
            let reference = read(format!("{name}-blr.{moment}.json"));
            for (index, (expected, error)) in
                numbers(&reference[moment]).into_iter().zip(numbers(&reference["mcse_mean"])).enumerate()
            {
                let [mean, sd, mcse] =
                    ["mean", "sd", "mcse"].map(|key| number(&summary["scalars"][index][key]));
                let (found, error) =
                    (mean.powi(power) + f64::from(power - 1) * sd * sd, error.hypot(f64::from(power) * mcse));
                println!("{name} {moment}[{index}]: {:+.2} standard errors", (found - expected) / error);
                assert_near(found, expected, 4.0 * error);
            }
        }
    }
}

#[test]
fn a_column_far_from_zero_gives_the_least_squares_line() {
    let sandbox = Sandbox::new(
        "model = { kind = 'glm', family = 'gaussian' }\ndata = { file = 'rows.csv', noise = 0.7 }",
    );
    let seconds = || (-500..=500).map(|step| f64::from(step) / 16384.0);
    let value = |second: f64| 1.0 + 20.0 * second + (1e9 * second * second * second).sin();
    sandbox.write_table("rows.csv", "t,value", seconds().map(|second| vec![1.7e9 + second, value(second)]));
    let [products, squares] = [&value as &dyn Fn(f64) -> f64, &|second| second]
        .map(|other| seconds().map(|second| second * other(second)).sum::<f64>());
    let (slope, sd) = (products / squares, 0.7 / squares.sqrt());
    for command in ["map", "run"] {
        sandbox.succeed(&format!("{command} problem.toml --force"));
        let found = &sandbox.summary("posterior.h5")["scalars"];
        for (term, factor) in [(0, 1.0), (1, -1.7e9)] {
            assert_near(number(&found[term]["mean"]) / factor, slope, 0.15 * sd);
            assert_near(number(&found[term]["sd"]) / f64::abs(factor), sd, 0.1 * sd);
        }
    }
    // With a prior on the intercept at zero the column stays as it is, and only chains can give the sds.
    let line = "problem.toml --force --set prior.intercept_sd=1e12";
    sandbox.execute(&format!("map {line}")).exits(UNTRUSTWORTHY).says(&["rounding"]);
}
