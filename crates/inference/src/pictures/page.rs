//! The report's sections, in order.

use driftwell_report::{Bar, Block, Figure, Page, Section, Tone, number};

use super::fields::Fields;
use super::{Exhibit, chains, data, modes};
use crate::error::Result;
use crate::store::{MOST_DRAWS, PosteriorFile};
use crate::{Check, Summary};

pub(crate) fn page(file: &PosteriorFile) -> Result<Page> {
    let (summary, recorded) = (&file.summary, file.spaced_draws(MOST_DRAWS)?);
    let blocks = |figures: Vec<(Figure, String)>| -> Vec<_> {
        figures.into_iter().map(|(figure, caption)| Block::Figure(figure, caption)).collect()
    };
    let [mut fields, mut observed, mut prior, mut mixing] = [(); 4].map(|()| Vec::new());
    if let Some(exhibit) = Exhibit::new(file, &recorded)? {
        let drawn = Fields::new(&exhibit);
        fields = drawn.estimates().into_iter().chain(drawn.draws()).collect();
        (observed, prior) = (data::figures(&exhibit)?, vec![modes::figure(&exhibit)?]);
    }
    if let Some(scene) = file.meshless()? {
        fields = scene.model.portrait.figures(&scene.exhibit(file)?);
    }
    if !summary.is_approximate() {
        mixing.push(chains::figure(file, &recorded)?);
    }
    let estimates = Some(summary.table()).filter(|rows| !rows.is_empty()).map(Block::Table);
    let remarks = |texts: Vec<String>| texts.into_iter().map(Block::Text);
    let checks = Block::Checks(summary.checks.iter().map(check).collect());
    let problem = Some(file.description.problem.clone()).filter(|text| !text.is_empty()).map(Block::Code);
    let sections = [
        ("The reconstruction", blocks(fields)),
        ("Estimates", estimates.into_iter().chain(remarks(summary.footnotes())).collect()),
        ("Checks", [checks].into_iter().chain(remarks(summary.notes.clone())).collect()),
        ("Data and residuals", blocks(observed)),
        ("The chains", blocks(mixing)),
        ("Prior and posterior", blocks(prior)),
        ("Where the time went", vec![times(summary)]),
        ("The problem, with every automatic choice", problem.into_iter().collect()),
    ];
    let (tone, verdict, mut reasons) = verdict(summary);
    reasons.push(summary.introduction().join(" "));
    Ok(Page {
        title: format!("Driftwell report: {}", file.path.file_name().unwrap_or_default().display()),
        tone,
        verdict: verdict.into(),
        reasons,
        sections: sections.map(|(title, blocks)| Section { title, blocks }).into(),
    })
}

fn verdict(summary: &Summary) -> (Tone, &'static str, Vec<String>) {
    let failed = summary.checks.iter().filter(|check| !check.passed);
    let faults: Vec<_> =
        failed.map(|check| format!("{} {}", sentence(&check.finding), sentence(&check.advice))).collect();
    match () {
        () if !faults.is_empty() => (Tone::Bad, "Not trustworthy: do not use these results yet.", faults),
        () if summary.is_approximate() => (
            Tone::Caution,
            "The fit passed its checks, but the intervals are approximate.",
            vec!["They come from a Gaussian at the mode. `driftwell run` gives exact ones.".into()],
        ),
        () => (Tone::Good, "Trustworthy: every check passed.", Vec::new()),
    }
}

/// With a capital, unless it starts with a key or a symbol, and a full stop.
fn sentence(clause: &str) -> String {
    let first = clause.split(' ').next().unwrap_or_default();
    let is_word = first.len() > 1 && first.bytes().all(|letter| letter.is_ascii_lowercase());
    let (head, rest) = clause.split_at(usize::from(is_word));
    format!("{}{}.", head.to_uppercase(), rest.trim_end_matches('.'))
}

fn check(check: &Check) -> (Tone, String, String, String) {
    let tone = match (check.passed, check.advice.is_empty()) {
        (false, _) => Tone::Bad,
        (true, false) => Tone::Caution,
        (true, true) => Tone::Good,
    };
    (tone, check.name.clone(), check.finding.clone(), check.advice.clone())
}

fn times(summary: &Summary) -> Block {
    let longest = summary.stages.iter().map(|stage| stage.seconds).fold(f64::MIN_POSITIVE, f64::max);
    let bar = |stage: &crate::Stage| Bar {
        name: stage.name.clone(),
        percent: 100.0 * stage.seconds / longest,
        amounts: vec![
            format!("{} s", number(stage.seconds, 2)),
            if stage.solves > 0 { format!("{} solves", stage.solves) } else { String::new() },
        ],
    };
    Block::Bars(summary.stages.iter().map(bar).collect())
}
