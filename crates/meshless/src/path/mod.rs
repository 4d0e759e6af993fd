//! An unknown path on a grid of times, whose density is a sum over the steps.

mod reference;
mod steps;

use std::f64::consts::PI;
use std::sync::Arc;

use driftwell_diagnostics::Check;
use driftwell_lanes::Pack;
use driftwell_report::Panel;
use driftwell_sampler::{Band, Cost, Evaluator, Gaussian, Target};
use faer::{ColRef, Mat, MatRef};

pub(crate) use steps::{Steps, Variables};

use crate::model::{Outcome, mode_check};
use crate::{Aim, Exhibit, Inputs, Plan, Readout, Result, Unknown, Vector, drawing, packed};

/// Grid points times components, and that times the width of the band.
const MOST_UNKNOWNS: usize = 1_000_001;
const MOST_ENTRIES: usize = 50_000_000;
/// A step times the path's rate of relaxation. Sds are too small by a sixteenth of its square.
const COARSEST: f64 = 0.6;
const AIMED_FOR: f64 = 0.45;
/// Directions in which warm-up refits the reference.
const ADAPTED: usize = 24;

/// Adds the gradient of an action to zeros, and gives its value. Both paths have their ends, and the
/// components run fastest.
pub(crate) type Kernel<'a> = Box<dyn FnMut(&[Pack], &mut [Pack]) -> Pack + Send + 'a>;

/// The negative log density of a path.
pub(crate) trait Action: Send + Sync {
    fn kernel(&self) -> Kernel<'_>;

    /// Nanoseconds for each grid point and chain.
    fn cost(&self) -> f64;

    /// Whether anything but the Brownian motion ties different components at neighbouring times.
    fn is_entangled(&self) -> bool;
}

pub(crate) enum Ends {
    Fixed([Vec<f64>; 2]),
    /// A Gaussian start, and a free end.
    Loose {
        mean: Vec<f64>,
        sd: f64,
    },
}

