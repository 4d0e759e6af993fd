//! Carries chains from scattered starts to the bulk of a target, and tunes a kernel on the way.

mod approximation;
mod bias;
mod hamiltonian;
mod metric;
mod step;
mod theta;
mod unadjusted;

use faer::{Mat, MatRef, Scale};
use serde::{Deserialize, Serialize};

pub use bias::Bias;

use crate::{
    Chains, Ensemble, Gaussian, Kernel, Preconditioner, Proposal, Scheme, Streams, Target, Tuning, evaluate,
};

/// How much wider than the Laplace approximation the starts are, so that R-hat has something to see.
const OVERDISPERSION: f64 = 1.5;

/// The sampler to tune.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// Langevin warm-up on the proxy, then Hamiltonian paths along the cheapest gradient that serves.
    Auto,
    /// Hamiltonian paths along the exact gradient throughout.
    Hamiltonian,
    /// A member of the ϑ-method family.
    Theta(Proposal),
    /// The unadjusted Langevin algorithm on the proxy.
    Langevin(Scheme),
}

/// The radius of the proxy's ball, where the user fixes it.
#[derive(Clone, Copy, Debug)]
pub enum Radius {
    /// In the norm that the preconditioner whitens.
    Whitened(f64),
    /// In the Euclidean norm, and then with no preconditioner, as the theory has it.
    Euclidean(f64),
}

/// What the user asks of warm-up.
pub struct Settings<'a> {
    /// The sampler.
    pub method: Method,
    /// The number of chains.
    pub chains: usize,
    /// The effective sample size that is sought, or 0.
    pub ess: f64,
    /// The source of randomness.
    pub streams: Streams,
    /// A step size that must not be adapted.
    pub step: Option<f64>,
    /// For the ϑ-method and the Langevin algorithm, where the user chooses it.
    pub preconditioner: Option<Preconditioner>,
    /// For the Langevin algorithm, the ball's centre and the chains' start in the place of the mode.
    pub centre: Option<&'a [f64]>,
    /// A ball that must not be widened.
    pub radius: Option<Radius>,
    /// The quantities that matter to the user, from positions: an unadjusted chain's bias is measured on them.
    pub quantities: &'a (dyn Fn(MatRef<'_, f64>) -> Mat<f64> + Sync),
}

impl Settings<'_> {
    /// A method with every choice left to warm-up.
    pub fn new(method: Method, chains: usize, streams: Streams) -> Self {
        let quantities = &|positions: MatRef<'_, f64>| positions.to_owned();
        Self {
            method,
            chains,
            ess: 0.0,
            streams,
            step: None,
            preconditioner: None,
            centre: None,
            radius: None,
            quantities,
        }
    }
}

/// Chains that are ready to give draws.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warmed {
    /// The frozen kernel.
    pub tuning: Tuning,
    /// Where the chains stand.
    pub chains: Chains,
    /// The share of Langevin warm-up steps at which the proxy differed from the posterior.
    pub outside: Option<f64>,
    /// The bias of an unadjusted chain at the tuned step.
    pub bias: Option<Bias>,
}

/// The density was not finite even beside its mode.
#[derive(Debug, thiserror::Error)]
#[error("the posterior density is not finite near its mode, so no chain can start")]
pub struct NoFiniteStart;

/// Starts chains around `laplace` and tunes the method on them.
pub fn warm_up(
    target: &dyn Target,
    laplace: &Gaussian,
    settings: &Settings<'_>,
) -> Result<Warmed, NoFiniteStart> {
    let starts = scatter(target, laplace, settings)?;
    Ok(match settings.method {
        Method::Langevin(scheme) => unadjusted::tune(target, laplace, starts, scheme, settings),
        Method::Theta(proposal) => theta::tune(target, laplace, &starts, proposal, settings),
        Method::Auto | Method::Hamiltonian => hamiltonian::tune(target, laplace, starts, settings),
    })
}

/// A safer tuning after kept draws have diverged or left the proxy's ball, or nothing if the user has
/// fixed what would have to change. The draws so far belong to the old tuning and must be discarded.
pub fn retune(
    target: &dyn Target,
    warmed: &Warmed,
    diverged: bool,
    settings: &Settings<'_>,
) -> Option<Warmed> {
    let mut warmed = warmed.clone();
    match &mut warmed.tuning.kernel {
        kernel if diverged && settings.step.is_none() => *kernel.step_mut() *= 0.6,
        Kernel::Langevin(_) if !diverged && settings.radius.is_none() => {
            unadjusted::widen(target, &mut warmed.tuning)
        }
        _ => return None,
    }
    let mut ensemble = Ensemble::new(target, &warmed.tuning, settings.streams, &warmed.chains);
    ensemble.advance(1, 20);
    warmed.chains = ensemble.chains();
    Some(warmed)
}

/// Overdispersed draws of the Laplace approximation, drawn in where the density there is not finite.
fn scatter(
    target: &dyn Target,
    laplace: &Gaussian,
    settings: &Settings<'_>,
) -> Result<Chains, NoFiniteStart> {
    let mut points =
        Scale(OVERDISPERSION) * settings.streams.normals(laplace.dimension(), settings.chains, 0);
    for _ in 0..30 {
        let densities = evaluate(target, laplace.colour(points.as_ref()).as_ref());
        if densities.iter().all(|density| density.is_finite()) {
            return Ok(Chains::new(&points, 1, 0));
        }
        for (mut point, _) in points.col_iter_mut().zip(densities).filter(|(_, density)| !density.is_finite())
        {
            point *= Scale(0.5);
        }
    }
    Err(NoFiniteStart)
}
