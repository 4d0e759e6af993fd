//! VTK's unstructured grid, which its legacy and its XML format both describe.

use std::collections::HashMap;

use super::element::{Element, MOST_NODES};
use super::{Group, MeshFile};
use crate::error::Fault;

/// The names of cell arrays that hold group numbers, best first, in lower case and without punctuation.
const GROUP_ARRAYS: [&str; 14] = [
    "gmshphysical",
    "cellentityids",
    "material",
    "materials",
    "materialid",
    "materialids",
    "matid",
    "region",
    "regions",
    "regionid",
    "subdomain",
    "subdomains",
    "attribute",
    "meditref",
];

/// How well a cell array's name suits group numbers; lower is better.
pub(super) fn group_array_rank(name: &str) -> Option<usize> {
    let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "").to_lowercase();
    GROUP_ARRAYS.iter().position(|&known| known == name)
}

/// How numbers are stored in binary. Every valid index is exact as a real, so all are decoded to reals.
pub(super) struct NumberType {
    pub width: usize,
    convert: fn(u64) -> f64,
}

impl NumberType {
    /// By its name in either format.
    pub fn named(name: &str) -> Option<Self> {
        let (width, convert): (usize, fn(u64) -> f64) =
            match name.to_lowercase().trim_start_matches("vtktype") {
                "float64" | "double" => (8, f64::from_bits),
                "float32" | "float" => (4, |bits| f32::from_bits(bits as u32).into()),
                "int64" | "long" => (8, |bits| bits as i64 as f64),
                "int32" | "int" | "vtkidtype" => (4, |bits| (bits as i32).into()),
                "int16" | "short" => (2, |bits| (bits as i16).into()),
                "int8" | "char" | "signed_char" => (1, |bits| (bits as i8).into()),
                "uint64" | "unsigned_long" => (8, |bits| bits as f64),
                "uint32" | "unsigned_int" => (4, |bits| bits as f64),
                "uint16" | "unsigned_short" => (2, |bits| bits as f64),
                "uint8" | "unsigned_char" => (1, |bits| bits as f64),
                _ => return None,
            };
        Some(Self { width, convert })
    }

    pub fn decode(&self, bytes: &[u8], big_endian: bool) -> Vec<f64> {
        bytes.chunks_exact(self.width).map(|number| (self.convert)(unsigned(number, big_endian))).collect()
    }
}

pub(super) fn unsigned(bytes: &[u8], big_endian: bool) -> u64 {
    let shift_in = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
    if big_endian { bytes.iter().fold(0, shift_in) } else { bytes.iter().rev().fold(0, shift_in) }
}

pub(super) fn integers(numbers: impl IntoIterator<Item = f64>) -> Vec<i64> {
    numbers.into_iter().map(|number| number as i64).collect()
}

/// The arrays of one piece, not yet checked against each other.
#[derive(Default)]
pub(super) struct Piece {
    pub coordinates: Vec<f64>,
    pub connectivity: Vec<i64>,
    /// Where each cell ends in `connectivity`.
    pub ends: Vec<i64>,
    pub types: Vec<i64>,
    /// The rank of the best array of group numbers, and the numbers. Some programs store them as reals.
    pub labels: Option<(usize, Vec<f64>)>,
}

/// Gathers pieces into one mesh.
#[derive(Default)]
pub(super) struct Grid {
    pub mesh: MeshFile,
    memberships: HashMap<Option<(u8, i64)>, u32>,
}

impl Grid {
    pub fn push(&mut self, piece: &Piece) -> Result<(), Fault> {
        let (points, leftover) = piece.coordinates.as_chunks::<3>();
        let label_count = piece.labels.as_ref().map_or(piece.types.len(), |(_, labels)| labels.len());
        if !leftover.is_empty() || piece.ends.len() != piece.types.len() || label_count != piece.types.len() {
            return Err(Fault::whole("the lengths of the mesh's arrays disagree; export the mesh again"));
        }
        let first_point = self.mesh.points.len() as u32;
        points.iter().try_for_each(|&point| self.mesh.push_point(point)).map_err(Fault::whole)?;
        // Gmsh marks cells in no group by -1, and meshio hands on Gmsh's 0.
        let zero_is_none = piece.labels.as_ref().is_some_and(|&(rank, _)| rank == 0);
        let labels = piece.labels.as_ref().map(|(_, labels)| labels);
        let labels = labels.filter(|labels| labels.iter().all(|label| label.fract() == 0.0));
        let mut start = 0;
        for (cell, (&end, &number)) in piece.ends.iter().zip(&piece.types).enumerate() {
            let fault = |message: String| Fault::whole(format!("cell {cell}: {message}"));
            let listed = piece.connectivity.get(start..end as usize);
            let listed =
                listed.ok_or_else(|| fault(format!("its offset {end} is wrong; export the mesh again")))?;
            start = end as usize;
            let element = Element::from_vtk(number, listed.len()).map_err(fault)?;
            let mut nodes = [0; MOST_NODES];
            for (node, &index) in nodes.iter_mut().zip(listed) {
                if !(0..points.len() as i64).contains(&index) {
                    return Err(fault(format!(
                        "it uses point {index}, which is not defined; export the mesh again"
                    )));
                }
                *node = first_point + index as u32;
            }
            let label =
                labels.map(|labels| labels[cell] as i64).filter(|&label| label >= zero_is_none.into());
            let membership = self.membership(label.map(|label| (element.dimension, label)));
            self.mesh.push_cell(element, &nodes, membership).map_err(fault)?;
        }
        Ok(())
    }

    fn membership(&mut self, key: Option<(u8, i64)>) -> u32 {
        *self.memberships.entry(key).or_insert_with(|| {
            let group = key.map(|(dimension, label)| {
                self.mesh.groups.push(Group { name: label.to_string(), dimension: dimension.into() });
                self.mesh.groups.len() - 1
            });
            self.mesh.push_membership(group.into_iter().collect())
        })
    }
}
