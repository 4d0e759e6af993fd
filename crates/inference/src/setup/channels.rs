//! Which light and wavelength each observation belongs to.

use std::path::Path;

use driftwell_formats::table::Table;
use driftwell_problem::{Model, PdeProblem};

use super::Setup;
use super::spectra::spectra_of;
use crate::error::{Result, refuse};

fn wavelengths(problem: &PdeProblem) -> &[f64] {
    spectra_of(problem).map_or(&[], |spectra| &spectra.wavelengths)
}

/// The columns that tell channels apart in a table, each with its value for every channel.
pub(crate) fn channel_columns(problem: &PdeProblem) -> Vec<(&'static str, Vec<f64>)> {
    let Model::Photoacoustic(model) = &problem.model else { return Vec::new() };
    let (lights, wavelengths) = (model.illumination.len(), wavelengths(problem));
    let channels = 0..lights * wavelengths.len().max(1);
    let light = (lights > 1)
        .then(|| ("light", channels.clone().map(|channel| (channel % lights + 1) as f64).collect()));
    let wavelength = (wavelengths.len() > 1)
        .then(|| ("wavelength", channels.map(|channel| wavelengths[channel / lights]).collect()));
    light.into_iter().chain(wavelength).collect()
}

impl Setup {
    /// The channel of each row of one of several tables. Whichever of light and wavelength a table does not
    /// state itself follows from its place among them, the lights running fastest.
    pub(super) fn channels_of(
        &self,
        table: &Table,
        (path, row): (&Path, &str),
        [index, count]: [usize; 2],
    ) -> Result<Vec<u32>> {
        let (lights, bands, path) = (self.equation.sources.len(), self.equation.shares.len(), path.display());
        let stated = table.wavelengths.as_ref().filter(|_| !wavelengths(&self.problem).is_empty());
        let unstated = [
            if table.lights.is_some() { 1 } else { lights },
            if stated.is_some() || table.bands.is_some() { 1 } else { bands },
        ];
        let is_image = table.image.is_some();
        if count != unstated[0] * unstated[1] && (is_image || unstated != [1, 1]) {
            let mend = if is_image {
                "add the axes l and w of a stack to data.axes"
            } else {
                "add the columns light and wavelength"
            };
            refuse!(
                "{path}: the model has {lights} light(s) and {bands} wavelength(s), which takes {} such file(s) or array(s), but \
                 [data] names {count}; list one for each, or {mend}",
                unstated[0] * unstated[1]
            );
        }
        if let (Some(found), []) = (&table.wavelengths, wavelengths(&self.problem))
            && found.iter().any(|wavelength| *wavelength != found[0])
        {
            refuse!("{path} has several wavelengths; give model.wavelengths and model.extinction");
        }
        let channel = |at: usize| {
            let light = table.lights.as_ref().map_or(index % unstated[0], |lights| lights[at] as usize);
            let band = match (stated, &table.bands) {
                (Some(found), _) => {
                    wavelengths(&self.problem).iter().position(|known| (known / found[at] - 1.0).abs() < 1e-6)
                }
                (_, Some(found)) => Some(found[at] as usize).filter(|&band| band < bands),
                _ => Some(index / unstated[0] % bands),
            };
            match band {
                _ if light >= lights => refuse!(
                    "{path}, {row} {}: this is of light {}, but model.illumination has {lights}",
                    table.lines[at],
                    light + 1
                ),
                None => refuse!(
                    "{path}, {row} {}: its wavelength is not among model.wavelengths, {:?}",
                    table.lines[at],
                    wavelengths(&self.problem)
                ),
                Some(band) => Ok((band * lights + light) as u32),
            }
        };
        (0..table.points.len()).map(channel).collect()
    }

    /// Refuses a light or a wavelength that has no observation.
    pub(super) fn require_every_channel(&self, rows: &[Vec<u32>]) -> Result<()> {
        for (name, values) in channel_columns(&self.problem) {
            let is_seen =
                |value: &f64| values.iter().zip(rows).any(|(other, rows)| other == value && !rows.is_empty());
            if let Some(value) = values.iter().find(|value| !is_seen(value)) {
                refuse!("there is no observation of {name} {value}; add its data, or take it out of [model]");
            }
        }
        Ok(())
    }
}
