//! Built-in shapes, refinement and random points.

use std::f64::consts::{PI, TAU};

use proptest::prelude::*;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::point::norm;
use crate::{Locator, MeshError};

fn square(low: f64, high: f64) -> Vec<[f64; 2]> {
    vec![[low, low], [high, low], [high, high], [low, high]]
}

#[test]
fn a_box_keeps_its_measure_and_sides_when_refined() {
    for kind in KINDS {
        let size = &[2.0, 0.7, 1.3][..kind.dimension()];
        let coarse = Shape::Box { size: size.to_vec() }.mesh(3, kind.is_tensor()).unwrap();
        for mesh in [coarse.refined().refined(), coarse] {
            assert_eq!(mesh.check(), Ok(()));
            assert!(mesh.affine.iter().all(|&affine| affine));
            assert_close(mesh.measure(), size.iter().product(), 1e-12);
            let space = space(mesh, 2);
            for (side, name) in
                ["left", "right", "bottom", "top", "back", "front"][..2 * size.len()].iter().enumerate()
            {
                let level = (side % 2) as f64 * size[side / 2];
                assert_eq!(space.mesh().groups()[side].name, *name);
                assert_eq!(space.group_nodes(side), nodes_where(&space, |point| point[side / 2] == level));
            }
        }
    }
}

#[test]
fn disks_and_balls_are_sound_and_round_at_every_resolution() {
    for kind in &KINDS[1..] {
        let exact = if kind.dimension() == 2 { PI } else { 4.0 * PI / 3.0 };
        for (mesh, tolerance) in
            [(round(*kind, 1), 2e-2), (round(*kind, 1).refined(), 2e-3), (round(*kind, 9), 2e-4)]
        {
            assert_eq!(mesh.check(), Ok(()));
            assert_close(mesh.measure(), exact, tolerance * exact);
            let space = space(mesh, 2);
            assert_eq!(space.group_nodes(0), nodes_where(&space, |point| (norm(point) - 1.0).abs() < 1e-14));
            assert_eq!(space.group_nodes(0), boundary_nodes(&space));
        }
    }
}

#[test]
fn a_polygon_has_one_group_for_each_outline() {
    let clockwise_and_closed = vec![[0., 0.], [0., 5.], [5., 5.], [5., 0.], [0., 0.]];
    let shape =
        Shape::Polygon { vertices: clockwise_and_closed, holes: vec![square(1.0, 2.0), square(3.0, 4.0)] };
    for tensor in [false, true] {
        let space = space(shape.mesh(10, tensor).unwrap().refined(), 2);
        assert_close(space.mesh().measure(), 23.0, 1e-11);
        for (group, (name, centre, half)) in
            [("outer", 2.5, 2.5), ("hole1", 1.5, 0.5), ("hole2", 3.5, 0.5)].into_iter().enumerate()
        {
            let is_on = |p: &Point| ((p[0] - centre).abs().max((p[1] - centre).abs()) - half).abs() < 1e-12;
            assert_eq!(space.mesh().groups()[group].name, name);
            assert_eq!(space.group_nodes(group), nodes_where(&space, is_on));
        }
    }
    assert_close(l_shape().mesh(40, false).unwrap().spacing(), 0.05, 0.01);
}

#[test]
fn impossible_shapes_are_refused() {
    let polygon = |vertices, holes| Shape::Polygon { vertices, holes };
    for (shape, words) in [
        (polygon(vec![[0., 0.], [1., 1.], [1., 0.], [0., 1.]], vec![]), "intersects itself"),
        (polygon(vec![[0., 0.], [1., 0.], [2., 0.]], vec![]), "intersects itself"),
        (polygon(vec![[0., 0.], [1., 0.], [0., 0.]], vec![]), "at least 3"),
        (polygon(vec![[0., 0.], [1., 0.], [f64::NAN, 1.]], vec![]), "finite"),
        (polygon(square(0., 1.), vec![square(2., 3.)]), "hole 1 lies outside"),
        (polygon(square(0., 9.), vec![square(1., 3.), square(2., 4.)]), "hole 2 intersects"),
        (polygon(square(0., 9.), vec![square(1., 5.), square(2., 4.)]), "hole 2 lies inside hole 1"),
        (polygon(square(0., 9.), vec![square(1., 2.), square(2., 4.)]), "hole 2 touches"),
        (Shape::Disk { radius: -1.0 }, "positive"),
        (Shape::Box { size: vec![1.0, f64::NAN] }, "positive"),
        (Shape::Box { size: vec![] }, "1, 2 or 3"),
    ] {
        let message = shape.mesh(4, false).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    for shape in [Shape::Ball { radius: 1.0 }, Shape::Box { size: vec![1.0] }, l_shape()] {
        assert!(matches!(shape.mesh(usize::MAX, false), Err(MeshError::TooLarge { .. })));
    }
}

fn shoelace(vertices: &[[f64; 2]]) -> f64 {
    let pairs = vertices.iter().zip(vertices.iter().cycle().skip(1));
    0.5 * pairs.map(|(a, b)| a[0] * b[1] - a[1] * b[0]).sum::<f64>().abs()
}

proptest! {
    #![proptest_config(seeded(100))]
    #[test]
    fn stars_are_meshed_in_any_unit_and_place(
        radii in prop::collection::vec(0.05..1.0f64, 3..14),
        cells in 1..12usize,
        (unit, offset) in prop::sample::select(vec![(1.0, 0.0), (1e-9, 0.0), (1e3, 1e6)]),
    ) {
        let angle = |index: usize| TAU * index as f64 / radii.len() as f64;
        let star: Vec<_> = radii.iter().enumerate().map(|(i, r)| [r * angle(i).cos(), r * angle(i).sin()]).collect();
        let vertices = star.iter().map(|vertex| vertex.map(|x| offset + unit * x)).collect();
        let mesh = Shape::Polygon { vertices, holes: vec![] }.mesh(cells, false).unwrap();
        assert_close(mesh.measure() / (unit * unit), shoelace(&star), 1e-10);
        prop_assert!(mesh.cell_count() < 20_000);
    }

    #[test]
    fn any_outline_on_a_grid_is_meshed_or_refused(
        outlines in prop::collection::vec(prop::collection::vec([0..5, 0..5], 3..6), 40),
    ) {
        for outline in outlines {
            let vertices: Vec<_> = outline.iter().map(|vertex| vertex.map(f64::from)).collect();
            match (Shape::Polygon { vertices: vertices.clone(), holes: vec![] }).mesh(3, false) {
                Ok(mesh) => assert_close(mesh.measure(), shoelace(&vertices), 1e-10),
                Err(error) => prop_assert!(error.to_string().starts_with("the polygon"), "{vertices:?}: {error}"),
            }
        }
    }
}

#[test]
fn random_points_are_uniform_and_inside() {
    const COUNT: usize = 20_000;
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for kind in &KINDS[1..] {
        let mesh = Arc::new(round(*kind, 4));
        let (points, locator) = (mesh.random_points(COUNT, &mut rng), Locator::new(mesh));
        assert!(points.iter().all(|point| locator.nearest(point).1 == 0.0));
        // The measure within a point's radius is uniform on [0, 1].
        let mean =
            points.iter().map(|point| norm(point).powi(kind.dimension() as i32)).sum::<f64>() / COUNT as f64;
        assert_close(mean, 0.5, 4.0 / (12.0 * COUNT as f64).sqrt());
    }
}
