//! Making a file's name as durable as its content.

use std::fs::File;
use std::path::Path;

/// Flushes the folder that holds `path`, so that a new name survives a power cut.
pub(crate) fn sync_folder_of(path: &Path) {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Windows and some network file systems cannot sync a folder; the file itself is intact regardless.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}
