//! Mesh files as lists of points, cells and groups: Gmsh's `.msh`, legacy `.vtk` and `.vtu`.
//!
//! The format is told from the content, not the name. Cells are returned as the file lists them; whether
//! they make a usable mesh is for the caller to judge. No count in a file is trusted for an allocation.

mod element;
mod gmsh;
mod grid;
mod legacy_vtk;
mod scanner;
#[cfg(test)]
mod tests;
mod vtu;

use std::fs;
use std::path::Path;

use crate::error::{Error, Fault, Place};

/// The most nodes, and the most cells, in one file.
const LIMIT: usize = 20_000_000;
const BYTE_LIMIT: u64 = 8 << 30;

/// A named set of cells of one dimension.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    /// The name in the file, or else the group's number.
    pub name: String,
    /// The dimension of its cells.
    pub dimension: usize,
}

/// One cell. Its dimension and its number of nodes together determine its shape and order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell<'a> {
    /// From 0 for a point to 3 for a solid.
    pub dimension: usize,
    /// Indices into [`MeshFile::points`], in VTK's order, which puts the corners first.
    pub nodes: &'a [u32],
    /// Indices into [`MeshFile::groups`].
    pub groups: &'a [usize],
}

/// The content of a mesh file.
#[derive(Clone, Debug, Default)]
pub struct MeshFile {
    /// Every node, used or not, in the order of the file. All coordinates are finite.
    pub points: Vec<[f64; 3]>,
    /// The groups that have cells.
    pub groups: Vec<Group>,
    cells: Vec<StoredCell>,
    nodes: Vec<u32>,
    /// Lists of groups, each shared by many cells.
    memberships: Vec<Vec<usize>>,
}

#[derive(Clone, Copy, Debug)]
struct StoredCell {
    first_node: u32,
    membership: u32,
    node_count: u8,
    dimension: u8,
}

impl MeshFile {
    /// The cells of every dimension, in the order of the file.
    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.cells.iter().map(|cell| Cell {
            dimension: cell.dimension.into(),
            nodes: &self.nodes[cell.first_node as usize..][..cell.node_count.into()],
            groups: &self.memberships[cell.membership as usize],
        })
    }

    fn push_point(&mut self, point: [f64; 3]) -> Result<(), String> {
        if self.points.len() == LIMIT {
            return Err(too_many("nodes"));
        }
        if !point.iter().all(|coordinate| coordinate.is_finite()) {
            return Err(format!("a node lies at {point:?}, which is not finite; export the mesh again"));
        }
        self.points.push(point);
        Ok(())
    }

    /// Adds a cell whose `nodes` are in the order of the file.
    fn push_cell(&mut self, element: element::Element, nodes: &[u32], membership: u32) -> Result<(), String> {
        if self.cells.len() == LIMIT {
            return Err(too_many("cells"));
        }
        self.cells.push(StoredCell {
            first_node: self.nodes.len() as u32,
            membership,
            node_count: element.order.len() as u8,
            dimension: element.dimension,
        });
        self.nodes.extend(element.order.iter().map(|&position| nodes[usize::from(position)]));
        Ok(())
    }

    fn push_membership(&mut self, groups: Vec<usize>) -> u32 {
        self.memberships.push(groups);
        self.memberships.len() as u32 - 1
    }
}

fn too_many(things: &str) -> String {
    format!("the mesh has more than the limit of {LIMIT} {things}; make a coarser one")
}

/// Reads a mesh: [`load`] and then [`parse`].
pub fn read(path: impl AsRef<Path>) -> Result<MeshFile, Error> {
    parse(&load(&path)?, path.as_ref())
}

/// The bytes of a mesh file of at most 8 GiB.
pub fn load(path: impl AsRef<Path>) -> Result<Vec<u8>, Error> {
    let path = path.as_ref();
    let metadata = fs::metadata(path).map_err(|cause| Error::reading(path, &cause))?;
    if !metadata.is_file() || metadata.len() > BYTE_LIMIT {
        return Err(Error::input(path, Place::Whole, "a mesh must be an ordinary file of at most 8 GiB"));
    }
    fs::read(path).map_err(|cause| Error::reading(path, &cause))
}

/// A mesh of at most 20 million nodes and as many cells. The path serves only in messages.
pub fn parse(bytes: &[u8], path: &Path) -> Result<MeshFile, Error> {
    parse_any_format(bytes).map_err(|fault| fault.in_file(path))
}

fn parse_any_format(bytes: &[u8]) -> Result<MeshFile, Fault> {
    let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes);
    let start = bytes.trim_ascii_start();
    let mesh = if start.get(..5).is_some_and(|magic| magic.eq_ignore_ascii_case(b"# vtk")) {
        legacy_vtk::parse(bytes)?
    } else if start.starts_with(b"<") && mentions(bytes, "<VTKFile") {
        vtu::parse(bytes)?
    } else if mentions(bytes, "$MeshFormat") {
        gmsh::parse(bytes)?
    } else {
        return Err(Fault::whole(format!(
            "this is {}; give a mesh in Gmsh's format 2 or 4, legacy VTK or VTU (`gmsh` and `meshio convert` \
             write these)",
            describe_foreign(start)
        )));
    };
    if mesh.cells.is_empty() {
        return Err(Fault::whole(
            "the file has no cells; generate the mesh before saving it, as with `gmsh -2`",
        ));
    }
    Ok(mesh)
}

fn mentions(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(&bytes[..bytes.len().min(1 << 20)], text.as_bytes()).is_some()
}

/// Several programs call their files `.msh`; naming the one at hand saves a search.
fn describe_foreign(start: &[u8]) -> &'static str {
    let first_line = start.split(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii();
    match start {
        [] => "an empty file",
        [b'(', ..] => "an ANSYS Fluent mesh",
        [0x1F, 0x8B, ..] | [b'P', b'K', ..] => "a compressed archive, which must be unpacked first",
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => "UTF-16 text, which must be saved as UTF-8 first",
        [0x89, b'H', b'D', b'F', ..] => "an HDF5 file",
        [b'$', b'N', b'O', b'D', ..] => "a mesh in Gmsh's obsolete format 1",
        [b'*', ..] => "an Abaqus input file",
        _ if start.starts_with(b"solid") => "an STL surface",
        _ if mentions(start, "MeshVersionFormatted") => "a Medit mesh",
        _ if mentions(start, "ElemType") => "a GiD mesh",
        _ if mentions(start, "Point(") || mentions(start, "SetFactory") => {
            "a Gmsh geometry that is not yet meshed"
        }
        _ if first_line.iter().all(|byte| byte.is_ascii_digit() || *byte == b' ') => {
            "probably a FreeFEM mesh"
        }
        _ => "not a known kind of mesh file",
    }
}
