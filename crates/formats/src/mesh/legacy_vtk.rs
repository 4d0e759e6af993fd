//! Legacy `.vtk` files, parsed by `vtkio`.

use std::panic::catch_unwind;

use vtkio::model::{self, Attribute, DataSet, IOBuffer, UnstructuredGridPiece, VertexNumbers};

use super::MeshFile;
use super::grid::{Grid, Piece, group_array_rank};
use crate::error::{Fault, Place, quoted};

pub(super) fn parse(bytes: &[u8]) -> Result<MeshFile, Fault> {
    let unreadable = || {
        Fault::whole(
            "this legacy VTK file is cut short, damaged or not an UNSTRUCTURED_GRID; export it again, or as .vtu",
        )
    };
    let parsed = catch_unwind(|| vtkio::parser::parse_be(bytes).ok());
    let (rest, vtk) = parsed.ok().flatten().ok_or_else(unreadable)?;
    let DataSet::UnstructuredGrid { pieces, .. } = vtk.data else {
        return Err(Fault::whole(
            "the VTK data set is not an UNSTRUCTURED_GRID; convert it, as ParaView's Append Datasets filter does",
        ));
    };
    // The parser stops quietly at an array that it cannot read, which would lose the groups.
    let rest = rest.trim_ascii_start();
    if !rest.is_empty() {
        let message =
            format!("cannot read the data from {}; export the mesh again, or as .vtu", quoted(rest));
        return Err(Fault::new(Place::Byte((bytes.len() - rest.len()) as u64), message));
    }
    let mut grid = Grid::default();
    for piece in pieces {
        let model::Piece::Inline(piece) = piece else { return Err(unreadable()) };
        grid.push(&convert(*piece).ok_or_else(unreadable)?)?;
    }
    Ok(grid.mesh)
}

fn convert(piece: UnstructuredGridPiece) -> Option<Piece> {
    let (mut connectivity, mut ends) = (Vec::new(), Vec::new());
    match piece.cells.cell_verts {
        VertexNumbers::Legacy { vertices, .. } => {
            let mut rest = vertices.as_slice();
            while let Some((&count, after)) = rest.split_first() {
                let (nodes, after) = after.split_at_checked(count as usize)?;
                connectivity.extend(nodes.iter().copied().map(i64::from));
                ends.push(connectivity.len() as i64);
                rest = after;
            }
        }
        VertexNumbers::XML { connectivity: nodes, offsets } => {
            connectivity.extend(nodes.into_iter().map(u64::cast_signed));
            ends.extend(offsets.into_iter().skip_while(|&offset| offset == 0).map(u64::cast_signed));
        }
    }
    let arrays = piece.data.cell.iter().flat_map(|attribute| -> Vec<(&String, &IOBuffer)> {
        match attribute {
            Attribute::DataArray(array) => vec![(&array.name, &array.data)],
            Attribute::Field { data_array, .. } => {
                data_array.iter().map(|array| (&array.name, &array.data)).collect()
            }
        }
    });
    let labels = arrays
        .filter(|(name, _)| group_array_rank(name).is_some())
        .min_by_key(|(name, _)| group_array_rank(name))
        .and_then(|(name, data)| Some((name.clone(), data.cast_into()?)));
    let types = piece.cells.types.into_iter().map(|kind| kind as i64).collect();
    Some(Piece { coordinates: piece.points.cast_into()?, connectivity, ends, types, labels })
}
