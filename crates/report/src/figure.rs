//! What a figure shows.

use crate::Ink;

/// Panels in a grid, row after row.
pub struct Figure {
    /// The panels in a row.
    pub columns: usize,
    /// The panels.
    pub panels: Vec<Panel>,
}

/// One pair of axes, with y upward.
#[derive(Default)]
pub struct Panel {
    /// Above the axes.
    pub title: String,
    /// The horizontal and the vertical axis.
    pub axes: [Axis; 2],
    /// Whether a unit is as long on both axes.
    pub is_map: bool,
    /// The colour bar of any rasters and coloured dots.
    pub colours: Option<Colours>,
    /// From back to front, each with its entry in the legend, which may be empty.
    pub marks: Vec<(Mark, String)>,
}

impl Figure {
    /// The same with the rows of another, as wide, below.
    pub fn above(mut self, other: Self) -> Self {
        self.panels.extend(other.panels);
        self
    }
}

impl Panel {
    /// Marks with their entries in the legend, on axes that need not have the same unit.
    pub fn plot<'a>(title: &str, axes: [Axis; 2], marks: impl IntoIterator<Item = (Mark, &'a str)>) -> Self {
        let marks = marks.into_iter().map(|(mark, name)| (mark, name.into())).collect();
        Self { title: title.into(), axes, marks, ..Self::default() }
    }
}

/// A labelled range of numbers.
#[derive(Clone, Default)]
pub struct Axis {
    /// With its unit.
    pub label: String,
    /// Its ends, or nothing to fit the marks.
    pub range: Option<[f64; 2]>,
    /// Whether equal ratios are equally long.
    pub is_logarithmic: bool,
    /// Whether it counts things, so that only whole numbers are marked.
    pub is_count: bool,
}

impl Axis {
    /// A linear axis that fits the marks.
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    /// The same between given ends.
    pub fn between(self, range: [f64; 2]) -> Self {
        Self { range: Some(range), ..self }
    }

    /// The same, for whole numbers.
    pub fn counting(self) -> Self {
        Self { is_count: true, ..self }
    }
}

/// How values become colours. Those beyond the range take the colour of its end.
#[derive(Clone)]
pub enum Colours {
    /// Viridis along an axis.
    Sequential(Axis),
    /// From blue through white at zero to red: the label, and the greatest size.
    Diverging(String, f64),
}

/// Values on a grid of cells. Those that are NaN are left blank.
#[derive(Clone)]
pub struct Raster {
    /// The outer edges along x and along y.
    pub extent: [[f64; 2]; 2],
    /// The number of cells along each.
    pub counts: [usize; 2],
    /// From the lower left, x running fastest.
    pub values: Vec<f64>,
}

/// Something drawn within the axes.
pub enum Mark {
    /// Cells in the panel's colours.
    Raster(Raster),
    /// The cells that have a value, in a pale grey.
    Silhouette(Raster),
    /// Dots at x and y, in the colour of a third number.
    Samples(Vec<[f64; 3]>),
    /// Dots of one colour.
    Dots(Vec<[f64; 2]>, Ink),

    /// A curve.
    Line(Vec<[f64; 2]>, Ink),
    /// A thin curve.
    Thread(Vec<[f64; 2]>, Ink),
    /// A dashed curve.
    Dashes(Vec<[f64; 2]>, Ink),
    /// For ascending x, the area between a lower and an upper y.
    Band(Vec<[f64; 3]>, Ink),
}

impl Mark {
    /// The coordinates along an axis that it needs room for.
    pub(crate) fn coordinates(&self, axis: usize) -> Vec<f64> {
        match self {
            Self::Raster(raster) | Self::Silhouette(raster) => raster.extent[axis].to_vec(),
            Self::Band(rows, _) if axis == 1 => rows.iter().flat_map(|row| [row[1], row[2]]).collect(),
            Self::Samples(rows) | Self::Band(rows, _) => rows.iter().map(|row| row[axis]).collect(),
            Self::Dots(points, _)
            | Self::Line(points, _)
            | Self::Thread(points, _)
            | Self::Dashes(points, _) => points.iter().map(|point| point[axis]).collect(),
        }
    }
}

/// The least and the greatest of the finite values. With none, the first exceeds the second.
pub fn span(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], value| [low.min(value), high.max(value)])
}
