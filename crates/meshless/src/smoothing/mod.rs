//! A hidden signal dx = F(x, t) dt + γ dB₁ behind an observed one, dy = G(x, y, t) dt + σ dB₂.
//!
//! On the data's own grid the negative log density is
//! −ln ζ(x₀) + Σ |Δx − hF|²/(2γ²h) + Σ |Δy − hG|²/(2σ²h), with F and G at the start of each step.

mod checks;

use std::ops::Sub;
use std::sync::Arc;

use driftwell_formats::table::Series;
use driftwell_problem::Formula;
use driftwell_report::{Axis, Figure, Ink, Mark, Panel};
use faer::Mat;

use crate::formula::{Graph, Term};
use crate::inputs::numbered;
use crate::path::{Ends, Path, Steps, Variables};
use crate::{Exhibit, Inputs, Kind, Model, Portrait, Request, Result, Synthetic, Table};

pub(crate) const KIND: Kind = Kind {
    name: "smoothing",
    header: "t,y",
    template: include_str!("../../../../examples/smoothing/problem.toml"),
    template_rows: 501,
    build,
    observe: Some(observe),
};

const MOST_COMPONENTS: usize = 64;

/// The formulas take x, then y, then t.
#[derive(Clone)]
struct System {
    hidden: Vec<String>,
    observed: Vec<String>,
    drift: Vec<Formula>,
    observation: Vec<Formula>,
    gamma: f64,
    start: Vec<f64>,
    start_sd: f64,
}

impl System {
    fn new(inputs: &mut Inputs) -> Result<Self> {
        let texts = |key: &str, meaning: &str| match inputs.problem.texts(key) {
            Some(texts) if (1..=MOST_COMPONENTS).contains(&texts.len()) => Ok(texts),
            _ => Err(inputs.missing(
                key,
                &format!("{meaning}: a formula, or one for each of up to {MOST_COMPONENTS} components"),
            )),
        };
        let (drift, observation) = (
            texts("model.drift", "F in dx = F dt + γ dB")?,
            texts("model.observation", "G in dy = G dt + σ dB")?,
        );
        let [hidden, observed] = [("x", drift.len()), ("y", observation.len())].map(|(letter, count)| {
            (1..=count)
                .map(|k| if count == 1 { letter.into() } else { format!("{letter}{k}") })
                .collect::<Vec<_>>()
        });
        let variables = numbered(&[&hidden[..], &observed, &["t".into()]].concat());
        let start = match inputs.problem.numbers("prior.start").unwrap_or(&[0.0]) {
            [all] => vec![*all; hidden.len()],
            each if each.len() == hidden.len() => each.to_vec(),
            _ => {
                return inputs.refuse(
                    "prior.start",
                    format!("give one number, or one for each of the {} components", hidden.len()),
                );
            }
        };
        Ok(Self {
            drift: inputs.formulas("model.drift", drift, &variables)?,
            observation: inputs.formulas("model.observation", observation, &variables)?,
            gamma: inputs.number("model.gamma", "γ in dx = F dt + γ dB")?,
            start_sd: inputs
                .number("prior.start_sd", "the sd of the signal at the first time, about prior.start")?,
            hidden,
            observed,
            start,
        })
    }
}

/// The rows with all of some columns, of which the first is the time, in its order.
fn ordered(inputs: &mut Inputs, roles: &[String]) -> Result<Mat<f64>> {
    let (table, columns) = (inputs.table()?, inputs.columns(roles)?);
    let (mut rows, times) = (inputs.whole_rows(&columns)?, columns[0]);
    rows.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
    match rows.array_windows().find(|&&[a, b]| times[a] == times[b]) {
        Some(&[first, second]) => Err(table.error(
            Some(second),
            format!(
                "t = {} is on line {} too; keep one row for each time",
                times[first], table.frame.lines[first]
            ),
        )),
        None if rows.len() < 2 => {
            Err(table.error(None, "there is one row; the signal is seen in the steps between rows"))
        }
        None => Ok(Mat::from_fn(rows.len(), columns.len(), |row, column| columns[column][rows[row]])),
    }
}

struct Smoothing {
    path: Arc<Path>,
    observed: Vec<String>,
    /// The time and the observed components.
    record: Mat<f64>,
}

