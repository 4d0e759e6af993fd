//! Groundwater flow, in the units of a real aquifer.

use std::f64::consts::TAU;
use std::fs;
use std::path::Path;

use driftwell_diagnostics::quantiles;

use crate::external::external;
use crate::grid;
use crate::posterior::{assert_near, named, number};
use crate::predict::{column, covered};
use crate::sandbox::{Sandbox, rows};

fn sandbox(domain: &str, model: &str) -> Sandbox {
    Sandbox::new(&format!("[domain]\n{domain}\n[model]\nkind = 'darcy'\n{model}\n"))
}

#[track_caller]
fn assert_heads(
    sandbox: &Sandbox,
    conductivity: &str,
    points: &str,
    tolerance: f64,
    exact: impl Fn(&[f64]) -> f64,
) {
    sandbox.write("points.csv", points);
    let heads = column(
        &sandbox.succeed(&format!("forward problem.toml --at points.csv --coefficient {conductivity}")),
        "value",
    );
    assert_eq!(heads.len(), points.lines().count() - 1);
    heads.iter().zip(rows(points)).for_each(|(&head, point)| assert_near(head, exact(&point), tolerance));
}

#[test]
fn a_well_on_a_line_is_resolved_however_high_the_heads() {
    let model = "boundary.left = 1000\nflux.right = 2e-8\nwells = [{ at = 333, rate = -4e-8 }]";
    let exact = |p: &[f64]| 1000.0 + 2e-3 * ((p[0] - 333.0).abs() - 333.0);
    assert_heads(
        &sandbox("shape = 'box'\nsize = [1000]", model),
        "1e-5",
        "x\n100\n333\n340\n1000\n",
        1e-3,
        exact,
    );
}

#[test]
fn a_well_on_an_island_has_the_head_of_its_image() {
    let sandbox = sandbox(
        "shape = 'disk'\nradius = 1000\ncells = 64",
        "boundary = 1000\nsource = 1e-11\nwells = 'wells.csv'",
    );
    sandbox.write("wells.csv", "x,y,rate\n400,0,-1e-4\n");
    assert_heads(&sandbox, "1e-5", "x,y\n0,0\n-500,300\n600,150\n", 2e-4, |p| {
        let [to_well, to_image] = [400.0, 2500.0].map(|x| (p[0] - x).hypot(p[1]));
        1000.0
            + 1e-6 * (1e6 - p[0] * p[0] - p[1] * p[1]) / 4.0
            + 10.0 / TAU * (to_well / (0.4 * to_image)).ln()
    });
    sandbox.write("points.csv", "x,y\n400,0\n");
    sandbox.refuse("forward problem.toml --at points.csv --coefficient 1").says(&["(400, 0)", "model.wells"]);
}

#[test]
fn a_coarse_rectangle_resolves_the_cone_of_a_well() {
    let model =
        "boundary = { left = 0, right = 0, top = 0, bottom = 0 }\nwells = [{ at = [0.5, 0.5], rate = 1 }]";
    let sandbox = sandbox("shape = 'box'\nsize = [1, 1]\ncells = 24", model);
    // 0.53935 is the conformal radius of the unit square at its centre.
    assert_heads(&sandbox, "1", "x,y\n0.505,0.5\n0.5,0.48\n", 5e-4, |p| {
        (0.53935 / (p[0] - 0.5).hypot(p[1] - 0.5)).ln() / TAU
    });
}

#[test]
fn the_sides_of_a_polygon_are_numbered_as_given() {
    let corners = ["[612000, 5410000]", "[614000, 5410000]", "[614000, 5411000]", "[612000, 5411000]"];
    for (order, [west, east]) in [([0, 1, 2, 3], [4, 2]), ([0, 3, 2, 1], [1, 3]), ([3, 2, 1, 0], [4, 2])] {
        let domain = format!("shape = 'polygon'\nvertices = [{}]", order.map(|at| corners[at]).join(", "));
        let sandbox = sandbox(&domain, &format!("boundary.side{west} = 1000\nflux.side{east} = 1e-7"));
        let exact = |p: &[f64]| 1000.0 + 10.0 * (1.0 - ((612000.0 - p[0]) / 1000.0).exp());
        assert_heads(
            &sandbox,
            "1e-5*exp((x-612000)/1000)",
            "x,y\n612700,5410300\n614000,5411000\n",
            2e-4,
            exact,
        );
    }
}

#[test]
fn a_region_of_a_mesh_is_recharged() {
    let sandbox = sandbox("mesh = 'grid.msh'", "boundary.right = 5\nsource.west = 8");
    sandbox.write("grid.msh", grid::rectangle(grid::flat));
    let exact = |p: &[f64]| 6.0 - p[0] - 2.0 * (0.25 - p[0]).max(0.0).powi(2);
    assert_heads(&sandbox, "2", "x,y\n0.1,0.3\n0.6,0.7\n", 1e-8, exact);
}

