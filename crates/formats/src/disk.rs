//! Replacing a file so that its name never refers to a part of one.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// A file that is written beside the one whose place it will take. Dropping it first removes it.
pub struct Replacement {
    /// Past any link, which is to stay one.
    target: PathBuf,
    partial: PathBuf,
}

impl Replacement {
    /// Makes an empty file with `.partial` appended to the name, as private as the one that it replaces.
    pub fn begin(path: &Path) -> io::Result<Self> {
        // A link to a file that is yet to be made has no canonical form.
        let linked = |_| path.read_link().map(|to| path.with_file_name("").join(to));
        let target = path.canonicalize().or_else(linked).unwrap_or_else(|_| path.into());
        let partial = target.with_added_extension("partial");
        let file = File::create(&partial)?;
        let replacement = Self { target, partial };
        let permissions = replacement.permissions().filter(|permissions| !permissions.readonly());
        // Some file systems keep no permissions.
        let _ = permissions.map(|permissions| file.set_permissions(permissions));
        Ok(replacement)
    }

    fn permissions(&self) -> Option<fs::Permissions> {
        Some(self.target.metadata().ok()?.permissions())
    }

    /// Where to write.
    pub fn path(&self) -> &Path {
        &self.partial
    }

    /// Puts what was written in its place, durably.
    pub fn commit(&self) -> io::Result<()> {
        let file = File::options().write(true).open(&self.partial)?;
        let _ = self.permissions().map(|permissions| file.set_permissions(permissions));
        file.sync_all()?;
        fs::rename(&self.partial, &self.target)?;
        sync_folder_of(&self.target);
        Ok(())
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        // There is none after a commit, and a leftover is overwritten by the next attempt.
        let _ = fs::remove_file(&self.partial);
    }
}

/// Flushes the folder that holds `path`, so that a new name survives a power cut.
pub(crate) fn sync_folder_of(path: &Path) {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Windows and some network file systems cannot sync a folder; the file itself is intact regardless.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}
