//! Triangular solves, for entries that are one number per lane or one number for all.

use super::symbolic::Symbolic;
use crate::lane::Lane;

/// Columns of a panel whose unknowns stay in registers together.
const STRIP: usize = 4;

macro_rules! with_strip_width {
    ($width:expr, $kernel:ident($($argument:expr),*)) => {
        match $width {
            1 => $kernel::<L, E, 1>($($argument),*),
            2 => $kernel::<L, E, 2>($($argument),*),
            3 => $kernel::<L, E, 3>($($argument),*),
            _ => $kernel::<L, E, STRIP>($($argument),*),
        }
    };
}

/// The part of a supernode that one pass covers.
struct Strip<'a, E> {
    panel: &'a [E],
    rows: &'a [u32],
    first: usize,
    width: usize,
    column: usize,
}

/// x ← (L Lᵀ)⁻¹ x
#[inline(always)]
pub(super) fn solve<L: Lane, E: Copy>(
    symbolic: &Symbolic,
    entries: &[E],
    x: &mut [L],
    load: impl Fn(E) -> L + Copy,
) {
    for node in &symbolic.supernodes {
        let (panel, rows) = (&entries[node.entries()], symbolic.rows_below(node));
        for strip in 0..node.width.div_ceil(STRIP) {
            let strip = Strip { panel, rows, first: node.first, width: node.width, column: strip * STRIP };
            with_strip_width!(node.width - strip.column, forward(strip, x, load));
        }
    }
    for node in symbolic.supernodes.iter().rev() {
        let (panel, rows) = (&entries[node.entries()], symbolic.rows_below(node));
        for strip in (0..node.width.div_ceil(STRIP)).rev() {
            let strip = Strip { panel, rows, first: node.first, width: node.width, column: strip * STRIP };
            with_strip_width!(node.width - strip.column, backward(strip, x, load));
        }
    }
}

#[inline(always)]
fn entries_at<E, const N: usize>(panel: &[E], start: usize) -> &[E; N] {
    panel[start..start + N].try_into().expect("a slice of that length")
}

/// xⱼ ← (xⱼ − Σₖ Lⱼₖ xₖ)/Lⱼⱼ over k < j in the strip, then xᵢ −= Σⱼ Lᵢⱼ xⱼ for each row i beneath it.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
fn forward<L: Lane, E: Copy, const N: usize>(strip: Strip<'_, E>, x: &mut [L], load: impl Fn(E) -> L) {
    let Strip { panel, rows, first, width, column } = strip;
    let mut own: [L; N] = *entries_at(x, first + column);
    for j in 0..N {
        let entries: &[E; N] = entries_at(panel, (column + j) * width + column);
        for k in 0..j {
            own[j] = own[j].sub_product(load(entries[k]), own[k]);
        }
        own[j] = own[j].mul(load(entries[j]));
    }
    x[first + column..][..N].copy_from_slice(&own);
    let mut start = (column + N) * width + column;
    macro_rules! eliminate {
        ($row:expr) => {
            let (entries, target): (&[E; N], _) = (entries_at(panel, start), &mut x[$row]);
            for j in 0..N {
                *target = target.sub_product(load(entries[j]), own[j]);
            }
            start += width;
        };
    }
    for row in first + column + N..first + width {
        eliminate!(row);
    }
    for &row in rows {
        eliminate!(row as usize);
    }
}

/// xⱼ ← (xⱼ − Σᵢ Lᵢⱼ xᵢ)/Lⱼⱼ over the rows i beneath j.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
fn backward<L: Lane, E: Copy, const N: usize>(strip: Strip<'_, E>, x: &mut [L], load: impl Fn(E) -> L) {
    let Strip { panel, rows, first, width, column } = strip;
    let mut own: [L; N] = *entries_at(x, first + column);
    let mut start = (column + N) * width + column;
    macro_rules! substitute {
        ($row:expr) => {
            let (entries, known): (&[E; N], _) = (entries_at(panel, start), x[$row]);
            for j in 0..N {
                own[j] = own[j].sub_product(load(entries[j]), known);
            }
            start += width;
        };
    }
    for row in first + column + N..first + width {
        substitute!(row);
    }
    for &row in rows {
        substitute!(row as usize);
    }
    for j in (0..N).rev() {
        let entries: &[E; N] = entries_at(panel, (column + j) * width + column);
        own[j] = own[j].mul(load(entries[j]));
        for k in 0..j {
            own[k] = own[k].sub_product(load(entries[k]), own[j]);
        }
    }
    x[first + column..][..N].copy_from_slice(&own);
}
