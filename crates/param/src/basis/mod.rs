//! The functions in which the latent field is expanded.

mod sampled;
mod waves;

use std::sync::Arc;

use driftwell_fem::{Boundary, EigenError, Locator, Mesh, Point, Rule, Space, eigenpairs};
use faer::{Col, ColRef, Mat};

pub use sampled::Sampled;
pub use waves::Waves;

/// Eigenvalues this close are one repeated eigenvalue, up to rounding.
const EXACT_TIE: f64 = 1e-9;

#[derive(Clone)]
enum Form {
    Waves(Waves),
    Numerical { space: Arc<Space>, locator: Arc<Locator>, values: Arc<Mat<f64>> },
    Regions { locator: Arc<Locator>, of_cell: Arc<Vec<u32>> },
    Blocks { bounds: [Point; 2], counts: Vec<usize> },
}

/// Laplacian eigenfunctions of mean square one, or the indicators of pieces of the domain.
#[derive(Clone)]
pub struct Basis {
    form: Form,
    modes: usize,
    /// All that were computed, which is more than are in use. None for pieces.
    eigenvalues: Vec<f64>,
    /// Whether each eigenvalue repeats the one before it.
    repeats: Vec<bool>,
}

impl Basis {
    /// The lowest `modes` of a box, and any more that the last eigenvalue has.
    pub fn waves(size: &[f64], boundary: Boundary, modes: usize) -> Self {
        let (waves, eigenvalues) = Waves::lowest(size, boundary, modes + 1);
        Self::spectral(Form::Waves(waves), eigenvalues, |_| EXACT_TIE).leading(modes)
    }

    /// The lowest `modes` on a mesh, and any more that the last eigenvalue has.
    pub fn numerical(space: Arc<Space>, boundary: Boundary, modes: usize) -> Result<Self, EigenError> {
        let mesh = space.mesh();
        // Room to see the end of a cluster: on a ball they are about ∛(36 modes) long.
        let spare = if mesh.dimension() == 3 { 4 + (36.0 * modes as f64).cbrt() as usize } else { 6 };
        let mut pairs = eigenpairs(&space, boundary, modes + spare)?;
        fix_clusters(&pairs.values, &mut pairs.vectors);
        let (spacing, order) = (mesh.spacing(), space.element().order() as i32);
        // A mesh splits a repeated eigenvalue by a share of its own error, which is of order (kh)^2p.
        let share = if mesh.kind().is_simplex() { 2e-4 } else { 4e-4 };
        let splitting =
            |eigenvalue: f64| (share * (eigenvalue * spacing * spacing).powi(order)).clamp(1e-7, 6e-3);
        let locator = Arc::new(Locator::new(mesh.clone()));
        let form = Form::Numerical { space, locator, values: Arc::new(pairs.vectors) };
        Ok(Self::spectral(form, pairs.values, splitting).leading(modes))
    }

    /// Eigenfunctions that were computed before, from their values at the nodes of a space.
    pub fn tabulated(space: Arc<Space>, values: Mat<f64>, eigenvalues: Vec<f64>) -> Self {
        let locator = Arc::new(Locator::new(space.mesh().clone()));
        Self::spectral(Form::Numerical { space, locator, values: Arc::new(values) }, eigenvalues, |_| 0.0)
    }

    /// The space on which the functions were computed, if they were.
    pub fn space(&self) -> Option<&Arc<Space>> {
        if let Form::Numerical { space, .. } = &self.form { Some(space) } else { None }
    }

    /// One function for each of `count` regions, given the region of each cell.
    pub fn regions(mesh: Arc<Mesh>, of_cell: Vec<u32>, count: usize) -> Self {
        Self::piecewise(
            Form::Regions { locator: Arc::new(Locator::new(mesh)), of_cell: Arc::new(of_cell) },
            count,
        )
    }

    /// One function for each block of a grid over a bounding box, x running fastest.
    pub fn blocks(bounds: [Point; 2], counts: &[usize]) -> Self {
        Self::piecewise(Form::Blocks { bounds, counts: counts.to_vec() }, counts.iter().product())
    }

    fn piecewise(form: Form, modes: usize) -> Self {
        Self { form, modes, eigenvalues: Vec::new(), repeats: Vec::new() }
    }

    fn spectral(form: Form, eigenvalues: Vec<f64>, tolerance: impl Fn(f64) -> f64) -> Self {
        let zero = EXACT_TIE * eigenvalues[eigenvalues.len() - 1];
        let eigenvalues: Vec<_> =
            eigenvalues.into_iter().map(|value| if value < zero / 1e3 { 0.0 } else { value }).collect();
        let ties = eigenvalues.windows(2).map(|pair| pair[1] - pair[0] <= tolerance(pair[1]) * pair[1]);
        Self {
            form,
            modes: eigenvalues.len(),
            repeats: [false].into_iter().chain(ties).collect(),
            eigenvalues,
        }
    }

    /// The first `modes`, raised to the end of a repeated eigenvalue. Pieces cannot be cut.
    pub fn leading(&self, modes: usize) -> Self {
        if self.is_piecewise() {
            return self.clone();
        }
        let modes = modes.min(self.modes);
        // A run of close eigenvalues with no end in sight is a dense spectrum, and no repeated eigenvalue.
        let rest = self.repeats[modes..].iter().position(|repeats| !repeats).unwrap_or(0);
        Self { modes: modes + rest, ..self.clone() }
    }

