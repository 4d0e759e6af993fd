//! Integrals over the boundary.

use std::collections::HashSet;

use super::Space;
use crate::cell::{CellKind, corners_of};
use crate::element::Element;
use crate::locator::Location;
use crate::mesh::{CellPart, Mesh, boundary_facets};
use crate::point::{Point, add_scaled, difference, dot, norm};
use crate::rule::Rule;

/// A quadrature rule laid over every boundary facet. In one dimension its points are the ends, of weight 1.
#[derive(Clone, Debug, Default)]
pub struct BoundaryRule {
    /// Each point within its cell.
    pub locations: Vec<Location>,
    /// Each point's position.
    pub points: Vec<Point>,
    /// Each point's share of the boundary's length or area.
    pub weights: Vec<f64>,
    facets: Vec<CellPart>,
}

impl BoundaryRule {
    /// For each point, whether its facet belongs to `mesh.groups()[group]`.
    pub fn in_group(&self, mesh: &Mesh, group: usize) -> Vec<bool> {
        let members: HashSet<_> = mesh.groups()[group].parts.iter().map(|at| (at.cell, at.part)).collect();
        self.facets.iter().map(|facet| members.contains(&(facet.cell, facet.part))).collect()
    }
}

impl Space {
    /// A rule that is exact for the product of two quadratics on a flat facet.
    pub fn boundary_rule(&self) -> BoundaryRule {
        let (mesh, kind) = (&self.mesh, self.mesh.kind());
        let rule = match kind.dimension() {
            1 => Rule { points: vec![[0.0; 3]], weights: vec![1.0] },
            dimension => Rule::gauss(Element::new(CellKind::of(dimension - 1, kind.is_tensor()), 2)),
        };
        let mut laid = BoundaryRule::default();
        for facet in boundary_facets(&mesh.cells) {
            let mut corners = corners_of(facet.part).map(|corner| kind.quadratic_nodes()[corner]);
            let origin = corners.next().expect("a facet has a corner");
            // A square's diagonal is no edge.
            let edges: Vec<_> = corners
                .map(|corner| difference(&corner, &origin))
                .filter(|edge| kind.is_simplex() || norm(edge) == 1.0)
                .collect();
            for (at, weight) in rule.points.iter().zip(&rule.weights) {
                let reference =
                    edges.iter().zip(at).fold(origin, |sum, (edge, &t)| add_scaled(&sum, t, edge));
                let jacobian = mesh.cells.jacobian_at(facet.cell as usize, &reference);
                let stretch = match &edges.iter().map(|edge| jacobian.apply(edge)).collect::<Vec<_>>()[..] {
                    [] => 1.0,
                    [a] => norm(a),
                    [a, b, ..] => (dot(a, a) * dot(b, b) - dot(a, b).powi(2)).sqrt(),
                };
                laid.locations.push(Location { cell: facet.cell, reference });
                laid.points.push(mesh.position(facet.cell as usize, &reference));
                laid.weights.push(stretch * weight);
                laid.facets.push(facet);
            }
        }
        laid
    }
}
