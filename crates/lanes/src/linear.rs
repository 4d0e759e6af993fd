//! Linear maps that every lane shares: dense, sparse, or a small table on each cell of a mesh.

use std::collections::HashMap;

use faer::{MatMut, MatRef};

use crate::lane::{Lane, Real};
use crate::{Block, Matrix, Width};

/// Rows whose sums stay in registers together.
const PANEL: usize = 6;
/// The most entries that a cell may gather: the lower triangle of a 27-node element, in whole panels.
const MOST_PER_CELL: usize = 378;
/// More distinct cells than any grid has.
const MOST_SHARED_TABLES: usize = 256;

/// A dense matrix in panels of rows, each stored column by column and padded with zeros.
struct Panels<T> {
    rows: usize,
    columns: usize,
    entries: Vec<[T; PANEL]>,
}

impl<T: Real> Panels<T> {
    fn new(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let padded = |row, column| T::from_f64(if row < rows { entry(row, column) } else { 0.0 });
        let mut entries = Vec::with_capacity(rows.div_ceil(PANEL) * columns);
        for first in (0..rows).step_by(PANEL) {
            entries.extend((0..columns).map(|column| std::array::from_fn(|row| padded(first + row, column))));
        }
        Self { rows, columns, entries }
    }

    #[inline(always)]
    fn panel(&self, first_row: usize) -> &[[T; PANEL]] {
        &self.entries[first_row / PANEL * self.columns..][..self.columns]
    }

    /// y[target(i)] += Σₖ aᵢₖ xₖ
    #[inline(always)]
    fn add_product<L: Lane<Real = T>>(&self, x: &[L], y: &mut [L], target: impl Fn(usize) -> usize) {
        let mut first = 0;
        // Six sums leave the multipliers idle unless each takes two registers.
        while !L::PAIRED && first + 2 * PANEL <= self.rows {
            let mut sums = [[L::zeroed(); PANEL]; 2];
            for ((upper, lower), &x) in self.panel(first).iter().zip(self.panel(first + PANEL)).zip(x) {
                for row in 0..PANEL {
                    sums[0][row] = L::splat(upper[row]).mul_add(x, sums[0][row]);
                    sums[1][row] = L::splat(lower[row]).mul_add(x, sums[1][row]);
                }
            }
            for (row, &sum) in sums.as_flattened().iter().enumerate() {
                let y = &mut y[target(first + row)];
                *y = y.add(sum);
            }
            first += 2 * PANEL;
        }
        while first < self.rows {
            let mut sums = [L::zeroed(); PANEL];
            for (entries, &x) in self.panel(first).iter().zip(x) {
                for row in 0..PANEL {
                    sums[row] = L::splat(entries[row]).mul_add(x, sums[row]);
                }
            }
            for (row, &sum) in sums.iter().enumerate() {
                if first + row < self.rows {
                    let y = &mut y[target(first + row)];
                    *y = y.add(sum);
                }
            }
            first += PANEL;
        }
    }

    /// yₖ += Σᵢ aᵢₖ xᵢ, from the same storage, since a basis on a large mesh should be held once.
    #[inline(always)]
    fn add_transposed_product<L: Lane<Real = T>>(&self, x: &[L], y: &mut [L]) {
        for first in (0..self.rows).step_by(PANEL) {
            let mut part = [L::zeroed(); PANEL];
            for (row, value) in part.iter_mut().enumerate() {
                if first + row < self.rows {
                    *value = x[first + row];
                }
            }
            for (entries, y) in self.panel(first).iter().zip(y.iter_mut()) {
                let (mut even, mut odd) = (*y, L::zeroed());
                for row in (0..PANEL).step_by(2) {
                    even = L::splat(entries[row]).mul_add(part[row], even);
                    odd = L::splat(entries[row + 1]).mul_add(part[row + 1], odd);
                }
                *y = even.add(odd);
            }
        }
    }
}

enum Form<T> {
    Dense(Panels<T>),
    /// The matrix and its transpose, acting along one axis of an array with `others` entries across it.
    Axis {
        matrices: [Panels<T>; 2],
        others: usize,
    },
    Sparse {
        starts: Vec<usize>,
        entries: Vec<(u32, T)>,
    },
    Cells {
        tables: [Panels<T>; 2],
        indices: Vec<u32>,
    },
    /// Each distinct table, transposed, and the one that each cell has.
    UnlikeCells {
        tables: Vec<Panels<T>>,
        table_of: Vec<u32>,
        indices: Vec<u32>,
    },
}

/// A linear map that is applied to every lane of a block.
pub struct Linear<T> {
    rows: usize,
    columns: usize,
    form: Form<T>,
}

