//! From a row's predictors to its terms: the columns themselves, or the modes of a box around them.

use driftwell_fem::Boundary;
use driftwell_formats::table::Series;
use driftwell_param::Basis;
use driftwell_problem::Value;
use driftwell_report::span;
use faer::{Mat, MatRef};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::expansion::smoothness;
use crate::{Inputs, Result};

const FIRST_MODES: usize = 32;
/// The columns and the rows along which a pattern is sought.
const MOST_TOURS: usize = 20;
const MOST_TOURED: usize = 100_000;
const MOST_TERMS: usize = 4096;
/// Rows times terms.
pub(super) const MOST_ENTRIES: usize = 400_000_000;
/// The most words in a column that is taken as a category.
pub(super) const MOST_LEVELS: usize = 200;

pub(super) type Tour = (Option<String>, Vec<usize>);

#[derive(Clone)]
pub(super) struct Smooth {
    pub basis: Basis,
    pub bounds: Vec<[f64; 2]>,
    /// 1 if the intercept takes the place of the constant mode.
    skipped: usize,
    /// The prior sd of each mode in use, over the scale.
    pub shares: Vec<f64>,
}

/// The terms are the modes or the columns, and then any intercept.
#[derive(Clone)]
pub(super) struct Design {
    /// Each one's name, and its words if it is a category.
    pub predictors: Vec<(String, Vec<String>)>,
    pub smooth: Option<Smooth>,
    pub has_intercept: bool,
}

impl Design {
    /// `columns` hold the rows in use, or none.
    pub fn new(inputs: &mut Inputs, columns: &[Series]) -> Result<Self> {
        let has_intercept = inputs.problem.flag("model.intercept") != Some(false);
        let predictors = columns.iter().map(|series| (series.name.clone(), series.levels.clone())).collect();
        let boundary = match inputs.problem.text("prior.basis") {
            Some("neumann") => Boundary::Neumann,
            Some("dirichlet") => Boundary::Dirichlet,
            _ if columns.is_empty() && !has_intercept => {
                return inputs.refuse(
                    "model.predictors",
                    "there is nothing to fit; name a column, or keep the intercept",
                );
            }
            _ => {
                inputs.ignore(
                    &["prior.modes", "prior.smoothness", "model.bounds"],
                    "the terms are the columns; prior.basis = \"neumann\" makes a smooth function of them",
                );
                return Ok(Self { predictors, smooth: None, has_intercept });
            }
        };
        if !(1..=3).contains(&columns.len()) || columns.iter().any(|series| !series.levels.is_empty()) {
            return inputs
                .refuse("model.predictors", "a basis needs one to three columns of numbers; name them here");
        }
        let bounds = bounds(inputs, columns)?;
        let skipped = usize::from(has_intercept && boundary == Boundary::Neumann);
        // Predictors have units of their own, so each side counts as 1.
        let basis = Basis::waves(
            &vec![1.0; columns.len()],
            boundary,
            inputs.count_or("prior.modes", FIRST_MODES).max(1 + skipped),
        );
        let shares = basis.spectrum(smoothness(inputs)?).split_off(skipped);
        Ok(Self { predictors, smooth: Some(Smooth { basis, bounds, skipped, shares }), has_intercept })
    }

    /// Each column's term as its predictor and level. The first level of a category has none, since the intercept
    /// stands for it; without one, that of the first category has.
    fn columns(&self) -> Vec<(usize, Option<usize>)> {
        let full = self
            .predictors
            .iter()
            .position(|predictor| !predictor.1.is_empty())
            .filter(|_| !self.has_intercept);
        let terms = self.predictors.iter().enumerate().flat_map(|(index, (_, levels))| {
            let indicators =
                (usize::from(full != Some(index))..levels.len()).map(move |level| (index, Some(level)));
            indicators.chain(levels.is_empty().then_some((index, None)))
        });
        terms.filter(|_| self.smooth.is_none()).collect()
    }

    /// The names of the terms that are not modes.
    pub fn names(&self) -> Vec<String> {
        let name = |(index, level): (usize, Option<usize>)| {
            let (name, levels) = &self.predictors[index];
            level.map_or(name.clone(), |level| format!("{name}={}", levels[level]))
        };
        self.columns().into_iter().map(name).chain(self.has_intercept.then(|| "intercept".into())).collect()
    }

    pub fn modes(&self) -> usize {
        self.smooth.as_ref().map_or(0, |smooth| smooth.shares.len())
    }

