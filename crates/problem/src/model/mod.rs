//! The `[model]` section: its kinds, and the keys that they share.

mod darcy;
mod groups;
mod photoacoustic;
mod spectra;
#[cfg(test)]
mod tests;

pub use darcy::{Darcy, Well, Wells};
pub use groups::ByGroup;
pub use photoacoustic::Photoacoustic;
pub use spectra::{Extinction, Spectra};

use toml_writer::ToTomlKey;

use crate::field::{Field, Result};
use crate::keys::kinds_taking;
use crate::write::{Writer, formula, quoted, real};

const MOST_BOUNDARY_MODES: usize = 200;

/// The `[model]` section.
#[derive(Clone, Debug, PartialEq)]
pub enum Model {
    /// Δu/2 − f u = 0, with f unknown.
    Schrodinger {
        /// The value of u on the boundary.
        boundary: ByGroup,
    },
    /// Steady flow through a porous medium, with the conductivity unknown.
    Darcy(Darcy),
    /// Light that diffuses and is absorbed, with the absorption unknown.
    Photoacoustic(Photoacoustic),
}

/// A quantity that may be left to the inference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Given<T> {
    /// This value.
    Known(T),
    /// Inferred.
    Unknown,
}

/// The prior on whatever is unknown on the boundary. `None` leaves a choice to the model.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BoundaryPrior {
    /// The number of polynomials that it is expanded in.
    pub modes: Option<usize>,
    /// The standard deviation of those of degree 1.
    pub scale: Option<f64>,
}

impl Model {
    /// The word for this model in `model.kind`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Schrodinger { .. } => "schrodinger",
            Self::Darcy(_) => "darcy",
            Self::Photoacoustic(_) => "photoacoustic",
        }
    }

    pub(crate) fn is_photoacoustic(&self) -> bool {
        matches!(self, Self::Photoacoustic(_))
    }

    pub(crate) fn has_spectra(&self) -> bool {
        matches!(self, Self::Photoacoustic(model) if model.spectra.is_some())
    }

    /// The prior on the boundary, if nothing there is unknown.
    pub(crate) fn idle_boundary_prior(&self) -> Option<BoundaryPrior> {
        let (boundaries, prior) = match self {
            Self::Schrodinger { .. } => return None,
            Self::Darcy(model) => (std::slice::from_ref(&model.boundary), model.boundary_prior),
            Self::Photoacoustic(model) => (&model.illumination[..], model.boundary_prior),
        };
        boundaries.iter().flat_map(ByGroup::values).all(|value| *value != Given::Unknown).then_some(prior)
    }

    pub(crate) fn read(section: &Field) -> Result<Self> {
        section.check_keys()?;
        let kind = section.get("kind").choice(&crate::meshless::every_kind())?;
        for (key, field) in section.entries() {
            let kinds = kinds_taking(key);
            if !kinds.is_empty() && !kinds.contains(&kind) {
                return Err(field.error(format!(
                    "this key belongs to the kind \"{}\", but the kind is \"{kind}\"; remove it",
                    kinds.join("\" or \"")
                )));
            }
        }
        Ok(match kind {
            "darcy" => Self::Darcy(Darcy::read(section)?),
            "photoacoustic" => Self::Photoacoustic(Photoacoustic::read(section)?),
            _ => Self::Schrodinger { boundary: ByGroup::read(&section.get("boundary"), Field::formula)? },
        })
    }

    pub(crate) fn write(&self, file: &mut Writer) {
        file.section("[model]");
        file.key("kind", quoted(self.kind()));
        match self {
            Self::Schrodinger { boundary: ByGroup::Everywhere(value) } => {
                file.key("boundary", formula(value))
            }
            Self::Schrodinger { boundary: ByGroup::Groups(groups) } => {
                file.section("[model.boundary]");
                for (group, value) in groups {
                    file.key(&group.to_toml_key(), formula(value));
                }
            }
            Self::Darcy(model) => model.write(file),
            Self::Photoacoustic(model) => model.write(file),
        }
    }
}

impl<T> Given<T> {
    /// The value, unless it is inferred.
    pub fn known(&self) -> Option<&T> {
        match self {
            Self::Known(value) => Some(value),
            Self::Unknown => None,
        }
    }

    fn read<'a>(field: &Field<'a>, read: impl FnOnce(&Field<'a>) -> Result<T>) -> Result<Self> {
        Ok(field.unless_unknown(read)?.map_or(Self::Unknown, Self::Known))
    }

    fn written(&self, write: impl FnOnce(&T) -> String) -> String {
        self.known().map_or_else(|| quoted("unknown"), write)
    }
}

impl BoundaryPrior {
    fn read(section: &Field) -> Result<Self> {
        Ok(Self {
            modes: section.get("boundary_modes").optional(|field| field.count(1, MOST_BOUNDARY_MODES))?,
            scale: section.get("boundary_scale").optional(Field::positive)?,
        })
    }

    fn write(&self, file: &mut Writer) {
        file.optional("boundary_modes", self.modes);
        file.optional("boundary_scale", self.scale.map(real));
    }
}