    /// The number of functions.
    pub fn modes(&self) -> usize {
        self.modes
    }

    /// Whether the functions are indicators.
    pub fn is_piecewise(&self) -> bool {
        self.eigenvalues.is_empty()
    }

    /// The eigenvalues of −Δ, ascending. Pieces have none.
    pub fn eigenvalues(&self) -> &[f64] {
        &self.eigenvalues[..self.modes.min(self.eigenvalues.len())]
    }

    /// The least eigenvalue above zero.
    pub fn fundamental(&self) -> Option<f64> {
        self.eigenvalues.iter().copied().find(|&value| value > 0.0)
    }

    /// The prior sd of each mode, over the scale: (λₖ/λ₁)^(−s/2), or (1 + λₖ/λ₁)^(−s/2) for modes that
    /// include the constant, or 1 for pieces.
    pub fn spectrum(&self, smoothness: f64) -> Vec<f64> {
        let Some(fundamental) = self.fundamental() else { return vec![1.0; self.modes] };
        let offset = f64::from(self.eigenvalues[0] == 0.0);
        self.eigenvalues()
            .iter()
            .map(|value| (offset + value / fundamental).powf(-smoothness / 2.0))
            .collect()
    }

    /// The modes of a field that has the modes `theta` in an `old` basis of the same domain. Closed forms agree
    /// in their leading modes, and computed ones need not.
    pub fn project(&self, old: &Self, theta: &[f64]) -> Vec<f64> {
        let (
            Form::Numerical { space, values, .. },
            Form::Numerical { space: old_space, locator, values: old_values },
        ) = (&self.form, &old.form)
        else {
            return theta.iter().copied().chain(std::iter::repeat(0.0)).take(self.modes).collect();
        };
        let nodal: Vec<_> =
            (old_values.subcols(0, theta.len()) * ColRef::from_slice(theta)).iter().copied().collect();
        let field: Vec<_> =
            locator.locate_all(space.points()).iter().map(|at| old_space.value(at, &nodal)).collect();
        let mass = space.mass(&space.quadrature(&Rule::gauss(space.element())), |_| 1.0);
        let weighted = Col::from_iter(
            mass.outer_iterator().map(|row| row.iter().map(|(node, entry)| entry * field[node]).sum::<f64>()),
        );
        (values.subcols(0, self.modes).transpose() * weighted / space.mesh().measure())
            .iter()
            .copied()
            .collect()
    }

    /// The piece that holds each point. Eigenfunctions have one piece.
    pub fn pieces(&self, points: &[Point]) -> Vec<u32> {
        match self.is_piecewise().then(|| self.sample(points)) {
            Some(Sampled::Pieces(pieces, _)) => pieces,
            _ => vec![0; points.len()],
        }
    }

    /// The most half waves that a mode of a box has along each axis.
    pub fn half_waves(&self) -> Option<[usize; 3]> {
        let Form::Waves(waves) = &self.form else { return None };
        let numbers = &waves.numbers[..self.modes];
        Some([0, 1, 2].map(|axis| numbers.iter().map(|numbers| numbers[axis]).max().unwrap_or(0)))
    }

    /// The functions at some points of the domain.
    pub fn sample(&self, points: &[Point]) -> Sampled {
        match &self.form {
            Form::Waves(waves) => Sampled::Waves(
                Waves { numbers: waves.numbers[..self.modes].to_vec(), ..waves.clone() },
                points.to_vec(),
            ),
            Form::Numerical { space, locator, values } => {
                let interpolation =
                    (points != space.points()).then(|| space.interpolation(&locator.locate_all(points)));
                Sampled::Table { values: values.clone(), modes: self.modes, interpolation }
            }
            Form::Regions { locator, of_cell } => Sampled::Pieces(
                locator.locate_all(points).iter().map(|location| of_cell[location.cell as usize]).collect(),
                self.modes,
            ),
            Form::Blocks { bounds: [low, high], counts } => {
                let block = |point: &Point| {
                    counts.iter().enumerate().rev().fold(0, |block, (axis, &count)| {
                        let share = (point[axis] - low[axis]) / (high[axis] - low[axis]);
                        block * count + ((share * count as f64) as usize).min(count - 1)
                    })
                };
                Sampled::Pieces(points.iter().map(|point| block(point) as u32).collect(), self.modes)
            }
        }
    }
}

/// Turns the vectors of each exactly repeated eigenvalue so that their products with fixed, irregular
/// weights form a triangle with a positive diagonal. Rounding would otherwise choose among them.
fn fix_clusters(eigenvalues: &[f64], vectors: &mut Mat<f64>) {
    let mut first = 0;
    for cluster in eigenvalues.chunk_by(|a, b| b - a <= EXACT_TIE * eigenvalues[eigenvalues.len() - 1]) {
        let count = cluster.len();
        let weights = Mat::from_fn(vectors.nrows(), count, |node, k| {
            ((node + 1) as f64 * (k as f64 + 2.0).sqrt() * 1e3).sin().powi(3)
        });
        let qr = (vectors.subcols(first, count).transpose() * weights).qr();
        let (q, r) = (qr.compute_thin_Q(), qr.thin_R());
        let turned =
            vectors.subcols(first, count) * Mat::from_fn(count, count, |i, j| q[(i, j)] * r[(j, j)].signum());
        vectors.subcols_mut(first, count).copy_from(turned);
        first += count;
    }
}
