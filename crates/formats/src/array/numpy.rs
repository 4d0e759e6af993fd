//! NumPy's `.npy`, and `.npz`, which is a zip archive of those.

use std::io::{self, Read, Seek};

use npyz::{DType, Endianness, NpyHeader, TypeChar};
use zip::ZipArchive;

use super::catalogue::{Choice, Content, Entry};
use super::scalar::{Kind, Scalar};
use super::stored::{Array, Order, damaged};
use crate::error::Fault;

/// Room for 64 axes; a plain array's header is usually 118 bytes.
const MOST_HEADER_BYTES: u32 = 2048;
const RECORDS: &str = "records with named fields";

/// A header, and how to read what follows it unless that is not real numbers.
struct Header {
    entry: Entry,
    elements: Option<(Scalar, Order)>,
}

impl Header {
    fn other(name: &str, content: &'static str) -> Self {
        let entry = Entry { name: name.into(), shape: Vec::new(), content: Content::Other(content) };
        Self { entry, elements: None }
    }

    fn read(name: &str, source: &mut impl Read) -> io::Result<Self> {
        // The library allocates whatever length is claimed, and its time doubles with each level of
        // brackets, so it sees only headers that are short and flat.
        let (mut magic, mut length) = ([0; 8], [0; 4]);
        source.read_exact(&mut magic)?;
        let width = if magic[6] == 1 { 2 } else { 4 };
        source.read_exact(&mut length[..width])?;
        let (claimed, mut text) = (u32::from_le_bytes(length), Vec::new());
        source.take(claimed.min(MOST_HEADER_BYTES).into()).read_to_end(&mut text)?;
        if text.contains(&b'[') {
            return Ok(Self::other(
                name,
                if text.windows(2).any(|it| it == b"8[") { "times" } else { RECORDS },
            ));
        }
        if claimed > MOST_HEADER_BYTES || text.iter().filter(|byte| b"({".contains(byte)).count() > 2 {
            return Err(io::Error::other("its header is not that of an array"));
        }
        let header = NpyHeader::from_reader(magic.chain(&length[..width]).chain(&text[..]))?;
        let DType::Plain(element) = header.dtype() else { return Ok(Self::other(name, RECORDS)) };
        let kind = match element.type_char() {
            TypeChar::Float => Kind::Real,
            TypeChar::Int => Kind::Signed,
            TypeChar::Uint | TypeChar::Bool => Kind::Unsigned,
            TypeChar::Complex => return Ok(Self::other(name, "complex numbers")),
            TypeChar::Object => return Ok(Self::other(name, "pickled Python objects")),
            _ => return Ok(Self::other(name, "text or raw bytes")),
        };
        let big_endian = element.endianness() == Endianness::Big;
        let Some(scalar) = Scalar::new(kind, element.size_field() as usize, big_endian) else {
            return Ok(Self::other(name, "numbers of extended precision"));
        };
        let order = if header.order() == npyz::Order::C { Order::C } else { Order::Fortran };
        let entry = Entry { name: name.into(), shape: header.shape().to_vec(), content: Content::Numbers };
        Ok(Self { entry, elements: Some((scalar, order)) })
    }
}

fn load(name: &str, mut source: impl Read, choice: &Choice) -> Result<Array, Fault> {
    let Header { entry, elements } = Header::read(name, &mut source).map_err(damaged)?;
    choice.among(std::slice::from_ref(&entry))?;
    let (scalar, order) = elements.expect("only numbers are chosen");
    Array::new(&entry, order, scalar.read(source, entry.length() as usize).map_err(damaged)?)
}

pub(super) fn read_single(file: impl Read, choice: &Choice) -> Result<Array, Fault> {
    load("", file, choice)
}

pub(super) fn read_archive(file: impl Read + Seek, choice: &Choice) -> Result<Array, Fault> {
    let mut archive = ZipArchive::new(file).map_err(damaged)?;
    let (mut entries, mut members) = (Vec::new(), Vec::new());
    for index in 0..archive.len() {
        let mut member = archive.by_index(index).map_err(damaged)?;
        if let Some(name) = member.name().map_err(damaged)?.strip_suffix(".npy").map(str::to_owned) {
            entries.push(Header::read(&name, &mut member).map_err(damaged)?.entry);
            members.push(index);
        }
    }
    let position = choice.among(&entries)?;
    load(&entries[position].name, archive.by_index(members[position]).map_err(damaged)?, choice)
}
