//! MATLAB's format of level 5, which `save -v6` and `save -v7` write.
//!
//! A file is a series of variables, each deflated or not. A variable is a series of tagged parts: flags,
//! shape, name, content. The `matfile` crate inflates every variable without a bound and prints, so it is
//! not used.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use flate2::bufread::ZlibDecoder;

use super::catalogue::{Choice, Content, Entry, MOST_AXES};
use super::scalar::{Kind, Scalar};
use super::stored::{Array, Order, damaged};
use crate::error::Fault;

pub(super) const HEADER_BYTES: u64 = 128;
/// Above any shape, name or list of field names.
const MOST_PART_BYTES: u64 = 1 << 18;
/// Longer names are cut, so that a small file cannot list gigabytes of them.
const MOST_NAME_BYTES: usize = 256;
const MOST_ENTRIES: usize = 20_000;
const DEEPEST_STRUCT: usize = 4;

const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
const COMPLEX_FLAG: u32 = 0x800;
const OPAQUE_CLASS: u32 = 17;

/// The bytes of one variable, inflated.
struct Stream<'a> {
    source: Box<dyn Read + 'a>,
    big_endian: bool,
    position: u64,
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.source.read(buffer).inspect(|&count| self.position += count as u64)
    }
}

impl<'a> Stream<'a> {
    /// The variable at this offset, from its flags on, and the offset of the next.
    fn open(file: &'a mut (impl BufRead + Seek), offset: u64, big_endian: bool) -> io::Result<(Self, u64)> {
        file.seek(SeekFrom::Start(offset))?;
        let (kind, bytes) = Stream { source: Box::new(&mut *file), big_endian, position: 0 }.tag()?;
        let source: Box<dyn Read> = match kind {
            COMPRESSED => Box::new(BufReader::new(ZlibDecoder::new(file.take(bytes)))),
            _ => Box::new(file.take(bytes)),
        };
        let mut stream = Self { source, big_endian, position: 0 };
        if MATRIX != if kind == COMPRESSED { stream.tag()?.0 } else { kind } {
            return Err(io::Error::other(format!("no variable begins at byte {offset}")));
        }
        Ok((stream, offset + 8 + bytes))
    }

    fn word(&self, bytes: [u8; 4]) -> u32 {
        if self.big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) }
    }

    fn next_word(&mut self) -> io::Result<u32> {
        let mut bytes = [0; 4];
        self.read_exact(&mut bytes)?;
        Ok(self.word(bytes))
    }

    /// The type and the length of the next part. Up to four bytes share a word with their type.
    fn tag(&mut self) -> io::Result<(u32, u64)> {
        match self.next_word()? {
            kind @ ..=0xFFFF => Ok((kind, self.next_word()?.into())),
            both => Ok((both & 0xFFFF, (both >> 16).into())),
        }
    }

    fn skip_to(&mut self, position: u64) -> io::Result<()> {
        let gap = position.checked_sub(self.position).ok_or_else(|| io::Error::other("its parts overlap"))?;
        io::copy(&mut self.take(gap), &mut io::sink()).map(drop)
    }

    fn part(&mut self) -> io::Result<Vec<u8>> {
        let (_, length) = self.tag()?;
        if length > MOST_PART_BYTES {
            return Err(io::Error::other("a name or a shape is far too long"));
        }
        let mut bytes = vec![0; length as usize];
        self.read_exact(&mut bytes)?;
        self.skip_to(self.position.next_multiple_of(8))?;
        Ok(bytes)
    }

    /// A part of 32-bit numbers: flags, a shape, or the width of names.
    fn words(&mut self) -> io::Result<Vec<u32>> {
        let words: Vec<u32> = self.part()?.as_chunks().0.iter().map(|&bytes| self.word(bytes)).collect();
        if !(1..=MOST_AXES).contains(&words.len()) {
            return Err(io::Error::other("a variable has no valid flags or shape"));
        }
        Ok(words)
    }
}

fn name_from(bytes: &[u8]) -> String {
    let name = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(&name[..name.len().min(MOST_NAME_BYTES)]).into_owned()
}

/// The entries of a file, each with the offset of its variable and the position of its numbers in that.
#[derive(Default)]
struct Listing {
    entries: Vec<Entry>,
    places: Vec<(u64, u64)>,
}

