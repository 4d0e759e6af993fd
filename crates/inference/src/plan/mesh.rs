//! The search for the coarsest mesh that leaves the answer unchanged.

use driftwell_fem::Space;
use driftwell_models::Elliptic;

use super::Fit;
use super::planner::{Planner, SHIFT_LIMIT};
use crate::Check;
use crate::error::Result;

/// The most nodes that are chosen unasked, by dimension.
const MOST_NODES: [f64; 3] = [1e5, 4e5, 1.5e5];

impl Planner<'_, '_> {
    pub fn may_choose(&self, resolution: usize) -> bool {
        let domain = &self.inputs.setup.domain;
        domain.nodes(resolution, domain.order) <= MOST_NODES[domain.dimension() - 1]
    }

    /// Refines until one Newton step on a mesh twice as fine hardly moves the mode.
    pub fn choose_mesh(
        &mut self,
        mut fit: Fit<Elliptic>,
        mut resolution: usize,
    ) -> Result<(Fit<Elliptic>, usize, Check)> {
        let (setup, domain) = (&self.inputs.setup, &self.inputs.setup.domain);
        let mut coarser_objective = f64::INFINITY;
        loop {
            self.stages.begin("mesh check");
            let finer = Space::new(fit.model.space().mesh().refined().into(), domain.order);
            let change: Vec<_> = fit
                .model
                .gradient_change(finer.into())?
                .iter()
                .map(|change| change / fit.layout.noise.powi(2))
                .collect();
            self.stages.count(2);
            let step = fit.laplace.covariance_times(&change);
            let shift = self.gauge.read(&fit).shift(&step);
            let finding = format!(
                "at {} = {}, a finer mesh would move the means by {shift:.3} sd",
                domain.key(),
                domain.setting_text(resolution)
            );
            log::info!("{finding}");
            // The error falls as the cell size to twice the order. Far from the limit that is a poor guide.
            let factor = (shift / (0.85 * SHIFT_LIMIT)).powf(0.5 / domain.order as f64);
            let next = setup.aligned(domain.finer(resolution, factor.clamp(1.05, 2.0)));
            // Residuals of three times the noise that the last refinement hardly lowered are not the mesh's doing.
            let is_misfit = 2.0 * fit.objective > 9.0 * self.inputs.observations.values.len() as f64
                && fit.objective > 0.9 * coarser_objective;
            if shift >= SHIFT_LIMIT && is_misfit {
                let advice = "Mend the residuals first: they are far above the noise, and a finer mesh does not lower them.";
                return Ok((fit, resolution, Check::new("mesh", false, shift, finding, advice)));
            }
            coarser_objective = fit.objective;
            if shift < SHIFT_LIMIT || domain.fixed.is_some() || !self.may_choose(next) {
                let enough =
                    domain.setting_text(setup.aligned(domain.finer(resolution, factor.clamp(1.05, 16.0))));
                let rest = if domain.fixed.is_some() { ", or leave it out to have it chosen" } else { "" };
                let order = if domain.order == 1 {
                    " Quadratic elements, domain.order = 2, need far fewer cells."
                } else {
                    ""
                };
                let advice = format!(
                    "The mesh is too coarse for these data. Raise {} to about {enough}{rest}.{order}",
                    domain.key()
                );
                return Ok((
                    fit,
                    resolution,
                    Check::new("mesh", shift < SHIFT_LIMIT, shift, finding, advice),
                ));
            }
            self.stages.begin("mode");
            fit = self.refit(&fit, fit.model.parameterisation().basis.clone(), Some(next), true)?;
            resolution = next;
        }
    }
}
