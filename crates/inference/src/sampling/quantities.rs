//! From a sampler's states to the numbers that are recorded of them.

use driftwell_fem::{Locator, Point};
use driftwell_lanes::{Block, Linear, Width};
use driftwell_models::Schrodinger;
use driftwell_param::{Field, Layout, Sampled};
use faer::{Mat, MatRef};
use rayon::prelude::*;

use crate::error::{Result, refuse};
use crate::setup::{Inputs, region_weights};
use crate::store::Columns;

/// Names in the posterior file's group that a functional cannot take.
const RESERVED: [&str; 9] =
    ["theta", "probe", "noise", "scale", "background", "chain", "draw", "mode", "point"];

/// Weighted sums of the coefficient at some sites.
struct Sums {
    field: Field<f64>,
    weights: Linear<f64>,
}

pub(crate) struct Quantities {
    layout: Layout,
    pub columns: Columns,
    /// The probes, and then the functionals.
    sums: Vec<Sums>,
}

impl Quantities {
    /// The modes and the unknown scalars alone.
    pub fn of_state(layout: &Layout) -> Self {
        let scalars = layout.scalars().into_iter().map(|(name, _)| name.into()).collect();
        Self {
            layout: layout.clone(),
            columns: Columns { modes: layout.modes(), scalars, probes: Vec::new(), functionals: Vec::new() },
            sums: Vec::new(),
        }
    }

    pub fn new(inputs: &Inputs, model: &Schrodinger, layout: &Layout) -> Result<Self> {
        let (setup, parameterisation, probes) = (&inputs.setup, model.parameterisation(), &inputs.probes);
        let mut quantities = Self::of_state(layout);
        if !probes.is_empty() {
            let background = probes.iter().map(|point| (parameterisation.background)(point)).collect();
            let diagonal = driftwell_fem::Matrix::new(
                (probes.len(), probes.len()),
                (0..=probes.len()).collect(),
                (0..probes.len() as u32).collect(),
                background,
            );
            quantities.sums.push(Sums {
                field: parameterisation.field(&parameterisation.basis.sample(probes)),
                weights: Linear::sparse(&diagonal),
            });
            quantities.columns.probes = probes.iter().map(|point| setup.domain.describe(point)).collect();
        }
        if !setup.functionals().is_empty() {
            quantities.sums.push(functional_sums(inputs, model)?);
            quantities.columns.functionals = setup
                .functionals()
                .iter()
                .map(|functional| (functional.name.clone(), functional.threshold))
                .collect();
        }
        Ok(quantities)
    }

    /// A row for each state, and a column for each quantity. No row depends on the others.
    pub fn of(&self, states: MatRef<'_, f64>) -> Mat<f64> {
        let (layout, lanes) = (&self.layout, Width::Wide.lanes::<f64>());
        let (count, scalars) = (layout.parameters(), layout.scalars());
        let mut values = Mat::zeros(states.ncols(), self.columns.quantities());
        let share = states.ncols().div_ceil(rayon::current_num_threads()).next_multiple_of(lanes);
        values.par_row_chunks_mut(share).zip(states.par_col_chunks(share)).for_each(
            |(mut values, states)| {
                let mut spaces: Vec<_> = self
                    .sums
                    .iter()
                    .map(|sums| {
                        (sums.field.space(Width::Wide), Block::zeros(sums.weights.rows(), Width::Wide))
                    })
                    .collect();
                let (mut parameters, mut block) =
                    (Mat::zeros(count, lanes), Block::zeros(count, Width::Wide));
                for first in (0..states.ncols()).step_by(lanes) {
                    let states = states.subcols(first, lanes.min(states.ncols() - first));
                    let mut values = values.as_mut().subrows_mut(first, states.ncols()).transpose_mut();
                    for (lane, state) in states.col_iter().enumerate() {
                        let parameters = parameters.col_as_slice_mut(lane);
                        layout.parameters_at(state, parameters);
                        let own = parameters[..layout.modes()]
                            .iter()
                            .copied()
                            .chain(scalars.iter().map(|&(_, index)| state[index].exp()));
                        values.as_mut().col_mut(lane).iter_mut().zip(own).for_each(|(to, from)| *to = from);
                    }
                    block.load(parameters.as_ref());
                    let mut row = self.columns.probes().start;
                    for (Sums { field, weights }, (space, sums)) in self.sums.iter().zip(&mut spaces) {
                        field.expand(&block, space);
                        field.link(&block, space);
                        weights.apply(&space.values, sums);
                        sums.store(values.as_mut().subrows_mut(row, weights.rows()));
                        row += weights.rows();
                    }
                }
            },
        );
        values
    }
}

/// Each functional's rule: the mean over its region, less that over another.
pub(crate) fn functional_rules(setup: &crate::setup::Setup) -> Result<Vec<Vec<(Point, f64)>>> {
    let rule = |functional: &driftwell_problem::Functional| {
        let name = &functional.name;
        if RESERVED.contains(&name.as_str()) {
            refuse!("functional {name:?}: the posterior file uses that name itself; choose another");
        }
        let mut rule = region_weights(setup, functional.region.as_ref(), name)?;
        if let Some(other) = &functional.minus {
            rule.extend(
                region_weights(setup, Some(other), name)?.into_iter().map(|(point, weight)| (point, -weight)),
            );
        }
        Ok(rule)
    };
    setup.functionals().iter().map(rule).collect()
}

/// Gathers the rules onto the sites at which the solver has the coefficient: its nodes, or the pieces.
fn functional_sums(inputs: &Inputs, model: &Schrodinger) -> Result<Sums> {
    let (space, parameterisation, rules) =
        (model.space(), model.parameterisation(), functional_rules(&inputs.setup)?);
    let (basis, locator) = (&parameterisation.basis, Locator::new(space.mesh().clone()));
    let sites = if basis.is_piecewise() {
        Sampled::Pieces((0..basis.modes() as u32).collect(), basis.modes())
    } else {
        basis.sample(space.points())
    };
    let mut weights = Mat::<f64>::zeros(rules.len(), sites.points());
    for (row, rule) in rules.into_iter().enumerate() {
        let (points, shares): (Vec<_>, Vec<_>) = rule
            .into_iter()
            .map(|(point, share)| (point, share * (parameterisation.background)(&point)))
            .unzip();
        if basis.is_piecewise()
            && let Sampled::Pieces(pieces, _) = basis.sample(&points)
        {
            pieces.into_iter().zip(shares).for_each(|(piece, share)| weights[(row, piece as usize)] += share);
            continue;
        }
        for (&value, (point, node)) in &space.interpolation(&locator.locate_all(&points)) {
            weights[(row, node as usize)] += value * shares[point as usize];
        }
    }
    Ok(Sums { field: parameterisation.field(&sites), weights: Linear::from_matrix(weights.as_ref()) })
}
