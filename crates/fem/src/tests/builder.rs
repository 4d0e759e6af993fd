//! What mesh files hold in practice.

use proptest::prelude::*;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::point::distance;
use crate::{Census, Element, MeshError, Rule};

const SQUARE: [Point; 4] = [[0., 0., 0.], [1., 0., 0.], [1., 1., 0.], [0., 1., 0.]];

fn build(points: &[Point], dimension: usize, cells: &[&[u32]]) -> Result<(Mesh, Census), MeshError> {
    let mut builder = MeshBuilder::new(points.to_vec());
    cells.iter().for_each(|cell| builder.add_cell(dimension, cell, &[]));
    builder.build()
}

#[test]
fn unused_nodes_go_and_repeated_cells_keep_every_group() {
    let mut builder = MeshBuilder::new([[f64::NAN, 5., 7.]].into_iter().chain(SQUARE).collect());
    let [a, b, low, wall, centre, tip] =
        [("a", 2), ("b", 2), ("low", 1), ("wall", 1), ("centre", 0), ("tip", 0)]
            .map(|(name, dimension)| builder.add_group(name, dimension));
    builder.add_cell(0, &[0], &[centre]);
    builder.add_cell(0, &[3], &[tip]);
    builder.add_cell(1, &[2, 1], &[low, wall]);
    builder.add_cell(2, &[1, 3, 4], &[]);
    builder.add_cell(2, &[1, 2, 3], &[a]);
    builder.add_cell(2, &[3, 2, 1], &[b, a]);
    let (mesh, census) = builder.build().unwrap();
    assert_eq!(census, Census { cells: 2, vertices: 4, measure: 1.0 });
    assert_eq!([a, b, low].map(|group| mesh.groups()[group].cells()), [&[1][..], &[1], &[]]);
    let fine = space(mesh.refined(), 2);
    assert_eq!(fine.group_nodes(b), nodes_where(&fine, |p| p[0] >= p[1]));
    assert_eq!(
        [low, wall].map(|group| fine.group_nodes(group)),
        [0; 2].map(|_| nodes_where(&fine, |p| p[1] == 0.0))
    );
    assert_eq!([centre, tip].map(|group| fine.group_nodes(group)), [vec![], vec![2]]);
}

#[test]
fn mirrored_curved_cells_give_the_same_mesh() {
    for &kind in &KINDS[1..] {
        let original = space(round(kind, 4), 2);
        let (mesh, census) = moved(&original, |[x, y, z]| [-x, y, z]).build().unwrap();
        assert_close(mesh.measure(), original.mesh().measure(), 1e-12);
        assert_close(mesh.refined().measure(), mesh.measure(), 1e-12);
        let straight = moved(&space(round(kind, 4), 1), |point| point).build().unwrap().0;
        assert_close(census.measure, straight.measure(), 1e-12);
        assert!(census.measure < 0.99 * mesh.measure());
    }
}

#[test]
fn both_orientations_in_one_mesh_give_the_same_matrix() {
    let stiffness = |second: &[u32]| {
        let space = space(build(&SQUARE, 2, &[&[0, 1, 2], second]).unwrap().0, 2);
        space.stiffness(&Rule::gauss(space.element()))
    };
    assert!((&stiffness(&[0, 2, 3]) - &stiffness(&[3, 2, 0])).data().iter().all(|gap| gap.abs() < 1e-14));
}

#[test]
fn bad_cells_are_refused_with_their_position() {
    let points =
        [&SQUARE[..], &[[2., 0., 0.], [0.2, 0.2, 0.], [0.5, 2., 0.], [0., 0.5, 0.], [0.5, 0.5, 0.]]].concat();
    let error = |cells: &[&[u32]]| build(&points, 2, cells).unwrap_err();
    assert_eq!(error(&[&[0, 1, 2], &[0, 1, 4]]), MeshError::Degenerate { position: [1.0, 0.0, 0.0] });
    assert!(error(&[&[0, 1, 2, 2]]).to_string().contains("(0.75, 0.5, 0.0) is degenerate"));
    for tangled in
        [&[&[0, 1, 3, 2][..]][..], &[&[0, 1, 5, 3]], &[&[0, 1, 2], &[0, 1, 3]], &[&[0, 1, 3, 6, 8, 7]]]
    {
        assert!(matches!(error(tangled), MeshError::Tangled { .. }), "{tangled:?}");
    }
    assert_eq!(error(&[]), MeshError::Empty);
    assert_eq!(error(&[&[0, 1, 9]]), MeshError::MissingNode { node: 9, count: 9 });
    assert_eq!(error(&[&[0; 10]]), MeshError::UnknownCell { dimension: 2, nodes: 10 });
    assert_eq!(
        build(&[[0.0; 3], [f64::NAN; 3]], 1, &[&[0, 1]]).unwrap_err(),
        MeshError::NotFinite { node: 1 }
    );
}

