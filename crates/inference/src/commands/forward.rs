//! The state for a known coefficient.

use std::path::Path;

use driftwell_fem::{Point, Space};
use driftwell_models::Forward;
use driftwell_problem::{Formula, Problem};

use crate::Error;
use crate::error::{Result, refuse};
use crate::setup::{Setup, read_points};

/// The error, over the largest value, at which refinement stops.
const TOLERANCE: f64 = 1e-5;
/// Cells along a shape where refinement starts, and the most nodes that it goes to, by dimension.
const FIRST_CELLS: [usize; 3] = [16, 8, 6];
const MOST_NODES: [f64; 3] = [3e5, 1.2e6, 1.2e6];

/// The names of the columns, and for each point of a table its coordinates and the state there. With no
/// resolution in the problem, it refines until the values settle.
pub fn forward(
    problem: &Problem,
    coefficient: &Formula,
    at: &Path,
) -> Result<(Vec<&'static str>, Vec<Vec<f64>>)> {
    let mut setup = Setup::new(problem)?;
    let points = read_points(&mut setup, at)?;
    let coefficient = known_coefficient(&setup, coefficient)?;
    let values = match setup.domain.fixed {
        Some(resolution) => Forward::solve(setup.space(resolution, 0)?, setup.boundary.clone(), &coefficient)
            .map_err(unsolvable)?
            .at(&points),
        None => settled_values(&setup, &coefficient, &points, 0.0)?,
    };
    Ok(rows(&setup, &points, values))
}

pub(super) fn rows(setup: &Setup, points: &[Point], values: Vec<f64>) -> (Vec<&'static str>, Vec<Vec<f64>>) {
    let coordinates = setup.domain.coordinates();
    let rows = points
        .iter()
        .zip(values)
        .map(|(point, value)| [&setup.domain.lift(point)[..coordinates], &[value]].concat());
    ([&["x", "y", "z"][..coordinates], &["value"]].concat(), rows.collect())
}

/// The formula at many points, once it is seen to be finite on the domain.
pub(super) fn known_coefficient(
    setup: &Setup,
    formula: &Formula,
) -> Result<impl Fn(&[Point]) -> Vec<f64> + use<>> {
    let function = setup.domain.function(formula, "--coefficient")?;
    let space = Space::new(setup.domain.outline().clone(), 2);
    if let Some(point) = space
        .quadrature_points(&driftwell_fem::Rule::gauss(space.element()))
        .iter()
        .find(|point| !function(point).is_finite())
    {
        refuse!(
            "--coefficient is {} at {}; it must be finite on the whole domain",
            function(point),
            setup.domain.describe(point)
        );
    }
    Ok(move |points: &[Point]| points.iter().map(|point| function(point)).collect())
}

fn unsolvable(error: driftwell_models::Unsolvable) -> Error {
    Error::Input(format!("{error}; the coefficient must be finite, and not far below zero"))
}

/// The state at some points, on meshes that are halved until its error is under the tolerance or else
/// under `good_enough`. The last is finer than any resolution that the problem fixes.
pub(super) fn settled_values(
    setup: &Setup,
    coefficient: &dyn Fn(&[Point]) -> Vec<f64>,
    points: &[Point],
    good_enough: f64,
) -> Result<Vec<f64>> {
    let (domain, order) = (&setup.domain, 2);
    let mut resolution = if domain.is_shape() { FIRST_CELLS[domain.dimension() - 1] } else { 0 };
    // The same check on formulas and memory as a fit makes.
    let mut mesh = setup.space(resolution, 0)?.mesh().clone();
    let mut solution =
        Forward::solve(Space::new(mesh.clone(), order).into(), setup.boundary.clone(), coefficient)
            .map_err(unsolvable)?;
    let (mut values, mut error, mut last_change) = (solution.at(points), f64::NAN, f64::NAN);
    loop {
        let is_finer = domain.fixed.is_none_or(|fixed| resolution > fixed);
        let size = values.iter().fold(0.0, |most, value| value.abs().max(most));
        if is_finer && error <= good_enough.max(TOLERANCE * size) {
            return Ok(values);
        }
        resolution = domain.finer(resolution, 2.0);
        if domain.nodes(resolution, order) > MOST_NODES[domain.dimension() - 1] {
            log::warn!(
                "the values had not settled on the finest mesh that is chosen unasked: their error is about {error:.1e}"
            );
            return Ok(values);
        }
        // A polygon's own meshes are graded towards its corners, and a refinement of one is not.
        mesh = if domain.is_shape() { domain.mesh(resolution)? } else { mesh.refined().into() };
        solution.refine(Space::new(mesh.clone(), order).into(), coefficient).map_err(unsolvable)?;
        let coarser = std::mem::replace(&mut values, solution.at(points));
        let change =
            values.iter().zip(coarser).fold(0.0, |most, (fine, coarse)| (fine - coarse).abs().max(most));
        // What is left is the sum of the later changes, taken to shrink as the last did, and at best by a fifth.
        let rate = if last_change > 0.0 { (change / last_change).clamp(0.2, 0.75) } else { 0.5 };
        (error, last_change) = (change * rate / (1.0 - rate), change);
    }
}
