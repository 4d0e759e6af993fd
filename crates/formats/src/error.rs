//! The one error of this crate.

use std::fmt;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// A file could not be read or written. The message gives the file, the place in it and the mend.
#[derive(Debug, thiserror::Error)]
#[error("{}{place}: {message}", path.display())]
pub struct Error {
    path: PathBuf,
    place: Place,
    message: String,
    bad_input: bool,
}

impl Error {
    /// Whether the user's input is at fault, rather than the machine, as with a full disk.
    pub fn is_bad_input(&self) -> bool {
        self.bad_input
    }

    pub(crate) fn input(path: &Path, place: Place, message: impl Into<String>) -> Self {
        Self { path: path.into(), place, message: message.into(), bad_input: true }
    }

    pub(crate) fn output(path: &Path, message: impl Into<String>) -> Self {
        Self { path: path.into(), place: Place::Whole, message: message.into(), bad_input: false }
    }

    pub(crate) fn reading(path: &Path, cause: &io::Error) -> Self {
        let message = match cause.kind() {
            ErrorKind::NotFound => "there is no such file; check the path".into(),
            ErrorKind::IsADirectory => "this is a folder; give the path of a file".into(),
            _ => format!("cannot be read: {cause}; check the file and its permissions"),
        };
        Self::input(path, Place::Whole, message)
    }

    pub(crate) fn writing(path: &Path, cause: &io::Error) -> Self {
        let wrong_path = |message| Self::input(path, Place::Whole, message);
        match cause.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => {
                wrong_path("its folder does not exist; create the folder or choose another path")
            }
            ErrorKind::AlreadyExists => {
                wrong_path("the file exists already; remove it or choose another path")
            }
            ErrorKind::IsADirectory => wrong_path("this is a folder; give the path of a file"),
            _ => Self::output(path, format!("cannot be written: {cause}; check free space and permissions")),
        }
    }
}

/// Where in a file the trouble is.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Whole,
    Line(u64),
    Byte(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole => Ok(()),
            Self::Line(line) => write!(out, ", line {line}"),
            Self::Byte(byte) => write!(out, ", byte {byte}"),
        }
    }
}

/// A fault found by a parser, which sees bytes and does not know the name of their file.
#[derive(Debug)]
pub(crate) struct Fault {
    place: Place,
    message: String,
}

impl Fault {
    pub(crate) fn new(place: Place, message: impl Into<String>) -> Self {
        Self { place, message: message.into() }
    }

    pub(crate) fn whole(message: impl Into<String>) -> Self {
        Self::new(Place::Whole, message)
    }

    pub(crate) fn on_line(line: u32, message: impl Into<String>) -> Self {
        Self::new(Place::Line(line.into()), message)
    }

    pub(crate) fn in_file(self, path: &Path) -> Error {
        Error::input(path, self.place, self.message)
    }
}

/// Text from a file, quoted, shortened and safe to show on a terminal.
pub(crate) fn quoted(text: impl AsRef<[u8]>) -> String {
    const SHOWN: usize = 60;
    let text = text.as_ref();
    let start = String::from_utf8_lossy(&text[..text.len().min(SHOWN)]).replace(char::is_control, " ");
    format!("\"{start}{}\"", if text.len() > SHOWN { "…" } else { "" })
}

/// A library's message, which may quote the file, shortened and safe to show on a terminal.
pub(crate) fn printable(message: &str) -> String {
    message.replace(char::is_control, " ").chars().take(200).collect()
}

/// The first few items, separated by commas.
pub(crate) fn list(mut items: impl Iterator<Item = String>) -> String {
    let shown: Vec<String> = items.by_ref().take(12).collect();
    shown.join(", ") + if items.next().is_some() { ", …" } else { "" }
}