#[test]
fn a_flat_mesh_is_solved_in_its_own_plane() {
    let original = space(round(Triangle, 4), 2);
    let tilt = |[x, y, _]: Point| [1e6 + 0.6 * x, y - 3.0, 0.8 * x];
    let mesh = moved(&original, tilt).build().unwrap().0;
    assert_close(mesh.measure(), original.mesh().measure(), 1e-8);
    let embedding = mesh.embedding().unwrap();
    assert!(embedding.is_tilted());
    let point = tilt([0.3, 0.4, 0.0]);
    let (flat, height) = embedding.flatten(&[point[0] - 0.8, point[1], point[2] + 0.6]);
    assert_close(height, 1.0, 1e-8);
    assert_close(distance(&embedding.lift(&flat), &point), 0.0, 1e-8);

    let raised = moved(&original, |[x, y, _]| [x, y, 2.0]).build().unwrap().0.refined();
    assert!(!raised.embedding().unwrap().is_tilted());
    assert_eq!(raised.embedding().unwrap().flatten(&[0.1, 0.2, 2.0]), ([0.1, 0.2, 0.0], 0.0));
    assert_eq!(moved(&original, |point| point).build().unwrap().0.embedding(), None);
    let dome = moved(&original, |[x, y, _]| [x, y, 0.01 * x * x]).build().unwrap_err();
    assert!(dome.to_string().contains("curved surface"));

    let line = space(unit_box(Segment, 4), 1);
    assert_close(moved(&line, |[x, ..]| [2.0 * x, -x, 2.0 * x]).build().unwrap().0.measure(), 3.0, 1e-14);
    assert!(matches!(moved(&line, |[x, ..]| [x, x * x, 0.0]).build(), Err(MeshError::CurvedLine { .. })));
}

#[test]
fn serendipity_cells_keep_their_curvature() {
    for (kind, count) in [(Quadrilateral, 8), (Hexahedron, 20)] {
        let nodes = &Element::new(kind, 2).nodes()[..count];
        let points: Vec<Point> = nodes.iter().map(|&[x, y, z]| [x, y * (1.0 + x * (1.0 - x)), z]).collect();
        let (mesh, census) =
            build(&points, kind.dimension(), &[&(0..count as u32).collect::<Vec<_>>()]).unwrap();
        assert_close(census.measure, 1.0, 1e-14);
        assert_close(mesh.measure(), 7.0 / 6.0, 1e-14);
        assert_close(mesh.position(0, &[0.5, 0.5, 0.0])[1], 0.625, 1e-14);
    }
}

#[test]
fn a_quadrilateral_among_triangles_is_split() {
    let points = [&SQUARE[..], &[[2., 0., 0.]]].concat();
    let (mesh, census) = build(&points, 2, &[&[3, 0, 1, 2], &[1, 4, 2]]).unwrap();
    assert_eq!(
        (mesh.kind(), mesh.cell_count(), census),
        (Triangle, 3, Census { cells: 2, vertices: 5, measure: 1.5 })
    );
}

/// The corners of a solid on a lattice, followed by the midpoints of the given edges.
fn with_midpoints(corners: &[[usize; 3]], edges: &[[usize; 2]]) -> Vec<[usize; 3]> {
    let midpoints =
        edges.iter().map(|&[a, b]| [0, 1, 2].map(|axis| (corners[a][axis] + corners[b][axis]) / 2));
    corners.iter().copied().chain(midpoints).collect()
}

