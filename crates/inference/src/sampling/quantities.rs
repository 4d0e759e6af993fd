//! From a sampler's states to the numbers that are recorded of them.

use std::collections::HashMap;

use driftwell_fem::{Locator, Point};
use driftwell_lanes::{Block, Linear, Width};
use driftwell_meshless::Vector;
use driftwell_models::Elliptic;
use driftwell_param::{Field, Layout, Role};
use faer::{Mat, MatRef};
use rayon::prelude::*;

use crate::error::{Result, refuse};
use crate::setup::{Inputs, Readout, Setup, readouts, region_weights};
use crate::store::{BOUNDARY, Columns, NoiseFound};

/// Names in the posterior file's group that a functional cannot take.
const RESERVED: [&str; 9] =
    ["theta", "probe", "noise", "scale", "background", "chain", "draw", "mode", "point"];

/// Weighted sums of each field at some sites.
struct Sums {
    field: Field<f64>,
    weights: Vec<Linear<f64>>,
}

/// Where a recorded number comes from, after the modes.
enum Origin {
    /// A coordinate of the state, or its exponential.
    State(usize, bool),
    /// The coordinate that is ln noise.
    Noise(usize, NoiseFound),
    /// A readout at one row of one of the sums, less that at another row.
    Sum { sums: usize, readout: usize, row: usize, minus: Option<usize> },
}

pub(crate) struct Quantities {
    layout: Layout,
    pub columns: Columns,
    sums: Vec<Sums>,
    readouts: Vec<Readout>,
    origins: Vec<Origin>,
}

impl Quantities {
    /// The state's own coordinates alone.
    pub fn of_state(layout: &Layout) -> Self {
        let (mut columns, mut origins, mut boundary) =
            (Columns { modes: layout.modes(), ..Columns::default() }, Vec::new(), Vec::new());
        for (role, index) in layout.roles().into_iter().zip(layout.modes()..) {
            let origin = Origin::State(index, matches!(role, Role::Logarithm(_)));
            match role {
                Role::BoundaryMode => boundary.push(origin),
                Role::Logarithm(name) | Role::Plain(name) => {
                    columns.scalars.push(name);
                    origins.push(origin);
                }
            }
        }
        if !boundary.is_empty() {
            columns.vectors.push(Vector {
                name: BOUNDARY.into(),
                dimension: "boundary_mode".into(),
                length: boundary.len(),
                ..Vector::default()
            });
        }
        origins.extend(boundary);
        Self { layout: layout.clone(), columns, sums: Vec::new(), readouts: Vec::new(), origins }
    }

    pub fn new(inputs: &Inputs, model: &Elliptic, layout: &Layout, noise: NoiseFound) -> Result<Self> {
        let (setup, parameterisation, probes) = (&inputs.setup, model.parameterisation(), &inputs.probes);
        let mut quantities = Self { readouts: readouts(&setup.problem), ..Self::of_state(layout) };
        let boundary = quantities.origins.split_off(quantities.columns.scalars.len());
        if let Some((index, last)) = layout.noise_index().zip(quantities.origins.last_mut()) {
            *last = Origin::Noise(index, noise);
        }
        let diagonal = |background: &driftwell_param::Function| {
            let (count, values) = (probes.len(), probes.iter().map(|point| background(point)).collect());
            Linear::sparse(&driftwell_fem::Matrix::new(
                (count, count),
                (0..=count).collect(),
                (0..count as u32).collect(),
                values,
            ))
        };
        let weights = parameterisation.backgrounds.iter().map(diagonal).collect();
        quantities.sums.push(Sums { field: parameterisation.field(probes), weights });
        quantities.columns.probes = probes.iter().map(|point| setup.domain.describe(point)).collect();
        let at_probes = |readout: usize| {
            (0..probes.len()).map(move |row| Origin::Sum { sums: 0, readout, row, minus: None })
        };
        quantities.origins.extend(at_probes(0));

        let mut rules = Vec::new();
        for (functional, (readout, regions)) in setup.functionals().into_iter().zip(functional_rules(setup)?)
        {
            let (row, minus) = (rules.len(), functional.minus.is_some().then_some(rules.len() + 1));
            quantities.origins.push(Origin::Sum { sums: 1, readout, row, minus });
            quantities.columns.functionals.push((functional.name, functional.threshold));
            rules.extend(regions);
        }
        quantities.sums.extend((!rules.is_empty()).then(|| region_sums(model, &rules)));
        quantities.origins.extend(boundary);
        for (index, readout) in quantities.readouts.iter().enumerate().skip(1).filter(|_| !probes.is_empty())
        {
            quantities.columns.vectors.push(Vector {
                name: readout.label("probe"),
                dimension: "point".into(),
                length: probes.len(),
                ..Vector::default()
            });
            quantities.origins.extend(at_probes(index));
        }
        let Columns { functionals, scalars, vectors, .. } = &quantities.columns;
        let is_taken = |name: &String| {
            scalars.contains(name)
                || vectors.iter().any(|vector| [&vector.name, &vector.dimension].contains(&name))
        };
        functionals
            .iter()
            .find(|functional| is_taken(&functional.0))
            .map_or(Ok(()), |functional| taken(&functional.0))?;
        Ok(quantities)
    }
}

impl super::Recorder for Quantities {
    fn layout(&self) -> Option<&Layout> {
        Some(&self.layout)
    }

