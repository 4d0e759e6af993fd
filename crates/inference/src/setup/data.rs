//! Observations and lists of points: read, and placed in the domain.

use std::collections::BTreeMap;
use std::path::Path;

use driftwell_fem::Point;
use driftwell_formats::array;
use driftwell_formats::table::{self, Image, Table};
use driftwell_models::Observations;
use driftwell_problem::Column;
use rayon::prelude::*;

use super::domain::describe;
use super::{NoiseSetting, Setup, Site};
use crate::error::{Result, refuse};

/// How far outside a shape a point may lie, over the shape's extent: room for rounded coordinates.
const SHAPE_TOLERANCE: f64 = 5e-3;
/// Above any list of points at which every draw is kept.
const MOST_PROBES: usize = 100_000;

pub(crate) struct Data {
    pub observations: Observations,
    pub noise: NoiseSetting,
    pub image: Option<Image>,
}

impl Data {
    /// Nothing if the problem has no `[data]`.
    pub fn read(setup: &mut Setup) -> Result<Option<Self>> {
        let Some(data) = setup.problem.data.clone() else { return Ok(None) };
        let (count, mut channels) = (data.files.len().max(data.arrays.len()), Vec::new());
        let mut whole: Option<Table> = None;
        for index in 0..count {
            let path = &data.files[index % data.files.len()];
            let (mut table, row) =
                read_table(setup, &data, path, data.arrays.get(index).or(data.arrays.first()))?;
            if let Some(region) = &data.region {
                let inside = setup.domain.function(region, "data.region")?;
                let kept: Vec<_> = table
                    .points
                    .iter()
                    .map(|point| inside(&setup.domain.flatten(point).0).abs() > 0.0)
                    .collect();
                keep_rows(&mut table, &kept);
                if table.points.is_empty() {
                    refuse!(
                        "{}: data.region holds none of its observations; check their units and origin",
                        path.display()
                    );
                }
            }
            place(setup, path, row, &mut table)?;
            if setup.equation.absorbed.is_some() {
                channels.extend(setup.channels_of(&table, (path, row), [index, count])?);
            }
            require_distance_from_wells(setup, &table, path, row)?;
            whole = Some(match whole {
                Some(earlier) => joined(earlier, table, path)?,
                None => table,
            });
        }
        let Table { points, values, sds, image, .. } = whole.expect("at least one file");
        let channel_of = |row: usize| channels.get(row).map_or(0, |&channel| channel as usize);
        let observations = Observations::new(points, values, sds, setup.equation.channels(), channel_of);
        setup.require_every_channel(&observations.rows)?;
        Ok(Some(Self { noise: NoiseSetting::new(setup, &data, &observations)?, observations, image }))
    }
}

/// One file's table, and what its rows are called.
fn read_table(
    setup: &Setup,
    data: &driftwell_problem::Data,
    path: &Path,
    name: Option<&String>,
) -> Result<(Table, &'static str)> {
    let (dimension, series) = (setup.domain.coordinates(), setup.equation.absorbed.is_some());
    let columns = columns(&data.columns, dimension)?;
    if !array::is_array_file(path) {
        return Ok((
            table::read(path, &table::Request { dimension, values: true, series, columns })?,
            "line",
        ));
    }
    let grid = data.grid.clone().map(|grid| array::Grid {
        spacing: grid.spacing,
        origin: grid.origin,
        axes: grid.axes,
    });
    let mask = data.mask.clone().map(|mask| array::Mask { file: mask.file, name: mask.name });
    Ok((
        array::read(path, &array::Request { dimension, name: name.cloned(), grid, mask, series, columns })?,
        "element",
    ))
}

fn keep_rows(table: &mut Table, kept: &[bool]) {
    fn keep<T>(items: Option<&mut Vec<T>>, kept: &[bool]) {
        let mut kept = kept.iter();
        items.into_iter().for_each(|items| items.retain(|_| kept.next() == Some(&true)));
    }
    keep(Some(&mut table.points), kept);
    [Some(&mut table.values), table.sds.as_mut(), table.wavelengths.as_mut()]
        .into_iter()
        .for_each(|items| keep(items, kept));
    let pixels = table.image.as_mut().map(|image| &mut image.pixels);
    [Some(&mut table.lines), table.lights.as_mut(), table.bands.as_mut(), pixels]
        .into_iter()
        .for_each(|items| keep(items, kept));
}

/// The points, values, sds and pixels of both.
fn joined(mut earlier: Table, later: Table, path: &Path) -> Result<Table> {
    match (&mut earlier.sds, later.sds) {
        (Some(sds), Some(more)) => sds.extend(more),
        (None, None) => {}
        _ => refuse!(
            "{}: only some of the files have an sd column; give it in all, or in none",
            path.display()
        ),
    }
    match (&mut earlier.image, later.image) {
        (Some(image), Some(more)) if image.centres == more.centres => image.pixels.extend(more.pixels),
        (None, None) => {}
        _ => refuse!(
            "{}: this is not on the grid of the first image; give images of one shape",
            path.display()
        ),
    }
    earlier.points.extend(later.points);
    earlier.values.extend(later.values);
    Ok(earlier)
}

fn require_distance_from_wells(setup: &Setup, table: &Table, path: &Path, row: &str) -> Result<()> {
    let (wells, least) = (&setup.equation.sources[0].wells, 1e-6 * setup.domain.extent());
    let is_at_well = |point: &Point| wells.iter().any(|well| driftwell_fem::distance(&well.0, point) < least);
    match table.points.iter().position(is_at_well).filter(|_| setup.domain.dimension() > 1) {
        Some(index) => refuse!(
            "{}, {row} {}: this is at one of model.wells, where the head of a point source is infinite; move it out to the \
             well's radius, or leave it out",
            path.display(),
            table.lines[index]
        ),
        None => Ok(()),
    }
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
        &table::Request {
            dimension: setup.domain.coordinates(),
            values: false,
            series: false,
            columns: BTreeMap::new(),
        },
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
pub(super) fn place(setup: &mut Site, path: &Path, row: &str, table: &mut Table) -> Result<()> {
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
             check that both use the same unit of length and the same origin{}",
            table.lines[index],
            describe(&table.points[index][..domain.coordinates()]),
            gap as f32,
            if table.image.is_some() {
                ", or leave out such pixels with data.mask or data.region"
            } else {
                ""
            }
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
