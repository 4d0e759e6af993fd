//! Writing a file so that its name only ever refers to a complete, verified one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rust_hdf5::{H5Dataset, H5File, H5Group, H5Type, Hdf5Error};

use super::{Attribute, PIECE_LENGTH, Reader, Value, checksum, fits, path_of, widen};
use crate::disk::Replacement;
use crate::error::Error;

/// A file being written. Groups and dimensions come into being when first named; `""` is the root group.
pub struct Writer {
    path: PathBuf,
    replacement: Replacement,
    /// Taken when the file is closed.
    file: Option<H5File>,
    groups: BTreeMap<String, H5Group>,
    variables: BTreeMap<String, Variable>,
}

struct Variable {
    dataset: H5Dataset,
    shape: Vec<usize>,
    element: &'static str,
    is_dimension: bool,
    written: usize,
    checksum: i64,
}

impl Writer {
    /// Starts writing to `path` with `.partial` appended. Dropping the writer removes that file.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let replacement = Replacement::begin(path).map_err(|cause| Error::writing(path, &cause))?;
        let options = H5File::options().best_effort_locking().track_order(true);
        let file = options.create(replacement.path()).map_err(failure(path))?;
        let groups = BTreeMap::from([(String::new(), file.root_group())]);
        Ok(Self { path: path.into(), replacement, file: Some(file), groups, variables: BTreeMap::new() })
    }

    /// Sets an attribute of a group.
    pub fn attribute(&mut self, group: &str, name: &str, value: impl Into<Attribute>) -> Result<(), Error> {
        self.ensure_group(group)?;
        let group = &self.groups[group];
        let written = match value.into() {
            Attribute::Integer(integer) => group.set_attr_numeric(name, &integer),
            Attribute::Real(real) => group.set_attr_numeric(name, &real),
            Attribute::Text(text) => group.set_attr_string(name, &text).and_then(|()| {
                group.set_attr_numeric(&checksum::companion(name), &checksum::of_texts(&[text]))
            }),
        };
        written.map_err(failure(&self.path))
    }

    /// Writes a whole variable in row-major order. With no dimensions it is a scalar.
    pub fn variable<T: Value>(
        &mut self,
        group: &str,
        name: &str,
        dimensions: &[(&str, usize)],
        data: &[T],
    ) -> Result<(), Error> {
        self.declare::<T>(group, name, dimensions)?;
        let shape: Vec<usize> = dimensions.iter().map(|&(_, length)| length).collect();
        self.write_slice(group, name, &vec![0; shape.len()], &shape, data)
    }

    /// Makes room for a variable, every element of which [`write_slice`](Self::write_slice) must write once.
    ///
    /// A variable that is named after its only dimension gives that dimension's coordinates.
    pub fn declare<T: Value>(
        &mut self,
        group: &str,
        name: &str,
        dimensions: &[(&str, usize)],
    ) -> Result<(), Error> {
        let is_dimension = matches!(dimensions, [(only, _)] if *only == name);
        let axes = if is_dimension { &[] } else { dimensions };
        for &(dimension, length) in axes {
            self.ensure_dimension(group, dimension, length)?;
        }
        self.require_unused(group, name)?;
        let shape: Vec<usize> = dimensions.iter().map(|&(_, length)| length).collect();
        let create = || {
            let builder = self.groups[group].new_dataset::<T::Stored>();
            let dataset = if shape.is_empty() { builder.scalar() } else { builder.shape(widen(&shape)) }
                .create(name)?;
            if is_dimension {
                dataset.set_scale(Some(name))?;
            }
            for (axis, (dimension, _)) in axes.iter().enumerate() {
                dataset.attach_scale(axis, &self.variables[&path_of(group, dimension)].dataset)?;
            }
            if let Some(dtype) = T::DTYPE {
                dataset
                    .new_attr::<rust_hdf5::VarLenUnicode>()
                    .shape(())
                    .create("dtype")?
                    .write_string(dtype)?;
            }
            Ok(dataset)
        };
        let dataset = create().map_err(failure(&self.path))?;
        let element = std::any::type_name::<T>();
        let variable = Variable { dataset, shape, element, is_dimension, written: 0, checksum: 0 };
        self.variables.insert(path_of(group, name), variable);
        Ok(())
    }

    /// Writes the block of `count` elements from `start`. Blocks that span the last axes are fastest.
    pub fn write_slice<T: Value>(
        &mut self,
        group: &str,
        name: &str,
        start: &[usize],
        count: &[usize],
        data: &[T],
    ) -> Result<(), Error> {
        let (name, element) = (path_of(group, name), std::any::type_name::<T>());
        let Some(variable) = self.variables.get_mut(&name) else {
            return Err(Error::output(&self.path, format!("{name} is written before it is declared")));
        };
        let shape = &variable.shape;
        if variable.element != element || !fits(shape, start, count) || data.len() != count.iter().product() {
            let message = format!(
                "{name} is {shape:?} of {}, and cannot take {} of {element} as a block of {count:?} at {start:?}",
                variable.element,
                data.len()
            );
            return Err(Error::output(&self.path, message));
        }
        if data.is_empty() {
            return Ok(());
        }
        let stored = T::store(data);
        write_block(&variable.dataset, start, count, &stored).map_err(failure(&self.path))?;
        variable.checksum =
            variable.checksum.wrapping_add(checksum::of_block::<T>(shape, start, count, &stored));
        variable.written += data.len();
        Ok(())
    }

    /// Gives a dimension text coordinates. Call it before any variable of the group uses the dimension.
    pub fn labels(&mut self, group: &str, dimension: &str, names: &[String]) -> Result<(), Error> {
        if names.is_empty() {
            return self.declare::<i64>(group, dimension, &[(dimension, 0)]);
        }
        self.require_unused(group, dimension)?;
        let texts: Vec<&str> = names.iter().map(String::as_str).collect();
        let dataset =
            self.groups[group].write_vlen_strings(dimension, &texts).map_err(failure(&self.path))?;
        dataset.set_scale(Some(dimension)).map_err(failure(&self.path))?;
        let (written, checksum) = (names.len(), checksum::of_texts(names));
        let variable = Variable {
            dataset,
            shape: vec![written],
            element: "text",
            is_dimension: true,
            written,
            checksum,
        };
        self.variables.insert(path_of(group, dimension), variable);
        Ok(())
    }

    /// Closes the file, reads all of it back, syncs it and renames it into place, replacing any file there.
    pub fn finish(mut self) -> Result<(), Error> {
        for (name, variable) in std::mem::take(&mut self.variables) {
            let length: usize = variable.shape.iter().product();
            if variable.written != length {
                let message =
                    format!("{} elements were written to {name}, which has {length}", variable.written);
                return Err(Error::output(&self.path, message));
            }
            let attribute = variable.dataset.new_attr::<i64>().shape(()).create(checksum::ATTRIBUTE);
            attribute
                .and_then(|attribute| attribute.write_numeric(&variable.checksum))
                .map_err(failure(&self.path))?;
        }
        self.close().map_err(failure(&self.path))?;
        Reader::open(self.replacement.path()).and_then(|reader| reader.verify()).map_err(|cause| {
            Error::output(&self.path, format!("did not read back as it was written ({cause})"))
        })?;
        self.replacement.commit().map_err(|cause| Error::writing(&self.path, &cause))
    }

    fn close(&mut self) -> rust_hdf5::Result<()> {
        self.variables.clear();
        self.groups.clear();
        self.file.take().map_or(Ok(()), H5File::close_no_sync)
    }

    fn ensure_group(&mut self, group: &str) -> Result<(), Error> {
        if !self.groups.contains_key(group) {
            let (parent, name) = group.rsplit_once('/').unwrap_or(("", group));
            self.ensure_group(parent)?;
            let created = self.groups[parent].create_group(name).map_err(failure(&self.path))?;
            self.groups.insert(group.into(), created);
        }
        Ok(())
    }

    fn require_unused(&mut self, group: &str, name: &str) -> Result<(), Error> {
        let path = path_of(group, name);
        if name.is_empty() || name.contains('/') || self.variables.contains_key(&path) {
            return Err(Error::output(
                &self.path,
                format!("the name {path} is taken, empty or has a slash in it"),
            ));
        }
        self.ensure_group(group)
    }

    fn ensure_dimension(&mut self, group: &str, name: &str, length: usize) -> Result<(), Error> {
        let path = path_of(group, name);
        match self.variables.get(&path) {
            Some(known) if known.is_dimension && known.shape == [length] => Ok(()),
            Some(known) => {
                let message =
                    format!("{path} has shape {:?} and cannot be a dimension of {length}", known.shape);
                Err(Error::output(&self.path, message))
            }
            None => {
                self.declare::<i64>(group, name, &[(name, length)])?;
                (0..length).step_by(PIECE_LENGTH).try_for_each(|start| {
                    let piece: Vec<i64> = (start as i64..length.min(start + PIECE_LENGTH) as i64).collect();
                    self.write_slice(group, name, &[start], &[piece.len()], &piece)
                })
            }
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // If it is still open, the file is being abandoned.
        let _ = self.close();
    }
}

fn write_block<T: H5Type>(
    dataset: &H5Dataset,
    start: &[usize],
    count: &[usize],
    data: &[T],
) -> rust_hdf5::Result<()> {
    if count.is_empty() {
        dataset.write_raw(data)
    } else {
        dataset.write_slice(&widen(start), &widen(count), data)
    }
}

fn failure(path: &Path) -> impl Fn(Hdf5Error) -> Error {
    move |cause| match cause {
        Hdf5Error::Io(cause) => Error::writing(path, &cause),
        cause => Error::output(path, format!("cannot be written: {cause}")),
    }
}
