//! The lowest eigenpairs of the Laplacian: K v = λ M v.
//!
//! Both solvers find the greatest eigenvalues θ = 1/(λ + σ) of (K + σM)⁻¹M, whose accuracy does not
//! suffer from the tiny cells of a graded mesh.

mod dense;
mod lanczos;
mod products;

use faer::{Mat, MatRef};

use crate::point::distance;
use crate::rule::Rule;
use crate::space::{Matrix, Space, submatrix};

/// The most numbers that the eigenvectors may hold: 4 GB, with twice that or more to work in.
const MOST_ENTRIES: usize = 500_000_000;

/// The condition on the whole boundary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Boundary {
    /// The function is zero.
    Dirichlet,
    /// Its normal derivative is zero.
    Neumann,
}

/// Eigenvalues of −Δ with their eigenfunctions.
#[derive(Clone, Debug)]
pub struct Eigenpairs {
    /// Ascending, and repeated by multiplicity.
    pub values: Vec<f64>,
    /// One column of nodal values for each. The functions are orthogonal, with a mean square of one over
    /// the domain. Each is positive at the first node where it reaches about half of its greatest magnitude.
    pub vectors: Mat<f64>,
}

/// Why the eigenpairs could not be found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EigenError {
    /// The space has fewer dimensions than there are modes to find.
    #[error(
        "{count} modes were asked for, but the mesh has only {unknowns} unknowns; refine it or ask for fewer"
    )]
    TooFewUnknowns {
        /// The number of modes asked for.
        count: usize,
        /// The nodes that the boundary condition leaves free.
        unknowns: usize,
    },
    /// The modes would exhaust the memory.
    #[error(
        "{count} modes on {unknowns} unknowns need too much memory; ask for fewer modes or a coarser mesh"
    )]
    TooLarge {
        /// The number of modes asked for.
        count: usize,
        /// The nodes that the boundary condition leaves free.
        unknowns: usize,
    },
    /// The stiffness matrix could not be factorised.
    #[error("the Laplacian is singular to rounding on this mesh; remove its thinnest cells")]
    Singular,
    /// The iteration did not settle.
    #[error("the Laplacian's eigenvalues did not converge, as on a very thin domain; use another basis")]
    NotConverged,
}

/// The `count` lowest eigenpairs of −Δ. They do not depend on the number of threads.
pub fn eigenpairs(space: &Space, boundary: Boundary, count: usize) -> Result<Eigenpairs, EigenError> {
    let is_free = |node: &u32| boundary == Boundary::Neumann || !space.is_boundary()[*node as usize];
    let free: Vec<u32> = (0..space.node_count() as u32).filter(is_free).collect();
    let unknowns = free.len();
    if count > unknowns {
        return Err(EigenError::TooFewUnknowns { count, unknowns });
    }
    if count * unknowns > MOST_ENTRIES {
        return Err(EigenError::TooLarge { count, unknowns });
    }
    if count == 0 {
        return Ok(Eigenpairs { values: Vec::new(), vectors: Mat::zeros(space.node_count(), 0) });
    }
    // Dividing by the measure makes a unit vector one of mean square one.
    let (rule, measure) = (Rule::gauss(space.element()), space.mesh().measure());
    let mass = submatrix(&space.mass(&space.quadrature(&rule), |_| 1.0 / measure), &free);
    // The shift makes Neumann's operator definite. It is about as large as the first eigenvalue above zero.
    let [low, high] = space.mesh().bounds();
    let shift = if boundary == Boundary::Neumann { 10.0 / distance(&low, &high).powi(2) } else { 0.0 };
    let mut shifted = submatrix(&space.stiffness(&rule), &free);
    shifted.data_mut().iter_mut().zip(mass.data()).for_each(|(k, m)| *k = *k / measure + shift * m);

    let found = match lanczos::has_room(unknowns, count) {
        true => lanczos::lowest(&shifted, &mass, count)?,
        false => dense::lowest(&shifted, &mass, count)?,
    };
    let squares = quadratic_forms(&mass, found.as_ref());
    let energies = quadratic_forms(&shifted, found.as_ref());
    let value = |mode: usize| (energies[mode] / squares[mode] - shift).max(0.0);
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by(|&a, &b| value(a).total_cmp(&value(b)));
    let mut vectors = Mat::zeros(space.node_count(), count);
    for (column, &mode) in order.iter().enumerate() {
        let (from, to) = (found.col_as_slice(mode), vectors.col_as_slice_mut(column));
        let factor = leading_sign(from) / squares[mode].sqrt();
        free.iter().zip(from).for_each(|(&node, value)| to[node as usize] = factor * value);
    }
    Ok(Eigenpairs { values: order.into_iter().map(value).collect(), vectors })
}

/// vᵀ A v for each column v.
fn quadratic_forms(matrix: &Matrix, vectors: MatRef<f64>) -> Vec<f64> {
    let mut forms = Vec::with_capacity(vectors.ncols());
    for first in (0..vectors.ncols()).step_by(products::BLOCK) {
        let block = vectors.subcols(first, products::BLOCK.min(vectors.ncols() - first));
        let images = products::sparse(matrix, block);
        forms.extend(
            block.col_iter().zip(images.col_iter()).map(|(vector, image)| vector.transpose() * image),
        );
    }
    forms
}

fn leading_sign(vector: &[f64]) -> f64 {
    // Sines on a regular grid take exactly half of their peak, and then rounding would pick the node.
    let threshold = 0.47 * vector.iter().fold(0.0, |peak, value| value.abs().max(peak));
    vector.iter().find(|value| value.abs() >= threshold).map_or(1.0, |value| value.signum())
}
