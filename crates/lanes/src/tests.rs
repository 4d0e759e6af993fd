use std::sync::Arc;

use faer::linalg::solvers::Solve;
use faer::{Mat, Side};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::dispatch::CEILING;
use crate::*;

fn at_every_width(mut check: impl FnMut(Width)) {
    for ceiling in [InstructionSet::Portable, InstructionSet::Avx2, InstructionSet::Avx512] {
        CEILING.set(ceiling);
        check(Width::Narrow);
        check(Width::Wide);
    }
}

fn random_matrix(rows: usize, columns: usize, rng: &mut ChaCha8Rng) -> Mat<f64> {
    Mat::from_fn(rows, columns, |_, _| rng.random_range(-1.0..1.0))
}

fn sparse(dense: &Mat<f64>) -> Matrix {
    let mut triplets = sprs::TriMatI::<f64, u32>::new(dense.shape());
    for (i, j) in (0..dense.nrows()).flat_map(|i| (0..dense.ncols()).map(move |j| (i, j))) {
        if dense[(i, j)] != 0.0 {
            triplets.add_triplet(i, j, dense[(i, j)]);
        }
    }
    triplets.to_csr()
}

/// A diagonally dominant matrix with these off-diagonal entries.
fn operator(size: usize, edges: &[(usize, usize)], rng: &mut ChaCha8Rng) -> Mat<f64> {
    let mut matrix = Mat::<f64>::identity(size, size);
    for &(i, j) in edges.iter().filter(|(i, j)| i != j) {
        let weight = rng.random_range(0.1..1.0);
        matrix[(i, i)] += weight;
        matrix[(j, j)] += weight;
        matrix[(i, j)] -= weight;
        matrix[(j, i)] -= weight;
    }
    matrix
}

fn solve_in_lanes<T: Real>(matrices: &[Mat<f64>], right: &Mat<f64>, width: Width) -> Mat<f64> {
    let symbolic = Arc::new(Symbolic::analyse(&sparse(&matrices[0])));
    let (lanes, positions) = (width.lanes::<T>(), symbolic.positions());
    let mut factor = LaneFactor::<T>::new(symbolic.clone(), width);
    let mut x = Block::<T>::zeros(right.nrows(), width);
    for lane in 0..lanes {
        for (slot, value) in symbolic.lay_out(&sparse(&matrices[lane])).into_iter().enumerate() {
            factor.entries_mut().row_mut(slot)[lane] = T::from_f64(value);
        }
        (0..right.nrows()).for_each(|row| x.row_mut(positions[row])[lane] = T::from_f64(right[(row, lane)]));
    }
    factor.factorise();
    factor.solve(&mut x);
    Mat::from_fn(right.nrows(), lanes, |row, lane| x.row(positions[row])[lane].into())
}

fn check_map(map: &Linear<f64>, dense: &Mat<f64>, rng: &mut ChaCha8Rng) {
    at_every_width(|width| {
        let x = random_matrix(dense.ncols(), width.lanes::<f64>(), rng);
        let mut y = Mat::zeros(dense.nrows(), x.ncols());
        map.apply_to_columns(x.as_ref(), y.as_mut());
        assert!((&y - dense * &x).norm_max() < 1e-12);
        let (mut input, mut output) =
            (Block::zeros(dense.nrows(), width), Block::zeros(dense.ncols(), width));
        input.load(y.as_ref());
        map.apply_transposed(&input, &mut output);
        let mut back = x.clone();
        output.store(back.as_mut());
        assert!((back - dense.transpose() * &y).norm_max() < 1e-10);
    });
}

fn block<T: Real>(matrix: &Mat<f64>, width: Width) -> Block<T> {
    let mut block = Block::zeros(matrix.nrows(), width);
    block.load(matrix.subcols(0, width.lanes::<T>()));
    block
}

#[track_caller]
fn assert_holds<T: Real>(block: &Block<T>, expected: impl Fn(usize, usize) -> f64) {
    let errors = Mat::from_fn(block.rows(), block.columns(), |row, lane| {
        block.row(row)[lane].into() - expected(row, lane)
    });
    let tolerance = if size_of::<T>() == 8 { 1e-13 } else { 1e-5 };
    assert!(errors.norm_l2() < tolerance * block.rows() as f64, "{errors:?}");
}

