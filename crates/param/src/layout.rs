//! The sampler's state as named blocks, each with its prior and its transform.

use faer::ColRef;
use serde::{Deserialize, Serialize};

/// The prior sd of ln scale, about 0.
pub const SCALE_SD: f64 = 1.0;
/// The prior sd of ln noise, about the guess.
pub const NOISE_SD: f64 = 2.0;
/// The prior sd of ln background, about the constant that fits best.
pub const BACKGROUND_SD: f64 = 2.0;

/// The state is the modes η, then ln background, ln scale and ln noise, each only if it is unknown.
///
/// With an unknown scale, θₖ = ηₖ (scale/`scale`)^wₖ. A mode that the data fix has w = 0 and one that they
/// leave to the prior has w = 1, so that neither ties the scale down and there is no funnel to sample.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// The prior sd of each mode, over the scale.
    pub spectrum: Vec<f64>,
    /// The scale, or where it is unknown its best estimate.
    pub scale: f64,
    /// w, where the scale is unknown.
    pub decentring: Option<Vec<f64>>,
    /// The prior mean of ln background, where that is unknown.
    pub background: Option<f64>,
    /// The noise's sd, or its best estimate. With an sd for each row it is their common factor.
    pub noise: f64,
    /// The prior median of the noise, where that is unknown.
    pub noise_guess: Option<f64>,
}

impl Layout {
    /// The number of modes.
    pub fn modes(&self) -> usize {
        self.spectrum.len()
    }

    /// The length of (θ, ln background), on which the coefficient depends.
    pub fn parameters(&self) -> usize {
        self.modes() + usize::from(self.background.is_some())
    }

    /// The length of the state.
    pub fn dimension(&self) -> usize {
        self.parameters() + usize::from(self.decentring.is_some()) + usize::from(self.noise_guess.is_some())
    }

    /// Where ln scale stands in the state.
    pub fn scale_index(&self) -> Option<usize> {
        self.decentring.as_ref().map(|_| self.parameters())
    }

    /// Where ln noise stands in the state.
    pub fn noise_index(&self) -> Option<usize> {
        self.noise_guess.map(|_| self.dimension() - 1)
    }

    /// The name and index of each unknown scalar, which the state holds as a logarithm.
    pub fn scalars(&self) -> Vec<(&'static str, usize)> {
        let indices = [self.background.map(|_| self.modes()), self.scale_index(), self.noise_index()];
        ["background", "scale", "noise"]
            .into_iter()
            .zip(indices)
            .filter_map(|(name, at)| Some((name, at?)))
            .collect()
    }

    /// The same with the scale and the noise held at their estimates.
    pub fn conditional(&self) -> Self {
        Self { decentring: None, noise_guess: None, ..self.clone() }
    }

    /// The mean and sd of each coordinate's prior, those of the modes at the estimated scale.
    pub fn prior(&self) -> (Vec<f64>, Vec<f64>) {
        (self.spectrum.iter().map(|share| (0.0, share * self.scale)))
            .chain(self.background.map(|mean| (mean, BACKGROUND_SD)))
            .chain(self.decentring.as_ref().map(|_| (0.0, SCALE_SD)))
            .chain(self.noise_guess.map(|guess| (guess.ln(), NOISE_SD)))
            .unzip()
    }

    /// (θ, ln background) at a state.
    pub fn parameters_at(&self, state: ColRef<'_, f64>, parameters: &mut [f64]) {
        self.stretches(state, parameters);
        parameters.iter_mut().zip(state.iter()).for_each(|(stretch, x)| *stretch *= x);
    }

    /// θₖ/ηₖ for each parameter at a state.
    pub fn stretches(&self, state: ColRef<'_, f64>, stretches: &mut [f64]) {
        stretches.fill(1.0);
        if let Some(decentring) = &self.decentring {
            let change = state[self.parameters()] - self.scale.ln();
            stretches.iter_mut().zip(decentring).for_each(|(stretch, w)| *stretch = (w * change).exp());
        }
    }
}
