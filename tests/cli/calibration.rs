//! Simulation-based calibration. If the truth is drawn from the prior and the data from the model, then
//! the truth is itself a draw of the posterior, so its rank among the sampler's draws is uniform.
//!
//! `DRIFTWELL_CALIBRATION_SETS` lowers the number of data sets; `--show-output` prints the figures.

use std::fmt::Write;
use std::time::Instant;

use driftwell_diagnostics::quantiles;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;
use statrs::distribution::{Binomial, ChiSquared, ContinuousCDF, DiscreteCDF, Normal};

use crate::posterior::{Draws, failed_checks, number};
use crate::sandbox::{Sandbox, UNTRUSTWORTHY};

const PROBLEM: &str = r#"
domain = { shape = "box", size = [1.0, 0.8] }
model = { kind = "schrodinger", boundary = "1 + x/2" }
prior = { modes = 10, background = 5.0, scale = 0.5 }
data = { file = "observations.csv", noise = 0.01 }
sampler = { ess = 400 }
output = { probes = "probes.csv" }
"#;
const UNKNOWN: &str = "--set prior.scale=unknown --set data.noise=unknown --set data.noise_guess=0.02";
const BIASED: &str =
    "--set sampler.method=ula --set sampler.scheme=euler --set sampler.step=1.3 --set sampler.draws=200";
const GIVEN_LENGTH: &str = "--set data.correlation_length=0.15";
const UNKNOWN_LENGTH: &str =
    "--set data.correlation_length=unknown --set data.noise=unknown --set data.noise_guess=0.01";
const OBSERVATIONS: usize = 200;
const SETS: usize = 300;
/// The biased sampler is slow, and this many data sets show that its intervals cover too often.
const BIASED_SETS: usize = 100;
const CORRELATED_SETS: usize = 200;

/// The variable and the column of each quantity whose rank is taken.
const QUANTITIES: [(&str, usize); 9] = [
    ("theta", 0),
    ("theta", 1),
    ("theta", 4),
    ("theta", 9),
    ("probe", 0),
    ("probe", 1),
    ("probe", 2),
    ("noise", 0),
    ("scale", 0),
];
const KNOWN_QUANTITIES: usize = 7;
/// Ranks are among one draw fewer than this, which is a quarter of the effective sample size.
const RANKS: usize = 100;
const BINS: usize = 10;
/// The chance that one kind of statistic rejects an exact sampler for any quantity.
const LEVEL: f64 = 0.005;

/// For a seed, what the simulation is told beyond the fit's settings.
type Secrets = fn(usize) -> String;

fn no_secrets(_: usize) -> String {
    String::new()
}

fn fixed_correlation(_: usize) -> String {
    "--set data.noise=0.01 --set data.correlation_length=0.15 --set data.correlated_share=0.8".into()
}

/// A length and a share from their priors, which are centred on a fifteenth of the diagonal, and on odds of 3.
fn drawn_correlation(seed: usize) -> String {
    let mut rng = ChaCha8Rng::seed_from_u64(!seed as u64);
    let [length, odds] = [(1f64.hypot(0.8) / 15.0, 1.5), (3.0, 2.5)]
        .map(|(median, sd)| median * (sd * Normal::standard().inverse_cdf(rng.random())).exp());
    let share = odds / (1.0 + odds);
    format!(
        "--set data.noise=0.01 --set data.correlation_length={length} --set data.correlated_share={share}"
    )
}

/// One data set and its posterior.
struct Trial {
    seed: usize,
    seconds: f64,
    /// The true noise and scale, and the size of the run.
    description: String,
    /// The failed checks, or the error that stopped the run.
    faults: Vec<String>,
    /// For each quantity, the truth's rank and whether the 90% interval covers it. Empty after an error.
    placings: Vec<(usize, bool)>,
}

