//! Eight chains' numbers as one value, for kernels that are written outside this crate.

use std::f64::consts::PI;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};

use faer::{MatMut, MatRef};

use crate::lane::{Pair, Portable64};
use crate::{Block, elementwise};

/// One number for each of eight chains. Its arithmetic becomes vector instructions within [`vectorised`](crate::vectorised).
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Pack(pub [f64; Pack::LANES]);

/// ±1/n! for the series of the sine and the cosine.
const ALTERNATING: [f64; 24] = {
    let (mut terms, mut index) = ([1.0; 24], 2);
    while index < terms.len() {
        terms[index] = -terms[index - 2] / (index * (index - 1)) as f64;
        index += 1;
    }
    terms
};

impl Pack {
    /// The number of chains.
    pub const LANES: usize = 8;
    /// Zero in every lane.
    pub const ZERO: Self = Self::splat(0.0);

    /// The same number in every lane.
    #[inline(always)]
    pub const fn splat(value: f64) -> Self {
        Self([value; Self::LANES])
    }

    /// A function of each lane.
    #[inline(always)]
    pub fn map(self, function: impl Fn(f64) -> f64) -> Self {
        self.zip(
            self,
            #[inline(always)]
            |value, _| function(value),
        )
    }

    /// A function of each lane of two packs.
    #[inline(always)]
    pub fn zip(mut self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self {
        for lane in 0..Self::LANES {
            self.0[lane] = function(self.0[lane], other.0[lane]);
        }
        self
    }

    /// eˣ
    #[inline(always)]
    pub fn exp(self) -> Self {
        bytemuck::cast(elementwise::exp::<Pair<Portable64>>(bytemuck::cast(self)))
    }

    /// ln(1 + eˣ)
    #[inline(always)]
    pub fn softplus(self) -> Self {
        bytemuck::cast(elementwise::softplus::<Pair<Portable64>>(bytemuck::cast(self)))
    }

    /// The distance from the nearest whole number, with its sign.
    #[inline(always)]
    pub fn wrapped(self) -> Self {
        const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
        self - (self + ROUNDER - ROUNDER)
    }

    /// The sine and the cosine of 2πx, from the series at half the angle.
    #[inline(always)]
    pub fn sin_cos_of_turns(self) -> (Self, Self) {
        let half = self.wrapped() * PI;
        let (square, mut sin, mut cos) = (half * half, Self::ZERO, Self::ZERO);
        for term in (0..11).rev() {
            (sin, cos) = (sin * square + ALTERNATING[2 * term + 1], cos * square + ALTERNATING[2 * term]);
        }
        let sin = sin * half;
        (sin * cos * 2.0, (cos - sin) * (cos + sin))
    }

    /// Fills a pack from each row of up to eight columns. Spare lanes repeat the last, so they stay harmless.
    pub fn load(packs: &mut [Self], columns: MatRef<'_, f64>) {
        let columns: [_; Self::LANES] =
            std::array::from_fn(|lane| columns.col(lane.min(columns.ncols() - 1)));
        for (row, pack) in packs.iter_mut().enumerate() {
            *pack = Self(std::array::from_fn(|lane| columns[lane][row]));
        }
    }

    /// Writes the leading lanes of each pack to a row.
    pub fn store(packs: &[Self], mut columns: MatMut<'_, f64>) {
        for (row, pack) in packs.iter().enumerate() {
            columns.as_mut().row_mut(row).iter_mut().zip(pack.0).for_each(|(to, from)| *to = from);
        }
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Pack {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, f64::$method)
            }
        }

        impl $operator<f64> for Pack {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(Self::splat(other))
            }
        }
    )*};
}
arithmetic!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Pack {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        self.map(f64::neg)
    }
}

impl AddAssign for Pack {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Pack {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Sum for Pack {
    fn sum<I: Iterator<Item = Self>>(packs: I) -> Self {
        packs.fold(Self::ZERO, Self::add)
    }
}

impl Block<f64> {
    /// The rows of a wide block.
    #[inline(always)]
    pub fn packs(&self) -> &[Pack] {
        bytemuck::cast_slice(self.values())
    }

    /// The rows of a wide block.
    #[inline(always)]
    pub fn packs_mut(&mut self) -> &mut [Pack] {
        bytemuck::cast_slice_mut(self.values_mut())
    }
}
