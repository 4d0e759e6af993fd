//! The vector types behind a block, and the arithmetic that kernels may use on them.
//!
//! The x86 types are only ever instantiated by `dispatch!`, after it has seen their instruction set.
#![allow(unsafe_code)]

use std::ops::{Add, Div, Mul, Neg, Sub};

use bytemuck::{Pod, Zeroable};
#[cfg(target_arch = "x86_64")]
use pulp::Simd;

/// A precision in which kernels run: `f64`, or `f32` where an approximation will do.
pub trait Real:
    Registers
    + Pod
    + Send
    + Sync
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + Into<f64>
{
    /// The nearest value in this precision.
    fn from_f64(value: f64) -> Self;
}

impl Real for f64 {
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value
    }
}

impl Real for f32 {
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as f32
    }
}

/// The register types of a precision, and what `exp` must know of its bits.
pub trait Registers: Sized {
    type Portable: Lane<Real = Self>;
    #[cfg(target_arch = "x86_64")]
    type Avx2: Lane<Real = Self>;
    #[cfg(target_arch = "x86_64")]
    type Avx512: Lane<Real = Self>;
    /// Adding this rounds to an integer, and leaves that integer's biased exponent in the low bits.
    const ROUNDER: f64;
    /// Arguments of `exp` beyond which it underflows and overflows.
    const EXP_RANGE: [f64; 2];
    /// Terms of the series for `exp` on ±ln 2/2 that reach this precision.
    const EXP_TERMS: usize;
    /// 2ᵏ from k + `ROUNDER`.
    fn power_of_two(self) -> Self;
}

macro_rules! registers {
    ($real:ty, $mantissa:expr, $bias:expr, $range:expr, $terms:expr, $portable:ty, $avx2:ty, $avx512:ty) => {
        impl Registers for $real {
            type Portable = $portable;
            #[cfg(target_arch = "x86_64")]
            type Avx2 = $avx2;
            #[cfg(target_arch = "x86_64")]
            type Avx512 = $avx512;
            const ROUNDER: f64 = 1.5 * (1u64 << $mantissa) as f64 + $bias;
            const EXP_RANGE: [f64; 2] = $range;
            const EXP_TERMS: usize = $terms;
            #[inline(always)]
            fn power_of_two(self) -> Self {
                Self::from_bits(self.to_bits() << $mantissa)
            }
        }
    };
}
registers!(f64, 52, 1023.0, [-708.0, 710.0], 14, Portable64, Avx2F64, Avx512F64);
registers!(f32, 23, 127.0, [-87.0, 89.0], 8, Portable32, Avx2F32, Avx512F32);