    /// A row of terms for each row of predictors.
    pub fn matrix(&self, sites: MatRef<'_, f64>) -> Mat<f64> {
        let (columns, mut matrix) = (self.columns(), Mat::zeros(sites.nrows(), 0));
        if let Some(Smooth { basis, bounds, skipped, .. }) = &self.smooth {
            let within = |row: usize, axis: usize| {
                bounds.get(axis).map_or(0.0, |[low, high]| (sites[(row, axis)] - low) / (high - low))
            };
            let points: Vec<_> =
                (0..sites.nrows()).map(|row| [0, 1, 2].map(|axis| within(row, axis))).collect();
            matrix = basis.sample(&points).matrix().get(.., *skipped..).to_owned();
        }
        let (modes, count) = (matrix.ncols(), columns.len() + usize::from(self.has_intercept));
        matrix.resize_with(sites.nrows(), modes + count, |row, term| match columns.get(term - modes) {
            Some(&(index, None)) => sites[(row, index)],
            Some(&(index, Some(level))) => f64::from(sites[(row, index)] == level as f64),
            None => 1.0,
        });
        matrix
    }

    /// The rows along Morton's curve through a basis's box, or else along each of the first columns of numbers.
    pub fn tours(&self, sites: MatRef<'_, f64>) -> Vec<Tour> {
        // Rows at one place are shuffled, since a table that is sorted by its response would look like a pattern.
        let mut rows: Vec<_> = (0..sites.nrows()).collect();
        rows.shuffle(&mut ChaCha8Rng::seed_from_u64(0));
        rows.truncate(MOST_TOURED);
        let Some(Smooth { bounds, .. }) = &self.smooth else {
            let along = |(axis, (name, _)): (usize, &(String, _))| {
                let mut rows = rows.clone();
                rows.sort_by(|&a, &b| sites[(a, axis)].total_cmp(&sites[(b, axis)]));
                (Some(name.clone()), rows)
            };
            return self
                .predictors
                .iter()
                .enumerate()
                .filter(|(_, predictor)| predictor.1.is_empty())
                .take(MOST_TOURS)
                .map(along)
                .collect();
        };
        rows.sort_by_cached_key(|&row| -> u64 {
            let of_axis = |(axis, [low, high]): (usize, &[f64; 2])| {
                let step = ((sites[(row, axis)] - low) / (high - low) * f64::from(1 << 20)) as u64;
                (0..21).map(|bit| (step >> bit & 1) << (bit * bounds.len() + axis)).sum::<u64>()
            };
            bounds.iter().enumerate().map(of_axis).sum()
        });
        vec![(None, rows)]
    }

    /// Refuses more terms than can be held for so many rows.
    pub fn require_room(&self, inputs: &Inputs, rows: usize) -> Result<usize> {
        let terms = self.modes() + self.names().len();
        if terms > MOST_TERMS || terms * rows > MOST_ENTRIES {
            return inputs.refuse("model.predictors", format!("{rows} rows of {terms} terms are over the limits of {MOST_TERMS} terms and {MOST_ENTRIES} entries"));
        }
        Ok(terms)
    }

    /// Why a row of predictors is outside the basis's box, if it is.
    pub fn objection(&self, site: &[f64]) -> Option<String> {
        let is_outside = |(_, (x, [low, high])): &(_, (&f64, &[f64; 2]))| *x < low || *x > high;
        let ((name, _), (x, [low, high])) =
            self.predictors.iter().zip(site.iter().zip(&self.smooth.as_ref()?.bounds)).find(is_outside)?;
        Some(format!("{name} = {x} is outside {low} to {high}, where the basis is; widen model.bounds"))
    }
}

/// Those given, or else the data's with a tenth more on each side, where the modes are flat or vanish.
fn bounds(inputs: &mut Inputs, columns: &[Series]) -> Result<Vec<[f64; 2]>> {
    let widened = |series: &Series| {
        let [low, high] = span(series.values.iter().copied());
        [low - 0.1 * (high - low), high + 0.1 * (high - low)]
    };
    let flat = inputs
        .problem
        .numbers("model.bounds")
        .map_or_else(|| columns.iter().flat_map(widened).collect(), <[f64]>::to_vec);
    if flat.len() != 2 * columns.len()
        || !flat.chunks(2).all(|ends| ends[0] < ends[1] && (ends[1] - ends[0]).is_finite())
    {
        return inputs.refuse(
            "model.bounds",
            "give the least and the greatest value of each predictor in turn, such as [0, 1]",
        );
    }
    inputs.problem.set("model.bounds", Some(Value::Numbers(flat.clone())));
    Ok(flat.as_chunks().0.to_vec())
}
