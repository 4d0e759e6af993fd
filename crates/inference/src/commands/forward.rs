//! The signal for a known coefficient.

use std::path::Path;

use driftwell_diagnostics::quantiles;
use driftwell_fem::{Point, Space, distance};
use driftwell_meshless::{Kind, Places, Synthetic, Table};
use driftwell_models::{Diffusion, Forward};
use driftwell_problem::{Formula, PdeProblem, Problem};
use faer::MatRef;

use crate::Error;
use crate::case::read_table;
use crate::error::{Result, refuse};
use crate::setup::{Setup, channel_columns, chromophores, read_points};

/// The error, over the largest value or the range of heads, at which refinement stops.
const TOLERANCE: f64 = 1e-5;
/// The most that the error of simulated data could move a posterior mean, in sds.
const MOST_SHIFT: f64 = 0.3;
/// Cells along a shape where refinement starts, and the most nodes that it goes to, by dimension.
const FIRST_CELLS: [usize; 3] = [16, 8, 6];
const MOST_NODES: [f64; 3] = [3e5, 1.2e6, 1.2e6];

/// A table of numbers.
#[derive(Clone, Debug)]
pub struct Rows {
    /// The name of each column.
    pub header: Vec<String>,
    /// The rows.
    pub values: Vec<Vec<f64>>,
}

impl Rows {
    pub(super) fn of(Table { frame, .. }: &Table) -> Self {
        let row = |row: usize| frame.columns.iter().map(|series| series.values[row]).collect();
        Self {
            header: frame.columns.iter().map(|series| series.name.clone()).collect(),
            values: (0..frame.lines.len()).map(row).collect(),
        }
    }

    /// Sites with some numbers for each, under their own headings.
    pub(super) fn at_sites(
        axes: Vec<String>,
        sites: MatRef<'_, f64>,
        columns: &[(String, Vec<f64>)],
    ) -> Self {
        let row = |site: usize| {
            sites.row(site).iter().copied().chain(columns.iter().map(|column| column.1[site])).collect()
        };
        Self {
            header: axes.into_iter().chain(columns.iter().map(|column| column.0.clone())).collect(),
            values: (0..sites.nrows()).map(row).collect(),
        }
    }

    /// Writes comma-separated values.
    pub fn write(self, out: impl std::io::Write) -> std::io::Result<()> {
        let header: Vec<_> = self.header.iter().map(String::as_str).collect();
        driftwell_formats::table::write(out, &header, self.values.into_iter())
    }
}

/// The signal at each point of a table, for one formula for each field. With no resolution in the problem, it
/// refines until the values settle.
pub fn forward(problem: &Problem, coefficient: &[String], at: &Path) -> Result<Rows> {
    match problem {
        Problem::Pde(problem) => on_mesh(problem, &parse_coefficient(coefficient)?, at),
        Problem::Meshless(problem) => {
            let design = read_table(at, Kind::of(problem).header)?;
            Ok(Rows::of(&Synthetic::new(problem, coefficient, Places::At(&design))?.table))
        }
    }
}

pub(super) fn parse_coefficient(texts: &[String]) -> Result<Vec<Formula>> {
    texts
        .iter()
        .map(|text| text.parse().map_err(|error| Error::Input(format!("--coefficient: {error}"))))
        .collect()
}

fn on_mesh(problem: &PdeProblem, coefficient: &[Formula], at: &Path) -> Result<Rows> {
    let mut setup = Setup::new(problem)?;
    require_known_equation(&setup)?;
    let points = read_points(&mut setup, at)?;
    if let Some(point) = near_wells(&setup, &points, 1e-6 * setup.domain.extent()).next() {
        refuse!(
            "{}: the point {} is at one of model.wells, where the head of a point source is infinite; move it out to the \
             well's radius",
            at.display(),
            setup.domain.describe(point)
        );
    }
    let fields = known_fields(&setup, coefficient)?;
    let values = match setup.domain.fixed {
        Some(resolution) => Forward::solve(setup.space(resolution, 0)?, setup.equation.clone(), &fields)
            .map_err(unsolvable)?
            .at(&points),
        None => settled_values(&setup, &fields, &points, None)?,
    };
    Ok(rows(&setup, &points, vec!["value".into()], values.into_iter().map(|value| vec![value])))
}

/// The points within reach of a well's singularity, of which there is none in one dimension.
pub(super) fn near_wells<'a>(
    setup: &'a Setup,
    points: &'a [Point],
    reach: f64,
) -> impl Iterator<Item = &'a Point> {
    let wells = &setup.equation.sources[0].wells;
    points.iter().filter(move |point| {
        setup.domain.dimension() > 1 && wells.iter().any(|well| distance(&well.0, point) < reach)
    })
}

/// For each channel and point in turn: the coordinates, the named values, and the light and the wavelength
/// where there are several.
pub(super) fn rows(
    setup: &Setup,
    points: &[Point],
    names: Vec<String>,
    values: impl Iterator<Item = Vec<f64>>,
) -> Rows {
    let (coordinates, channels) = (setup.domain.coordinates(), channel_columns(&setup.problem));
    let row = |(index, values): (usize, Vec<f64>)| {
        let place = setup.domain.lift(&points[index % points.len()]).into_iter().take(coordinates);
        place.chain(values).chain(channels.iter().map(|column| column.1[index / points.len()])).collect()
    };
    let axes = ["x", "y", "z"].into_iter().take(coordinates).map(String::from);
    Rows {
        header: axes.chain(names).chain(channels.iter().map(|column| column.0.into())).collect(),
        values: values.enumerate().map(row).collect(),
    }
}

