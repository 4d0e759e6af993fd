//! The mode, the hyperparameters and the Laplace approximation of any likelihood.

use std::sync::Arc;

use driftwell_param::{Layout, SCALE_SD};
use driftwell_sampler::{Curvature, Gaussian, descend, descend_plainly, descend_within};
use faer::{ColRef, Mat, MatRef, Scale};
use rayon::prelude::*;

use crate::evidence::Evidence;
use crate::{Elliptic, Linearised, Posterior, Unsolvable};

/// Times that the curvature may be measured afresh.
const MOST_ROUNDS: usize = 40;
/// Steps between those.
const STEPS_PER_ROUND: usize = 20;
const MOST_PLAIN_STEPS: usize = 100_000;
/// The distance, in sds, within which a mode that is itself the result is sought.
const POLISHED: f64 = 1e-6;

/// The most that one sd of an unknown scale may move a decentred mode, in its sds given all other modes.
const DECENTRING_REACH: f64 = 0.3;

/// What a fit is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// The mode and its Laplace approximation are the result.
    Mode,
    /// They are the start of sampling.
    Sampling,
}

/// What is known of the curvature before a fit.
#[derive(Default)]
pub struct Hint {
    /// A guess at the number of directions that the data inform.
    pub informed: usize,
    /// That of a similar fit with the same prior, which may still hold.
    pub laplace: Option<Gaussian>,
}

/// A model anchored at its mode.
pub struct Fit<M> {
    /// The likelihood.
    pub model: M,
    /// The state, with the estimates of the scale and the noise.
    pub layout: Layout,
    /// Of the parameters, with the scale and the noise at their estimates.
    pub laplace: Gaussian,
    /// The posterior sd of the logarithm of each unknown one of those two.
    pub hyper_sds: Vec<f64>,
    /// The number of directions that the data inform.
    pub informed: usize,
    /// The distance left to the mode, in posterior sds.
    pub distance: f64,
    /// Half the sum of the squared standard residuals and of the squared standard parameters.
    pub objective: f64,
}

impl<M: Linearised> Fit<M> {
    /// Descends from the model's anchor. An unknown scale or noise follows the Laplace evidence: the joint
    /// mode of a field and its scale would collapse to zero. A descent that `is_plain` has no preconditioner.
    pub fn new(
        model: M,
        mut layout: Layout,
        Hint { mut informed, laplace: mut last }: Hint,
        is_plain: bool,
        solves: &mut u64,
    ) -> Result<Self, Unsolvable> {
        let mut model = Arc::new(model);
        for round in 1.. {
            let (_, scales) = layout.conditional().prior();
            let precision = layout.noise.powi(-2);
            let product = |directions: MatRef<'_, f64>| model.curvature(directions) * Scale(precision);
            let known = last
                .take()
                .filter(|last| last.scales == scales)
                .and_then(|last| Curvature::confirm(&last, product));
            let is_measured = known.is_none();
            let curvature =
                known.or_else(|| Curvature::measure(&scales, informed, product)).ok_or(Unsolvable)?;
            let update = Evidence::new(&*model, &layout, &curvature).maximise();
            // The scale is that of the modes alone, and rescaling only them takes a decomposition.
            let scale_factor =
                if update.settled && !layout.extras.is_empty() { 1.0 } else { update.scale_factor };
            (layout.scale, layout.noise) = (layout.scale * scale_factor, layout.noise * update.noise_factor);
            let factor = |k: usize| if k < layout.modes() { scale_factor } else { 1.0 } / update.noise_factor;
            let curvature =
                curvature.rescaled(&(0..scales.len()).map(factor).collect::<Vec<_>>()).ok_or(Unsolvable)?;
            informed = curvature.informed();

            let mut laplace = curvature.laplace(model.anchor().to_vec(), layout.conditional().prior().1);
            let target = Posterior::new(model.clone(), layout.conditional());
            let found = match is_plain {
                false => descend(&target, &laplace, STEPS_PER_ROUND),
                true => descend_plainly(&target, &laplace, MOST_PLAIN_STEPS),
            };
            drop(target);
            *solves += found.gradients + if is_measured { curvature.values.len() as u64 } else { 0 };
            let moved = laplace.distance(ColRef::from_slice(&found.position));
            log::debug!(
                "round {round}: moved {moved:.3}, left {:.1e}, scale {:.4}, noise {:.4}",
                found.distance,
                layout.scale,
                layout.noise
            );
            if moved > 1e-3 {
                model = Arc::new(model.anchored(&found.position)?);
            }
            // Within one sd the curvature has hardly changed; and a descent that stands still will not recover.
            let settled = update.settled && ((found.converged() && moved < 1.0) || moved < 1e-3);
            if settled || round == MOST_ROUNDS || (is_plain && !found.converged() && round == 3) {
                laplace.mean = model.anchor().to_vec();
                // A mode may be as loose as its prior and yet tied to others, as a constant is to the background.
                let share = |(ratio, stiffness): (f64, f64)| {
                    ratio.min(DECENTRING_REACH / (update.sds[0] * stiffness.sqrt()))
                };
                let shares = laplace
                    .variance_ratios()
                    .into_iter()
                    .zip(curvature.diagonal())
                    .take(layout.modes())
                    .map(share);
                layout.decentring = layout.decentring.map(|_| shares.collect());
                let model = Arc::into_inner(model).expect("the target was dropped");
                return Ok(Self {
                    model,
                    layout,
                    laplace,
                    hyper_sds: update.sds,
                    informed,
                    distance: found.distance,
                    objective: -found.density,
                });
            }
            last = Some(laplace);
        }
        unreachable!("the last round returns")
    }

