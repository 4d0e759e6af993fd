//! The page and the picture of a posterior file.

use std::io::Write;
use std::path::Path;

use super::Output;
use crate::error::Result;
use crate::pictures::{overview, page};
use crate::store::PosteriorFile;

/// Writes one HTML page that needs no other file.
pub fn report(path: &Path, output: &Output) -> Result<()> {
    output.require_apart_from(path)?;
    output.require_free("")?;
    let html = page(&PosteriorFile::open(path)?)?.html();
    output.save(|file| file.write_all(html.as_bytes()))
}

/// A PNG of each field's mean and uncertainty, with the truth and the error if the data were simulated.
pub fn picture(path: &Path) -> Result<Vec<u8>> {
    let file = PosteriorFile::open(path)?;
    file.warn_if_untrustworthy();
    Ok(overview(&file)?.png())
}
