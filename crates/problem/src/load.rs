//! From a file or its text to a problem.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::document::{Origin, Source};
use crate::field::Field;
use crate::{MeshlessProblem, PdeProblem, Problem, ProblemError, Sampler, overrides, sections};

const MOST_BYTES: usize = 10_000_000;

impl Problem {
    /// Reads a problem file and applies `overrides`, each `section.key=VALUE`.
    ///
    /// The file's paths come out joined to its folder; those of overrides are left as they are.
    pub fn load(path: &Path, overrides: &[String]) -> Result<Self, ProblemError> {
        let name = path.display().to_string();
        let text = read_text(path).map_err(|error| ProblemError {
            place: name.clone(),
            message: format!("cannot read the problem file: {error}"),
        })?;
        read(&Source { name: &name, text: &text, folder: path.parent().unwrap_or(Path::new("")), overrides })
    }

    /// As [`Problem::load`], for the text of a file in `folder`.
    pub fn parse(text: &str, folder: &Path, overrides: &[String]) -> Result<Self, ProblemError> {
        read(&Source { name: "the problem", text, folder, overrides })
    }
}

impl PdeProblem {
    /// As [`Problem::parse`], for a text that a problem of this sort wrote.
    pub fn parse(text: &str, folder: &Path, overrides: &[String]) -> Result<Self, ProblemError> {
        match Problem::parse(text, folder, overrides)? {
            Problem::Pde(problem) => Ok(*problem),
            Problem::Meshless(problem) => Err(problem.error("model.kind", "this kind has no mesh")),
        }
    }
}

impl Sampler {
    /// The sampler's settings alone, from `overrides` of the form `sampler.key=VALUE`.
    pub fn parse(overrides: &[String]) -> Result<Self, ProblemError> {
        let source = Source { name: "the options", text: "", folder: Path::new(""), overrides };
        let mut root = source.parse()?;
        overrides::apply(&source, &mut root)?;
        let section = Field::root(&source, &root).get("sampler");
        section.check_keys()?;
        crate::sampler::read(&section)
    }
}

/// Stops just past the limit, so that an endless file is refused too.
fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    let decoder = DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .build(File::open(path)?);
    decoder.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    // The limit may fall inside a letter.
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn read(source: &Source) -> Result<Problem, ProblemError> {
    if source.text.len() > MOST_BYTES {
        let message = "a problem file is at most 10 MB; meshes and observations go in files of their own";
        return Err(source.error(Origin::File, message.to_owned()));
    }
    let mut root = source.parse()?;
    overrides::apply(source, &mut root)?;
    let root = Field::root(source, &root);
    Ok(match MeshlessProblem::read(&root)? {
        Some(problem) => Problem::Meshless(problem),
        None => Problem::Pde(Box::new(sections::problem(&root)?)),
    })
}
