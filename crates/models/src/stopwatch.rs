//! Timing of the phases of a step, for the profile alone: no choice ever depends on it.

use std::time::Instant;

use serde::Serialize;

/// A part of the evaluation of a density and its gradient.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// From the modes to the latent field.
    Expansion,
    /// From the latent field to the coefficient.
    Link,
    /// The operator and the source.
    Assembly,
    /// The Cholesky factor of each chain.
    Factorisation,
    /// The forward and the adjoint solve.
    Solves,
    /// The comparison with the data.
    Misfit,
    /// From the adjoint to the gradient.
    PullBack,
}

impl Phase {
    pub(crate) const ALL: [Self; 7] = [
        Self::Expansion,
        Self::Link,
        Self::Assembly,
        Self::Factorisation,
        Self::Solves,
        Self::Misfit,
        Self::PullBack,
    ];
}

/// What one phase takes for each chain.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct PhaseTime {
    /// The phase.
    pub name: Phase,
    /// Its time in microseconds.
    pub us: f64,
    /// Its floating-point operations.
    pub flops: f64,
}

/// Adds up the time between laps, if it has been started.
#[derive(Default)]
pub(crate) struct Stopwatch {
    last: Option<Instant>,
    pub seconds: [f64; Phase::ALL.len()],
}

impl Stopwatch {
    pub fn restart(&mut self) {
        *self = Self { last: Some(Instant::now()), ..Self::default() };
    }

    pub fn lap(&mut self, finished: Phase) {
        if let Some(last) = self.last {
            self.seconds[finished as usize] += last.elapsed().as_secs_f64();
            self.last = Some(Instant::now());
        }
    }
}
