//! The bytes of a journal, and the scan that tells a torn tail from damage.
//!
//! After the file header, each record is: marker (4 bytes), kind (1), payload length (8), CRC-32 of the
//! payload (4), CRC-32 of these fields and of the record's position (4), payload. Numbers are little-endian.
//! Covering the position keeps a payload that happens to hold a journal from passing as records.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::Record;
use crate::error::{Error, Place};

/// The magic, then the format version as two bytes.
pub(super) const FILE_HEADER: &[u8; 20] = b"driftwell journal\n\x01\x00";
const MAGIC_LENGTH: usize = 18;
const MARKER: &[u8; 4] = b"\xD7rec";
const HEADER_LENGTH: usize = 21;
const BUFFER_LENGTH: usize = 1 << 18;

/// The position just after the last record.
pub(super) fn end_of(records: &[Record]) -> u64 {
    records.last().map_or(FILE_HEADER.len() as u64, |record| record.start + record.length)
}

/// The record for a payload that is appended at `position`, and the bytes that precede the payload.
pub(super) fn frame(position: u64, kind: u8, payload: &[u8]) -> (Record, [u8; HEADER_LENGTH]) {
    let start = position + HEADER_LENGTH as u64;
    let record = Record { kind, length: payload.len() as u64, start, checksum: crc32fast::hash(payload) };
    (record, header_of(&record))
}

fn header_of(record: &Record) -> [u8; HEADER_LENGTH] {
    let mut header = [0; HEADER_LENGTH];
    header[..4].copy_from_slice(MARKER);
    header[4] = record.kind;
    header[5..13].copy_from_slice(&record.length.to_le_bytes());
    header[13..17].copy_from_slice(&record.checksum.to_le_bytes());
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&header[..17]);
    hasher.update(&record.start.to_le_bytes());
    header[17..].copy_from_slice(&hasher.finalize().to_le_bytes());
    header
}

/// Every intact record, in order.
pub(super) fn scan(path: &Path, file: &File) -> Result<Vec<Record>, Error> {
    let unreadable = |cause| Error::reading(path, &cause);
    // Fixing the length first hides whatever a running writer appends during the scan.
    let scanner = Scanner { file, length: file.metadata().map_err(unreadable)?.len() };
    let mut buffer = Vec::new();
    scanner.load(0, FILE_HEADER.len() as u64, &mut buffer).map_err(unreadable)?;
    let never_written = scanner.length <= FILE_HEADER.len() as u64 && buffer.iter().all(|&byte| byte == 0);
    if !FILE_HEADER.starts_with(&buffer) && !never_written {
        let message = if buffer.starts_with(&FILE_HEADER[..MAGIC_LENGTH]) {
            "this journal is in another version's format; finish the run with the version that began it"
        } else {
            "this is not a Driftwell journal; move it away or choose another output"
        };
        return Err(Error::input(path, Place::Whole, message));
    }
    let mut records = Vec::new();
    while let Some(record) = scanner.record_at(end_of(&records), &mut buffer).map_err(unreadable)? {
        records.push(record);
    }
    let end = end_of(&records);
    if scanner.has_record_after(end, &mut buffer).map_err(unreadable)? {
        let message = format!(
            "record {} is damaged although later ones are intact, so the file was altered after it was \
             written; restore it from a copy, or remove it and start again",
            records.len() + 1
        );
        return Err(Error::input(path, Place::Byte(end), message));
    }
    Ok(records)
}

struct Scanner<'a> {
    file: &'a File,
    length: u64,
}

impl Scanner<'_> {
    /// Reads up to `count` bytes, and no more than a buffer's worth.
    fn load(&self, position: u64, count: u64, buffer: &mut Vec<u8>) -> io::Result<()> {
        let count = count.min(BUFFER_LENGTH as u64).min(self.length.saturating_sub(position));
        let mut file = self.file;
        buffer.clear();
        file.seek(SeekFrom::Start(position))?;
        file.take(count).read_to_end(buffer).map(drop)
    }

    fn record_at(&self, position: u64, buffer: &mut Vec<u8>) -> io::Result<Option<Record>> {
        self.load(position, HEADER_LENGTH as u64, buffer)?;
        if buffer.len() < HEADER_LENGTH {
            return Ok(None);
        }
        let record = Record {
            kind: buffer[4],
            length: u64::from_le_bytes(std::array::from_fn(|index| buffer[5 + index])),
            start: position + HEADER_LENGTH as u64,
            checksum: u32::from_le_bytes(std::array::from_fn(|index| buffer[13 + index])),
        };
        if *buffer != header_of(&record) {
            return Ok(None);
        }
        let mut hasher = crc32fast::Hasher::new();
        let mut done = 0;
        while done < record.length {
            self.load(record.start + done, record.length - done, buffer)?;
            if buffer.is_empty() {
                return Ok(None);
            }
            hasher.update(buffer);
            done += buffer.len() as u64;
        }
        Ok((hasher.finalize() == record.checksum).then_some(record))
    }

    fn has_record_after(&self, position: u64, buffer: &mut Vec<u8>) -> io::Result<bool> {
        let mut window = Vec::new();
        // Windows overlap so that none of the markers is split.
        for start in (position + 1..self.length).step_by(BUFFER_LENGTH - MARKER.len()) {
            self.load(start, u64::MAX, &mut window)?;
            for found in memchr::memmem::find_iter(&window, MARKER) {
                if self.record_at(start + found as u64, buffer)?.is_some() {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