pub(super) fn require_known_equation(setup: &Setup) -> Result<()> {
    let equation = &setup.equation;
    let key = match (equation.gain_index(), equation.offset_index()) {
        _ if equation.parameters() == 0 => return Ok(()),
        (Some(_), _) => "model.gain",
        (_, Some(_)) => "model.offset",
        _ => setup.boundary_key(),
    };
    refuse!("{key} is unknown, and a solution needs its value; give one with --set {key}=VALUE")
}

/// The formulas at many points, once they are seen to be fit for the whole domain.
pub(crate) fn known_fields(
    setup: &Setup,
    formulas: &[Formula],
) -> Result<impl Fn(&[Point]) -> Vec<Vec<f64>> + use<>> {
    let names: Vec<_> = chromophores(&setup.problem).iter().map(|column| &column.0).collect();
    match (formulas.len(), names.len()) {
        (1, 0) => {}
        (_, 0) => refuse!("give --coefficient once"),
        (given, wanted) if given != wanted => {
            refuse!("give --coefficient once for each chromophore's concentration, in the order {names:?}")
        }
        _ => {}
    }
    let functions = formulas
        .iter()
        .map(|formula| setup.domain.function(formula, "--coefficient"))
        .collect::<Result<Vec<_>>>()?;
    let space = Space::new(setup.domain.outline().clone(), 2);
    let (least, wanted) = match setup.equation.diffusion {
        Diffusion::Constant(_) => (f64::MIN, "finite"),
        Diffusion::Coefficient => (f64::MIN_POSITIVE, "positive and finite"),
        Diffusion::Optical { .. } => (0.0, "finite and not negative"),
    };
    for point in space.quadrature_points(&driftwell_fem::Rule::gauss(space.element())) {
        if let Some(value) = functions
            .iter()
            .map(|function| function(&point))
            .find(|value| !(least..=f64::MAX).contains(value))
        {
            refuse!(
                "--coefficient is {value} at {}; it must be {wanted} on the whole domain",
                setup.domain.describe(&point)
            );
        }
    }
    Ok(move |points: &[Point]| {
        functions.iter().map(|function| points.iter().map(|point| function(point)).collect()).collect()
    })
}

fn unsolvable(error: driftwell_models::Unsolvable) -> Error {
    Error::Input(format!("{error}; the coefficient must be finite, and not far below zero"))
}

/// The signal at some points, on meshes that are halved until its error is under the tolerance, or is
/// lost in the noise whose `sd` at each value is given. The last is finer than any resolution that the problem fixes.
pub(super) fn settled_values(
    setup: &Setup,
    fields: &dyn Fn(&[Point]) -> Vec<Vec<f64>>,
    points: &[Point],
    sd: Option<&dyn Fn(f64) -> f64>,
) -> Result<Vec<f64>> {
    let (domain, order) = (&setup.domain, 2);
    let mut resolution = if domain.is_shape() { FIRST_CELLS[domain.dimension() - 1] } else { 0 };
    // The same check on formulas and memory as a fit makes.
    let mut mesh = setup.space(resolution, 0)?.mesh().clone();
    let mut solution = Forward::solve(Space::new(mesh.clone(), order).into(), setup.equation.clone(), fields)
        .map_err(unsolvable)?;
    // The greatest error, and the length of the errors in sds, which bounds their shift of any posterior mean.
    let (mut values, mut errors, mut last_changes) = (solution.at(points), [f64::NAN; 2], [f64::NAN; 2]);
    // The zero of heads is arbitrary.
    let range = matches!(setup.equation.diffusion, Diffusion::Coefficient).then(|| {
        let [low, high] = quantiles(&mut solution.at(Space::new(mesh.clone(), order).points()), [0.0, 1.0]);
        (high - low).max(1e-6 * high.abs())
    });
    loop {
        let is_finer = domain.fixed.is_none_or(|fixed| resolution > fixed);
        let size = range.unwrap_or_else(|| values.iter().fold(0.0, |most, value| value.abs().max(most)));
        if is_finer && (errors[0] <= TOLERANCE * size || errors[1] <= MOST_SHIFT) {
            return Ok(values);
        }
        resolution = domain.finer(resolution, 2.0);
        if domain.nodes(resolution, order) > MOST_NODES[domain.dimension() - 1] {
            log::warn!(
                "the values had not settled on the finest mesh that is chosen unasked: their error is about {:.1e}",
                errors[0]
            );
            return Ok(values);
        }
        // A polygon's own meshes are graded towards its corners, and a refinement of one is not.
        mesh = if domain.is_shape() { domain.mesh(resolution)? } else { mesh.refined().into() };
        solution.refine(Space::new(mesh.clone(), order).into()).map_err(unsolvable)?;
        let coarser = std::mem::replace(&mut values, solution.at(points));
        let changes = || values.iter().zip(&coarser).map(|(&fine, coarse)| (fine, (fine - coarse).abs()));
        let changes = [
            changes().fold(0.0, |most, (_, change)| change.max(most)),
            sd.map_or(f64::NAN, |sd| {
                changes().map(|(value, change)| (change / sd(value)).powi(2)).sum::<f64>().sqrt()
            }),
        ];
        // What is left is the sum of the later changes, taken to shrink as the last did, and at best by a fifth.
        let left = |change: f64, last: f64| {
            let rate = if last > 0.0 { (change / last).clamp(0.2, 0.75) } else { 0.5 };
            change * rate / (1.0 - rate)
        };
        (errors, last_changes) = ([0, 1].map(|norm| left(changes[norm], last_changes[norm])), changes);
    }
}
