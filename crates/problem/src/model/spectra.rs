//! The keys that make the absorption a sum over chromophores.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::field::{Field, Result};
use crate::write::{Writer, list, path, quoted, table};

const MOST_WAVELENGTHS: usize = 256;
const MOST_CHROMOPHORES: usize = 16;

/// absorption = Σ extinction · concentration, at each wavelength.
///
/// The names are not matched with those of the extinction here, since those may be in a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Spectra {
    /// Positive and distinct, in the order of the images.
    pub wavelengths: Vec<f64>,
    /// The absorption for a unit concentration of each chromophore.
    pub extinction: Extinction,
    /// The chromophores to use. Empty means all.
    pub chromophores: Vec<String>,
    /// The oxygenated and the deoxygenated chromophore. `None` leaves it to their names.
    pub saturation: Option<[String; 2]>,
}

/// Where the extinction is listed.
#[derive(Clone, Debug, PartialEq)]
pub enum Extinction {
    /// In a table with a column of wavelengths and one for each chromophore.
    File(PathBuf),
    /// Chromophores in the order written, each with one value for each wavelength.
    Table(Vec<(String, Vec<f64>)>),
}

impl Spectra {
    pub(super) fn read(section: &Field) -> Result<Option<Self>> {
        if !section.get("wavelengths").is_given() {
            let dependent = ["extinction", "chromophores", "saturation"].map(|key| section.get(key));
            return match dependent.iter().find(|field| field.is_given()) {
                Some(field) => Err(field.error("this needs model.wavelengths too, such as [750, 850]")),
                None => Ok(None),
            };
        }
        let wanted = format!("a list of 1 to {MOST_WAVELENGTHS} wavelengths");
        let wavelengths =
            distinct(&section.get("wavelengths"), 1..=MOST_WAVELENGTHS, &wanted, Field::positive)?;
        let name = |field: &Field| Ok(field.text("the name of a chromophore")?.to_owned());
        let chromophores = section.get("chromophores").optional(|field| {
            let wanted = format!("a list of at most {MOST_CHROMOPHORES} names");
            distinct(field, 0..=MOST_CHROMOPHORES, &wanted, name)
        })?;
        let chromophores = chromophores.unwrap_or_default();
        let saturation = section.get("saturation").optional(|field| {
            let wanted = "the oxygenated and the deoxygenated chromophore, such as [\"HbO2\", \"Hb\"]";
            distinct(field, 2..=2, wanted, name).map(|names| [names[0].clone(), names[1].clone()])
        })?;
        let extinction = extinction(&section.get("extinction"), wavelengths.len(), chromophores.is_empty())?;
        Ok(Some(Self { wavelengths, extinction, chromophores, saturation }))
    }

    pub(super) fn write(&self, file: &mut Writer) {
        let names = |names: &[String]| list(names, |name| quoted(name));
        file.key("wavelengths", format!("{:?}", self.wavelengths));
        let extinction = match &self.extinction {
            Extinction::File(spectra) => path(spectra),
            Extinction::Table(spectra) => table(spectra, |values| format!("{values:?}")),
        };
        file.key("extinction", extinction);
        file.changed("chromophores", &self.chromophores[..], &[], names);
        file.optional("saturation", self.saturation.as_ref().map(|pair| names(pair)));
    }
}

fn distinct<'a, T: PartialEq>(
    field: &Field<'a>,
    lengths: RangeInclusive<usize>,
    wanted: &str,
    read: impl Fn(&Field<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    let items = field.one_or_list(lengths, wanted, read)?;
    match (1..items.len()).find(|&index| items[..index].contains(&items[index])) {
        Some(index) => Err(field.error(format!("item {} repeats an earlier one; list each once", index + 1))),
        None => Ok(items),
    }
}

fn extinction(field: &Field, wavelengths: usize, uses_all: bool) -> Result<Extinction> {
    if !field.has_entries() {
        field.text(
            "the path of a table of spectra, or one value for each of model.wavelengths by chromophore, \
             such as { HbO2 = [0.3, 0.6], Hb = [0.8, 0.4] }",
        )?;
        return field.path().map(Extinction::File);
    }
    let wanted = format!("a list with one value for each of the {wavelengths} in model.wavelengths");
    let spectra =
        field.named(|field| field.one_or_list(wavelengths..=wavelengths, &wanted, Field::not_negative))?;
    if uses_all && spectra.len() > MOST_CHROMOPHORES {
        return Err(field.error(format!(
            "there are {} chromophores; choose at most {MOST_CHROMOPHORES} in model.chromophores",
            spectra.len()
        )));
    }
    Ok(Extinction::Table(spectra))
}
