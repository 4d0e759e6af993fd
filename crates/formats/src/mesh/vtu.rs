//! VTK's XML format for unstructured grids.
//!
//! `vtkio` cannot read raw appended data, which is what ParaView saves by default, and it allocates whatever
//! a compressed block claims. So the arrays are decoded here, and only those that make up the mesh.

use std::borrow::Cow;
use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::memmem;
use roxmltree::{Document, Node};

use super::element::MOST_NODES;
use super::grid::{Grid, NumberType, Piece, group_array_rank, integers, unsigned};
use super::{LIMIT, MeshFile, too_many};
use crate::error::{Fault, quoted};

pub(super) fn parse(bytes: &[u8]) -> Result<MeshFile, Fault> {
    let (markup, appended) = split_appended(bytes);
    let document = Document::parse(&markup).map_err(|cause| {
        Fault::on_line(
            cause.pos().row,
            format!("the XML is malformed ({cause}); copy or export the mesh again"),
        )
    })?;
    let root = document.root_element();
    let Ok(data_set) = child(root, "UnstructuredGrid") else {
        let kind = quoted(root.attribute("type").unwrap_or_default());
        return Err(fault(
            root,
            format!("the VTK data set is {kind}; save it as one UnstructuredGrid (.vtu)"),
        ));
    };
    let compressor = root.attribute("compressor").filter(|name| !name.is_empty());
    if let Some(name) = compressor.filter(|&name| name != "vtkZLibDataCompressor") {
        return Err(fault(
            root,
            format!("{} is not supported; save with zlib or no compression", quoted(name)),
        ));
    }
    let arrays = Arrays {
        appended,
        appended_raw: child(root, "AppendedData").is_ok_and(|node| node.attribute("encoding") == Some("raw")),
        big_endian: root.attribute("byte_order") == Some("BigEndian"),
        header_width: if root.attribute("header_type") == Some("UInt64") { 8 } else { 4 },
        compressed: compressor.is_some(),
    };
    let mut grid = Grid::default();
    for piece in data_set.children().filter(|node| node.has_tag_name("Piece")) {
        grid.push(&arrays.piece(piece)?)?;
    }
    Ok(grid.mesh)
}

/// Raw appended data are not XML, so they are cut out before the rest is parsed.
fn split_appended(bytes: &[u8]) -> (Cow<'_, str>, &[u8]) {
    let tag = memmem::find(bytes, b"<AppendedData");
    match tag.and_then(|tag| Some(tag + memchr::memchr(b'_', &bytes[tag..])?)) {
        Some(mark) => {
            (String::from_utf8_lossy(&bytes[..mark]) + "</AppendedData></VTKFile>", &bytes[mark + 1..])
        }
        None => (String::from_utf8_lossy(bytes), &[]),
    }
}

fn fault(node: Node, message: String) -> Fault {
    Fault::on_line(node.document().text_pos_at(node.range().start).row, message)
}

fn child<'a>(parent: Node<'a, 'a>, name: &str) -> Result<Node<'a, 'a>, Fault> {
    let found =
        parent.children().find(|node| node.has_tag_name(name) || node.attribute("Name") == Some(name));
    found.ok_or_else(|| fault(parent, format!("\"{name}\" is missing here; export the mesh again")))
}

/// How the file stores its arrays.
struct Arrays<'a> {
    appended: &'a [u8],
    appended_raw: bool,
    big_endian: bool,
    header_width: usize,
    compressed: bool,
}

