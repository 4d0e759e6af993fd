//! The names of axes and colour bars, with their units.

use driftwell_problem::Units;

use crate::setup::{Readout, Setup, spectra_of};

pub(super) struct Labels {
    pub axes: [String; 3],
    pub observed: String,
    coefficient: String,
    units: Units,
}

fn with_unit(name: &str, unit: Option<&String>) -> String {
    unit.map_or(name.into(), |unit| format!("{name} ({unit})"))
}

impl Labels {
    pub fn new(setup: &Setup) -> Self {
        let (mut units, domain) = (setup.problem.units.clone(), &setup.domain);
        let is_optical = setup.equation.absorbed.is_some();
        if is_optical && units.coefficient.is_none() {
            units.coefficient = units.length.as_ref().map(|length| format!("1/{length}"));
        }
        let is_tilted = domain.coordinates() > domain.dimension();
        let axes = if is_tilted { ["along the mesh", "across the mesh", ""] } else { ["x", "y", "z"] };
        let wavelength = spectra_of(&setup.problem).map(|spectra| format!(" at {}", spectra.wavelengths[0]));
        Self {
            axes: axes.map(|name| with_unit(name, units.length.as_ref())),
            observed: with_unit(setup.signal_name(), units.value.as_ref()),
            coefficient: format!("{}{}", setup.coefficient_name(), wavelength.unwrap_or_default()),
            units,
        }
    }

    pub fn name<'a>(&'a self, readout: &'a Readout) -> &'a str {
        if readout.name.is_empty() { &self.coefficient } else { &readout.name }
    }

    /// Some words with a readout's unit.
    pub fn in_unit_of(&self, readout: &Readout, words: &str) -> String {
        let unit = if readout.name.is_empty() { &self.units.coefficient } else { &self.units.concentration };
        with_unit(words, unit.as_ref().filter(|_| readout.over.is_none()))
    }
}
