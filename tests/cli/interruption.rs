//! Runs that are killed, interrupted, watched or starved of disk, and then resumed.

use std::fs;
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::posterior::{Draws, bits, number};
use crate::sandbox::{BINARY, Outcome, Sandbox};

const FAILURE: i32 = 1;
const FILE: &str = "posterior.h5";
const JOURNAL: &str = "posterior.h5.journal";
const PARTIAL: &str = "posterior.h5.partial";
/// Few chains and thinning, so that a small file takes several rounds.
const RUN: &str = "run problem.toml -q --set sampler.chains=4 --set sampler.thin=4";
/// Bytes of journal that hold at least two whole rounds of that run.
const SOME_ROUNDS: u64 = 300_000;

/// A run in the background, which does not outlive its test.
struct Running(Child);

impl Running {
    fn start(sandbox: &Sandbox, line: &str) -> Self {
        Self(sandbox.command(line).spawn().unwrap())
    }

    /// A run that would take hours, once it has saved some draws.
    fn endless(sandbox: &Sandbox) -> Self {
        let mut running = Self::start(sandbox, &format!("{RUN} --set sampler.draws=1e8"));
        running.wait_until(|| size(sandbox, JOURNAL) > SOME_ROUNDS);
        running
    }

    fn is_going(&mut self) -> bool {
        self.0.try_wait().unwrap().is_none()
    }

    /// Also returns if the run ends first.
    fn wait_until(&mut self, condition: impl Fn() -> bool) {
        while !condition() && self.is_going() {
            sleep(Duration::from_micros(200));
        }
    }

    /// Whether the run was still going. If not, it must have ended well.
    fn kill(mut self) -> bool {
        self.0.kill().unwrap();
        let (status, message) = self.end();
        assert!(matches!(status, None | Some(0)), "{status:?}: {message}");
        status.is_none()
    }

