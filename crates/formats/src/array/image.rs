//! An array as an image, or a stack of them: one observation at the centre of each element.

use super::catalogue::describe_shape;
use super::stored::{Array, Order, squeezed};
use super::{Grid, Request};
use crate::error::{Fault, quoted};
use crate::table::{Image, Table};

/// What an index can run along: the coordinates, and then the lights and the wavelengths of a stack.
const LETTERS: [char; 5] = ['x', 'y', 'z', 'l', 'w'];
const LIGHTS: usize = 3;
const WAVELENGTHS: usize = 4;

/// A grid that fits an array.
struct Placement {
    /// For each index, what it runs along and its length.
    directions: Vec<usize>,
    shape: Vec<usize>,
    /// For each coordinate.
    spacing: [f64; 3],
    origin: [f64; 3],
}

impl Placement {
    fn new(array: &Array, grid: &Grid, request: &Request) -> Result<Self, String> {
        let (dimension, directions) = (request.dimension, directions(&grid.axes, request)?);
        let shape =
            [array.shape.clone(), array.squeezed()].into_iter().find(|it| it.len() == directions.len());
        let shape = shape.ok_or_else(|| {
            format!(
                "{} does not have the {} axes of data.axes; give one letter for each axis longer than 1, {}",
                array.describe(),
                directions.len(),
                if request.series {
                    "with l for lights and w for wavelengths"
                } else {
                    "or save a single image"
                }
            )
        })?;
        let (coordinates, lengths): (Vec<usize>, Vec<usize>) =
            directions.iter().zip(&shape).filter(|&(&direction, _)| direction < LIGHTS).unzip();
        if coordinates.len() < dimension && grid.origin.len() != dimension {
            return Err(format!(
                "data.axes is {}, so the image is a slice of a domain of dimension {dimension}; say where it \
                 lies by giving all {dimension} coordinates in data.origin",
                quoted(&grid.axes)
            ));
        }
        let spacing = per_coordinate("data.spacing", &grid.spacing, dimension)?;
        let mut origin = [0.0; 3];
        if grid.origin.is_empty() {
            for (&coordinate, &length) in coordinates.iter().zip(&lengths) {
                let step = spacing[coordinate];
                origin[coordinate] = step.abs() * if step > 0.0 { 0.5 } else { length as f64 - 0.5 };
            }
        } else {
            origin = per_coordinate("data.origin", &grid.origin, dimension)?;
        }
        let placement = Self { directions, shape, spacing, origin };
        let last: Vec<usize> = placement.shape.iter().map(|length| length - 1).collect();
        if spacing[..dimension].contains(&0.0) || !placement.centre(&last).iter().all(|it| it.is_finite()) {
            return Err(
                "data.spacing must not be zero, and with data.origin it must give finite points".into()
            );
        }
        Ok(placement)
    }

    /// Of one item for each index, those of the indices that run through space, with their coordinates.
    fn spatial(&self, items: &[usize]) -> impl Iterator<Item = (usize, usize)> {
        self.directions
            .iter()
            .copied()
            .zip(items.iter().copied())
            .filter(|&(direction, _)| direction < LIGHTS)
    }

    fn position(&self, coordinate: usize, index: usize) -> f64 {
        self.origin[coordinate] + index as f64 * self.spacing[coordinate]
    }

    fn centre(&self, index: &[usize]) -> [f64; 3] {
        let mut point = self.origin;
        for (coordinate, index) in self.spatial(index) {
            point[coordinate] = self.position(coordinate, index);
        }
        point
    }

    /// The grid of one image, with no rows on it yet.
    fn image(&self) -> Image {
        let centres =
            |(coordinate, length)| (0..length).map(|index| self.position(coordinate, index)).collect();
        Image {
            axes: self.spatial(&self.shape).map(|(coordinate, _)| LETTERS[coordinate]).collect(),
            centres: self.spatial(&self.shape).map(centres).collect(),
            pixels: Vec::new(),
        }
    }

    /// Where each index runs, from the outer edge of its first element to that of its last.
    fn describe(&self) -> String {
        let axes =
            self.directions.iter().zip(&self.shape).zip(["first", "second", "third", "fourth", "fifth"]);
        let axes = axes.map(|((&coordinate, &length), ordinal)| {
            if coordinate >= LIGHTS {
                let things = if coordinate == LIGHTS { "light(s)" } else { "wavelength(s)" };
                return format!("its {ordinal} index counts {length} {things}");
            }
            let step = self.spacing[coordinate];
            // Rounding to a millionth of a step hides the noise of the sum.
            let edge =
                |steps: f64| ((self.origin[coordinate] / step + steps) * 1e6).round() / 1e6 * step + 0.0;
            let (from, to) = (edge(-0.5) as f32, edge(length as f64 - 0.5) as f32);
            format!(
                "its {ordinal} index covers {} from {from} to {to} in {length} steps",
                LETTERS[coordinate]
            )
        });
        axes.collect::<Vec<_>>().join(", ")
    }
}

