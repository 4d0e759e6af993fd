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
