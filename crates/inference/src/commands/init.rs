//! A commented problem to start from, with simulated data.

use std::fs;
use std::path::{Path, PathBuf};

use driftwell_meshless::KINDS;
use driftwell_problem::Problem;

use super::{Output, simulate};
use crate::Error;
use crate::error::Result;

/// A problem of one kind, and the truth from which its data are simulated.
struct Template {
    kind: &'static str,
    problem: &'static str,
    truth: &'static str,
    count: usize,
    probes: &'static str,
}

/// One for each equation on a mesh.
const TEMPLATES: [Template; 3] = [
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

/// The kinds of model.
pub fn kinds() -> Vec<&'static str> {
    TEMPLATES.iter().map(|template| template.kind).chain(KINDS.iter().map(|kind| kind.name)).collect()
}

/// Writes a kind's problem and its data into a folder, which is made if need be, and gives the problem's path.
pub fn init(kind: &str, folder: &Path, force: bool) -> Result<PathBuf> {
    let meshless = KINDS.map(|kind| Template {
        kind: kind.name,
        problem: kind.template,
        truth: "",
        count: kind.template_rows,
        probes: "",
    });
    let Some(template) =
        TEMPLATES.iter().chain(&meshless).find(|template| template.kind.eq_ignore_ascii_case(kind))
    else {
        crate::error::refuse!("there is no kind {kind:?}; the kinds are {}", kinds().join(", "));
    };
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
    let coefficient = Vec::from_iter((!template.truth.is_empty()).then(|| template.truth.to_owned()));
    let origin = match (template.count, template.truth) {
        (0, _) => String::new(),
        (_, "") => "\n# The observations were simulated from a draw of the prior.\n".into(),
        (_, truth) => format!("\n# The observations were simulated, with the coefficient {truth}\n"),
    };
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(&problem, format!("{}{origin}", template.problem)))
        .and_then(|()| if template.probes.is_empty() { Ok(()) } else { fs::write(&probes, template.probes) })
        .map_err(|error| Error::Input(format!("{} cannot be written: {error}", folder.display())))?;
    if template.count > 0 {
        simulate(
            &Problem::load(&problem, &[])?,
            &coefficient,
            template.count,
            &Output { path: table, force },
        )?;
    }
    Ok(problem)
}
