//! Makes a mesh from the points and cells of a file.

mod embedding;
mod source;

pub use embedding::Embedding;

use std::ops::Range;

use crate::cell::{CellKind, corners_of, part_with};
use crate::error::MeshError;
use crate::mesh::{CellPart, Cells, Group, Mesh, cells_around};
use crate::point::{Point, add_scaled, distance, norm, rounding};
use source::{Layout, SourceCell};

/// The vertex number of a node that is no cell's corner.
const UNUSED: u32 = u32::MAX;

/// A mesh file as given, before any cell is split.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Census {
    /// The distinct cells of the top dimension.
    pub cells: usize,
    /// The corners that they use.
    pub vertices: usize,
    /// Their measure, with curved cells taken as straight.
    pub measure: f64,
}

/// Collects a file's cells, and then checks them and joins them into a [`Mesh`].
#[derive(Debug)]
pub struct MeshBuilder {
    points: Vec<Point>,
    groups: Vec<Group>,
    /// Each cell's layout, and its ranges in `nodes` and `memberships`.
    cells: Vec<(&'static Layout, Range<usize>, Range<usize>)>,
    nodes: Vec<u32>,
    memberships: Vec<usize>,
    first_error: Option<MeshError>,
}

/// The file's cells of the top dimension, each taken once.
struct Distinct {
    /// The first listing of each.
    listings: Vec<usize>,
    /// For every cell of the top dimension in the file, its index in `listings`.
    index: Vec<usize>,
}

impl MeshBuilder {
    /// Starts from the file's nodes. Those that no cell uses are dropped.
    pub fn new(points: Vec<Point>) -> Self {
        let (groups, cells, nodes, memberships) = Default::default();
        Self { points, groups, cells, nodes, memberships, first_error: None }
    }

    /// Declares a group, and returns its index here and in [`Mesh::groups`].
    /// The same name and dimension give the same group again.
    pub fn add_group(&mut self, name: &str, dimension: usize) -> usize {
        self.groups
            .iter()
            .position(|group| group.name == name && group.dimension == dimension)
            .unwrap_or_else(|| {
                self.groups.push(Group::new(name, dimension, Vec::new()));
                self.groups.len() - 1
            })
    }

    /// Adds a cell of order 1 or 2, with its nodes in VTK's order; its dimension and number of nodes tell
    /// its kind. It joins those of `groups` that have its dimension. [`Self::build`] reports any fault.
    pub fn add_cell(&mut self, dimension: usize, nodes: &[u32], groups: &[usize]) {
        let count = self.points.len();
        let Some(layout) = Layout::of(dimension, nodes.len()) else {
            self.first_error.get_or_insert(MeshError::UnknownCell { dimension, nodes: nodes.len() });
            return;
        };
        if let Some(&node) = nodes.iter().find(|&&node| node as usize >= count) {
            self.first_error.get_or_insert(MeshError::MissingNode { node, count });
            return;
        }
        let starts = (self.nodes.len(), self.memberships.len());
        self.nodes.extend(nodes);
        self.memberships.extend(groups.iter().filter(|&&group| self.groups[group].dimension == dimension));
        self.cells.push((layout, starts.0..self.nodes.len(), starts.1..self.memberships.len()));
    }

    /// The mesh of the cells of the top dimension. Mixed kinds, wedges and pyramids are split into simplices.
    /// A cell of lower dimension only marks a face, an edge or a vertex for its groups, if the mesh has it.
    pub fn build(mut self) -> Result<(Mesh, Census), MeshError> {
        self.first_error.take().map_or(Ok(()), Err)?;
        let dimension = self.cells.iter().map(|cell| cell.0.dimension).max().unwrap_or(0);
        if dimension == 0 {
            return Err(MeshError::Empty);
        }
        let distinct = self.distinct_cells(dimension);
        let embedding = self.flatten(dimension, &distinct)?;
        let sources = || distinct.listings.iter().map(|&listing| self.cell(listing));
        let first_kind = self.cell(distinct.listings[0]).layout.kind;
        let shared_kind = first_kind.filter(|_| sources().all(|cell| cell.layout.kind == first_kind));
        let kind = shared_kind.unwrap_or(CellKind::of(dimension, false));

        let mut vertex_of = vec![UNUSED; self.points.len()];
        sources().flat_map(|cell| cell.corners()).for_each(|&node| vertex_of[node as usize] = 0);
        let mut vertices = Vec::new();
        for (vertex, point) in vertex_of.iter_mut().zip(&self.points).filter(|(vertex, _)| **vertex != UNUSED)
        {
            *vertex = vertices.len() as u32;
            vertices.push(*point);
        }
        // Distinct cell `i` becomes the mesh's cells `starts[i]..starts[i + 1]`.
        let (mut corners, mut starts) = (Vec::new(), vec![0]);
        for cell in sources() {
            cell.for_each_piece(kind.is_simplex(), |piece| {
                corners.extend(piece.iter().map(|&node| vertex_of[node as usize]));
            });
            starts.push((corners.len() / kind.corner_count()) as u32);
        }
        let cells = Cells::oriented(kind, vertices, corners);
        let groups = self.filled_groups(&cells, &vertex_of, &distinct, &starts);
        let curved = self.curved(&cells, &vertex_of, &distinct, &starts);

        let mut mesh = Mesh::new(cells, Vec::new());
        let census =
            Census { cells: distinct.listings.len(), vertices: mesh.vertex_count(), measure: mesh.measure() };
        if let Some(curved) = curved {
            mesh = Mesh::new(curved, Vec::new());
        }
        (mesh.groups, mesh.embedding) = (groups, embedding);
        mesh.check()?;
        Ok((mesh, census))
    }