impl<T: Real> Linear<T> {
    /// The matrix with these entries.
    pub fn dense(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        Self { rows, columns, form: Form::Dense(Panels::new(rows, columns, entry)) }
    }

    /// A copy of a dense matrix.
    pub fn from_matrix(matrix: MatRef<'_, f64>) -> Self {
        Self::dense(matrix.nrows(), matrix.ncols(), |row, column| matrix[(row, column)])
    }

    /// y[i, o] = Σₖ aᵢₖ x[o, k], the last index running fastest. Each application turns the array by one
    /// axis, so one for each axis applies a Kronecker product and restores the order.
    pub fn along_axis(matrix: MatRef<'_, f64>, others: usize) -> Self {
        Self {
            rows: matrix.nrows() * others,
            columns: matrix.ncols() * others,
            form: Form::Axis { matrices: both_ways(matrix), others },
        }
    }

    /// A copy of a sparse matrix.
    pub fn sparse(matrix: &Matrix) -> Self {
        assert!(matrix.is_csr());
        let entries =
            matrix.indices().iter().zip(matrix.data()).map(|(&at, &value)| (at, T::from_f64(value)));
        let form = Form::Sparse { starts: matrix.proper_indptr().to_vec(), entries: entries.collect() };
        Self { rows: matrix.rows(), columns: matrix.cols(), form }
    }

    /// `y[i] = x[sources[i]]`
    pub fn selection(sources: impl Iterator<Item = usize>, columns: usize) -> Self {
        let entries: Vec<_> = sources.map(|source| (source as u32, T::from_f64(1.0))).collect();
        Self {
            rows: entries.len(),
            columns,
            form: Form::Sparse { starts: (0..=entries.len()).collect(), entries },
        }
    }

    /// y[c, q] = Σₖ table[q, k] x[indices[c, k]] for each cell c.
    pub fn cells(table: MatRef<'_, f64>, indices: Vec<u32>, columns: usize) -> Self {
        assert!(table.ncols() <= MOST_PER_CELL);
        let rows = indices.len() / table.ncols() * table.nrows();
        Self { rows, columns, form: Form::Cells { tables: both_ways(table), indices } }
    }

    /// As [`Self::cells`], with a table of `points` rows for each cell, which `fill(cell, table)` gives row by
    /// row. Cells that are alike share one, so a grid's stay in the cache.
    pub fn unlike_cells(
        [points, width]: [usize; 2],
        indices: Vec<u32>,
        columns: usize,
        mut fill: impl FnMut(usize, &mut [f64]),
    ) -> Self {
        assert!(width <= MOST_PER_CELL);
        let (mut tables, mut known, mut table) = (Vec::new(), HashMap::new(), vec![0.0; points * width]);
        let mut table_of = Vec::with_capacity(indices.len() / width);
        for cell in 0..indices.len() / width {
            fill(cell, &mut table);
            let unit = table.iter().fold(0.0, |most, value| value.abs().max(most)).log2().floor().exp2();
            let key: Vec<_> = table.iter().map(|value| (value / unit * 1e12).round() as i64).collect();
            let key = (unit.to_bits(), key);
            let index = known.get(&key).copied().unwrap_or(tables.len());
            if index == tables.len() {
                tables.push(Panels::new(width, points, |k, point| table[point * width + k]));
                if index < MOST_SHARED_TABLES {
                    known.insert(key, index);
                }
            }
            table_of.push(index as u32);
        }
        Self { rows: table_of.len() * points, columns, form: Form::UnlikeCells { tables, table_of, indices } }
    }

    /// The length of an output.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The length of an input.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Whether every entry is stored.
    pub fn is_dense(&self) -> bool {
        matches!(self.form, Form::Dense(_))
    }

    /// The multiply-adds of one application, in each lane.
    pub fn multiply_adds(&self) -> usize {
        match &self.form {
            Form::Dense(_) => self.rows * self.columns,
            Form::Axis { matrices: [table, _], .. } | Form::Cells { tables: [table, _], .. } => {
                self.rows * table.columns
            }
            Form::UnlikeCells { tables, .. } => self.rows * tables[0].rows,
            Form::Sparse { entries, .. } => entries.len(),
        }
    }

    /// y ← A x
    pub fn apply(&self, x: &Block<T>, y: &mut Block<T>) {
        y.clear();
        self.add(x, y);
    }

    /// y ← Aᵀ x
    pub fn apply_transposed(&self, x: &Block<T>, y: &mut Block<T>) {
        y.clear();
        self.add_transposed(x, y);
    }

