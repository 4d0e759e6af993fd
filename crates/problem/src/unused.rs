//! Settings that are valid but change nothing.

use crate::array::is_array_file;
use crate::{BasisKind, ElementKind, Geometry, Noise, PdeProblem, Prior};

/// The sentence for a setting that changes nothing.
pub fn no_effect(key: &str, reason: &str) -> String {
    format!("{key} has no effect, because {reason}.")
}

impl PdeProblem {
    /// One sentence for each setting that differs from its default and has no effect on this problem.
    pub fn unused_settings(&self) -> Vec<String> {
        let Self { domain, model, units, prior, data, sampler, checks, .. } = self;
        let mut sentences = Vec::new();
        let mut note = |unused: bool, key: &str, reason: &str| {
            if unused {
                sentences.push(no_effect(key, reason));
            }
        };

        let element = domain.element == Some(ElementKind::Quadrilateral);
        let is_file = matches!(domain.geometry, Geometry::Mesh(_));
        let is_interval = matches!(&domain.geometry, Geometry::Box { size } if size.len() == 1);
        note(element && is_file, "domain.element", "a mesh file brings its own cells");
        note(element && is_interval, "domain.element", "an interval has only one kind of cell");

        if let Some(boundary) = model.idle_boundary_prior() {
            let reason = "nothing on the boundary is \"unknown\"";
            note(boundary.modes.is_some(), "model.boundary_modes", reason);
            note(boundary.scale.is_some(), "model.boundary_scale", reason);
        }
        let concentration = units.concentration.is_some();
        note(concentration && !model.has_spectra(), "units.concentration", "the model has no chromophores");
        let without_light = format!("the kind \"{}\" has no light", model.kind());
        note(!checks.diffusion && !model.is_photoacoustic(), "checks.diffusion", &without_light);

        if matches!(prior.basis, BasisKind::Regions | BasisKind::Blocks(_)) {
            let reason = "this basis has one independent value for each piece of the domain";
            note(prior.modes.is_some(), "prior.modes", reason);
            note(prior.smoothness != Prior::default().smoothness, "prior.smoothness", reason);
            note(prior.jumps == Some(true), "prior.jumps", reason);
        }

        if let Some(data) = data {
            let is_fixed = matches!(data.noise, Some(Noise::Fixed(_)));
            note(is_fixed && data.noise_guess.is_some(), "data.noise_guess", "data.noise fixes the noise");
            note(
                data.noise.is_none()
                    && matches!(data.relative_noise, Some(Noise::Fixed(_)))
                    && data.noise_guess.is_some(),
                "data.noise_guess",
                "a number for data.relative_noise leaves no noise to infer unless data.noise is \"unknown\"",
            );
            note(
                data.correlated_share.is_some() && data.correlation_length.is_none(),
                "data.correlated_share",
                "errors are independent without data.correlation_length",
            );
            for role in ["light", "wavelength"] {
                let unused = data.columns.contains_key(role) && !model.is_photoacoustic();
                note(unused, &format!("data.columns.{role}"), &without_light);
            }
            if data.files.iter().all(|file| is_array_file(file)) {
                let reason = "data.spacing makes the array an image, which has no columns";
                note(data.grid.is_some() && !data.columns.is_empty(), "data.columns", reason);
            } else if !data.files.iter().any(|file| is_array_file(file)) {
                let reason = "data.file is a text table and not an array file";
                note(!data.arrays.is_empty(), "data.array", reason);
                note(data.grid.is_some(), "data.spacing", reason);
                note(data.grid.as_ref().is_some_and(|grid| !grid.origin.is_empty()), "data.origin", reason);
                note(data.grid.as_ref().is_some_and(|grid| !grid.axes.is_empty()), "data.axes", reason);
                note(data.mask.is_some(), "data.mask", reason);
            }
        }

        sampler.unused().into_iter().for_each(|(is_unused, key, reason)| note(is_unused, key, &reason));
        sentences
    }
}
