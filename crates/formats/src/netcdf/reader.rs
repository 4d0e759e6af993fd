//! Reading a file back, with every number and text checked against its checksum.

use std::collections::BTreeSet;
use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rust_hdf5::{DatatypeMessage, H5Dataset, H5File, H5Group, H5Type};

use super::{Attribute, PIECE_LENGTH, Value, checksum, fits, path_of, widen};
use crate::error::{Error, Place};

/// An open file. It takes no lock, so it never hinders a run.
pub struct Reader {
    path: PathBuf,
    file: H5File,
    bytes: u64,
    /// The variables whose checksum has been confirmed.
    verified: Mutex<BTreeSet<String>>,
}

struct Variable {
    name: String,
    dataset: H5Dataset,
    datatype: DatatypeMessage,
    shape: Vec<usize>,
}

impl Reader {
    /// Opens a file that [`Writer`](super::Writer) wrote.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let metadata = File::open(path).and_then(|file| file.metadata());
        let bytes = metadata.map_err(|cause| Error::reading(path, &cause))?.len();
        let file = guarded(|| H5File::options().no_locking().open(path)).map_err(|cause| {
            let message =
                format!("this is not an intact HDF5 file ({cause}); give the file that a run wrote");
            Error::input(path, Place::Whole, message)
        })?;
        Ok(Self { path: path.into(), file, bytes, verified: Mutex::default() })
    }

    /// An attribute of a group.
    pub fn attribute(&self, group: &str, name: &str) -> Result<Attribute, Error> {
        let label = format!("the attribute {}", path_of(group, name));
        let attribute = guarded(|| self.group(group)?.attr(name)).map_err(|_| self.missing(&label))?;
        let value = self.attempt(&label, || match attribute.datatype()? {
            datatype if datatype == i64::hdf5_type() => attribute.read_numeric().map(Attribute::Integer),
            datatype if datatype == f64::hdf5_type() => attribute.read_numeric().map(Attribute::Real),
            _ => attribute.read_string().map(Attribute::Text),
        })?;
        if let Attribute::Text(text) = &value
            && self.integer(group, &checksum::companion(name))? != checksum::of_texts(&[text])
        {
            return Err(self.damaged(&label, "its checksum does not match"));
        }
        Ok(value)
    }

    /// An attribute that must be text.
    pub fn text(&self, group: &str, name: &str) -> Result<String, Error> {
        match self.attribute(group, name)? {
            Attribute::Text(text) => Ok(text),
            _ => Err(self.damaged(&path_of(group, name), "it is not text")),
        }
    }

    /// An attribute that must be a whole number.
    pub fn integer(&self, group: &str, name: &str) -> Result<i64, Error> {
        match self.attribute(group, name)? {
            Attribute::Integer(integer) => Ok(integer),
            _ => Err(self.damaged(&path_of(group, name), "it is not a whole number")),
        }
    }

    /// An attribute that must be a real number.
    pub fn real(&self, group: &str, name: &str) -> Result<f64, Error> {
        match self.attribute(group, name)? {
            Attribute::Real(real) => Ok(real),
            _ => Err(self.damaged(&path_of(group, name), "it is not a real number")),
        }
    }

    /// Whether the group has a variable, an attribute or a subgroup of this name, intact or not.
    pub fn has(&self, group: &str, name: &str) -> bool {
        let found = guarded(|| {
            let group = self.group(group)?;
            Ok(group.link_names()?.iter().chain(&group.attr_names()?).any(|known| known == name))
        });
        found.unwrap_or(false)
    }

    /// The lengths of a variable's dimensions; none for a scalar.
    pub fn shape(&self, group: &str, name: &str) -> Result<Vec<usize>, Error> {
        Ok(self.variable(path_of(group, name))?.shape)
    }

    /// A whole variable in row-major order, verified.
    pub fn read<T: Value>(&self, group: &str, name: &str) -> Result<Vec<T>, Error> {
        let variable = self.variable(path_of(group, name))?;
        let (shape, start) = (&variable.shape, vec![0; variable.shape.len()]);
        let stored = self.block::<T>(&variable, &start, shape)?;
        self.confirm(&variable, checksum::of_block::<T>(shape, &start, shape, &stored))?;
        Ok(T::load(stored))
    }

    /// The block of `count` elements from `start`. The first block of a variable costs a pass over all of it,
    /// in bounded memory, to verify it.
    pub fn read_slice<T: Value>(
        &self,
        group: &str,
        name: &str,
        start: &[usize],
        count: &[usize],
    ) -> Result<Vec<T>, Error> {
        let variable = self.variable(path_of(group, name))?;
        self.verify_variable(&variable)?;
        self.block::<T>(&variable, start, count).map(T::load)
    }

    /// Checks every variable and every attribute of a group, in bounded memory.
    pub fn verify(&self) -> Result<(), Error> {
        // Deeper than anything written; the bound ends the walk should groups link in a circle.
        const DEEPEST: usize = 8;
        let mut pending = vec![String::new()];
        while let Some(name) = pending.pop() {
            let label = format!("the group /{name}");
            let (links, subgroups, attributes) = self.attempt(&label, || {
                let group = self.group(&name)?;
                Ok((group.link_names()?, group.group_names()?, group.attr_names()?))
            })?;
            if name.matches('/').count() > DEEPEST {
                return Err(self.damaged(&label, "it is nested too deeply"));
            }
            attributes.iter().try_for_each(|attribute| self.attribute(&name, attribute).map(drop))?;
            for link in links {
                if subgroups.contains(&link) {
                    pending.push(path_of(&name, &link));
                } else {
                    self.verify_variable(&self.variable(path_of(&name, &link))?)?;
                }
            }
        }
        Ok(())
    }

    fn verify_variable(&self, variable: &Variable) -> Result<(), Error> {
        if self.verified.lock().unwrap_or_else(PoisonError::into_inner).contains(&variable.name) {
            return Ok(());
        }
        let sum = match &variable.datatype {
            datatype if *datatype == f64::hdf5_type() => self.checksum::<f64>(variable)?,
            datatype if *datatype == i64::hdf5_type() => self.checksum::<i64>(variable)?,
            datatype if *datatype == u8::hdf5_type() => self.checksum::<u8>(variable)?,
            datatype if *datatype == i8::hdf5_type() => self.checksum::<bool>(variable)?,
            _ => checksum::of_texts(&self.attempt(&variable.name, || variable.dataset.read_vlen_strings())?),
        };
        self.confirm(variable, sum)
    }

    fn checksum<T: Value>(&self, variable: &Variable) -> Result<i64, Error> {
        let shape = &variable.shape;
        let length: usize = shape.iter().product();
        let (mut done, mut sum) = (0, 0i64);
        while done < length {
            // The next contiguous block: whole trailing axes while they fit, then part of one axis.
            let (mut start, mut count) = (shape.clone(), shape.clone());
            let (mut rest, mut room) = (done, PIECE_LENGTH);
            for axis in (0..shape.len()).rev() {
                start[axis] = rest % shape[axis];
                rest /= shape[axis];
                count[axis] = room.clamp(1, shape[axis] - start[axis]);
                room /= shape[axis];
            }
            let stored = self.block::<T>(variable, &start, &count)?;
            sum = sum.wrapping_add(checksum::of_block::<T>(shape, &start, &count, &stored));
            done += count.iter().product::<usize>();
        }
        Ok(sum)
    }

    fn confirm(&self, variable: &Variable, sum: i64) -> Result<(), Error> {
        let expected: i64 =
            self.attempt(&variable.name, || variable.dataset.attr(checksum::ATTRIBUTE)?.read_numeric())?;
        if sum != expected {
            return Err(self.damaged(&variable.name, "its checksum does not match"));
        }
        self.verified.lock().unwrap_or_else(PoisonError::into_inner).insert(variable.name.clone());
        Ok(())
    }

    fn block<T: Value>(
        &self,
        variable: &Variable,
        start: &[usize],
        count: &[usize],
    ) -> Result<Vec<T::Stored>, Error> {
        let Variable { name, dataset, datatype, shape } = variable;
        if *datatype != T::Stored::hdf5_type() {
            return Err(self.damaged(name, &format!("it does not hold {}", std::any::type_name::<T>())));
        }
        if !fits(shape, start, count) {
            return Err(
                self.damaged(name, &format!("its shape {shape:?} has no block of {count:?} at {start:?}"))
            );
        }
        self.attempt(name, || match count {
            [] => dataset.read_raw(),
            _ if count.contains(&0) => Ok(Vec::new()),
            _ => dataset.read_slice(&widen(start), &widen(count)),
        })
    }

    fn variable(&self, name: String) -> Result<Variable, Error> {
        let dataset = guarded(|| self.file.dataset(&name)).map_err(|_| self.missing(&name))?;
        let (shape, datatype) = self.attempt(&name, || Ok((dataset.shape()?, dataset.datatype()?)))?;
        // Nothing is compressed, so no honest variable is larger than its file.
        let bytes =
            shape.iter().fold(dataset.element_size() as u64, |bytes, &length| bytes.saturating_mul(length));
        if bytes > self.bytes {
            return Err(self.damaged(&name, "it claims to be larger than the file"));
        }
        Ok(Variable {
            name,
            dataset,
            datatype,
            shape: shape.into_iter().map(|length| length as usize).collect(),
        })
    }

    fn group(&self, group: &str) -> rust_hdf5::Result<H5Group> {
        let mut names = group.split('/').filter(|name| !name.is_empty());
        names.try_fold(self.file.root_group(), |parent, name| parent.group(name))
    }

    fn attempt<T>(&self, subject: &str, action: impl FnOnce() -> rust_hdf5::Result<T>) -> Result<T, Error> {
        guarded(action).map_err(|cause| self.damaged(subject, &cause))
    }

    fn missing(&self, subject: &str) -> Error {
        let message = format!("{subject} is missing or unreadable; give an intact file that a run wrote");
        Error::input(&self.path, Place::Whole, message)
    }

    fn damaged(&self, subject: &str, reason: &str) -> Error {
        let message = format!("{subject} is damaged or was edited: {reason}; restore the file or run again");
        Error::input(&self.path, Place::Whole, message)
    }
}

/// The HDF5 library is young, and a damaged file must not take the program down with it.
pub(super) fn guarded<T>(action: impl FnOnce() -> rust_hdf5::Result<T>) -> Result<T, String> {
    match catch_unwind(AssertUnwindSafe(action)) {
        Ok(result) => result.map_err(|cause| cause.to_string()),
        Err(_) => Err("its structure is inconsistent".into()),
    }
}
