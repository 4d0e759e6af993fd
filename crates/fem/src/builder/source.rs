//! The cells that a file may hold, which are more kinds than a mesh has.

use crate::cell::{CellKind, Part, corners_of, is_within, part_with};
use crate::point::{Point, add_scaled, difference};

/// One kind of cell in a file. In VTK's order, its nodes lie on its corners, its edges, its
/// quadrilateral faces and its centre.
#[derive(Debug, PartialEq)]
pub(super) struct Layout {
    pub dimension: usize,
    /// `None` for points, wedges and pyramids.
    pub kind: Option<CellKind>,
    /// The first count is that of the corners.
    node_counts: &'static [usize],
    edges: &'static [Part],
    quadrilaterals: &'static [[usize; 4]],
    triangles: &'static [[usize; 3]],
}

const POINT: Layout =
    Layout { dimension: 0, kind: None, node_counts: &[1], edges: &[], quadrilaterals: &[], triangles: &[] };

static LAYOUTS: [Layout; 8] = [
    POINT,
    Layout { dimension: 1, kind: Some(CellKind::Segment), node_counts: &[2, 3], edges: &[0x3], ..POINT },
    Layout {
        dimension: 2,
        kind: Some(CellKind::Triangle),
        node_counts: &[3, 6],
        edges: &[0x3, 0x6, 0x5],
        ..POINT
    },
    Layout {
        dimension: 2,
        kind: Some(CellKind::Quadrilateral),
        node_counts: &[4, 8, 9],
        edges: &[0x3, 0x6, 0xc, 0x9],
        quadrilaterals: &[[0, 1, 2, 3]],
        triangles: &[],
    },
    Layout {
        dimension: 3,
        kind: Some(CellKind::Tetrahedron),
        node_counts: &[4, 10],
        edges: &[0x3, 0x6, 0x5, 0x9, 0xa, 0xc],
        ..POINT
    },
    Layout {
        dimension: 3,
        kind: Some(CellKind::Hexahedron),
        node_counts: &[8, 20, 27],
        edges: &[0x03, 0x06, 0x0c, 0x09, 0x30, 0x60, 0xc0, 0x90, 0x11, 0x22, 0x44, 0x88],
        quadrilaterals: &[[0, 3, 7, 4], [1, 2, 6, 5], [0, 1, 5, 4], [3, 2, 6, 7], [0, 1, 2, 3], [4, 5, 6, 7]],
        triangles: &[],
    },
    // A wedge.
    Layout {
        dimension: 3,
        kind: None,
        node_counts: &[6, 15, 18],
        edges: &[0x03, 0x06, 0x05, 0x18, 0x30, 0x28, 0x09, 0x12, 0x24],
        quadrilaterals: &[[0, 1, 4, 3], [1, 2, 5, 4], [2, 0, 3, 5]],
        triangles: &[[0, 1, 2], [3, 4, 5]],
    },
    // A pyramid.
    Layout {
        dimension: 3,
        kind: None,
        node_counts: &[5, 13, 14],
        edges: &[0x03, 0x06, 0x0c, 0x09, 0x11, 0x12, 0x14, 0x18],
        quadrilaterals: &[[0, 1, 2, 3]],
        triangles: &[[0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]],
    },
];

impl Layout {
    pub fn of(dimension: usize, node_count: usize) -> Option<&'static Self> {
        LAYOUTS
            .iter()
            .find(|layout| layout.dimension == dimension && layout.node_counts.contains(&node_count))
    }
}

/// A cell as its file gave it.
#[derive(Clone, Copy)]
pub(super) struct SourceCell<'a> {
    pub layout: &'static Layout,
    pub nodes: &'a [u32],
    pub groups: &'a [usize],
}

impl<'a> SourceCell<'a> {
    pub fn corners(&self) -> &'a [u32] {
        &self.nodes[..self.layout.node_counts[0]]
    }

    pub fn is_second_order(&self) -> bool {
        self.nodes.len() > self.corners().len()
    }

    /// Calls `piece` with the cell's corners, or if `split` with those of each of its simplices.
    ///
    /// A quadrilateral is cut from its lowest vertex, so both of the cells that share it cut it alike.
    /// A solid is the cone from its lowest vertex over the faces that do not have that vertex.
    pub fn for_each_piece(&self, split: bool, mut piece: impl FnMut(&[u32])) {
        let corners = self.corners();
        if !split || self.layout.quadrilaterals.is_empty() {
            return piece(corners);
        }
        let halves = |face: &[usize; 4]| {
            let lowest = (0..4).min_by_key(|&i| corners[face[i]]).unwrap_or(0);
            [[0, 1, 2], [0, 2, 3]].map(|half| half.map(|step| face[(lowest + step) % 4]))
        };
        let apex = (0..corners.len()).min_by_key(|&corner| corners[corner]).unwrap_or(0);
        for triangle in
            self.layout.quadrilaterals.iter().flat_map(halves).chain(self.layout.triangles.iter().copied())
        {
            let [a, b, c] = triangle.map(|corner| corners[corner]);
            if self.layout.dimension == 2 {
                piece(&[a, b, c]);
            } else if !triangle.contains(&apex) {
                piece(&[corners[apex], a, b, c]);
            }
        }
    }

    /// How far a second-order cell moves the centre of the smallest part that has the given corners.
    /// Where the file has no node, the serendipity element's value stands in.
    pub fn bulge(&self, corners: Part, points: &[Point]) -> Point {
        let Layout { edges, quadrilaterals, .. } = self.layout;
        let faces = || quadrilaterals.iter().map(|&face| part_with(face));
        let whole = part_with(0..self.corners().len());
        let mut parts = edges.iter().copied().chain(faces()).enumerate();
        let smallest = parts.find(|&(_, part)| is_within(corners, part));
        let (index, part) = smallest.unwrap_or((edges.len() + quadrilaterals.len(), whole));
        let Some(&node) = self.nodes.get(self.corners().len() + index) else {
            let share = if part.count_ones() == 4 { 0.5 } else { 0.25 };
            let around = edges.iter().filter(|&&edge| is_within(edge, part));
            return around.fold([0.0; 3], |sum, &edge| add_scaled(&sum, share, &self.bulge(edge, points)));
        };
        let share = 1.0 / f64::from(part.count_ones());
        corners_of(part).fold([0.0; 3], |sum, corner| {
            add_scaled(&sum, share, &difference(&points[node as usize], &points[self.nodes[corner] as usize]))
        })
    }
}
