//! From modes to the exits of all rays. The field is expanded on a grid and interpolated by cubics, so the cost
//! of a ray does not grow with the modes.

use std::sync::Arc;

use driftwell_lanes::{Block, Linear, Pack};
use driftwell_param::Basis;
use driftwell_sampler::Cost;
use faer::{Mat, MatRef};

use super::transport::{Chord, Medium, Step, Triple, length, transport};
use crate::expansion::{Forward, Misfit};
use crate::packed::block;

/// The most cells along a side.
pub(super) const FINEST: usize = 256;

#[derive(Clone)]
pub(super) struct Scanner {
    /// On the square from the origin with sides of 2.
    basis: Basis,
    radius: f64,
    chords: Arc<[Chord]>,
    cells: usize,
    steps: usize,
    /// Only chords up to this length are predicted.
    longest: f64,
    /// From one component's modes to the grid, which has a ring of nodes outside the square.
    maps: Arc<[Linear<f64>]>,
}

impl Scanner {
    pub fn new(basis: Basis, radius: f64, chords: Arc<[Chord]>, cells: usize, steps: usize) -> Self {
        let along = |index: usize| (index as f64 - 1.0) * 2.0 / cells as f64;
        let nodes: Vec<_> = (0..(cells + 3).pow(2))
            .map(|node| [along(node % (cells + 3)), along(node / (cells + 3)), 0.0])
            .collect();
        Self {
            maps: basis.sample(&nodes).maps().into(),
            basis,
            radius,
            chords,
            cells,
            steps,
            longest: f64::INFINITY,
        }
    }
}

struct Grid {
    cells: usize,
    values: Vec<Triple>,
    slopes: Vec<Triple>,
    is_differentiated: bool,
}

impl Grid {
    /// The first of 4 × 4 nodes, and Lagrange's weights along each axis.
    #[inline(always)]
    fn stencil(&self, point: [f64; 2]) -> (usize, [[f64; 4]; 2]) {
        let (mut cell, mut weights) = ([0; 2], [[0.0; 4]; 2]);
        for axis in 0..2 {
            let place = (point[axis] + 1.0) * 0.5 * self.cells as f64;
            cell[axis] = (place as usize).min(self.cells - 1);
            let s = place - cell[axis] as f64;
            let (inner, outer) = (s * (s - 1.0) * (1.0 / 6.0), (s + 1.0) * (s - 2.0) * 0.5);
            weights[axis] = [inner * (2.0 - s), outer * (s - 1.0), -outer * s, inner * (s + 1.0)];
        }
        (cell[1] * (self.cells + 3) + cell[0], weights)
    }
}

impl Medium for Grid {
    #[inline(always)]
    fn at(&self, point: [f64; 2]) -> Triple {
        let ((first, [across, up]), mut sum) = (self.stencil(point), [Pack::ZERO; 3]);
        for (row, up) in up.into_iter().enumerate() {
            let [a, b, c, d] = &self.values[first + row * (self.cells + 3)..][..4] else { unreachable!() };
            for k in 0..3 {
                sum[k] +=
                    ((a[k] * across[0] + b[k] * across[1]) + (c[k] * across[2] + d[k] * across[3])) * up;
            }
        }
        sum
    }

    #[inline(always)]
    fn is_differentiated(&self) -> bool {
        self.is_differentiated
    }

    #[inline(always)]
    fn add_slope(&mut self, point: [f64; 2], slope: Triple) {
        let (first, [across, up]) = self.stencil(point);
        for (row, up) in up.into_iter().enumerate() {
            for (node, across) in self.slopes[first + row * (self.cells + 3)..][..4].iter_mut().zip(across) {
                for k in 0..3 {
                    node[k] += slope[k] * (up * across);
                }
            }
        }
    }
}

pub(super) struct Space {
    /// The input of each map, and the output of the last.
    stages: Vec<Block<f64>>,
    grid: Grid,
    steps: Vec<Step>,
}

impl Forward for Scanner {
    type Space = Space;

    const ADVICE: &str = "The fit is at a false mode, or has too few modes: add shorter rays, or raise prior.modes. If the matrices \
                          were rounded to rotations, give them as they were measured.";