impl Trial {
    fn run(seed: usize, settings: &str, secrets: &str, quantities: &[(&str, usize)]) -> Self {
        let sandbox = Sandbox::new(PROBLEM);
        sandbox.write("probes.csv", "x,y\n0.5,0.4\n0.2,0.6\n0.9,0.1\n");
        sandbox.succeed(&format!(
            "simulate problem.toml --count {OBSERVATIONS} {settings} {secrets} --set sampler.seed={seed}"
        ));
        let truth: Value = serde_json::from_slice(&sandbox.bytes("observations.truth.json")).unwrap();
        let description =
            format!("noise {:.1e}, scale {:.2}", number(&truth["noise"]), number(&truth["scale"]));
        let start = Instant::now();
        let outcome = sandbox.execute(&format!("run problem.toml -q {settings} --shard {seed}"));
        let seconds = start.elapsed().as_secs_f64();
        if !matches!(outcome.status, Some(0 | UNTRUSTWORTHY)) {
            return Self { seed, seconds, description, faults: vec![outcome.stderr], placings: Vec::new() };
        }
        let place = |&(name, column): &(&str, usize)| {
            let truth = number(match name {
                "theta" => &truth["theta"][column],
                "probe" => &truth["probes"][column],
                _ => &truth[name],
            });
            let mut draws = Draws::read(&sandbox, "posterior.h5", name).column(column);
            let rank = (1..RANKS).filter(|kept| draws[kept * draws.len() / RANKS] < truth).count();
            let [low, high] = quantiles(&mut draws, [0.05, 0.95]);
            (rank, (low..=high).contains(&truth))
        };
        let summary = sandbox.summary("posterior.h5");
        Self {
            seed,
            seconds,
            description: format!(
                "{description}, {}, {} draws",
                summary["model"].as_str().unwrap(),
                summary["draws"]
            ),
            faults: failed_checks(&summary).into_iter().map(String::from).collect(),
            placings: quantities.iter().map(place).collect(),
        }
    }
}

/// What many trials show.
struct Study {
    trials: Vec<Trial>,
    ranks_are_uniform: bool,
    intervals_cover: bool,
}

impl Study {
    /// Runs the trials and prints their figures. Untrustworthy runs count too: leaving them out would
    /// select on the data.
    fn run(title: &str, sets: usize, settings: &str, secrets: Secrets, quantities: &[(&str, usize)]) -> Self {
        let sets =
            std::env::var("DRIFTWELL_CALIBRATION_SETS").map_or(sets, |most| sets.min(most.parse().unwrap()));
        let mut trials: Vec<_> =
            (1..=sets).map(|seed| Trial::run(seed, settings, &secrets(seed), quantities)).collect();
        let mut table =
            format!("{title}, {sets} data sets\nquantity  p(ranks)  coverage  p(coverage)  ranks\n");
        let (mut ranks_are_uniform, mut intervals_cover) = (true, true);
        for (index, (name, column)) in quantities.iter().enumerate() {
            let (mut histogram, mut covered) = ([0; BINS], 0);
            for &(rank, covers) in trials.iter().filter_map(|trial| trial.placings.get(index)) {
                histogram[rank * BINS / RANKS] += 1;
                covered += u64::from(covers);
            }
            let total = histogram.iter().sum();
            let (of_ranks, of_coverage) = (chance_of_ranks(&histogram), chance_of_coverage(covered, total));
            ranks_are_uniform &= of_ranks > LEVEL / quantities.len() as f64;
            intervals_cover &= of_coverage > LEVEL / quantities.len() as f64;
            let coverage = covered as f64 / total as f64;
            writeln!(
                table,
                "{name}[{column}]  {of_ranks:8.4}  {coverage:8.3}  {of_coverage:11.4}  {histogram:?}"
            )
            .unwrap();
        }
        trials.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        let failed: Vec<_> = trials.iter().filter(|trial| !trial.faults.is_empty()).collect();
        writeln!(
            table,
            "{} untrustworthy; the median run took {:.2} s",
            failed.len(),
            trials[sets / 2].seconds
        )
        .unwrap();
        for (heading, listed) in
            [("failed", &failed[..failed.len().min(20)]), ("slow", &Vec::from_iter(trials.iter().take(5)))]
        {
            for Trial { seed, seconds, description, faults, .. } in listed {
                writeln!(table, "{heading}: seed {seed}, {seconds:.1} s, {description} {faults:?}").unwrap();
            }
        }
        println!("{table}");
        Self { trials, ranks_are_uniform, intervals_cover }
    }

