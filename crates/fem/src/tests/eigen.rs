//! Eigenpairs against closed forms.

use std::f64::consts::PI;

use faer::Mat;

use super::*;
use crate::Boundary::{self, Dirichlet, Neumann};
use crate::{EigenError, Eigenpairs, Matrix, Rule, box_mesh, eigenpairs};

/// π² Σ (nₐ/sideₐ)², ascending.
fn box_spectrum(size: &[f64], boundary: Boundary) -> Vec<f64> {
    let mut values = vec![0.0];
    for side in size {
        let terms = (i32::from(boundary == Dirichlet)..40).map(|n| (PI * f64::from(n) / side).powi(2));
        values = terms.flat_map(|term| values.iter().map(move |value| value + term)).collect();
    }
    values.sort_by(f64::total_cmp);
    values
}

#[track_caller]
fn assert_spectrum(found: &[f64], exact: &[f64], tolerance: f64) {
    assert!(found.len() <= exact.len());
    for (value, expected) in found.iter().zip(exact) {
        assert_close(*value, *expected, tolerance * expected + 1e-9 * exact[found.len() - 1]);
    }
}

fn times(matrix: &Matrix, vectors: &Mat<f64>) -> Mat<f64> {
    Mat::from_fn(vectors.nrows(), vectors.ncols(), |row, column| {
        matrix.outer_view(row).unwrap().iter().map(|(node, value)| value * vectors[(node, column)]).sum()
    })
}

/// The eigenvalues, after checking that the vectors are orthonormal and solve K v = λ M v.
fn checked(space: &Space, boundary: Boundary, count: usize) -> Vec<f64> {
    let Eigenpairs { values, vectors } = eigenpairs(space, boundary, count).unwrap();
    assert_eq!((values.len(), vectors.shape()), (count, (space.node_count(), count)));
    let rule = Rule::gauss(space.element());
    let weighted = times(&space.mass(&space.quadrature(&rule), |_| 1.0), &vectors);
    let gram = vectors.transpose() * &weighted / space.mesh().measure();
    assert_close((gram - Mat::<f64>::identity(count, count)).norm_max(), 0.0, 1e-9);
    let (bent, scale) = (times(&space.stiffness(&rule), &vectors), values[count - 1] * weighted.norm_max());
    for (node, mode) in (0..space.node_count()).flat_map(|node| (0..count).map(move |mode| (node, mode))) {
        match boundary == Dirichlet && space.is_boundary()[node] {
            true => assert_eq!(vectors[(node, mode)], 0.0),
            false => assert_close(bent[(node, mode)], values[mode] * weighted[(node, mode)], 1e-4 * scale),
        }
    }
    values
}

#[test]
fn boxes_have_their_closed_form_with_multiplicities() {
    for boundary in [Dirichlet, Neumann] {
        for (size, cells, tensor, count, tolerance) in [
            (&[3.0][..], 40, false, 10, 1e-3),
            (&[1e-6], 2000, false, 35, 1e-7),
            (&[1.0, 1.0], 24, false, 100, 2e-2),
            (&[2e6, 1e6], 16, true, 20, 1e-2),
            (&[1.0, 1.0, 1.0], 6, true, 38, 3e-2),
            (&[1.0, 1.0, 1.0], 6, false, 11, 3e-2),
        ] {
            let space = space(box_mesh(size, &vec![cells; size.len()], tensor), 2);
            assert_spectrum(&checked(&space, boundary, count), &box_spectrum(size, boundary), tolerance);
        }
    }
}

