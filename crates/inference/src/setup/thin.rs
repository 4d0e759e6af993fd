//! The cells of a thin solid box.

use driftwell_fem::Boundary;
use driftwell_param::Basis;
use driftwell_problem::{BasisKind, ElementKind, Geometry, Model, PdeProblem};

/// The ratios of a thin box's longest side to its shortest. No mesh could do justice to a thinner one.
const THIN: std::ops::Range<f64> = 5.0..1e4;
/// Beyond this ratio of a cell's sides, the multigrid of the mesh check is slow.
const FLATTEST: f64 = 4.0;
/// The eigenvalues of a thin box rise slowly, so this many or more are chosen when they are left out.
const USUAL_MODES: usize = 1024;
/// The half waves that the state adds to those of the modes, along any side.
const OWN_HALF_WAVES: f64 = 0.75;

/// The state of a thin Schrödinger box falls and rises again across it, which square cells resolve only when they
/// are far too many along it. So unless its mesh is given, it has hexahedra in proportion to the half waves.
/// Gives the cells along each side over those along the longest.
pub(super) fn flat_shares(problem: &PdeProblem) -> Option<Vec<f64>> {
    let PdeProblem { domain, model: Model::Schrodinger { .. }, prior, .. } = problem else { return None };
    let Geometry::Box { size } = &domain.geometry else { return None };
    let longest = size.iter().copied().fold(0.0, f64::max);
    let is_thin = size.len() == 3 && THIN.contains(&(longest / size.iter().copied().fold(longest, f64::min)));
    let is_open =
        domain.cells.is_empty() && domain.refine.is_none() && domain.element != Some(ElementKind::Simplex);
    if !(is_thin && is_open && matches!(prior.basis, BasisKind::Dirichlet | BasisKind::Neumann)) {
        return None;
    }
    let sides: Vec<_> = size.iter().map(|side| side / longest).collect();
    let waves = Basis::waves(&sides, Boundary::Dirichlet, prior.modes.unwrap_or(USUAL_MODES)).half_waves()?;
    let (waves, most) = (waves.map(|count| count as f64 + OWN_HALF_WAVES), waves.into_iter().max()?);
    let share =
        |(side, waves): (&f64, f64)| (waves / (most as f64 + OWN_HALF_WAVES)).clamp(*side, FLATTEST * side);
    Some(sides.iter().zip(waves).map(share).collect())
}
