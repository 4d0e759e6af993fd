//! Problem files with their overrides and formulas. Whatever is accepted must be written and read back equal.
#![no_main]

use std::path::Path;

use driftwell_problem::{ByGroup, Formula, Given, Model, Problem};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = String::from_utf8_lossy(bytes);
    let mut parts = input.split("\n--set ");
    let text = parts.next().unwrap_or_default();
    let overrides: Vec<String> = parts.map(str::to_owned).collect();
    if let Ok(formula) = Formula::parse(text) {
        evaluate(&formula);
    }
    let Ok(problem) = Problem::parse(text, Path::new("case"), &overrides) else { return };
    let written = problem.to_toml();
    assert_eq!(Problem::parse(&written, Path::new(""), &[]).expect(&written), problem);
    let Problem::Pde(problem) = problem else { return };
    assert!(problem.unused_settings().iter().all(|sentence| sentence.ends_with('.')));
    problem.prior.background.iter().for_each(evaluate);
    problem.prior.backgrounds.iter().for_each(|(_, formula)| evaluate(formula));
    problem.data.iter().flat_map(|data| &data.region).for_each(evaluate);
    assert!(problem.coefficient_factor().is_normal());
    match &problem.model {
        Model::Schrodinger { boundary } => boundary.values().for_each(evaluate),
        Model::Darcy(model) => {
            model.flux.iter().chain([&model.source]).flat_map(ByGroup::values).for_each(evaluate);
            model.boundary.values().filter_map(Given::known).for_each(evaluate);
        }
        Model::Photoacoustic(model) => {
            model.scattering.iter().chain([&model.grueneisen]).flat_map(ByGroup::values).for_each(evaluate);
            model.illumination.iter().flat_map(ByGroup::values).filter_map(Given::known).for_each(evaluate);
        }
    }
});

/// A formula and its printed form must agree.
fn evaluate(formula: &Formula) {
    let printed = Formula::parse(&formula.to_string()).expect("a printed formula parses");
    for point in [[0.0; 3], [0.5, -2.0, 3.0], [1e308, -1e-308, -1.0]] {
        let (first, second) = (formula.evaluate(&point), printed.evaluate(&point));
        assert!(first == second || (first.is_nan() && second.is_nan()));
    }
}