/// One value for each chain of a block.
pub trait Lane: Pod {
    type Real: Real;
    /// Whether a value takes two registers, which halves the number that a kernel can hold.
    const PAIRED: bool = false;
    fn splat(value: Self::Real) -> Self;
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn div(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn sqrt(self) -> Self;
    /// self · factor + addend
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// self − a · b
    fn sub_product(self, a: Self, b: Self) -> Self;

    #[inline(always)]
    fn constant(value: f64) -> Self {
        Self::splat(Self::Real::from_f64(value))
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pair<L>(L, L);

// SAFETY: two fields of one plain type leave no padding.
unsafe impl<L: Pod> Zeroable for Pair<L> {}
// SAFETY: as above.
unsafe impl<L: Pod> Pod for Pair<L> {}

macro_rules! on_both_halves {
    ($($name:ident($($other:ident),*)),*) => {$(
        #[inline(always)]
        fn $name(self $(, $other: Self)*) -> Self {
            Self(self.0.$name($($other.0),*), self.1.$name($($other.1),*))
        }
    )*};
}

impl<L: Lane> Lane for Pair<L> {
    type Real = L::Real;
    const PAIRED: bool = true;
    #[inline(always)]
    fn splat(value: L::Real) -> Self {
        Self(L::splat(value), L::splat(value))
    }
    on_both_halves!(add(b), sub(b), mul(b), div(b), max(b), min(b), sqrt(), mul_add(b, c), sub_product(b, c));
}

macro_rules! plain_wrapper {
    ($name:ident, $inner:ty) => {
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name($inner);
        // SAFETY: a transparent wrapper of plain floats.
        unsafe impl Zeroable for $name {}
        // SAFETY: as above.
        unsafe impl Pod for $name {}
    };
}

macro_rules! on_each_element {
    ($($name:ident($a:ident $(, $other:ident)*) = $value:expr;)*) => {$(
        #[inline(always)]
        fn $name(mut self $(, $other: Self)*) -> Self {
            for index in 0..self.0.len() {
                let ($a, $($other,)*) = (self.0[index], $($other.0[index],)*);
                self.0[index] = $value;
            }
            self
        }
    )*};
}

macro_rules! portable_lane {
    ($name:ident, $real:ty, $count:expr) => {
        plain_wrapper!($name, [$real; $count]);
        impl Lane for $name {
            type Real = $real;
            #[inline(always)]
            fn splat(value: $real) -> Self {
                Self([value; $count])
            }
            on_each_element! {
                add(a, b) = a + b;
                sub(a, b) = a - b;
                mul(a, b) = a * b;
                div(a, b) = a / b;
                max(a, b) = if a > b { a } else { b };
                min(a, b) = if a < b { a } else { b };
                sqrt(a) = a.sqrt();
                mul_add(a, b, c) = a * b + c;
                sub_product(a, b, c) = a - b * c;
            }
        }
    };
}
portable_lane!(Portable64, f64, 4);
portable_lane!(Portable32, f32, 8);

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn avx2() -> pulp::x86::V3 {
    // SAFETY: reached only through `dispatch!`, which has checked the processor.
    unsafe { pulp::x86::V3::new_unchecked() }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn avx512() -> pulp::x86::V4 {
    // SAFETY: reached only through `dispatch!`, which has checked the processor.
    unsafe { pulp::x86::V4::new_unchecked() }
}

#[cfg(target_arch = "x86_64")]
macro_rules! x86_lane {
    ($name:ident, $token:ident, f64, $register:ty) => {
        x86_lane!($name, $token, f64, $register, splat_f64s, negate_mul_add_f64s, add(b) add_f64s, sub(b) sub_f64s,
            mul(b) mul_f64s, div(b) div_f64s, max(b) max_f64s, min(b) min_f64s, sqrt() sqrt_f64s,
            mul_add(b, c) mul_add_f64s);
    };
    ($name:ident, $token:ident, f32, $register:ty) => {
        x86_lane!($name, $token, f32, $register, splat_f32s, negate_mul_add_f32s, add(b) add_f32s, sub(b) sub_f32s,
            mul(b) mul_f32s, div(b) div_f32s, max(b) max_f32s, min(b) min_f32s, sqrt() sqrt_f32s,
            mul_add(b, c) mul_add_f32s);
    };
    ($name:ident, $token:ident, $real:ty, $register:ty, $splat:ident, $negate_mul_add:ident,
        $($method:ident($($other:ident),*) $instruction:ident),*) => {
        plain_wrapper!($name, $register);
        impl Lane for $name {
            type Real = $real;
            #[inline(always)]
            fn splat(value: $real) -> Self {
                Self($token().$splat(value))
            }
            #[inline(always)]
            fn sub_product(self, a: Self, b: Self) -> Self {
                Self($token().$negate_mul_add(a.0, b.0, self.0))
            }
            $(
                #[inline(always)]
                fn $method(self $(, $other: Self)*) -> Self {
                    Self($token().$instruction(self.0 $(, $other.0)*))
                }
            )*
        }
    };
}
#[cfg(target_arch = "x86_64")]
x86_lane!(Avx2F64, avx2, f64, pulp::f64x4);
#[cfg(target_arch = "x86_64")]
x86_lane!(Avx2F32, avx2, f32, pulp::f32x8);
#[cfg(target_arch = "x86_64")]
x86_lane!(Avx512F64, avx512, f64, pulp::f64x8);
#[cfg(target_arch = "x86_64")]
x86_lane!(Avx512F32, avx512, f32, pulp::f32x16);
