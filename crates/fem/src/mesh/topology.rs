//! Which cells share which vertices, edges and faces.

use super::cells::{CellPart, Cells};
use crate::cell::{Part, corners_of};
use crate::point::Point;

/// Items sorted by a small integer key, in linear time and keeping their order.
pub(crate) struct Buckets<T> {
    starts: Vec<usize>,
    items: Vec<T>,
}

impl<T: Copy + Default> Buckets<T> {
    fn new(key_count: usize, entries: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        let mut starts = vec![0; key_count + 2];
        entries.clone().for_each(|(key, _)| starts[key as usize + 2] += 1);
        for key in 2..starts.len() {
            starts[key] += starts[key - 1];
        }
        let mut items = vec![T::default(); starts[key_count + 1]];
        entries.for_each(|(key, item)| {
            let next = &mut starts[key as usize + 1];
            items[*next] = item;
            *next += 1;
        });
        Self { starts, items }
    }

    pub fn get(&self, key: usize) -> &[T] {
        &self.items[self.starts[key]..self.starts[key + 1]]
    }
}

/// For each node, the cells that have it.
pub(crate) fn cells_around(cells: &Cells) -> Buckets<u32> {
    let entries =
        (0..cells.count()).flat_map(|cell| cells.nodes(cell).iter().map(move |&node| (node, cell as u32)));
    Buckets::new(cells.points.len(), entries)
}

/// A part's three lowest vertices, which tell it from any other vertex, edge or face.
fn lowest_vertices(corners: &[u32], part: Part) -> [u32; 3] {
    corners_of(part).fold([u32::MAX; 3], |[a, b, c], corner| {
        let vertex = corners[corner];
        [a.min(vertex), b.min(a.max(vertex)), c.min(b.max(vertex))]
    })
}

/// Calls `visit` once for each distinct part, with every (cell, index into `parts`) that is a copy of it.
fn for_each_shared(cells: &Cells, parts: &[Part], mut visit: impl FnMut(&[(u32, usize)])) {
    let entries = (0..cells.count()).flat_map(|cell| {
        let corners = cells.corners(cell);
        parts.iter().enumerate().map(move |(index, &part)| {
            let [a, b, c] = lowest_vertices(corners, part);
            (a, (u64::from(b) << 32 | u64::from(c), (cell as u64) << 8 | index as u64))
        })
    });
    let Buckets { starts, mut items } = Buckets::new(cells.vertex_count, entries);
    let mut copies = Vec::new();
    for range in starts.windows(2).take(cells.vertex_count) {
        let bucket = &mut items[range[0]..range[1]];
        bucket.sort_unstable();
        for run in bucket.chunk_by(|a, b| a.0 == b.0) {
            copies.clear();
            copies.extend(run.iter().map(|&(_, owner)| ((owner >> 8) as u32, (owner & 0xff) as usize)));
            visit(&copies);
        }
    }
}

/// Gives one node to each of `parts`, which begin with the corners and may end with the whole cell.
/// Vertices keep their numbers; `place(cell, index into parts)` positions the others.
/// Returns the nodes of each cell in turn, and all the points.
pub(crate) fn number_nodes(
    cells: &Cells,
    parts: &[Part],
    place: impl Fn(usize, usize) -> Point,
) -> (Vec<u32>, Vec<Point>) {
    let (stride, first) = (parts.len(), cells.kind().corner_count());
    let end = stride - usize::from(parts[stride - 1] == cells.kind().whole());
    let mut connectivity = vec![0; cells.count() * stride];
    let mut points = cells.points[..cells.vertex_count].to_vec();
    for_each_shared(cells, &parts[first..end], |copies| {
        for &(cell, index) in copies {
            connectivity[cell as usize * stride + first + index] = points.len() as u32;
        }
        points.push(place(copies[0].0 as usize, first + copies[0].1));
    });
    for (cell, nodes) in connectivity.chunks_exact_mut(stride).enumerate() {
        nodes[..first].copy_from_slice(cells.corners(cell));
        if end < stride {
            nodes[end] = points.len() as u32;
            points.push(place(cell, end));
        }
    }
    (connectivity, points)
}

/// Calls `visit` once for each facet, with its copy in every cell that has it.
pub(crate) fn for_each_facet(cells: &Cells, mut visit: impl FnMut(&[CellPart])) {
    let parts = cells.kind().parts_of_dimension(cells.kind().dimension() - 1);
    let mut sides = Vec::new();
    for_each_shared(cells, &parts, |copies| {
        sides.clear();
        sides.extend(copies.iter().map(|&(cell, index)| CellPart { cell, part: parts[index] }));
        visit(&sides);
    });
}

/// The facets that only one cell has.
pub(crate) fn boundary_facets(cells: &Cells) -> Vec<CellPart> {
    let mut facets = Vec::new();
    for_each_facet(cells, |sides| {
        if let [only] = sides {
            facets.push(*only);
        }
    });
    facets
}
