//! A commented problem to start from, with simulated data.

use std::fs;
use std::path::{Path, PathBuf};

use driftwell_problem::Problem;

use super::{Output, simulate};
use crate::Error;
use crate::error::Result;

/// A problem of one kind, and the truth from which its data are simulated.
pub struct Template {
    /// The model's kind.
    pub kind: &'static str,
    problem: &'static str,
    truth: &'static str,
    count: usize,
    probes: &'static str,
}

/// One for each kind of model.
pub const TEMPLATES: [Template; 3] = [
    Template {
        kind: "schrodinger",
        problem: include_str!("templates/schrodinger.toml"),
        truth: "5*exp(sin(pi*x)*sin(pi*y)*(0.3 + cos(pi*x)))",
        count: 2000,
        probes: "x,y\n0.25,0.5\n0.75,0.5\n",
    },
    Template {
        kind: "darcy",
        problem: include_str!("templates/darcy.toml"),
        truth: "50*exp(sin(pi*x/1000)*sin(pi*y/800)*(0.2 + 1.4*cos(pi*y/800)))",
        count: 150,
        probes: "x,y\n500,200\n500,600\n",
    },
    Template {
        kind: "photoacoustic",
        problem: include_str!("templates/photoacoustic.toml"),
        truth: "0.015*exp(0.5*cos(pi*x/10)*cos(pi*y/20) - 0.3*cos(pi*y/10))",
        count: 1000,
        probes: "x,y\n10,5\n10,15\n",
    },
];

/// Writes the template's files into a folder, which is made if need be, and gives the problem's path.
pub fn init(template: &Template, folder: &Path, force: bool) -> Result<PathBuf> {
    let [problem, probes, table, truth] =
        ["problem.toml", "probes.csv", "observations.csv", "observations.truth.json"]
            .map(|name| folder.join(name));
    if let Some(taken) = [&problem, &probes, &table, &truth].into_iter().find(|path| !force && path.exists())
    {
        crate::error::refuse!(
            "{} already exists; name another folder, or replace it with --force",
            taken.display()
        );
    }
    let text = format!(
        "{}\n# The observations were simulated, with the coefficient {}\n",
        template.problem, template.truth
    );
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(&problem, text))
        .and_then(|()| fs::write(&probes, template.probes))
        .map_err(|error| Error::Input(format!("{} cannot be written: {error}", folder.display())))?;
    let coefficient = template.truth.parse().expect("a template's truth is a formula");
    simulate(&Problem::load(&problem, &[])?, &[coefficient], template.count, &Output { path: table, force })?;
    Ok(problem)
}
