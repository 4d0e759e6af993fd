//! A canvas as a PNG with a palette, which is a third of the size of one in full colour.

use std::collections::HashMap;

use crate::canvas::{Canvas, DENSITY};
use crate::colours::Rgb;

/// Keeps the 256 commonest colours. The rest, which lie on smoothed edges, take the nearest of those.
pub(crate) fn png(canvas: &Canvas) -> Vec<u8> {
    let (pixels, [width, height]) = (canvas.pixels(), canvas.size());
    let runs = || pixels.chunk_by(|a, b| a == b);
    let mut counts = HashMap::<Rgb, usize>::new();
    runs().for_each(|run| *counts.entry(run[0]).or_default() += run.len());
    let mut colours: Vec<_> = counts.keys().copied().collect();
    colours.sort_by_cached_key(|colour| (std::cmp::Reverse(counts[colour]), *colour));
    let palette = &colours[..colours.len().min(256)];
    let nearest = |colour: &Rgb| {
        let gap = |other: &Rgb| (0..3).map(|k| u32::from(colour[k].abs_diff(other[k])).pow(2)).sum::<u32>();
        (0..palette.len()).min_by_key(|&index| gap(&palette[index])).unwrap_or(0) as u8
    };
    let index: HashMap<_, _> = colours.iter().map(|colour| (*colour, nearest(colour))).collect();
    let mut indices = Vec::with_capacity(pixels.len());
    runs().for_each(|run| indices.resize(indices.len() + run.len(), index[&run[0]]));

    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width as u32, height as u32);
    let per_metre = (96.0 * DENSITY / 0.0254).round() as u32;
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(palette.as_flattened());
    encoder.set_filter(png::Filter::NoFilter);
    encoder.set_pixel_dims(Some(png::PixelDimensions {
        xppu: per_metre,
        yppu: per_metre,
        unit: png::Unit::Meter,
    }));
    let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(&indices));
    written.expect("writing to memory");
    bytes
}
