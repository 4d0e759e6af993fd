//! Values that may differ between the physical groups of a mesh.

use crate::Formula;
use crate::field::{Field, Result};
use crate::write::table;

/// One value, or one for each physical group.
#[derive(Clone, Debug, PartialEq)]
pub enum ByGroup<T = Formula> {
    /// The same value everywhere.
    Everywhere(T),
    /// Names of groups with their values, in the order written.
    Groups(Vec<(String, T)>),
}

impl<T> ByGroup<T> {
    /// Every value, in the order written.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        let (single, groups) = match self {
            Self::Everywhere(value) => (Some(value), &[][..]),
            Self::Groups(groups) => (None, &groups[..]),
        };
        single.into_iter().chain(groups.iter().map(|(_, value)| value))
    }

    pub(super) fn read<'a>(field: &Field<'a>, read: impl Fn(&Field<'a>) -> Result<T>) -> Result<Self> {
        match field.has_entries() {
            true => field.named(read).map(Self::Groups),
            false => read(field).map(Self::Everywhere),
        }
    }

    pub(super) fn written(&self, write: impl Fn(&T) -> String) -> String {
        match self {
            Self::Everywhere(value) => write(value),
            Self::Groups(groups) => table(groups, write),
        }
    }
}

impl ByGroup {
    pub(super) fn constant(value: f64) -> Self {
        Self::Everywhere(Formula::constant(value))
    }
}
