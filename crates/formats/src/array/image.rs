//! An array as an image: one observation at the centre of each element.

use super::Grid;
use super::catalogue::describe_shape;
use super::stored::{Array, Order};
use crate::error::{Fault, quoted};
use crate::table::Table;

const COORDINATES: [char; 3] = ['x', 'y', 'z'];

/// A grid that fits an array.
struct Placement {
    /// For each index, its coordinate and its length.
    coordinates: Vec<usize>,
    shape: Vec<usize>,
    /// For each coordinate.
    spacing: [f64; 3],
    origin: [f64; 3],
}

impl Placement {
    fn new(array: &Array, grid: &Grid, dimension: usize) -> Result<Self, String> {
        let coordinates = coordinates(&grid.axes, dimension)?;
        let shape =
            [array.shape.clone(), array.squeezed()].into_iter().find(|it| it.len() == coordinates.len());
        let shape = shape.ok_or_else(|| {
            format!(
                "{} does not have the {} axes of data.axes; give one letter for each axis longer than 1, or \
                 save a single image",
                array.describe(),
                coordinates.len()
            )
        })?;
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
            for (&coordinate, &length) in coordinates.iter().zip(&shape) {
                let step = spacing[coordinate];
                origin[coordinate] = step.abs() * if step > 0.0 { 0.5 } else { length as f64 - 0.5 };
            }
        } else {
            origin = per_coordinate("data.origin", &grid.origin, dimension)?;
        }
        let placement = Self { coordinates, shape, spacing, origin };
        let last: Vec<usize> = placement.shape.iter().map(|length| length - 1).collect();
        if spacing[..dimension].contains(&0.0) || !placement.centre(&last).iter().all(|it| it.is_finite()) {
            return Err(
                "data.spacing must not be zero, and with data.origin it must give finite points".into()
            );
        }
        Ok(placement)
    }

    fn centre(&self, index: &[usize]) -> [f64; 3] {
        let mut point = self.origin;
        for (&coordinate, &index) in self.coordinates.iter().zip(index) {
            point[coordinate] += index as f64 * self.spacing[coordinate];
        }
        point
    }

    /// Where each index runs, from the outer edge of its first element to that of its last.
    fn describe(&self) -> String {
        let axes = self.coordinates.iter().zip(&self.shape).zip(["first", "second", "third"]);
        let axes = axes.map(|((&coordinate, &length), ordinal)| {
            let step = self.spacing[coordinate];
            // Rounding to a millionth of a step hides the noise of the sum.
            let edge =
                |steps: f64| ((self.origin[coordinate] / step + steps) * 1e6).round() / 1e6 * step + 0.0;
            let (from, to) = (edge(-0.5) as f32, edge(length as f64 - 0.5) as f32);
            format!(
                "its {ordinal} index covers {} from {from} to {to} in {length} steps",
                COORDINATES[coordinate]
            )
        });
        axes.collect::<Vec<_>>().join(", ")
    }
}

fn coordinates(axes: &str, dimension: usize) -> Result<Vec<usize>, String> {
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
    let (known, mut coordinates) = (&COORDINATES[..dimension], Vec::new());
    for letter in axes.chars() {
        let coordinate = known.iter().position(|known| known.eq_ignore_ascii_case(&letter));
        coordinates.push(coordinate.filter(|it| !coordinates.contains(it)).ok_or_else(|| {
            format!(
                "data.axes is {}, but the domain has dimension {dimension}; use each letter of \"{}\" at most once",
                quoted(axes),
                String::from_iter(known)
            )
        })?);
    }
    Ok(coordinates)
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
    dimension: usize,
) -> Result<(Table, usize), Fault> {
    let placement = Placement::new(array, grid, dimension).map_err(Fault::whole)?;
    if let Some(mask) = mask.filter(|mask| mask.squeezed() != array.squeezed()) {
        return Err(Fault::whole(format!(
            "the mask is {} but the image is {}; give a mask of the same shape, with its axes in the same order",
            describe_shape(&mask.shape),
            describe_shape(&array.shape)
        )));
    }
    let shape = &placement.shape;
    let mut fastest_first: Vec<usize> = (0..shape.len()).collect();
    if array.order != Order::Matlab {
        fastest_first.reverse();
    }
    let (mut table, mut masked, mut index) = (Table::default(), 0, vec![0; shape.len()]);
    for flat in 0..shape.iter().product() {
        let mut rest: usize = flat;
        for &axis in &fastest_first {
            (index[axis], rest) = (rest % shape[axis], rest / shape[axis]);
        }
        let value = array.at(shape, &index);
        if mask.is_some_and(|mask| !mask.keeps(shape, &index)) {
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
        }
    }
    table.notes.push(format!("{} is an image: {}", array.describe(), placement.describe()));
    Ok((table, masked))
}
