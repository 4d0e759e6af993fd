//! Point location and interpolation.

use proptest::prelude::*;

use super::*;
use crate::Locator;
use crate::point::{distance, norm, with_length};

fn meshes() -> impl Iterator<Item = Mesh> {
    KINDS.into_iter().map(|kind| unit_box(kind, 3)).chain(KINDS[1..].iter().map(|&kind| round(kind, 4)))
}

fn within(dimension: usize, point: Point) -> Point {
    std::array::from_fn(|axis| if axis < dimension { point[axis] } else { 0.0 })
}

#[test]
fn points_on_vertices_and_edges_are_found_in_any_unit_and_place() {
    for mesh in meshes() {
        let (dimension, original) = (mesh.dimension(), space(mesh, 2));
        for (unit, offset) in [(1.0, 0.0), (1e-9, 0.0), (1e9, 0.0), (0.37, 1e6)] {
            let builder = moved(&original, |point| within(dimension, point.map(|x| offset + unit * x)));
            let mesh = Arc::new(builder.build().unwrap().0);
            let locator = Locator::new(mesh.clone());
            for point in space(mesh.refined(), 1).points() {
                let (location, gap) = locator.nearest(point);
                assert_eq!(gap, 0.0, "{:?} at {point:?}", mesh.kind());
                let found = mesh.position(location.cell as usize, &location.reference);
                assert_close(distance(&found, point), 0.0, 1e-10 * unit + 1e-14 * offset);
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(8))]
    #[test]
    fn the_nearest_point_matches_the_closed_form(points in prop::collection::vec([-1.5..1.5, -1.5..1.5, -1.5..1.5f64], 40)) {
        for kind in KINDS {
            let space = space(unit_box(kind, 3), 2);
            let locator = Locator::new(space.mesh().clone());
            let quadratic = |p: &Point| p[0] * p[0] - 2.0 * p[1] * p[2] + p[1];
            let nodal: Vec<f64> = space.points().iter().map(quadratic).collect();
            for point in &points {
                let expected = within(kind.dimension(), point.map(|x| x.clamp(0.0, 1.0)));
                let (location, gap) = locator.nearest(point);
                assert_close(gap, distance(point, &expected), 1e-12);
                assert_close(space.value(&location, &nodal), quadratic(&expected), 1e-7);
                let row = space.interpolation(&[location]);
                let value = row.iter().map(|(weight, (_, node))| weight * nodal[node as usize]).sum();
                assert_close(value, quadratic(&expected), 1e-7);
            }
        }
        for &kind in &KINDS[1..] {
            let locator = Locator::new(Arc::new(round(kind, 8)));
            for point in points.iter().flat_map(|&p| [p, p.map(|x| 1e3 * x)]).map(|p| within(kind.dimension(), p)) {
                assert_close(locator.nearest(&point).1, (norm(&point) - 1.0).max(0.0), 1e-3);
            }
        }
    }
}

#[test]
fn the_true_circle_is_within_tolerance_of_its_polygon() {
    let polygon = moved(&space(round(Triangle, 6), 1), |point| point).build().unwrap().0;
    let locator = Locator::new(Arc::new(polygon));
    for step in 0..100 {
        let point = [f64::from(step).sin(), (f64::from(step) + 0.1).cos(), 0.0];
        for (radius, passes) in [(1.0, true), (1.1, false)] {
            let (location, gap) = locator.nearest(&with_length(&point, radius));
            assert_eq!(gap <= locator.tolerance(&location), passes);
        }
    }
    for x in [f64::NAN, f64::INFINITY, 1e300] {
        assert_eq!(locator.nearest(&[x, 0.0, 0.0]).1, f64::INFINITY);
    }
}

#[test]
fn many_points_are_located_as_each_alone_would_be() {
    for mesh in meshes().filter(|mesh| mesh.cell_count() < 200).map(Arc::new) {
        let rng = &mut <rand_chacha::ChaCha8Rng as rand::SeedableRng>::seed_from_u64(3);
        let (points, locator) =
            (mesh.random_points(130 * mesh.cell_count(), rng), Locator::new(mesh.clone()));
        for (point, location) in points.iter().zip(locator.locate_all(&points)) {
            assert_eq!(location.cell, locator.nearest(point).0.cell);
            assert_close(
                distance(&mesh.position(location.cell as usize, &location.reference), point),
                0.0,
                1e-9,
            );
        }
    }
}

#[test]
fn parts_that_touch_without_sharing_nodes_show_a_wall() {
    assert!(meshes().all(|mesh| Locator::new(Arc::new(mesh)).inner_wall().is_none()));
    let corners = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]];
    let mut builder = crate::MeshBuilder::new(corners.map(|[x, y]| [x, y, 0.0]).to_vec());
    [[0, 1, 2], [3, 4, 5]].iter().for_each(|nodes| builder.add_cell(2, nodes, &[]));
    let wall = Locator::new(Arc::new(builder.build().unwrap().0)).inner_wall().unwrap();
    assert_close(distance(&wall, &[0.5, 0.5, 0.0]), 0.0, 1e-3);
}
