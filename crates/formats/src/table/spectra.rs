//! Tables of spectra: a column of wavelengths, and a named column for each chromophore.

use std::collections::BTreeSet;
use std::io::Read;

use super::columns::{self, UNASSIGNED, WAVELENGTH};
use super::headed::{Headed, headed, holds_only_text};
use super::heading::{Heading, unit_in, without_unit};
use super::layout::{Layout, notes};
use super::lines::Lines;
use super::number::Numbers;
use super::records;
use crate::error::{Fault, list, quoted};

const NUMBER_LIMIT: usize = 10_000_000;
const EXAMPLE: &str = "such as wavelength,HbO2,Hb";

/// The spectra of at least one chromophore, at one or more wavelengths.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spectra {
    /// Positive, ascending and distinct.
    pub wavelengths: Vec<f64>,
    /// The headings without their units, in the letter case of the file. No two are equal.
    pub names: Vec<String>,
    /// For each name, its value at each wavelength: finite, or NaN where it is missing.
    pub columns: Vec<Vec<f64>>,
    /// What the user may want to know, such as ignored columns and the units seen.
    pub notes: Vec<String>,
}

/// A row's wavelength, line and values.
type Sample = (f64, u32, Vec<Option<f64>>);

pub(super) fn parse(source: &mut dyn Read) -> Result<Spectra, Fault> {
    let mut lines = Lines::new(source);
    let (layout, chromophores) = detect(lines.preview()?)?;
    let columns: Vec<usize> = layout.assignment[WAVELENGTH].into_iter().chain(chromophores).collect();
    let labels: Vec<String> = columns.iter().map(|&column| layout.label(column)).collect();
    let (mut numbers, mut samples, mut skipped) = (Numbers::new(layout.separator), Vec::new(), 0);
    let comments = records::for_each(lines, &layout, 2, |fields, line| {
        let row =
            columns.iter().zip(&labels).map(|(&column, label)| numbers.read(fields.get(column), line, label));
        let mut row = row.collect::<Result<Vec<_>, _>>()?;
        let Some(wavelength) = row.remove(0) else {
            skipped += 1;
            return Ok(());
        };
        columns::check(WAVELENGTH, wavelength, &labels[0])
            .map_err(|message| Fault::on_line(line, message))?;
        if (samples.len() + 1) * columns.len() > NUMBER_LIMIT {
            let message = format!("the table has more than the limit of {NUMBER_LIMIT} numbers; thin it");
            return Err(Fault::on_line(line, message));
        }
        samples.push((wavelength, line, row));
        Ok(())
    })?;
    numbers.finish()?;
    if samples.is_empty() {
        return Err(Fault::whole(format!("{} has no wavelengths; fill it in", labels[0])));
    }
    sort(&mut samples)?;
    let names = columns[1..].iter().map(|&column| without_unit(&layout.headings[column].text).0.to_owned());
    let skipped = (skipped > 0).then(|| format!("{skipped} row(s) without a wavelength were skipped"));
    Ok(Spectra {
        wavelengths: samples.iter().map(|sample| sample.0).collect(),
        names: names.collect(),
        columns: (0..columns.len() - 1)
            .map(|index| samples.iter().map(|sample| sample.2[index].unwrap_or(f64::NAN)).collect())
            .collect(),
        notes: layout.notes.iter().cloned().chain(comments).chain(skipped).collect(),
    })
}

/// Puts the wavelengths in ascending order, each once.
fn sort(samples: &mut Vec<Sample>) -> Result<(), Fault> {
    samples.sort_by(|one, other| one.0.total_cmp(&other.0));
    samples.dedup_by(|later, earlier| (later.0, &later.2) == (earlier.0, &earlier.2));
    match samples.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some([(wavelength, first, _), (_, second, _)]) => Err(Fault::on_line(
            *second,
            format!("the wavelength {wavelength} has other values on line {first}; keep one of the rows"),
        )),
        _ => Ok(()),
    }
}

/// The layout, and the columns of the chromophores.
fn detect(head: &[Vec<u8>]) -> Result<(Layout, Vec<usize>), Fault> {
    let Headed { separator, data, header, unit_row } = headed(head, EXAMPLE, names_wavelength)?;
    let data = &data[..];
    let fault = |message: String| Fault::on_line(header.line, message);
    let mut headings = header.headings_above(data, separator);
    for (column, heading) in headings.iter_mut().enumerate() {
        let below = unit_row.as_ref().and_then(|row| row.fields.get(column)).and_then(|field| unit_in(field));
        let beside = match names_wavelength(heading) {
            true => heading.unit.take(),
            false => unit_in(without_unit(&heading.text).1),
        };
        heading.unit = beside.or(below);
    }
    let wavelength = match (0..headings.len())
        .filter(|&column| names_wavelength(&headings[column]))
        .collect::<Vec<_>>()[..]
    {
        [] => 0,
        [column] => column,
        [one, other, ..] => {
            let (one, other) = (one + 1, other + 1);
            return Err(fault(format!("columns {one} and {other} could both be the wavelength; keep one")));
        }
    };
    let name = |column: usize| without_unit(&headings[column].text).0;
    let (chromophores, ignored): (Vec<usize>, Vec<usize>) = (0..headings.len())
        .filter(|&column| column != wavelength)
        .partition(|&column| !name(column).is_empty() && !holds_only_text(data, column));
    if chromophores.is_empty() {
        return Err(fault(format!(
            "no column of numbers is named for a chromophore; give columns {EXAMPLE}"
        )));
    }
    let mut seen = BTreeSet::new();
    if let Some(&column) = chromophores.iter().find(|&&column| !seen.insert(name(column))) {
        return Err(fault(format!("two columns are named {}; rename one", quoted(name(column)))));
    }
    let stated = [wavelength].into_iter().chain(chromophores.iter().copied()).filter_map(|column| {
        Some(format!("{} in {}", quoted(name(column)), quoted(headings[column].unit.as_ref()?)))
    });
    let mut notes = notes(ignored.iter().map(|&column| &headings[column]), list(stated));
    if !names_wavelength(&headings[wavelength]) {
        notes.push(format!("the first column, {}, was taken as the wavelength", quoted(&headings[0].text)));
    }
    let mut assignment = UNASSIGNED;
    assignment[WAVELENGTH] = Some(wavelength);
    let (preamble, width) = (data[0].line - 1, headings.len());
    Ok((Layout { separator, preamble, headings, width, assignment, notes }, chromophores))
}

fn names_wavelength(heading: &Heading) -> bool {
    heading.name == "nm" || columns::is_name(WAVELENGTH, &heading.name)
}
