//! The hop of a vacancy: the bridge of overdamped atoms in a periodic crystal, with γ² twice the temperature.

mod crystal;
mod portrait;

use std::sync::Arc;

use driftwell_problem::Value;

use crate::path::{Ends, Path, even_times};
use crate::{Inputs, Kind, Model, Result};
use crystal::{Crystal, Motion};
use portrait::Vacancy;

pub(crate) const KIND: Kind = Kind {
    name: "vacancy",
    header: "x0,y0,x1,y1",
    template: include_str!("../../../../examples/vacancy/problem.toml"),
    template_rows: 0,
    build,
    observe: None,
};

const MOST_ATOMS: usize = 400;
/// How far beyond the cutoff pairs are listed, and how far the check on that list looks.
const MARGIN: f64 = 0.4;
const WIDE_MARGIN: f64 = 2.0;
/// Grid points for each unit of time to start with, which suits the usual stiffness of a bond.
const POINTS_PER_TIME: f64 = 600.0;

#[derive(Clone)]
struct Hop {
    ends: [Vec<f64>; 2],
    /// Its product with the change from the start is 1 at the end. A shift of all atoms leaves it alone.
    direction: Vec<f64>,
}

impl Hop {
    fn new(ends: [Vec<f64>; 2]) -> Self {
        let mut direction: Vec<_> = ends[1].iter().zip(&ends[0]).map(|(end, start)| end - start).collect();
        for axis in 0..2 {
            let shift = 2.0 * direction.iter().skip(axis).step_by(2).sum::<f64>() / direction.len() as f64;
            direction.iter_mut().skip(axis).step_by(2).for_each(|change| *change -= shift);
        }
        let square = direction.iter().map(|change| change * change).sum::<f64>().max(1e-12);
        Self { ends, direction: direction.into_iter().map(|change| change / square).collect() }
    }

    fn progress(&self, state: &[f64]) -> f64 {
        state
            .iter()
            .zip(&self.ends[0])
            .zip(&self.direction)
            .map(|((x, start), weight)| (x - start) * weight)
            .sum()
    }

    /// The share of the time that a path spends less than half way.
    fn share_before(&self, path: &[f64]) -> f64 {
        let leads: Vec<_> =
            path.chunks(self.direction.len()).map(|state| self.progress(state) - 0.5).collect();
        let behind = |&[a, b]: &[f64; 2]| -(a.min(0.0) + b.min(0.0)) / (a.abs() + b.abs());
        leads.array_windows().map(behind).sum::<f64>() / (leads.len() - 1) as f64
    }
}

/// A triangular lattice less one atom, relaxed before and after its neighbour takes the empty site.
fn lattice(inputs: &mut Inputs, cutoff: f64) -> Result<([f64; 2], [Vec<f64>; 2])> {
    inputs.ignore(&["model.box"], "the lattice sets the box");
    let (columns, rows) = match *inputs.problem.numbers("model.lattice").unwrap_or(&[4.0, 4.0]) {
        [columns, rows] if columns.fract() == 0.0 && rows % 2.0 == 0.0 && columns.min(rows) >= 3.0 && columns * rows <= MOST_ATOMS as f64 => (columns, rows),
        _ => return inputs.refuse("model.lattice", format!("give the sites in a row, from 3, and an even number of rows, from 4, such as [4, 4]; at most {MOST_ATOMS} sites")),
    };
    inputs.problem.set("model.lattice", Some(Value::Numbers(vec![columns, rows])));
    let spacing = inputs.number_or("model.spacing", 1.12);
    if !(0.9..=1.2).contains(&spacing) {
        return inputs.refuse(
            "model.spacing",
            "give it in units of σ, from 0.9 to 1.2; beyond that the crystal tears",
        );
    }
    let (height, count) = (spacing * 0.75f64.sqrt(), columns as usize);
    let site = |index: usize| {
        [
            spacing * ((index % count) as f64 + 0.25 + 0.5 * (index / count % 2) as f64),
            height * ((index / count) as f64 + 0.5),
        ]
    };
    let (from, period) = (rows as usize / 2 * count + (count - 1) / 2, [columns * spacing, rows * height]);
    let others = (0..count * rows as usize).filter(|&index| index != from && index != from + 1);
    let ends: [Vec<_>; 2] =
        [from, from + 1].map(|mover| [mover].into_iter().chain(others.clone()).flat_map(site).collect());
    let crystal = Crystal::new(period, cutoff, WIDE_MARGIN, [&ends[0], &ends[1]]);
    Ok((period, ends.map(|state| crystal.relaxed(state))))
}

