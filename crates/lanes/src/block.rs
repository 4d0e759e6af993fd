//! Storage for a vector in each lane.

use std::marker::PhantomData;

use faer::{MatMut, MatRef};

use crate::lane::{Lane, Real};

/// The size of a block's row, which sets how many chains it carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    /// 32 bytes: four `f64` or eight `f32`.
    Narrow,
    /// 64 bytes: eight `f64` or sixteen `f32`.
    Wide,
}

impl Width {
    /// The number of lanes in precision `T`.
    pub fn lanes<T: Real>(self) -> usize {
        (if self == Self::Narrow { 32 } else { 64 }) / size_of::<T>()
    }

    /// The narrowest width that carries `chains`, or else the widest.
    pub fn fitting<T: Real>(chains: usize) -> Self {
        if chains <= Self::Narrow.lanes::<T>() { Self::Narrow } else { Self::Wide }
    }
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// A row-major matrix with one column, or lane, for each chain.
#[derive(Clone)]
pub struct Block<T> {
    lines: Vec<CacheLine>,
    rows: usize,
    width: Width,
    precision: PhantomData<T>,
}

impl<T: Real> Block<T> {
    /// A block of zeros.
    pub fn zeros(rows: usize, width: Width) -> Self {
        let lines = vec![CacheLine([0; 64]); (rows * width.lanes::<T>() * size_of::<T>()).div_ceil(64)];
        Self { lines, rows, width, precision: PhantomData }
    }

    /// The length of each lane's vector.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The size of a row.
    pub fn width(&self) -> Width {
        self.width
    }

    /// The number of lanes.
    pub fn columns(&self) -> usize {
        self.width.lanes::<T>()
    }

    /// Every value, row by row.
    #[inline(always)]
    pub fn values(&self) -> &[T] {
        &bytemuck::cast_slice(&self.lines)[..self.rows * self.columns()]
    }

    /// Every value, row by row.
    #[inline(always)]
    pub fn values_mut(&mut self) -> &mut [T] {
        let length = self.rows * self.columns();
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..length]
    }

    /// One value for each lane.
    pub fn row(&self, row: usize) -> &[T] {
        &self.values()[row * self.columns()..][..self.columns()]
    }

    /// One value for each lane.
    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        let columns = self.columns();
        &mut self.values_mut()[row * columns..][..columns]
    }

    /// One lane's vector.
    pub fn column(&self, lane: usize) -> impl Iterator<Item = f64> {
        self.values().chunks_exact(self.columns()).map(move |row| row[lane].into())
    }

    /// Sets every value to zero.
    pub fn clear(&mut self) {
        self.lines.fill(CacheLine([0; 64]));
    }

    /// Copies a block of the same shape.
    pub fn assign(&mut self, other: &Self) {
        self.values_mut().copy_from_slice(other.values());
    }

    /// Sets the rows from `first` on to zero.
    pub fn clear_from(&mut self, first: usize) {
        let start = first * self.columns();
        self.values_mut()[start..].fill(T::from_f64(0.0));
    }

    /// Copies as many rows of another block as this has, starting at `first`.
    pub fn gather(&mut self, other: &Self, first: usize) {
        let (start, length) = (first * self.columns(), self.values().len());
        self.values_mut().copy_from_slice(&other.values()[start..][..length]);
    }

    /// Adds a shorter block to the rows from `first` on.
    pub fn add_at(&mut self, first: usize, other: &Self) {
        let start = first * self.columns();
        for (to, &from) in self.values_mut()[start..].iter_mut().zip(other.values()) {
            *to = T::from_f64((*to).into() + from.into());
        }
    }

    /// Adds one number for each lane to a row.
    pub fn add_to_row(&mut self, row: usize, terms: &[f64]) {
        self.row_mut(row).iter_mut().zip(terms).for_each(|(to, term)| *to = T::from_f64((*to).into() + term));
    }

    /// Fills the leading rows from a matrix. Spare lanes repeat its last column, so they stay harmless.
    pub fn load(&mut self, source: MatRef<'_, f64>) {
        let columns = self.columns();
        assert!(source.ncols() <= columns && source.nrows() <= self.rows);
        for lane in 0..columns {
            let column = source.col(lane.min(source.ncols() - 1));
            for (row, &value) in self.values_mut().chunks_exact_mut(columns).zip(column.iter()) {
                row[lane] = T::from_f64(value);
            }
        }
    }

    /// Writes the leading rows and lanes to a matrix.
    pub fn store(&self, target: MatMut<'_, f64>) {
        assert!(target.ncols() <= self.columns() && target.nrows() <= self.rows);
        for (lane, column) in target.col_iter_mut().enumerate() {
            column.iter_mut().zip(self.column(lane)).for_each(|(to, from)| *to = from);
        }
    }

    #[inline(always)]
    pub(crate) fn lanes<L: Lane<Real = T>>(&self) -> &[L] {
        assert_eq!(size_of::<L>(), self.columns() * size_of::<T>(), "blocks of different widths");
        &bytemuck::cast_slice(&self.lines)[..self.rows]
    }

    #[inline(always)]
    pub(crate) fn lanes_mut<L: Lane<Real = T>>(&mut self) -> &mut [L] {
        assert_eq!(size_of::<L>(), self.columns() * size_of::<T>(), "blocks of different widths");
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.rows]
    }
}