fn directions(axes: &str, request: &Request) -> Result<Vec<usize>, String> {
    let dimension = request.dimension;
    if axes.is_empty() {
        return match dimension {
            1 => Ok(vec![0]),
            _ => {
                Err("data.axes is missing; give the coordinate along which each index runs, such as \"yx\" \
                      if the first runs along y, as the rows of a picture do"
                    .into())
            }
        };
    }
    let is_known = |&direction: &usize| direction < dimension || (request.series && direction >= LIGHTS);
    let mut directions = Vec::new();
    for letter in axes.chars() {
        let direction = LETTERS.iter().position(|known| known.eq_ignore_ascii_case(&letter));
        directions.push(direction.filter(|it| is_known(it) && !directions.contains(it)).ok_or_else(
            || {
                let reason = match direction {
                    Some(LIGHTS | WAVELENGTHS) if !request.series => {
                        "this model has no lights or wavelengths".into()
                    }
                    _ => format!("the domain has dimension {dimension}"),
                };
                format!(
                    "data.axes is {}, but {reason}; use each letter of \"{}\" at most once",
                    quoted(axes),
                    String::from_iter(
                        (0..LETTERS.len()).filter(is_known).map(|direction| LETTERS[direction])
                    )
                )
            },
        )?);
    }
    Ok(directions)
}

fn per_coordinate(key: &str, numbers: &[f64], dimension: usize) -> Result<[f64; 3], String> {
    if ![1, dimension].contains(&numbers.len()) {
        return Err(format!(
            "{key} has {} numbers, but the domain has dimension {dimension}; give one for each coordinate, in \
             the order x, y, z, or one for all",
            numbers.len()
        ));
    }
    Ok(std::array::from_fn(|axis| if axis < dimension { numbers[axis % numbers.len()] } else { 0.0 }))
}

/// The observations, and how many elements the mask left out.
pub(super) fn observations(
    array: &Array,
    mask: Option<&Array>,
    grid: &Grid,
    request: &Request,
) -> Result<(Table, usize), Fault> {
    let placement = Placement::new(array, grid, request).map_err(Fault::whole)?;
    let shape = &placement.shape;
    let image_shape: Vec<usize> = placement.spatial(shape).map(|(_, length)| length).collect();
    let masks_stack = mask.is_some_and(|mask| mask.squeezed() == array.squeezed());
    if let Some(mask) = mask.filter(|mask| !masks_stack && mask.squeezed() != squeezed(&image_shape)) {
        let stack = format!(" and the stack is {}", describe_shape(&array.shape));
        return Err(Fault::whole(format!(
            "the mask is {} but the image is {}{}; give a mask of the same shape, with its axes in the same order",
            describe_shape(&mask.shape),
            describe_shape(&image_shape),
            if image_shape.len() < shape.len() { &stack } else { "" }
        )));
    }
    let mut fastest_first: Vec<usize> = (0..shape.len()).collect();
    if array.order != Order::Matlab {
        fastest_first.reverse();
    }
    let (mut table, mut masked, mut index) = (Table::default(), 0, vec![0; shape.len()]);
    let (mut image, mut in_image) = (placement.image(), Vec::new());
    let [mut lights, mut bands] = [LIGHTS, WAVELENGTHS].map(|direction| {
        placement.directions.iter().position(|&it| it == direction).map(|axis| (axis, Vec::new()))
    });
    for flat in 0..shape.iter().product() {
        let mut rest: usize = flat;
        for &axis in &fastest_first {
            (index[axis], rest) = (rest % shape[axis], rest / shape[axis]);
        }
        let value = array.at(shape, &index);
        in_image.clear();
        in_image.extend(placement.spatial(&index).map(|(_, index)| index));
        let (mask_shape, in_mask) = if masks_stack { (shape, &index) } else { (&image_shape, &in_image) };
        if mask.is_some_and(|mask| !mask.keeps(mask_shape, in_mask)) {
            masked += 1;
        } else if value.is_nan() {
            table.skipped += 1;
        } else if value.is_infinite() {
            return Err(Fault::whole(format!(
                "{} is infinite at the index {index:?}, counted from 0; make that element NaN, or mask it out",
                array.describe()
            )));
        } else {
            table.points.push(placement.centre(&index));
            table.values.push(value);
            table.lines.push(flat as u32 + 1);
            let pixel =
                image_shape.iter().zip(&in_image).fold(0, |pixel, (length, index)| pixel * length + index);
            image.pixels.push(pixel as u32);
            for (axis, indices) in lights.iter_mut().chain(&mut bands) {
                indices.push(index[*axis] as u32);
            }
        }
    }
    [table.lights, table.bands] = [lights, bands].map(|series| series.map(|(_, indices)| indices));
    table.image = Some(image);
    let kind = if image_shape.len() < shape.len() { "a stack of images" } else { "an image" };
    table.notes.push(format!("{} is {kind}: {}", array.describe(), placement.describe()));
    Ok((table, masked))
}