/// The user's own atoms, each taken the shortest way from its start to its end.
fn listed(inputs: &mut Inputs) -> Result<([f64; 2], [Vec<f64>; 2])> {
    inputs.ignore(&["model.lattice", "model.spacing"], "data.file gives the atoms");
    let Some(&[width @ 1.0..=1e6, height @ 1.0..=1e6]) = inputs.problem.numbers("model.box") else {
        return Err(inputs
            .missing("model.box", "the two periods in units of σ, each at least 1, such as [4.48, 3.88]"));
    };
    let (table, columns, period) =
        (inputs.table()?, inputs.columns(&["x0", "y0", "x1", "y1"])?, [width, height]);
    let atoms = 0..columns[0].len();
    if let Some(row) = atoms.clone().find(|&row| columns.iter().any(|column| column[row].is_nan())) {
        return Err(table.error(Some(row), "the atom lacks a coordinate; fill it in"));
    }
    if !(2..=MOST_ATOMS).contains(&atoms.len()) {
        return Err(table.error(None, format!("there are {} atoms; give 2 to {MOST_ATOMS}", atoms.len())));
    }
    let shortest = |gap: f64, axis: usize| gap - period[axis] * (gap / period[axis]).round();
    for (a, b, first) in atoms.clone().flat_map(|a| (0..a).flat_map(move |b| [(a, b, 0), (a, b, 2)])) {
        let [x, y] = [0, 1].map(|axis| shortest(columns[first + axis][a] - columns[first + axis][b], axis));
        if x.hypot(y) < 0.7 {
            let message = format!(
                "the atom is only {:.3} from that on line {}; give lengths in units of σ, and check model.box",
                x.hypot(y),
                table.frame.lines[b]
            );
            return Err(table.error(Some(a), message));
        }
    }
    let start: Vec<_> = atoms.flat_map(|atom| [columns[0][atom], columns[1][atom]]).collect();
    let end = start
        .iter()
        .enumerate()
        .map(|(place, x)| x + shortest(columns[2 + place % 2][place / 2] - x, place % 2))
        .collect();
    Ok((period, [start, end]))
}

fn build(inputs: &mut Inputs) -> Result<Model> {
    let (temperature, cutoff) = (
        inputs.number("model.temperature", "the temperature in units of ε, such as 0.2")?,
        inputs.number_or("model.cutoff", 2.5),
    );
    if !(1.5..=6.0).contains(&cutoff) {
        return inputs.refuse("model.cutoff", "give it in units of σ, from 1.5 to 6");
    }
    let (period, ends) = if inputs.table.is_some() { listed(inputs)? } else { lattice(inputs, cutoff)? };
    let points = (POINTS_PER_TIME * inputs.problem.number("model.duration").unwrap_or(0.0)).clamp(16.0, 1e9)
        as usize
        + 1;
    let (times, count) = (even_times(inputs, points)?, ends[0].len());
    let (crystal, duration) =
        (Crystal::new(period, cutoff, MARGIN, [&ends[0], &ends[1]]), times[times.len() - 1]);
    let components: Vec<_> =
        (0..count).map(|place| format!("{}{}", ["x", "y"][place % 2], place / 2 + 1)).collect();
    let (size, hop) = (format!("{} atoms on {} points", count / 2, times.len()), Hop::new(ends.clone()));
    let path_with = |laplacian: f64| {
        let motion = Motion {
            crystal: crystal.clone(),
            components: count,
            step: times[1],
            variance: 2.0 * temperature,
            laplacian,
        };
        Path::new(
            inputs,
            times.clone(),
            components.clone(),
            motion.variance.sqrt(),
            Ends::Fixed(ends.clone()),
            motion,
        )
    };
    let mut path = path_with(1.0)?;
    path.guide = Some(Box::new(path_with(0.0)?));
    path.slow_patterns.clear();
    if hop.progress(&hop.ends[1]) > 0.5 {
        let hop = hop.clone();
        path.slow_patterns.push(hop.direction.clone());
        path.derived.push(("hop_time", Box::new(move |path| duration * hop.share_before(path))));
    }
    let path = Arc::new(path);
    let portrait = Arc::new(Vacancy { path: path.clone(), hop, crystal, temperature });
    Ok(Model { subject: "the hop", size, observations: 0, unknown: path.clone(), readout: path, portrait })
}
