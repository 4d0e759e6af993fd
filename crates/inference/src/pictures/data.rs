//! The observations, and what the mode leaves of them.

use std::f64::consts::TAU;

use driftwell_diagnostics::quantiles;
use driftwell_fem::Point;
use driftwell_report::{Axis, Colours, Figure, Ink, Mark, Panel, Raster, span};

use super::{Exhibit, Slice};
use crate::error::Result;

const MOST_CHANNELS: usize = 4;
/// More points than this are thinned in a plot, and gathered into cells on a map.
const MOST_DOTS: usize = 3000;
const POINTS_PER_CELL: f64 = 6.0;
const MOST_CELLS: f64 = 40_000.0;
/// Of a solid's points, the share nearest to a plane that is shown on it.
const SLAB: f64 = 0.2;
/// In sds of the noise.
const RESIDUAL_REACH: f64 = 3.0;
const RESIDUAL: &str = "residual / noise sd";

/// One observation, in the mesh's coordinates.
#[derive(Clone, Copy)]
struct Row {
    point: Point,
    value: f64,
    fitted: f64,
    /// Over the noise's sd.
    residual: f64,
}

/// Figures with their captions.
pub(super) fn figures(exhibit: &Exhibit) -> Result<Vec<(Figure, String)>> {
    let Exhibit { file, scene, replay, parameters, .. } = exhibit;
    let ([fitted, sds], seen) =
        (replay.fit(&file.description, scene, parameters.as_ref())?, &scene.observations);
    let row = |index: usize| Row {
        point: replay.setup.domain.flatten(&seen.points[index]).0,
        value: seen.values[index],
        fitted: fitted[index],
        residual: (seen.values[index] - fitted[index]) / sds[index],
    };
    let mut channels: Vec<_> = seen.rows.iter().enumerate().filter(|channel| !channel.1.is_empty()).collect();
    let count = channels.len();
    channels.truncate(MOST_CHANNELS);
    let panels = channels.into_iter().flat_map(|(channel, indices)| {
        let rows: Vec<_> = indices.iter().map(|&index| row(index as usize)).collect();
        let name: String =
            scene.channels.iter().map(|(name, of)| format!(", {name} {}", of[channel])).collect();
        if exhibit.dimension() == 1 { curves(exhibit, &rows, &name) } else { maps(exhibit, rows, &name) }
    });
    let panels = panels.collect();
    let mut caption = "The data, and their residuals at the mode, which should look like noise.".to_owned();
    if let Some(image) = &scene.image {
        caption += &format!(" The images were read with the axes \"{}\".", image.0.axes);
    } else if seen.values.len() > count * MOST_DOTS && exhibit.dimension() > 1 {
        caption += " Where points are many, a cell shows their mean, and its residual in its own sd.";
    }
    if exhibit.dimension() == 3 {
        caption += " Only those nearest to the plane are shown.";
    }
    if count > MOST_CHANNELS {
        caption +=
            &format!(" These are the first {MOST_CHANNELS} of {count} combinations of light and wavelength.");
    }
    let all: Vec<_> = (0..seen.values.len()).map(row).collect();
    Ok(vec![
        (Figure { columns: 2, panels }, caption),
        (
            spread(exhibit, &all),
            "If the model and the noise are right, residuals are normal at every level of the signal.".into(),
        ),
    ])
}

fn dots(rows: &[Row], place: impl Fn(&Row) -> [f64; 2]) -> Mark {
    Mark::Dots(rows.iter().step_by(rows.len().div_ceil(MOST_DOTS)).map(place).collect(), Ink::Grey)
}

fn residuals_against(title: &str, axis: Axis, rows: &[Row], across: impl Fn(&Row) -> f64) -> Panel {
    let zero = Mark::Dashes(span(rows.iter().map(&across)).map(|end| [end, 0.0]).into(), Ink::Black);
    let marks = [(dots(rows, |row| [across(row), row.residual]), ""), (zero, "")];
    Panel::plot(title, [axis, Axis::new(RESIDUAL)], marks)
}

fn curves(exhibit: &Exhibit, rows: &[Row], name: &str) -> [Panel; 2] {
    let across = Axis::new(&exhibit.labels.axes[0]).between(exhibit.slices[0].extent[0]);
    let thinned = rows.iter().step_by(rows.len().div_ceil(MOST_DOTS));
    let mut fit: Vec<_> = thinned.map(|row| [row.point[0], row.fitted]).collect();
    fit.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let marks =
        [(dots(rows, |row| [row.point[0], row.value]), "data"), (Mark::Line(fit, Ink::Series(0)), "fit")];
    [
        Panel::plot(&format!("Data{name}"), [across.clone(), Axis::new(&exhibit.labels.observed)], marks),
        residuals_against(&format!("Residuals{name}"), across, rows, |row| row.point[0]),
    ]
}

