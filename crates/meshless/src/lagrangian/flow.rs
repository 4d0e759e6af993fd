//! The flow and its tracers through time, and the exact adjoint of those steps.
//!
//! The state is the stream function and then each tracer's x and y, on the unit torus. It takes Runge and
//! Kutta's steps of order four, with the viscous decay E = exp(−νλh/2) as an integrating factor, which is
//! exact for Stokes flow.

use std::ops::Range;
use std::sync::Arc;

use driftwell_lanes::{Block, Pack, vectorised};
use driftwell_sampler::Cost;

use super::advection::{Advection, Grids};
use super::tracks::Tracks;
use super::waves::{Factors, frequency, wavenumber};
use crate::expansion::{Forward, Misfit, likeness};
use crate::packed::block;

/// What does not change with the resolution.
pub(super) struct Fluid {
    pub size: f64,
    pub viscosity: f64,
    pub is_inertial: bool,
    /// The waves that θ multiplies, each with a velocity of mean square one.
    pub modes: Vec<[usize; 2]>,
}

impl Fluid {
    /// The greatest wavenumber along an axis.
    pub fn reach(&self) -> usize {
        self.modes.iter().map(|pair| pair[0].div_ceil(2)).max().unwrap_or(1)
    }
}

#[derive(Clone)]
struct Step {
    start: f64,
    length: f64,
    /// The sightings at its end.
    seen: Range<usize>,
}

pub(super) struct Flow {
    fluid: Arc<Fluid>,
    tracks: Arc<Tracks>,
    resolution: usize,
    /// No step is longer than the whole time over this.
    count: usize,
    steps: Vec<Step>,
    /// When each tracer is released and last seen.
    lives: Vec<Range<f64>>,
    advection: Option<Advection>,
}

pub(super) struct Space {
    /// The four stages of each step.
    stages: Vec<[Block<f64>; 4]>,
    state: Block<f64>,
    rates: [Block<f64>; 4],
    residuals: Vec<[Pack; 2]>,
    decay: Vec<f64>,
    factors: Factors,
    grids: Option<Grids>,
}

/// Sets each row of a block from the same row of others and from that row's E.
macro_rules! combine {
    ($to:expr, |$e:ident in $decay:ident $(, $name:ident = $from:ident)*| $value:expr) => {{
        let (to, decay) = ($to.packs_mut(), &$decay);
        $(let $name = &$from.packs()[..to.len()];)*
        vectorised(#[inline(always)] || {
            for (row, (to, &$e)) in to.iter_mut().zip(decay.iter()).enumerate() {
                $(let $name = $name[row];)*
                *to = $value;
            }
        })
    }};
}

impl Flow {
    pub fn new(fluid: Arc<Fluid>, tracks: Arc<Tracks>, resolution: usize, count: usize) -> Self {
        let mut lives: Vec<_> = tracks.tracers.iter().map(|tracer| tracer.release..tracer.release).collect();
        tracks.sightings.iter().for_each(|sighting| lives[sighting.tracer].end = sighting.time);
        let mut stops: Vec<_> = lives
            .iter()
            .filter(|life| life.end > life.start)
            .map(|life| life.start)
            .chain([tracks.start()])
            .chain(tracks.sightings.iter().map(|sighting| sighting.time))
            .collect();
        stops.sort_by(f64::total_cmp);
        stops.dedup();
        let (longest, mut steps) = (tracks.duration() / count as f64, Vec::new());
        for &[from, to] in stops.array_windows() {
            let parts = ((to - from) / longest - 1e-6).ceil().max(1.0) as usize;
            let (length, seen) = (
                (to - from) / parts as f64,
                [from, to].map(|time| tracks.sightings.partition_point(|sighting| sighting.time <= time)),
            );
            steps.extend((0..parts).map(|part| Step {
                start: from + part as f64 * length,
                length,
                seen: seen[0]..seen[usize::from(part + 1 == parts)],
            }));
        }
        let advection = fluid.is_inertial.then(|| Advection::new(2 * resolution + 1));
        Self { fluid, tracks, resolution, count, steps, lives, advection }
    }

    fn at(&self, resolution: usize, count: usize) -> Self {
        Self::new(self.fluid.clone(), self.tracks.clone(), resolution, count)
    }

    fn side(&self) -> usize {
        2 * self.resolution + 1
    }

    fn rows(&self) -> usize {
        self.side().pow(2) + 2 * self.lives.len()
    }

    /// The bytes that a thread holds.
    pub fn memory(&self) -> usize {
        4 * self.steps.len() * self.rows() * size_of::<Pack>()
    }

    /// Each mode's place in the stream function, and its factor there.
    fn places(&self) -> impl Iterator<Item = (usize, f64)> {
        self.fluid
            .modes
            .iter()
            .map(|&pair| (pair[0] * self.side() + pair[1], (self.fluid.size * wavenumber(pair)).recip()))
    }

    fn moving(&self, step: &Step) -> impl Iterator<Item = usize> {
        let middle = step.start + step.length / 2.0;
        (0..self.lives.len()).filter(move |&tracer| self.lives[tracer].contains(&middle))
    }

