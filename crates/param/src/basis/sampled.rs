//! A basis at fixed points, in whichever form is cheapest to hold and to apply.

use std::ops::Range;
use std::sync::Arc;

use driftwell_fem::Point;
use driftwell_lanes::{Linear, Matrix, Real};
use faer::Mat;

use super::Waves;

/// The matrix eₖ(xᵢ), with a row for each point.
#[derive(Clone)]
pub enum Sampled {
    /// From the closed form.
    Waves(Waves, Vec<Point>),
    /// The first `modes` columns of a table, after interpolation between its rows if there is any.
    Table {
        /// Values at the nodes of the basis's own mesh.
        values: Arc<Mat<f64>>,
        /// The columns in use.
        modes: usize,
        /// From those nodes to the points.
        interpolation: Option<Matrix>,
    },
    /// The piece that holds each point, and the number of pieces.
    Pieces(Vec<u32>, usize),
}

impl Sampled {
    /// A matrix as it stands.
    pub fn dense(values: Mat<f64>) -> Self {
        Self::Table { modes: values.ncols(), values: Arc::new(values), interpolation: None }
    }

    /// The number of points.
    pub fn points(&self) -> usize {
        match self {
            Self::Waves(_, points) => points.len(),
            Self::Table { values, interpolation, .. } => {
                interpolation.as_ref().map_or(values.nrows(), Matrix::rows)
            }
            Self::Pieces(pieces, _) => pieces.len(),
        }
    }

    /// Some rows of the matrix.
    pub fn rows(&self, rows: Range<usize>) -> Mat<f64> {
        match self {
            Self::Waves(waves, points) => waves.values(&points[rows]),
            Self::Table { values, modes, interpolation: None } => values.get(rows, ..*modes).to_owned(),
            Self::Table { values, modes, interpolation: Some(interpolation) } => {
                let weights: Vec<_> = rows.filter_map(|row| interpolation.outer_view(row)).collect();
                Mat::from_fn(weights.len(), *modes, |row, mode| {
                    let column = values.col_as_slice(mode);
                    weights[row].iter().map(|(node, weight)| weight * column[node]).sum()
                })
            }
            Self::Pieces(pieces, count) => Mat::from_fn(rows.len(), *count, |row, piece| {
                (pieces[rows.start + row] as usize == piece).into()
            }),
        }
    }

    /// The whole matrix.
    pub fn matrix(&self) -> Mat<f64> {
        self.rows(0..self.points())
    }

    /// The entries that applying it must tabulate, beyond what the basis holds already.
    pub fn new_entries(&self) -> usize {
        match self {
            Self::Waves(waves, points) if waves.separable::<f32>(points).is_none() => {
                points.len() * waves.numbers.len()
            }
            _ => 0,
        }
    }

    /// Maps whose product is the matrix, the first applied first.
    pub fn maps<T: Real>(&self) -> Vec<Linear<T>> {
        let dense = || vec![Linear::from_matrix(self.matrix().as_ref())];
        match self {
            Self::Waves(waves, points) => waves.separable(points).unwrap_or_else(dense),
            Self::Table { values, .. } if self.points() < values.nrows() => dense(),
            Self::Table { values, modes, interpolation } => [Linear::from_matrix(values.subcols(0, *modes))]
                .into_iter()
                .chain(interpolation.iter().map(Linear::sparse))
                .collect(),
            Self::Pieces(pieces, count) => {
                vec![Linear::selection(pieces.iter().map(|&piece| piece as usize), *count)]
            }
        }
    }
}