/// A cube of side 4 as one hexahedron, as two wedges and as six pyramids, all of second order.
fn cube_fillings() -> [Vec<Vec<[usize; 3]>>; 3] {
    let cube: Vec<_> =
        Element::new(Hexahedron, 2).nodes().iter().map(|at| at.map(|x| (4.0 * x) as usize)).collect();
    let wedge = [[0, 1], [1, 2], [2, 0], [3, 4], [4, 5], [5, 3], [0, 3], [1, 4], [2, 5]];
    let pyramid = [[0, 1], [1, 2], [2, 3], [3, 0], [0, 4], [1, 4], [2, 4], [3, 4], [0, 2]];
    let bases = [[0, 1, 2, 3], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]];
    [
        vec![cube.clone()],
        [[0, 1, 2, 4, 5, 6], [0, 2, 3, 4, 6, 7]]
            .map(|at| with_midpoints(&at.map(|i| cube[i]), &wedge))
            .to_vec(),
        bases.map(|[a, b, c, d]| with_midpoints(&[a, b, c, d, 26].map(|i| cube[i]), &pyramid)).to_vec(),
    ]
}

proptest! {
    #![proptest_config(seeded(64))]
    #[test]
    fn mixed_solids_conform_under_any_numbering(seed: u64) {
        let mut numbers: Vec<u32> = (0..13 * 25).collect();
        numbers.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
        let node = |[x, y, z]: [usize; 3]| numbers[25 * x + 5 * y + z];
        let mut points = vec![[0.0; 3]; numbers.len()];
        for (index, &number) in numbers.iter().enumerate() {
            let [x, y, z] = [index / 25, index / 5 % 5, index % 5].map(|i| i as f64);
            points[number as usize] = [x, y, z * (1.0 + 0.01 * y) + 0.02 * x * x];
        }
        let mut builder = MeshBuilder::new(points);
        let (left, middle) = (builder.add_group("left", 2), builder.add_group("middle", 3));
        builder.add_cell(2, &[[0, 0, 0], [0, 4, 0], [0, 4, 4], [0, 0, 4]].map(node), &[left]);
        for (place, cells) in cube_fillings().into_iter().enumerate() {
            for cell in cells {
                let nodes: Vec<u32> = cell.iter().map(|&[x, y, z]| node([x + 4 * place, y, z])).collect();
                builder.add_cell(3, &nodes, if place == 1 { std::slice::from_ref(&middle) } else { &[] });
            }
        }
        let (mesh, census) = builder.build().unwrap();
        prop_assert_eq!((census.cells, census.vertices, mesh.cell_count()), (9, 17, 24));
        assert_close(mesh.measure(), 192.0 * 1.02, 1e-10);
        let space = space(mesh.refined(), 2);
        let height = |p: &Point| (p[2] - 0.02 * p[0] * p[0]) / (1.0 + 0.01 * p[1]);
        let on_surface = |p: &Point| p[0] % 12.0 == 0.0 || p[1] % 4.0 == 0.0 || (height(p) - 2.0).abs() > 1.9;
        prop_assert_eq!(boundary_nodes(&space), nodes_where(&space, on_surface));
        prop_assert_eq!(space.group_nodes(left), nodes_where(&space, |p| p[0] == 0.0));
        prop_assert_eq!(space.group_nodes(middle), nodes_where(&space, |p| (4.0..=8.0).contains(&p[0])));
    }

    #[test]
    fn arbitrary_cells_give_a_sound_mesh_or_an_error(
        points in prop::collection::vec([0..4, 0..4, 0..4], 30),
        cells in prop::collection::vec((0..4usize, prop::collection::vec(0..30u32, 1..11)), 100),
    ) {
        let points: Vec<Point> = points.iter().map(|point| point.map(f64::from)).collect();
        for (dimension, nodes) in cells {
            if let Ok((mesh, _)) = build(&points, dimension, &[&nodes]) {
                prop_assert!(mesh.measure() > 0.0);
                assert_close(mesh.refined().measure(), mesh.measure(), 1e-10);
            }
        }
    }
}
