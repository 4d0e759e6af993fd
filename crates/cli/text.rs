//! Results as people read them.

use std::path::Path;

use driftwell_inference::{Inspection, Profile, Step, Summary, number};

const LINE_WIDTH: usize = 100;

/// A result as indented JSON.
pub fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("plain data") + "\n"
}

/// Rows in columns, the first aligned left and the others right.
fn table(rows: &[Vec<String>]) -> String {
    aligned(rows, 1)
}

/// The first columns hold words, and the others numbers.
fn aligned(rows: &[Vec<String>], words: usize) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let cell = |(column, text): (usize, &String)| match column {
        _ if column < words => format!("  {text:<0$}", width(column)),
        _ => format!("  {text:>0$}", width(column)),
    };
    rows.iter().map(|row| row.iter().enumerate().map(cell).collect::<String>() + "\n").collect()
}

fn header(names: &[&str]) -> Vec<Vec<String>> {
    vec![names.iter().map(|name| name.to_string()).collect()]
}

/// Text that starts with `lead` and goes on beneath its end.
fn wrapped(lead: &str, text: &str) -> String {
    let indent = " ".repeat(lead.chars().count());
    textwrap::fill(text, textwrap::Options::new(LINE_WIDTH).initial_indent(lead).subsequent_indent(&indent))
        + "\n"
}

/// The estimates, the checks and the verdict of the file at `path`.
pub fn summary(summary: &Summary, path: &Path) -> String {
    let (name, estimates) = (&summary.coefficient, summary.table());
    let mut text = summary.introduction().join("\n") + "\n";
    if !estimates.is_empty() {
        text += &format!("\n{}", table(&estimates));
        summary.footnotes().iter().for_each(|note| text += &format!("  {note}\n"));
    }
    text += "\nChecks\n";
    // The theory's conditions ask nothing of the user, unless the draws rest on them.
    let matters = |name: &str| summary.method == "ula" || !["curvature", "warm_up_proxy"].contains(&name);
    for check in summary.checks.iter().filter(|check| matters(&check.name)) {
        let mark = if !check.passed {
            "FAIL"
        } else if check.advice.is_empty() {
            "ok"
        } else {
            "note"
        };
        text += &wrapped(&format!("  {mark:<4}  {:<16}  ", check.name), &check.finding);
        if !check.advice.is_empty() {
            text += &wrapped(&format!("{:24}> ", ""), &check.advice);
        }
    }
    summary.notes.iter().for_each(|note| text += &wrapped("  note  ", note));
    let failed: Vec<_> =
        summary.checks.iter().filter(|check| !check.passed).map(|check| check.name.as_str()).collect();
    let verdict = match () {
        () if !summary.finished => {
            "UNFINISHED: the run is still going, or was interrupted and goes on with --resume.".into()
        }
        () if !failed.is_empty() => {
            format!("NOT TRUSTWORTHY. Failed: {}. What to change is marked > above.", failed.join(", "))
        }
        () if summary.is_approximate() => {
            "The fit passed its checks. The intervals are a Gaussian approximation: `run` gives exact ones."
                .into()
        }
        () => "TRUSTWORTHY: every check passed.".into(),
    };
    let place = if summary.finished && summary.field.is_none() {
        format!("The draws are in {}.\n", path.display())
    } else if summary.finished {
        format!("The draws, and maps of the mean, sd and quantiles of {name}, are in {}.\n", path.display())
    } else {
        String::new()
    };
    format!("{text}\n{verdict}\n{place}")
}

