//! What `check` reports and refuses, and that the place and the unit of a domain do not matter.

use std::f64::consts::PI;

use crate::grid;
use crate::posterior::{Draws, assert_near, assert_same_law, number, numbers};
use crate::sandbox::Sandbox;

const SQUARE: &str = "
domain = { shape = 'box', size = [1, 1] }
model = { kind = 'schrodinger', boundary = 1 }
";
const MESHED: &str = "
domain = { mesh = 'mesh.msh', refine = 0 }
model = { kind = 'schrodinger', boundary = 1 }
prior = { modes = 4, background = 5, scale = 0.5 }
data = { file = 'observations.csv', noise = 0.03 }
output = { probes = 'probes.csv' }
";

#[test]
fn the_report_counts_a_mesh_file_and_its_data() {
    let sandbox = Sandbox::new(MESHED);
    sandbox.write("mesh.msh", grid::rectangle(grid::flat));
    sandbox.write("observations.csv", "x,y,value\n0.1,0.1,1\n0.5,0.4,0.7\n1,0.8,1\n");
    sandbox.write("probes.csv", "x,y\n0.5,0.5\n");
    let report = sandbox.succeed("check problem.toml --json").json();
    let counts = [
        ("dimension", 2),
        ("cells", 128),
        ("vertices", 81),
        ("observations", 3),
        ("probes", 1),
        ("unknowns", 225),
    ];
    counts.into_iter().for_each(|(key, count)| assert_eq!(report[key], count, "{key}"));
    assert_near(number(&report["measure"]), grid::HEIGHT, 1e-12);
    let mut groups: Vec<String> = serde_json::from_value(report["groups"].clone()).unwrap();
    groups.sort();
    assert_eq!(groups, ["east", "left", "right", "walls", "west"]);
    assert_eq!(numbers(&report["eigenvalues"]).len(), 4);
    assert!(number(&report["memory_bytes"]) > 0.0);
    sandbox.succeed("check problem.toml").says(&["128", "81", "walls"]);
}

#[test]
fn a_box_has_the_eigenvalues_of_its_waves() {
    for (basis, first) in [("dirichlet", 1), ("neumann", 0)] {
        let line = format!("check problem.toml --json --set domain.size=[2,0.7] --set prior.basis={basis}");
        let found = numbers(&Sandbox::new(SQUARE).succeed(&line).json()["eigenvalues"]);
        let wave = |number: i32, side: f64| (PI * f64::from(number) / side).powi(2);
        let mut exact: Vec<_> =
            (first..40).flat_map(|i| (first..40).map(move |j| wave(i, 2.0) + wave(j, 0.7))).collect();
        exact.sort_by(f64::total_cmp);
        assert_eq!(found.len(), 64);
        found.iter().zip(exact).for_each(|(&found, exact)| assert_near(found, exact, 1e-9));
    }
}

#[test]
fn modes_are_raised_to_keep_a_repeated_eigenvalue_whole() {
    let sandbox = Sandbox::new(SQUARE);
    for shape in ["", "--set domain.shape=disk --set domain.radius=1"] {
        let outcome = sandbox.succeed(&format!("check problem.toml --json --set prior.modes=2 {shape}"));
        assert_eq!(outcome.says(&["raised from 2 to 3"]).json()["modes"], 3);
    }
}

#[test]
fn a_point_far_outside_is_refused_with_its_row_its_distance_and_both_boxes() {
    let sandbox = Sandbox::new(SQUARE);
    sandbox.write("data.csv", "x,y,value\n0.25,0.5,1\n4,5,1\n0.5,0.125,1\n");
    for command in ["check", "run"] {
        sandbox.refuse(&format!("{command} problem.toml --set data.file=data.csv")).says(&[
            "data.csv, line 3",
            "(4, 5) is 5 outside",
            "(0.25, 0.125) to (4, 5)",
            "(0, 0) to (1, 1)",
        ]);
    }
}