impl Listing {
    /// Adds the matrix at which `stream` stands. A single struct adds its fields, as `name.field`.
    fn add(&mut self, stream: &mut Stream, offset: u64, path: &[&str]) -> io::Result<()> {
        let flags = stream.words()?[0];
        let class = flags & 0xFF;
        let shape = if class == OPAQUE_CLASS { Vec::new() } else { stream.words()? };
        let own_name = name_from(&stream.part()?);
        let path = if path.is_empty() { &[own_name.as_str()] } else { path };
        let content = match class {
            // The variable without a name is where MATLAB keeps the insides of objects.
            _ if path[0].is_empty() => return Ok(()),
            2 if shape.iter().all(|&length| length == 1) && path.len() <= DEEPEST_STRUCT => {
                return self.add_fields(stream, offset, path);
            }
            1 => Content::Other("cells"),
            2 => Content::Other("structs"),
            4 => Content::Other("text"),
            5 => Content::Other("a sparse matrix"),
            6..=15 if flags & COMPLEX_FLAG != 0 => Content::Other("complex numbers"),
            6..=15 => Content::Numbers,
            _ => Content::Other("an object"),
        };
        if self.entries.len() == MOST_ENTRIES {
            return Err(io::Error::other(format!("it lists more than {MOST_ENTRIES} variables and fields")));
        }
        let shape = shape.into_iter().map(u64::from).collect();
        self.entries.push(Entry { name: path.join("."), shape, content });
        self.places.push((offset, stream.position));
        Ok(())
    }

    fn add_fields(&mut self, stream: &mut Stream, offset: u64, path: &[&str]) -> io::Result<()> {
        let width = stream.words()?[0].max(1) as usize;
        for field in stream.part()?.chunks_exact(width) {
            let (_, bytes) = stream.tag()?;
            let end = stream.position + bytes;
            if bytes > 0 {
                self.add(stream, offset, &[path, &[&name_from(field)]].concat())?;
            }
            stream.skip_to(end)?;
        }
        Ok(())
    }
}

fn list(file: &mut (impl BufRead + Seek), big_endian: bool) -> io::Result<Listing> {
    let (mut listing, mut offset, end) = (Listing::default(), HEADER_BYTES, file.seek(SeekFrom::End(0))?);
    while offset < end {
        let (mut stream, next) = Stream::open(file, offset, big_endian)?;
        listing.add(&mut stream, offset, &[])?;
        offset = next;
    }
    Ok(listing)
}

/// MATLAB stores numbers in the narrowest type that holds them, whatever their class.
fn numbers(mut stream: Stream, position: u64, count: u64) -> io::Result<Vec<f64>> {
    stream.skip_to(position)?;
    let (number, bytes) = stream.tag()?;
    let (kind, width) = match number {
        1 => (Kind::Signed, 1),
        2 => (Kind::Unsigned, 1),
        3 => (Kind::Signed, 2),
        4 => (Kind::Unsigned, 2),
        5 => (Kind::Signed, 4),
        6 => (Kind::Unsigned, 4),
        7 => (Kind::Real, 4),
        9 => (Kind::Real, 8),
        12 => (Kind::Signed, 8),
        13 => (Kind::Unsigned, 8),
        _ => return Err(io::Error::other(format!("{number} is not a type of number"))),
    };
    match Scalar::new(kind, width, stream.big_endian) {
        Some(scalar) if bytes == count * scalar.bytes as u64 => scalar.read(stream, count as usize),
        _ => Err(io::Error::other("an array does not have as many elements as its shape says")),
    }
}

pub(super) fn read(mut file: impl BufRead + Seek, big_endian: bool, choice: &Choice) -> Result<Array, Fault> {
    let Listing { entries, places } = list(&mut file, big_endian).map_err(damaged)?;
    let chosen = choice.among(&entries)?;
    let (entry, (offset, position)) = (&entries[chosen], places[chosen]);
    let (stream, _) = Stream::open(&mut file, offset, big_endian).map_err(damaged)?;
    Array::new(entry, Order::Matlab, numbers(stream, position, entry.length()).map_err(damaged)?)
}
