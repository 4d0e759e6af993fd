//! Places a figure's panels, with their axes, titles, legends and colour bars.

use crate::canvas::{Canvas, Frame, Text};
use crate::colours::ColourMap;
use crate::marks::{Plot, along, swatch};
use crate::scale::Scale;
use crate::{Figure, Panel};

/// The page's width, and the most for one map. All lengths are in points.
const WIDTH: f64 = 1080.0;
const MAP_WIDTH: f64 = 450.0;
/// The size of numbers, labels and titles.
const SMALL: f64 = 13.0;
const LABEL: f64 = 14.5;
const TITLE: f64 = 16.0;
/// Room above the axes, for a legend, below them, and for a label beside them.
const ABOVE: f64 = 32.0;
const LEGEND: f64 = 18.0;
const BELOW: f64 = 50.0;
const BESIDE: f64 = 24.0;
/// From an axis to its numbers, and from the axes to each side of the colour bar.
const TICK: f64 = 7.0;
const BAR: [f64; 2] = [9.0, 20.0];

/// A panel whose ranges are settled.
struct Scaled<'a> {
    panel: &'a Panel,
    scales: [Scale; 2],
    colours: Option<ColourMap>,
}

impl Figure {
    /// The picture, with two pixels to each that a page shows.
    pub fn png(&self) -> Vec<u8> {
        crate::encode::png(&self.draw())
    }

    pub(crate) fn draw(&self) -> Canvas {
        let panels: Vec<_> = self.panels.iter().map(Scaled::new).collect();
        let widest = if self.panels.iter().all(|panel| panel.is_map) { MAP_WIDTH } else { WIDTH };
        let cell = (WIDTH / self.columns as f64).min(widest);
        // Margins are shared, so that axes line up.
        let [left, right] = [0, 1].map(|side| greatest(panels.iter().map(|panel| panel.margins(cell)[side])));
        let room = (cell - left - right).max(cell / 4.0);
        let above = ABOVE + LEGEND * f64::from(panels.iter().any(|panel| panel.legend().next().is_some()));
        let rows = || panels.chunks(self.columns);
        let height = |row: &[Scaled]| above + greatest(row.iter().map(|panel| panel.size(room)[1])) + BELOW;
        let mut canvas = Canvas::new([[0.0, cell * self.columns as f64], [0.0, rows().map(height).sum()]]);
        let mut top = 0.0;
        for row in rows() {
            for (column, panel) in row.iter().enumerate() {
                let [width, height] = panel.size(room);
                let [x, y] = [(column as f64 * cell + left + (room - width) / 2.0).round(), top + above];
                panel.draw(&mut canvas, [[x, x + width], [y, y + height]], top, cell);
            }
            top += height(row);
        }
        canvas
    }
}

fn greatest(lengths: impl Iterator<Item = f64>) -> f64 {
    lengths.fold(0.0, f64::max).ceil()
}

fn widest(ticks: &[(f64, String)]) -> f64 {
    greatest(ticks.iter().map(|tick| Text::new(&tick.1, SMALL).width))
}

fn upright_ticks(scale: &Scale, height: f64) -> Vec<(f64, String)> {
    scale.ticks(((height / 30.0) as usize).clamp(3, 7))
}

impl<'a> Scaled<'a> {
    fn new(panel: &'a Panel) -> Self {
        let coordinates = |axis: usize| panel.marks.iter().flat_map(move |mark| mark.0.coordinates(axis));
        let scales = [0, 1].map(|axis| Scale::new(&panel.axes[axis], coordinates(axis)));
        Self { panel, scales, colours: panel.colours.as_ref().map(ColourMap::new) }
    }

    /// Of the axes, given the room for their width.
    fn size(&self, room: f64) -> [f64; 2] {
        let size = match self.scales[1].length() / self.scales[0].length() {
            _ if !self.panel.is_map => [room, (0.62 * room).max(170.0)],
            // A sliver is stretched until it can be seen.
            aspect if aspect <= 1.3 => [room, room * aspect.max(0.1)],
            aspect => [1.3 * room / aspect.min(10.0), 1.3 * room],
        };
        size.map(f64::round)
    }

    /// Left and right of the axes, with room for the numbers at any height that they may get.
    fn margins(&self, cell: f64) -> [f64; 2] {
        let heights = [0.5, 0.65, 0.8].map(|share| self.size(share * cell)[1]);
        let numbers = |scale| TICK + greatest(heights.iter().map(|&at| widest(&upright_ticks(scale, at))));
        let bar = self.colours.as_ref().map_or(8.0, |colours| BAR[1] + numbers(&colours.scale) + BESIDE);
        [BESIDE + numbers(&self.scales[1]), bar + 8.0]
    }

    fn legend(&self) -> impl Iterator<Item = &(crate::Mark, String)> {
        self.panel.marks.iter().filter(|mark| !mark.1.is_empty())
    }

