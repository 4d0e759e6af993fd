//! The ways a command can fail.

/// Why a command stopped. Each message says what to change.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The problem, or a file that it names, is at fault.
    #[error("{0}")]
    Input(String),
    /// A file could not be read or written.
    #[error(transparent)]
    File(#[from] driftwell_formats::Error),
    /// The input was valid, and the computation failed.
    #[error("{0}")]
    Failure(String),
}

impl Error {
    /// Whether the user's input is at fault.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Input(_) => true,
            Self::File(error) => error.is_bad_input(),
            Self::Failure(_) => false,
        }
    }
}

impl From<driftwell_problem::ProblemError> for Error {
    fn from(error: driftwell_problem::ProblemError) -> Self {
        Self::Input(error.to_string())
    }
}

impl From<driftwell_models::Unsolvable> for Error {
    fn from(error: driftwell_models::Unsolvable) -> Self {
        Self::Failure(format!(
            "{error}; check the units of the coefficient, the data and the domain, and the signs of any sources and fluxes"
        ))
    }
}

impl From<driftwell_sampler::NoFiniteStart> for Error {
    fn from(error: driftwell_sampler::NoFiniteStart) -> Self {
        Self::Failure(error.to_string())
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Returns an [`Error::Input`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Error::Input(format!($($message)*)))
    };
}
pub(crate) use refuse;