    /// y ← y + A x. Blocks may be longer than the map needs.
    pub fn add(&self, x: &Block<T>, y: &mut Block<T>) {
        dispatch!(
            T,
            x.width(),
            add_forward(self, &x.lanes()[..self.columns], &mut y.lanes_mut()[..self.rows])
        )
    }

    /// y ← y + Aᵀ x
    pub fn add_transposed(&self, x: &Block<T>, y: &mut Block<T>) {
        dispatch!(
            T,
            x.width(),
            add_backward(self, &x.lanes()[..self.rows], &mut y.lanes_mut()[..self.columns])
        )
    }

    /// Y ← A X for a plain matrix of any number of columns.
    pub fn apply_to_columns(&self, x: MatRef<'_, f64>, mut y: MatMut<'_, f64>) {
        let width = Width::fitting::<T>(x.ncols());
        let (mut input, mut output) = (Block::zeros(self.columns, width), Block::zeros(self.rows, width));
        for first in (0..x.ncols()).step_by(input.columns()) {
            let count = input.columns().min(x.ncols() - first);
            input.load(x.subcols(first, count));
            self.apply(&input, &mut output);
            output.store(y.as_mut().subcols_mut(first, count));
        }
    }
}

fn both_ways<T: Real>(matrix: MatRef<'_, f64>) -> [Panels<T>; 2] {
    [matrix, matrix.transpose()].map(|side| Panels::new(side.nrows(), side.ncols(), |i, j| side[(i, j)]))
}

#[inline(always)]
fn add_forward<L: Lane>(map: &Linear<L::Real>, x: &[L], y: &mut [L]) {
    match &map.form {
        Form::Dense(matrix) => matrix.add_product(x, y, |row| row),
        Form::Axis { matrices: [matrix, _], others } => {
            for (other, x) in x.chunks_exact(matrix.columns).enumerate() {
                matrix.add_product(x, y, |row| row * others + other);
            }
        }
        Form::Sparse { starts, entries } => {
            for (range, y) in starts.windows(2).zip(y) {
                let mut sum = *y;
                for &(column, value) in &entries[range[0]..range[1]] {
                    sum = L::splat(value).mul_add(x[column as usize], sum);
                }
                *y = sum;
            }
        }
        Form::Cells { tables: [table, _], indices } => {
            let mut local = [L::zeroed(); MOST_PER_CELL];
            for (indices, y) in indices.chunks_exact(table.columns).zip(y.chunks_exact_mut(table.rows)) {
                for (local, &index) in local.iter_mut().zip(indices) {
                    *local = x[index as usize];
                }
                table.add_product(&local, y, |row| row);
            }
        }
        Form::UnlikeCells { tables, table_of, indices } => {
            let mut local = [L::zeroed(); MOST_PER_CELL];
            let cells = indices.chunks_exact(tables[0].rows).zip(y.chunks_exact_mut(tables[0].columns));
            for ((indices, y), &table) in cells.zip(table_of) {
                for (local, &index) in local.iter_mut().zip(indices) {
                    *local = x[index as usize];
                }
                tables[table as usize].add_transposed_product(&local, y);
            }
        }
    }
}

#[inline(always)]
fn add_backward<L: Lane>(map: &Linear<L::Real>, x: &[L], y: &mut [L]) {
    match &map.form {
        Form::Dense(matrix) => matrix.add_transposed_product(x, y),
        Form::Axis { matrices: [_, transposed], others } => {
            let mut line = vec![L::zeroed(); transposed.columns];
            for (other, y) in y.chunks_exact_mut(transposed.rows).enumerate() {
                for (row, value) in line.iter_mut().enumerate() {
                    *value = x[row * others + other];
                }
                transposed.add_product(&line, y, |row| row);
            }
        }
        Form::Sparse { starts, entries } => {
            for (range, &x) in starts.windows(2).zip(x) {
                for &(column, value) in &entries[range[0]..range[1]] {
                    let y = &mut y[column as usize];
                    *y = L::splat(value).mul_add(x, *y);
                }
            }
        }
        Form::Cells { tables: [_, transposed], indices } => {
            for (indices, x) in indices.chunks_exact(transposed.rows).zip(x.chunks_exact(transposed.columns))
            {
                transposed.add_product(x, y, |row| indices[row] as usize);
            }
        }
        Form::UnlikeCells { tables, table_of, indices } => {
            let cells = indices.chunks_exact(tables[0].rows).zip(x.chunks_exact(tables[0].columns));
            for ((indices, x), &table) in cells.zip(table_of) {
                tables[table as usize].add_product(x, y, |row| indices[row] as usize);
            }
        }
    }
}