    fn draw(&self, canvas: &mut Canvas, frame: Frame, top: f64, cell: f64) {
        let plot = Plot { frame, scales: &self.scales, colours: self.colours.as_ref() };
        let mut within = Canvas::new(frame);
        self.panel.marks.iter().for_each(|mark| plot.draw(&mut within, &mark.0));
        canvas.paste(&within);
        let middle = along(frame, 0, 0.5);
        canvas.write(Text::within(&self.panel.title, TITLE, 0.82 * cell), [middle, top + 17.0], 0.5);
        self.draw_legend(canvas, [middle, frame[1][0] - 12.0]);
        level_axis(canvas, &self.scales[0], frame);
        upright_axis(canvas, &self.scales[1], frame, 0);
        if let Some(colours) = &self.colours {
            let (bar, [upper, lower]) = ([BAR.map(|gap| frame[0][1] + gap), frame[1]], frame[1]);
            canvas.paint(bar, |[_, y]| Some(colours.along((lower - y) / (lower - upper))));
            upright_axis(canvas, &colours.scale, bar, 1);
        }
    }

    fn draw_legend(&self, canvas: &mut Canvas, [middle, y]: [f64; 2]) {
        let entries: Vec<_> = self.legend().map(|(mark, name)| (mark, Text::new(name, SMALL))).collect();
        let mut x = middle + 6.0 - entries.iter().map(|entry| entry.1.width + 33.0).sum::<f64>() / 2.0;
        for (mark, name) in entries {
            let next = x + name.width + 33.0;
            swatch(canvas, mark, [x, x + 16.0], y);
            canvas.write(name, [x + 21.0, y], 0.0);
            x = next;
        }
    }
}

/// The axis below a frame, with as many numbers as have room.
fn level_axis(canvas: &mut Canvas, scale: &Scale, frame: Frame) {
    let (width, y) = (frame[0][1] - frame[0][0], frame[1][1]);
    let has_room = |ticks: &Vec<(f64, String)>| {
        ticks.windows(2).all(|pair| (pair[1].0 - pair[0].0) * width > widest(pair) + 10.0)
    };
    for (share, text) in (1..=7).rev().map(|most| scale.ticks(most)).find(has_room).unwrap_or_default() {
        let x = along(frame, 0, share);
        canvas.rule([[x; 2], [y, y + 3.5]]);
        canvas.write(Text::new(&text, SMALL), [x, y + TICK + 6.0], 0.5);
    }
    canvas.write(Text::within(&scale.axis.label, LABEL, width + 80.0), [along(frame, 0, 0.5), y + 32.0], 0.5);
}

/// A frame's outline, and the axis on its left side, 0, or its right.
fn upright_axis(canvas: &mut Canvas, scale: &Scale, frame: Frame, side: usize) {
    let (x, outward, height) = (frame[0][side], [-1.0, 1.0][side], frame[1][1] - frame[1][0]);
    let ticks = upright_ticks(scale, height);
    canvas.outline(frame);
    for (share, text) in &ticks {
        let y = along(frame, 1, *share);
        canvas.rule([crate::span([x, x + 3.5 * outward]), [y; 2]]);
        canvas.write(Text::new(text, SMALL), [x + TICK * outward, y], [1.0, 0.0][side]);
    }
    let at = [x + outward * (TICK + widest(&ticks) + BESIDE / 2.0), along(frame, 1, 0.5)];
    canvas.write_upward(Text::within(&scale.axis.label, LABEL, height + 2.0 * ABOVE), at);
}

#[cfg(test)]
mod tests {
    use crate::{Axis, Colours, Figure, Mark, Panel, Raster, span};

    #[test]
    fn a_map_has_y_upward_and_equal_units() {
        // Only the upper left cell, which is 2 wide and 1 high, has the greatest value.
        let extent = [[0.0, 4.0], [0.0, 2.0]];
        let raster = Raster { extent, counts: [2, 2], values: vec![0.0, 0.0, 1.0, f64::NAN] };
        let panel = Panel {
            axes: extent.map(|range| Axis::new("").between(range)),
            is_map: true,
            colours: Some(Colours::Sequential(Axis::new("").between([0.0, 1.0]))),
            marks: vec![(Mark::Raster(raster), String::new())],
            ..Panel::default()
        };
        let canvas = Figure { columns: 1, panels: vec![panel] }.draw();
        let (pixels, size) = (canvas.pixels(), canvas.size());
        let [least, most] = [0.0, 1.0].map(|share| {
            let colour = colorous::VIRIDIS.eval_continuous(share).as_array();
            // The colour bar has only a row or two of each.
            let column_has_many =
                |x: usize| pixels.iter().skip(x).step_by(size[0]).filter(|&&at| at == colour).count() > 20;
            let columns: Vec<_> = (0..size[0]).filter(|&x| column_has_many(x)).collect();
            let rows = (0..size[1]).filter(|y| pixels[y * size[0] + columns[0]] == colour);
            [span(columns.iter().map(|&x| x as f64)), span(rows.map(|y| y as f64))]
        });
        let [width, height] = most.map(|[low, high]| high - low);
        assert!(most[1][1] < least[1][0] && most[0][0] == least[0][0], "{most:?} {least:?}");
        assert!(
            (width / height - 2.0).abs() < 0.05 && ((least[0][1] - least[0][0]) / width - 2.0).abs() < 0.05
        );
    }
}