fn check_symmetric<T: Real>(pattern: &Symmetric, width: Width, rng: &mut ChaCha8Rng) {
    let [entries, x, y] =
        [pattern.entries(), pattern.size(), pattern.size()].map(|rows| random_matrix(rows, 16, rng));
    let positions: Vec<_> = pattern.positions().collect();
    let mut product = block::<T>(&y, width);
    pattern.add_product(&block(&entries, width), &block(&x, width), &mut product);
    assert_holds(&product, |row, lane| {
        let touching = positions.iter().enumerate().filter(|(_, ends)| ends.contains(&row));
        y[(row, lane)]
            + touching.map(|(slot, [i, j])| entries[(slot, lane)] * x[(i + j - row, lane)]).sum::<f64>()
    });
    let mut slopes = block::<T>(&entries, width);
    pattern.add_slopes(&block(&x, width), &block(&y, width), &mut slopes);
    assert_holds(&slopes, |slot, lane| {
        let ([i, j], term) = (positions[slot], |i, j| x[(i, lane)] * y[(j, lane)]);
        entries[(slot, lane)] + term(i, j) + if i == j { 0.0 } else { term(j, i) }
    });
}

fn check_rowwise<T: Real>(rows: usize, width: Width, rng: &mut ChaCha8Rng) {
    let [a, b, c, long] = [rows, rows, rows, rows + 3].map(|rows| random_matrix(rows, 16, rng));
    let scalars: Vec<f64> = (0..rows).map(|_| rng.random_range(2.0..3.0)).collect();
    let converted: Vec<_> = scalars.iter().map(|&scalar| T::from_f64(scalar)).collect();
    let changed = |start: &Mat<f64>, change: &dyn Fn(&mut Block<T>)| {
        let mut block = block(start, width);
        change(&mut block);
        block
    };
    let [of_b, of_c, of_long] = [&b, &c, &long].map(|matrix| block::<T>(matrix, width));
    assert_holds(&changed(&a, &|x| x.add_scaled(&of_b, &converted)), |i, j| {
        a[(i, j)] + scalars[i] * b[(i, j)]
    });
    assert_holds(&changed(&a, &|x| x.add_product(&of_b, &of_c)), |i, j| a[(i, j)] + b[(i, j)] * c[(i, j)]);
    assert_holds(&changed(&a, &|x| x.assign_reciprocal(&of_b, &converted)), |i, j| {
        1.0 / (b[(i, j)] + scalars[i])
    });
    assert_holds(&changed(&a, &|x| x.gather(&of_long, 2)), |i, j| long[(i + 2, j)]);
    assert_holds(&changed(&long, &|x| x.clear_from(rows)), |i, j| if i < rows { long[(i, j)] } else { 0.0 });
    assert_holds(&changed(&long, &|x| x.add_at(2, &of_b)), |i, j| {
        long[(i, j)] + if (2..rows + 2).contains(&i) { b[(i - 2, j)] } else { 0.0 }
    });
    let terms: [f64; 16] = std::array::from_fn(|lane| c[(0, lane)]);
    assert_holds(&changed(&long, &|x| x.add_to_row(1, &terms)), |i, j| {
        long[(i, j)] + if i == 1 { terms[j] } else { 0.0 }
    });
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn factors_agree_with_faer_at_every_width(size in 1usize..90, density in 0usize..6, seed: u64) {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let edges: Vec<_> = (0..size * density).map(|_| (rng.random_range(0..size), rng.random_range(0..size))).collect();
        let matrices: Vec<_> = (0..16).map(|_| operator(size, &edges, rng)).collect();
        let right = random_matrix(size, 16, rng);
        let solved: Vec<_> = matrices.iter().map(|matrix| matrix.llt(Side::Lower).unwrap().solve(&right)).collect();
        let expected = Mat::from_fn(size, 16, |row, lane| solved[lane][(row, lane)]);
        at_every_width(|width| {
            for (found, tolerance) in [
                (solve_in_lanes::<f64>(&matrices, &right, width), 1e-13),
                (solve_in_lanes::<f32>(&matrices, &right, width), 1e-5),
            ] {
                assert!((&found - expected.subcols(0, found.ncols())).norm_l2() < tolerance * size as f64);
            }
        });
        let matrix = sparse(&matrices[0]);
        let shared = SharedFactor::<f64>::new(Arc::new(Symbolic::analyse(&matrix)), &matrix).unwrap();
        for columns in [3, 11] {
            let mut x = right.subcols(0, columns).to_owned();
            shared.solve_columns(x.as_mut());
            prop_assert!((x - solved[0].subcols(0, columns)).norm_l2() < 1e-11);
        }
        let eigenvalues = matrices[0].self_adjoint_eigenvalues(Side::Lower).unwrap();
        prop_assert!((shared.log_determinant() - eigenvalues.iter().map(|value| value.ln()).sum::<f64>()).abs() < 1e-10);
        let (mut ordered, symbolic) = (right.clone(), Symbolic::analyse(&matrix));
        let positions = symbolic.positions();
        (0..size).for_each(|row| ordered.row_mut(positions[row]).copy_from(right.row(row)));
        shared.converted::<f32>().solve_in_order(ordered.as_mut());
        let found = Mat::from_fn(size, 16, |row, lane| ordered[(positions[row], lane)]);
        prop_assert!((found - &solved[0]).norm_l2() < 1e-5 * size as f64);
    }

    #[test]
    fn linear_maps_equal_their_matrices(rows in 1usize..30, columns in 1usize..15, others in 1usize..4, seed: u64) {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let table = random_matrix(rows, columns, rng);
        check_map(&Linear::from_matrix(table.as_ref()), &table, rng);
        check_map(&Linear::sparse(&sparse(&table)), &table, rng);
        let turned = Mat::from_fn(rows * others, columns * others, |i, j| {
            if i % others == j / columns { table[(i / others, j % columns)] } else { 0.0 }
        });
        check_map(&Linear::along_axis(table.as_ref(), others), &turned, rng);
        let indices: Vec<u32> = (0..others * columns).map(|_| rng.random_range(0..9)).collect();
        let gathered = Mat::from_fn(rows * others, 9, |i, j| {
            (0..columns).filter(|k| indices[i / rows * columns + k] as usize == j).map(|k| table[(i % rows, k)]).sum()
        });
        check_map(&Linear::cells(table.as_ref(), indices, 9), &gathered, rng);
    }

    #[test]
    fn unlike_cells_equal_their_matrix(points in 1usize..15, width in 1usize..15, cells in prop_oneof![1usize..9, 400usize..410], seed: u64) {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        // Copies of one table, some doubled, zeroed or barely changed, among more distinct ones than are shared.
        let first = random_matrix(points, width, rng);
        let tables: Vec<_> = (0..cells).map(|_| match [1.0, 1.0, 2.0, 0.0, 1.0 + 1e-9].get(rng.random_range(0..20)) {
            Some(&factor) => &first * factor,
            None => random_matrix(points, width, rng),
        }).collect();
        let indices: Vec<u32> = (0..cells * width).map(|_| rng.random_range(0..40)).collect();
        let mut gathered = Mat::zeros(cells * points, 40);
        for (at, &index) in indices.iter().enumerate() {
            let mut target = gathered.col_mut(index as usize).subrows_mut(at / width * points, points);
            target += tables[at / width].col(at % width);
        }
        let map = Linear::unlike_cells([points, width], indices, 40, |cell, table| {
            table.iter_mut().enumerate().for_each(|(at, entry)| *entry = tables[cell][(at / width, at % width)]);
        });
        check_map(&map, &gathered, rng);
    }

    #[test]
    fn symmetric_matrices_agree_with_scalar_code(size in 1usize..40, density in 0usize..4, seed: u64) {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let edges: Vec<_> = (0..size * density).map(|_| (rng.random_range(0..size), rng.random_range(0..size))).collect();
        let matrix = &operator(size, &edges, rng);
        let coupled = |row: usize| (0..size).rev().filter(move |&column| matrix[(row, column)] != 0.0);
        let pattern = Symmetric::new((0..size).map(|row| coupled(row).map(|column| column as u32)));
        let positions: Vec<_> = pattern.positions().collect();
        prop_assert_eq!(2 * pattern.entries(), (0..size).flat_map(coupled).count() + size);
        for (row, column) in (0..size).flat_map(|row| coupled(row).map(move |column| (row, column))) {
            prop_assert_eq!(positions[pattern.slot(row, column)], [row.max(column), row.min(column)]);
        }
        at_every_width(|width| {
            check_symmetric::<f64>(&pattern, width, rng);
            check_symmetric::<f32>(&pattern, width, rng);
        });
    }

    #[test]
    fn rowwise_kernels_agree_with_scalar_code(rows in 1usize..20, seed: u64) {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        at_every_width(|width| {
            check_rowwise::<f64>(rows, width, rng);
            check_rowwise::<f32>(rows, width, rng);
        });
    }

    #[test]
    fn links_match_the_standard_library(x in prop_oneof![-80.0..80.0f64, -2.0..2.0f64]) {
        fn check<T: Real>(x: f64, width: Width, tolerance: f64) {
            let x: f64 = T::from_f64(x).into();
            let mut blocks = [(); 3].map(|()| Block::<T>::zeros(1, width));
            blocks.iter_mut().for_each(|block| block.assign_rows(&[T::from_f64(x)]));
            let [exp, softplus, slope] = &mut blocks;
            exp.exp();
            softplus.softplus();
            slope.softplus_slope(softplus);
            let expected = [x.exp(), x.exp().ln_1p() / 2f64.ln(), 1.0 / (1.0 + (-x).exp()) / 2f64.ln()];
            for ((block, expected), slack) in blocks.iter().zip(expected).zip([1.0, 2.0, 50.0]) {
                assert!((block.row(0)[1].into() / expected - 1.0).abs() < tolerance * slack, "{x} {expected}");
            }
        }
        at_every_width(|width| {
            check::<f64>(x, width, 1e-15);
            check::<f32>(x, width, 5e-7);
        });
    }
}