fn maps(exhibit: &Exhibit, mut rows: Vec<Row>, name: &str) -> [Panel; 2] {
    let (slice, image) = (&exhibit.slices[0], exhibit.scene.image.as_ref().map(|image| &image.0));
    if let Some((normal, level)) = slice.cut {
        let gap = |row: &Row| (row.point[normal] - level).abs();
        let share = if image.is_some() { 0.0 } else { SLAB.max(300.0 / rows.len() as f64).min(1.0) };
        let [reach] = quantiles(&mut rows.iter().map(gap).collect::<Vec<_>>(), [share]);
        rows.retain(|row| gap(row) <= reach);
    }
    let pixels = image.and_then(|image| {
        let [across, up] =
            slice.axes.map(|axis| Some(&image.centres[image.axes.find(['x', 'y', 'z'][axis])?]));
        Some([across?, up?]).filter(|centres| centres.iter().all(|along| along.len() > 1))
    });
    let grid =
        pixels.map(pixel_grid).or_else(|| (rows.len() > MOST_DOTS).then(|| cell_grid(slice, rows.len())));
    let place = |row: &Row| slice.axes.map(|axis| row.point[axis]);
    let panel = |title: &str, colours: Colours, value: fn(&Row) -> f64, power: f64| {
        let samples = rows.iter().map(|row| [place(row)[0], place(row)[1], value(row)]);
        let mark = match &grid {
            Some(grid) => Mark::Raster(gathered(grid.clone(), samples, power)),
            None => Mark::Samples(samples.collect()),
        };
        let marks =
            [Mark::Silhouette(slice.raster(std::iter::repeat(0.0))), mark].map(|mark| (mark, String::new()));
        Panel {
            colours: Some(colours),
            marks: marks.into(),
            ..slice.panel(&format!("{title}{name}"), &exhibit.labels)
        }
    };
    let axis = Axis::new(&exhibit.labels.observed).between(span(rows.iter().map(|row| row.value)));
    [
        panel("Data", Colours::Sequential(axis), |row| row.value, 1.0),
        panel("Residuals", Colours::Diverging(RESIDUAL.into(), RESIDUAL_REACH), |row| row.residual, 0.5),
    ]
}

/// An image's own pixels, or blocks of them if they are too small to see.
fn pixel_grid(centres: [&Vec<f64>; 2]) -> Raster {
    let extent = centres.map(|along| {
        let [low, high] = span(along.iter().copied());
        let half = (high - low) / (along.len() - 1) as f64 / 2.0;
        [low - half, high + half]
    });
    Raster {
        extent,
        counts: centres.map(|along| along.len().div_ceil(along.len().div_ceil(256))),
        values: Vec::new(),
    }
}

fn cell_grid(slice: &Slice, points: usize) -> Raster {
    let sides = slice.extent.map(|[low, high]| high - low);
    let cell = (sides[0] * sides[1] / (points as f64 / POINTS_PER_CELL).min(MOST_CELLS)).sqrt();
    Raster {
        extent: slice.extent,
        counts: sides.map(|side| (side / cell).ceil() as usize),
        values: Vec::new(),
    }
}

/// In each cell, the sum of its samples over their number to a power.
fn gathered(grid: Raster, samples: impl Iterator<Item = [f64; 3]>, power: f64) -> Raster {
    let mut cells = vec![(0.0, 0.0_f64); grid.counts[0] * grid.counts[1]];
    for sample in samples {
        let [x, y] = [0, 1].map(|k| {
            let share = (sample[k] - grid.extent[k][0]) / (grid.extent[k][1] - grid.extent[k][0]);
            ((share * grid.counts[k] as f64) as usize).min(grid.counts[k] - 1)
        });
        let (sum, count) = &mut cells[y * grid.counts[0] + x];
        (*sum, *count) = (*sum + sample[2], *count + 1.0);
    }
    Raster { values: cells.into_iter().map(|(sum, count)| sum / count.powf(power)).collect(), ..grid }
}

fn spread(exhibit: &Exhibit, rows: &[Row]) -> Figure {
    let mut sizes: Vec<_> = rows.iter().map(|row| row.residual.abs()).collect();
    let reach = quantiles(&mut sizes, [0.999])[0].max(4.0);
    let bins = (2.0 * (rows.len() as f64).cbrt()).clamp(9.0, 61.0) as usize;
    let width = 2.0 * reach / bins as f64;
    let grid = Raster { extent: [[-reach, reach], [0.0, 1.0]], counts: [bins, 1], values: Vec::new() };
    let densities =
        gathered(grid, rows.iter().map(|row| [row.residual, 0.0, 1.0 / rows.len() as f64 / width]), 0.0);
    let bars = (densities.values.iter().enumerate())
        .flat_map(|(bin, &density)| [bin, bin + 1].map(|edge| [edge as f64 * width - reach, 0.0, density]));
    let normal =
        (-200..=200).map(|step| f64::from(step) / 40.0).map(|x| [x, (-x * x / 2.0).exp() / TAU.sqrt()]);
    let marks = [
        (Mark::Band(bars.collect(), Ink::Series(0)), "residuals"),
        (Mark::Dashes(normal.collect(), Ink::Black), "standard normal"),
    ];
    let histogram = Panel::plot("Distribution", [Axis::new(RESIDUAL), Axis::new("density")], marks);
    let fitted = Axis::new(format!("fitted {}", exhibit.labels.observed));
    Figure {
        columns: 2,
        panels: vec![histogram, residuals_against("Against the fit", fitted, rows, |row| row.fitted)],
    }
}
