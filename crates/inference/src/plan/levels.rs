//! The parameters beside the modes: their priors, and a first fit of them with the fields flat.

use driftwell_models::{Diffusion, Elliptic, Linearised};
use driftwell_param::{Extra, LEVEL_SD, Role};
use driftwell_problem::Model;
use faer::linalg::solvers::Solve;
use faer::{Col, ColRef, Mat, Side};

use crate::error::Result;
use crate::setup::{Inputs, chromophores, plain_name, spread};

const MOST_STEPS: usize = 25;
/// The prior sd of a boundary mode falls as its degree to minus this power.
const DECAY: f64 = 1.5;

/// How a parameter's prior is centred.
#[derive(Clone, Copy, PartialEq)]
enum Centre {
    /// Where it stands.
    Given,
    /// On the value that fits best: it is the logarithm of a level that the problem does not give.
    Fitted,
    /// The same, and the signal is proportional to this power of that level, so the search can start near it.
    Scaling(f64),
}

pub(super) struct Levels {
    pub extras: Vec<Extra>,
    centres: Vec<Centre>,
}

impl Levels {
    pub fn new(inputs: &Inputs) -> Self {
        let (setup, values) = (&inputs.setup, &inputs.observations.values);
        let (equation, extent) = (&setup.equation, setup.domain.extent());
        let mut levels = Self { extras: Vec::new(), centres: Vec::new() };
        let mut add = |role: Role, mean: f64, sd: f64, centre: Centre| {
            levels.extras.push(Extra { role, mean, sd });
            levels.centres.push(centre);
        };
        // The search starts from a coefficient that dims the state about as much as it diffuses.
        let (start, centre) = match &equation.diffusion {
            Diffusion::Constant(_) => (5.0 / extent.powi(2), Centre::Fitted),
            Diffusion::Coefficient => (1.0, Centre::Scaling(-1.0)),
            Diffusion::Optical { scattering, .. } => {
                let scattering = scattering[0](&inputs.observations.points[0]);
                ((8.0 / (scattering * extent.powi(2))).min(scattering / 20.0), Centre::Fitted)
            }
        };
        let (names, fields) = (chromophores(&setup.problem), equation.shares[0].len());
        for field in (0..fields).filter(|_| setup.has_free_background()) {
            let share = equation.shares.iter().map(|shares| shares[field]).sum::<f64>()
                / equation.shares.len() as f64;
            let name = names
                .get(field)
                .map_or("background".into(), |column| format!("background_{}", plain_name(&column.0)));
            add(Role::Logarithm(name), (start / share / fields as f64).ln(), LEVEL_SD, centre);
        }
        if equation.gain_index().is_some() {
            add(Role::Logarithm("gain".into()), 0.0, LEVEL_SD, Centre::Scaling(1.0));
        }
        if equation.offset_index().is_some() {
            add(Role::Plain("offset".into()), 0.0, spread(values), Centre::Given);
        }
        for modes in equation.sources.iter().filter_map(|source| source.modes.as_ref()) {
            let scale = match &setup.problem.model {
                Model::Darcy(darcy) => {
                    let scale = darcy.boundary_prior.scale.unwrap_or(2.0 * spread(values));
                    add(
                        Role::BoundaryMode,
                        values.iter().sum::<f64>() / values.len() as f64,
                        2.0 * scale,
                        Centre::Given,
                    );
                    scale
                }
                Model::Photoacoustic(model) => {
                    add(Role::BoundaryMode, 0.0, LEVEL_SD, Centre::Scaling(1.0));
                    model.boundary_prior.scale.unwrap_or(1.0)
                }
                Model::Schrodinger { .. } => continue,
            };
            modes.degrees[1..].iter().for_each(|&degree| {
                add(Role::BoundaryMode, 0.0, scale * (degree as f64).powf(-DECAY), Centre::Given)
            });
        }
        levels
    }

    /// Gauss–Newton in these parameters alone, with the noise as large as the residuals. Centres the priors.
    pub fn fit(&mut self, mut model: Elliptic) -> Result<Elliptic> {
        let (count, first) = (self.extras.len(), model.anchor().len() - self.extras.len());
        if count == 0 {
            return Ok(model);
        }
        let directions = Mat::from_fn(first + count, count, |k, column| f64::from(k == first + column));
        let moved = |model: &Elliptic, step: &dyn Fn(usize) -> f64| {
            let at = |(k, value): (usize, &f64)| value + k.checked_sub(first).map_or(0.0, step);
            model.anchored(&model.anchor().iter().enumerate().map(at).collect::<Vec<_>>())
        };
        if self.centres.iter().any(|centre| matches!(centre, Centre::Scaling(_))) {
            let (sizes, size) = (model.curvature(directions.as_ref()), size_of_data(&model));
            let jump = |k: usize| match self.centres[k] {
                Centre::Scaling(power) => {
                    Some(power * (size / sizes[(first + k, k)]).ln() / 2.0).filter(|jump| jump.is_finite())
                }
                _ => None,
            };
            model = moved(&model, &|k| jump(k).unwrap_or(0.0))?;
        }
        for _ in 0..MOST_STEPS {
            let variance = model.squares() / model.measurements().observations.values.len() as f64;
            let pull = |model: &Elliptic, k: usize| match self.centres[k] {
                Centre::Given => (model.anchor()[first + k] - self.extras[k].mean) / self.extras[k].sd,
                _ => 0.0,
            };
            let objective = |model: &Elliptic| {
                model.squares() + variance * (0..count).map(|k| pull(model, k).powi(2)).sum::<f64>()
            };
            let (gradient, products, sd) =
                (model.gradient(), model.curvature(directions.as_ref()), |k: usize| self.extras[k].sd);
            let curvature = Mat::from_fn(count, count, |i, j| {
                sd(i) * products[(first + i, j)] * sd(j) + f64::from(i == j) * variance
            });
            let Ok(factor) = curvature.llt(Side::Lower) else { break };
            let step = factor
                .solve(Col::from_fn(count, |k| sd(k) * gradient[first + k] - variance * pull(&model, k)));
            let (longest, before) = (2.0 * step.norm_max(), objective(&model));
            let trials = [1.0, 0.3, 0.1].into_iter().filter(|_| longest > 1e-3);
            let mut trials = trials
                .filter_map(|share| moved(&model, &|k| share * sd(k) * step[k] / longest.max(1.0)).ok());
            let Some(better) = trials.find(|trial| objective(trial) < before) else { break };
            model = better;
        }
        for ((extra, centre), value) in
            self.extras.iter_mut().zip(&self.centres).zip(&model.anchor()[first..])
        {
            extra.mean = if *centre == Centre::Given { extra.mean } else { *value };
        }
        Ok(model)
    }
}

/// The weighted squares of one source's data, or of heads about their mean, whose own zero is arbitrary.
fn size_of_data(model: &Elliptic) -> f64 {
    let (values, equation) = (&model.measurements().observations.values, model.equation());
    let level = if equation.absorbed.is_some() {
        0.0
    } else {
        ColRef::from_slice(values).sum() / values.len() as f64
    };
    let sources = if equation.gain_index().is_some() { 1 } else { equation.sources.len() };
    model.measurements().squares(Mat::from_fn(values.len(), 1, |row, _| values[row] - level).as_ref())
        / sources as f64
}
