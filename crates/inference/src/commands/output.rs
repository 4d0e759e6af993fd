//! Who may write a posterior file, and what happens to what is already there.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use driftwell_formats::Replacement;
use driftwell_formats::journal::Journal;

use crate::error::{Result, refuse};
use crate::progress::Stages;
use crate::sampling::Diagnosis;
use crate::store::{Appendix, Draws, journal_path, write_posterior};
use crate::{Check, Error, Summary};

/// Where a command writes.
#[derive(Clone, Debug)]
pub struct Output {
    /// The file.
    pub path: PathBuf,
    /// Whether an existing one may be replaced.
    pub force: bool,
}

impl Output {
    /// Refuses to go on if the file exists and may not be replaced.
    pub(crate) fn require_free(&self, otherwise: &str) -> Result<()> {
        let path = &self.path;
        if path.is_dir() {
            refuse!("{} is a folder; give the name of a file with -o", path.display());
        }
        if path.exists() && !self.force {
            refuse!(
                "{} already exists; {otherwise}replace it with --force, or choose another name with -o",
                path.display()
            );
        }
        Ok(())
    }

    /// Refuses a file that is being read, whatever is allowed.
    pub fn require_apart_from(&self, input: &Path) -> Result<()> {
        if self.path.canonicalize().is_ok_and(|path| input.canonicalize().is_ok_and(|input| input == path)) {
            refuse!("{} is an input of this command; choose another name with -o", self.path.display());
        }
        Ok(())
    }

    /// A pipe or a device, which is written to and not replaced.
    fn is_stream(&self) -> bool {
        self.path.exists() && !self.path.is_file() && !self.path.is_dir()
    }

    /// For a command that writes a second file beside this one.
    pub(crate) fn require_no_stream(&self) -> Result<()> {
        if self.is_stream() {
            refuse!("{} is a device or a pipe; give the name of a file with -o", self.path.display());
        }
        Ok(())
    }

    /// Writes a file that has no journal.
    pub(crate) fn save(&self, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> Result<()> {
        let message = |error| format!("{} cannot be written: {error}", self.path.display());
        let refusal = |error| Error::Input(message(error));
        let replacement =
            (!self.is_stream()).then(|| Replacement::begin(&self.path)).transpose().map_err(refusal)?;
        let path = replacement.as_ref().map_or(&*self.path, Replacement::path);
        let mut file = BufWriter::new(File::create(path).map_err(refusal)?);
        (write(&mut file).and_then(|()| file.flush()))
            .and_then(|()| replacement.iter().try_for_each(Replacement::commit))
            .map_err(|error| Error::Failure(message(error)))
    }

    /// An empty journal, whose lock keeps other runs from the file. The file itself is only replaced at the end.
    pub(crate) fn claim(&self, otherwise: &str) -> Result<Claim> {
        let path = journal_path(&self.path);
        self.require_no_stream()?;
        self.require_free(otherwise)?;
        if path.exists() {
            match Journal::open(&path) {
                Ok(journal) if self.force || journal.records().is_empty() => {
                    return Claim::renewing(journal, &path);
                }
                Ok(_) => refuse!(
                    "{} holds an interrupted run; go on with `run --resume`, or discard it with --force",
                    path.display()
                ),
                Err(error) if self.force && is_unlocked(&path) => {
                    std::fs::remove_file(&path).map_err(|_| error)?
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(Claim(Some(Journal::create(&path)?)))
    }

    /// Gives the verdict, writes the file, and only then removes the journal.
    pub(crate) fn finish(
        &self,
        draws: Draws,
        appendix: Option<&dyn Appendix>,
        diagnosis: &Diagnosis,
        mut checks: Vec<Check>,
        stages: &mut Stages<'_>,
    ) -> Result<Summary> {
        checks.extend(appendix.map(|appendix| appendix.checks(&draws)).transpose()?.into_iter().flatten());
        let mut summary = diagnosis.summary(&draws, checks, stages.so_far(), true)?;
        stages.begin("writing");
        write_posterior(&self.path, &draws, appendix, &diagnosis.estimates, &mut summary)?;
        draws.into_journal().remove()?;
        Ok(summary)
    }
}

fn is_unlocked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock().is_ok())
}

/// A locked, empty journal, which is removed again if the run fails before it has anything to save.
pub(crate) struct Claim(Option<Journal>);

impl Claim {
    /// Discards what a journal holds.
    pub fn renewing(journal: Journal, path: &Path) -> Result<Self> {
        if journal.records().is_empty() {
            return Ok(Self(Some(journal)));
        }
        journal.remove()?;
        Ok(Self(Some(Journal::create(path)?)))
    }

    pub fn into_journal(mut self) -> Journal {
        self.0.take().expect("only dropping takes it otherwise")
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.0.take().map(Journal::remove) {
            log::warn!("{error}");
        }
    }
}
