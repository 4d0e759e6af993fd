//! Noisy values at points, in one channel or several.

use std::borrow::Cow;

use driftwell_fem::Point;

/// Values at points of the domain.
pub struct Observations {
    /// Where.
    pub points: Vec<Point>,
    /// What.
    pub values: Vec<f64>,
    /// The sd of each, where they differ.
    pub sds: Option<Vec<f64>>,
    /// The rows of each channel, ascending.
    pub rows: Vec<Vec<u32>>,
    /// The sheet of each channel. Channels with the same points, as images have, share one, and with it all
    /// that depends on the points alone.
    pub(crate) sheet_of: Vec<usize>,
    /// The first channel of each sheet.
    pub sheets: Vec<usize>,
}

impl Observations {
    /// Rows that each belong to one of `channels`.
    pub fn new(
        points: Vec<Point>,
        values: Vec<f64>,
        sds: Option<Vec<f64>>,
        channels: usize,
        channel_of: impl Fn(usize) -> usize,
    ) -> Self {
        let (mut rows, mut sheet_of, mut sheets) = (vec![Vec::new(); channels], Vec::new(), Vec::new());
        (0..points.len()).for_each(|row| rows[channel_of(row)].push(row as u32));
        let places = |channel: usize| rows[channel].iter().map(|&row| points[row as usize]);
        for channel in 0..channels {
            let known = sheets.iter().position(|&first| places(first).eq(places(channel)));
            sheet_of.push(known.unwrap_or(sheets.len()));
            sheets.extend(known.is_none().then_some(channel));
        }
        Self { points, values, sds, rows, sheet_of, sheets }
    }

    /// The channel of each row.
    pub fn channels(&self) -> Vec<usize> {
        self.scattered(self.rows.iter().enumerate().map(|(channel, rows)| vec![channel; rows.len()]))
    }

    /// The points of a channel.
    pub fn points_of(&self, channel: usize) -> Cow<'_, [Point]> {
        self.gathered(channel, &self.points)
    }

    /// A channel's part of something that has an item for each row.
    pub(crate) fn gathered<'a, T: Copy>(&self, channel: usize, items: &'a [T]) -> Cow<'a, [T]> {
        match self.rows.len() {
            1 => items.into(),
            _ => self.rows[channel].iter().map(|&row| items[row as usize]).collect(),
        }
    }

    /// The reverse, from every channel's part.
    pub(crate) fn scattered<T: Copy + Default>(&self, parts: impl Iterator<Item = Vec<T>>) -> Vec<T> {
        let mut items = vec![T::default(); self.points.len()];
        for (rows, part) in self.rows.iter().zip(parts) {
            rows.iter().zip(part).for_each(|(&row, item)| items[row as usize] = item);
        }
        items
    }
}
