//! A diffusion dx = F(x, t) dt + γ dB with both ends fixed.
//!
//! Against the Brownian bridge its density is exp(−Φ), with Φ = ∫(|F|²/(2γ²) + div F/2) dt − γ⁻²∫F∘dx.

mod crossings;

use std::sync::Arc;

use driftwell_diagnostics::Check;
use driftwell_report::{Axis, Figure, Ink, Mark, Panel};
use faer::{Mat, MatRef};

use crate::formula::{Graph, Program, Term};
use crate::inputs::numbered;
use crate::path::{Ends, Path, Steps, Variables, even_times};
use crate::{Exhibit, Inputs, Kind, Model, Portrait, Result};
use crossings::Wells;

pub(crate) const KIND: Kind = Kind {
    name: "bridge",
    header: "t",
    template: include_str!("../../../../examples/bridge/problem.toml"),
    template_rows: 0,
    build,
    observe: None,
};

const MOST_COMPONENTS: usize = 64;
const FIRST_POINTS: usize = 101;

struct Bridge {
    path: Arc<Path>,
    wells: Wells,
}

fn build(inputs: &mut Inputs) -> Result<Model> {
    let end = |key: &str| {
        Ok(inputs
            .problem
            .numbers(key)
            .ok_or_else(|| inputs.missing(key, "a number, or one for each component"))?
            .to_vec())
    };
    let (start, end) = (end("model.start")?, end("model.end")?);
    let (count, gamma) = (start.len(), inputs.number("model.gamma", "γ in dx = F dt + γ dB")?);
    if end.len() != count || count > MOST_COMPONENTS {
        return inputs.refuse("model.end", format!("it has {} component(s) and model.start has {count}; give both as many, up to {MOST_COMPONENTS}", end.len()));
    }
    let (times, graph) = (even_times(inputs, FIRST_POINTS)?, Graph::default());
    let (variables, step) = (Variables::new(&graph, count, 1), times[1]);
    let (before, after, time) = (&variables.before, &variables.after, variables.known[0]);
    let (components, drift) = (component_names(count), Drift::new(inputs, count)?);
    let (at_before, at_after) = (drift.at(&graph, before, time), drift.at(&graph, after, time + step));
    if at_before.iter().any(|component| component.may_jump(before)) {
        let message = "the drift may jump, and then its divergence is not a function; smooth it, as tanh(x/0.1) does sign(x) and sqrt(x^2 + 0.01) does abs(x)";
        return inputs.refuse(drift.key, message);
    }
    let rise = |k: usize| after[k] - before[k];
    let mut term: Term = (0..count)
        .map(|k| {
            (rise(k).squared() / step + at_before[k].squared() * step) / (2.0 * gamma * gamma)
                + at_before[k].gradient(before)[k] * (step / 2.0)
        })
        .sum();
    let is_steady = at_before
        .iter()
        .all(|component| component.gradient(&[time])[0].value() == Some(0.0) && !component.may_jump(&[time]));
    // The integral of a steady gradient depends on the ends alone, and in one dimension every drift is a gradient.
    let is_gradient = is_steady && (count == 1 || drift.key == "model.potential");
    if !is_gradient {
        term = term
            - (0..count).map(|k| (at_before[k] + at_after[k]) * rise(k)).sum::<Term>()
                / (2.0 * gamma * gamma);
    }
    let action = Steps::new(
        inputs,
        term,
        &variables,
        Mat::from_fn(times.len() - 1, 1, |point, _| times[point]),
        !is_gradient,
    )?;
    let wells = Wells::find(
        &Program::new(2 * count + 1, &at_before),
        [&start, &end],
        gamma,
        times[times.len() - 1],
        [is_steady, is_gradient],
    );
    let size = format!("a bridge of {count} component(s) on {} points", times.len());
    let path = Arc::new(Path::new(inputs, times, components, gamma, Ends::Fixed([start, end]), action)?);
    Ok(Model {
        subject: "the path",
        size,
        observations: 0,
        unknown: path.clone(),
        readout: path.clone(),
        portrait: Arc::new(Bridge { path, wells }),
    })
}

fn component_names(count: usize) -> Vec<String> {
    (0..count).map(|k| if count <= 3 { ["x", "y", "z"][k].into() } else { format!("x{}", k + 1) }).collect()
}

struct Drift {
    key: &'static str,
    formulas: Vec<driftwell_problem::Formula>,
}

impl Drift {
    fn new(inputs: &Inputs, count: usize) -> Result<Self> {
        let mut variables = numbered(&[component_names(count), vec!["t".into()]].concat());
        variables.extend((0..count).filter(|_| count <= 3).map(|k| (format!("x{}", k + 1), k)));
        let (key, texts) = match (inputs.problem.texts("model.drift"), inputs.problem.text("model.potential"))
        {
            (Some(_), Some(_)) => {
                return inputs.refuse("model.potential", "give either `drift` or `potential`, not both");
            }
            (Some(drift), None) if drift.len() == count => ("model.drift", drift.to_vec()),
            (Some(drift), None) => {
                return inputs.refuse(
                    "model.drift",
                    format!(
                        "it has {} formula(s); give one for each of the {count} component(s) of model.start",
                        drift.len()
                    ),
                );
            }
            (None, Some(potential)) => ("model.potential", vec![potential.into()]),
            (None, None) => {
                return Err(inputs.missing("model.drift", "a formula for each component, or model.potential"));
            }
        };
        Ok(Self { key, formulas: inputs.formulas(key, &texts, &variables)? })
    }

    fn at<'a>(&self, graph: &'a Graph, point: &[Term<'a>], time: Term<'a>) -> Vec<Term<'a>> {
        let mut terms =
            self.formulas.iter().map(|formula| graph.of(formula.tree(), &[point, &[time]].concat()));
        match self.key {
            "model.potential" => {
                terms.next().into_iter().flat_map(|potential| (-potential).gradient(point)).collect()
            }
            _ => terms.collect(),
        }
    }
}

impl Portrait for Bridge {
    fn figures(&self, exhibit: &Exhibit) -> Vec<(Figure, String)> {
        let (mut panels, names) = (self.path.bands(exhibit, 3), &self.path.components);
        if names.len() > 1 {
            let plane = |path: Vec<f64>| path.chunks(names.len()).map(|point| [point[0], point[1]]).collect();
            let draws = exhibit
                .few_draws(3)
                .enumerate()
                .map(|(index, path)| (Mark::Thread(plane(path), Ink::Series(1 + index)), ""));
            let marks = draws.chain([(Mark::Line(plane(exhibit.mean_draw()), Ink::Series(0)), "mean")]);
            panels.push(Panel::plot("In the plane", [Axis::new(&names[0]), Axis::new(&names[1])], marks));
        }
        panels.extend(self.wells.panel(exhibit.draws.as_ref()));
        let caption = "The band holds 90% of the paths at each time, and the thin lines are single paths.";
        vec![(Figure { columns: panels.len().min(2), panels }, caption.into())]
    }

    fn checks(&self, draws: MatRef<'_, f64>, chains: usize) -> Vec<Check> {
        self.wells.check(draws, chains).into_iter().collect()
    }
}
