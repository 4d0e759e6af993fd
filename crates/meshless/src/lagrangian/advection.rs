//! The nonlinear term of Navier–Stokes for the stream function, pseudo-spectrally, and its adjoint.
//!
//! With λ = 4π²|k|², λ ∂ψ/∂t gains −(∂xx − ∂yy)(uv) − ∂xy(v² − u²). A grid of 3K + 1 points leaves the products no
//! aliases. At the resolutions that can be sampled, a small matrix along each axis is the fastest transform.

use driftwell_lanes::{Block, Linear, Matrix, vectorised};
use faer::Mat;

use super::waves::{derivative, frequency, value, wavenumber};
use crate::packed::block;

pub(super) struct Advection {
    /// From coefficients to the grid, an axis at a time.
    synthesis: [Linear<f64>; 2],
    /// From ψ to the coefficients of u and of v.
    velocities: [Linear<f64>; 2],
    /// From the sums of uv and of v² − u² against each mode to ∂ψ/∂t.
    rates: [Linear<f64>; 2],
}

pub(super) struct Grids {
    spectrum: Block<f64>,
    halfway: Block<f64>,
    velocities: [Block<f64>; 2],
    products: [Block<f64>; 2],
}

impl Advection {
    pub fn new(side: usize) -> Self {
        let points = 3 * (side / 2) + 1;
        let table = Mat::from_fn(points, side, |point, index| value(index, point as f64 / points as f64));
        // A map in which each coefficient is a multiple of one other.
        let map = |entry: &dyn Fn(usize, usize) -> ([usize; 2], f64)| {
            let entries = (0..side * side).map(|place| entry(place / side, place % side));
            let (sources, factors) = entries.map(|([i, j], factor)| ((i * side + j) as u32, factor)).unzip();
            Linear::sparse(&Matrix::new(
                (side * side, side * side),
                (0..=side * side).collect(),
                sources,
                factors,
            ))
        };
        let inverse =
            |i: usize, j: usize| if i + j == 0 { 0.0 } else { (wavenumber([i, j]) * points as f64).powi(-2) };
        Self {
            synthesis: [side, points].map(|others| Linear::along_axis(table.as_ref(), others)),
            velocities: [
                map(&|i, j| ([i, derivative(j).0], -derivative(j).1)),
                map(&|i, j| ([derivative(i).0, j], derivative(i).1)),
            ],
            rates: [
                map(&|i, j| ([i, j], (frequency(i).powi(2) - frequency(j).powi(2)) * inverse(i, j))),
                map(&|i, j| {
                    ([derivative(i).0, derivative(j).0], -derivative(i).1 * derivative(j).1 * inverse(i, j))
                }),
            ],
        }
    }

    pub fn grids(&self) -> Grids {
        let [first, second] = &self.synthesis;
        let [velocities, products] = [(); 2].map(|()| [(); 2].map(|()| block(second.rows())));
        Grids { spectrum: block(first.columns()), halfway: block(first.rows()), velocities, products }
    }

    /// Multiply-adds in one of the four transforms.
    pub fn work(&self) -> usize {
        self.synthesis.iter().map(Linear::multiply_adds).sum()
    }

    fn fill_velocities(&self, grids: &mut Grids, state: &Block<f64>) {
        for (map, grid) in self.velocities.iter().zip(&mut grids.velocities) {
            map.apply(state, &mut grids.spectrum);
            self.synthesis[0].apply(&grids.spectrum, &mut grids.halfway);
            self.synthesis[1].apply(&grids.halfway, grid);
        }
    }

    fn analyse(&self, grids: &mut Grids, product: usize) {
        self.synthesis[1].apply_transposed(&grids.products[product], &mut grids.halfway);
        self.synthesis[0].apply_transposed(&grids.halfway, &mut grids.spectrum);
    }

    pub fn add_rate(&self, grids: &mut Grids, state: &Block<f64>, rate: &mut Block<f64>) {
        self.fill_velocities(grids, state);
        let ([u, v], [shear, strain]) = (&grids.velocities, &mut grids.products);
        vectorised(
            #[inline(always)]
            || {
                for (((&u, &v), shear), strain) in
                    u.packs().iter().zip(v.packs()).zip(shear.packs_mut()).zip(strain.packs_mut())
                {
                    (*shear, *strain) = (u * v, v * v - u * u);
                }
            },
        );
        for (product, map) in self.rates.iter().enumerate() {
            self.analyse(grids, product);
            map.add(&grids.spectrum, rate);
        }
    }

    pub fn pull_back(
        &self,
        grids: &mut Grids,
        state: &Block<f64>,
        of_rate: &Block<f64>,
        of_state: &mut Block<f64>,
    ) {
        self.fill_velocities(grids, state);
        for (map, grid) in self.rates.iter().zip(&mut grids.products) {
            map.apply_transposed(of_rate, &mut grids.spectrum);
            self.synthesis[0].apply(&grids.spectrum, &mut grids.halfway);
            self.synthesis[1].apply(&grids.halfway, grid);
        }
        let ([u, v], [shear, strain]) = (&grids.velocities, &mut grids.products);
        vectorised(
            #[inline(always)]
            || {
                for (((&u, &v), shear), strain) in
                    u.packs().iter().zip(v.packs()).zip(shear.packs_mut()).zip(strain.packs_mut())
                {
                    (*shear, *strain) = (*shear * v - *strain * u * 2.0, *shear * u + *strain * v * 2.0);
                }
            },
        );
        for (product, map) in self.velocities.iter().enumerate() {
            self.analyse(grids, product);
            map.add_transposed(&grids.spectrum, of_state);
        }
    }
}