    /// The same with the mode found to more digits than sampling needs.
    pub fn polished(self, solves: &mut u64) -> Result<Self, Unsolvable> {
        let (model, mut laplace) = (Arc::new(self.model), self.laplace);
        let target = Posterior::new(model.clone(), self.layout.conditional());
        let found = descend_within(&target, &laplace, 2 * STEPS_PER_ROUND, POLISHED);
        *solves += found.gradients;
        laplace.mean = found.position;
        let model = model.anchored(&laplace.mean)?;
        Ok(Self { model, laplace, distance: found.distance, objective: -found.density, ..self })
    }

    /// The logarithm of the data's probability under the Laplace approximation, up to a constant, if their
    /// errors are independent and alike. An unknown scale is integrated over its prior.
    pub fn white_log_evidence(&self) -> f64 {
        let volume: f64 = self.laplace.variances().iter().map(|variance| variance.ln()).sum();
        let of_scale = (self.layout.scale_index())
            .map_or(0.0, |_| self.hyper_sds[0].ln() - (self.layout.scale.ln() / SCALE_SD).powi(2) / 2.0);
        of_scale + volume / 2.0 - self.model.observations() as f64 * self.layout.noise.ln() - self.objective
    }

    /// The Laplace approximation of the whole state.
    pub fn reference(&self) -> Gaussian {
        let layout = &self.layout;
        let estimates =
            [layout.scale_index().map(|_| layout.scale), layout.noise_index().map(|_| layout.noise)];
        (estimates.into_iter().flatten().zip(&self.hyper_sds))
            .fold(self.laplace.clone(), |gaussian, (estimate, &sd)| gaussian.extended(estimate.ln(), sd))
    }
}

impl Fit<Elliptic> {
    /// [`Self::white_log_evidence`] for noise of any shape.
    pub fn log_evidence(&self) -> f64 {
        self.white_log_evidence() - self.model.measurements().log_determinant() / 2.0
    }

    /// Columns whose squares sum, under any quadratic form, to those of the residuals on average over the
    /// Laplace approximation: the mode's residuals, given its `signal`, and what some draws change.
    pub fn residual_roots(&self, signal: &[f64], count: usize) -> Mat<f64> {
        let (draws, values) =
            (self.laplace.fixed_draws(2 * count), &self.model.measurements().observations.values);
        let root = (count as f64).sqrt();
        let changes = Mat::from_fn(draws.nrows(), count, |k, draw| {
            (draws[(k, 2 * draw)] - self.laplace.mean[k]) / root
        });
        let mut roots =
            Mat::from_fn(
                values.len(),
                count + 1,
                |row, column| if column == 0 { values[row] - signal[row] } else { 0.0 },
            );
        (roots
            .subcols_mut(1, count)
            .par_col_iter_mut()
            .zip(self.model.prediction_changes(changes.as_ref(), true)))
        .for_each(|(mut column, change)| column.copy_from(ColRef::from_slice(&change.signals())));
        roots
    }
}
