//! One step of a batch of chains. Kernels hold their settings only: adaptation stands apart.

mod hamiltonian;
mod langevin;
mod theta;

use faer::{Mat, MatRef};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

pub use hamiltonian::Hamiltonian;
pub use langevin::{Langevin, Scheme};
pub use theta::{Preconditioner, Proposal, ThetaMethod};

use crate::Streams;
use crate::random::fill_normal;
use crate::whitened::Whitened;

/// A way to move chains, in whitened coordinates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kernel {
    /// The unadjusted Langevin algorithm on the proxy.
    Langevin(Langevin),
    /// Hamiltonian paths with an accept step.
    Hamiltonian(Hamiltonian),
    /// The ϑ-method.
    Theta(ThetaMethod),
}

impl Kernel {
    /// The step size.
    pub fn step(&self) -> f64 {
        match self {
            Self::Langevin(Langevin { step, .. })
            | Self::Hamiltonian(Hamiltonian { step, .. })
            | Self::Theta(ThetaMethod { step, .. }) => *step,
        }
    }

    pub(crate) fn step_mut(&mut self) -> &mut f64 {
        match self {
            Self::Langevin(Langevin { step, .. })
            | Self::Hamiltonian(Hamiltonian { step, .. })
            | Self::Theta(ThetaMethod { step, .. }) => step,
        }
    }

    pub(crate) fn advance(&self, batch: &mut Batch<'_>, iteration: u64) {
        match self {
            Self::Langevin(kernel) => kernel.advance(batch, iteration),
            Self::Hamiltonian(kernel) => kernel.advance(batch, iteration),
            Self::Theta(kernel) => kernel.advance(batch, iteration),
        }
    }
}

/// What happened to one chain since its last kept draw.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Report {
    /// The log density of the draw.
    pub density: f64,
    /// The mean probability of acceptance, 1 for an unadjusted step.
    pub acceptance: f64,
    /// The last step size.
    pub step: f64,
    /// The number of steps.
    pub steps: u32,
    /// Whether a path blew up, or an unadjusted step met a density that was not finite.
    pub diverged: bool,
    /// The share of steps at which the proxy differed from the posterior.
    pub outside: f64,
}

/// Points with what is known of them.
pub(crate) struct State {
    pub points: Mat<f64>,
    pub densities: Vec<f64>,
    /// The density that steers paths, which may be an approximation, and its gradient.
    pub path_densities: Vec<f64>,
    pub gradients: Mat<f64>,
}

impl State {
    fn at(points: MatRef<'_, f64>) -> Self {
        let densities = vec![0.0; points.ncols()];
        let gradients = Mat::zeros(points.nrows(), points.ncols());
        Self { points: points.to_owned(), path_densities: densities.clone(), densities, gradients }
    }

    fn adopt(&mut self, other: &Self, chain: usize) {
        self.points.col_as_slice_mut(chain).copy_from_slice(other.points.col_as_slice(chain));
        self.gradients.col_as_slice_mut(chain).copy_from_slice(other.gradients.col_as_slice(chain));
        (self.densities[chain], self.path_densities[chain]) =
            (other.densities[chain], other.path_densities[chain]);
    }
}

/// The chains that one thread moves, with all the memory that a step needs. No two share a cache line.
#[repr(align(128))]
pub(crate) struct Batch<'a> {
    pub exact: Whitened<'a>,
    approximate: Option<Whitened<'a>>,
    streams: Streams,
    first_chain: usize,
    pub current: State,
    pub proposal: State,
    noise: Mat<f64>,
    /// How many iterations' noise one step merges, which couples a chain to one with a shorter step.
    pub merged: u64,
    /// Each chain's numbers for this iteration, past its noise.
    generators: Vec<ChaCha8Rng>,
    energies: Vec<f64>,
    pub reports: Vec<Report>,
}

impl<'a> Batch<'a> {
    pub fn new(
        exact: Whitened<'a>,
        approximate: Option<Whitened<'a>>,
        streams: Streams,
        first_chain: usize,
        points: MatRef<'_, f64>,
    ) -> Self {
        let (dimension, chains) = points.shape();
        let mut batch = Self {
            exact,
            approximate,
            streams,
            first_chain,
            current: State::at(points),
            proposal: State::at(points),
            noise: Mat::zeros(dimension, chains),
            merged: 1,
            generators: Vec::with_capacity(chains),
            energies: vec![0.0; chains],
            reports: vec![Report::default(); chains],
        };
        batch.steer();
        batch.judge();
        std::mem::swap(&mut batch.current, &mut batch.proposal);
        batch
    }

    fn chains(&self) -> std::ops::Range<usize> {
        0..self.reports.len()
    }

    /// Fresh normals for each chain.
    fn draw(&mut self, iteration: u64) {
        self.generators.clear();
        for chain in self.chains() {
            let stream =
                |part: u64| self.streams.chain(self.first_chain + chain, iteration * self.merged + part);
            let noise = self.noise.col_as_slice_mut(chain);
            self.generators.push(stream(0));
            fill_normal(noise, &mut self.generators[chain]);
            for part in 1..self.merged {
                let (mut rng, [old, all]) =
                    (stream(part), [part, part + 1].map(|count| (count as f64).sqrt()));
                noise
                    .iter_mut()
                    .for_each(|value| *value = (old * *value + rng.sample::<f64, _>(StandardNormal)) / all);
            }
        }
    }

    /// The gradient that moves the proposal.
    fn steer(&mut self) {
        let State { points, path_densities, gradients, .. } = &mut self.proposal;
        let whitened = self.approximate.as_mut().unwrap_or(&mut self.exact);
        whitened.evaluate(points.as_ref(), None, path_densities, Some(gradients.as_mut()));
    }

    /// The true density of a proposal that has just been steered.
    fn judge(&mut self) {
        let State { points, densities, path_densities, .. } = &mut self.proposal;
        match self.approximate {
            Some(_) => self.exact.evaluate(points.as_ref(), None, densities, None),
            None => densities.copy_from_slice(path_densities),
        }
    }

    /// The Metropolis decision for one chain. A ratio that is NaN rejects.
    fn decide(&mut self, chain: usize, log_ratio: f64, report: Report) {
        let acceptance = if log_ratio.is_nan() { 0.0 } else { log_ratio.min(0.0).exp() };
        if self.generators[chain].random::<f64>() < acceptance {
            self.current.adopt(&self.proposal, chain);
        }
        self.reports[chain] = Report { density: self.current.densities[chain], acceptance, ..report };
    }
}

fn squared_length(vector: &[f64]) -> f64 {
    faer::ColRef::from_slice(vector).squared_norm_l2()
}
