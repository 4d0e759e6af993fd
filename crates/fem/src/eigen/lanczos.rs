//! Block Lanczos for T = A⁻¹M, which is symmetric in the inner product of M, with thick restarts.

use std::sync::Arc;

use driftwell_lanes::{SharedFactor, Symbolic};
use faer::{Mat, MatRef};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::EigenError;
use super::dense::decompose;
use super::products::{BLOCK, combine, inner, sparse, subtract};
use crate::space::Matrix;

/// A pair has converged when |T v − θ v| is at most this share of θ.
const TOLERANCE: f64 = 1e-6;

/// Eigenvalues within this share of each other may look like copies of one to the iteration.
const CLUSTER_WIDTH: f64 = 1e-3;

/// A basis of more numbers than this is kept shorter, at the price of restarts.
const ROOMY_ENTRIES: usize = 40_000_000;

const MOST_RESTARTS: usize = 300;

/// Whether the space holds the longest basis beside `count` vectors already found.
pub(super) fn has_room(unknowns: usize, count: usize) -> bool {
    unknowns >= count + basis_length(unknowns, count) + 2 * BLOCK
}

fn basis_length(unknowns: usize, count: usize) -> usize {
    ((ROOMY_ENTRIES / unknowns).clamp(3 * count / 2, 3 * count) + 12 * BLOCK).next_multiple_of(BLOCK)
}

/// The eigenvectors of the `count` lowest eigenvalues of A v = λ M v.
pub(super) fn lowest(shifted: &Matrix, mass: &Matrix, count: usize) -> Result<Mat<f64>, EigenError> {
    let symbolic = Arc::new(Symbolic::analyse(shifted));
    let factor = SharedFactor::new(symbolic, shifted).map_err(|_| EigenError::Singular)?;
    let mut solver = Lanczos { factor, mass, rng: ChaCha8Rng::seed_from_u64(0) };
    let (mut values, mut vectors) = solver.greatest(count, Mat::zeros(mass.rows(), 0).as_ref())?;
    // A Krylov space holds at most a block's worth of copies of an eigenvalue. Where that many turned
    // up, look among the vectors orthogonal to all that were found, until none there belongs in the answer.
    if !values.windows(BLOCK).any(|run| run[BLOCK - 1] > (1.0 - CLUSTER_WIDTH) * run[0]) {
        return Ok(vectors);
    }
    loop {
        let (more_values, more_vectors) = solver.greatest(BLOCK, vectors.as_ref())?;
        let mut is_complete = true;
        for (&value, vector) in more_values.iter().zip(more_vectors.col_iter()) {
            let least = (0..count).fold(0, |least, i| if values[i] < values[least] { i } else { least });
            if value > (1.0 + TOLERANCE) * values[least] {
                values[least] = value;
                vectors.col_mut(least).copy_from(vector);
                is_complete = false;
            }
        }
        if is_complete {
            return Ok(vectors);
        }
    }
}

struct Lanczos<'a> {
    factor: SharedFactor<f64>,
    mass: &'a Matrix,
    rng: ChaCha8Rng,
}

/// A block of vectors X with M X.
struct Vectors {
    plain: Mat<f64>,
    weighted: Mat<f64>,
}

