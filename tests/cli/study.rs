//! `study`: its files, and each claim that has a pass mark. All but the quickest are slow.

use crate::sandbox::Sandbox;

/// The theory's value, if any, and the measured one, in each row that has these words.
fn claims(sandbox: &Sandbox, name: &str, words: &[&str]) -> Vec<(f64, f64)> {
    let text = String::from_utf8(sandbox.bytes(&format!("out/{name}.csv"))).unwrap();
    let rows = text.lines().skip(1).filter(|line| words.iter().all(|word| line.contains(word)));
    let numbers = |line: &str| {
        let [_, _, theory, measured] = line.split(',').collect::<Vec<_>>()[..] else { panic!("{line}") };
        (theory.parse().unwrap_or(f64::NAN), measured.parse().unwrap())
    };
    let found: Vec<_> = rows.map(numbers).collect();
    assert!(!found.is_empty(), "no row has {words:?}:\n{text}");
    found
}

fn study(name: &str) -> Sandbox {
    let sandbox = Sandbox::new("");
    print!("{}", sandbox.succeed(&format!("study {name} -o out --threads 2")).stdout);
    sandbox
}

#[track_caller]
fn assert_all(found: Vec<(f64, f64)>, holds: impl Fn(f64, f64) -> bool) {
    assert!(found.iter().all(|&(theory, measured)| holds(theory, measured)), "{found:?}");
}

#[test]
fn stability_writes_its_files_and_replaces_none() {
    let sandbox = study("stability");
    assert_all(claims(&sandbox, "stability", &["exponent of the least"]), |theory, measured| {
        (measured / theory - 1.0).abs() < 0.15
    });
    assert!(sandbox.bytes("out/stability.png").starts_with(b"\x89PNG"));
    assert!(sandbox.bytes("out/stability-curves.csv").starts_with(b"panel,curve,x_is,y_is,x,y\n"));
    sandbox.refuse("study stability -o out").says(&["--force"]);
    sandbox.refuse("study stability -o problem.toml").says(&["cannot be made"]);
    sandbox.refuse("study scalling").says(&["scaling"]);
}

#[test]
#[ignore = "slow"]
fn scaling_has_the_theorems_exponents_and_rates() {
    let sandbox = study("scaling");
    for case in ["independent", "scaled product", "Gaussian with Φ = 0.15"] {
        assert_all(claims(&sandbox, "scaling", &[case, "1/Δt"]), |theory, measured| {
            (measured - theory).abs() < 0.15
        });
    }
    assert_all(claims(&sandbox, "scaling", &["best acceptance"]), |theory, measured| {
        (measured - theory).abs() < 0.04
    });
}

#[test]
#[ignore = "slow"]
fn the_barrier_holds_cold_chains_alone() {
    let sandbox = study("barrier");
    let check =
        |words: &[&str], holds: fn(f64, f64) -> bool| assert_all(claims(&sandbox, "barrier", words), holds);
    check(&["radial law"], |_, gap| gap < 0.03);
    check(&["cold; isotropic", "growth"], |theory, measured| (measured - theory).abs() < 0.15);
    check(&["cold; Matérn", "growth"], |_, measured| measured > 0.4);
    check(&["warm", "exponent"], |_, measured| measured < 2.0);
    check(&["cold chains", "R-hat"], |_, excess| excess < 0.01);
    check(&["half cold", "R-hat"], |_, excess| excess > 0.3);
}

#[test]
#[ignore = "slow"]
fn chains_and_estimates_converge_at_their_rates() {
    let (mixing, contraction) = (study("mixing"), study("contraction"));
    assert_all(claims(&mixing, "mixing", &["ergodic"]), |theory, measured| (measured - theory).abs() < 0.1);
    assert_all(claims(&mixing, "mixing", &["descent"]), |theory, measured| (measured - theory).abs() < 0.2);
    assert_all(claims(&contraction, "contraction", &["α = 2"]), |theory, measured| measured < theory + 0.05);
}
