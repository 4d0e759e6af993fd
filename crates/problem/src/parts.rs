//! What a program needs to know of a problem in order to build one, or to move one.

use std::path::PathBuf;

use crate::keys::{METHODS, keys_of, word_for};
use crate::{Extinction, Geometry, Method, Model, Problem, Wells};

impl Problem {
    /// The keys of a section, or for the empty name the sections. Panics if there is no such section.
    pub fn keys(section: &str) -> &'static [&'static str] {
        keys_of(section)
    }

    /// The path of each input file. The model's own tables, which a resolved problem has written out, come last.
    pub fn files_mut(&mut self) -> Vec<&mut PathBuf> {
        let mut files = Vec::new();
        if let Geometry::Mesh(path) = &mut self.domain.geometry {
            files.push(path);
        }
        if let Some(data) = &mut self.data {
            files.extend(&mut data.files);
            files.extend(data.mask.as_mut().and_then(|mask| mask.file.as_mut()));
        }
        files.extend(&mut self.output.probes);
        match &mut self.model {
            Model::Schrodinger { .. } => {}
            Model::Darcy(model) => {
                if let Wells::File(path) = &mut model.wells {
                    files.push(path);
                }
            }
            Model::Photoacoustic(model) => {
                if let Some(Extinction::File(path)) =
                    model.spectra.as_mut().map(|spectra| &mut spectra.extinction)
                {
                    files.push(path);
                }
            }
        }
        files
    }
}

impl Method {
    /// Its word in a problem file.
    pub fn name(self) -> &'static str {
        word_for(METHODS, self)
    }
}
