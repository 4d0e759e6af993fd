//! Inverts the map of one cell.

use crate::cell::{CellKind, corners_of};
use crate::mesh::Mesh;
use crate::point::{Jacobian, Point, add_scaled, difference, distance, dot, norm};

/// How far outside the reference cell rounding may put a point of its boundary.
const SLACK: f64 = 1e-12;

/// The reference coordinates of a point, if Newton's method finds them in the cell.
pub(super) fn inside(mesh: &Mesh, cell: usize, point: &Point) -> Option<Point> {
    let (kind, cells) = (mesh.kind(), &mesh.cells);
    let target = difference(point, cells.point(cell, 0));
    let accepted = |at: Point| kind.contains(&at, SLACK).then(|| kind.clamp(&at));
    if mesh.affine[cell] {
        return accepted(cells.frame(cell).solve(&target));
    }
    let mut at = kind.centre(kind.whole());
    for _ in 0..12 {
        let step = cells.jacobian_at(cell, &at).solve(&difference(&target, &cells.offset_at(cell, &at)));
        at = add_scaled(&at, 1.0, &step);
        // Convergence is quadratic, so the error left is near the square of this step.
        let length = norm(&step);
        if length < 1e-7 {
            return accepted(at);
        }
        if !kind.contains(&at, 3.0 * length.min(0.5)) {
            return None;
        }
    }
    None
}

/// The point, line, plane or space through one part of the reference cell.
#[derive(Debug)]
pub(super) struct Flat {
    origin: Point,
    directions: Vec<Point>,
}

impl Flat {
    pub fn all(kind: CellKind) -> Vec<Self> {
        let through = |part| {
            let corners: Vec<Point> = corners_of(part).map(|corner| kind.quadratic_nodes()[corner]).collect();
            let mut directions: Vec<Point> =
                corners[1..].iter().map(|to| difference(to, &corners[0])).collect();
            directions.retain(|direction| kind.is_simplex() || dot(direction, direction) == 1.0);
            Self { origin: corners[0], directions }
        };
        kind.parts().into_iter().map(through).collect()
    }

    /// The ξ on this flat that minimises |J ξ − target|.
    fn least_squares(&self, jacobian: &Jacobian, target: &Point) -> Point {
        let residual = difference(target, &jacobian.apply(&self.origin));
        let (mut images, mut gram) = ([[0.0; 3]; 3], Jacobian::IDENTITY);
        for (a, direction) in self.directions.iter().enumerate() {
            images[a] = jacobian.apply(direction);
        }
        for a in 0..self.directions.len() {
            gram.0[a] = images.map(|image| dot(&image, &images[a]));
        }
        let steps = gram.solve(&images.map(|image| dot(&image, &residual)));
        self.directions
            .iter()
            .zip(steps)
            .fold(self.origin, |at, (direction, step)| add_scaled(&at, step, direction))
    }
}

/// The point of a cell that is closest to `point`, and the distance to it.
///
/// Each Gauss–Newton step minimises the linearised distance over the reference cell exactly, by trying
/// every part. One step settles an affine cell.
pub(super) fn closest(mesh: &Mesh, flats: &[Flat], cell: usize, point: &Point) -> (Point, f64) {
    let kind = mesh.kind();
    let target = difference(point, mesh.cells.point(cell, 0));
    let gap_at = |at: &Point| distance(&mesh.offset(cell, at), &target);
    let mut at = kind.centre(kind.whole());
    let mut gap = gap_at(&at);
    for _ in 0..if mesh.affine[cell] { 1 } else { 30 } {
        let jacobian = mesh.cells.jacobian_at(cell, &at);
        let linear_target =
            add_scaled(&difference(&target, &mesh.offset(cell, &at)), 1.0, &jacobian.apply(&at));
        let candidates = flats.iter().map(|flat| flat.least_squares(&jacobian, &linear_target));
        let (goal, _) = candidates
            .filter(|candidate| kind.contains(candidate, SLACK))
            .map(|candidate| (candidate, distance(&jacobian.apply(&candidate), &linear_target)))
            .fold((at, f64::INFINITY), |best, next| if next.1 < best.1 { next } else { best });
        // Far from a curved boundary a whole step overshoots, so halve it for as long as that helps.
        let step = difference(&goal, &at);
        let trials = (0..8).map(move |halvings| kind.clamp(&add_scaled(&at, 0.5f64.powi(halvings), &step)));
        let before = gap;
        for trial in trials {
            let trial_gap = gap_at(&trial);
            if trial_gap < gap {
                (at, gap) = (trial, trial_gap);
            } else if gap < before {
                break;
            }
        }
        if gap >= before || norm(&step) < 1e-9 {
            break;
        }
    }
    (at, gap)
}
