//! Kernels that treat each row of a block alike. Each runs over the rows that all its operands have.

use std::f64::consts::{LN_2, LOG2_E};

use crate::Block;
use crate::lane::{Lane, Real, Registers};

/// eˣ = 2ᵏ eʳ with r = x − k ln 2, and eʳ by its Taylor series. NaN passes through; overflow gives ∞.
#[inline(always)]
pub(crate) fn exp<L: Lane>(x: L) -> L {
    // ln 2 in two parts, the first short enough that k times it is exact in either precision.
    const LN_2_HEAD: f64 = 355.0 / 512.0;
    const LN_2_TAIL: f64 = -2.121_944_400_546_905_8e-4;
    const INVERSE_FACTORIALS: [f64; 14] = {
        let (mut terms, mut index) = ([1.0; 14], 1);
        while index < terms.len() {
            terms[index] = terms[index - 1] / index as f64;
            index += 1;
        }
        terms
    };
    let [least, greatest] = L::Real::EXP_RANGE;
    let x = L::constant(greatest).min(L::constant(least).max(x));
    let rounder = L::constant(L::Real::ROUNDER);
    let mut power = x.mul_add(L::constant(LOG2_E), rounder);
    let k = power.sub(rounder);
    let r = x.sub_product(k, L::constant(LN_2_HEAD)).sub_product(k, L::constant(LN_2_TAIL));
    let mut series = L::zeroed();
    for &term in INVERSE_FACTORIALS[..L::Real::EXP_TERMS].iter().rev() {
        series = series.mul_add(r, L::constant(term));
    }
    for value in bytemuck::cast_slice_mut::<L, L::Real>(std::slice::from_mut(&mut power)) {
        *value = value.power_of_two();
    }
    series.mul(power)
}

/// ln(1 + eˣ) = max(x, 0) + 2 artanh(t/(2 + t)) with t = e^−|x|, whose series gains a digit a term.
#[inline(always)]
pub(crate) fn softplus<L: Lane>(x: L) -> L {
    let t = exp(L::zeroed().sub(x).min(x));
    let s = t.div(t.add(L::constant(2.0)));
    let (square, mut series) = (s.mul(s), L::zeroed());
    for term in (0..L::Real::EXP_TERMS + 3).rev() {
        series = series.mul_add(square, L::constant(2.0 / (2 * term + 1) as f64));
    }
    series.mul_add(s, L::zeroed().max(x))
}

/// Defines a method that sets each row `a` of `self` from the same row of other blocks (`rows`), from
/// one number per row (`scalars`) and from one number per lane (`lanes`).
macro_rules! rowwise {
    ($(#[$doc:meta])* $name:ident(rows: $($row:ident)*; scalars: $($scalar:ident)*; lanes: $($lane:ident)*)
        |$a:ident| $value:expr) => {
        $(#[$doc])*
        pub fn $name(&mut self $(, $row: &Self)* $(, $scalar: &[T])* $(, $lane: &[T])*) {
            #[inline(always)]
            fn kernel<L: Lane>(
                block: &mut Block<L::Real> $(, $row: &Block<L::Real>)* $(, $scalar: &[L::Real])* $(, $lane: &[L::Real])*
            ) {
                let length = block.rows() $(.min($row.rows()))* $(.min($scalar.len()))*;
                $(let $lane: L = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&$lane[..block.columns()]));)*
                $(let $row = &$row.lanes::<L>()[..length];)*
                $(let $scalar = &$scalar[..length];)*
                let block = &mut block.lanes_mut::<L>()[..length];
                #[allow(clippy::needless_range_loop)]
                for index in 0..length {
                    let $a = block[index];
                    $(let $row = $row[index];)*
                    $(let $scalar = L::splat($scalar[index]);)*
                    block[index] = $value;
                }
            }
            dispatch!(T, self.width(), kernel(self $(, $row)* $(, $scalar)* $(, $lane)*))
        }
    };
}

