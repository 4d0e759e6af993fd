//! Eigenfunctions of a box in closed form, and their separable expansion on a grid.

use std::f64::consts::{PI, SQRT_2};

use driftwell_fem::{Boundary, Point};
use driftwell_lanes::{Linear, Matrix, Real};
use faer::Mat;

/// Products of sines (Dirichlet) or cosines (Neumann) on a box from the origin.
#[derive(Clone, Debug)]
pub struct Waves {
    /// The box's sides.
    pub size: Vec<f64>,
    /// The condition that the modes meet.
    pub boundary: Boundary,
    /// For each mode, its number of half waves along each axis.
    pub numbers: Vec<[usize; 3]>,
}

impl Waves {
    /// At least the lowest `count`, with their eigenvalues, and never only part of a repeated one.
    pub(super) fn lowest(size: &[f64], boundary: Boundary, count: usize) -> (Self, Vec<f64>) {
        let first = usize::from(boundary == Boundary::Dirichlet);
        let square = |axis: usize, number: usize| {
            size.get(axis).map_or(0.0, |side| (PI * number as f64 / side).powi(2))
        };
        // Measuring from the lowest eigenvalue keeps the search short in a thin box.
        let excess = |axis: usize, number: usize| square(axis, number) - square(axis, first);
        let mut reach = (0..size.len()).map(|axis| excess(axis, first + 1)).fold(f64::INFINITY, f64::min);
        loop {
            let along = |axis: usize, room: f64| {
                let last = if axis < size.len() { usize::MAX } else { first };
                (first..=last).take_while(move |&number| excess(axis, number) <= room)
            };
            let mut modes = Vec::new();
            for i in along(0, reach) {
                for j in along(1, reach - excess(0, i)) {
                    for k in along(2, reach - excess(0, i) - excess(1, j)) {
                        let mut terms = [square(0, i), square(1, j), square(2, k)];
                        // Summed in order of size, permuted modes tie exactly.
                        terms.sort_by(f64::total_cmp);
                        modes.push((terms.iter().sum::<f64>(), [i, j, k]));
                    }
                }
            }
            if modes.len() > 2 * count {
                modes.sort_by(|a, b| a.0.total_cmp(&b.0));
                modes
                    .chunk_by_mut(|a, b| b.0 - a.0 <= 1e-12 * b.0)
                    .for_each(|tied| tied.sort_by_key(|mode| mode.1));
                let (eigenvalues, numbers) = modes.into_iter().unzip();
                return (Self { size: size.to_vec(), boundary, numbers }, eigenvalues);
            }
            reach *= 1.5;
        }
    }

    fn factor(&self, axis: usize, number: usize, coordinate: f64) -> f64 {
        let phase = PI * number as f64 * coordinate / self.size[axis];
        match self.boundary {
            Boundary::Dirichlet => SQRT_2 * phase.sin(),
            Boundary::Neumann if number == 0 => 1.0,
            Boundary::Neumann => SQRT_2 * phase.cos(),
        }
    }

    /// Each one-dimensional factor in use along an axis, at some coordinates.
    fn table(&self, axis: usize, coordinates: &[f64]) -> Mat<f64> {
        let first = self.first();
        let count = self.numbers.iter().map(|numbers| numbers[axis] + 1 - first).max().unwrap_or(1);
        Mat::from_fn(coordinates.len(), count, |row, column| {
            self.factor(axis, column + first, coordinates[row])
        })
    }

    fn first(&self) -> usize {
        usize::from(self.boundary == Boundary::Dirichlet)
    }

    pub(super) fn values(&self, points: &[Point]) -> Mat<f64> {
        let tables: Vec<_> = (0..self.size.len())
            .map(|axis| self.table(axis, &points.iter().map(|point| point[axis]).collect::<Vec<_>>()))
            .collect();
        Mat::from_fn(points.len(), self.numbers.len(), |point, mode| {
            tables
                .iter()
                .zip(self.numbers[mode])
                .map(|(table, number)| table[(point, number - self.first())])
                .product()
        })
    }

    /// The expansion one axis at a time, if the points fill enough of a grid.
    pub(super) fn separable<T: Real>(&self, points: &[Point]) -> Option<Vec<Linear<T>>> {
        let slack = |axis: usize| 1e-11 * self.size[axis];
        let lines: Vec<_> = (0..self.size.len())
            .map(|axis| {
                let mut coordinates: Vec<_> = points.iter().map(|point| point[axis]).collect();
                coordinates.sort_unstable_by(f64::total_cmp);
                coordinates.dedup_by(|later, kept| *later - *kept <= slack(axis));
                coordinates
            })
            .collect();
        let grid = lines.iter().map(|line| line.len() as f64).product::<f64>();
        // The whole grid costs about one axis's modes for each node, and a table all modes for each point.
        let affordable = ((self.numbers.len() as f64).sqrt() / 2.0).clamp(2.0, 32.0);
        if self.size.len() == 1 || points.is_empty() || grid > affordable * points.len() as f64 {
            return None;
        }
        let tables: Vec<_> = lines.iter().enumerate().map(|(axis, line)| self.table(axis, line)).collect();
        let mut length: usize = tables.iter().map(Mat::ncols).product();
        let slots = self.numbers.iter().map(|numbers| {
            tables
                .iter()
                .zip(numbers)
                .fold(0, |slot, (table, number)| slot * table.ncols() + number - self.first())
                as u32
        });
        let modes = self.numbers.len();
        let placement =
            Matrix::new_csc((length, modes), (0..=modes).collect(), slots.collect(), vec![1.0; modes]);
        let mut maps = vec![Linear::sparse(&placement.to_csr())];
        for table in tables.iter().rev() {
            maps.push(Linear::along_axis(table.as_ref(), length / table.ncols()));
            length = length / table.ncols() * table.nrows();
        }
        let sources = points.iter().map(|point| {
            lines.iter().enumerate().fold(0, |source, (axis, line)| {
                source * line.len()
                    + line.partition_point(|&coordinate| coordinate < point[axis] - slack(axis))
            })
        });
        maps.push(Linear::selection(sources, length));
        Some(maps)
    }
}
