//! `forward` against closed forms. With a constant f the equation is Δu = k²u, where k² = 2f.

use crate::grid;
use crate::posterior::assert_near;
use crate::sandbox::{Sandbox, rows};

/// Twice the tolerance at which refinement stops, which rests on an estimate.
const TOLERANCE: f64 = 2e-5;

/// A problem with neither `[data]` nor `[prior]`.
fn sandbox(domain: &str, boundary: &str, points: &str) -> Sandbox {
    let sandbox =
        Sandbox::new(&format!("[domain]\n{domain}\n[model]\nkind = 'schrodinger'\nboundary = {boundary}\n"));
    sandbox.write("points.csv", points);
    sandbox
}

#[track_caller]
fn assert_solves(sandbox: &Sandbox, coefficient: &str, exact: impl Fn(&[f64]) -> f64) {
    let outcome =
        sandbox.succeed(&format!("forward problem.toml --coefficient {coefficient} --at points.csv"));
    let (table, points) = (rows(&outcome.stdout), sandbox.table("points.csv"));
    let header = ["x,", "y,", "z,"][..points[0].len()].concat() + "value";
    assert_eq!((outcome.stdout.lines().next(), table.len()), (Some(&*header), points.len()));
    let size = points.iter().map(|point| exact(point)).fold(0.0, f64::max);
    for (row, point) in table.iter().zip(&points) {
        row.iter().zip(point).for_each(|(&echoed, &given)| assert_near(echoed, given, 1e-12));
        assert_near(row[point.len()], exact(point), TOLERANCE * size);
    }
}

fn radius(point: &[f64]) -> f64 {
    point.iter().map(|x| x * x).sum::<f64>().sqrt()
}

/// I₀(x) = Σ (x/2)²ⁿ/(n!)².
fn bessel(x: f64) -> f64 {
    (0..30).map(|n| (1..=n).map(|m| (x / 2.0 / f64::from(m)).powi(2)).product::<f64>()).sum()
}

#[test]
fn an_interval_gives_the_hyperbolic_cosine() {
    let sandbox = sandbox("shape = 'box'\nsize = [1.5]", "'cosh(3*x)'", "x\n0\n0.123\n0.75\n1.41\n1.5\n");
    assert_solves(&sandbox, "4.5", |point| (3.0 * point[0]).cosh());
}

#[test]
fn a_rectangle_gives_the_hyperbolic_cosine_with_either_element() {
    for element in ["simplex", "quadrilateral"] {
        let domain = format!("shape = 'box'\nsize = [1, 0.5]\nelement = '{element}'");
        let sandbox = sandbox(&domain, "'cosh(3*x)'", "x,y\n0.13,0.41\n0.5,0.25\n0.87,0.07\n1,0.5\n");
        assert_solves(&sandbox, "4.5", |point| (3.0 * point[0]).cosh());
    }
}

#[test]
fn a_thin_slab_gives_the_hyperbolic_cosine_on_flat_cells() {
    let (exact, points) = ("'cosh(20*z - 1)'", "x,y,z\n0.5,0.4,0.05\n0.1,0.7,0.02\n");
    // Given cells are solved on as they are.
    for (cells, count, tolerance) in [("", 5 * 4, TOLERANCE), ("cells = [3, 2, 8]", 6 * 3 * 2 * 8, 1e-3)] {
        let sandbox = sandbox(&format!("shape = 'box'\nsize = [1, 0.8, 0.1]\n{cells}"), exact, points);
        let found = sandbox.succeed("check problem.toml --json --set prior.modes=40").json();
        assert_eq!(found["cells"], count);
        let values = rows(&sandbox.succeed("forward problem.toml --coefficient 200 --at points.csv").stdout);
        values.iter().for_each(|row| assert_near(row[3], (20.0 * row[2] - 1.0).cosh(), tolerance));
        sandbox.refuse("check problem.toml --set domain.cells=[3,2]").says(&["box's 3 sides"]);
    }
}

#[test]
fn a_no_data_value_is_not_inside_a_mesh() {
    let sandbox = sandbox("shape = 'disk'\nradius = 1", "1", &format!("x,y\n{0:e},{0:e}\n", f64::MIN));
    sandbox.refuse("forward problem.toml --coefficient 2 --at points.csv").says(&["outside"]);
}

#[test]
fn a_disk_gives_the_bessel_function() {
    let sandbox = sandbox("shape = 'disk'\nradius = 1.5", "1", "x,y\n0,0\n0.3,-0.7\n-1.1,0.9\n0.9,1.2\n");
    assert_solves(&sandbox, "2", |point| bessel(2.0 * radius(point)) / bessel(3.0));
}

#[test]
fn a_ball_gives_the_hyperbolic_sine_over_the_radius() {
    let sandbox = sandbox("shape = 'ball'\nradius = 1", "1", "x,y,z\n0.1,0,0\n0.3,-0.4,0.2\n-0.5,0.5,0.6\n");
    assert_solves(&sandbox, "0.5", |point| radius(point).sinh() / radius(point) / 1f64.sinh());
}

#[test]
fn a_varying_coefficient_gives_its_manufactured_solution() {
    let sandbox = sandbox("shape = 'box'\nsize = [1, 1]", "'exp(x^2 + y)'", "x,y\n0.21,0.33\n0.77,0.9\n");
    assert_solves(&sandbox, "1.5+2*x^2", |point| (point[0].powi(2) + point[1]).exp());
}

#[test]
fn each_group_gives_its_own_boundary_values() {
    let boundary = "{ left = 1, right = 'cosh(2)', walls = 'cosh(2*x)' }";
    let sandbox = sandbox("mesh = 'mesh.msh'", boundary, "x,y\n0,0.3\n0.31,0.17\n0.8,0.66\n1,0.45\n");
    sandbox.write("mesh.msh", grid::rectangle(grid::flat));
    assert_solves(&sandbox, "2", |point| (2.0 * point[0]).cosh());
    sandbox
        .refuse("forward problem.toml --coefficient 2 --at points.csv --set model.boundary.inlet=1")
        .says(&["inlet", "left", "right", "walls"]);
}

#[test]
fn a_tilted_mesh_is_solved_in_its_own_plane() {
    // The argument is twice the rectangle's own x.
    let sandbox = sandbox("mesh = 'mesh.msh'", "'cosh(2*(2*x + 2*y + z + 1.5)/3)'", "");
    sandbox.write("mesh.msh", grid::rectangle(grid::tilted));
    sandbox.write_table(
        "points.csv",
        "x,y,z",
        [(0.31, 0.17), (0.8, 0.66)].map(|(x, y)| grid::tilted(x, y).into()),
    );
    assert_solves(&sandbox, "2", |p| (2.0 * (2.0 * p[0] + 2.0 * p[1] + p[2] + 1.5) / 3.0).cosh());
}

#[test]
fn a_coefficient_without_a_solution_is_refused() {
    let sandbox = sandbox("shape = 'box'\nsize = [1]", "1", "x\n0.5\n");
    for (coefficient, phrase) in [("sqrt(x-0.5)", "finite"), ("-100", "below zero"), ("1+y", "1D")] {
        sandbox
            .refuse(&format!("forward problem.toml --at points.csv --coefficient {coefficient}"))
            .says(&[phrase]);
    }
}
