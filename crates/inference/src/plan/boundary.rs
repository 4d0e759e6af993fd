//! Whether the data allow the coefficient to equal the background at the boundary, as Dirichlet modes make it.

use std::sync::Arc;

use driftwell_diagnostics::{LEVEL, upper_tail};
use driftwell_fem::Point;
use driftwell_models::{Diffusion, Elliptic, Linearised};
use driftwell_param::{Extra, Function, LEVEL_SD, Parameterisation, Role};
use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};

use super::Fit;
use super::residuals::probability;
use crate::Check;
use crate::error::Result;
use crate::progress::Stages;
use crate::setup::{Inputs, is_driven};

pub(super) fn boundary_check(inputs: &Inputs, fit: &Fit<Elliptic>, stages: &mut Stages<'_>) -> Result<Check> {
    let mut statistic = score(inputs, fit)?;
    if fit.layout.scale_index().is_some() && !inputs.setup.has_free_background() && is_level_informed(inputs)
    {
        statistic = statistic.max(freed_background(inputs, fit, stages)?);
    }
    let chance = upper_tail(statistic, inputs.setup.domain.dimension() + 1);
    let name = inputs.setup.coefficient_name();
    let verb = if chance >= LEVEL { "agree" } else { "disagree" };
    Ok(Check::new(
        "boundary",
        chance >= LEVEL,
        chance,
        format!(
            "the data {verb} that {name} equals the background at the boundary (p {})",
            probability(chance)
        ),
        format!(
            "Dirichlet modes pin {name} to prior.background at the boundary. Set prior.basis = \"neumann\" to free it, or correct \
             prior.background or {}.",
            inputs.setup.boundary_key()
        ),
    ))
}

fn is_level_informed(inputs: &Inputs) -> bool {
    let equation = &inputs.setup.equation;
    !matches!(equation.diffusion, Diffusion::Coefficient) || is_driven(&equation.sources[0])
}

/// The anchor of a fit with zeros for `count` further parameters, from the place `first` on.
fn widened(fit: &Fit<Elliptic>, first: usize, count: usize) -> Vec<f64> {
    let (before, after) = fit.model.anchor().split_at(first);
    [before, &vec![0.0; count], after].concat()
}

/// A score test of letting the latent field gain a constant and a gradient, which Dirichlet modes can imitate
/// everywhere but near the boundary.
fn score(inputs: &Inputs, fit: &Fit<Elliptic>) -> Result<f64> {
    let (domain, precision) = (&inputs.setup.domain, fit.layout.noise.powi(-2));
    let ([low, high], count) = (domain.outline().bounds(), domain.dimension() + 1);
    let trend = |shape: usize| -> Function {
        Arc::new(move |point: &Point| {
            shape
                .checked_sub(1)
                .map_or(1.0, |axis| (point[axis] - low[axis].midpoint(high[axis])) / (high[axis] - low[axis]))
        })
    };
    let parameterisation =
        Parameterisation { trends: (0..count).map(trend).collect(), ..fit.model.parameterisation().clone() };
    let first = fit.model.parameterisation().dimension();
    let model = fit.model.reparameterised(parameterisation, &widened(fit, first, count))?;
    let (old, place) = (fit.model.anchor().len(), |k: usize| if k < first { k } else { k + count });
    let mut directions = Mat::from_fn(old + count, count, |k, shape| f64::from(k == first + shape));
    // The old parameters undo as much of each shape as their prior lets them, and pay for it.
    let coupling = model.curvature(directions.as_ref());
    let moves: Vec<_> = (0..count)
        .map(|shape| {
            fit.laplace.covariance_times(&(0..old).map(|k| coupling[(place(k), shape)]).collect::<Vec<_>>())
        })
        .collect();
    let following = Mat::from_fn(old, count, |k, shape| -precision * moves[shape][k]);
    (0..old).for_each(|k| directions.row_mut(place(k)).copy_from(following.row(k)));
    let slopes = directions.transpose() * faer::ColRef::from_slice(&model.gradient());
    let mut curvature = directions.transpose() * model.curvature(directions.as_ref());
    let (means, sds) = fit.layout.conditional().prior();
    let standard = Mat::from_fn(sds.len(), count, |k, shape| following[(k, shape)] / sds[k]);
    let paid =
        standard.transpose() * Col::from_fn(sds.len(), |k| (fit.model.anchor()[k] - means[k]) / sds[k]);
    let slopes = Col::from_fn(count, |shape| precision * slopes[shape] - paid[shape]);
    curvature = curvature * faer::Scale(precision) + standard.transpose() * &standard;
    // A unit prior on each shape keeps those that the data cannot see from counting.
    (0..count).for_each(|shape| curvature[(shape, shape)] += 1.0);
    Ok(curvature.llt(Side::Lower).map_or(0.0, |factor| slopes.transpose() * factor.solve(&slopes)))
}

/// An unknown scale grows until the modes can imitate a wrong background, which blunts the score test.
/// So this fits the scale again with the background free, and gives the square of the background's change
/// in sds, discounted as if the scale were 1.5 of its own sds larger.
fn freed_background(inputs: &Inputs, fit: &Fit<Elliptic>, stages: &mut Stages<'_>) -> Result<f64> {
    let parameterisation = Parameterisation { free_background: true, ..fit.model.parameterisation().clone() };
    let (count, mut layout) = (parameterisation.fields(), fit.layout.clone());
    let model = fit.model.reparameterised(parameterisation, &widened(fit, layout.modes(), count))?;
    layout
        .extras
        .splice(..0, vec![Extra { role: Role::Logarithm(String::new()), mean: 0.0, sd: LEVEL_SD }; count]);
    let freed = Fit::new(
        model,
        layout,
        super::Hint { informed: fit.informed, laplace: None },
        inputs.setup.problem.sampler.descent == driftwell_problem::Descent::Plain,
        stages.solves(),
    )?;
    let (ratios, levels) = (freed.laplace.variance_ratios(), fit.layout.modes()..fit.layout.modes() + count);
    let squares = levels.map(|k| (freed.model.anchor()[k] / freed.laplace.scales[k]).powi(2) / ratios[k]);
    Ok(squares.fold(0.0, f64::max) / (3.0 * freed.hyper_sds[0]).exp())
}