    fn fill_decay(&self, decay: &mut [f64], step: &Step) {
        let (side, time) = (self.side(), self.fluid.viscosity / self.fluid.size.powi(2) * step.length / 2.0);
        (0..side).for_each(|j| decay[j] = (-time * frequency(j).powi(2)).exp());
        (side..side * side).for_each(|place| decay[place] = decay[place / side] * decay[place % side]);
    }

    fn rate(
        &self,
        step: &Step,
        state: &Block<f64>,
        rate: &mut Block<f64>,
        factors: &mut Factors,
        grids: &mut Option<Grids>,
    ) {
        rate.clear();
        self.advection
            .iter()
            .zip(grids)
            .for_each(|(advection, grids)| advection.add_rate(grids, state, rate));
        let ((stream, points), rates) =
            (state.packs().split_at(self.side().pow(2)), &mut rate.packs_mut()[self.side().pow(2)..]);
        vectorised(
            #[inline(always)]
            || {
                for tracer in self.moving(step) {
                    factors.move_to(points.as_chunks().0[tracer]);
                    rates.as_chunks_mut().0[tracer] = factors.velocity(stream);
                }
            },
        );
    }

    fn pull_back(
        &self,
        step: &Step,
        state: &Block<f64>,
        [of_rate, of_state]: [&mut Block<f64>; 2],
        factors: &mut Factors,
        grids: &mut Option<Grids>,
    ) {
        of_state.clear();
        self.advection
            .iter()
            .zip(grids)
            .for_each(|(advection, grids)| advection.pull_back(grids, state, of_rate, of_state));
        let ((stream, points), (of_stream, of_points)) = (
            state.packs().split_at(self.side().pow(2)),
            of_state.packs_mut().split_at_mut(self.side().pow(2)),
        );
        vectorised(
            #[inline(always)]
            || {
                for tracer in self.moving(step) {
                    factors.move_to(points.as_chunks().0[tracer]);
                    of_points.as_chunks_mut().0[tracer] = factors.pull_back(
                        stream,
                        of_rate.packs()[stream.len()..].as_chunks().0[tracer],
                        of_stream,
                    );
                }
            },
        );
    }
}

impl Forward for Flow {
    type Space = Space;

    const ADVICE: &str = "The fit is at a false mode, or cannot follow the tracers: add earlier sightings, raise prior.modes, or \
                          check model.size, model.flow and model.viscosity.";

    fn space(&self) -> Space {
        let four = || [(); 4].map(|()| block(self.rows()));
        Space {
            stages: vec![four()],
            state: block(self.rows()),
            rates: four(),
            residuals: vec![[Pack::ZERO; 2]; self.tracks.sightings.len()],
            decay: vec![1.0; self.rows()],
            factors: Factors::new(self.side()),
            grids: self.advection.as_ref().map(Advection::grids),
        }
    }

