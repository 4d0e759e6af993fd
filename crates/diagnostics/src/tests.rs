use std::path::PathBuf;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, StandardNormal};
use statrs::distribution::{ContinuousCDF, Normal};

use crate::autocovariance::{Transforms, at_lag};
use crate::{Diagnoser, Estimate, quantiles};

/// Stationary chains x' = φx + √(1 − φ²) ξ of unit variance, whose ESS per draw is (1 − φ)/(1 + φ).
fn autoregressive(chains: usize, draws: usize, phi: f64, seed: u64) -> Vec<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut state = 0.0;
    let step = |index: usize| {
        let noise: f64 = StandardNormal.sample(&mut rng);
        let memory = if index.is_multiple_of(draws) { 0.0 } else { phi };
        state = memory * state + (1.0 - memory * memory).sqrt() * noise;
        state
    };
    (0..chains * draws).map(step).collect()
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs(), "{found} is not {expected}");
}

#[test]
fn autoregressive_chains_have_their_known_ess() {
    for (chains, draws, phi) in [(8, 5000, 0.0), (8, 5001, -0.4), (1, 40_000, 0.6), (8, 40_000, 0.97)] {
        let diagnoser = Diagnoser::new(chains, draws);
        let estimates: Vec<Estimate> =
            (0..16).map(|seed| diagnoser.diagnose(&autoregressive(chains, draws, phi, seed))).collect();
        let average = |field: fn(&Estimate) -> f64| estimates.iter().map(field).sum::<f64>() / 16.0;
        let ess = (chains * draws) as f64 * (1.0 - phi) / (1.0 + phi);
        // One ESS has a relative error of up to 5%, so the average of 16 has about 1.3%.
        assert_close(average(|estimate| estimate.ess_bulk), ess, 0.04);
        assert_close(average(|estimate| estimate.mcse), ess.powf(-0.5), 0.02);
        assert_close(average(|estimate| estimate.sd), 1.0, 0.01);
        assert_close(average(|estimate| estimate.q95), 1.6449, 0.015);
        for estimate in estimates {
            assert!(estimate.mean.abs() < 4.0 * estimate.mcse && estimate.rhat < 1.01, "{estimate:?}");
        }
    }
}

#[test]
fn a_shifted_or_rescaled_chain_raises_rhat() {
    let diagnoser = Diagnoser::new(4, 1000);
    for (shift, factor) in [(1.0, 1.0), (0.0, 3.0)] {
        let mut values = autoregressive(4, 1000, 0.3, 2);
        values[..1000].iter_mut().for_each(|value| *value = shift + factor * *value);
        let estimate = diagnoser.diagnose(&values);
        assert!(estimate.rhat > 1.08 && estimate.ess() < 200.0, "{estimate:?}");
    }
}

#[test]
fn frozen_short_and_broken_chains_are_undefined() {
    let healthy = autoregressive(4, 100, 0.0, 3);
    let mut frozen = healthy.clone();
    frozen[100..200].fill(0.1);
    let broken = |value: f64| [&healthy[1..], &[value]].concat();
    for (chains, values) in [
        (4, frozen),
        (4, vec![0.1; 400]),
        (4, broken(f64::NAN)),
        (4, broken(f64::INFINITY)),
        (4, healthy[..12].to_vec()),
        (1, vec![1.0]),
        (4, vec![]),
    ] {
        let estimate = Diagnoser::new(chains, values.len() / chains).diagnose(&values);
        let undefined = [estimate.rhat, estimate.mcse, estimate.ess_bulk, estimate.ess_tail];
        assert!(undefined.iter().all(|value| value.is_nan()), "{estimate:?}");
        assert_eq!(estimate.ess(), 0.0);
    }
    assert!(Diagnoser::new(1, 4).diagnose(&healthy[..4]).ess() > 0.0);
}

#[test]
fn monotone_maps_and_units_leave_the_ess_alone() {
    let (diagnoser, values) = (Diagnoser::new(4, 501), autoregressive(4, 501, 0.7, 4));
    let mapped =
        |map: &dyn Fn(f64) -> f64| diagnoser.diagnose(&values.iter().map(|&x| map(x)).collect::<Vec<_>>());
    let plain = mapped(&|x| x);
    for other in [mapped(&f64::exp), mapped(&|x| x.powi(3)), mapped(&|x| 1e9 + x)] {
        assert_eq!((other.ess_bulk, other.ess_tail), (plain.ess_bulk, plain.ess_tail));
    }
    for unit in [1e-200, 1e200] {
        assert_close(mapped(&|x| unit * x).mcse, unit * plain.mcse, 1e-10);
    }
}

#[test]
fn probabilities_have_an_error_even_when_chains_are_constant() {
    let diagnoser = Diagnoser::new(4, 5000);
    let coin: Vec<f64> = autoregressive(4, 5000, 0.0, 5).iter().map(|&x| f64::from(x > 0.0)).collect();
    let (probability, mcse) = diagnoser.probability(&coin);
    assert!((probability - 0.5).abs() < 4.0 * mcse);
    assert_close(mcse, 0.5 / 20_000f64.sqrt(), 0.05);
    assert_eq!(diagnoser.probability(&[0.0; 20_000]), (0.0, 2e-4));
    assert_eq!(diagnoser.probability(&[1.0; 20_000]), (1.0, 2e-4));
    // Four stuck chains are worth about four draws.
    let (probability, mcse) = diagnoser.probability(&[[0.0; 10_000], [1.0; 10_000]].concat());
    assert_eq!(probability, 0.5);
    assert_close(mcse, 0.25, 0.01);
}

