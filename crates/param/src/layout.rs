//! The sampler's state as named blocks, each with its prior and its transform.

use faer::ColRef;
use serde::{Deserialize, Serialize};

/// The prior sd of ln scale, about 0.
pub const SCALE_SD: f64 = 1.0;
/// The prior sd of ln noise, about the guess.
pub const NOISE_SD: f64 = 2.0;
/// The prior sd of the logarithm of a background, a gain or a light's strength, about the value that fits best.
pub const LEVEL_SD: f64 = 2.0;

/// How an [`Extra`] is reported.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Role {
    /// As the exponential of the parameter, under this name.
    Logarithm(String),
    /// As it stands, under this name.
    Plain(String),
    /// Among the modes of the boundary.
    BoundaryMode,
}

/// A parameter beside the modes, with a Gaussian prior of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extra {
    /// What it is.
    pub role: Role,
    /// The prior's mean.
    pub mean: f64,
    /// The prior's sd.
    pub sd: f64,
}

/// The state is the modes η, then the extra parameters, then ln scale and ln noise if they are unknown.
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
    /// Whichever of backgrounds, gain, offset and boundary modes are unknown.
    pub extras: Vec<Extra>,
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

    /// The length of (θ, extras), on which the predictions depend.
    pub fn parameters(&self) -> usize {
        self.modes() + self.extras.len()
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

    /// The role of each coordinate after the modes.
    pub fn roles(&self) -> Vec<Role> {
        let hypers = [("scale", self.scale_index()), ("noise", self.noise_index())];
        let hypers =
            hypers.into_iter().filter_map(|(name, index)| index.map(|_| Role::Logarithm(name.into())));
        self.extras.iter().map(|extra| extra.role.clone()).chain(hypers).collect()
    }

    /// The name of each coordinate.
    pub fn names(&self) -> Vec<String> {
        let mut boundary = 0..;
        let others = self.roles().into_iter().map(|role| match role {
            Role::Logarithm(name) => format!("log_{name}"),
            Role::Plain(name) => name,
            Role::BoundaryMode => format!("boundary[{}]", boundary.next().unwrap_or_default()),
        });
        (0..self.modes()).map(|k| format!("theta[{k}]")).chain(others).collect()
    }

    /// The same with the scale and the noise held at their estimates.
    pub fn conditional(&self) -> Self {
        Self { decentring: None, noise_guess: None, ..self.clone() }
    }

    /// The mean and sd of each coordinate's prior, those of the modes at the estimated scale.
    pub fn prior(&self) -> (Vec<f64>, Vec<f64>) {
        (self.spectrum.iter().map(|share| (0.0, share * self.scale)))
            .chain(self.extras.iter().map(|extra| (extra.mean, extra.sd)))
            .chain(self.decentring.as_ref().map(|_| (0.0, SCALE_SD)))
            .chain(self.noise_guess.map(|guess| (guess.ln(), NOISE_SD)))
            .unzip()
    }

    /// ln |∂θ/∂η| at a state, by which the state's log density exceeds that of θ.
    pub fn log_stretch(&self, state: ColRef<'_, f64>) -> f64 {
        self.decentring
            .as_ref()
            .map_or(0.0, |w| w.iter().sum::<f64>() * (state[self.parameters()] - self.scale.ln()))
    }

    /// (θ, extras) at a state.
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