impl Lanczos<'_> {
    /// The greatest eigenvalues of T, descending, and their vectors, among those orthogonal to `found`.
    fn greatest(&mut self, count: usize, found: MatRef<f64>) -> Result<(Vec<f64>, Mat<f64>), EigenError> {
        let rows = self.mass.rows();
        let length = basis_length(rows, count);
        let kept = (count + (length - count) / 5).next_multiple_of(BLOCK);
        // The lower triangle of `projected` is Vᵀ M T V, where V is the basis.
        let (mut basis, mut projected) = (Mat::zeros(rows, length), Mat::zeros(length, length));
        let start = Mat::from_fn(rows, BLOCK, |_, _| self.rng.random::<f64>() - 0.5);
        let mut next = self.orthonormal(self.weigh(start), [found, basis.subcols(0, 0)])?;
        let mut first = 0;
        for _ in 0..MOST_RESTARTS {
            let mut coupling = Mat::new();
            for column in (first..length).step_by(BLOCK) {
                let end = column + BLOCK;
                basis.subcols_mut(column, BLOCK).copy_from(&next.plain);
                let mut image = next.weighted;
                self.factor.solve_columns(image.as_mut());
                // T takes a block into the span of its neighbours; after a restart, all that was kept is one.
                let from = if column == first { 0 } else { column - BLOCK };
                let neighbours = basis.subcols(from, end - from);
                let overlaps = inner(neighbours, sparse(self.mass, image.as_ref()).as_ref());
                subtract(image.as_mut(), neighbours, overlaps.as_ref());
                projected.submatrix_mut(column, from, BLOCK, end - from).copy_from(overlaps.transpose());
                let remainder = self.weigh(image);
                let last_remainder = (end == length).then(|| remainder.weighted.clone());
                next = self.orthonormal(remainder, [found, basis.subcols(0, end)])?;
                if let Some(remainder) = last_remainder {
                    coupling = inner(next.plain.as_ref(), remainder.as_ref());
                }
            }
            // The residual of the Ritz vector V y is the next block times the coupling times the tail of y.
            let (mut values, ritz) = decompose(projected.as_ref())?;
            let residuals = inner(coupling.transpose(), ritz.submatrix(length - BLOCK, 0, BLOCK, count));
            if residuals
                .col_iter()
                .zip(&values)
                .all(|(residual, value)| residual.norm_l2() <= TOLERANCE * value)
            {
                combine(basis.as_mut(), ritz.subcols(0, count));
                values.truncate(count);
                return Ok((values, basis.subcols(0, count).to_owned()));
            }
            combine(basis.as_mut(), ritz.subcols(0, kept));
            projected = Mat::from_fn(length, length, |i, j| if i == j && i < kept { values[i] } else { 0.0 });
            first = kept;
        }
        Err(EigenError::NotConverged)
    }

    fn weigh(&self, plain: Mat<f64>) -> Vectors {
        Vectors { weighted: sparse(self.mass, plain.as_ref()), plain }
    }

    /// An orthonormal block that spans the vectors' part orthogonal to `earlier`.
    /// Where they have lost rank, as when the Krylov space closes, new directions fill it up.
    fn orthonormal(&mut self, mut block: Vectors, earlier: [MatRef<f64>; 2]) -> Result<Vectors, EigenError> {
        normalise(&mut block)?;
        for attempt in 0..12 {
            for basis in earlier.iter().filter(|basis| basis.ncols() > 0) {
                subtract(block.plain.as_mut(), *basis, inner(*basis, block.weighted.as_ref()).as_ref());
            }
            block = self.weigh(block.plain);
            // If little cancelled, rounding has left nothing along the earlier vectors either.
            let squares = normalise(&mut block)?;
            let sound = squares.iter().take_while(|&&square| square > 0.25 * squares[0].max(1.0)).count();
            if sound == BLOCK {
                return Ok(block);
            }
            // Magnified rounding errors usually serve as new directions, but exact zeros cannot.
            if attempt % 4 == 3 {
                for column in sound..BLOCK {
                    block.plain.col_as_slice_mut(column).fill_with(|| self.rng.random::<f64>() - 0.5);
                }
                block = self.weigh(block.plain);
                normalise(&mut block)?;
            }
        }
        Err(EigenError::NotConverged)
    }
}

/// X ← X U Λ^(−½), where Xᵀ M X = U Λ Uᵀ. Returns Λ, descending.
fn normalise(block: &mut Vectors) -> Result<Vec<f64>, EigenError> {
    let (squares, axes) = decompose(inner(block.plain.as_ref(), block.weighted.as_ref()).as_ref())?;
    let floor = (1e-14 * squares[0]).max(f64::MIN_POSITIVE);
    let transform = Mat::from_fn(BLOCK, BLOCK, |i, j| axes[(i, j)] / squares[j].max(floor).sqrt());
    combine(block.plain.as_mut(), transform.as_ref());
    combine(block.weighted.as_mut(), transform.as_ref());
    Ok(squares)
}
