//! Observations and lists of points: read, and placed in the domain.

use std::collections::BTreeMap;
use std::path::Path;

use driftwell_fem::Point;
use driftwell_formats::array;
use driftwell_formats::table::{self, Table};
use driftwell_models::Observations;
use driftwell_problem::{Column, Noise};
use rayon::prelude::*;

use super::Setup;
use super::domain::describe;
use crate::error::{Result, refuse};

/// How far outside a shape a point may lie, over the shape's extent: room for rounded coordinates.
const SHAPE_TOLERANCE: f64 = 5e-3;
/// Above any list of points at which every draw is kept.
const MOST_PROBES: usize = 100_000;

pub(crate) struct Data {
    pub observations: Observations,
    pub noise: f64,
    pub noise_is_known: bool,
}

impl Data {
    /// Nothing if the problem has no `[data]`.
    pub fn read(setup: &mut Setup) -> Result<Option<Self>> {
        let Some(data) = setup.problem.data.clone() else { return Ok(None) };
        let dimension = setup.domain.coordinates();
        let columns = columns(&data.columns, dimension)?;
        let (mut table, row) = if array::is_array_file(&data.file) {
            let grid = data.grid.map(|grid| array::Grid {
                spacing: grid.spacing,
                origin: grid.origin,
                axes: grid.axes,
            });
            let mask = data.mask.map(|mask| array::Mask { file: mask.file, name: mask.name });
            (
                array::read(
                    &data.file,
                    &array::Request { dimension, name: data.array, grid, mask, columns },
                )?,
                "element",
            )
        } else {
            (table::read(&data.file, &table::Request { dimension, values: true, columns })?, "line")
        };
        place(setup, &data.file, row, &mut table)?;
        let Table { points, values, sds, .. } = table;
        let (noise, noise_is_known) = match (data.noise, &sds) {
            (Some(Noise::Fixed(noise)), None) => (noise, true),
            (Some(Noise::Unknown), Some(_)) => (data.noise_guess.unwrap_or(1.0), false),
            (Some(Noise::Unknown) | None, None) => {
                (data.noise_guess.unwrap_or_else(|| spread(&values) / 10.0), false)
            }
            (given, Some(_)) => {
                if given.is_some() {
                    setup.note(format!(
                        "data.noise has no effect, because {} has an sd for each row",
                        data.file.display()
                    ));
                }
                (1.0, true)
            }
        };
        Ok(Some(Self { observations: Observations { points, values, sds }, noise, noise_is_known }))
    }
}

/// The values' sd, or failing that their size.
fn spread(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let sd = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt();
    [sd, mean.abs()].into_iter().find(|&size| size > 1e-12 * mean.abs()).unwrap_or(1.0)
}

/// Columns by role. A list in the problem file arrives under the keys 1, 2, and so on.
fn columns(given: &BTreeMap<String, Column>, dimension: usize) -> Result<BTreeMap<String, table::Column>> {
    let roles: Vec<_> = ["x", "y", "z"][..dimension].iter().chain(&["value", "sd"]).collect();
    if given.contains_key("1") && !(dimension + 1..=dimension + 2).contains(&given.len()) {
        refuse!(
            "data.columns lists {} names; give {dimension} coordinates, the value, and optionally the sd",
            given.len()
        );
    }
    let converted = given.iter().map(|(key, column)| {
        let role = key.parse::<usize>().map_or(key.clone(), |place| roles[place - 1].to_string());
        match column {
            Column::Name(name) => (role, table::Column::Name(name.clone())),
            Column::Position(position) => (role, table::Column::Position(*position)),
        }
    });
    Ok(converted.collect())
}

/// The points of a table, in the mesh's coordinates.
pub(crate) fn read_points(setup: &mut Setup, path: &Path) -> Result<Vec<Point>> {
    let mut table = table::read(
        path,
        &table::Request { dimension: setup.domain.coordinates(), values: false, columns: BTreeMap::new() },
    )?;
    if setup.problem.output.probes.as_deref() == Some(path) && table.points.len() > MOST_PROBES {
        refuse!(
            "{}: {} probes are over the limit of {MOST_PROBES}; the file's field/ group has the whole field",
            path.display(),
            table.points.len()
        );
    }
    place(setup, path, "line", &mut table)?;
    Ok(table.points)
}

/// Takes the points into the mesh's coordinates, and refuses any that are clearly outside the domain.
fn place(setup: &mut Setup, path: &Path, row: &str, table: &mut Table) -> Result<()> {
    let (domain, path) = (setup.domain.clone(), path.display());
    let (extent, [low, high]) = (domain.extent(), domain.outline().bounds());
    let measure = |point: &Point| {
        let (flat, height) = domain.flatten(point);
        if domain.box_size().is_some() {
            let gap = (0..3)
                .map(|axis| (flat[axis] - flat[axis].clamp(low[axis], high[axis])).powi(2))
                .sum::<f64>()
                .sqrt();
            return (gap, SHAPE_TOLERANCE * extent);
        }
        let (location, gap) = setup.locator.nearest(&flat);
        (
            gap.hypot(height),
            if domain.is_shape() { SHAPE_TOLERANCE * extent } else { setup.locator.tolerance(&location) },
        )
    };
    // Finding the first stops early, which matters when millions of rows are all in another unit.
    let outside =
        |point: &Point| Some(measure(point)).filter(|(gap, tolerance)| gap.is_nan() || gap > tolerance);
    let moved = std::sync::atomic::AtomicUsize::new(0);
    let first_outside = table.points.par_iter().with_min_len(1 << 10).position_first(|point| {
        let (gap, tolerance) = measure(point);
        if gap > 1e-5 * extent {
            moved.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        }
        gap.is_nan() || gap > tolerance
    });
    if let Some((index, (gap, _))) =
        first_outside.and_then(|index| Some((index, outside(&table.points[index])?)))
    {
        let corners = [low, high].map(|corner| domain.lift(&corner));
        let [of_points, of_domain] = [&table.points[..], &corners].map(|points| {
            let bound = |pick: fn(f64, f64) -> f64| -> Vec<_> {
                (0..domain.coordinates())
                    .map(|axis| points.iter().map(|point| point[axis]).fold(f64::NAN, pick))
                    .collect()
            };
            format!("{} to {}", describe(&bound(f64::min)), describe(&bound(f64::max)))
        });
        refuse!(
            "{path}, {row} {}: the point {} is {} outside the domain. The file's points span {of_points}, and the domain {of_domain}; \
             check that both use the same unit of length and the same origin",
            table.lines[index],
            describe(&table.points[index][..domain.coordinates()]),
            gap as f32
        );
    }
    table.points.iter_mut().for_each(|point| *point = domain.flatten(point).0);
    let counted = [
        (table.skipped, "rows with a missing value were skipped"),
        (moved.into_inner(), "points just outside the mesh were moved onto it"),
    ];
    let counted =
        counted.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}"));
    table.notes.iter().cloned().chain(counted).for_each(|note| setup.note(format!("{path}: {note}")));
    Ok(())
}
