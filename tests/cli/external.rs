//! Other programs' mesh files, and published eigenvalues.

use std::fs;
use std::path::PathBuf;

use crate::posterior::{assert_near, number, numbers};
use crate::sandbox::{Sandbox, rows};

const MODEL: &str = "model = { kind = 'schrodinger', boundary = 1 }\n";

pub fn external(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("DRIFTWELL_EXTERNAL").expect("DRIFTWELL_EXTERNAL is not set")).join(name)
}

/// The mean of the nodes of the middle cell of a dimension.
fn point_inside(file: &str, dimension: usize) -> [f64; 3] {
    let mesh = driftwell_formats::mesh::read(external(file)).unwrap();
    let cells: Vec<_> = mesh.cells().filter(|cell| cell.dimension == dimension).collect();
    let nodes = cells[cells.len() / 2].nodes;
    [0, 1, 2].map(|axis| {
        nodes.iter().map(|&node| mesh.points[node as usize][axis]).sum::<f64>() / nodes.len() as f64
    })
}

#[test]
#[ignore = "needs DRIFTWELL_EXTERNAL"]
fn every_listed_mesh_is_counted_and_solved() {
    let index = fs::read_to_string(external("meshes/index.csv")).unwrap();
    assert!(index.lines().count() > 1);
    for line in index.lines().skip(1) {
        let fields: Vec<_> = line.splitn(12, ',').collect();
        let (file, shape) = (format!("meshes/{}", fields[0]), fields[11]);
        let [dimension, cells, vertices, measure] =
            [7, 8, 9, 10].map(|at| fields[at].parse::<f64>().unwrap());
        println!("{file}");
        let sandbox = Sandbox::new(&format!("{MODEL}domain.mesh = '{}'", external(&file).display()));
        if shape.starts_with("NOT FLAT") {
            sandbox.refuse("check problem.toml").says(&[fields[0], "curved surface"]);
            continue;
        }
        let report = sandbox.succeed("check problem.toml --json --set prior.modes=4").json();
        assert_eq!(
            ["dimension", "cells", "vertices"].map(|key| number(&report[key])),
            [dimension, cells, vertices]
        );
        // Some files declare single precision, and the index rounded their digits to that.
        assert_near(number(&report["measure"]), measure, 1e-7 * measure);

        // exp(ky) solves the equation for f = k²/2 on any domain that holds the direction of y.
        let (point, k) = (point_inside(&file, dimension as usize), 0.5 / measure.powf(1.0 / dimension));
        let coordinates = if shape.contains("plane not") { 3 } else { dimension as usize };
        sandbox.write_table(
            "at.csv",
            &["x", "y", "z"][..coordinates].join(","),
            [point[..coordinates].into()],
        );
        let solved = sandbox.succeed(&format!(
            "forward problem.toml --at at.csv --coefficient {} --set model.boundary=exp({k}*y) --set domain.refine=1",
            k * k / 2.0
        ));
        assert_near(rows(&solved.stdout)[0][coordinates].ln(), k * point[1], 1e-4);
    }
}

#[track_caller]
fn assert_eigenvalues(domain: &str, exact: &[f64]) {
    let sandbox = Sandbox::new(&format!("{MODEL}domain = {{ {domain} }}\nprior.modes = {}", exact.len()));
    let found = numbers(&sandbox.succeed("check problem.toml --json").json()["eigenvalues"]);
    assert_eq!(found.len(), exact.len());
    found.iter().zip(exact).for_each(|(&found, &exact)| assert_near(found, exact, 0.01 * exact));
}

fn table(name: &str) -> Vec<Vec<f64>> {
    rows(&fs::read_to_string(external(&format!("eigenvalues/{name}.csv"))).unwrap())
}

#[test]
#[ignore = "needs DRIFTWELL_EXTERNAL"]
fn a_disk_and_a_ball_have_the_eigenvalues_of_their_bessel_functions() {
    for (shape, distinct) in [("disk", 30), ("ball", 7)] {
        let exact: Vec<_> =
            table(shape)[..distinct].iter().flat_map(|row| vec![row[0]; row[3] as usize]).collect();
        assert_eigenvalues(&format!("shape = '{shape}', radius = 1"), &exact);
    }
}

#[test]
#[ignore = "needs DRIFTWELL_EXTERNAL"]
fn the_l_has_its_published_eigenvalues() {
    let exact: Vec<_> = table("lshape").iter().map(|row| row[1]).collect();
    assert_eigenvalues("shape = 'polygon', vertices = [[0,0], [2,0], [2,1], [1,1], [1,2], [0,2]]", &exact);
}
