//! Lagrangian data assimilation: the initial velocity of an incompressible flow on a torus, from where its
//! tracers are seen later.

mod advection;
mod flow;
mod portrait;
mod tracks;
mod waves;

use std::f64::consts::TAU;
use std::sync::Arc;

use driftwell_formats::table::Series;
use driftwell_problem::Formula;
use driftwell_report::span;
use faer::{Mat, MatRef};
use rand::RngExt;

use crate::drawing::{PIXELS, pixels};
use crate::expansion::{Expansion, LeastSquares, Observed, Spectrum, drawn_modes, smoothness};
use crate::inputs::numbered;
use crate::{Inputs, Kind, Model, Readout, Request, Result, Synthetic, Table};
use flow::{Flow, Fluid};
use portrait::Tracked;
use tracks::{Sighting, Tracer, Tracks};
use waves::{derivative, value, wavenumber};

pub(crate) const KIND: Kind = Kind {
    name: "lagrangian",
    header: "tracer,t,x,y",
    template: include_str!("../../../../examples/lagrangian/problem.toml"),
    template_rows: 80,
    build,
    observe: Some(observe),
};

/// The first choice of modes, and the most that are chosen unasked.
const FIRST_MODES: usize = 24;
const MOST_CHOSEN: usize = 450;
/// The modes in which a formula is expanded.
const FORMULA_MODES: usize = 800;
const MOST_BYTES: usize = 2 << 30;
const MOST_RESOLUTION: usize = 128;

impl Fluid {
    /// With the prior sd of each mode, over the scale.
    fn new(inputs: &mut Inputs) -> Result<(Self, Vec<f64>)> {
        let flow = inputs
            .problem
            .text("model.flow")
            .ok_or_else(|| inputs.missing("model.flow", "\"stokes\" or \"navier-stokes\""))?;
        let (is_inertial, modes) =
            (flow != "stokes", waves::longest(inputs.count_or("prior.modes", FIRST_MODES)));
        let smoothness = smoothness(inputs)?;
        let shares = modes.iter().map(|&pair| (wavenumber(pair) / TAU).powf(-smoothness)).collect();
        let viscosity = inputs.number("model.viscosity", "the kinematic viscosity")?;
        Ok((Self { size: inputs.number_or("model.size", 1.0), viscosity, is_inertial, modes }, shares))
    }

    /// Steps in which a typical speed goes a quarter of the shortest wave.
    fn steps(&self, speed: f64, duration: f64) -> usize {
        (4.0 * speed * duration / self.size * self.reach() as f64).clamp(1.0, 1e5).ceil() as usize
    }

    fn flow(
        self: &Arc<Self>,
        inputs: &Inputs,
        tracks: &Arc<Tracks>,
        resolution: usize,
        steps: usize,
    ) -> Result<Flow> {
        if !(self.reach()..=MOST_RESOLUTION).contains(&resolution) {
            return inputs.refuse(
                "model.resolution",
                format!(
                    "it must be from {}, the highest wavenumber of prior.modes, to {MOST_RESOLUTION}",
                    self.reach()
                ),
            );
        }
        let flow = Flow::new(self.clone(), tracks.clone(), resolution, steps);
        if flow.memory() > MOST_BYTES {
            let message = "the steps would hold over 2 GB; lower this or model.resolution, or round the times so that tracers share them";
            return inputs.refuse("model.steps", message);
        }
        Ok(flow)
    }

    /// The modes of a stream function, by the trapezoid rule, without the highest ones that it lacks.
    fn expand(&mut self, stream: &Formula) -> Vec<f64> {
        self.modes = waves::longest(FORMULA_MODES);
        let (points, side) = (8 * self.reach(), 2 * self.reach() + 1);
        let table = Mat::from_fn(points, side, |point, index| {
            value(index, point as f64 / points as f64) / points as f64
        });
        let values = Mat::from_fn(points, points, |i, j| {
            stream.evaluate(&[i, j].map(|index| self.size * index as f64 / points as f64))
        });
        let sums = table.transpose() * values * &table;
        let mut theta: Vec<_> =
            self.modes.iter().map(|&[i, j]| sums[(i, j)] * wavenumber([i, j]) / self.size).collect();
        let greatest = theta.iter().fold(0.0, |most, mode| mode.abs().max(most));
        self.modes = waves::longest(
            theta.iter().rposition(|mode| mode.is_nan() || mode.abs() > 1e-9 * greatest).unwrap_or(0) + 1,
        );
        theta.truncate(self.modes.len());
        theta
    }
}

