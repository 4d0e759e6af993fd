//! An append-only file of checksummed records, which a kill or a full disk cannot spoil.
//!
//! Only the end of the file is ever written, so an interruption can only tear the last record. A bad record
//! with a good one after it is therefore damage, and is reported rather than cut off.

mod layout;
#[cfg(test)]
mod tests;

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::disk::sync_folder_of;
use crate::error::{Error, Place};

/// Where one record lies in its journal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    /// The caller's label for what the payload holds.
    pub kind: u8,
    /// The length of the payload in bytes.
    pub length: u64,
    start: u64,
    checksum: u32,
}

/// An open journal. Memory holds the list of records and none of their payloads.
#[derive(Debug)]
pub struct Journal {
    path: PathBuf,
    file: Mutex<File>,
    records: Vec<Record>,
    writable: bool,
}

impl Journal {
    /// Starts a journal and locks it. Fails if the file exists.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let file = File::create_new(path).map_err(|cause| Error::writing(path, &cause))?;
        let journal = Self::for_appending(path, file)?;
        sync_folder_of(path);
        Ok(journal)
    }

    /// Locks a journal for appending, checks every record and cuts off a torn tail.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let file = File::options().read(true).write(true).open(path).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => Error::reading(path, &cause),
            _ => Error::writing(path, &cause),
        })?;
        Self::for_appending(path, file)
    }

    /// Reads the records that are complete now, without locking or changing the file.
    pub fn read_only(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let file = File::open(path).map_err(|cause| Error::reading(path, &cause))?;
        let records = layout::scan(path, &file)?;
        Ok(Self { path: path.into(), file: Mutex::new(file), records, writable: false })
    }

    fn for_appending(path: &Path, mut file: File) -> Result<Self, Error> {
        // Some cluster file systems have no locks at all. That must not stop a run.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            let message = "another run is writing this file; wait for it, stop it or choose another output";
            return Err(Error::input(path, Place::Whole, message));
        }
        let records = layout::scan(path, &file)?;
        let mut tidy = || {
            if records.is_empty() {
                file.rewind()?;
                file.write_all(layout::FILE_HEADER)?;
            }
            file.set_len(layout::end_of(&records))?;
            file.sync_all()
        };
        tidy().map_err(|cause| Error::writing(path, &cause))?;
        Ok(Self { path: path.into(), file: Mutex::new(file), records, writable: true })
    }

    /// Adds a record. It survives a kill at once, and a power cut after [`sync`](Self::sync).
    pub fn append(&mut self, kind: u8, payload: &[u8]) -> Result<Record, Error> {
        self.require_writable()?;
        let end = layout::end_of(&self.records);
        let (record, header) = layout::frame(end, kind, payload);
        let mut file = self.file();
        let written = file
            .seek(SeekFrom::Start(end))
            .and_then(|_| file.write_all(&header))
            .and_then(|()| file.write_all(payload));
        if let Err(cause) = written {
            // Should this fail too, what remains is a torn tail, which every reader ignores.
            let _ = file.set_len(end);
            return Err(Error::writing(&self.path, &cause));
        }
        drop(file);
        self.records.push(record);
        Ok(record)
    }

    /// Waits until every record is on the disk.
    pub fn sync(&self) -> Result<(), Error> {
        self.file().sync_data().map_err(|cause| Error::writing(&self.path, &cause))
    }

    /// The records, oldest first.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// The whole payload of a record, checked again.
    pub fn read(&self, record: &Record) -> Result<Vec<u8>, Error> {
        let mut payload = vec![0; record.length as usize];
        self.read_part(record, 0, &mut payload)?;
        if crc32fast::hash(&payload) != record.checksum {
            let message =
                "a record has changed since the journal was opened; restore the file or start again";
            return Err(Error::input(&self.path, Place::Byte(record.start), message));
        }
        Ok(payload)
    }

    /// Fills `into` from `offset` within a payload, relying on the check made when the journal was opened.
    pub fn read_part(&self, record: &Record, offset: u64, into: &mut [u8]) -> Result<(), Error> {
        if offset.saturating_add(into.len() as u64) > record.length {
            let message = format!(
                "a record has {} bytes, too few to read {} from offset {offset}; start the run again",
                record.length,
                into.len()
            );
            return Err(Error::input(&self.path, Place::Byte(record.start), message));
        }
        let mut file = self.file();
        file.seek(SeekFrom::Start(record.start + offset))
            .and_then(|_| file.read_exact(into))
            .map_err(|cause| Error::reading(&self.path, &cause))
    }

    /// Deletes the file, holding the lock until it is gone.
    pub fn remove(self) -> Result<(), Error> {
        self.require_writable()?;
        fs::remove_file(&self.path).map_err(|cause| {
            Error::output(&self.path, format!("cannot be removed: {cause}; delete it by hand"))
        })
    }

    fn require_writable(&self) -> Result<(), Error> {
        if self.writable {
            Ok(())
        } else {
            Err(Error::output(&self.path, "the journal is open for reading only"))
        }
    }

    /// Every use seeks first, so a panic in another thread leaves no state to distrust.
    fn file(&self) -> MutexGuard<'_, File> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