#[test]
fn a_failure_stays_in_its_lane_and_width_changes_no_bit() {
    let rng = &mut ChaCha8Rng::seed_from_u64(2);
    let edges: Vec<_> = (0..60).flat_map(|i| [(i, (i + 1) % 60), (i, (i + 8) % 60)]).collect();
    let mut matrices: Vec<_> = (0..8).map(|_| operator(60, &edges, rng)).collect();
    let right = random_matrix(60, 8, rng);
    let wide = solve_in_lanes::<f64>(&matrices, &right, Width::Wide);
    matrices[3][(7, 7)] = -1.0;
    let narrow = solve_in_lanes::<f64>(&matrices, &right, Width::Narrow);
    assert_eq!(narrow.subcols(0, 3), wide.subcols(0, 3));
    assert!(narrow[(7, 3)].is_nan());
}

#[test]
fn exp_overflows_and_keeps_nan() {
    at_every_width(|width| {
        let mut block = Block::<f64>::zeros(3, width);
        block.assign_rows(&[1e4, f64::NAN, -1e4]);
        block.exp();
        assert!(block.row(0)[0] == f64::INFINITY && block.row(1)[0].is_nan() && block.row(2)[0] < 1e-300);
    });
}

#[test]
fn packs_have_the_scalar_functions() {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for _ in 0..200 {
        let pack = Pack(std::array::from_fn(|_| rng.random_range(-20.0..20.0)));
        let (sin, cos) = pack.sin_cos_of_turns();
        for (lane, x) in pack.0.into_iter().enumerate() {
            let (true_sin, true_cos) = (std::f64::consts::TAU * x).sin_cos();
            let errors = [
                sin.0[lane] - true_sin,
                cos.0[lane] - true_cos,
                pack.exp().0[lane] / x.exp() - 1.0,
                pack.softplus().0[lane] - x.exp().ln_1p(),
            ];
            assert!(errors.iter().all(|error| error.abs() < 1e-13), "{x}: {errors:?}");
        }
    }
}
