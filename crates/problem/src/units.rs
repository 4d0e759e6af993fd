//! The `[units]` section: labels, and the one conversion that is made.

use crate::field::{Field, Result};
use crate::write::{Writer, quoted};
use crate::{Model, PdeProblem};

const LONGEST_LABEL: usize = 40;

/// Each unit of length by its symbol and its names, with its power of ten in metres.
const LENGTHS: [(&[&str], i32); 6] = [
    (&["km", "kilometer"], 3),
    (&["m", "meter"], 0),
    (&["cm", "centimeter"], -2),
    (&["mm", "millimeter"], -3),
    (&["um", "micrometer", "micron"], -6),
    (&["nm", "nanometer"], -9),
];

/// The `[units]` section. Each is a short label without control characters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Units {
    /// Of the coordinates.
    pub length: Option<String>,
    /// Of the coefficient.
    pub coefficient: Option<String>,
    /// Of the chromophores.
    pub concentration: Option<String>,
    /// Of the observations.
    pub value: Option<String>,
}

impl PdeProblem {
    /// What turns the absorption, the scattering and `out_of_plane` from `units.coefficient` into the
    /// inverse of `units.length`. It is 1 without that key, and for other kinds, whose units are only labels.
    pub fn coefficient_factor(&self) -> f64 {
        match (&self.model, &self.units.coefficient, &self.units.length) {
            (Model::Photoacoustic(_), Some(coefficient), Some(length)) => {
                factor(coefficient, length).unwrap_or(1.0)
            }
            _ => 1.0,
        }
    }
}

impl Units {
    pub(crate) fn read(section: &Field, model: &Model) -> Result<Self> {
        let read = |key| section.get(key).optional(label);
        let units = Self {
            length: read("length")?,
            coefficient: read("coefficient")?,
            concentration: read("concentration")?,
            value: read("value")?,
        };
        let field = section.get("coefficient");
        match (units.coefficient.as_ref().filter(|_| model.is_photoacoustic()), &units.length) {
            (Some(_), None) => {
                Err(field.error("this is converted to the unit of the coordinates, so give units.length too"))
            }
            (Some(coefficient), Some(length)) if factor(coefficient, length).is_none() => {
                Err(match inverted(coefficient).and_then(|unit| power_of_ten(&unit)) {
                    Some(_) => section.get("length").expected("km, m, cm, mm, um or nm"),
                    None => field.expected("the inverse of km, m, cm, mm, um or nm, such as \"1/cm\""),
                })
            }
            _ => Ok(units),
        }
    }

    pub(crate) fn write(&self, file: &mut Writer) {
        if *self != Self::default() {
            file.section("[units]");
            file.optional("length", self.length.as_deref().map(quoted));
            file.optional("coefficient", self.coefficient.as_deref().map(quoted));
            file.optional("concentration", self.concentration.as_deref().map(quoted));
            file.optional("value", self.value.as_deref().map(quoted));
        }
    }
}

fn label(field: &Field) -> Result<String> {
    let wanted = format!("a label of at most {LONGEST_LABEL} characters on one line, such as \"mm\"");
    let label = field.text(&wanted)?.trim();
    if label.chars().count() > LONGEST_LABEL || label.contains(char::is_control) {
        return Err(field.expected(wanted));
    }
    Ok(label.to_owned())
}

fn factor(coefficient: &str, length: &str) -> Option<f64> {
    let (per, length) = (inverted(coefficient)?, plain(length));
    // A unit such as the pixel needs no conversion to itself.
    if per == length {
        return Some(1.0);
    }
    Some(10f64.powi(power_of_ten(&length)? - power_of_ten(&per)?))
}

/// One spelling for the ways of writing a unit.
fn plain(unit: &str) -> String {
    let is_markup = |letter: char| letter.is_whitespace() || "^*()[]{}".contains(letter);
    let unit = unit.to_lowercase().replace(is_markup, "");
    unit.replace(['µ', 'μ'], "u").replace(['⁻', '−', '–'], "-").replace('¹', "1").replace("metre", "meter")
}

/// The unit of which this is the inverse.
fn inverted(unit: &str) -> Option<String> {
    let unit = plain(unit);
    let after_prefix = ["1/", "/", "per", "inverse"].iter().find_map(|prefix| unit.strip_prefix(prefix));
    after_prefix.or_else(|| unit.strip_suffix("-1")).map(str::to_owned)
}

fn power_of_ten(unit: &str) -> Option<i32> {
    // Only names have a plural: "ms" is no length.
    let singular = unit.strip_suffix('s').filter(|name| name.len() > 2).unwrap_or(unit);
    LENGTHS.iter().find(|(names, _)| names.contains(&singular)).map(|&(_, power)| power)
}
