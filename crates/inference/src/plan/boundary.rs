//! Whether the data allow f to equal the background at the boundary, as Dirichlet modes make it.

use driftwell_fem::Point;
use driftwell_models::{Linearised, Schrodinger};
use driftwell_param::{Layout, Parameterisation};
use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};

use super::Fit;
use super::residuals::{LEVEL, probability, upper_tail};
use crate::Check;
use crate::error::Result;
use crate::progress::Stages;
use crate::setup::Inputs;

pub(super) fn boundary_check(
    inputs: &Inputs,
    fit: &Fit<Schrodinger>,
    stages: &mut Stages<'_>,
) -> Result<Check> {
    let mut statistic = score(inputs, fit);
    if fit.layout.scale_index().is_some() && fit.layout.background.is_none() {
        statistic = statistic.max(freed_background(inputs, fit, stages)?);
    }
    let chance = upper_tail(statistic, inputs.setup.domain.dimension() + 1);
    let verb = if chance >= LEVEL { "agree" } else { "disagree" };
    Ok(Check::new(
        "boundary",
        chance >= LEVEL,
        chance,
        format!("the data {verb} that f equals the background at the boundary (p {})", probability(chance)),
        "Dirichlet modes pin f to prior.background at the boundary. Set prior.basis = \"neumann\" to free it, or correct \
         prior.background or model.boundary.",
    ))
}

/// A score test of letting ln f gain a constant and a gradient, which Dirichlet modes can imitate
/// everywhere but near the boundary.
fn score(inputs: &Inputs, fit: &Fit<Schrodinger>) -> f64 {
    let (domain, precision) = (&inputs.setup.domain, fit.layout.noise.powi(-2));
    let ([low, high], count) = (domain.outline().bounds(), domain.dimension() + 1);
    let shapes = |point: &Point, shape: usize| match shape.checked_sub(1) {
        None => 1.0,
        Some(axis) => (point[axis] - low[axis].midpoint(high[axis])) / (high[axis] - low[axis]),
    };
    // The modes undo as much of each shape as their prior lets them, and pay for it.
    let mut following = Mat::new();
    let (slopes, mut curvature) = fit.model.score(count, shapes, |coupling| {
        let moves: Vec<_> = coupling
            .col_iter()
            .map(|column| fit.laplace.covariance_times(&column.iter().copied().collect::<Vec<_>>()))
            .collect();
        following = Mat::from_fn(coupling.nrows(), count, |k, shape| -precision * moves[shape][k]);
        following.clone()
    });
    let (means, sds) = fit.layout.conditional().prior();
    let standard = Mat::from_fn(sds.len(), count, |k, shape| following[(k, shape)] / sds[k]);
    let paid =
        standard.transpose() * Col::from_fn(sds.len(), |k| (fit.model.anchor()[k] - means[k]) / sds[k]);
    let slopes = Col::from_fn(count, |shape| precision * slopes[shape] - paid[shape]);
    curvature = curvature * faer::Scale(precision) + standard.transpose() * &standard;
    // A unit prior on each shape keeps those that the data cannot see from counting.
    (0..count).for_each(|shape| curvature[(shape, shape)] += 1.0);
    curvature.llt(Side::Lower).map_or(0.0, |factor| slopes.transpose() * factor.solve(&slopes))
}

/// An unknown scale grows until the modes can imitate a wrong background, which blunts the score test.
/// So this fits the scale again with the background free, and gives the square of the background's change
/// in sds, discounted as if the scale were 1.5 of its own sds larger.
fn freed_background(inputs: &Inputs, fit: &Fit<Schrodinger>, stages: &mut Stages<'_>) -> Result<f64> {
    let parameterisation = Parameterisation { free_background: true, ..fit.model.parameterisation().clone() };
    let model = fit.model.reparameterised(parameterisation, &[fit.model.anchor(), &[0.0]].concat())?;
    let layout = Layout { background: Some(0.0), ..fit.layout.clone() };
    let (freed, last) =
        (Fit::new(model, layout, inputs.setup.problem.sampler.descent, stages)?, fit.layout.modes());
    let variance = freed.laplace.variance_ratios()[last] * freed.laplace.scales[last].powi(2);
    Ok(freed.model.anchor()[last].powi(2) / variance / (3.0 * freed.hyper_sds[0]).exp())
}
