//! A first estimate with no iteration and no local minima.

use driftwell_fem::Rule;
use faer::linalg::solvers::Solve;
use faer::{Col, ColRef, Mat, Side};

use super::Schrodinger;
use crate::elliptic::product;

/// Higher modes start at zero: the source's regression says little of them.
const MOST_MODES: usize = 128;
/// The least coefficient that the estimate may have, over the background.
const FLOOR: f64 = 0.1;

impl Schrodinger {
    /// Estimates the parameters through the source v = f u, in which the data are linear since Δu/2 = v.
    ///
    /// With v = f₀u₀ + Σ cₖeₖ, the state is u = u₀ − 2Σ cₖeₖ/λₖ. Regression gives c, and v/u the coefficient.
    /// The model must be anchored at θ = 0 and have Dirichlet modes, whose prior sds are `sds`.
    pub fn initial_parameters(&self, sds: &[f64], noise: f64) -> Option<Vec<f64>> {
        let (space, unknowns) = (self.space(), &self.meshed.scheme.ordered().1);
        let basis = self.parameterisation.basis.leading(MOST_MODES);
        let (modes, eigenvalues, link) =
            (basis.sample(space.points()).matrix(), basis.eigenvalues(), self.parameterisation.link);
        let factor = self
            .increment
            .anchor
            .get(self.parameterisation.basis.modes())
            .map_or(1.0, |logarithm| logarithm.exp());
        let background: Vec<_> =
            space.points().iter().map(|point| factor * (self.parameterisation.background)(point)).collect();
        let source = Col::from_fn(space.node_count(), |node| background[node] * self.state[node]);
        let spread = link.slope(0.0) * source.norm_l2() / (space.node_count() as f64).sqrt();

        // Each column is the state's response to one prior sd of one cₖ.
        let responses: Vec<_> =
            eigenvalues.iter().zip(sds).map(|(eigenvalue, sd)| -2.0 * spread * sd / eigenvalue).collect();
        let design = Mat::from_fn(unknowns.count(), responses.len(), |row, k| {
            responses[k] * modes[(unknowns.nodes[row] as usize, k)]
        });
        let mut normal = design.transpose() * self.observed(&design) / (noise * noise);
        (0..responses.len()).for_each(|k| normal[(k, k)] += 1.0);
        let projected =
            design.transpose() * ColRef::from_slice(&self.increment.misfit.residual) / (noise * noise);
        let fitted = normal.llt(Side::Lower).ok()?.solve(projected);

        let source = source + &modes * Col::from_fn(responses.len(), |k| spread * sds[k] * fitted[k]);
        let change = &modes * Col::from_fn(responses.len(), |k| responses[k] * fitted[k]);
        let latent: Vec<_> = (0..space.node_count())
            .map(|node| source[node] / (self.state[node] + change[node]) / background[node])
            .map(|ratio| if ratio.is_finite() { link.inverse(ratio.max(FLOOR)) } else { 0.0 })
            .collect();
        let mass = space.mass(&space.quadrature(&Rule::gauss(space.element())), |_| 1.0);
        let theta = modes.transpose() * ColRef::from_slice(&product(&mass, &latent)) / space.mesh().measure();
        let mut parameters = self.increment.anchor.clone();
        parameters.iter_mut().zip(theta.iter()).for_each(|(parameter, theta)| *parameter = *theta);
        Some(parameters)
    }
}