    fn cell(&self, listing: usize) -> SourceCell<'_> {
        let (layout, nodes, groups) = self.cells[listing].clone();
        SourceCell { layout, nodes: &self.nodes[nodes], groups: &self.memberships[groups] }
    }

    fn distinct_cells(&self, dimension: usize) -> Distinct {
        let top = || (0..self.cells.len()).filter(|&listing| self.cells[listing].0.dimension == dimension);
        let keyed = |listing: usize| {
            let (corners, mut key) = (self.cell(listing).corners(), [UNUSED; 8]);
            key[..corners.len()].copy_from_slice(corners);
            key[..corners.len()].sort_unstable();
            (key, listing)
        };
        let mut keys: Vec<_> = top().map(keyed).collect();
        keys.sort_unstable();
        let mut index = vec![0; self.cells.len()];
        for copies in keys.chunk_by(|a, b| a.0 == b.0) {
            copies.iter().for_each(|copy| index[copy.1] = copies[0].1);
        }
        // So far `index` names the first listing, which is renumbered before any later copy looks it up.
        let mut listings = Vec::new();
        for listing in top() {
            if index[listing] == listing {
                index[listing] = listings.len();
                listings.push(listing);
            } else {
                index[listing] = index[index[listing]];
            }
        }
        Distinct { listings, index }
    }

    /// Changes the points to the mesh's own coordinates.
    fn flatten(&mut self, dimension: usize, distinct: &Distinct) -> Result<Option<Embedding>, MeshError> {
        let mut is_used = vec![false; self.points.len()];
        for &node in distinct.listings.iter().flat_map(|&listing| self.cell(listing).nodes) {
            if !self.points[node as usize].iter().all(|x| x.is_finite()) {
                return Err(MeshError::NotFinite { node });
            }
            is_used[node as usize] = true;
        }
        let used = self.points.iter().zip(&is_used).filter(|(_, used)| **used).map(|(point, _)| *point);
        let embedding = Embedding::find(dimension, used)?;
        for point in &mut self.points {
            match &embedding {
                Some(embedding) => *point = embedding.flatten(point).0,
                None => point[dimension..].fill(0.0),
            }
        }
        Ok(embedding)
    }

    fn filled_groups(
        &self,
        cells: &Cells,
        vertex_of: &[u32],
        distinct: &Distinct,
        starts: &[u32],
    ) -> Vec<Group> {
        let (kind, mut groups) = (cells.kind(), self.groups.clone());
        let (around, parts) = (cells_around(cells), kind.parts());
        let find = |piece: &[u32]| {
            let first = Some(vertex_of[piece[0] as usize]).filter(|&vertex| vertex != UNUSED)?;
            around.get(first as usize).iter().find_map(|&cell| {
                let corners = cells.corners(cell as usize);
                let corner =
                    |&node: &u32| corners.iter().position(|&vertex| vertex == vertex_of[node as usize]);
                let part = part_with(piece.iter().filter_map(corner));
                (part.count_ones() as usize == piece.len() && parts.contains(&part))
                    .then_some(CellPart { cell, part })
            })
        };
        for (listing, &index) in distinct.index.iter().enumerate() {
            let cell = self.cell(listing);
            for &group in cell.groups {
                if cell.layout.dimension == kind.dimension() {
                    groups[group].cells.extend(starts[index]..starts[index + 1]);
                } else {
                    cell.for_each_piece(kind.is_simplex(), |piece| groups[group].parts.extend(find(piece)));
                }
            }
        }
        for group in &mut groups {
            group.cells.sort_unstable();
            group.cells.dedup();
        }
        groups
    }

    /// The cells with quadratic geometry, unless the file's second-order nodes bend nothing.
    fn curved(
        &self,
        straight: &Cells,
        vertex_of: &[u32],
        distinct: &Distinct,
        starts: &[u32],
    ) -> Option<Cells> {
        let sources = distinct.listings.iter().map(|&listing| self.cell(listing)).zip(starts.windows(2));
        let mut sources = sources.filter(|(source, _)| source.is_second_order()).peekable();
        sources.peek()?;
        let (kind, mut curved, mut is_bent) = (straight.kind(), straight.with_order(2), false);
        for (source, range) in sources {
            for cell in range[0] as usize..range[1] as usize {
                let in_source = |corner: usize| {
                    source
                        .corners()
                        .iter()
                        .position(|&node| vertex_of[node as usize] == straight.corners(cell)[corner])
                };
                let origin = straight.point(cell, 0);
                let noise = 1e-10 * distance(origin, straight.point(cell, 1)) + rounding(origin);
                for (index, &part) in kind.node_parts().iter().enumerate().skip(kind.corner_count()) {
                    let bulge = source.bulge(part_with(corners_of(part).filter_map(in_source)), &self.points);
                    if norm(&bulge) > noise {
                        let node = curved.nodes(cell)[index] as usize;
                        curved.points[node] = add_scaled(&straight.mean(cell, part), 1.0, &bulge);
                        is_bent = true;
                    }
                }
            }
        }
        is_bent.then_some(curved)
    }
}