fn build(inputs: &mut Inputs) -> Result<Model> {
    let system = System::new(inputs)?;
    let (noise, record) = (
        inputs.number("data.noise", "σ in dy = G dt + σ dB")?,
        ordered(inputs, &[vec!["t".into()], system.observed.clone()].concat())?,
    );
    let (graph, seen) = (Graph::default(), system.observed.len());
    // Of each step: t, y, and then h, Δy and 1/h.
    let variables = Variables::new(&graph, system.hidden.len(), 2 * seen + 3);
    let known = Mat::from_fn(record.nrows() - 1, 2 * seen + 3, |step, column| {
        let rise = |column: usize| record[(step + 1, column)] - record[(step, column)];
        match column.checked_sub(seen + 1) {
            None => record[(step, column)],
            Some(column) if column <= seen => rise(column),
            Some(_) => rise(0).recip(),
        }
    });
    let (now, rises) = variables.known.split_at(seen + 1);
    let point = [&variables.before[..], &now[1..], &now[..1]].concat();
    let surprise = |rise, formula: &Formula, sd: f64| {
        Term::squared(Term::sub(rise, graph.of(formula.tree(), &point) * rises[0])) / (2.0 * sd * sd)
    };
    let of_signal = system
        .drift
        .iter()
        .enumerate()
        .map(|(k, drift)| surprise(variables.after[k] - variables.before[k], drift, system.gamma));
    let of_data =
        system.observation.iter().zip(&rises[1..]).map(|(formula, &rise)| surprise(rise, formula, noise));
    let action = Steps::new(
        inputs,
        of_signal.chain(of_data).sum::<Term>() * rises[seen + 1],
        &variables,
        known,
        true,
    )?;

    let ends = Ends::Loose { mean: system.start.clone(), sd: system.start_sd };
    let mut path = Path::new(
        inputs,
        record.col_as_slice(0).to_vec(),
        system.hidden.clone(),
        system.gamma,
        ends,
        action,
    )?;
    let (observed, observations, data) = (system.observed.clone(), record.nrows(), record.clone());
    path.inspection = Some(Box::new(move |paths| checks::all(&system, &data, noise, paths)));
    let path = Arc::new(path);
    Ok(Model {
        subject: "the signal",
        size: format!("{observations} observations of {seen} component(s)"),
        observations,
        unknown: path.clone(),
        readout: path.clone(),
        portrait: Arc::new(Smoothing { path, observed, record }),
    })
}

fn observe(inputs: &mut Inputs, request: &mut Request) -> Result<Synthetic> {
    let (system, noise) = (System::new(inputs)?, request.noise(inputs)?);
    let given =
        request.formulas(system.hidden.len(), "each component of the signal, in t", &numbered(&["t"]))?;
    let times: Vec<_> = match request.count {
        Some(count) => {
            let duration = inputs.number("model.duration", "the time to simulate")?;
            (0..count).map(|point| duration * point as f64 / (count - 1) as f64).collect()
        }
        None => ordered(inputs, &["t".into()])?.col_as_slice(0).to_vec(),
    };
    let (hidden, mut rows) = (system.hidden.len(), Vec::<Vec<f64>>::new());
    for &time in &times {
        let mut row: Vec<_> = match rows.last() {
            None => system
                .start
                .iter()
                .map(|mean| mean + system.start_sd * request.normal())
                .chain(system.observed.iter().map(|_| 0.0))
                .collect(),
            Some(last) => {
                let (step, rates) =
                    (time - last[last.len() - 1], system.drift.iter().chain(&system.observation));
                let sd = |k: usize| step.sqrt() * if k < hidden { system.gamma } else { noise };
                rates
                    .enumerate()
                    .map(|(k, rate)| last[k] + step * rate.evaluate(last) + sd(k) * request.normal())
                    .collect()
            }
        };
        row.iter_mut()
            .zip(given.iter().flatten())
            .for_each(|(value, formula)| *value = formula.evaluate(&[time]));
        row.push(time);
        rows.push(row);
    }
    let column = |k: usize| rows.iter().map(move |row| row[k]);
    let observed = system.observed.iter().zip(hidden..).map(|(name, k)| Series::new(name, column(k)));
    let signal: Vec<Vec<_>> = (0..hidden).map(|k| column(k).collect()).collect();
    let table = Table::of([Series::new("t", times)].into_iter().chain(observed).collect());
    Ok(Synthetic { table, theta: Vec::new(), noise, truth: Box::new(move |_| signal.clone()) })
}

impl Portrait for Smoothing {
    fn figures(&self, exhibit: &Exhibit) -> Vec<(Figure, String)> {
        let mut panels = self.path.bands(exhibit, usize::from(exhibit.truth.is_none()));
        let curves = self.observed.iter().zip(1..).take(4).map(|(name, k)| {
            (
                Mark::Thread(
                    self.record.row_iter().map(|row| [row[0], row[k]]).collect(),
                    Ink::Series(k - 1),
                ),
                name.as_str(),
            )
        });
        panels.push(Panel::plot("Observed", [Axis::new("t"), Axis::new("y")], curves));
        vec![(
            Figure { columns: 2, panels },
            "The hidden signal with the band that holds it with 90% probability at each time, and the data."
                .into(),
        )]
    }
}
