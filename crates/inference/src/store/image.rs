//! Results on the grid of the images that were observed.

use std::collections::BTreeMap;

use driftwell_fem::Point;
use driftwell_formats::netcdf::{Reader, Writer};
use driftwell_formats::table::Image;

use crate::error::Result;

const GROUP: &str = "image";

/// Each pixel that any image keeps, ascending, with its centre, given that of each observation.
pub(crate) fn kept_pixels(image: &Image, points: &[Point]) -> (Vec<u32>, Vec<Point>) {
    image.pixels.iter().copied().zip(points.iter().copied()).collect::<BTreeMap<_, _>>().into_iter().unzip()
}

fn axes(image: &Image) -> Vec<(&str, usize)> {
    image
        .centres
        .iter()
        .enumerate()
        .map(|(axis, centres)| (&image.axes[axis..=axis], centres.len()))
        .collect()
}

pub(super) fn write_grid(file: &mut Writer, image: &Image) -> Result<()> {
    file.attribute(GROUP, "axes", &*image.axes)?;
    for (axis, centres) in axes(image).into_iter().zip(&image.centres) {
        file.variable(GROUP, axis.0, &[axis], centres)?;
    }
    let pixels: Vec<_> = image.pixels.iter().map(|&pixel| i64::from(pixel)).collect();
    Ok(file.variable("observed_data", "pixel", &[("observation", pixels.len())], &pixels)?)
}

/// Values at some pixels as a whole image, with NaN elsewhere.
pub(crate) fn filled(image: &Image, pixels: &[u32], values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut whole = vec![f64::NAN; image.centres.iter().map(Vec::len).product()];
    pixels.iter().zip(values).for_each(|(&pixel, value)| whole[pixel as usize] = value);
    whole
}

pub(super) fn write_image(file: &mut Writer, image: &Image, name: &str, whole: &[f64]) -> Result<()> {
    Ok(file.variable(GROUP, name, &axes(image), whole)?)
}

pub(super) fn read_grid(file: &Reader) -> Result<Option<Image>> {
    if !file.has("observed_data", "pixel") {
        return Ok(None);
    }
    let axes = file.text(GROUP, "axes")?;
    Ok(Some(Image {
        centres: axes
            .chars()
            .map(|axis| file.read(GROUP, &axis.to_string()))
            .collect::<std::result::Result<_, _>>()?,
        pixels: file.read::<i64>("observed_data", "pixel")?.into_iter().map(|pixel| pixel as u32).collect(),
        axes,
    }))
}
