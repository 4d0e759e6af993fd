//! The words and numbers of a Gmsh or legacy VTK file, read alike from its text and its binary form.

use std::str::FromStr;

use crate::error::{Fault, Place, quoted};

#[derive(Clone, Copy)]
pub(super) struct Binary {
    pub big_endian: bool,
    /// Whether `size_t` has eight bytes rather than four.
    pub wide: bool,
}

pub(super) struct Scanner<'a> {
    bytes: &'a [u8],
    position: usize,
    /// Where the item read last begins, for messages.
    item: usize,
    pub binary: Option<Binary>,
}

impl<'a> Scanner<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0, item: 0, binary: None }
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault {
        let place = match self.binary {
            Some(_) => Place::Byte(self.item as u64),
            None => Place::Line(memchr::memchr_iter(b'\n', &self.bytes[..self.item]).count() as u64 + 1),
        };
        Fault::new(place, message)
    }

    pub fn unexpected(&self, expected: &str, found: &[u8]) -> Fault {
        if found.is_empty() {
            return self.fault(format!("the file ends where {expected} should be; copy or export it again"));
        }
        self.fault(format!("expected {expected} but found {}; export the mesh again", quoted(found)))
    }

    fn take_while(&mut self, keep: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = &self.bytes[self.position..];
        let length = rest.iter().position(|&byte| !keep(byte)).unwrap_or(rest.len());
        self.position += length;
        &rest[..length]
    }

    /// The rest of this line, trimmed. Binary data may begin right after it.
    pub fn rest_of_line(&mut self) -> &'a [u8] {
        let line = self.take_while(|byte| byte != b'\n');
        self.position = self.bytes.len().min(self.position + 1);
        line.trim_ascii()
    }

    /// The next word, even if it starts as a comment does.
    pub fn name(&mut self) -> &'a [u8] {
        self.take_while(|byte| byte.is_ascii_whitespace());
        self.item = self.position;
        self.take_while(|byte| !byte.is_ascii_whitespace())
    }

    /// The next word that is not in a comment; empty at the end of the file.
    pub fn word(&mut self) -> &'a [u8] {
        loop {
            let word = self.name();
            if !word.starts_with(b"#") && !word.starts_with(b"//") {
                return word;
            }
            self.rest_of_line();
        }
    }

    /// Passes over the next word if it is this keyword.
    pub fn accept(&mut self, keyword: &str) -> bool {
        let position = self.position;
        let found = self.word().eq_ignore_ascii_case(keyword.as_bytes());
        if !found {
            self.position = position;
        }
        found
    }

    /// The name of the next section, passing over any text between sections.
    pub fn section(&mut self) -> Option<&'a [u8]> {
        loop {
            let word = self.word();
            self.rest_of_line();
            match word {
                [] => return None,
                [b'$', name @ ..] => return Some(name),
                _ => {}
            }
        }
    }

    pub fn end_section(&mut self, name: &[u8]) -> Result<(), Fault> {
        let word = self.word();
        if word.strip_prefix(b"$End") == Some(name) {
            return Ok(());
        }
        Err(self.unexpected(&format!("the end of the section {}", quoted(name)), word))
    }

    pub fn skip_section(&mut self, name: &[u8]) -> Result<(), Fault> {
        let end = [b"$End", name].concat();
        let Some(found) = memchr::memmem::find(&self.bytes[self.position..], &end) else {
            return Err(self.unexpected(&quoted(end), b""));
        };
        self.position += found + end.len();
        Ok(())
    }

    /// A number that is text even in a binary file.
    pub fn text<T: FromStr>(&mut self, expected: &str) -> Result<T, Fault> {
        let word = self.word();
        let number = str::from_utf8(word).ok().and_then(|word| word.parse().ok());
        number.ok_or_else(|| self.unexpected(expected, word))
    }

    pub fn take(&mut self, count: usize) -> Result<&'a [u8], Fault> {
        self.item = self.position;
        let bytes =
            self.bytes[self.position..].get(..count).ok_or_else(|| self.unexpected("more numbers", b""))?;
        self.position += count;
        Ok(bytes)
    }

    /// The next bytes, least significant first.
    fn raw<const N: usize>(&mut self, binary: Binary) -> Result<[u8; N], Fault> {
        let mut bytes = [0; N];
        bytes.copy_from_slice(self.take(N)?);
        if binary.big_endian {
            bytes.reverse();
        }
        Ok(bytes)
    }

    /// C's `int`.
    pub fn integer(&mut self) -> Result<i64, Fault> {
        match self.binary {
            Some(binary) => Ok(i32::from_le_bytes(self.raw(binary)?).into()),
            None => self.text("a whole number"),
        }
    }

    /// C's `size_t`.
    pub fn size(&mut self) -> Result<u64, Fault> {
        match self.binary {
            Some(binary) if binary.wide => Ok(u64::from_le_bytes(self.raw(binary)?)),
            Some(binary) => Ok(u32::from_le_bytes(self.raw(binary)?).into()),
            None => self.text("a count or a tag"),
        }
    }

    pub fn real(&mut self) -> Result<f64, Fault> {
        match self.binary {
            Some(binary) => Ok(f64::from_le_bytes(self.raw(binary)?)),
            None => self.text("a coordinate"),
        }
    }

    pub fn skip_reals(&mut self, count: i64) -> Result<(), Fault> {
        (0..count).try_for_each(|_| self.real().map(drop))
    }

    /// A count and that many integers.
    pub fn list(&mut self) -> Result<Vec<i64>, Fault> {
        let mut list = Vec::new();
        for _ in 0..self.size()? {
            list.push(self.integer()?);
        }
        Ok(list)
    }
}
