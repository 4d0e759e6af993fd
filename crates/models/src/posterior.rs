//! A likelihood under its prior and hyperpriors, as one smooth density of the state.

use std::sync::{Arc, OnceLock};

use driftwell_param::Layout;
use driftwell_sampler::{Cost, Evaluator, Gaussian, Target};
use faer::{Mat, MatMut, MatRef};

use crate::Likelihood;

/// More levels of approximation than any ladder of meshes has.
const LEVELS: usize = 32;

/// The posterior of a state that a [`Layout`] describes.
pub struct Posterior {
    likelihood: Arc<dyn Likelihood>,
    layout: Layout,
    prior: Gaussian,
    noise_scale: Option<f64>,
    approximations: Vec<OnceLock<Option<Posterior>>>,
}

impl Posterior {
    /// Joins the two.
    pub fn new(likelihood: Arc<dyn Likelihood>, layout: Layout) -> Self {
        let (mean, sds) = layout.prior();
        let approximations = (0..LEVELS).map(|_| OnceLock::new()).collect();
        Self { likelihood, layout, prior: Gaussian::diagonal(mean, sds), noise_scale: None, approximations }
    }

    /// The same with a half-normal prior of this scale on an unknown noise, in the place of the log-normal one.
    pub fn with_noise_scale(self, noise_scale: Option<f64>) -> Self {
        Self { noise_scale, ..self }
    }
}

impl Target for Posterior {
    fn prior(&self) -> &Gaussian {
        &self.prior
    }

    fn evaluator(&self, chains: usize) -> Box<dyn Evaluator + '_> {
        let [parameters, stretches] = [(); 2].map(|()| Mat::zeros(self.layout.parameters(), chains));
        Box::new(Workspace {
            posterior: self,
            likelihood: self.likelihood.evaluator(chains),
            parameters,
            stretches,
        })
    }

    fn cost(&self) -> Cost {
        // The sampler's own share: whitening, and passes over the state.
        let dimension = self.layout.dimension() as f64;
        let (own, model) = (dimension * (10.0 + 0.06 * dimension.min(400.0)), self.likelihood.cost());
        Cost { density: model.density + own, gradient: model.gradient + 2.0 * own }
    }

    fn approximation(&self, level: usize) -> Option<&dyn Target> {
        let slot = self.approximations.get(level)?;
        // Built outside the lock: building runs on the thread pool, whose threads may ask for it too.
        if slot.get().is_none() {
            let built = self.likelihood.approximation(level).map(|likelihood| {
                Self::new(likelihood, self.layout.clone()).with_noise_scale(self.noise_scale)
            });
            slot.get_or_init(|| built);
        }
        Some(slot.get()?.as_ref()?)
    }
}

struct Workspace<'a> {
    posterior: &'a Posterior,
    likelihood: Box<dyn Evaluator + 'a>,
    parameters: Mat<f64>,
    stretches: Mat<f64>,
}

impl Evaluator for Workspace<'_> {
    fn evaluate(
        &mut self,
        states: MatRef<'_, f64>,
        densities: &mut [f64],
        mut gradients: Option<MatMut<'_, f64>>,
    ) {
        let Posterior { layout, prior, likelihood, noise_scale, .. } = self.posterior;
        let (modes, count) = (layout.modes(), layout.parameters());
        for (chain, state) in states.col_iter().enumerate() {
            let stretches = self.stretches.col_as_slice_mut(chain);
            layout.stretches(state, stretches);
            let parameters = self.parameters.col_as_slice_mut(chain).iter_mut();
            parameters.zip(stretches).zip(state.iter()).for_each(|((p, stretch), x)| *p = *stretch * x);
        }
        let of_parameters = gradients.as_mut().map(|gradients| gradients.as_mut().subrows_mut(0, count));
        self.likelihood.evaluate(self.parameters.subcols(0, states.ncols()), densities, of_parameters);

        for (chain, (state, density)) in states.col_iter().zip(densities).enumerate() {
            let (parameters, stretches) =
                (self.parameters.col_as_slice(chain), self.stretches.col_as_slice(chain));
            let mut gradient = gradients.as_mut().map(|gradients| gradients.as_mut().col_mut(chain));
            let scale_change = layout.scale_index().map_or(0.0, |index| state[index] - layout.scale.ln());
            let precision =
                layout.noise_index().map_or(layout.noise.powi(-2), |index| (-2.0 * state[index]).exp());
            let (misfit, shrink) = (precision * *density, (-scale_change).exp());
            let (mut total, mut of_scale) = (misfit, 0.0);
            for k in 0..count {
                let inverse_sd = if k < modes { shrink } else { 1.0 } / prior.scales[k];
                let standard = (parameters[k] - prior.mean[k]) * inverse_sd;
                let decentring = layout.decentring.as_ref().and_then(|shares| shares.get(k));
                // The Jacobian of θ = η (scale/estimate)ʷ, less the prior's normalising constant.
                total += decentring.map_or(0.0, |w| (w - 1.0) * scale_change) - standard * standard / 2.0;
                if let Some(gradient) = &mut gradient {
                    let slope = precision * gradient[k] - standard * inverse_sd;
                    gradient[k] = slope * stretches[k];
                    of_scale +=
                        decentring.map_or(0.0, |w| w * slope * parameters[k] + standard * standard + w - 1.0);
                }
            }
            let observations = likelihood.observations() as f64;
            total -=
                layout.noise_index().map_or(0.0, |index| observations * (state[index] - layout.noise.ln()));
            for (index, slope) in
                [(layout.scale_index(), of_scale), (layout.noise_index(), -2.0 * misfit - observations)]
            {
                let Some(index) = index else { continue };
                let standard = (state[index] - prior.mean[index]) / prior.scales[index];
                let (log_prior, pull) = match noise_scale.filter(|_| layout.noise_index() == Some(index)) {
                    Some(scale) => {
                        let square = (state[index].exp() / scale).powi(2);
                        (state[index] - square / 2.0, 1.0 - square)
                    }
                    None => (-standard * standard / 2.0, -standard / prior.scales[index]),
                };
                total += log_prior;
                if let Some(gradient) = &mut gradient {
                    gradient[index] = slope + pull;
                }
            }
            *density = total;
        }
    }
}
