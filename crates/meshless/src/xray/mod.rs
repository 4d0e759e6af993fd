//! The non-Abelian X-ray transform in so(3): a field of three components in a disk, from how it turns a frame
//! along chords. Each component is a sum of the cosine modes of the square around the disk.

mod scanner;
mod transport;

use std::f64::consts::{FRAC_PI_2, PI, TAU};
use std::sync::Arc;

use driftwell_fem::Boundary;
use driftwell_formats::table::Series;
use driftwell_lanes::Pack;
use driftwell_param::Basis;
use driftwell_report::Figure;
use faer::{Mat, MatRef};
use rand::RngExt;

use crate::drawing::{Maps, PIXELS, pixels};
use crate::expansion::{Expansion, LeastSquares, Misfit, Spectrum, drawn_modes, smoothness};
use crate::inputs::numbered;
use crate::{Exhibit, Inputs, Kind, Model, Portrait, Readout, Request, Result, Synthetic, Table};
use scanner::{FINEST, Scanner};
use transport::{Chord, Medium, Step, Triple, length, transport};

pub(crate) const KIND: Kind = Kind {
    name: "xray",
    header: "x0,y0,x1,y1,u11,u12,u13,u21,u22,u23,u31,u32,u33",
    template: include_str!("../../../../examples/xray/problem.toml"),
    template_rows: 400,
    build,
    observe: Some(observe),
};

const ENDS: [&str; 4] = ["x0", "y0", "x1", "y1"];
const ENTRIES: [&str; 9] = ["u11", "u12", "u13", "u21", "u22", "u23", "u31", "u32", "u33"];
const COMPONENTS: [&str; 3] = ["psi_x", "psi_y", "psi_z"];
/// Of each component: the first choice, and the most that are chosen unasked.
const FIRST_MODES: usize = 24;
const MOST_CHOSEN: usize = 400;
/// A guess at an unknown noise, since the entries are at most 1.
const NOISE: f64 = 0.1;

#[derive(Clone)]
struct Field {
    basis: Basis,
    radius: f64,
}

impl Field {
    /// With the prior sd of each component of each mode, over the scale.
    fn new(inputs: &mut Inputs) -> Result<(Self, Vec<f64>)> {
        let basis = Basis::waves(&[2.0; 2], Boundary::Neumann, inputs.count_or("prior.modes", FIRST_MODES));
        let shares = basis.spectrum(smoothness(inputs)?).into_iter().flat_map(|share| [share; 3]).collect();
        Ok((Self { basis, radius: inputs.number_or("model.radius", 1.0) }, shares))
    }

    /// Half waves across the disk in the highest mode.
    fn detail(&self) -> f64 {
        self.basis.eigenvalues()[self.basis.modes() - 1].sqrt() * 2.0 / PI
    }

    /// The part within the unit disk of the line through each row's two points.
    fn chords(&self, table: &Table, columns: &[&[f64]], rows: &[usize]) -> Result<Vec<Chord>> {
        let chord = |&row: &usize| {
            let [from, to] = [0, 2].map(|first| [0, 1].map(|axis| columns[first + axis][row] / self.radius));
            let span = length(&[from, to]);
            if from[0].hypot(from[1]).min(to[0].hypot(to[1])) < 0.98 || span == 0.0 {
                let message = format!(
                    "a ray needs two different points on or outside the disk of radius {}; check model.radius and the units",
                    self.radius
                );
                return Err(table.error(Some(row), message));
            }
            let along = [0, 1].map(|axis| (to[axis] - from[axis]) / span);
            let offset = from[0] * along[1] - from[1] * along[0];
            let half = (1.0 - offset * offset).max(0.0).sqrt();
            Ok([-half, half]
                .map(|side| [offset * along[1] + side * along[0], side * along[1] - offset * along[0]]))
        };
        let chords = rows.iter().map(chord).collect::<Result<Vec<_>>>()?;
        if 2 * chords.iter().filter(|chord| length(chord) == 0.0).count() > chords.len() {
            return Err(table.error(
                None,
                format!(
                    "most rays miss the disk of radius {} about the origin; check model.radius and the units",
                    self.radius
                ),
            ));
        }
        Ok(chords)
    }
}

fn build(inputs: &mut Inputs) -> Result<Model> {
    let (field, shares) = Field::new(inputs)?;
    let (table, columns) = (inputs.table()?, inputs.columns(&[&ENDS[..], &ENTRIES].concat())?);
    let rows = inputs.whole_rows(&columns)?;
    let chords = field.chords(table, &columns, &rows)?;
    let values =
        rows.iter().flat_map(|&row| columns[ENDS.len()..].iter().map(move |column| column[row])).collect();
    let cells = inputs.count_or("model.resolution", (3.0 * field.detail()) as usize + 4);
    let steps = inputs.count_or("model.steps", field.detail() as usize + 3);
    if cells > FINEST {
        return inputs.refuse("model.resolution", format!("the limit is {FINEST}"));
    }
    let (modes, unit) = (field.basis.modes(), field.radius.recip());
    let scanner = Scanner::new(field.basis.clone(), field.radius, chords.into(), cells, steps);
    let likelihood = LeastSquares::new(scanner, values, vec![0.0; shares.len()]);
    let layout = Spectrum { shares, unit }.layout(inputs, Some(NOISE));
    let mut expansion =
        Expansion::new(inputs, likelihood, layout, unit, Some(2 * modes).filter(|&more| more <= MOST_CHOSEN));
    expansion.vector.components = COMPONENTS.map(String::from).into();
    let (field, size) = (Arc::new(field), format!("{} rays, {modes} modes of 3 components", rows.len()));
    Ok(Model {
        subject: "the field",
        size,
        observations: rows.len(),
        unknown: Arc::new(expansion),
        readout: field.clone(),
        portrait: field,
    })
}

