//! The estimate that needs no iteration, made well enough to be the centre of the proxy's ball.

use driftwell_models::Elliptic;
use driftwell_param::Layout;
use driftwell_problem::BasisKind;

use crate::error::{Result, refuse};
use crate::setup::Setup;

/// The source f u has more modes than f, and rougher ones. Were it cut off where f is, the estimate would keep
/// an error that no amount of data removes.
const LEAST_MODES: usize = 24;
const MOST_SMOOTHNESS: f64 = 2.0;

/// θ, followed by the prior means of the other parameters.
pub(crate) fn initialiser(setup: &Setup, model: &Elliptic, layout: &Layout) -> Result<Vec<f64>> {
    let (prior, own) = (&setup.problem.prior, &model.parameterisation().basis);
    if prior.basis == BasisKind::Dirichlet && model.parameterisation().fields() == 1 {
        let basis = if own.modes() < LEAST_MODES { setup.basis(LEAST_MODES)? } else { own.clone() };
        let spectrum = basis.spectrum(prior.smoothness.min(MOST_SMOOTHNESS));
        let (flat, sds) = Layout { spectrum, ..layout.conditional() }.prior();
        let model = model.reparameterised(
            setup.parameterisation(basis.clone(), model.parameterisation().zones.clone())?,
            &flat,
        )?;
        if let Some(found) = model.initial_parameters(&sds, layout.noise) {
            let (theta, others) = found.split_at(basis.modes());
            return Ok([&own.project(&basis, theta), others].concat());
        }
    }
    refuse!(
        "sampler.proxy.centre: only the Schrödinger model with Dirichlet modes has an initialiser; leave it out"
    )
}