#[test]
fn multiplicities_above_the_block_size_are_complete() {
    const COPIES: usize = 50;
    for (cells, boundary, count) in
        [(6, Dirichlet, 70), (6, Neumann, 120), (4, Dirichlet, 30), (2, Neumann, 52)]
    {
        let one = space(unit_box(Quadrilateral, cells), 1);
        let shifted = |copy: usize| one.points().iter().map(move |&[x, y, z]| [x + 2.0 * copy as f64, y, z]);
        let mut builder = MeshBuilder::new((0..COPIES).flat_map(shifted).collect());
        for (copy, cell) in (0..COPIES).flat_map(|copy| (0..cells * cells).map(move |cell| (copy, cell))) {
            let nodes: Vec<u32> =
                one.cell_nodes(cell).iter().map(|node| node + (copy * one.node_count()) as u32).collect();
            builder.add_cell(2, &nodes, &[]);
        }
        let single = checked(&one, boundary, 4);
        let found = checked(&space(builder.build().unwrap().0, 1), boundary, count);
        let exact: Vec<f64> = single.iter().flat_map(|&value| [value; COPIES]).collect();
        assert_spectrum(&found, &exact, 1e-8);
    }
}

#[test]
fn a_thin_strip_converges_through_restarts() {
    let values = checked(&space(box_mesh(&[200.0, 1.0], &[400, 2], true), 2), Dirichlet, 20);
    // The modes separate, so the error across the strip cancels in their differences.
    for (index, value) in values.iter().enumerate() {
        assert_close(value - values[0], (PI / 200.0).powi(2) * ((index + 1).pow(2) - 1) as f64, 1e-6);
    }
}

#[test]
fn results_do_not_depend_on_threads_and_the_first_mode_is_positive() {
    let space = space(round(Triangle, 30), 2);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| eigenpairs(&space, Dirichlet, 30).unwrap())
    });
    assert!(one.values == three.values && one.vectors == three.vectors);
    assert!(one.vectors.col(0).iter().all(|&value| value >= 0.0));
}

#[test]
fn every_mode_of_a_space_can_be_had_and_no_more() {
    let space = space(unit_box(Triangle, 4), 2);
    assert!(checked(&space, Dirichlet, 49).is_sorted());
    assert_eq!(
        eigenpairs(&space, Dirichlet, 50).unwrap_err(),
        EigenError::TooFewUnknowns { count: 50, unknowns: 49 }
    );
    assert!(eigenpairs(&space, Dirichlet, 0).unwrap().values.is_empty());
}

#[test]
fn grading_keeps_the_rate_at_a_re_entrant_corner() {
    let first =
        |cells| eigenpairs(&space(l_shape().mesh(cells, false).unwrap(), 2), Dirichlet, 1).unwrap().values[0];
    let [coarse, middle, fine] = [12, 24, 48].map(first);
    // On uniform meshes the ratio would be 2^(4/3), and with a smooth eigenfunction 16.
    assert!((coarse - middle) / (middle - fine) > 8.0, "{coarse} {middle} {fine}");
}

/// The column `lambda` of a table, repeated by the column `multiplicity` if there is one.
fn published(name: &str) -> Vec<f64> {
    let folder = std::env::var("DRIFTWELL_EXTERNAL").unwrap();
    let text = std::fs::read_to_string(format!("{folder}/eigenvalues/{name}.csv")).unwrap();
    let rows: Vec<Vec<&str>> = text.lines().map(|line| line.split(',').collect()).collect();
    let [value, copies] =
        ["lambda", "multiplicity"].map(|name| rows[0].iter().position(|&column| column == name));
    let repeated = |row: &Vec<&str>| {
        vec![row[value.unwrap()].parse().unwrap(); copies.map_or(1, |column| row[column].parse().unwrap())]
    };
    rows[1..].iter().flat_map(repeated).collect()
}

#[test]
#[ignore = "needs DRIFTWELL_EXTERNAL"]
fn external_spectra_of_the_disk_the_ball_and_the_l_shape() {
    for (name, mesh, count, tolerance) in [
        ("disk", round(Triangle, 48), 50, 3e-4),
        ("disk", round(Quadrilateral, 48), 50, 3e-4),
        ("ball", round(Tetrahedron, 14), 46, 1e-2),
        ("ball", round(Hexahedron, 12), 46, 1e-2),
        ("lshape", l_shape().mesh(48, false).unwrap(), 25, 1e-4),
    ] {
        assert_spectrum(&checked(&space(mesh, 2), Dirichlet, count), &published(name), tolerance);
    }
}