#[test]
fn points_on_a_circle_are_moved_onto_its_polygon_and_counted() {
    let (sandbox, sides) = (Sandbox::new(SQUARE), 32);
    let on_circle = |side: f64| [f64::cos, f64::sin].map(|part| part(2.0 * PI * side / f64::from(sides)));
    let mut mesh = format!("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n{}\n99 0 0 0\n", sides + 1);
    let mut cells = format!("$EndNodes\n$Elements\n{sides}\n");
    for side in 1..=sides {
        let [x, y] = on_circle(side.into());
        mesh += &format!("{side} {x} {y} 0\n");
        cells += &format!("{side} 2 0 99 {side} {}\n", side % sides + 1);
    }
    sandbox.write("mesh.msh", mesh + &cells + "$EndElements\n");
    // The last is a corner, which need not move.
    let points = [0.5, 7.3, 20.6, 9.0].map(|side| [&on_circle(side)[..], &[1.0]].concat());
    sandbox.write_table("data.csv", "x,y,value", points);
    let settings = "problem.toml --set domain.mesh=mesh.msh --set prior.modes=1";
    let report = sandbox.succeed(&format!("check {settings} --json --set data.file=data.csv")).json();
    assert_eq!(report["observations"], 4);
    assert!(report["notes"].to_string().contains("3 points just outside the mesh were moved"), "{report}");
    let solved =
        sandbox.succeed(&format!("forward {settings} --set domain.refine=2 --coefficient 3 --at data.csv"));
    crate::sandbox::rows(&solved.stdout).iter().for_each(|row| assert_near(row[2], 1.0, 1e-9));
}

/// The draws at the probes and the mode, in the first unit, when mesh and data are moved and stretched.
fn placed(data: &[Vec<f64>], place: &dyn Fn(f64, f64) -> [f64; 3], unit: f64) -> (Draws, Vec<f64>) {
    let (sandbox, coordinates) = (Sandbox::new(MESHED), if place(1.0, 1.0)[2] == 0.0 { 2 } else { 3 });
    let (header, point) =
        (["x", "y", "z"][..coordinates].join(","), |x, y| place(x, y)[..coordinates].to_vec());
    sandbox.write("mesh.msh", grid::rectangle(place));
    sandbox.write_table("probes.csv", &header, [point(0.5, 0.4), point(0.2, 0.65)]);
    let rows = data.iter().map(|row| [point(row[0], row[1]), vec![row[2]]].concat());
    sandbox.write_table("observations.csv", &format!("{header},value"), rows);
    sandbox.succeed(&format!("run problem.toml --set prior.background={:e}", 5.0 / unit.powi(2)));
    let mut probes = Draws::read(&sandbox, "posterior.h5", "probe");
    let mut mode = sandbox.open("posterior.h5").read::<f64>("field", "map").unwrap();
    probes.values.iter_mut().chain(&mut mode).for_each(|value| *value *= unit.powi(2));
    mode.sort_by(f64::total_cmp);
    (probes, mode)
}

#[test]
fn the_posterior_depends_on_neither_place_nor_tilt_nor_unit() {
    let sandbox = Sandbox::new(SQUARE);
    sandbox.succeed(
        "simulate problem.toml --set domain.size=[1,0.8] --set data.file=observations.csv --set data.noise=0.03 \
         --count 200 --coefficient 5*exp(0.6*sin(pi*x)*sin(pi*y/0.8))",
    );
    let data = sandbox.table("observations.csv");
    let (probes, mode) = placed(&data, &grid::flat, 1.0);
    let compare = |place: &dyn Fn(f64, f64) -> [f64; 3], unit| {
        let (other_probes, other_mode) = placed(&data, place, unit);
        assert_same_law(&probes, &other_probes);
        assert_eq!(mode.len(), other_mode.len());
        mode.iter().zip(other_mode).for_each(|(&first, other)| assert_near(other, first, 1e-3 * first));
    };
    compare(&grid::tilted, 1.0);
    compare(&|x, y| [x + 1e6, y - 2e6, 0.0], 1.0);
    for unit in [1e-6, 1e4] {
        compare(&|x, y| [unit * x, unit * y, 0.0], unit);
    }
}

#[test]
fn a_mesh_too_large_for_memory_is_refused_before_it_is_built() {
    let sandbox = Sandbox::new(SQUARE);
    sandbox.write("data.csv", "x,y,z,value\n0.5,0.5,0.5,1\n0.2,0.5,0.5,1\n");
    for command in ["check", "run", "map", "profile", "forward --coefficient 1 --at data.csv"] {
        let settings = "--set domain.size=[1,1,1] --set domain.cells=20000 --set data.file=data.csv";
        sandbox.refuse(&format!("{command} problem.toml {settings}")).says(&["memory", "domain.cells"]);
    }
}
