//! How small cells must be near a polygon's re-entrant corners, and near point sources.
//!
//! At a corner of angle ω a solution behaves like r^(π/ω). Quadratic elements keep their rate if the
//! cells at distance r have the size h (r/R)^(1 − μ), where μ = π/(2ω) and R is the corner's reach.

use std::f64::consts::PI;

use rstar::RTree;
use rstar::primitives::GeomWithData;

use super::outline::Outline;

/// A corner that turns by less than this, as on a polygon that stands for a circle, is barely singular.
const LEAST_TURN: f64 = PI / 7.0;

/// The greatest reach, in units of the polygon's extent.
const GREATEST_REACH: f64 = 0.25;

/// The smallest cell, in units of the polygon's extent. Smaller ones would gain nothing measurable.
pub(super) const SMALLEST_SIZE: f64 = 1e-5;

/// A source's ln r would want an exponent of 1, at which cells shrink without end.
const SOURCE: Corner = Corner { reach: 0.15, exponent: 0.75 };
/// The smallest cell, over those far from any corner, that a source calls for.
const SOURCE_FLOOR: f64 = 0.01;

struct Corner {
    reach: f64,
    exponent: f64,
}

impl Corner {
    fn factor(&self, squared_distance: f64) -> f64 {
        (squared_distance.sqrt() / self.reach).min(1.0).powf(self.exponent)
    }
}

pub(super) struct Grading {
    corners: RTree<GeomWithData<[f64; 2], Corner>>,
    sources: RTree<[f64; 2]>,
    spacing: f64,
}

impl Grading {
    /// The outlines have an extent of 1.
    pub fn new(outlines: &[Outline], sources: Vec<[f64; 2]>, spacing: f64) -> Self {
        let mut corners = Vec::new();
        for outline in outlines {
            for index in 0..outline.len() {
                let [a, b, c] = [0, 1, 2].map(|step| outline[(index + step) % outline.len()]);
                let (u, v) = ([b[0] - a[0], b[1] - a[1]], [c[0] - b[0], c[1] - b[1]]);
                let right_turn = (u[1] * v[0] - u[0] * v[1]).atan2(u[0] * v[0] + u[1] * v[1]);
                if right_turn > LEAST_TURN {
                    let reach = u[0].hypot(u[1]).max(v[0].hypot(v[1])).min(GREATEST_REACH);
                    corners.push(GeomWithData::new(
                        b,
                        Corner { reach, exponent: 1.0 - 0.5 * PI / (PI + right_turn) },
                    ));
                }
            }
        }
        Self { corners: RTree::bulk_load(corners), sources: RTree::bulk_load(sources), spacing }
    }

    /// The edge length wanted at a point.
    pub fn size(&self, at: [f64; 2]) -> f64 {
        let corner = self.corners.nearest_neighbor_with_distance_2(at);
        let source = self.sources.nearest_neighbor_with_distance_2(at);
        let of_corner = corner.map_or(1.0, |(corner, square)| corner.data.factor(square));
        let of_source = source.map_or(1.0, |(_, square)| SOURCE.factor(square).max(SOURCE_FLOOR));
        (self.spacing * of_corner.min(of_source)).max(SMALLEST_SIZE)
    }
}
