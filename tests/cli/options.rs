//! Each kind of prior, data and functional, through a whole run.

use std::f64::consts::{LN_2, PI, SQRT_2};

use crate::grid;
use crate::posterior::{Draws, assert_near, assert_same_law, bits, named, number};
use crate::sandbox::Sandbox;

const PROBES: [f64; 3] = [0.25, 0.5, 0.75];
/// So much noise that the posterior is the prior.
const NO_INFORMATION: &str = "--set data.noise=1000 --set sampler.ess=4000";

fn draws(sandbox: &Sandbox, name: &str) -> Draws {
    Draws::read(sandbox, "posterior.h5", name)
}

/// Requires the truth within the posterior's bulk, and the data to have told something.
#[track_caller]
fn assert_recovers(draws: &Draws, truths: &[f64]) {
    assert_eq!(draws.columns, truths.len());
    for (column, &truth) in truths.iter().enumerate() {
        let estimate = draws.estimate(column);
        assert_near(estimate.mean, truth, 4.0 * estimate.sd);
        assert!(estimate.sd < 0.2 * truth, "the sd is {} at a truth of {truth}", estimate.sd);
    }
}

#[test]
fn each_basis_recovers_a_coefficient_that_it_can_hold() {
    for (coefficient, settings, truths) in [
        ("4*exp(0.5*sin(2*pi*x))", "--set prior.basis=dirichlet", [0.5f64, 0.0, -0.5].map(|f| 4.0 * f.exp())),
        ("4*exp(cos(pi*x)/sqrt(2))", "--set prior.basis=neumann", [0.5f64, 0.0, -0.5].map(|f| 4.0 * f.exp())),
        ("if(x<1/3,3,if(x<2/3,7,5))", "--set prior.blocks=[3] --set prior.modes=", [3.0, 7.0, 5.0]),
    ] {
        let sandbox = Sandbox::interval(coefficient);
        sandbox.succeed(&format!("run problem.toml {settings}"));
        assert_recovers(&draws(&sandbox, "probe"), &truths);
    }
}

#[test]
fn softplus_links_the_modes_to_the_probes() {
    let sandbox = Sandbox::small();
    sandbox.succeed("run problem.toml --set prior.link=softplus");
    let (theta, probes) = (draws(&sandbox, "theta"), draws(&sandbox, "probe"));
    assert_recovers(&probes, &PROBES.map(|x| 4.0 * (0.5 * (PI * x).sin()).exp()));
    for (theta, probes) in theta.values.chunks(6).zip(probes.values.chunks(3)) {
        for (x, &probe) in PROBES.iter().zip(probes) {
            let field: f64 =
                (1..).zip(theta).map(|(k, theta)| theta * SQRT_2 * (f64::from(k) * PI * x).sin()).sum();
            assert_near(probe, 4.0 * field.exp().ln_1p() / LN_2, 1e-9);
        }
    }
}

#[test]
fn without_information_each_mode_has_its_documented_prior() {
    let sandbox = Sandbox::small();
    // N^(−d/(2α+d)) λ^(−α) is the theory's variance, here with N = 200, d = 1, α = 2 and λ = (πk)².
    let theory = 200f64.powf(-0.1) / (PI * PI);
    for (settings, sds) in [
        ("--set prior.smoothness=1", [1.0, 2.0, 3.0].map(|k| 0.5 / k)),
        ("--set prior.basis=neumann", [0.0, 1.0, 2.0].map(|k| 0.5 / (1.0 + k * k))),
        ("--set prior.blocks=[3]", [0.5; 3]),
        ("--set prior.scale=theory", [1.0, 2.0, 3.0].map(|k| theory / (k * k))),
    ] {
        sandbox.finish(&format!("run problem.toml --force {NO_INFORMATION} {settings}"));
        let theta = draws(&sandbox, "theta");
        for (mode, sd) in sds.into_iter().enumerate() {
            let estimate = theta.estimate(mode);
            assert_near(estimate.mean, 0.0, 4.0 * estimate.mcse);
            assert_near(estimate.sd, sd, 4.0 * sd / estimate.ess().sqrt());
        }
    }
}

#[test]
fn without_information_an_unknown_scale_is_log_normal() {
    let sandbox = Sandbox::small();
    sandbox.finish(&format!("run problem.toml {NO_INFORMATION} --set prior.scale=unknown"));
    let mut scale = draws(&sandbox, "scale");
    scale.values.iter_mut().for_each(|value| *value = value.ln());
    let estimate = scale.estimate(0);
    assert_near(estimate.mean, 0.0, 4.0 * estimate.mcse);
    assert_near(estimate.sd, 1.0, 4.0 / estimate.ess().sqrt());
}

#[test]
fn an_unknown_background_is_found() {
    let sandbox = Sandbox::interval("11");
    sandbox.succeed("run problem.toml --set prior.background=unknown --set prior.scale=0.05");
    assert_recovers(&draws(&sandbox, "background"), &[11.0]);
    assert_recovers(&draws(&sandbox, "probe"), &[11.0; 3]);
}