    fn run(
        &self,
        space: &mut Space,
        modes: &Block<f64>,
        misfit: &mut Misfit<'_>,
        gradient: Option<&mut Block<f64>>,
    ) {
        let Space { stages, state, rates: [k1, k2, k3, k4], residuals, decay, factors, grids } = space;
        let (size, first) = (self.fluid.size, self.side().pow(2));
        if gradient.is_some() {
            stages.resize(self.steps.len(), stages[0].clone());
        }
        state.clear();
        self.places()
            .zip(modes.packs())
            .for_each(|((place, factor), &mode)| state.packs_mut()[place] = mode * factor);
        let origins = self.tracks.tracers.iter().flat_map(|tracer| tracer.origin);
        state.packs_mut()[first..].iter_mut().zip(origins).for_each(|(to, x)| *to = Pack::splat(x / size));
        for (index, step) in self.steps.iter().enumerate() {
            let (h, [z, a, b, c]) = (step.length, &mut stages[if gradient.is_some() { index } else { 0 }]);
            self.fill_decay(decay, step);
            z.assign(state);
            self.rate(step, z, k1, factors, grids);
            combine!(a, |e in decay, z = z, k = k1| (z + k * (h / 2.0)) * e);
            self.rate(step, a, k2, factors, grids);
            combine!(b, |e in decay, z = z, k = k2| z * e + k * (h / 2.0));
            self.rate(step, b, k3, factors, grids);
            combine!(c, |e in decay, z = z, k = k3| (z * e + k * h) * e);
            self.rate(step, c, k4, factors, grids);
            combine!(state, |e in decay, z = z, k1 = k1, k2 = k2, k3 = k3, k4 = k4| ((z + k1 * (h / 6.0)) * e + (k2 + k3) * (h / 3.0)) * e + k4 * (h / 6.0));
            for (seen, axis) in step.seen.clone().flat_map(|seen| [(seen, 0), (seen, 1)]) {
                // On the sheet of the torus that is nearest to the observation.
                let (observed, x) = (
                    misfit.values[2 * seen + axis],
                    state.packs()[first + 2 * self.tracks.sightings[seen].tracer + axis],
                );
                let nearest = if observed.is_nan() {
                    x * size
                } else {
                    (x - observed / size).wrapped() * size + observed
                };
                residuals[seen][axis] = misfit.residual(2 * seen + axis, nearest) * size;
            }
        }
        let Some(gradient) = gradient else { return };
        // The slopes in the state after a step, in a rate, in a stage, and in the state before it.
        let (after, of_rate, of_stage, before, spare) = (state, k1, k2, k3, k4);
        after.clear();
        for (step, [z, a, b, c]) in self.steps.iter().zip(&*stages).rev() {
            for (seen, axis) in step.seen.clone().flat_map(|seen| [(seen, 0), (seen, 1)]) {
                after.packs_mut()[first + 2 * self.tracks.sightings[seen].tracer + axis] +=
                    residuals[seen][axis];
            }
            let h = step.length;
            self.fill_decay(decay, step);
            combine!(of_rate, |_e in decay, w = after| w * (h / 6.0));
            self.pull_back(step, c, [of_rate, of_stage], factors, grids);
            combine!(before, |e in decay, w = after, s = of_stage| (w + s) * (e * e));
            combine!(of_rate, |e in decay, w = after, s = of_stage| (w * (h / 3.0) + s * h) * e);
            self.pull_back(step, b, [of_rate, of_stage], factors, grids);
            combine!(spare, |e in decay, sum = before, s = of_stage| sum + s * e);
            combine!(of_rate, |e in decay, w = after, s = of_stage| w * (e * h / 3.0) + s * (h / 2.0));
            self.pull_back(step, a, [of_rate, of_stage], factors, grids);
            combine!(before, |e in decay, sum = spare, s = of_stage| sum + s * e);
            combine!(of_rate, |e in decay, w = after, s = of_stage| (w * (e * h / 6.0) + s * (h / 2.0)) * e);
            self.pull_back(step, z, [of_rate, of_stage], factors, grids);
            combine!(after, |_e in decay, sum = before, s = of_stage| sum + s);
        }
        self.places()
            .zip(gradient.packs_mut())
            .for_each(|((place, factor), slope)| *slope = after.packs()[place] * factor);
    }

    fn cost(&self) -> Cost {
        let tracers = 0.2 * (self.lives.len() * (self.side().pow(2) + 100)) as f64;
        let transforms = 0.2 * self.advection.as_ref().map_or(0, Advection::work) as f64;
        let stages = 4.0 * self.steps.len() as f64;
        Cost {
            density: stages * (tracers + transforms),
            gradient: stages * (3.5 * tracers + 2.5 * transforms),
        }
    }

    /// A track that the flow misses has successive residuals that are alike.
    fn pattern(&self, values: &[f64], predictions: &[f64]) -> f64 {
        let (mut last, mut products, mut squares) = (vec![[0.0; 2]; self.lives.len()], 0.0, 0.0);
        for (seen, sighting) in self.tracks.sightings.iter().enumerate() {
            let residual = [0, 1].map(|axis| values[2 * seen + axis] - predictions[2 * seen + axis]);
            let before = std::mem::replace(&mut last[sighting.tracer], residual);
            products += residual[0] * before[0] + residual[1] * before[1];
            squares += residual[0].powi(2) + residual[1].powi(2);
        }
        likeness(products, squares, values.len())
    }

    /// The first sightings are nearly linear in the flow, and each longer stretch starts from the last.
    fn easier(&self) -> Vec<Self> {
        let ends: Vec<_> = (0..self.steps.len()).filter(|&step| !self.steps[step].seen.is_empty()).collect();
        let mut kept: Vec<_> = [16, 8, 4, 2]
            .iter()
            .map(|part| ends[ends.len().div_ceil(*part) - 1] + 1)
            .filter(|&kept| kept < self.steps.len())
            .collect();
        kept.dedup();
        kept.into_iter()
            .map(|kept| Self { steps: self.steps[..kept].to_vec(), ..self.at(self.resolution, self.count) })
            .collect()
    }

    fn finer(&self) -> Vec<(&'static str, usize, Self)> {
        let longest = self.steps.iter().map(|step| step.length).fold(0.0, f64::max);
        let (resolution, count) = (
            (self.resolution * 4).div_ceil(3),
            (1.5 * self.tracks.duration() / longest - 1e-6).ceil() as usize,
        );
        let in_space =
            self.fluid.is_inertial.then(|| ("model.resolution", resolution, self.at(resolution, self.count)));
        in_space.into_iter().chain([("model.steps", count, self.at(self.resolution, count))]).collect()
    }

    fn coarser(&self, level: usize) -> Option<Self> {
        let (share, count) = *[
            (0, self.count.div_ceil(3)),
            (0, self.count.div_ceil(2)),
            (1, self.count.div_ceil(2)),
            (1, self.count),
        ]
        .get(level)?;
        Some(
            self.at(self.fluid.reach() + (share * (self.resolution - self.fluid.reach())).div_ceil(2), count),
        )
    }
}
