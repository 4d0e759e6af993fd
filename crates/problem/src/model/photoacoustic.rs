//! The keys of `kind = "photoacoustic"`.

use super::{BoundaryPrior, ByGroup, Given, Spectra};
use crate::Formula;
use crate::field::{Field, Result};
use crate::write::{Writer, formula, list, one_or_list, real};

const MOST_LIGHTS: usize = 256;

/// −∇·(κ∇φ) + (μ + κb²)φ = 0 and data = gain · Γ μ φ + offset, with the absorption μ unknown.
#[derive(Clone, Debug, PartialEq)]
pub struct Photoacoustic {
    /// The reduced scattering: one for all wavelengths, or one for each.
    pub scattering: Vec<ByGroup>,
    /// A in the condition φ + 2Aκ ∂φ/∂n = q. With neither this nor `refractive_index`, it is 1.
    pub reflection: Option<f64>,
    /// Relative to the surroundings. Never set together with `reflection`.
    pub refractive_index: Option<f64>,
    /// The Grüneisen parameter Γ.
    pub grueneisen: ByGroup,
    /// q for each light, of which there is at least one. Groups that a table leaves out are dark.
    pub illumination: Vec<ByGroup<Given<Formula>>>,
    /// The instrument's positive factor.
    pub gain: Given<f64>,
    /// What the instrument reads without a signal.
    pub offset: Given<f64>,
    /// b, the loss of light out of a slice, in the unit of the absorption.
    pub out_of_plane: f64,
    /// What makes up the absorption, if it is seen at named wavelengths.
    pub spectra: Option<Spectra>,
    /// The prior on unknown lights.
    pub boundary_prior: BoundaryPrior,
}

impl Photoacoustic {
    pub(super) fn read(section: &Field) -> Result<Self> {
        let (reflection, index) = (section.get("reflection"), section.get("refractive_index"));
        if reflection.is_given() && index.is_given() {
            return Err(index.error("this sets the reflection, as `reflection` does; keep one of them"));
        }
        let spectra = Spectra::read(section)?;
        let wavelengths = spectra.as_ref().map(|spectra| spectra.wavelengths.len());
        let number_or_unknown = |key: &str, wanted: &str, accept: fn(f64) -> bool| {
            section.get(key).optional(|field| Given::read(field, |field| field.real(wanted, accept)))
        };
        Ok(Self {
            scattering: scattering(&section.get("scattering"), wavelengths)?,
            reflection: reflection
                .optional(|field| field.real("a number from 1 up", |value| value >= 1.0))?,
            refractive_index: index.optional(|field| {
                let wanted = "a number from 1 to 3, relative to the surroundings";
                field.real(wanted, |value| (1.0..=3.0).contains(&value))
            })?,
            grueneisen: section.get("grueneisen").optional(grueneisen)?.unwrap_or(ByGroup::constant(1.0)),
            illumination: illumination(&section.get("illumination"))?,
            gain: number_or_unknown("gain", "a positive number or \"unknown\"", |gain| gain > 0.0)?
                .unwrap_or(Given::Known(1.0)),
            offset: number_or_unknown("offset", "a number or \"unknown\"", |_| true)?
                .unwrap_or(Given::Known(0.0)),
            out_of_plane: section.get("out_of_plane").optional(Field::not_negative)?.unwrap_or(0.0),
            spectra,
            boundary_prior: BoundaryPrior::read(section)?,
        })
    }

    pub(super) fn write(&self, file: &mut Writer) {
        let number = |given: &Given<f64>| given.written(|&value| real(value));
        file.key("scattering", one_or_list(&self.scattering, |scattering| scattering.written(formula)));
        file.optional("reflection", self.reflection.map(real));
        file.optional("refractive_index", self.refractive_index.map(real));
        file.changed("grueneisen", &self.grueneisen, &ByGroup::constant(1.0), |value| value.written(formula));
        file.key("illumination", list(&self.illumination, |light| light.written(|q| q.written(formula))));
        file.changed("gain", &self.gain, &Given::Known(1.0), number);
        file.changed("offset", &self.offset, &Given::Known(0.0), number);
        file.changed("out_of_plane", self.out_of_plane, 0.0, real);
        if let Some(spectra) = &self.spectra {
            spectra.write(file);
        }
        self.boundary_prior.write(file);
    }
}

/// A positive property of the tissue that the images cannot determine. `mend` says what to do instead.
fn property(field: &Field, mend: &str) -> Result<ByGroup> {
    ByGroup::read(field, |field| {
        let wanted = "a positive number, a formula, or a table of those by region";
        field.unless_unknown(|field| field.positive_formula(wanted))?.ok_or_else(|| {
            field.error(format!(
                "this cannot be unknown, because the images cannot tell it apart from the absorption; {mend}"
            ))
        })
    })
}

fn grueneisen(field: &Field) -> Result<ByGroup> {
    property(field, "for an unknown factor that is the same everywhere, set gain = \"unknown\"")
}

fn scattering(field: &Field, wavelengths: Option<usize>) -> Result<Vec<ByGroup>> {
    let wanted = match wavelengths {
        Some(count) => format!("one value, or a list with one for each of the {count} in model.wavelengths"),
        None => "one value, since there is no model.wavelengths".to_owned(),
    };
    let mend = "give a measured or published value, and try others to see how much it matters";
    let values = field.one_or_list(1..=wavelengths.unwrap_or(1), &wanted, |field| property(field, mend))?;
    if values.len() > 1 && Some(values.len()) != wavelengths {
        return Err(field.expected(wanted));
    }
    Ok(values)
}

fn illumination(field: &Field) -> Result<Vec<ByGroup<Given<Formula>>>> {
    let wanted = format!(
        "1 to {MOST_LIGHTS} lights, each a formula, \"unknown\", or a table of those by boundary group"
    );
    if !field.is_given() {
        return Err(field.expected(wanted));
    }
    let strength = |field: &Field| match field.formula()? {
        formula if formula.as_constant().is_some_and(|value| value < 0.0) => {
            Err(field.expected("a light that is not negative"))
        }
        formula => Ok(formula),
    };
    field.one_or_list(1..=MOST_LIGHTS, &wanted, |light| {
        ByGroup::read(light, |field| Given::read(field, strength))
    })
}
