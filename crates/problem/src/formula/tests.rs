use std::f64::consts::{E, PI};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Formula;

const POINT: [f64; 3] = [3.0, 0.5, -2.0];

#[test]
fn operators_and_functions_have_their_usual_values() {
    for (text, expected) in [
        ("-x^2", -9.0),
        ("2^-x", 0.125),
        ("2^x^2", 512.0),
        ("2**x*2", 16.0),
        ("z^3", -8.0),
        ("-2^2", -4.0),
        ("x - y - z", 4.5),
        ("x / y / z", -3.0),
        ("x*-y + +1", -0.5),
        ("1e-1*e + .5 + 2.", 0.1 * E + 2.5),
        ("1 + 1 < x", 1.0),
        ("(x <= 3) + (x >= 4) + (x == 3) + (x != 3)", 2.0),
        ("x > 0 or y > 1 and z > 0", 1.0),
        ("x & z < -5 | 0", 0.0),
        ("if(z > 0, sqrt(z), 7)", 7.0),
        ("sin(pi/6) + cos(pi) + tan(pi/4)", 0.5),
        ("asin(y) + 2*acos(y) + atan(1)", PI * 13.0 / 12.0),
        ("atan2(1, 0)", PI / 2.0),
        ("cosh(y) - sinh(y)", E.powf(-0.5)),
        ("tanh(ln(2))", 0.6),
        ("log(exp(x)) + log10(100) + log2(32)", 10.0),
        ("abs(z) + sign(z) + sign(0)", 1.0),
        ("floor(-y) + 3*ceil(y)", 2.0),
        ("min(x, y, z) * max(x, y)", -6.0),
        ("pow(x, 3) + hypot(x, 4)", 32.0),
    ] {
        let value = Formula::parse(text).unwrap().evaluate(&POINT);
        assert!((value - expected).abs() < 1e-13, "{text} gave {value}");
    }
    assert!(Formula::parse("max(sqrt(z), 1)").unwrap().evaluate(&POINT).is_nan());
}

#[test]
fn constants_and_dimensions_are_recognised() {
    let parsed = |text: &str| text.parse::<Formula>().unwrap();
    assert_eq!(parsed("-2*pi"), Formula::constant(-2.0 * PI));
    assert_eq!((parsed("2^3").as_constant(), parsed("0*x").as_constant()), (Some(8.0), None));
    assert_eq!(["e", "x", "sin(y)", "if(1, x, z)"].map(|text| parsed(text).dimension()), [0, 1, 2, 3]);
}

#[test]
fn errors_give_the_column_and_the_mend() {
    for (text, column, mend) in [
        ("1 + sqr(x)", 5, "did you mean `sqrt`"),
        ("X", 1, "did you mean `x`"),
        ("2*r", 3, "x, y, z, pi, e"),
        ("2x", 2, "needs `*`"),
        ("1,5*x", 2, "decimal comma"),
        ("exp(0,5)", 1, "decimal comma"),
        ("(x", 3, "expected `)`"),
        ("x)", 2, "closes nothing"),
        ("", 1, "ends"),
        ("x +", 4, "ends"),
        ("0 < x < 1", 7, "0 < x and x < 1"),
        ("1 − x", 3, "did you mean `-`"),
        ("sin x", 1, "brackets"),
        ("if(x, 1)", 1, "3 arguments"),
        ("1/0", 1, "not a finite"),
        ("x*1e999", 3, "finite"),
    ] {
        let message = Formula::parse(text).unwrap_err().to_string();
        assert!(message.starts_with(&format!("column {column} ")) && message.contains(mend), "{message}");
    }
}

#[test]
fn the_limits_keep_the_stack_small() {
    let nested = |depth: usize| format!("{}x{}", "0 | 1 & 0 < 1 + 1 * abs(".repeat(depth), ")".repeat(depth));
    assert_eq!(Formula::parse(&nested(64)).unwrap().clone().evaluate(&POINT), 1.0);
    assert_eq!(Formula::parse(&format!("x{}", "+x".repeat(49_999))).unwrap().evaluate(&POINT), 150_000.0);
    for text in [nested(65), "(".repeat(90_000), "-".repeat(90_000), "x^".repeat(40_000), "x+".repeat(60_000)]
    {
        assert!(Formula::parse(&text).unwrap_err().to_string().contains("at most"));
    }
}

#[test]
fn serde_uses_a_number_or_a_string() {
    let formulas: Vec<Formula> = serde_json::from_str(r#"[2, -0.5, "2*pi", "1 + x"]"#).unwrap();
    assert_eq!(serde_json::to_string(&formulas).unwrap(), r#"[2.0,-0.5,"2*pi","1 + x"]"#);
    assert!(serde_json::from_str::<Formula>(r#""1 +""#).unwrap_err().to_string().contains("column 4"));
}

/// A text with as few brackets as its meaning allows, how tightly it binds, and its value at `POINT`.
fn arithmetic() -> impl Strategy<Value = (String, usize, f64)> {
    let leaves = [("x", 3.0), ("y", 0.5), ("z", -2.0), ("1.25", 1.25), ("7", 7.0)];
    let leaf = prop::sample::select(leaves.map(|(text, value)| (text.to_owned(), 4, value)).to_vec());
    leaf.prop_recursive(6, 40, 2, |inner| {
        (inner.clone(), inner, 0..6).prop_map(|(left, right, operation)| {
            let at = |(text, binding, _): &(String, usize, f64), least: usize| {
                if *binding >= least { text.clone() } else { format!("({text})") }
            };
            match operation {
                0 => (format!("{}+{}", at(&left, 0), at(&right, 1)), 0, left.2 + right.2),
                1 => (format!("{} - {}", at(&left, 0), at(&right, 1)), 0, left.2 - right.2),
                2 => (format!("{}*{}", at(&left, 1), at(&right, 2)), 1, left.2 * right.2),
                3 => (format!("{}/{}", at(&left, 1), at(&right, 2)), 1, left.2 / right.2),
                4 => (format!("-{}", at(&left, 2)), 2, -left.2),
                _ => (format!("{}^{}", at(&left, 4), at(&right, 2)), 3, left.2.powf(right.2)),
            }
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn precedence_matches_the_tree_that_was_printed((text, _, value) in arithmetic()) {
        if value.is_finite() {
            let found = Formula::parse(&text).unwrap().evaluate(&POINT);
            prop_assert!((found - value).abs() <= 1e-12 * value.abs(), "{} gave {}", text, found);
        }
    }

    #[test]
    fn any_text_is_refused_at_a_column_or_prints_back(text in "(x|e|1|\\.|\\(|\\)|,|-|\\*|\\^|<|if|min| |é|π){0,10}") {
        match Formula::parse(&text) {
            Ok(formula) => prop_assert_eq!(Formula::parse(&formula.to_string()), Ok(formula)),
            Err(error) => prop_assert!((1..=text.chars().count() + 1).contains(&error.column)),
        }
    }
}