    fn space(&self) -> Space {
        let (cells, rows) =
            (self.cells, [self.basis.modes()].into_iter().chain(self.maps.iter().map(Linear::rows)));
        let values = vec![[Pack::ZERO; 3]; (cells + 3).pow(2)];
        let grid = Grid { cells, slopes: values.clone(), values, is_differentiated: false };
        Space { stages: rows.map(block).collect(), grid, steps: vec![Step::default(); self.steps] }
    }

    /// The three components of each mode stand together.
    fn run(
        &self,
        Space { stages, grid, steps }: &mut Space,
        modes: &Block<f64>,
        misfit: &mut Misfit<'_>,
        gradient: Option<&mut Block<f64>>,
    ) {
        for k in 0..3 {
            stages[0]
                .packs_mut()
                .iter_mut()
                .zip(modes.packs().chunks(3))
                .for_each(|(to, mode)| *to = mode[k] * self.radius);
            for (index, map) in self.maps.iter().enumerate() {
                let (earlier, later) = stages.split_at_mut(index + 1);
                map.apply(&earlier[index], &mut later[0]);
            }
            grid.values
                .iter_mut()
                .zip(stages[self.maps.len()].packs())
                .for_each(|(node, &value)| node[k] = value);
        }
        grid.slopes.fill([Pack::ZERO; 3]);
        grid.is_differentiated = gradient.is_some();
        transport(&self.chords, self.longest, steps, grid, misfit);
        let Some(gradient) = gradient else { return };
        for k in 0..3 {
            stages[self.maps.len()]
                .packs_mut()
                .iter_mut()
                .zip(&grid.slopes)
                .for_each(|(to, node)| *to = node[k]);
            for (index, map) in self.maps.iter().enumerate().rev() {
                let (earlier, later) = stages.split_at_mut(index + 1);
                map.apply_transposed(&later[0], &mut earlier[index]);
            }
            gradient
                .packs_mut()
                .chunks_mut(3)
                .zip(stages[0].packs())
                .for_each(|(mode, &slope)| mode[k] = slope * self.radius);
        }
    }

    fn cost(&self) -> Cost {
        let steps: f64 =
            self.chords.iter().map(|chord| (length(chord) / 2.0 * self.steps as f64).ceil() + 0.5).sum();
        let density = 16.0 * steps + 0.2 * self.maps.iter().map(Linear::multiply_adds).sum::<usize>() as f64;
        Cost { density, gradient: 2.0 * density }
    }

    /// Six of a matrix's nine errors take it off the rotations, which shows the noise without any fit.
    fn pattern(&self, values: &[f64], predictions: &[f64]) -> f64 {
        let defect = |entries: &[f64]| {
            let matrix = MatRef::from_row_major_slice(entries, 3, 3);
            (matrix.transpose() * matrix - Mat::<f64>::identity(3, 3)).squared_norm_l2() / 24.0
        };
        let (rays, noise) = (self.chords.len() as f64, values.chunks(9).map(defect).sum::<f64>());
        let residual = values
            .iter()
            .zip(predictions)
            .map(|(value, prediction)| (value - prediction).powi(2))
            .sum::<f64>()
            / 9.0;
        (residual / noise - 1.0) * (9.0 * rays).sqrt()
    }

    /// Short chords turn the least, so they leave the least doubt about whole turns.
    fn easier(&self) -> Vec<Self> {
        [0.5, 0.85, 1.2, 1.5, 1.72, 1.9].map(|longest| Self { longest, ..self.clone() }).into()
    }

    fn finer(&self) -> Vec<(&'static str, usize, Self)> {
        let (cells, steps) = ((self.cells * 3).div_ceil(2), (self.steps * 3).div_ceil(2));
        vec![
            (
                "model.resolution",
                cells,
                Self::new(self.basis.clone(), self.radius, self.chords.clone(), cells, self.steps),
            ),
            ("model.steps", steps, Self { steps, ..self.clone() }),
        ]
    }

    fn coarser(&self, level: usize) -> Option<Self> {
        Some(Self { steps: (self.steps * [3, 4].get(level)?).div_ceil(6), ..self.clone() })
    }
}
