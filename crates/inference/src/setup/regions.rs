//! The regions of functionals, as quadrature rules.

use driftwell_fem::{Point, Rule, Space};
use driftwell_problem::{Formula, Region};

use super::Setup;
use crate::error::{Result, refuse};

/// A formula's region cuts through cells, so its rule needs far more of them than the solver does.
const LEAST_CELLS: usize = 20_000;

/// Points, and weights that sum to one, which give the mean over a region or else the whole domain.
pub(crate) fn region_weights(
    setup: &Setup,
    region: Option<&Region>,
    name: &str,
) -> Result<Vec<(Point, f64)>> {
    let (domain, key) = (&setup.domain, format!("functional {name:?}"));
    let group = region.map(|Region(text)| domain.group(text, domain.dimension(), &key));
    let inside = match (region, &group) {
        (Some(Region(text)), Some(Err(no_group))) => match Formula::parse(text) {
            Ok(formula) => Some(domain.function(&formula, &key)?),
            Err(error) => refuse!("{no_group}. Nor is it a formula: {error}"),
        },
        _ => None,
    };
    let mut mesh = domain.outline().clone();
    while inside.is_some() && mesh.cell_count() < LEAST_CELLS || mesh.cell_count() < LEAST_CELLS / 10 {
        mesh = std::sync::Arc::new(mesh.refined());
    }
    let space = Space::new(mesh.clone(), 1);
    let rule = Rule::gauss(space.element());
    let (points, weights, per_cell) =
        (space.quadrature_points(&rule), space.quadrature(&rule).weights, rule.points.len());
    let kept: Vec<usize> = match group {
        Some(Ok(group)) => mesh.groups()[group]
            .cells()
            .iter()
            .flat_map(|&cell| (0..per_cell).map(move |at| cell as usize * per_cell + at))
            .collect(),
        _ => (0..points.len())
            .filter(|&at| inside.as_ref().is_none_or(|inside| inside(&points[at]).abs() > 0.0))
            .collect(),
    };
    if kept.is_empty() {
        refuse!(
            "{key}: its region holds no part of the domain, or too little to integrate over; use a probe for a point"
        );
    }
    let measure: f64 = kept.iter().map(|&at| weights[at]).sum();
    Ok(kept.into_iter().map(|at| (points[at], weights[at] / measure)).collect())
}
