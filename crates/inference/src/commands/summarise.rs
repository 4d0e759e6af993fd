//! The summary of a finished file, or of a run that is still going.

use std::path::Path;

use driftwell_formats::journal::Journal;

use crate::Summary;
use crate::error::{Result, refuse};
use crate::sampling::Diagnosis;
use crate::store::{Draws, PosteriorFile, journal_path};

/// Reads the file, or its journal while that exists. It takes no lock, so it never stops a run.
pub fn summarise(path: &Path) -> Result<Summary> {
    let is_journal = path.extension().is_some_and(|extension| extension == "journal");
    let journal = if is_journal { path.into() } else { journal_path(path) };
    let has_file = || !is_journal && path.exists();
    match Journal::read_only(&journal).map(|opened| Draws::load(opened, &journal)) {
        Ok(Ok(Ok(draws))) if draws.count() > 0 || !has_file() => {
            Diagnosis::of_all(&draws)?.summary(&draws, Vec::new(), Vec::new(), false)
        }
        // A run may finish, and remove its journal, at any moment.
        _ if has_file() || !journal.exists() => Ok(PosteriorFile::open(path)?.summary),
        Err(error) => Err(error.into()),
        Ok(Err(error)) => Err(error),
        Ok(Ok(_)) => refuse!(
            "the run that writes {} has not yet found the mode, so there is nothing to summarise",
            path.display()
        ),
    }
}