impl<T: Real> Block<T> {
    rowwise!(
        /// a ← eᵃ
        exp(rows: ; scalars: ; lanes: ) |a| exp(a)
    );
    rowwise!(
        /// a ← ln(1 + eᵃ)/ln 2
        softplus(rows: ; scalars: ; lanes: ) |a| softplus(a).mul(L::constant(LOG2_E))
    );
    rowwise!(
        /// a ← the derivative of `softplus` at x, given x and the value there
        softplus_slope(rows: value; scalars: ; lanes: )
        |x| exp(x.sub_product(value, L::constant(LN_2))).mul(L::constant(LOG2_E))
    );
    rowwise!(
        /// a ← a b
        multiply(rows: b; scalars: ; lanes: ) |a| a.mul(b)
    );
    rowwise!(
        /// a ← s b, with one s for each row
        assign_scaled(rows: b; scalars: s; lanes: ) |_a| b.mul(s)
    );
    rowwise!(
        /// a ← (b + r) s, with one r and one s for each row
        assign_affine(rows: b; scalars: r s; lanes: ) |_a| b.add(r).mul(s)
    );
    rowwise!(
        /// a ← s a, with one s for each row
        scale_rows(rows: ; scalars: s; lanes: ) |a| a.mul(s)
    );
    rowwise!(
        /// a ← s, with one s for each row
        assign_rows(rows: ; scalars: s; lanes: ) |_a| s
    );
    rowwise!(
        /// a ← a + s, with one s for each row
        shift_rows(rows: ; scalars: s; lanes: ) |a| a.add(s)
    );
    rowwise!(
        /// a ← c a, with one c for each lane
        scale_lanes(rows: ; scalars: ; lanes: c) |a| a.mul(c)
    );
    rowwise!(
        /// a ← a + c b, with one c for each lane
        add_multiple(rows: b; scalars: ; lanes: c) |a| b.mul_add(c, a)
    );
    rowwise!(
        /// a ← c a + b, with one c for each lane
        scale_and_add(rows: b; scalars: ; lanes: c) |a| a.mul_add(c, b)
    );

    rowwise!(
        /// a ← a + s b, with one s for each row
        add_scaled(rows: b; scalars: s; lanes: ) |a| b.mul_add(s, a)
    );
    rowwise!(
        /// a ← a + b c
        add_product(rows: b c; scalars: ; lanes: ) |a| b.mul_add(c, a)
    );
    rowwise!(
        /// a ← 1/(b + r), with one r for each row
        assign_reciprocal(rows: b; scalars: r; lanes: ) |_a| L::constant(1.0).div(b.add(r))
    );

    /// Σ a b in each lane, at the start of the result.
    pub fn dot(&self, other: &Self) -> [f64; 16] {
        #[inline(always)]
        fn kernel<L: Lane>(a: &Block<L::Real>, b: &Block<L::Real>) -> [f64; 16] {
            let length = a.rows().min(b.rows());
            let (a, a_tail) = a.lanes::<L>()[..length].as_chunks::<4>();
            let (b, b_tail) = b.lanes::<L>()[..length].as_chunks::<4>();
            let mut sums = [L::zeroed(); 4];
            for (a, b) in a.iter().zip(b) {
                for part in 0..4 {
                    sums[part] = a[part].mul_add(b[part], sums[part]);
                }
            }
            for (a, b) in a_tail.iter().zip(b_tail) {
                sums[0] = a.mul_add(*b, sums[0]);
            }
            let sum = [sums[0].add(sums[1]).add(sums[2].add(sums[3]))];
            let mut result = [0.0; 16];
            for (to, &from) in result.iter_mut().zip(bytemuck::cast_slice::<L, L::Real>(&sum)) {
                *to = from.into();
            }
            result
        }
        dispatch!(T, self.width(), kernel(self, other))
    }
}