    fn signal(&self, name: &str) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{name} {}", self.0.id())])
                .status()
                .unwrap()
                .success()
        );
    }

    /// The exit status and stderr.
    fn end(&mut self) -> (Option<i32>, String) {
        let mut message = String::new();
        self.0.stderr.take().unwrap().read_to_string(&mut message).unwrap();
        (self.0.wait().unwrap().code(), message)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn size(sandbox: &Sandbox, name: &str) -> u64 {
    fs::metadata(sandbox.path(name)).map_or(0, |metadata| metadata.len())
}

fn saved_draws(sandbox: &Sandbox) -> usize {
    number(&sandbox.summary(FILE)["draws"]) as usize
}

/// Resumes to so many draws, and requires those of a run that was never stopped.
#[track_caller]
fn assert_resumes(sandbox: &Sandbox, draws: usize) {
    sandbox.succeed(&format!("{RUN} --set sampler.draws={draws} --resume"));
    sandbox.succeed(&format!("{RUN} --set sampler.draws={draws} --force -o unbroken.h5"));
    assert!(bits(sandbox, FILE) == bits(sandbox, "unbroken.h5"));
    assert!(!sandbox.path(JOURNAL).exists() && !sandbox.path(PARTIAL).exists());
}

/// Kills runs at 50 or more moments, up to three times in a row: after a random time, at a random length
/// of the journal, and during the final write.
fn assert_survives_kills(goal: &str, seed: u64) {
    let (sandbox, mut rng) = (Sandbox::small(), ChaCha8Rng::seed_from_u64(seed));
    let line = format!("{RUN} --resume --set data.noise=unknown --set sampler.{goal}");
    let start = Instant::now();
    sandbox.succeed(&line);
    let (duration, length, unbroken) = (start.elapsed(), size(&sandbox, FILE), bits(&sandbox, FILE));
    let (mut kills, mut while_writing) = (0, 0);
    for trial in 0.. {
        if kills >= 50 && while_writing >= 5 {
            break;
        }
        assert!(
            trial < 500,
            "only {kills} kills came in time, {while_writing} of them during the final write"
        );
        fs::remove_file(sandbox.path(FILE)).unwrap();
        for _ in 0..rng.random_range(1..=3) {
            let (mut running, share) = (Running::start(&sandbox, &line), rng.random::<f64>());
            let start = Instant::now();
            match rng.random_range(0..3) {
                0 => running.wait_until(|| start.elapsed() > duration.mul_f64(share * share)),
                1 => running.wait_until(|| size(&sandbox, JOURNAL) as f64 > share * length as f64),
                _ => running.wait_until(|| size(&sandbox, PARTIAL) as f64 > share * share * length as f64),
            }
            let landed = running.kill();
            kills += usize::from(landed);
            while_writing += usize::from(landed && sandbox.path(PARTIAL).exists());
        }
        sandbox.succeed(&line);
        assert!(bits(&sandbox, FILE) == unbroken, "trial {trial}");
        assert!(!sandbox.path(JOURNAL).exists() && !sandbox.path(PARTIAL).exists(), "trial {trial}");
    }
}

#[test]
fn kills_change_no_bit_of_a_run_to_an_effective_size() {
    assert_survives_kills("ess=3000", 1);
}

#[test]
fn kills_change_no_bit_of_a_run_of_fixed_length() {
    assert_survives_kills("draws=1100", 2);
}

#[test]
fn a_signal_exits_with_130_and_the_run_resumes() {
    for signal in ["INT", "TERM"] {
        let sandbox = Sandbox::small();
        let mut running = Running::endless(&sandbox);
        running.signal(signal);
        let (status, message) = running.end();
        assert!(status == Some(130) && message.contains("--resume"), "{status:?}: {message}");
        sandbox.refuse(RUN).says(&["interrupted run", "--resume"]);
        sandbox.refuse(&format!("{RUN} --resume --set prior.scale=0.6")).says(&["scale = 0.6"]);
        assert_resumes(&sandbox, saved_draws(&sandbox) + 100);
    }
}

#[test]
fn a_hang_up_does_not_stop_a_run_under_nohup() {
    let sandbox = Sandbox::small();
    let mut command = Command::new("nohup");
    command
        .arg(BINARY)
        .args(RUN.split(' '))
        .args(["--set", "sampler.draws=1e8"])
        .current_dir(sandbox.path(""));
    let mut running = Running(command.stdout(std::process::Stdio::null()).spawn().unwrap());
    running.wait_until(|| size(&sandbox, JOURNAL) > SOME_ROUNDS);
    running.signal("HUP");
    let before = size(&sandbox, JOURNAL);
    running.wait_until(|| size(&sandbox, JOURNAL) > before + SOME_ROUNDS);
    assert!(running.is_going());
}

#[test]
fn a_running_file_can_be_summarised_and_not_written() {
    let sandbox = Sandbox::small();
    let mut running = Running::endless(&sandbox);
    let summary = sandbox.succeed("summary posterior.h5 --json").json();
    assert!(
        summary["finished"] == false && summary["trustworthy"] == false && number(&summary["draws"]) > 0.0
    );
    let length = size(&sandbox, JOURNAL);
    running.wait_until(|| size(&sandbox, JOURNAL) > length);
    // Pausing keeps the lock, and keeps the journal short.
    running.signal("STOP");
    for option in ["", "--resume", "--force"] {
        sandbox.refuse(&format!("{RUN} {option}")).says(&["another run is writing"]);
    }
    sandbox.refuse("map problem.toml --force").says(&["another run is writing"]);
    assert!(running.kill());
    assert!(saved_draws(&sandbox) as f64 >= number(&summary["draws"]));
    assert_resumes(&sandbox, saved_draws(&sandbox) + 100);
}

/// Runs with no file allowed beyond a size. With its signal ignored, a write then fails as on a full disk.
#[track_caller]
fn fail_for_space(sandbox: &Sandbox, bytes: u64, line: &str) -> Outcome {
    let script = format!("trap '' XFSZ; ulimit -f {}; exec \"$0\" {line} --threads 1", bytes / 512);
    let output = Command::new("sh").args(["-c", &script, BINARY]).current_dir(sandbox.path("")).output();
    let outcome = Outcome::new(line, output.unwrap()).exits(FAILURE);
    assert!(!outcome.stderr.contains("panicked"), "{}", outcome.stderr);
    outcome
}

#[test]
fn a_full_disk_while_sampling_loses_no_saved_draw() {
    let sandbox = Sandbox::small();
    fail_for_space(&sandbox, SOME_ROUNDS, &format!("{RUN} --set sampler.draws=1100")).says(&[JOURNAL]);
    assert!((1..1100).contains(&saved_draws(&sandbox)));
    assert_resumes(&sandbox, 1100);
}

#[test]
fn a_full_disk_while_writing_loses_neither_the_draws_nor_the_earlier_file() {
    let sandbox = Sandbox::small();
    sandbox.succeed(&format!("{RUN} --set sampler.draws=200"));
    let (before, earlier) = (sandbox.bytes(FILE), Draws::read(&sandbox, FILE, "theta"));
    // A journal is smaller than its posterior file, which also holds the mesh, the fields and the data.
    fail_for_space(&sandbox, size(&sandbox, FILE), &format!("{RUN} --set sampler.draws=220 --resume"))
        .says(&[FILE]);
    assert!(sandbox.bytes(FILE) == before);
    assert_eq!(saved_draws(&sandbox), 220);
    assert_resumes(&sandbox, 220);
    assert!(Draws::read(&sandbox, FILE, "theta").extends(&earlier));
}

/// The first rounds of a run's journal.
#[test]
fn a_full_disk_leaves_a_table_as_it_was() {
    let sandbox = Sandbox::small();
    let before = sandbox.bytes("observations.csv");
    fail_for_space(&sandbox, 10_000, "simulate problem.toml --count 5000 --force");
    assert!(
        sandbox.bytes("observations.csv") == before && !sandbox.path("observations.csv.partial").exists()
    );
}

#[test]
fn a_replaced_file_keeps_its_link_and_its_privacy() {
    let sandbox = Sandbox::small();
    for (command, name) in [("map problem.toml", "h5"), ("export posterior.h5", "csv")] {
        let (link, file) = (format!("posterior.{name}"), format!("far.{name}"));
        sandbox.write(&file, "old");
        fs::set_permissions(sandbox.path(&file), fs::Permissions::from_mode(0o600)).unwrap();
        symlink(&file, sandbox.path(&link)).unwrap();
        sandbox.succeed(&format!("{command} -o {link} --force"));
        assert!(sandbox.path(&link).is_symlink() && size(&sandbox, &file) > 100);
        assert_eq!(sandbox.path(&file).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

fn interrupted_journal(sandbox: &Sandbox) -> Vec<u8> {
    assert!(Running::endless(sandbox).kill());
    sandbox.bytes(JOURNAL)[..SOME_ROUNDS as usize].into()
}

#[test]
fn a_journal_cut_anywhere_resumes_from_its_whole_rounds() {
    let sandbox = Sandbox::small();
    let journal = interrupted_journal(&sandbox);
    for length in [0, 3, 20, 700, 3000, 10_000, 150_000, journal.len()] {
        sandbox.write(JOURNAL, &journal[..length]);
        if length >= 150_000 {
            assert!(saved_draws(&sandbox) > 0);
        }
        assert_resumes(&sandbox, 700);
        fs::remove_file(sandbox.path(FILE)).unwrap();
    }
}

#[test]
fn a_journal_damaged_in_the_middle_is_refused_and_left_alone() {
    let sandbox = Sandbox::small();
    let mut journal = interrupted_journal(&sandbox);
    journal[50_000] ^= 1;
    sandbox.write(JOURNAL, &journal);
    sandbox.refuse(&format!("{RUN} --resume")).says(&[JOURNAL, "damaged"]);
    sandbox.refuse("summary posterior.h5").says(&[JOURNAL, "damaged"]);
    assert!(sandbox.bytes(JOURNAL) == journal);
    sandbox.succeed(&format!("{RUN} --force"));
}
