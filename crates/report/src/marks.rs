//! Draws what lies within a panel's axes.

use crate::canvas::{Canvas, Frame};
use crate::colours::{BLACK, ColourMap, PALE, Rgb};
use crate::scale::Scale;
use crate::{Mark, Raster};

const BAND_OPACITY: f64 = 0.27;

/// A panel's axes on the canvas.
pub(crate) struct Plot<'a> {
    pub frame: Frame,
    pub scales: &'a [Scale; 2],
    pub colours: Option<&'a ColourMap>,
}

/// The place at a share of an axis, where y runs upward.
pub(crate) fn along(frame: Frame, axis: usize, share: f64) -> f64 {
    frame[axis][axis] + share * (frame[axis][1 - axis] - frame[axis][axis])
}

impl Plot<'_> {
    fn place(&self, point: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|axis| along(self.frame, axis, self.scales[axis].share(point[axis])))
    }

    pub fn draw(&self, canvas: &mut Canvas, mark: &Mark) {
        let colour = |value: f64| self.colours?.of(value);
        let placed = |points: &[[f64; 2]]| points.iter().map(|&point| self.place(point)).collect::<Vec<_>>();

        match mark {
            Mark::Raster(raster) => self.fill(canvas, raster, colour),
            Mark::Silhouette(raster) => self.fill(canvas, raster, |value| (!value.is_nan()).then_some(PALE)),
            Mark::Samples(samples) => {
                let area = self.frame.iter().map(|[low, high]| high - low).product::<f64>();
                let radius = (0.8 * (area / samples.len() as f64).sqrt()).clamp(1.0, 4.0);
                for (at, colour) in samples.iter().filter_map(|&[x, y, value]| Some(([x, y], colour(value)?)))
                {
                    if samples.len() <= 300 {
                        canvas.dot(self.place(at), radius + 0.5, BLACK);
                    }
                    canvas.dot(self.place(at), radius, colour);
                }
            }
            Mark::Band(rows, ink) => {
                let edge = |k: usize| rows.iter().map(move |row| self.place([row[0], row[k]]));
                canvas.polygon(edge(1).chain(edge(2).rev()), ink.rgb(), BAND_OPACITY);
            }
            Mark::Dots(points, _)
            | Mark::Line(points, _)
            | Mark::Thread(points, _)
            | Mark::Dashes(points, _) => trace(canvas, mark, &placed(points)),
        }
    }

    fn fill(&self, canvas: &mut Canvas, raster: &Raster, colour: impl Fn(f64) -> Option<Rgb>) {
        let colours: Vec<_> = raster.values.iter().map(|&value| colour(value)).collect();
        let [low, high] = [0, 1].map(|side| self.place(raster.extent.map(|ends| ends[side])));
        canvas.paint([[low[0], high[0]], [high[1], low[1]]], |at| {
            let [x, y] = [0, 1].map(|axis| {
                let share = (at[axis] - low[axis]) / (high[axis] - low[axis]);
                ((share * raster.counts[axis] as f64) as usize).min(raster.counts[axis] - 1)
            });
            colours[y * raster.counts[0] + x]
        });
    }
}

/// A short piece of a mark, for the legend.
pub(crate) fn swatch(canvas: &mut Canvas, mark: &Mark, [left, right]: [f64; 2], y: f64) {
    match mark {
        Mark::Band(_, ink) => {
            let corners = [[left, y - 5.0], [right, y - 5.0], [right, y + 5.0], [left, y + 5.0]];
            canvas.polygon(corners, ink.rgb(), BAND_OPACITY);
        }
        Mark::Dots(..) => trace(canvas, mark, &[[(left + right) / 2.0, y]]),
        _ => trace(canvas, mark, &[[left, y], [right, y]]),
    }
}

/// Dots or a curve, in a mark's style.
fn trace(canvas: &mut Canvas, mark: &Mark, places: &[[f64; 2]]) {
    match mark {
        Mark::Dots(_, ink) => {
            let radius = (25.0 / (places.len() as f64).sqrt()).clamp(0.9, 2.5);
            places.iter().for_each(|&at| canvas.dot(at, radius, ink.rgb()));
        }
        Mark::Line(_, ink) => canvas.stroke(places, 1.8, false, ink.rgb()),
        Mark::Thread(_, ink) => canvas.stroke(places, 0.7, false, ink.rgb()),
        Mark::Dashes(_, ink) if places.iter().any(|place| *place != places[0]) => {
            canvas.stroke(places, 1.5, true, ink.rgb())
        }
        _ => {}
    }
}
