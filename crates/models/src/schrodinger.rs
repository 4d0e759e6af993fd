//! Δu/2 − f u = 0 with given boundary values, and its first estimate, which needs no iteration.

use driftwell_fem::Rule;
use faer::linalg::solvers::Solve;
use faer::{Col, ColRef, Mat, Scale, Side};

use crate::sparse::product;
use crate::{Diffusion, Elliptic, Equation, Linearised, Parts, Source};

/// Higher modes start at zero: the source's regression says little of them.
const MOST_MODES: usize = 128;
/// The least coefficient that the estimate may have, over the background.
const FLOOR: f64 = 0.1;

impl Equation {
    /// u is observed, and f is unknown. `boundary` must cover the whole boundary.
    pub fn schrodinger(boundary: Parts) -> Self {
        Self {
            diffusion: Diffusion::Constant(0.5),
            shares: vec![vec![1.0]],
            robin: 0.0,
            fixed: boundary,
            sources: vec![Source::default()],
            absorbed: None,
        }
    }
}

impl Elliptic {
    /// Estimates the parameters through the source v = f u, in which the data are linear since Δu/2 = v.
    ///
    /// With v = f₀u₀ + Σ cₖeₖ, the state is u = u₀ − 2Σ cₖeₖ/λₖ. Regression gives c, and v/u the coefficient.
    /// The model must be anchored at θ = 0 and have Dirichlet modes, whose prior sds are `sds`. Other
    /// equations have no such estimate.
    pub fn initial_parameters(&self, sds: &[f64], noise: f64) -> Option<Vec<f64>> {
        let (space, parameterisation, state) = (self.space(), self.parameterisation(), self.state(0));
        if !matches!(self.equation().diffusion, Diffusion::Constant(_)) {
            return None;
        }
        let basis = parameterisation.basis.leading(MOST_MODES);
        let (modes, eigenvalues, link) =
            (basis.sample(space.points()).matrix(), basis.eigenvalues(), parameterisation.link);
        let factor = self.anchor().get(parameterisation.modes()).map_or(1.0, |logarithm| logarithm.exp());
        let background: Vec<_> =
            space.points().iter().map(|point| factor * parameterisation.backgrounds[0](point)).collect();
        let source = Col::from_fn(space.node_count(), |node| background[node] * state[node]);
        let spread = link.slope(0.0) * source.norm_l2() / (space.node_count() as f64).sqrt();

        // Each column is the state's response to one prior sd of one cₖ.
        let responses: Vec<_> =
            eigenvalues.iter().zip(sds).map(|(eigenvalue, sd)| -2.0 * spread * sd / eigenvalue).collect();
        let design = Mat::from_fn(modes.nrows(), responses.len(), |node, k| responses[k] * modes[(node, k)]);
        let (normal, projected) = self.normal_equations(design.as_ref());
        let (mut normal, projected) = (normal / Scale(noise * noise), projected / Scale(noise * noise));
        (0..responses.len()).for_each(|k| normal[(k, k)] += 1.0);
        let fitted = normal.llt(Side::Lower).ok()?.solve(projected);

        let source = source + &modes * Col::from_fn(responses.len(), |k| spread * sds[k] * fitted[k]);
        let change = &modes * Col::from_fn(responses.len(), |k| responses[k] * fitted[k]);
        let latent: Vec<_> = (0..space.node_count())
            .map(|node| source[node] / (state[node] + change[node]) / background[node])
            .map(|ratio| if ratio.is_finite() { link.inverse(ratio.max(FLOOR)) } else { 0.0 })
            .collect();
        let mass = space.mass(&space.quadrature(&Rule::gauss(space.element())), |_| 1.0);
        let theta = modes.transpose() * ColRef::from_slice(&product(&mass, &latent)) / space.mesh().measure();
        let mut parameters = self.anchor().to_vec();
        parameters.iter_mut().zip(theta.iter()).for_each(|(parameter, theta)| *parameter = *theta);
        Some(parameters)
    }
}