#[test]
fn a_row_with_half_the_sd_counts_as_four_rows() {
    let sandbox = Sandbox::small();
    let rows = sandbox.table("observations.csv");
    let is_precise = |row: &[f64]| row[0] < 0.5;
    let weighted = rows.iter().map(|row| vec![row[0], row[1], if is_precise(row) { 0.01 } else { 0.02 }]);
    sandbox.write_table("weighted.csv", "x,value,sd", weighted);
    let repeated = rows.iter().flat_map(|row| vec![row.clone(); if is_precise(row) { 4 } else { 1 }]);
    sandbox.write_table("repeated.csv", "x,value", repeated);
    sandbox.finish("run problem.toml -o weighted.h5 --set data.file=weighted.csv --set data.noise=");
    sandbox.finish("run problem.toml -o repeated.h5 --set data.file=repeated.csv --set data.noise=0.02");
    let files = ["weighted.h5", "repeated.h5"];
    let [weighted, repeated] = files.map(|file| Draws::read(&sandbox, file, "probe"));
    assert_same_law(&weighted, &repeated);
    let [weighted, repeated] = files.map(|file| sandbox.open(file).read::<f64>("field", "map").unwrap());
    weighted.iter().zip(repeated).for_each(|(&weighted, repeated)| assert_near(weighted, repeated, 1e-3));
    sandbox.succeed("check problem.toml --set data.file=weighted.csv").says(&["data.noise has no effect"]);
}

#[test]
fn a_functional_is_the_mean_of_dense_probes() {
    let sandbox = Sandbox::small();
    sandbox.write_table("probes.csv", "x", (0..100).map(|at| vec![(f64::from(at) + 0.5) / 100.0]));
    sandbox.succeed(
        "run problem.toml --set functional=[{name='all'},{name='step',region='x<0.3',minus='x>0.5'}]",
    );
    let [probes, all, step] = ["probe", "all", "step"].map(|name| draws(&sandbox, name).values);
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    for (draw, probes) in probes.chunks(100).enumerate() {
        assert_near(all[draw], mean(probes), 1e-3);
        assert_near(step[draw], mean(&probes[..30]) - mean(&probes[50..]), 2e-3);
    }
}

#[test]
fn regions_give_their_values_their_contrast_and_its_probability() {
    let sandbox = Sandbox::new(
        "domain = { mesh = 'mesh.msh' }
         model = { kind = 'schrodinger', boundary = 1 }
         prior = { basis = 'regions', background = 4, scale = 1 }
         data = { file = 'observations.csv', noise = 0.02 }
         output = { probes = 'probes.csv' }
         functional = [{ name = 'all' }, { name = 'contrast', region = 'west', minus = 'east', threshold = 5 }]",
    );
    sandbox.write("mesh.msh", grid::rectangle(grid::flat));
    sandbox.write("probes.csv", "x,y\n0.1,0.4\n0.7,0.3\n");
    sandbox.succeed("simulate problem.toml --count 300 --coefficient if(x<0.25,8,3)");
    sandbox.succeed("run problem.toml");
    let [probes, all, contrast] = ["probe", "all", "contrast"].map(|name| draws(&sandbox, name));
    assert_recovers(&probes, &[8.0, 3.0]);
    for (draw, values) in probes.values.chunks(2).enumerate() {
        assert_near(all.values[draw], 0.25 * values[0] + 0.75 * values[1], 1e-9);
        assert_near(contrast.values[draw], values[0] - values[1], 1e-9);
    }
    let share =
        contrast.values.iter().filter(|&&value| value > 5.0).count() as f64 / contrast.values.len() as f64;
    let summary = sandbox.summary("posterior.h5");
    assert_near(number(&named(&summary["functionals"], "contrast")["probability"]), share, 1e-12);
}

#[test]
fn an_image_gives_the_draws_of_the_same_rows_in_a_table() {
    let sandbox = Sandbox::new(
        "domain = { shape = 'box', size = [1, 0.5], cells = 8 }
         model = { kind = 'schrodinger', boundary = '1 + x' }
         prior = { modes = 4, background = 4, scale = 0.5 }
         data = { file = 'rows.csv', noise = 0.01 }
         sampler = { draws = 20 }
         output = { probes = 'centres.csv' }",
    );
    let centre = |index: i32| (f64::from(index) + 0.5) / 16.0;
    sandbox.write_table("centres.csv", "x,y", (0..128).map(|at| vec![centre(at % 16), centre(at / 16)]));
    sandbox.write(
        "rows.csv",
        sandbox.succeed("forward problem.toml --coefficient 4+9*x*y --at centres.csv").stdout,
    );
    let header = format!("{:117}\n", "{'descr': '<f8', 'fortran_order': False, 'shape': (8, 16), }");
    let values: Vec<_> = sandbox.table("rows.csv").iter().flat_map(|row| row[2].to_le_bytes()).collect();
    sandbox.write("image.npy", [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), &values].concat());
    sandbox.finish("run problem.toml -o rows.h5");
    let image = "--set data.file=image.npy --set data.spacing=0.0625";
    sandbox.finish(&format!("run problem.toml -o image.h5 {image} --set data.axes=yx"));
    assert!(bits(&sandbox, "rows.h5") == bits(&sandbox, "image.h5"));
    sandbox.refuse(&format!("check problem.toml {image} --set data.axes=xy")).says(&["outside the domain"]);
}
