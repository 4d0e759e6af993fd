//! Runs of binary numbers, as NumPy and MATLAB store them.

use std::io::{self, Read};

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Real,
    Signed,
    Unsigned,
}

/// The type of an element.
#[derive(Clone, Copy)]
pub(super) struct Scalar {
    kind: Kind,
    pub bytes: usize,
    big_endian: bool,
}

impl Scalar {
    /// `None` for a width that this kind does not have on every machine.
    pub fn new(kind: Kind, bytes: usize, big_endian: bool) -> Option<Self> {
        let is_known = matches!((kind, bytes), (_, 2 | 4 | 8) | (Kind::Signed | Kind::Unsigned, 1));
        is_known.then_some(Self { kind, bytes, big_endian })
    }

    fn decode(self, bytes: &[u8]) -> f64 {
        let shift_in = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = match self.big_endian {
            true => bytes.iter().fold(0, shift_in),
            false => bytes.iter().rev().fold(0, shift_in),
        };
        let spare = 64 - 8 * self.bytes;
        match (self.kind, self.bytes) {
            (Kind::Real, 2) => half::f16::from_bits(bits as u16).into(),
            (Kind::Real, 4) => f32::from_bits(bits as u32).into(),
            (Kind::Real, _) => f64::from_bits(bits),
            (Kind::Signed, _) => ((bits << spare) as i64 >> spare) as f64,
            (Kind::Unsigned, _) => bits as f64,
        }
    }

    /// Reads `count` elements, and then the rest of `source`, since a compressed stream is checked at its end.
    /// Memory grows with the bytes that arrive and not with the count that the file claims.
    pub fn read(self, mut source: impl Read, count: usize) -> io::Result<Vec<f64>> {
        const BLOCK: usize = 4096;
        let (mut values, mut buffer) = (Vec::new(), vec![0; BLOCK * self.bytes]);
        while values.len() < count {
            let block = &mut buffer[..BLOCK.min(count - values.len()) * self.bytes];
            source.read_exact(block)?;
            values.extend(block.chunks_exact(self.bytes).map(|bytes| self.decode(bytes)));
        }
        io::copy(&mut source, &mut io::sink())?;
        Ok(values)
    }
}
