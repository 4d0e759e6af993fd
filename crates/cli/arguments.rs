//! The command line.

use std::net::IpAddr;
use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Args, Parser, Subcommand};
use driftwell_inference::{Output, Problem, ProblemError, STUDIES, kinds};

/// Recovers the coefficient of a PDE from noisy observations, with uncertainty that is checked.
#[derive(Parser)]
#[command(
    name = "driftwell",
    version,
    after_help = "Exit status: 0 done and trustworthy; 2 bad input; 3 written, but a check failed; 130 interrupted; 1 anything else."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// The number of threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub threads: Option<u16>,
    /// Show no progress, only warnings and errors
    #[arg(long, short, global = true)]
    pub quiet: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Sample the posterior into an HDF5 file, and say whether to trust it
    Run {
        #[command(flatten)]
        problem: ProblemArguments,
        #[command(flatten)]
        output: OutputArguments,
        /// Go on from an interrupted run, or extend a finished one to a higher sampler.ess or sampler.draws
        #[arg(long, conflicts_with = "force")]
        resume: bool,
        /// Run independent chains number K of this problem, to be joined by `merge`
        #[arg(long, value_name = "K", default_value_t = 0, value_parser = clap::value_parser!(u64).range(..1 << 32))]
        shard: u64,
    },
    /// Stop at the mode and its Laplace approximation
    Map {
        #[command(flatten)]
        problem: ProblemArguments,
        #[command(flatten)]
        output: OutputArguments,
    },
    /// Read and validate everything, build the basis, and estimate memory
    Check {
        #[command(flatten)]
        problem: ProblemArguments,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Solve once for a known coefficient, and print the predicted observations at some points as CSV
    Forward {
        #[command(flatten)]
        problem: ProblemArguments,
        /// The coefficient, such as "5 + sin(pi*x)"; with chromophores, once for each concentration
        #[arg(long, value_name = "FORMULA", allow_hyphen_values = true, required = true)]
        coefficient: Vec<String>,
        /// A table of points
        #[arg(long, value_name = "POINTS")]
        at: PathBuf,
    },
    /// Write synthetic observations at uniform points
    Simulate {
        #[command(flatten)]
        problem: ProblemArguments,
        /// The true coefficient; with chromophores, once for each concentration [default: a draw of the prior]
        #[arg(long, value_name = "FORMULA", allow_hyphen_values = true)]
        coefficient: Vec<String>,
        /// The number of observations, for each light and wavelength
        #[arg(long, value_name = "N")]
        count: usize,
        #[command(flatten)]
        output: OutputArguments,
    },
    /// Print a posterior file's estimates, checks and verdict, also while its run is going
    Summary {
        /// The posterior file
        file: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the mean and intervals of the coefficient, the state and a new observation at some points, as CSV
    Predict {
        /// The posterior file
        file: PathBuf,
        /// A table of points
        #[arg(long, value_name = "POINTS")]
        at: PathBuf,
    },
    /// Write one HTML page with the verdict, maps and diagnostics, which opens offline
    Report {
        /// The posterior file
        file: PathBuf,
        #[command(flatten)]
        output: OutputArguments,
    },
    /// Write the fields as .vtu for ParaView, or as .csv, .npz or .png
    Export {
        /// The posterior file
        file: PathBuf,
        /// The file to write, whose extension gives the format
        #[arg(long, short, value_name = "OUT")]
        output: PathBuf,
        /// Replace the file if it exists
        #[arg(long)]
        force: bool,
    },
    /// Join shards of one problem into one posterior file
    Merge {
        /// The shards' posterior files
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        #[command(flatten)]
        output: OutputArguments,
    },
    /// Write a commented problem, with simulated data, that runs as it stands
    Init {
        /// The kind of model
        #[arg(ignore_case = true, value_parser = PossibleValuesParser::new(kinds()))]
        kind: String,
        /// The folder, which is made if need be
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Replace its files if they exist
        #[arg(long)]
        force: bool,
    },
    /// Offer the forward map and the log posterior, with their derivatives, over UM-Bridge
    Serve {
        #[command(flatten)]
        problem: ProblemArguments,
        /// The port, or 0 for any that is free
        #[arg(long, default_value_t = 4242)]
        port: u16,
        /// The address to listen on. There is no authentication, so widen it only on a network that you trust
        #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
        host: IpAddr,
    },
    /// Put a claim of the theory to the test: print a table, and write CSV files and a plot
    Study {
        /// The experiment
        #[arg(ignore_case = true, value_parser = PossibleValuesParser::new(STUDIES.map(|study| PossibleValue::new(study.name).help(study.subject))))]
        name: String,
        /// The folder, which is made if need be
        #[arg(long, short, value_name = "DIR", default_value = ".")]
        output: PathBuf,
        /// Replace its files if they exist
        #[arg(long)]
        force: bool,
        /// The seed of the data and the chains
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u64,
    },
    /// Print a script that completes commands and options in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Show where a step's time goes, and forecast a run's length
    Profile {
        #[command(flatten)]
        problem: ProblemArguments,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Also vary the mesh, the modes and the number of observations
        #[arg(long)]
        sweep: bool,
    },
}

#[derive(Args)]
pub struct ProblemArguments {
    /// The problem file (TOML)
    problem: PathBuf,
    /// Change a setting of the problem; may be repeated
    #[arg(long, value_name = "SECTION.KEY=VALUE")]
    set: Vec<String>,
}

impl ProblemArguments {
    pub fn load(&self) -> Result<Problem, ProblemError> {
        Problem::load(&self.problem, &self.set)
    }

    /// The same for a command that writes `output`, which must not be the problem file.
    pub fn load_for(&self, output: &Output) -> Result<Problem, driftwell_inference::Error> {
        output.require_apart_from(&self.problem)?;
        Ok(self.load()?)
    }
}

#[derive(Args)]
pub struct OutputArguments {
    /// The file to write [default: posterior.h5; observations.csv for simulate; the file's name with .html for report]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

impl OutputArguments {
    pub fn or(self, default: impl Into<PathBuf>) -> Output {
        Output { path: self.output.unwrap_or_else(|| default.into()), force: self.force }
    }
}
