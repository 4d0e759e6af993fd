//! Images of absorbed energy, from their files to the answer.

use serde_json::Value;

use crate::external::external;
use crate::posterior::{assert_near, failed_checks, named, number};
use crate::sandbox::{Sandbox, UNTRUSTWORTHY, rows};

const DISK: &str = r#"
units = { length = "mm" }
domain = { shape = "disk", radius = 10.0 }
model = { kind = "photoacoustic", scattering = 1.0, refractive_index = 1.37, illumination = ["1"] }
prior = { blocks = [1, 1], background = 0.02, scale = 1.0 }
data = { file = "observations.csv", relative_noise = 0.02 }
output = { probes = "probes.csv" }
"#;

/// Iₙ(x), by its series.
fn bessel(order: i32, x: f64) -> f64 {
    let terms = (1..60).scan((x / 2.0).powi(order), |term, k| {
        *term *= x * x / 4.0 / f64::from(k * (k + order));
        Some(*term)
    });
    (x / 2.0).powi(order) + terms.sum::<f64>()
}

/// μφ in the problem's disk, at a distance from its centre.
fn absorbed(absorption: f64, distance: f64) -> f64 {
    let kappa = 1.0 / (3.0 * (absorption + 1.0));
    let k = (absorption / kappa).sqrt();
    absorption * bessel(0, k * distance)
        / (bessel(0, 10.0 * k) + 2.0 * 2.759 * kappa * k * bessel(1, 10.0 * k))
}

fn disk() -> Sandbox {
    let sandbox = Sandbox::new(DISK);
    sandbox.write("probes.csv", "x,y\n0,0\n3,-4\n-9.5,0\n");
    sandbox
}

/// The same with 600 observations of a constant absorption.
fn observed_disk(absorption: f64, settings: &str) -> Sandbox {
    let sandbox = disk();
    sandbox.succeed(&format!("simulate problem.toml --count 600 --coefficient {absorption} {settings}"));
    sandbox
}

#[track_caller]
fn assert_holds(estimate: &Value, truth: f64) {
    assert_near(number(&estimate["mean"]), truth, 4.0 * number(&estimate["sd"]));
}

#[test]
fn forward_is_the_bessel_solution_in_either_unit() {
    let per_cm = "--coefficient 0.3 --set units.coefficient=1/cm --set model.scattering=10";
    for settings in ["--coefficient 0.03", per_cm] {
        let table = rows(&disk().succeed(&format!("forward problem.toml --at probes.csv {settings}")).stdout);
        assert_eq!(table.len(), 3);
        for row in table {
            assert_near(row[2] / absorbed(0.03, row[0].hypot(row[1])), 1.0, 1e-4);
        }
    }
}

#[test]
fn gain_and_offset_are_found_with_the_absorption() {
    let sandbox = observed_disk(0.03, "--set model.gain=400 --set model.offset=1.5");
    sandbox.succeed(
        "run problem.toml --set model.gain=unknown --set model.offset=unknown --set sampler.ess=200",
    );
    let summary = sandbox.summary("posterior.h5");
    assert_holds(&summary["probes"][0], 0.03);
    assert_holds(named(&summary["scalars"], "gain"), 400.0);
    assert_holds(named(&summary["scalars"], "offset"), 1.5);
    assert!(number(&summary["probes"][0]["sd"]) < 0.003);
}

#[test]
fn an_unknown_light_is_taken_up_by_its_modes() {
    let sandbox = observed_disk(0.03, "--set model.illumination=50*exp(x/10-(y/15)^2)");
    sandbox.succeed("run problem.toml --set model.illumination=unknown --set sampler.ess=200");
    let absorption = &sandbox.summary("posterior.h5")["probes"][0];
    assert_holds(absorption, 0.03);
    assert!(number(&absorption["sd"]) < 0.001);
}

#[test]
fn two_lights_in_a_solid() {
    let sandbox = disk();
    let solid = "--set domain.shape=box --set domain.size=[12,12,12] --set prior.blocks=[2,1,1] \
                 --set model.illumination=[\"exp(-x/4)\",\"exp(-z/4)\"] --set data.relative_noise=0.1";
    sandbox.write("probes.csv", "x,y,z\n3,6,6\n9,6,6\n");
    sandbox.succeed(&format!("simulate problem.toml --count 100 --coefficient 0.01+0.02*(x>6) {solid}"));
    sandbox.succeed(&format!("map problem.toml {solid}"));
    let summary = sandbox.summary("posterior.h5");
    assert_holds(&summary["probes"][0], 0.01);
    assert_holds(&summary["probes"][1], 0.03);
}

#[test]
fn a_medium_that_hardly_scatters_is_not_trusted() {
    let weak = "--set model.scattering=0.05";
    let sandbox = observed_disk(0.04, weak);
    sandbox.execute(&format!("map problem.toml {weak}")).exits(UNTRUSTWORTHY).says(&["does not hold"]);
    assert_eq!(failed_checks(&sandbox.summary("posterior.h5")), ["diffusion"]);
}

#[test]
fn chromophores_with_one_spectrum_are_not_told_apart() {
    let spectra = "--set model.wavelengths=[700,800] --set model.extinction={a=[1,2],b=[2,4]} --set prior.background=0.005";
    let sandbox = disk();
    sandbox.succeed(&format!("simulate problem.toml --count 100 {spectra}"));
    sandbox
        .execute(&format!("map problem.toml {spectra}"))
        .exits(UNTRUSTWORTHY)
        .says(&["cannot be told apart"]);
}

#[cfg(unix)]
#[test]
fn the_tutorial_finds_the_saturation() {
    let (sandbox, _) = crate::tutorials::follow("tutorial-photoacoustics.md", "oximetry");
    let summary = sandbox.summary("oximetry.h5");
    let probes = summary["probes"].as_array().unwrap().iter().filter(|probe| probe["of"] == "saturation");
    assert_eq!(probes.clone().count(), 3);
    probes.zip([0.95, 0.6, 0.7]).for_each(|(probe, truth)| assert_holds(probe, truth));
    assert_holds(named(&summary["scalars"], "gain"), 2500.0);

    // The artery is centred in the pixel of row 15 and column 11, and the vein in that of row 23 and column 28.
    let image: Vec<f64> = sandbox.open("oximetry.h5").read("image", "mean_saturation").unwrap();
    assert_near(image[15 * 40 + 11], 0.95, 0.02);
    assert_near(image[23 * 40 + 28], 0.6, 0.03);
}

#[test]
#[ignore = "needs DRIFTWELL_EXTERNAL"]
fn the_external_phantoms_are_fitted_to_a_fifth() {
    let problem = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/phantom/problem.toml");
    // The absorption and the reduced scattering per mm, from each file's `mua` and `mus`.
    let phantoms = [
        ("T.5.1", 0.00827, 0.791),
        ("T.5.4", 0.0344, 1.128),
        ("T.5.5", 0.0514, 0.736),
        ("T.5.7", 0.00934, 1.173),
        ("T.5.13", 0.1108, 0.977),
    ];
    for (name, absorption, scattering) in phantoms {
        let (sandbox, file) = (Sandbox::new(""), external(&format!("phantoms/{name}.npz")));
        sandbox.finish(&format!(
            "map {problem} --set data.file={} --set model.scattering={scattering}",
            file.display()
        ));
        let found = &sandbox.summary("posterior.h5")["probes"][0];
        println!("{name}: {} ± {}, for {absorption}", found["mean"], found["sd"]);
        assert_near(number(&found["mean"]) / absorption, 1.0, 0.2);
    }
}
