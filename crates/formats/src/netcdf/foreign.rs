//! Reading numbers from an HDF5 file that another program wrote, and which has no checksums of ours.

use std::path::Path;

use rust_hdf5::{DatatypeMessage, H5Dataset, H5File, StorageLayout};

use super::reader::guarded;

pub(crate) struct ForeignFile(H5File);

/// A dataset whose elements have not been read yet.
pub(crate) struct Dataset {
    handle: H5Dataset,
    pub shape: Vec<u64>,
    /// The shape of the blocks in which it is stored, each of which is inflated whole. Empty if it has none.
    pub chunk: Vec<u64>,
    /// Whether it holds reals, integers or truth values.
    pub is_numeric: bool,
    /// Whether its elements lie in other datasets or other files.
    pub is_elsewhere: bool,
}

impl ForeignFile {
    pub fn open(path: &Path) -> Result<Self, String> {
        guarded(|| H5File::options().no_locking().open(path)).map(Self)
    }

    /// The datasets of every group, without a leading slash.
    pub fn dataset_paths(&self) -> Result<Vec<String>, String> {
        guarded(|| self.0.dataset_names())
    }

    pub fn dataset(&self, path: &str) -> Result<Dataset, String> {
        use DatatypeMessage::{BitField, Enum, FixedPoint, FloatingPoint};
        guarded(|| {
            let handle = self.0.dataset(path)?;
            let is_number = matches!(
                handle.datatype()?,
                FixedPoint { .. } | FloatingPoint { .. } | BitField { .. } | Enum { .. }
            );
            Ok(Dataset {
                shape: if handle.is_null() { vec![0] } else { handle.shape()? },
                chunk: handle.chunk_dims().unwrap_or_default(),
                is_numeric: is_number && handle.element_size() <= size_of::<f64>(),
                is_elsewhere: handle.storage_layout()? == StorageLayout::Virtual
                    || !handle.external_files()?.is_empty(),
                handle,
            })
        })
    }
}

/// The library converts only within a class, and only where nothing is lost.
macro_rules! read_as_reals {
    ($handle:expr) => {
        match $handle.datatype()? {
            DatatypeMessage::FloatingPoint { .. } => $handle.read_numeric_as::<f64>(),
            DatatypeMessage::FixedPoint { signed: false, .. } => {
                Ok($handle.read_numeric_as::<u64>()?.into_iter().map(|whole| whole as f64).collect())
            }
            _ => Ok($handle.read_numeric_as::<i64>()?.into_iter().map(|whole| whole as f64).collect()),
        }
    };
}

impl Dataset {
    /// Every element, with the last index running fastest. The caller has checked the size.
    pub fn values(&self) -> Result<Vec<f64>, String> {
        guarded(|| read_as_reals!(self.handle))
    }

    /// The numbers in an attribute; none if it is absent or holds something else.
    pub fn numbers(&self, name: &str) -> Vec<f64> {
        let numbers = guarded(|| {
            let attribute = self.handle.attr(name)?;
            read_as_reals!(attribute)
        });
        numbers.unwrap_or_default()
    }

    /// An attribute, if it is there and is text.
    pub fn text(&self, name: &str) -> Option<String> {
        guarded(|| self.handle.attr(name)?.read_string()).ok()
    }
}