#[test]
fn water_seeps_down_through_a_block() {
    let sandbox = sandbox(
        "shape = 'box'\nsize = [100, 80, 50]",
        "boundary.back = 1000\nflux.front = 1e-6\nsource = 2e-8",
    );
    let exact = |p: &[f64]| 1000.0 + 0.2 * p[2] - 1e-3 * p[2] * p[2];
    assert_heads(&sandbox, "1e-5", "x,y,z\n30,20,10\n90,70,50\n", 1e-5, exact);
}

#[test]
fn an_unknown_head_is_found_with_the_conductivity() {
    let model = "boundary.left = 'unknown'\nflux.right = 2e-8\nwells = [{ at = 333, rate = -4e-8 }]\n\
                 [data]\nfile = 'observations.csv'\nnoise = 0.005";
    let sandbox = sandbox("shape = 'box'\nsize = [1000]", model);
    sandbox.succeed("simulate problem.toml --count 60 --coefficient 1e-5*exp(sin(pi*x/500)) --set model.boundary.left=1000");
    sandbox.succeed("run problem.toml");
    sandbox.write("points.csv", "x\n0\n250\n750\n");
    let predicted = sandbox.succeed("predict posterior.h5 --at points.csv");
    for (name, row, truth, widest) in [
        ("state", 0, 1000.0, 0.05),
        ("coefficient", 1, 1e-5 * 1f64.exp(), 4e-6),
        ("coefficient", 2, 1e-5 / 1f64.exp(), 4e-7),
    ] {
        let [mean, sd] =
            ["mean", "sd"].map(|statistic| column(&predicted, &format!("{name}_{statistic}"))[row]);
        assert_near(mean, truth, 3.5 * sd);
        assert!(sd < widest, "the sd of the {name} is {sd}");
    }
}

#[cfg(unix)]
#[test]
fn the_tutorial_finds_the_gravel_and_the_heads() {
    const TRUTH: &str =
        "2e-3*exp(1.2*exp(-((x-614800)^2+(y-5412000)^2)/800^2)-exp(-((x-613300)^2+(y-5410900)^2)/700^2))";
    let (sandbox, outcomes) = crate::tutorials::follow("tutorial-groundwater.md", "aquifer");
    let summary = sandbox.summary("aquifer.h5");
    assert_eq!(summary["trustworthy"], true);
    assert!(number(&named(&summary["functionals"], "contrast")["probability"]) > 0.99);

    let at = "--at examples/aquifer/sites.csv";
    let heads = sandbox.succeed(&format!(
        "forward examples/aquifer/problem.toml {at} --coefficient {TRUTH} --set domain.cells=64"
    ));
    let lens = |p: &[f64], x: f64, y: f64, size: f64| (-((p[0] - x).hypot(p[1] - y) / size).powi(2)).exp();
    let truth = |p: &[f64]| {
        2e-3 * (1.2 * lens(p, 614800.0, 5412000.0, 800.0) - lens(p, 613300.0, 5410900.0, 700.0)).exp()
    };
    let truths = rows(&heads.stdout).into_iter().map(|row| [truth(&row), row[2]]);
    let predicted =
        outcomes.iter().find(|outcome| outcome.stdout.starts_with("x,y,coefficient_mean")).unwrap();
    for (row, truths) in truths.enumerate() {
        for ((name, truth), widest) in
            ["coefficient", "state"].into_iter().zip(truths).zip([0.4 * truths[0], 0.1])
        {
            let [mean, sd] =
                ["mean", "sd"].map(|statistic| column(predicted, &format!("{name}_{statistic}"))[row]);
            assert_near(mean, truth, 3.0 * sd);
            assert!(sd < widest, "the sd of the {name} is {sd}");
        }
    }
}

#[test]
#[ignore = "needs DRIFTWELL_EXTERNAL"]
fn external_wolfcamp_heads_are_predicted_from_the_other_wells() {
    const FOLDS: usize = 5;
    let problem = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/wolfcamp/problem.toml");
    let sandbox = Sandbox::new(&fs::read_to_string(problem).unwrap());
    let wells = rows(&fs::read_to_string(external("wolfcamp/wolfcamp.csv")).unwrap());
    let (mut inside, mut errors) = (0, Vec::new());
    for fold in 0..FOLDS {
        for (name, is_held_out) in [("kept.csv", false), ("held.csv", true)] {
            let part = wells.iter().enumerate().filter(|(row, _)| (row % FOLDS == fold) == is_held_out);
            sandbox.write_table(name, "x,y,value", part.map(|(_, well)| well.clone()));
        }
        sandbox.succeed("map problem.toml --force --set data.file=kept.csv");
        let predicted = sandbox.succeed("predict posterior.h5 --at held.csv");
        let heads: Vec<_> = sandbox.table("held.csv").iter().map(|well| well[2]).collect();
        let means = column(&predicted, "observation_mean");
        errors.extend(heads.iter().zip(means).map(|(head, mean)| (head - mean).abs()));
        inside += covered(&predicted, "observation", heads);
    }
    assert_near(inside as f64, 0.9 * 85.0, 2.0 * (85.0f64 * 0.9 * 0.1).sqrt());
    // A plane through the other wells has a median error of 53 m.
    let [median] = quantiles(&mut errors, [0.5]);
    assert!(median < 53.0, "the median error is {median} m");
}
