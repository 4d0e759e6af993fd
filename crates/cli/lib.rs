//! The `driftwell` command: arguments in, a result on stdout, progress on stderr, and an exit status.

mod arguments;
mod progress;
mod serve;
pub mod text;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};

use clap::{CommandFactory, Parser};
use driftwell_inference::{self as inference, Error, Summary};

use arguments::{Arguments, Command};
use progress::Reporter;

const FAILURE: u8 = 1;
const BAD_INPUT: u8 = 2;
const UNTRUSTWORTHY: u8 = 3;
const INTERRUPTED: i32 = 130;

/// Runs a command line, whose first word is the program's name, and gives its exit status. It takes over the
/// process's logger, threads and signals, so call it once.
pub fn main(words: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = Arguments::parse_from(words);
    let reporter = Reporter::install(arguments.quiet);
    let outcome = execute(arguments, reporter);
    reporter.clear();
    let (output, status) = match outcome {
        Ok(done) => done,
        Err(error) => {
            log::error!("{error}");
            return if error.is_bad_input() { BAD_INPUT } else { FAILURE };
        }
    };
    match std::io::stdout().write_all(&output).and_then(|()| std::io::stdout().flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            log::error!("the result cannot be written: {error}");
            FAILURE
        }
        _ => status,
    }
}

/// What to print, and the exit status.
fn execute(arguments: Arguments, reporter: &'static Reporter) -> Result<(Vec<u8>, u8), Error> {
    inference::use_threads(arguments.threads.map(usize::from))?;
    let resumable = matches!(arguments.command, Command::Run { .. });
    // The journal is whole at every moment, so there is nothing to wait for.
    let stop = move || {
        reporter.clear();
        log::error!(
            "interrupted{}",
            if resumable { "; any draws so far are saved, and --resume goes on from them" } else { "" }
        );
        std::process::exit(INTERRUPTED);
    };
    // Not through ctrlc, which would take hang-ups too and so undo `nohup`.
    #[cfg(unix)]
    {
        let mut signals = signal_hook::iterator::Signals::new([signal_hook::consts::SIGTERM])
            .map_err(|error| Error::Failure(format!("signals cannot be caught: {error}")))?;
        std::thread::spawn(move || signals.forever().for_each(|_| stop()));
    }
    ctrlc::set_handler(stop).map_err(|error| Error::Failure(format!("signals cannot be caught: {error}")))?;

    let judged = |summary: &Summary, text: String| {
        (text.into_bytes(), if summary.finished && !summary.trustworthy { UNTRUSTWORTHY } else { 0 })
    };
    let written =
        |summary: Summary, output: inference::Output| judged(&summary, text::summary(&summary, &output.path));
    let wrote = |output: &inference::Output| (format!("Wrote {}.\n", output.path.display()).into_bytes(), 0);
    let table = |rows: inference::Rows| {
        let mut text = Vec::new();
        rows.write(&mut text).expect("writing to memory");
        (text, 0)
    };
    Ok(match arguments.command {
        Command::Run { problem, output, resume, shard } => {
            let output = output.or("posterior.h5");
            written(inference::run(&problem.load_for(&output)?, &output, resume, shard, reporter)?, output)
        }
        Command::Map { problem, output } => {
            let output = output.or("posterior.h5");
            written(inference::map(&problem.load_for(&output)?, &output, reporter)?, output)
        }
        Command::Merge { files, output } => {
            let output = output.or("posterior.h5");
            written(inference::merge(&files, &output, reporter)?, output)
        }
        Command::Summary { file, json } => {
            let summary = inference::summarise(&file)?;
            judged(&summary, if json { text::json(&summary) } else { text::summary(&summary, &file) })
        }
        Command::Check { problem, json } => {
            let inspection = inference::inspect(&problem.load()?)?;
            (if json { text::json(&inspection) } else { text::inspection(&inspection) }.into_bytes(), 0)
        }
        Command::Profile { problem, json, sweep } => {
            let profile = inference::profile(&problem.load()?, sweep, reporter)?;
            (if json { text::json(&profile) } else { text::profile(&profile) }.into_bytes(), 0)
        }
        Command::Forward { problem, coefficient, at } => {
            table(inference::forward(&problem.load()?, &coefficient, &at)?)
        }
        Command::Init { kind, folder, force } => {
            let path = inference::init(&kind, &folder, force)?;
            (
                format!(
                    "Wrote a problem that runs as it stands. Try:\n\n  driftwell run {}\n",
                    path.display()
                )
                .into_bytes(),
                0,
            )
        }
        Command::Serve { problem, port, host } => {
            let (problem, server) = (problem.load()?, serve::listen((host, port).into())?);
            let model = inference::Model::new(&problem, reporter)?;
            reporter.clear();
            serve::serve(&server, &model, &inference::Threads::new(arguments.threads.map(usize::from))?);
            (Vec::new(), 0)
        }
        Command::Study { name, output, force, seed } => {
            let study = inference::STUDIES.iter().find(|study| study.name.eq_ignore_ascii_case(&name));
            let study = study.expect("the parser knows the names");
            let findings = study.run(&output, force, seed, reporter)?;
            (text::findings(&findings, &study.files(&output)).into_bytes(), 0)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "driftwell", &mut script);
            (script, 0)
        }
        Command::Report { file, output } => {
            let output = output.or(file.with_extension("html"));
            inference::report(&file, &output)?;
            wrote(&output)
        }
        Command::Export { file, output, force } => {
            let output = inference::Output { path: output, force };
            inference::export(&file, &output)?;
            wrote(&output)
        }
        Command::Predict { file, at } => table(inference::predict(&file, &at)?),
        Command::Simulate { problem, coefficient, count, output } => {
            let output = output.or("observations.csv");
            inference::simulate(&problem.load_for(&output)?, &coefficient, count, &output)?;
            let truth = inference::Simulation::path(&output.path);
            let (table, truth) = (output.path.display(), truth.display());
            (format!("Wrote {count} observations to {table}, and the truth to {truth}.\n").into_bytes(), 0)
        }
    })
}