    fn assert_calibrated(&self) {
        assert!(self.trials.iter().all(|trial| !trial.placings.is_empty()), "a run wrote no file");
        assert!(self.ranks_are_uniform, "the ranks are not uniform");
        assert!(self.intervals_cover, "the 90% intervals do not cover 90%");
        let untrustworthy = self.trials.iter().filter(|trial| !trial.faults.is_empty()).count();
        assert!(20 * untrustworthy < self.trials.len(), "{untrustworthy} runs were called untrustworthy");
    }
}

/// Pearson's test of equal bins.
fn chance_of_ranks(histogram: &[u64; BINS]) -> f64 {
    let expected = histogram.iter().sum::<u64>() as f64 / BINS as f64;
    let statistic = histogram.iter().map(|&count| (count as f64 - expected).powi(2) / expected).sum();
    ChiSquared::new((BINS - 1) as f64).unwrap().sf(statistic)
}

/// The two-sided binomial test of 90%.
fn chance_of_coverage(covered: u64, total: u64) -> f64 {
    let tail = |chance, count| Binomial::new(chance, total).unwrap().cdf(count);
    (2.0 * tail(0.9, covered).min(tail(0.1, total - covered))).min(1.0)
}

#[test]
#[ignore = "slow: cargo test --test cli calibration -- --ignored"]
fn holds_with_known_noise_and_scale() {
    Study::run("known noise and scale", SETS, "", no_secrets, &QUANTITIES[..KNOWN_QUANTITIES])
        .assert_calibrated();
}

#[test]
#[ignore = "slow: cargo test --test cli calibration -- --ignored"]
fn holds_with_unknown_noise_and_scale() {
    Study::run("unknown noise and scale", SETS, UNKNOWN, no_secrets, &QUANTITIES).assert_calibrated();
}

#[test]
#[ignore = "slow: cargo test --test cli calibration -- --ignored"]
fn fails_for_a_biased_sampler() {
    let study = Study::run(
        "Euler's scheme with a long step",
        BIASED_SETS,
        BIASED,
        no_secrets,
        &QUANTITIES[..KNOWN_QUANTITIES],
    );
    assert!(!study.ranks_are_uniform, "the ranks do not show the bias");
    assert!(
        !study.intervals_cover || study.trials.len() < BIASED_SETS,
        "the coverage does not show the bias"
    );
    assert!(study.trials.iter().all(|trial| !trial.faults.is_empty()), "a biased run was called trustworthy");
}

fn correlated_study(title: &str, settings: &str, secrets: Secrets) -> Study {
    Study::run(title, CORRELATED_SETS, settings, secrets, &QUANTITIES[..KNOWN_QUANTITIES])
}

#[test]
#[ignore = "slow: cargo test --test cli calibration -- --ignored"]
fn holds_with_correlated_noise_of_a_given_length() {
    correlated_study("correlated noise of a given length", GIVEN_LENGTH, fixed_correlation)
        .assert_calibrated();
}

#[test]
#[ignore = "slow: cargo test --test cli calibration -- --ignored"]
fn holds_with_correlated_noise_of_an_unknown_length() {
    let (title, with_noise) = ("correlated noise of an unknown length", &QUANTITIES[..=KNOWN_QUANTITIES]);
    Study::run(title, CORRELATED_SETS, UNKNOWN_LENGTH, drawn_correlation, with_noise).assert_calibrated();
}

#[test]
#[ignore = "slow: cargo test --test cli calibration -- --ignored"]
fn fails_for_correlated_noise_taken_as_independent() {
    let study = correlated_study(
        "correlated noise taken as independent",
        "--set data.noise=unknown",
        fixed_correlation,
    );
    assert!(!study.intervals_cover, "the coverage does not show the correlation");
    let warned =
        study.trials.iter().filter(|trial| trial.faults.contains(&"residual_pattern".into())).count();
    assert!(4 * warned >= 3 * study.trials.len(), "the residual check failed only {warned} runs");
}
