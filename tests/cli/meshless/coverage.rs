//! Intervals hold truths that are drawn from the prior at their stated rate.

use super::{field, template};
use crate::posterior::numbers;

const SETS: usize = 100;

#[test]
#[ignore = "slow"]
fn calibration_of_the_models_without_a_mesh() {
    let basis =
        "--set model.predictors=x --set prior.basis=neumann --set model.bounds=[0,1] --set prior.modes=12";
    let cases = [
        ("smoothing", 201, "--set model.duration=4".to_owned()),
        ("lagrangian", 40, "--set prior.modes=12".into()),
        ("lagrangian", 40, "--set prior.modes=12 --set model.flow=stokes".into()),
        ("xray", 100, "--set prior.modes=11".into()),
        ("glm", 60, "--set prior.intercept_sd=1".into()),
        ("glm", 60, format!("--set prior.intercept_sd=1 --set model.family=poisson {basis}")),
        (
            "glm",
            60,
            format!("--set prior.intercept_sd=1 --set model.family=gaussian --set data.noise=0.3 {basis}"),
        ),
    ];
    for (kind, count, settings) in cases {
        let (sandbox, mut shares, mut trusted) = (template(kind), Vec::new(), 0);
        for seed in 1..=SETS {
            sandbox.succeed(&format!(
                "simulate problem.toml --force --count {count} {settings} --set sampler.seed={seed}"
            ));
            let outcome =
                sandbox.finish(&format!("run problem.toml --force {settings} --set sampler.ess=400"));
            trusted += usize::from(outcome.status == Some(0));
            let truth: serde_json::Value =
                serde_json::from_slice(&sandbox.bytes("observations.truth.json")).unwrap();
            let truths: Vec<_> = truth["readout"]["values"].as_array().unwrap().iter().map(numbers).collect();
            let (low, high) = (field(&sandbox, "q05"), field(&sandbox, "q95"));
            let holds = |&place: &usize| {
                (low[place]..high[place]).contains(&truths[place % truths.len()][place / truths.len()])
            };
            shares.push((0..low.len()).filter(holds).count() as f64 / low.len() as f64);
        }
        let [mean, sd, ..] = driftwell_diagnostics::describe_values(&mut shares);
        let error = sd / (SETS as f64).sqrt();
        println!(
            "{kind} {settings}: 90% intervals hold {:.1}% ± {:.1}; {trusted} of {SETS} are trustworthy",
            100.0 * mean,
            100.0 * error
        );
        assert!((mean - 0.9).abs() < 3.5 * error && trusted >= SETS * 9 / 10);
    }
}
