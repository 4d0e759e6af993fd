//! The Schrödinger problem as the theory poses it: a softplus link and the rescaled prior. The domain is
//! (0, π)ᵈ, so that its first eigenvalue is d, with u = 1 on the boundary and a background of ½.

use std::sync::Arc;

use driftwell_models::{Elliptic, Forward, Measurements, Observations, Posterior};
use driftwell_param::Layout;
use driftwell_problem::PdeProblem;
use driftwell_sampler::{Ensemble, Gaussian, Method, Settings, Streams, Trace, Warmed, warm_up};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::error::Result;
use crate::plan::{Fit, Hint, initialiser};
use crate::setup::Setup;
use crate::truth::drawn_fields;

#[derive(Clone)]
pub(super) struct Design {
    pub dimension: usize,
    pub smoothness: f64,
    pub modes: usize,
    pub observations: usize,
    pub noise: f64,
    pub truth: Vec<f64>,
    /// The prior's sds, in the place of the theory's.
    pub sds: Option<Vec<f64>>,
}

/// A posterior, with what a chain on it needs.
pub(super) struct Specimen {
    pub posterior: Posterior,
    pub laplace: Gaussian,
    pub initialiser: Vec<f64>,
}

/// A field with just under this Sobolev smoothness in one dimension.
pub(super) fn truth(smoothness: f64, modes: usize) -> Vec<f64> {
    (1..=modes as i32).map(|k| -0.5 * (-1f64).powi(k) * f64::from(k).powf(-smoothness - 0.5)).collect()
}

impl Design {
    /// One dimension and smoothness 2, with a truth that the modes can hold.
    pub fn new(modes: usize, observations: usize) -> Self {
        Self {
            dimension: 1,
            smoothness: 2.0,
            modes,
            observations,
            noise: 0.1,
            truth: truth(2.0, modes),
            sds: None,
        }
    }

    /// The likelihood of simulated data, anchored at θ = 0, with the prior.
    pub fn model(&self, streams: Streams) -> Result<(Setup, Elliptic, Layout)> {
        let text = format!(
            "domain = {{ shape = 'box', size = {:?} }}\nmodel = {{ kind = 'schrodinger', boundary = 1 }}\n\
             prior = {{ link = 'softplus', background = 0.5, scale = 'theory', smoothness = {} }}",
            vec![std::f64::consts::PI; self.dimension],
            self.smoothness
        );
        let setup = Setup::new(&PdeProblem::parse(&text, "".as_ref(), &[])?)?;
        let cells = (3.0 * (self.modes as f64).powf(1.0 / self.dimension as f64)).max(16.0) as usize;
        let mut rng = ChaCha8Rng::seed_from_u64(streams.seed);
        rng.set_stream(streams.shard);
        let points = setup.domain.outline().random_points(self.observations, &mut rng);
        let fields =
            drawn_fields(setup.parameterisation(setup.basis(self.truth.len())?, None)?, self.truth.clone());
        let mut values =
            Forward::solve(setup.space(4 * cells, 0)?, setup.equation.clone(), &fields)?.at(&points);
        values.iter_mut().for_each(|value| *value += self.noise * rng.sample::<f64, _>(StandardNormal));

        let basis = setup.basis(self.modes)?;
        let (spectrum, scale) = match &self.sds {
            Some(sds) => (sds.clone(), 1.0),
            None => (setup.spectrum(&basis), setup.scale(&basis, self.observations)?.unwrap_or(1.0)),
        };
        let data =
            Arc::new(Measurements::independent(Arc::new(Observations::new(points, values, None, 1, |_| 0))));
        let (space, flat) = (setup.space(cells, self.modes)?, vec![0.0; spectrum.len()]);
        let model =
            Elliptic::new(space, setup.equation.clone(), data, setup.parameterisation(basis, None)?, &flat)?;
        Ok((
            setup,
            model,
            Layout {
                spectrum,
                scale,
                decentring: None,
                extras: Vec::new(),
                noise: self.noise,
                noise_guess: None,
            },
        ))
    }

    pub fn specimen(&self, streams: Streams) -> Result<Specimen> {
        let (setup, model, layout) = self.model(streams)?;
        let initialiser = initialiser(&setup, &model, &layout)?;
        let fit = Fit::new(model, layout, Hint::default(), false, &mut 0)?.polished(&mut 0)?;
        let posterior = Posterior::new(Arc::new(fit.model.with_direct_solver()), fit.layout);
        Ok(Specimen { posterior, laplace: fit.laplace, initialiser })
    }
}

impl Specimen {
    /// Nearly independent draws of the posterior itself, by Hamiltonian paths.
    pub fn draws(&self, count: usize, streams: Streams) -> Result<Trace> {
        let settings = Settings::new(Method::Hamiltonian, 16, Streams { shard: !streams.shard, ..streams });
        let Warmed { tuning, chains, .. } = warm_up(&self.posterior, &self.laplace, &settings)?;
        Ok(Ensemble::new(&self.posterior, &tuning, settings.streams, &chains).advance(count / 16, 1))
    }
}