    fn of(&self, states: MatRef<'_, f64>) -> Mat<f64> {
        let (layout, lanes) = (&self.layout, Width::Wide.lanes::<f64>());
        let mut values = Mat::zeros(states.ncols(), self.columns.quantities());
        let share = states.ncols().div_ceil(rayon::current_num_threads()).next_multiple_of(lanes);
        values.par_row_chunks_mut(share).zip(states.par_col_chunks(share)).for_each(
            |(mut values, states)| {
                let block = |rows: usize| Block::zeros(rows, Width::Wide);
                let mut spaces: Vec<(_, Vec<_>)> = (self.sums.iter())
                    .map(|sums| {
                        (
                            sums.field.space(Width::Wide),
                            sums.weights.iter().map(|map| block(map.rows())).collect(),
                        )
                    })
                    .collect();
                let (mut parameters, mut loaded) =
                    (Mat::zeros(layout.parameters(), lanes), block(layout.parameters()));
                for first in (0..states.ncols()).step_by(lanes) {
                    let states = states.subcols(first, lanes.min(states.ncols() - first));
                    states.col_iter().enumerate().for_each(|(lane, state)| {
                        layout.parameters_at(state, parameters.col_as_slice_mut(lane))
                    });
                    loaded.load(parameters.as_ref());
                    for (Sums { field, weights }, (space, sums)) in self.sums.iter().zip(&mut spaces) {
                        field.expand(&loaded, space);
                        field.link(&loaded, space);
                        weights
                            .iter()
                            .zip(&space.values)
                            .zip(sums)
                            .for_each(|((weights, values), sums)| weights.apply(values, sums));
                    }
                    for (lane, state) in states.col_iter().enumerate() {
                        let later = self.origins.iter().map(|origin| match *origin {
                            Origin::State(index, is_logarithm) => {
                                if is_logarithm {
                                    state[index].exp()
                                } else {
                                    state[index]
                                }
                            }
                            Origin::Noise(index, noise) => noise.recorded(state[index].exp()),
                            Origin::Sum { sums, readout, row, minus } => {
                                let at = |row: usize| {
                                    self.readouts[readout].of(|field| spaces[sums].1[field].row(row)[lane])
                                };
                                at(row) - minus.map_or(0.0, at)
                            }
                        });
                        let all =
                            parameters.col_as_slice(lane)[..layout.modes()].iter().copied().chain(later);
                        values
                            .as_mut()
                            .row_mut(first + lane)
                            .iter_mut()
                            .zip(all)
                            .for_each(|(to, from)| *to = from);
                    }
                }
            },
        );
        values
    }
}

fn taken(name: &str) -> Result<()> {
    refuse!("functional {name:?}: the posterior file uses that name itself; choose another")
}

/// Points with weights that give a mean.
type Rule = Vec<(Point, f64)>;

/// For each functional, the index of its readout, and the rules of its region and of any that it subtracts.
pub(crate) fn functional_rules(setup: &Setup) -> Result<Vec<(usize, Vec<Rule>)>> {
    let readouts = readouts(&setup.problem);
    let rule = |functional: &driftwell_problem::Functional| {
        let (name, of) =
            (&functional.name, functional.of.as_deref().map(crate::setup::plain_name).unwrap_or_default());
        if RESERVED.contains(&name.as_str()) {
            taken(name)?;
        }
        let Some(readout) = readouts.iter().position(|readout| readout.name.eq_ignore_ascii_case(&of)) else {
            let names: Vec<_> = readouts[1..].iter().map(|readout| &readout.name).collect();
            refuse!("functional {name:?}: `of` must be among {names:?}, or be left out for the coefficient");
        };
        let regions = [functional.region.as_ref()].into_iter().chain(functional.minus.as_ref().map(Some));
        Ok((readout, regions.map(|region| region_weights(setup, region, name)).collect::<Result<_>>()?))
    };
    setup.functionals().iter().map(rule).collect()
}

/// Gathers the rules onto the sites at which the solver has the fields: the pieces, or its nodes in each zone.
fn region_sums(model: &Elliptic, rules: &[Rule]) -> Sums {
    let parameterisation = model.parameterisation();
    let (basis, space) = (&parameterisation.basis, crate::store::shown_space(model));
    let locator = Locator::new(space.mesh().clone());
    // Each site has a node, and a point that stands for its piece.
    let (mut known, mut sites) = (HashMap::new(), Vec::new());
    let mut weights = vec![Vec::new(); parameterisation.fields()];
    for (row, rule) in rules.iter().enumerate() {
        let points: Vec<_> = rule.iter().map(|entry| entry.0).collect();
        let pieces = parameterisation.pieces(&points);
        let mut add = |point: usize, node: usize, value: f64| {
            let site = *known.entry((node, pieces[point])).or_insert_with(|| {
                sites.push((node, points[point]));
                weights.iter_mut().for_each(|weights| weights.resize(rules.len() * sites.len(), 0.0));
                sites.len() - 1
            });
            for (weights, background) in weights.iter_mut().zip(&parameterisation.backgrounds) {
                weights[site * rules.len() + row] += value * rule[point].1 * background(&points[point]);
            }
        };
        match basis.is_piecewise() {
            true => (0..points.len()).for_each(|point| add(point, 0, 1.0)),
            false => (space.interpolation(&locator.locate_all(&points)).iter())
                .for_each(|(&value, (point, node))| add(point as usize, node as usize, value)),
        }
    }
    let map = |weights: &Vec<f64>| {
        Linear::from_matrix(MatRef::from_column_major_slice(weights, rules.len(), sites.len()))
    };
    let (nodes, points): (Vec<_>, Vec<_>) = sites.iter().copied().unzip();
    let field = match basis.is_piecewise() {
        true => parameterisation.field(&points),
        false => {
            let selection = Linear::selection(nodes.into_iter(), space.node_count());
            parameterisation.field_from(&basis.sample(space.points()), Some(selection), &points)
        }
    };
    Sums { field, weights: weights.iter().map(map).collect() }
}
