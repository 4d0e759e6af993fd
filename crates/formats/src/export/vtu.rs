//! An unstructured grid with values at its points, in VTK's XML format.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};

/// Each kind of cell with its number of nodes and its VTK type, linear and then quadratic.
const TYPES: [(&str, [(usize, u8); 2]); 5] = [
    ("segment", [(2, 3), (3, 21)]),
    ("triangle", [(3, 5), (6, 22)]),
    ("quadrilateral", [(4, 9), (9, 28)]),
    ("tetrahedron", [(4, 10), (10, 24)]),
    ("hexahedron", [(8, 12), (27, 29)]),
];

/// Writes cells of one kind, each of `nodes` nodes in VTK's order. The fields' names must need no escaping, and
/// the first is the one that a viewer shows.
pub fn write_vtu(
    out: &mut impl Write,
    points: &[[f64; 3]],
    (kind, nodes): (&str, usize),
    cells: &[i64],
    fields: &[(String, Vec<f64>)],
) -> io::Result<()> {
    let orders = TYPES.iter().filter(|known| known.0 == kind).flat_map(|known| known.1);
    let Some(code) = orders.into_iter().find_map(|(count, code)| (count == nodes).then_some(code)) else {
        return Err(io::Error::other(format!("VTK has no {kind} of {nodes} nodes")));
    };
    let (count, first) = (cells.len() / nodes, fields.first().map_or("", |field| &field.0));
    let reals = |values: &[f64]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
    writeln!(out, r#"<?xml version="1.0"?>"#)?;
    writeln!(
        out,
        r#"<VTKFile type="UnstructuredGrid" version="1.0" byte_order="LittleEndian" header_type="UInt64">"#
    )?;
    writeln!(
        out,
        r#"<UnstructuredGrid><Piece NumberOfPoints="{}" NumberOfCells="{count}"><Points>"#,
        points.len()
    )?;
    array(out, r#"type="Float64" Name="Points" NumberOfComponents="3""#, reals(points.as_flattened()))?;
    writeln!(out, "</Points><Cells>")?;
    array(out, r#"type="Int64" Name="connectivity""#, cells.iter().flat_map(|node| node.to_le_bytes()))?;
    array(
        out,
        r#"type="Int64" Name="offsets""#,
        (1..=count).flat_map(|cell| ((cell * nodes) as i64).to_le_bytes()),
    )?;
    array(out, r#"type="UInt8" Name="types""#, vec![code; count])?;
    writeln!(out, r#"</Cells><PointData Scalars="{first}">"#)?;
    for (name, values) in fields {
        array(out, &format!(r#"type="Float64" Name="{name}""#), reals(values))?;
    }
    writeln!(out, "</PointData></Piece></UnstructuredGrid></VTKFile>")
}

/// The bytes follow their count, in one run of base 64.
fn array(out: &mut impl Write, attributes: &str, bytes: impl IntoIterator<Item = u8>) -> io::Result<()> {
    let mut block: Vec<u8> = [0; 8].into_iter().chain(bytes).collect();
    let count = block.len() as u64 - 8;
    block[..8].copy_from_slice(&count.to_le_bytes());
    writeln!(out, r#"<DataArray {attributes} format="binary">{}</DataArray>"#, BASE64_STANDARD.encode(block))
}