#[test]
fn undefined_fields_pass_through_json_as_null() {
    let text = serde_json::to_string(&Diagnoser::new(1, 3).diagnose(&[1.0, 2.0, 3.0])).unwrap();
    assert!(text.contains(r#""rhat":null"#));
    let back: Estimate = serde_json::from_str(&text).unwrap();
    assert!(back.rhat.is_nan());
    assert_eq!((back.mean, back.sd, back.q50), (2.0, 1.0, 2.0));
}

/// R-hat of the normal scores, with each rank found by counting.
fn rhat_by_definition(values: &[f64], draws: usize) -> f64 {
    let half = draws / 2;
    let kept: Vec<f64> =
        values.chunks(draws).flat_map(|chain| [&chain[..half], &chain[draws - half..]].concat()).collect();
    let score = |value: &f64| {
        let below = kept.iter().filter(|&other| other < value).count() as f64;
        let tied = kept.iter().filter(|&other| other == value).count() as f64;
        Normal::standard().inverse_cdf((below + (tied + 1.0) / 2.0 - 0.375) / (kept.len() as f64 + 0.25))
    };
    let scores: Vec<f64> = kept.iter().map(score).collect();
    let mean = |x: &[f64]| x.iter().sum::<f64>() / x.len() as f64;
    let variance = |x: &[f64]| x.iter().map(|y| (y - mean(x)).powi(2)).sum::<f64>() / (x.len() - 1) as f64;
    let within = mean(&scores.chunks(half).map(variance).collect::<Vec<_>>());
    let between = variance(&scores.chunks(half).map(mean).collect::<Vec<_>>());
    (1.0 - 1.0 / half as f64 + between / within).sqrt()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn rhat_matches_its_definition_with_ties_and_odd_lengths(
        chains in 1..5usize, draws in 20..60usize, seed: u64, offset in prop::sample::select(vec![0.0, 1e14]),
    ) {
        let values: Vec<f64> =
            autoregressive(chains, draws, 0.5, seed).iter().map(|x| offset + (8.0 * x).round()).collect();
        let estimate = Diagnoser::new(chains, draws).diagnose(&values);
        let folded: Vec<f64> = values.iter().map(|value| (value - estimate.q50).abs()).collect();
        assert_close(estimate.rhat, rhat_by_definition(&values, draws).max(rhat_by_definition(&folded, draws)), 1e-9);
    }

    #[test]
    fn transforms_and_direct_sums_agree(chains in 1..4usize, length in 2..200usize, seed: u64) {
        let values = autoregressive(chains, length, 0.8, seed);
        for (lag, covariance) in Transforms::new(length).all_lags(&values).into_iter().enumerate() {
            prop_assert!((covariance - at_lag(&values, length, lag)).abs() < 1e-12);
        }
    }

    #[test]
    fn selection_gives_the_quantiles_of_a_sort(
        mut values in prop::collection::vec((-20..20).prop_map(f64::from), 1..80), level in 0.0..1.0,
    ) {
        let levels = [0.0, level, level, 1.0];
        let found = quantiles(&mut values, levels);
        values.sort_by(f64::total_cmp);
        for (found, level) in found.into_iter().zip(levels) {
            let position = level * (values.len() - 1) as f64;
            let (below, above) = (values[position.floor() as usize], values[position.ceil() as usize]);
            prop_assert!((found - below - position.fract() * (above - below)).abs() < 1e-12);
        }
    }
}

#[test]
#[ignore = "needs DRIFTWELL_EXTERNAL"]
fn external_stan_chains_match_the_r_package_posterior() {
    let folder = PathBuf::from(std::env::var_os("DRIFTWELL_EXTERNAL").unwrap()).join("diagnostics");
    let read = |name: &str| -> Vec<Vec<String>> {
        let text = std::fs::read_to_string(folder.join(name)).unwrap();
        let rows = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        rows.map(|row| row.split(',').map(|cell| cell.trim_matches('"').to_owned()).collect()).collect()
    };
    let column = |table: &[Vec<String>], name: &str| -> Vec<f64> {
        let index = table[0].iter().position(|header| header == name).unwrap();
        table[1..].iter().map(|row| row[index].parse().unwrap()).collect()
    };
    let (first, second, reference) =
        (read("blocker.1.csv"), read("blocker.2.csv"), read("reference_posterior.csv"));
    assert_eq!(reference.len(), 49);
    // Each file is one chain.
    let diagnoser = Diagnoser::new(2, 1000);
    for (index, row) in reference[1..].iter().enumerate() {
        let estimate = diagnoser.diagnose(&[column(&first, &row[0]), column(&second, &row[0])].concat());
        for (name, found) in [
            ("ess_bulk", estimate.ess_bulk),
            ("ess_tail", estimate.ess_tail),
            ("mcse_mean", estimate.mcse),
            ("rhat_rank", estimate.rhat),
        ] {
            assert_close(found, column(&reference, name)[index], 1e-9);
        }
    }
}