impl Arrays<'_> {
    fn piece(&self, piece: Node) -> Result<Piece, Fault> {
        let count = |name: &str, things| match piece.attribute(name).and_then(|text| text.trim().parse().ok())
        {
            Some(count) if count <= LIMIT => Ok(count),
            Some(_) => Err(fault(piece, too_many(things))),
            None => Err(fault(piece, format!("{name} is missing or not a count; export the mesh again"))),
        };
        let (point_count, cell_count) = (count("NumberOfPoints", "nodes")?, count("NumberOfCells", "cells")?);
        let cells = child(piece, "Cells")?;
        let indices = |name, length| self.read(child(cells, name)?, length).map(integers);
        let ends = indices("offsets", cell_count)?;
        let cell_data = child(piece, "CellData").into_iter().flat_map(|data| data.children());
        let cell_data = cell_data.filter(|array| {
            array.attribute("NumberOfComponents").is_none_or(|count| matches!(count.trim(), "" | "1"))
                && array.attribute("type").and_then(NumberType::named).is_some()
        });
        let ranked = cell_data.filter_map(|array| Some((group_array_rank(array.attribute("Name")?)?, array)));
        let best = ranked.min_by_key(|&(rank, _)| rank);
        Ok(Piece {
            coordinates: self.read(child(child(piece, "Points")?, "DataArray")?, 3 * point_count)?,
            connectivity: indices("connectivity", ends.last().map_or(0, |&end| end as usize))?,
            types: indices("types", cell_count)?,
            labels: best.map(|(rank, array)| Ok((rank, self.read(array, cell_count)?))).transpose()?,
            ends,
        })
    }

    /// Exactly `length` numbers.
    fn read(&self, array: Node, length: usize) -> Result<Vec<f64>, Fault> {
        let numbers = if length == 0 { Some(Vec::new()) } else { self.numbers(array, length) };
        numbers.filter(|numbers| numbers.len() == length).ok_or_else(|| {
            let name = quoted(array.attribute("Name").unwrap_or("Points"));
            fault(
                array,
                format!("the array {name} does not hold the {length} numbers due; export the mesh again"),
            )
        })
    }

    fn numbers(&self, array: Node, length: usize) -> Option<Vec<f64>> {
        let texts = array.children().filter(Node::is_text).filter_map(|node| node.text());
        let words = texts.flat_map(str::split_ascii_whitespace);
        let inline: String;
        let source = match array.attribute("format")?.to_ascii_lowercase().as_str() {
            "ascii" => return words.map(|word| word.parse().ok()).collect(),
            "binary" => {
                inline = words.collect();
                Source { rest: inline.as_bytes(), raw: false, decoded: Vec::new() }
            }
            _ => {
                let offset: usize = array.attribute("offset")?.trim().parse().ok()?;
                Source { rest: self.appended.get(offset..)?, raw: self.appended_raw, decoded: Vec::new() }
            }
        };
        let kind = NumberType::named(array.attribute("type")?)?;
        let bytes = self.bytes(source, length.min(LIMIT * MOST_NODES) * kind.width)?;
        Some(kind.decode(&bytes, self.big_endian))
    }

    /// Plain data follow their length. Compressed data follow the number of blocks, two sizes before
    /// compression, and the size of each block after it.
    fn bytes(&self, mut source: Source, expected: usize) -> Option<Vec<u8>> {
        let first = unsigned(&source.take(self.header_width)?, self.big_endian) as usize;
        if !self.compressed {
            return source.take(first);
        }
        let sizes = source.take(first.checked_add(2)?.checked_mul(self.header_width)?)?;
        let mut bytes = Vec::new();
        for size in sizes.chunks_exact(self.header_width).skip(2) {
            let block = source.take(unsigned(size, self.big_endian) as usize)?;
            let room = expected.checked_sub(bytes.len())? as u64 + 1;
            flate2::read::ZlibDecoder::new(block.as_slice()).take(room).read_to_end(&mut bytes).ok()?;
        }
        (bytes.len() == expected).then_some(bytes)
    }
}

/// The bytes of one array, raw or in base 64.
struct Source<'a> {
    rest: &'a [u8],
    raw: bool,
    /// Decoded but not yet taken.
    decoded: Vec<u8>,
}

impl Source<'_> {
    /// Decodes no more than is asked for, because writers differ on whether a header is padded on its own.
    fn take(&mut self, count: usize) -> Option<Vec<u8>> {
        if self.raw {
            return self.rest.split_off(..count).map(<[u8]>::to_vec);
        }
        let letters = count.saturating_sub(self.decoded.len()).div_ceil(3).checked_mul(4)?;
        STANDARD.decode_vec(self.rest.split_off(..letters)?, &mut self.decoded).ok()?;
        let surplus = self.decoded.get(count..)?.to_vec();
        self.decoded.truncate(count);
        Some(std::mem::replace(&mut self.decoded, surplus))
    }
}