pub(crate) fn inspection(found: &Inspection) -> String {
    if let Some(model) = &found.model {
        return format!("model         {model}\n\nThe problem is valid.\n");
    }
    let Inspection { dimension, cells, vertices, observations, probes, modes, unknowns, .. } = found;
    let measure = format!("{} {}", ["length", "area", "volume"][dimension - 1], number(found.measure, 6));
    let mut text = format!(
        "domain        {dimension}D, {measure}; {cells} cells, {vertices} vertices, {unknowns} unknowns\n"
    );
    if !found.groups.is_empty() {
        text += &wrapped("groups        ", &found.groups.join(", "));
    }
    text += &format!("observations  {observations}\nprobes        {probes}\n");
    text += &match (found.eigenvalues.first(), found.eigenvalues.last()) {
        (Some(&first), Some(&last)) => format!(
            "basis         {modes} modes, with eigenvalues from {} to {}\n",
            number(first, 6),
            number(last, 6)
        ),
        _ => format!("basis         {modes} pieces\n"),
    };
    text + &format!(
        "memory        about {} MB; more if the run chooses a finer mesh or more modes\n\nThe problem is valid.\n",
        found.memory_bytes / 1_000_000
    )
}

fn step(title: &str, step: &Step) -> String {
    let step = match step {
        Step::Phased(step) => step,
        Step::Whole { gradient_us, .. } => return format!("{title}: {} µs\n\n", number(*gradient_us, 3)),
    };
    let statistics = &step.statistics;
    let mut rows = header(&["phase", "µs", "share", "GFLOP/s"]);
    let row = |name: String, us: f64, flops: f64| {
        vec![
            name,
            number(us, 3),
            format!("{:.0}%", 100.0 * us / step.gradient_us),
            number(flops / us / 1e3, 2),
        ]
    };
    rows.extend(
        statistics
            .phases
            .iter()
            .filter(|phase| phase.flops > 0.0)
            .map(|phase| row(name_of(&phase.name), phase.us, phase.flops)),
    );
    rows.push(row("gradient".into(), step.gradient_us, 1e3 * step.gflops * step.gradient_us));
    format!(
        "{title}: {} unknowns, {} entries in a factor, {} solver, {} bits (a core's peak is {:.0} GFLOP/s)\n{}\n",
        statistics.unknowns,
        statistics.fill,
        name_of(&statistics.solver),
        statistics.bits,
        step.peak_gflops,
        table(&rows)
    )
}

/// The name that JSON gives a choice.
fn name_of(choice: &impl serde::Serialize) -> String {
    json(choice).trim().trim_matches('"').into()
}

pub(crate) fn profile(profile: &Profile) -> String {
    let Profile { modes, observations, instruction_set, threads, .. } = profile;
    let mut text = format!(
        "{modes} modes, {observations} observations; {instruction_set}, {threads} threads. Times are for one chain on one core.\n\n"
    );
    text += &step("Exact gradient", &profile.exact);
    profile.path.iter().for_each(|path| text += &step("Gradient along paths", path));
    let mut rows = header(&["stage", "seconds"]);
    rows.extend(profile.stages.iter().map(|stage| vec![stage.name.clone(), format!("{:.2}", stage.seconds)]));
    text += &format!(
        "Before sampling\n{}\nEach effective draw takes {} gradients and {} exact solves.\nA run should take about {} s and {} MB.\n",
        table(&rows),
        number(profile.gradients_per_ess, 3),
        number(profile.exact_solves_per_ess, 3),
        number(profile.forecast_seconds, 2),
        profile.memory_bytes / 1_000_000
    );
    if !profile.sweep.is_empty() {
        let mut rows = header(&[
            "varied",
            "unknowns",
            "fill",
            "modes",
            "observations",
            "solver",
            "gradient µs",
            "GFLOP/s",
        ]);
        rows.extend(profile.sweep.iter().map(|row| {
            let statistics = &row.step.statistics;
            let counts = [statistics.unknowns, statistics.fill, row.modes, row.observations]
                .map(|count| count.to_string());
            [
                &[row.varied.into()],
                &counts[..],
                &[name_of(&statistics.solver), number(row.step.gradient_us, 3), number(row.step.gflops, 2)],
            ]
            .concat()
        }));
        text += &format!("\nSweep of the exact gradient\n{}", table(&rows));
    }
    text
}

/// A study's table, and where its files are.
pub(crate) fn findings(findings: &driftwell_inference::Findings, files: &[std::path::PathBuf; 3]) -> String {
    let [table, curves, plot] = files.each_ref().map(|path| path.display());
    format!("{}\nWrote {table}, {curves} and {plot}.\n", aligned(&findings.table(), 2))
}