/// A field that is known at every point of the unit disk.
struct Known<F>(F);

impl<F: Fn([f64; 2]) -> [f64; 3]> Medium for Known<F> {
    fn at(&self, point: [f64; 2]) -> Triple {
        self.0(point).map(Pack::splat)
    }
}

fn observe(inputs: &mut Inputs, request: &mut Request) -> Result<Synthetic> {
    let ((field, shares), noise) = (Field::new(inputs)?, request.noise(inputs)?);
    let (radius, formulas) =
        (field.radius, request.formulas(3, "the three components of the field", &numbered(&["x", "y"]))?);
    let (ends, chords): (Vec<Vec<f64>>, _) = match request.count {
        Some(count) => {
            // Uniform in the point of entry, and in the angle from the normal there.
            let mut chord = |_| {
                let (entry, slant) =
                    (request.rng.random_range(0.0..TAU), request.rng.random_range(-FRAC_PI_2..FRAC_PI_2));
                [entry, entry + PI + 2.0 * slant].map(|angle: f64| [angle.cos(), angle.sin()])
            };
            let chords: Vec<Chord> = (0..count).map(&mut chord).collect();
            (
                (0..4)
                    .map(|end| chords.iter().map(|chord| radius * chord.as_flattened()[end]).collect())
                    .collect(),
                chords,
            )
        }
        None => {
            let columns = inputs.columns(&ENDS)?;
            let rows = inputs.whole_rows(&columns)?;
            (
                columns.iter().map(|column| rows.iter().map(|&row| column[row]).collect()).collect(),
                field.chords(inputs.table()?, &columns, &rows)?,
            )
        }
    };
    let theta = if formulas.is_some() { Vec::new() } else { drawn_modes(inputs, request, &shares)? };
    let blank = vec![0.0; 9 * chords.len()];
    let values = request.converged(noise, 1.0, |factor| {
        let steps = factor * (field.detail() as usize + 8);
        Ok(match &formulas {
            Some(formulas) => Misfit::predictions(&blank, |misfit| {
                let mut medium = Known(|point: [f64; 2]| {
                    [0, 1, 2].map(|k| radius * formulas[k].evaluate(&point.map(|x| radius * x)))
                });
                transport(&chords, f64::INFINITY, &mut vec![Step::default(); steps], &mut medium, misfit);
            }),
            None => {
                let scanner = Scanner::new(
                    field.basis.clone(),
                    radius,
                    chords.clone().into(),
                    (4 * steps).min(2 * FINEST),
                    steps,
                );
                crate::expansion::Observed::predictions(&LeastSquares::new(
                    scanner,
                    blank.clone(),
                    theta.clone(),
                ))
            }
        })
    })?;
    let entries = ENTRIES
        .iter()
        .enumerate()
        .map(|(entry, &name)| Series::new(name, values.iter().skip(entry).step_by(9).copied()));
    let table = Table::of(
        ENDS.into_iter().zip(ends).map(|(name, values)| Series::new(name, values)).chain(entries).collect(),
    );
    let drawn = theta.clone();
    let truth = move |sites: MatRef<'_, f64>| match &formulas {
        Some(formulas) => formulas
            .iter()
            .map(|formula| sites.row_iter().map(|site| formula.evaluate(&[site[0], site[1]])).collect())
            .collect(),
        None => <dyn Readout>::of_one(&field, sites, &drawn),
    };
    Ok(Synthetic { table, theta, noise, truth: Box::new(truth) })
}

impl Readout for Field {
    fn axes(&self) -> Vec<String> {
        vec!["x".into(), "y".into()]
    }

    fn quantities(&self) -> Vec<String> {
        COMPONENTS.map(String::from).into()
    }

    fn sites(&self) -> Mat<f64> {
        pixels(&[[-self.radius, self.radius]; 2], PIXELS)
    }

    fn at(&self, sites: MatRef<'_, f64>, draws: MatRef<'_, f64>) -> Vec<Mat<f64>> {
        let points: Vec<_> = sites
            .row_iter()
            .map(|site| [site[0] / self.radius + 1.0, site[1] / self.radius + 1.0, 0.0])
            .collect();
        let values = self.basis.sample(&points).matrix();
        let of =
            |k: usize| Mat::from_fn(draws.nrows(), values.ncols(), |draw, mode| draws[(draw, 3 * mode + k)]);
        (0..3).map(|k| of(k) * values.transpose()).collect()
    }

    fn objection(&self, site: &[f64]) -> Option<String> {
        (site[0].hypot(site[1]) > 1.005 * self.radius)
            .then(|| format!("the point is outside the disk of radius {}", self.radius))
    }
}

impl Portrait for Field {
    fn figures(&self, exhibit: &Exhibit) -> Vec<(Figure, String)> {
        let maps = Maps {
            exhibit,
            extent: [[-self.radius, self.radius]; 2],
            axes: ["x", "y"],
            shows: &|[x, y]| x.hypot(y) <= self.radius,
        };
        let panels: Vec<_> = COMPONENTS.iter().enumerate().flat_map(|(k, name)| maps.of(k, name)).collect();
        vec![(
            Figure { columns: panels.len() / 3, panels },
            "A row for each component of the field, in radians for each unit of length.".into(),
        )]
    }
}
