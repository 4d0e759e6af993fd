//! The `[data]` section: the files, their columns, and the noise.

use std::collections::BTreeMap;

use crate::field::{Field, Result};
use crate::{Column, Data, Geometry, Noise, array};

const MOST_COLUMNS: usize = 1_000_000;
/// One for each light at each wavelength.
const MOST_IMAGES: usize = 65_536;

pub(crate) fn read(section: &Field, geometry: &Geometry) -> Result<Option<Data>> {
    if !section.has_entries() {
        return Ok(None);
    }
    let wanted = |item| format!("a {item}, or a list of up to {MOST_IMAGES} with one for each image");
    let files = section.get("file").one_or_list(1..=MOST_IMAGES, &wanted("path"), Field::path)?;
    let names = section.get("array");
    let arrays = names.optional(|field| field.one_or_list(0..=MOST_IMAGES, &wanted("name"), array::name))?;
    let arrays = arrays.unwrap_or_default();
    if files.len() > 1 && arrays.len() > 1 && files.len() != arrays.len() {
        return Err(names.expected(format!("one name, or one for each of the {} in data.file", files.len())));
    }
    let noise = |field: &Field| field.positive_or(Noise::Fixed, &[("unknown", Noise::Unknown)]);
    let number_or_unknown = |key: &str, wanted: &str, accept: fn(f64) -> bool| {
        let number = |field: &Field| field.real(format!("\"unknown\" or {wanted}"), accept);
        let given = section.get(key).optional(|field| field.unless_unknown(number))?;
        Ok(given
            .filter(|&number| number != Some(0.0))
            .map(|number| number.map_or(Noise::Unknown, Noise::Fixed)))
    };
    Ok(Some(Data {
        files,
        noise: section.get("noise").optional(noise)?,
        noise_guess: section.get("noise_guess").optional(Field::positive)?,
        relative_noise: number_or_unknown(
            "relative_noise",
            "a share of the signal from 0 to 1 (2% is 0.02)",
            |share| (0.0..=1.0).contains(&share),
        )?,
        correlation_length: number_or_unknown("correlation_length", "a length from 0 up", |length| {
            length >= 0.0
        })?,
        correlated_share: number_or_unknown("correlated_share", "a share above 0 and up to 1", |share| {
            share > 0.0 && share <= 1.0
        })?,
        columns: section.get("columns").optional(columns)?.unwrap_or_default(),
        arrays,
        grid: array::grid(section, geometry)?,
        mask: section.get("mask").optional(array::mask)?,
        region: section.get("region").optional(Field::formula)?,
    }))
}

fn columns(field: &Field) -> Result<BTreeMap<String, Column>> {
    let mut taken = Vec::new();
    let mut column = |field: &Field| {
        let column = if field.is_bare() {
            Column::Position(field.count(1, MOST_COLUMNS)?)
        } else {
            Column::Name(field.text("the name or the position of a column")?.to_owned())
        };
        if taken.contains(&column) {
            return Err(field.expected("a column that has no other role"));
        }
        taken.push(column.clone());
        Ok(column)
    };
    if field.is_table() {
        field.check_keys()?;
        return field.entries().map(|(role, field)| Ok((role.to_owned(), column(&field)?))).collect();
    }
    let wanted = "a table such as { x = \"east\", value = 3 }, or a list of names in the order x[, y[, z]], value[, sd]";
    let listed = field.list(2..=5, wanted, column)?;
    Ok(listed.into_iter().enumerate().map(|(index, column)| ((index + 1).to_string(), column)).collect())
}
