//! Tests of the public interface, and what they share.

mod approximation;
mod cases;
mod darcy;
mod likelihood;
mod noise;
mod photoacoustic;
mod schrodinger;

use std::sync::Arc;

use driftwell_fem::{Point, Shape, Space};
use driftwell_param::Function;
use faer::{Col, ColRef};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::{Equation, Forward, Likelihood, Solver};

const SOLVERS: [Solver; 2] = [Solver::Direct, Solver::FrozenFactor];
const DISK: Shape = Shape::Disk { radius: 1.0 };

fn unit_box(dimension: usize) -> Shape {
    Shape::Box { size: vec![1.0; dimension] }
}

fn space(shape: &Shape, cells: usize, order: usize, tensor: bool) -> Arc<Space> {
    Arc::new(Space::new(Arc::new(shape.mesh(cells, tensor).unwrap()), order))
}

fn seeded(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

fn function(function: impl Fn(&Point) -> f64 + Send + Sync + 'static) -> Function {
    Arc::new(function)
}

fn constant(value: f64) -> Function {
    function(move |_| value)
}

/// The signal of each channel in turn, solved on the first space and refined to each later one.
fn forward(spaces: &[Arc<Space>], equation: Equation, fields: &[Function], points: &[Point]) -> Vec<f64> {
    let fields =
        |points: &[Point]| fields.iter().map(|field| points.iter().map(&**field).collect()).collect();
    let mut solution = Forward::solve(spaces[0].clone(), Arc::new(equation), &fields).unwrap();
    spaces[1..].iter().for_each(|space| solution.refine(space.clone()).unwrap());
    solution.at(points)
}

fn column(values: &[f64]) -> Col<f64> {
    ColRef::from_slice(values).to_owned()
}

fn value_and_gradient(likelihood: &dyn Likelihood, parameters: &[f64]) -> (f64, Col<f64>) {
    let (mut value, mut gradient) = ([0.0], Col::zeros(parameters.len()));
    likelihood.evaluator(1).evaluate(
        ColRef::from_slice(parameters).as_mat(),
        &mut value,
        Some(gradient.as_mat_mut()),
    );
    (value[0], gradient)
}

fn relative_error(found: &Col<f64>, expected: &Col<f64>) -> f64 {
    (found - expected).norm_l2() / expected.norm_l2()
}

#[track_caller]
fn assert_small(error: f64, tolerance: f64, what: impl std::fmt::Debug) {
    assert!(error.abs() < tolerance, "{what:?}: {error:e} is not below {tolerance:e}");
}
