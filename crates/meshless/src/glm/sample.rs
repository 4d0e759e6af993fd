//! The rows of a regression: which column plays which role, and whether each response suits the family.

use driftwell_formats::table::Series;
use driftwell_problem::Value;

use super::design::MOST_LEVELS;
use super::likelihood::Family;
use crate::{Inputs, Result, Table};

/// Headings of a column that only numbers the rows.
const ROW_NAMES: [&str; 6] = ["id", "index", "row", "rownames", "no", "Unnamed: 0"];
const SUCCESSES: [&str; 4] = ["true", "yes", "t", "y"];
const FAILURES: [&str; 4] = ["false", "no", "f", "n"];

pub(super) struct Sample {
    pub response: String,
    pub predictors: Vec<Series>,
    /// Each response with its trials or exposure.
    pub rows: Vec<[f64; 2]>,
    /// Their places in the table.
    pub kept: Vec<usize>,
}

/// The key that names the column of trials or of exposures.
pub(super) fn size_key(family: Family) -> &'static str {
    if family == Family::Logistic { "model.trials" } else { "model.exposure" }
}

impl Sample {
    /// Without `has_response`, every response is 0.
    pub fn read(inputs: &mut Inputs, family: Family, has_response: bool) -> Result<Self> {
        let (table, name) =
            (inputs.table()?, inputs.problem.text("model.response").unwrap_or("value").to_owned());
        if has_response && inputs.problem.get("model.response").is_none() && table.find(&name)?.is_none() {
            return Err(inputs
                .missing("model.response", "the heading of the response's column, or head it value or y"));
        }
        let response = has_response.then(|| table.column(&name)).transpose()?;
        let sizes = inputs
            .problem
            .text(size_key(family))
            .filter(|_| family != Family::Gaussian)
            .map(|name| table.column(name))
            .transpose()?;
        let taken: Vec<_> = table.find(&name)?.iter().chain(&sizes).map(|series| &series.name).collect();
        let predictors = predictors(inputs, table, &taken)?;
        let ones = vec![1.0; table.frame.lines.len()];
        let responses =
            response.map_or(Ok(vec![0.0; ones.len()]), |series| responses(table, series, family))?;
        let sizes = sizes.map_or(Ok(&ones[..]), |series| table.numbers(series))?;
        let kept = inputs.whole_rows(
            &[&responses[..], sizes]
                .into_iter()
                .chain(predictors.iter().map(|series| &series.values[..]))
                .collect::<Vec<_>>(),
        )?;
        for &row in &kept {
            let (y, size) = (responses[row], sizes[row]);
            let fault = match family {
                Family::Gaussian => continue,
                _ if size <= 0.0 || (family == Family::Logistic && size.fract() != 0.0) => {
                    format!("{size} cannot be a number of trials or an exposure")
                }
                _ if y < 0.0 || y.fract() != 0.0 => {
                    format!("the response is {y}, but must be a whole number from 0")
                }
                Family::Logistic if y > size => format!(
                    "the response is {y}, but there are only {size} trial(s); use 0 and 1, or name a column in model.trials"
                ),
                _ => continue,
            };
            return Err(table.error(Some(row), fault));
        }
        Ok(Self {
            response: response.map_or(name, |series| series.name.clone()),
            predictors: predictors.into_iter().map(|series| in_use(series, &kept)).collect(),
            rows: kept.iter().map(|&row| [responses[row], sizes[row]]).collect(),
            kept,
        })
    }
}

/// The columns that are named, or else all that have no other role and are not labels.
fn predictors<'a>(inputs: &mut Inputs, table: &'a Table, taken: &[&String]) -> Result<Vec<&'a Series>> {
    let is_label = |series: &Series| {
        series.levels.len() > MOST_LEVELS.min(series.values.len() / 2).max(2)
            || ROW_NAMES.iter().any(|name| series.is_named(name))
    };
    let Some(names) = inputs.problem.texts("model.predictors") else {
        let is_blank = |series: &Series| series.values.iter().all(|value| value.is_nan());
        let (labels, used): (Vec<_>, Vec<_>) = table
            .frame
            .columns
            .iter()
            .filter(|series| !taken.contains(&&series.name))
            .partition(|series| is_label(series) || is_blank(series));
        inputs.notes.extend(labels.iter().map(|series| {
            format!("{}: column {:?} is empty or holds labels, and was ignored; name it in model.predictors to use it", table.source, series.name)
        }));
        inputs.problem.set(
            "model.predictors",
            Some(Value::Texts(used.iter().map(|series| series.name.clone()).collect())),
        );
        return Ok(used);
    };
    let used = names.iter().map(|name| table.column(name)).collect::<Result<Vec<_>>>()?;
    for (index, series) in used.iter().enumerate() {
        if taken.contains(&&series.name) || used[..index].iter().any(|earlier| earlier.name == series.name) {
            return inputs.refuse(
                "model.predictors",
                format!("column {:?} has another role, or is named twice", series.name),
            );
        }
        if series.levels.len() > MOST_LEVELS {
            return inputs.refuse(
                "model.predictors",
                format!("column {:?} has over {MOST_LEVELS} different words; group them", series.name),
            );
        }
    }
    Ok(used)
}

fn responses(table: &Table, series: &Series, family: Family) -> Result<Vec<f64>> {
    let outcome = |word: &String| {
        [FAILURES, SUCCESSES].iter().position(|words| words.contains(&word.to_lowercase().as_str()))
    };
    match series.levels.iter().map(outcome).collect::<Option<Vec<_>>>() {
        Some(outcomes) if family == Family::Logistic && !outcomes.is_empty() => Ok(series
            .values
            .iter()
            .map(|&level| if level.is_nan() { level } else { outcomes[level as usize] as f64 })
            .collect()),
        _ => Ok(table.numbers(series)?.to_vec()),
    }
}

/// Some rows of a column. The words of a category are sorted, so that the order of the rows does not pick the baseline.
fn in_use(series: &Series, rows: &[usize]) -> Series {
    let mut kept = Series::new(&series.name, rows.iter().map(|&row| series.values[row]));
    if !series.levels.is_empty() {
        let mut seen: Vec<_> =
            (0..series.levels.len()).filter(|&level| kept.values.contains(&(level as f64))).collect();
        seen.sort_by_key(|&level| series.levels[level].to_lowercase());
        kept.values.iter_mut().for_each(|value| {
            *value = seen.iter().position(|&level| level as f64 == *value).unwrap_or(0) as f64
        });
        kept.levels = seen.into_iter().map(|level| series.levels[level].clone()).collect();
    }
    kept
}
