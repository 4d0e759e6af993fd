//! Tests of the public interface, and the meshes that they share.

mod boundary;
mod builder;
mod convergence;
mod eigen;
mod elements;
mod location;
mod shapes;

use std::sync::Arc;

use proptest::test_runner::{Config, RngSeed};

use crate::CellKind::{self, Hexahedron, Quadrilateral, Segment, Tetrahedron, Triangle};
use crate::{Mesh, MeshBuilder, Point, Shape, Space};

const KINDS: [CellKind; 5] = [Segment, Triangle, Quadrilateral, Tetrahedron, Hexahedron];

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance:e} of {expected}");
}

fn unit_box(kind: CellKind, cells: usize) -> Mesh {
    Shape::Box { size: vec![1.0; kind.dimension()] }.mesh(cells, kind.is_tensor()).unwrap()
}

/// The unit disk or ball.
fn round(kind: CellKind, cells: usize) -> Mesh {
    let shape = if kind.dimension() == 2 { Shape::Disk { radius: 1.0 } } else { Shape::Ball { radius: 1.0 } };
    shape.mesh(cells, kind.is_tensor()).unwrap()
}

/// Three unit squares.
fn l_shape() -> Shape {
    Shape::Polygon {
        vertices: vec![[0., 0.], [2., 0.], [2., 1.], [1., 1.], [1., 2.], [0., 2.]],
        holes: vec![],
    }
}

fn space(mesh: Mesh, order: usize) -> Space {
    Space::new(Arc::new(mesh), order)
}

/// A builder that holds the cells of a space, with each node moved.
fn moved(space: &Space, map: impl Fn(Point) -> Point) -> MeshBuilder {
    let mut builder = MeshBuilder::new(space.points().iter().copied().map(map).collect());
    for cell in 0..space.mesh().cell_count() {
        builder.add_cell(space.mesh().dimension(), space.cell_nodes(cell), &[]);
    }
    builder
}

/// The nodes whose positions pass a test.
fn nodes_where(space: &Space, test: impl Fn(&Point) -> bool) -> Vec<u32> {
    (0..space.node_count() as u32).filter(|&node| test(&space.points()[node as usize])).collect()
}

fn boundary_nodes(space: &Space) -> Vec<u32> {
    (0..space.node_count() as u32).filter(|&node| space.is_boundary()[node as usize]).collect()
}