/// A number that is recorded of each whole path.
pub(crate) type Derived = (&'static str, Box<dyn Fn(&[f64]) -> f64 + Send + Sync>);
/// Checks on some whole paths of the reference.
pub(crate) type Inspection = Box<dyn Fn(&[Vec<f64>]) -> Vec<Check> + Send + Sync>;

pub(crate) struct Path {
    pub times: Vec<f64>,
    pub components: Vec<String>,
    ends: Ends,
    action: Box<dyn Action>,
    /// The precision of the Brownian motion.
    brownian: Band,
    prior: Gaussian,
    /// Patterns over the components in whose slow waves the posterior may be far from Gaussian.
    pub slow_patterns: Vec<Vec<f64>>,
    /// A path whose mode is sought in the place of this one's, if that is far from any draw.
    pub guide: Option<Box<Path>>,
    pub derived: Vec<Derived>,
    pub inspection: Option<Inspection>,
}

/// The times of `model.points` even steps over `model.duration`.
pub(crate) fn even_times(inputs: &mut Inputs, points: usize) -> Result<Vec<f64>> {
    let duration = inputs.number("model.duration", "the time between the ends")?;
    let points = inputs.count_or("model.points", points);
    require_room(inputs, points, 1)?;
    Ok((0..points).map(|point| duration * point as f64 / (points - 1) as f64).collect())
}

fn require_room(inputs: &Inputs, points: usize, components: usize) -> Result<()> {
    let most = (MOST_UNKNOWNS / components).min(MOST_ENTRIES / components.pow(2));
    if points > most {
        return inputs.refuse(
            "model.points",
            format!("{points} points of {components} component(s) are over the limit of {most}"),
        );
    }
    Ok(())
}

impl Path {
    /// For noise of strength `gamma`.
    pub fn new(
        inputs: &Inputs,
        times: Vec<f64>,
        components: Vec<String>,
        gamma: f64,
        ends: Ends,
        action: impl Action + 'static,
    ) -> Result<Self> {
        let (count, steps) = (components.len(), times.len() - 1);
        require_room(inputs, times.len(), count)?;
        let (first, points) = if matches!(ends, Ends::Fixed(_)) { (1, steps - 1) } else { (0, steps + 1) };
        let link = |step: usize| {
            times.get(step + 1).map_or(0.0, |end| (gamma * gamma * (end - times[step])).recip())
        };
        let brownian = Band::from_fn(points * count, count, |row, column| {
            match (row / count + first, row - column, &ends) {
                (0, 0, Ends::Loose { sd, .. }) => sd.powi(-2) + link(0),
                (point, 0, _) => link(point - 1) + link(point),
                (point, gap, _) if gap == count => -link(point - 1),
                _ => 0.0,
            }
        });
        let mean = (0..points * count).map(|row| match &ends {
            Ends::Fixed([start, end]) => {
                start[row % count]
                    + (end[row % count] - start[row % count]) * times[row / count + 1] / times[steps]
            }
            Ends::Loose { mean, .. } => mean[row % count],
        });
        let Some(prior) = Gaussian::banded(mean.collect(), brownian.clone()) else {
            return inputs.refuse(
                "model.gamma",
                "the noise over one step is too small or too large to compute with; change the units",
            );
        };
        let slow_patterns =
            (0..count).map(|one| (0..count).map(|other| f64::from(one == other)).collect()).collect();
        Ok(Self {
            times,
            components,
            ends,
            action: Box::new(action),
            brownian,
            prior,
            slow_patterns,
            guide: None,
            derived: Vec::new(),
            inspection: None,
        })
    }

    /// The values before and after the state in a whole path.
    fn fixed(&self) -> [&[f64]; 2] {
        if let Ends::Fixed([start, end]) = &self.ends { [start, end] } else { [&[], &[]] }
    }

    fn whole(&self, state: ColRef<'_, f64>) -> Vec<f64> {
        let [start, end] = self.fixed();
        start.iter().chain(state.iter()).chain(end).copied().collect()
    }

    /// The longest waves of each slow pattern. Data pin those down, but a loose start is often far from Gaussian.
    fn slow_waves(&self) -> Mat<f64> {
        let (count, dimension, patterns) =
            (self.components.len(), self.prior.dimension(), &self.slow_patterns);
        let is_loose = matches!(self.ends, Ends::Loose { .. });
        let waves = (if is_loose { ADAPTED / 4 } else { ADAPTED } / patterns.len().max(1))
            .clamp(1, dimension / count);
        Mat::from_fn(dimension, waves * patterns.len(), |row, column| {
            let share = (row / count + 1) as f64 / (dimension / count + 1) as f64;
            let wave = column / patterns.len() + usize::from(!is_loose);
            patterns[column % patterns.len()][row % count]
                * if wave == 0 { f64::from(row < count) } else { (PI * share * wave as f64).sin() }
        })
    }

    /// Whether an even grid follows the path's relaxation, which a `precision` shows beside the Brownian motion's.
    fn resolution(&self, precision: &Band) -> (Check, Option<(&'static str, usize)>) {
        let rows = 0..self.prior.dimension();
        let excess =
            rows.clone().map(|row| (precision.at(row, row) / self.brownian.at(row, row) - 1.0).abs());
        let coarseness = (2.0 * excess.sum::<f64>() / rows.len() as f64).sqrt();
        let wanted = ((self.times.len() - 1) as f64 * (coarseness / AIMED_FOR).min(8.0)).ceil() as usize + 1;
        let finding = format!(
            "a step of the grid is {coarseness:.2} of the time in which the path relaxes; the limit is {COARSEST}"
        );
        let advice =
            format!("The grid is too coarse. Raise model.points to {wanted} or more, or leave it out.");
        (
            Check::new("resolution", coarseness <= COARSEST, coarseness, finding, advice),
            (coarseness > COARSEST).then_some(("model.points", wanted)),
        )
    }

    /// A band with some draws for each of the first components.
    pub fn bands(&self, exhibit: &Exhibit, draws: usize) -> Vec<Panel> {
        let count = self.components.len();
        let panel = |(component, name): (usize, &String)| {
            let draws: Vec<_> = exhibit
                .few_draws(draws)
                .map(|path| path.into_iter().skip(component).step_by(count).collect())
                .collect();
            drawing::band(exhibit, component, ["t", name], &draws)
        };
        self.components.iter().enumerate().take(6).map(panel).collect()
    }
}

impl Target for Path {
    fn prior(&self) -> &Gaussian {
        &self.prior
    }

    fn evaluator(&self, _: usize) -> Box<dyn Evaluator + '_> {
        let (dimension, mut kernel) = (self.prior.dimension(), self.action.kernel());
        let mut path: Vec<_> =
            self.whole(ColRef::from_slice(&self.prior.mean)).into_iter().map(Pack::splat).collect();
        let (mut slopes, free) = (path.clone(), self.fixed()[0].len()..self.fixed()[0].len() + dimension);
        packed::evaluator(dimension, move |state, gradient| {
            path[free.clone()].copy_from_slice(state.packs());
            slopes.fill(Pack::ZERO);
            let mut action = kernel(&path, &mut slopes);
            if let Ends::Loose { mean, sd } = &self.ends {
                for ((&x, &mean), slope) in path.iter().zip(mean).zip(&mut slopes) {
                    *slope += (x - mean) / (sd * sd);
                    action += (x - mean) * (x - mean) / (2.0 * sd * sd);
                }
            }
            gradient
                .into_iter()
                .flat_map(|block| block.packs_mut())
                .zip(&slopes[free.clone()])
                .for_each(|(to, &slope)| *to = -slope);
            -action
        })
    }

    fn recording_cost(&self) -> f64 {
        120.0 * self.prior.dimension() as f64
    }

    fn cost(&self) -> Cost {
        // The sampler's own share: passes over the state, and two solves with the band.
        let count = self.components.len() as f64;
        let work = self.times.len() as f64 * (self.action.cost() + count * (12.0 + 0.3 * count));
        Cost { density: work, gradient: work }
    }
}

impl Unknown for Path {
    fn recorded(&self) -> (Vec<String>, Vector) {
        let (count, names) = (self.components.len(), self.derived.iter().map(|derived| derived.0.into()));
        let components = if count > 1 { self.components.clone() } else { Vec::new() };
        (
            names.collect(),
            Vector {
                name: "path".into(),
                dimension: "time".into(),
                length: count * self.times.len(),
                labels: Vec::new(),
                components,
            },
        )
    }

    fn record(&self, _: &Plan, state: ColRef<'_, f64>, values: &mut [f64]) {
        let (path, (scalars, vector)) = (self.whole(state), values.split_at_mut(self.derived.len()));
        scalars.iter_mut().zip(&self.derived).for_each(|(value, derived)| *value = derived.1(&path));
        vector.copy_from_slice(&path);
    }

    fn names(&self) -> Vec<String> {
        let (count, first) = (self.components.len(), self.fixed()[0].len());
        (first..first + self.prior.dimension())
            .map(|row| format!("{}[{}]", self.components[row % count], row / count))
            .collect()
    }

    fn fit(&self, aim: Aim, _: Option<&Plan>) -> Result<Outcome> {
        let found = reference::find(self, aim)?;
        let (mut checks, mut wishes) = (Vec::new(), Vec::new());
        if aim == Aim::Mode {
            checks.push(mode_check(found.distance));
        }
        if matches!(self.ends, Ends::Fixed(_)) {
            let (check, wish) = self.resolution(&found.precision);
            checks.push(check);
            wishes.extend(wish);
        }
        checks.extend(self.inspection.iter().flat_map(|inspect| {
            inspect(
                &found.gaussian.fixed_draws(8).col_iter().map(|state| self.whole(state)).collect::<Vec<_>>(),
            )
        }));
        let reference =
            if found.is_exact { found.gaussian } else { found.gaussian.adaptable(self.slow_waves()) };
        Ok(Outcome { plan: Plan { layout: None, reference }, checks, wishes, solves: found.gradients })
    }

    fn target(self: Arc<Self>, _: &Plan) -> Arc<dyn Target + Send> {
        self
    }
}

impl Readout for Path {
    fn axes(&self) -> Vec<String> {
        vec!["t".into()]
    }

    fn quantities(&self) -> Vec<String> {
        self.components.clone()
    }

    fn sites(&self) -> Mat<f64> {
        ColRef::from_slice(&self.times).as_mat().to_owned()
    }

    /// At the nearest point of the grid, since a line between two would be too sure of itself.
    fn at(&self, sites: MatRef<'_, f64>, draws: MatRef<'_, f64>) -> Vec<Mat<f64>> {
        let nearest = |&time: &f64| {
            let after = self.times.partition_point(|&known| known < time).clamp(1, self.times.len() - 1);
            after - usize::from(time - self.times[after - 1] < self.times[after] - time)
        };
        let (points, count): (Vec<_>, _) =
            (sites.col(0).iter().map(nearest).collect(), self.components.len());
        (0..count)
            .map(|component| {
                Mat::from_fn(draws.nrows(), points.len(), |draw, site| {
                    draws[(draw, points[site] * count + component)]
                })
            })
            .collect()
    }

    fn objection(&self, site: &[f64]) -> Option<String> {
        let [first, last] = [self.times[0], self.times[self.times.len() - 1]];
        let slack = 1e-9 * (last - first);
        (site[0] < first - slack || site[0] > last + slack)
            .then(|| format!("t = {} is outside the path, which runs from {first} to {last}", site[0]))
    }
}
