//! What a program needs to know of a problem in order to build one, or to move one.

use std::path::PathBuf;

use crate::keys::{METHODS, keys_of, word_for};
use crate::{Extinction, Geometry, MeshlessProblem, Method, Model, PdeProblem, Sampler, Wells};

/// Everything that a problem file says.
#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    /// An equation on a mesh, whose coefficient is unknown.
    Pde(Box<PdeProblem>),
    /// Any other model.
    Meshless(MeshlessProblem),
}

impl Problem {
    /// The keys of a section, or for the empty name the sections. Panics if there is no such section.
    pub fn keys(section: &str) -> Vec<&'static str> {
        let mut keys = keys_of(section);
        for key in crate::meshless::keys_in(section) {
            keys.extend((!keys.contains(&key)).then_some(key));
        }
        keys
    }

    /// How the posterior is explored.
    pub fn sampler(&self) -> &Sampler {
        match self {
            Self::Pde(problem) => &problem.sampler,
            Self::Meshless(problem) => &problem.sampler,
        }
    }

    /// The same, to change.
    pub fn sampler_mut(&mut self) -> &mut Sampler {
        match self {
            Self::Pde(problem) => &mut problem.sampler,
            Self::Meshless(problem) => &mut problem.sampler,
        }
    }

    /// The problem as a file, which [`Problem::parse`] with an empty folder reads as an equal one.
    pub fn to_toml(&self) -> String {
        match self {
            Self::Pde(problem) => problem.to_toml(),
            Self::Meshless(problem) => problem.to_toml(),
        }
    }

    /// The path of each input file.
    pub fn files_mut(&mut self) -> Vec<&mut PathBuf> {
        match self {
            Self::Pde(problem) => problem.files_mut(),
            Self::Meshless(problem) => problem.files_mut(),
        }
    }
}

impl PdeProblem {
    /// The path of each input file. The model's own tables, which a resolved problem has written out, come last.
    fn files_mut(&mut self) -> Vec<&mut PathBuf> {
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