fn build(inputs: &mut Inputs) -> Result<Model> {
    let has_size = inputs.problem.get("model.size").is_some();
    let (fluid, shares) = Fluid::new(inputs)?;
    let (fluid, tracks) = (Arc::new(fluid), Arc::new(Tracks::read(inputs, true)?));
    let widths = [0, 1]
        .map(|axis| span(tracks.tracers.iter().map(|tracer| tracer.origin[axis])))
        .map(|[low, high]| high - low);
    if !has_size && widths[0].max(widths[1]) > 1.05 {
        return Err(inputs.missing(
            "model.size",
            &format!("the side of the torus, since the releases span {:.3}", widths[0].max(widths[1])),
        ));
    }
    let (speed, modes, sightings) = (tracks.speed(fluid.size), shares.len(), tracks.sightings.len());
    let resolution = match fluid.is_inertial {
        true => inputs.count_or("model.resolution", fluid.reach() + 1),
        false => {
            inputs.ignore(&["model.resolution"], "Stokes flow makes no new modes");
            fluid.reach()
        }
    };
    let steps = inputs.count_or("model.steps", fluid.steps(speed, tracks.duration()));
    let values = tracks.sightings.iter().flat_map(|sighting| sighting.place).collect();
    let likelihood =
        LeastSquares::new(fluid.flow(inputs, &tracks, resolution, steps)?, values, vec![0.0; modes]);
    let unit = speed / shares.iter().map(|share| share * share).sum::<f64>().sqrt();
    let layout = Spectrum { shares, unit }.layout(inputs, Some(0.01 * fluid.size));
    let unknown = Arc::new(Expansion::new(
        inputs,
        likelihood,
        layout,
        unit,
        Some(2 * modes).filter(|&more| more <= MOST_CHOSEN),
    ));
    let size = format!("{sightings} sightings of {} tracers, {modes} modes", tracks.tracers.len());
    Ok(Model {
        subject: "the initial velocity",
        size,
        observations: sightings,
        unknown,
        readout: fluid.clone(),
        portrait: Arc::new(Tracked { fluid, tracks }),
    })
}

/// Tracers released together at random, with `count` sightings among them at even times.
fn scattered(inputs: &mut Inputs, request: &mut Request, count: usize, size: f64) -> Result<Tracks> {
    let (duration, each) =
        (inputs.number("model.duration", "the time to simulate")?, inputs.count_or("model.sightings", 5));
    let mut release = |index: usize| Tracer {
        name: index as f64 + 1.0,
        release: 0.0,
        origin: [(); 2].map(|()| request.rng.random_range(0.0..size)),
    };
    let tracers: Vec<_> = (0..count.div_ceil(each)).map(&mut release).collect();
    let sighting = |index: usize| Sighting {
        time: duration * (index / tracers.len() + 1) as f64 / each as f64,
        tracer: index % tracers.len(),
        place: [0.0; 2],
    };
    Ok(Tracks { sightings: (0..count).map(sighting).collect(), tracers })
}

fn observe(inputs: &mut Inputs, request: &mut Request) -> Result<Synthetic> {
    let ((mut fluid, shares), noise) = (Fluid::new(inputs)?, request.noise(inputs)?);
    let formulas = request.formulas(1, "the stream function", &numbered(&["x", "y"]))?;
    let theta = match &formulas {
        Some(formulas) => fluid.expand(&formulas[0]),
        None => drawn_modes(inputs, request, &shares)?,
    };
    let tracks = Arc::new(match request.count {
        Some(count) => scattered(inputs, request, count, fluid.size)?,
        None => Tracks::read(inputs, false)?,
    });
    let (fluid, speed) = (Arc::new(fluid), theta.iter().map(|mode| mode * mode).sum::<f64>().sqrt());
    let values = request.converged(noise, fluid.size, |factor| {
        let resolution = fluid.reach() + if fluid.is_inertial { 3 * factor } else { 0 };
        let steps = factor
            * 2
            * fluid.steps(speed, tracks.duration()).max(tracks.sightings.len() / tracks.tracers.len());
        let unseen = vec![f64::NAN; 2 * tracks.sightings.len()];
        Ok(LeastSquares::new(fluid.flow(inputs, &tracks, resolution, steps)?, unseen, theta.clone())
            .predictions())
    })?;
    let releases =
        tracks.tracers.iter().map(|tracer| [tracer.name, tracer.release, tracer.origin[0], tracer.origin[1]]);
    let seen = tracks
        .sightings
        .iter()
        .zip(values.chunks(2))
        .map(|(seen, place)| [tracks.tracers[seen.tracer].name, seen.time, place[0], place[1]]);
    let mut rows: Vec<_> = releases.chain(seen).collect();
    rows.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let table = Table::of(
        KIND.header
            .split(',')
            .enumerate()
            .map(|(k, name)| Series::new(name, rows.iter().map(|row| row[k])))
            .collect(),
    );
    let drawn = if formulas.is_some() { Vec::new() } else { theta.clone() };
    Ok(Synthetic {
        table,
        theta: drawn,
        noise,
        truth: Box::new(move |sites| <dyn Readout>::of_one(&*fluid, sites, &theta)),
    })
}

impl Readout for Fluid {
    fn axes(&self) -> Vec<String> {
        vec!["x".into(), "y".into()]
    }

    fn quantities(&self) -> Vec<String> {
        ["u", "v", "vorticity"].map(String::from).into()
    }

    fn sites(&self) -> Mat<f64> {
        pixels(&[[0.0, self.size]; 2], PIXELS)
    }

    fn at(&self, sites: MatRef<'_, f64>, draws: MatRef<'_, f64>) -> Vec<Mat<f64>> {
        let of = |quantity: usize| {
            Mat::from_fn(self.modes.len(), sites.nrows(), |mode, site| {
                let (pair, along) = (self.modes[mode], |axis: usize, index: usize| {
                    value(index, sites[(site, axis)] / self.size)
                });
                let slope = |axis: usize| {
                    derivative(pair[axis]).1 * along(axis, derivative(pair[axis]).0) / wavenumber(pair)
                };
                match quantity {
                    0 => along(0, pair[0]) * slope(1),
                    1 => -slope(0) * along(1, pair[1]),
                    _ => along(0, pair[0]) * along(1, pair[1]) * wavenumber(pair) / self.size,
                }
            })
        };
        (0..3).map(|quantity| draws * of(quantity)).collect()
    }
}
