//! Fourier modes of the unit torus in real form: products of 1, √2 cos 2πkx and √2 sin 2πkx along each axis.
//!
//! A stream function ψ is a square array of their coefficients, with y running fastest. The velocity is (∂ψ/∂y, −∂ψ/∂x).

use std::f64::consts::{SQRT_2, TAU};

use driftwell_lanes::Pack;

/// 2πk for the function at an index.
#[inline(always)]
pub(super) fn frequency(index: usize) -> f64 {
    TAU * index.div_ceil(2) as f64
}

pub(super) fn value(index: usize, x: f64) -> f64 {
    match index {
        0 => 1.0,
        _ if index % 2 == 1 => SQRT_2 * (frequency(index) * x).cos(),
        _ => SQRT_2 * (frequency(index) * x).sin(),
    }
}

/// The derivative of a function is a multiple of another: that one's index, and the factor.
pub(super) fn derivative(index: usize) -> (usize, f64) {
    if index % 2 == 1 { (index + 1, -frequency(index)) } else { (index.saturating_sub(1), frequency(index)) }
}

/// The indices of the `count` longest waves that move anything, and of any more as long as the last.
pub(super) fn longest(count: usize) -> Vec<[usize; 2]> {
    let side = 2 * count.isqrt() + 3;
    let square = |pair: &[usize; 2]| pair[0].div_ceil(2).pow(2) + pair[1].div_ceil(2).pow(2);
    let mut pairs: Vec<_> = (1..side * side).map(|place| [place / side, place % side]).collect();
    pairs.sort_by_key(square);
    let last = square(&pairs[count - 1]);
    pairs.retain(|pair| square(pair) <= last);
    pairs
}

/// 2π|k|
pub(super) fn wavenumber([i, j]: [usize; 2]) -> f64 {
    frequency(i).hypot(frequency(j))
}

/// Each function and its derivative, along x and along y, at a tracer.
pub(super) struct Factors([Vec<[Pack; 2]>; 2]);

impl Factors {
    pub fn new(side: usize) -> Self {
        Self([(); 2].map(|()| vec![[Pack::splat(1.0), Pack::ZERO]; side]))
    }

    #[inline(always)]
    pub fn move_to(&mut self, point: [Pack; 2]) {
        for (factors, x) in self.0.iter_mut().zip(point) {
            let (turn_sin, turn_cos) = x.sin_cos_of_turns();
            let (mut sin, mut cos) = (Pack::ZERO, Pack::splat(SQRT_2));
            for (k, pair) in factors[1..].as_chunks_mut().0.iter_mut().enumerate() {
                (sin, cos) = (sin * turn_cos + cos * turn_sin, cos * turn_cos - sin * turn_sin);
                let rate = TAU * (k + 1) as f64;
                *pair = [[cos, sin * -rate], [sin, cos * rate]];
            }
        }
    }

    #[inline(always)]
    pub fn velocity(&self, stream: &[Pack]) -> [Pack; 2] {
        let ([across, up], mut velocity) = (&self.0, [Pack::ZERO; 2]);
        for (row, [x, dx]) in stream.chunks_exact(up.len()).zip(across) {
            let (mut plain, mut sloped) = (Pack::ZERO, Pack::ZERO);
            for (&coefficient, &[y, dy]) in row.iter().zip(up) {
                plain += coefficient * y;
                sloped += coefficient * dy;
            }
            velocity = [velocity[0] + *x * sloped, velocity[1] - *dx * plain];
        }
        velocity
    }

    /// The adjoint of `velocity` for the slopes [u, v]: adds to those of the stream function, and gives the point's.
    #[inline(always)]
    pub fn pull_back(&self, stream: &[Pack], [u, v]: [Pack; 2], slopes: &mut [Pack]) -> [Pack; 2] {
        let [across, up] = &self.0;
        let (mut xx, mut xy, mut yy) = (Pack::ZERO, Pack::ZERO, Pack::ZERO);
        for (i, ((row, slopes), &[x, dx])) in
            stream.chunks_exact(up.len()).zip(slopes.chunks_exact_mut(up.len())).zip(across).enumerate()
        {
            let (mut plain, mut sloped, mut bent, of_u, of_v) =
                (Pack::ZERO, Pack::ZERO, Pack::ZERO, u * x, v * dx);
            for (j, ((&coefficient, slope), &[y, dy])) in row.iter().zip(slopes).zip(up).enumerate() {
                let term = coefficient * y;
                plain += term;
                bent -= term * frequency(j).powi(2);
                sloped += coefficient * dy;
                *slope += of_u * dy - of_v * y;
            }
            (xx, xy, yy) = (xx - x * plain * frequency(i).powi(2), xy + dx * sloped, yy + x * bent);
        }
        [u * xy - v * xx, u * yy - v * xy]
    }
}
