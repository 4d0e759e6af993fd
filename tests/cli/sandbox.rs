//! A temporary folder that holds `problem.toml`, and in which the binary runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use driftwell_formats::netcdf::Reader;
use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_driftwell");
pub const BAD_INPUT: i32 = 2;
pub const UNTRUSTWORTHY: i32 = 3;

/// A problem that runs in a moment.
const INTERVAL: &str = r#"
domain = { shape = "box", size = [1.0], cells = 24 }
model = { kind = "schrodinger", boundary = "1 + x" }
prior = { modes = 6, background = 4.0, scale = 0.5 }
data = { file = "observations.csv", noise = 0.01 }
output = { probes = "probes.csv" }
"#;

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new(problem: &str) -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        sandbox.write("problem.toml", problem);
        sandbox
    }

    /// A copy of a shipped example, with its data beside it.
    pub fn example(name: &str) -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let problem = fs::read_to_string(root.join(format!("examples/{name}/problem.toml"))).unwrap();
        let sandbox = Self::new(&problem.replace(&format!("../../data/{name}/"), ""));
        for entry in fs::read_dir(root.join("data").join(name)).unwrap().map(Result::unwrap) {
            fs::copy(entry.path(), sandbox.path(entry.file_name())).unwrap();
        }
        sandbox
    }

    /// The unit interval with three probes, and 200 observations of a known coefficient.
    pub fn interval(coefficient: &str) -> Self {
        let sandbox = Self::new(INTERVAL);
        sandbox.write("probes.csv", "x\n0.25\n0.5\n0.75\n");
        sandbox.succeed(&format!("simulate problem.toml --count 200 --coefficient {coefficient}"));
        sandbox
    }

    /// The same, for a coefficient that the prior's first mode can hold.
    pub fn small() -> Self {
        Self::interval("4*exp(0.5*sin(pi*x))")
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// A CSV file, with every digit of each number.
    pub fn write_table(&self, name: &str, header: &str, rows: impl IntoIterator<Item = Vec<f64>>) {
        let line = |row: Vec<f64>| row.iter().map(f64::to_string).collect::<Vec<_>>().join(",") + "\n";
        self.write(name, format!("{header}\n{}", rows.into_iter().map(line).collect::<String>()));
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn table(&self, name: &str) -> Vec<Vec<f64>> {
        rows(&fs::read_to_string(self.path(name)).unwrap())
    }

    /// The binary with the words of a line as its arguments, on one thread unless the line says otherwise.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.current_dir(self.path("")).args(line.split_whitespace());
        if !line.contains("--threads") {
            command.args(["--threads", "1"]);
        }
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn execute(&self, line: &str) -> Outcome {
        Outcome::new(line, self.command(line).output().unwrap())
    }

    #[track_caller]
    pub fn succeed(&self, line: &str) -> Outcome {
        self.execute(line).exits(0)
    }

    /// Runs a command that must write its file, whatever the verdict.
    #[track_caller]
    pub fn finish(&self, line: &str) -> Outcome {
        let outcome = self.execute(line);
        if outcome.status == Some(UNTRUSTWORTHY) { outcome } else { outcome.exits(0) }
    }

    #[track_caller]
    pub fn refuse(&self, line: &str) -> Outcome {
        self.execute(line).exits(BAD_INPUT)
    }

    #[track_caller]
    pub fn summary(&self, file: &str) -> Value {
        self.finish(&format!("summary {file} --json")).json()
    }

    pub fn open(&self, file: &str) -> Reader {
        Reader::open(self.path(file)).unwrap()
    }
}

/// How a command ended.
#[derive(Debug)]
pub struct Outcome {
    line: String,
    /// Nothing if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn new(line: &str, output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { line: line.into(), status: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "`{}`:\n{}{}", self.line, self.stdout, self.stderr);
        self
    }

    /// Requires each phrase on either stream, wherever its lines are broken.
    #[track_caller]
    pub fn says(self, phrases: &[&str]) -> Self {
        let text = format!("{}\n{}", self.stdout, self.stderr);
        let unwrapped = text.split_whitespace().collect::<Vec<_>>().join(" ");
        for phrase in phrases {
            assert!(unwrapped.contains(phrase), "`{}` does not say {phrase:?}:\n{text}", self.line);
        }
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// The numbers below the header of a CSV text.
pub fn rows(text: &str) -> Vec<Vec<f64>> {
    text.lines().skip(1).map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect()).collect()
}
