//! Why a problem was refused.

/// A fault in a problem file or a `--set` argument, with its place and its mend.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {message}")]
pub struct ProblemError {
    pub(crate) place: String,
    pub(crate) message: String,
}

impl ProblemError {
    /// A fault that only a model can find.
    pub fn new(place: impl Into<String>, message: impl Into<String>) -> Self {
        Self { place: place.into(), message: message.into() }
    }
}

/// The start of a user's text, short and free of control characters, for quoting in a message.
pub(crate) fn excerpt(text: &str) -> String {
    const LENGTH: usize = 80;
    let printable = |letter: char| if letter.is_control() { ' ' } else { letter };
    let mut start: String = text.chars().take(LENGTH).map(printable).collect();
    if text.chars().nth(LENGTH).is_some() {
        start.push('…');
    }
    start
}
