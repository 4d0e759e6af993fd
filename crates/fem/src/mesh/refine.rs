//! Splits every cell into smaller ones, whose corners are the centres of its parts.

use super::topology::number_nodes;
use super::{CellPart, Cells, Group, Mesh};
use crate::cell::{CellKind, Part, corners_of, is_within, part_with};
use crate::element::Element;
use crate::point::{Point, distance};

/// The pairs of a tetrahedron's nodes that are opposite in its inner octahedron.
const DIAGONALS: [[u32; 2]; 3] = [[6, 8], [5, 7], [4, 9]];

/// One way to split the reference cell.
struct Split {
    /// The children, in the parent's reference coordinates. Their vertices are the centres of its parts.
    children: Cells,
    /// The same, with second-order nodes.
    curved: Cells,
}

impl Split {
    fn new(parent: CellKind, parts: &[Part], child: CellKind, corners: Vec<u32>) -> Self {
        let children =
            Cells::oriented(child, parts.iter().map(|&part| parent.centre(part)).collect(), corners);
        Self { curved: children.with_order(2), children }
    }

    /// One quadrilateral or hexahedron at each corner, spanned by the edges that meet there.
    fn at_corners(parent: CellKind, parts: &[Part]) -> Self {
        let child = CellKind::of(parent.dimension(), true);
        let mut corners = Vec::new();
        for corner in 0..parent.corner_count() {
            let mut edges = parent.parts_of_dimension(1);
            edges.retain(|edge| edge >> corner & 1 == 1);
            for at in Element::new(child, 1).nodes() {
                let spanned = edges.iter().zip(at).filter(|(_, x)| **x > 0.5);
                let needed = spanned.fold(1 << corner, |needed, (edge, _)| needed | edge);
                // Parts come in order of size, so the first that fits is the smallest.
                corners
                    .extend(parts.iter().position(|&part| is_within(needed, part)).map(|index| index as u32));
            }
        }
        Self::new(parent, parts, child, corners)
    }

    fn triangle() -> Self {
        let kind = CellKind::Triangle;
        Self::new(kind, kind.node_parts(), kind, vec![0, 3, 5, 3, 1, 4, 5, 4, 2, 3, 4, 5])
    }

    fn tetrahedron(diagonal: usize) -> Self {
        let kind = CellKind::Tetrahedron;
        let mut corners = vec![0, 4, 6, 7, 4, 1, 5, 8, 6, 5, 2, 9, 7, 8, 9, 3];
        for a in DIAGONALS[(diagonal + 1) % 3] {
            for b in DIAGONALS[(diagonal + 2) % 3] {
                corners.extend(DIAGONALS[diagonal].into_iter().chain([a, b]));
            }
        }
        Self::new(kind, kind.node_parts(), kind, corners)
    }

    /// Appends the pieces of one part of the parent, whose first child has the number `first`.
    fn add_pieces(
        &self,
        parts: &[Part],
        whole: Part,
        dimension: usize,
        first: u32,
        pieces: &mut Vec<CellPart>,
    ) {
        let start = pieces.len();
        let corners_in = |piece: &CellPart| {
            let corners = self.children.corners((piece.cell - first) as usize);
            corners_of(piece.part).fold(0u32, |set, corner| set | 1 << corners[corner])
        };
        for child in 0..self.children.count() {
            let corners = self.children.corners(child);
            let part =
                part_with((0..corners.len()).filter(|&i| is_within(parts[corners[i] as usize], whole)));
            let piece = CellPart { cell: first + child as u32, part };
            if part.count_ones() as usize == self.children.kind().part_corner_count(dimension)
                && pieces[start..].iter().all(|earlier| corners_in(earlier) != corners_in(&piece))
            {
                pieces.push(piece);
            }
        }
    }
}

impl Mesh {
    /// The mesh with every edge halved. Groups and curved geometry are kept; on a disk or a ball the new
    /// boundary nodes lie on the true sphere. The children of cell `c` are numbered from `c · 2^dimension`.
    pub fn refined(&self) -> Mesh {
        let (kind, parts) = (self.kind(), self.kind().node_parts());
        match kind {
            CellKind::Triangle => self.subdivided(parts, &[Split::triangle()]),
            CellKind::Tetrahedron => self.subdivided(parts, &[0, 1, 2].map(Split::tetrahedron)),
            _ => self.subdivided(parts, &[Split::at_corners(kind, parts)]),
        }
    }

    /// The mesh with each simplex split into one quadrilateral or hexahedron per corner.
    pub(crate) fn split_into_tensor_cells(&self) -> Mesh {
        let parts = self.kind().parts();
        self.subdivided(&parts, &[Split::at_corners(self.kind(), &parts)])
    }

    /// `splits` holds one split, or one for each of [`DIAGONALS`].
    fn subdivided(&self, parts: &[Part], splits: &[Split]) -> Mesh {
        let template = &splits[0].children;
        let (nodes, points) =
            number_nodes(&self.cells, parts, |cell, index| self.position(cell, &template.points[index]));
        let mut corners = Vec::with_capacity(self.cell_count() * template.connectivity.len());
        let mut chosen = Vec::with_capacity(self.cell_count());
        for nodes in nodes.chunks_exact(parts.len()) {
            let split = &splits[if splits.len() > 1 { shortest_diagonal(nodes, &points) } else { 0 }];
            corners.extend(split.children.connectivity.iter().map(|&index| nodes[index as usize]));
            chosen.push(split);
        }
        let mut cells = Cells::straight(template.kind(), points, corners);
        if self.cells.element.order() == 2 {
            cells = cells.with_order(2);
            self.bend_children(&chosen, &mut cells);
        }
        let per_cell = template.count() as u32;
        let follow = |group: &Group| {
            let mut pieces = Vec::new();
            for at in &group.parts {
                chosen[at.cell as usize].add_pieces(
                    parts,
                    at.part,
                    group.dimension,
                    at.cell * per_cell,
                    &mut pieces,
                );
            }
            let cells = group.cells.iter().flat_map(|cell| cell * per_cell..(cell + 1) * per_cell).collect();
            Group { cells, ..Group::new(&group.name, group.dimension, pieces) }
        };
        let groups = self.groups.iter().map(follow).collect();
        match self.sphere {
            Some(radius) => Mesh::on_sphere(cells, groups, radius),
            None => Mesh { embedding: self.embedding.clone(), ..Mesh::new(cells, groups) },
        }
    }

    /// Moves the children's second-order nodes to where their parent's map puts them.
    fn bend_children(&self, chosen: &[&Split], children: &mut Cells) {
        for (cell, split) in chosen.iter().enumerate().filter(|(cell, _)| !self.affine[*cell]) {
            let local = &split.curved.connectivity;
            for (&node, &index) in children.connectivity[cell * local.len()..].iter().zip(local) {
                if node as usize >= children.vertex_count {
                    children.points[node as usize] =
                        self.position(cell, &split.curved.points[index as usize]);
                }
            }
        }
    }
}

fn shortest_diagonal(nodes: &[u32], points: &[Point]) -> usize {
    let point = |index: u32| &points[nodes[index as usize] as usize];
    let lengths = DIAGONALS.map(|[a, b]| distance(point(a), point(b)));
    // The margin keeps rounding from deciding the ties of a regular grid.
    (1..3).fold(0, |best, other| if lengths[other] < (1.0 - 1e-6) * lengths[best] { other } else { best })
}
