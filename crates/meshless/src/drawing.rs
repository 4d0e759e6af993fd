//! Panels that several models draw.

use driftwell_report::{Axis, Colours, Ink, Mark, Panel, Raster, span};
use faer::Mat;

use crate::Exhibit;

/// Pixels along each side of a map.
pub(crate) const PIXELS: usize = 64;

/// A quantity along the only axis: its 90% band, some draws, its mean and any truth.
pub(crate) fn band(exhibit: &Exhibit, quantity: usize, labels: [&str; 2], draws: &[Vec<f64>]) -> Panel {
    let (along, statistics) = (exhibit.sites.col_as_slice(0), &exhibit.statistics[quantity]);
    let curve =
        |values: &mut dyn Iterator<Item = f64>| along.iter().zip(values).map(|(&x, y)| [x, y]).collect();
    let band = along.iter().zip(statistics).map(|(&x, each)| [x, each[2], each[4]]).collect();
    let mut marks = vec![(Mark::Band(band, Ink::Series(0)), "90%")];
    marks.extend(draws.iter().enumerate().map(|(index, draw)| {
        (
            Mark::Thread(curve(&mut draw.iter().copied()), Ink::Series(1 + index % 3)),
            if index == 0 { "draws" } else { "" },
        )
    }));
    let truth = exhibit.truth.as_ref().map(|truth| curve(&mut truth[quantity].iter().copied()));
    marks.extend(truth.map(|truth| (Mark::Thread(truth, Ink::Black), "truth")));
    marks.push((Mark::Line(curve(&mut statistics.iter().map(|each| each[0])), Ink::Series(0)), "mean"));
    Panel::plot(
        labels[1],
        [Axis::new(labels[0]).between(span(along.iter().copied())), Axis::new(labels[1])],
        marks,
    )
}

/// The centres of `count` cells along each side of a box, the first axis running fastest.
pub(crate) fn pixels(extent: &[[f64; 2]], count: usize) -> Mat<f64> {
    Mat::from_fn(count.pow(extent.len() as u32), extent.len(), |site, axis| {
        let ([low, high], index) = (extent[axis], site / count.pow(axis as u32) % count);
        low + (high - low) * (index as f64 + 0.5) / count as f64
    })
}

/// Maps of quantities whose sites are [`pixels`].
pub(crate) struct Maps<'a> {
    pub exhibit: &'a Exhibit,
    pub extent: [[f64; 2]; 2],
    pub axes: [&'a str; 2],
    /// Whether a site is in the domain.
    pub shows: &'a dyn Fn([f64; 2]) -> bool,
}

impl Maps<'_> {
    fn raster(&self, values: impl Iterator<Item = f64>) -> Raster {
        let shown = values.zip(self.exhibit.sites.row_iter());
        let values =
            shown.map(|(value, site)| if (self.shows)([site[0], site[1]]) { value } else { f64::NAN });
        Raster { extent: self.extent, counts: [PIXELS; 2], values: values.collect() }
    }

    fn panel(&self, title: String, raster: Raster, colours: Colours) -> Panel {
        let axes = [0, 1].map(|axis| Axis::new(self.axes[axis]).between(self.extent[axis]));
        let [width, height] = self.extent.map(|[low, high]| high - low);
        Panel {
            is_map: width == height,
            colours: Some(colours),
            ..Panel::plot(&title, axes, [(Mark::Raster(raster), "")])
        }
    }

    /// The mean, the sd, and any truth in the mean's colours.
    pub fn of(&self, quantity: usize, name: &str) -> Vec<Panel> {
        let [mean, sd] =
            [0, 1].map(|index| self.raster(self.exhibit.statistics[quantity].iter().map(|each| each[index])));
        let truth = self.exhibit.truth.as_ref().map(|truth| self.raster(truth[quantity].iter().copied()));
        let [low, high] = span(truth.iter().chain([&mean]).flat_map(|raster| raster.values.iter().copied()));
        let colours = match low < 0.0 && high > 0.0 {
            true => Colours::Diverging(name.into(), high.max(-low)),
            false => Colours::Sequential(Axis::new(name).between([low, high])),
        };
        let spread = Colours::Sequential(Axis::new("sd").between([0.0, span(sd.values.iter().copied())[1]]));
        let mut panels = vec![
            self.panel(format!("Mean of {name}"), mean, colours.clone()),
            self.panel(format!("Sd of {name}"), sd, spread),
        ];
        panels.extend(truth.map(|truth| self.panel(format!("True {name}"), truth, colours)));
        panels
    }
}
