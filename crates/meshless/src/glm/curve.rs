//! What a regression says at a row of predictors, and its pictures.

use driftwell_diagnostics::describe_values;
use driftwell_report::{Axis, Figure, Ink, Mark, Panel, span};
use faer::{ColRef, Mat, MatRef};

use super::design::Design;
use super::likelihood::Family;
use super::sample::Sample;
use crate::drawing::{Maps, PIXELS, band, pixels};
use crate::{Exhibit, Portrait, Readout};

/// Rows that are enough for a picture.
const MOST_ROWS: usize = 2000;
const MOST_INTERVALS: usize = 40;
/// Groups in which counts are compared with the fit.
const GROUPS: usize = 12;

pub(super) struct Curve {
    family: Family,
    design: Design,
    response: String,
    /// Evenly spaced rows: their predictors, and their responses for one trial or unit of exposure.
    rows: Mat<f64>,
    responses: Vec<f64>,
}

impl Curve {
    pub fn new(family: Family, design: Design, sites: MatRef<'_, f64>, sample: &Sample) -> Self {
        let stride = sites.nrows().div_ceil(MOST_ROWS);
        let responses: Vec<_> =
            sample.rows.iter().step_by(stride).map(|[response, size]| response / size).collect();
        let rows = Mat::from_fn(responses.len(), sites.ncols(), |row, axis| sites[(row * stride, axis)]);
        let is_rate = sample.rows.iter().any(|row| row[1] != 1.0);
        let unit = if family == Family::Logistic { " per trial" } else { " per unit of exposure" };
        Self {
            family,
            design,
            response: format!("{}{}", sample.response, if is_rate { unit } else { "" }),
            rows,
            responses,
        }
    }

    /// Each coefficient's interval, times the sd of its column so that they can be compared.
    fn intervals(&self, exhibit: &Exhibit) -> (Panel, String) {
        let (mut matrix, names) = (self.design.matrix(self.rows.as_ref()), self.design.names());
        let count = (names.len() - usize::from(self.design.has_intercept)).clamp(1, MOST_INTERVALS);
        let (mut marks, mut means) =
            (vec![(Mark::Dashes(vec![[0.5, 0.0], [count as f64 + 0.5, 0.0]], Ink::Grey), "")], Vec::new());
        for term in 0..count {
            let sd =
                Some(describe_values(matrix.col_as_slice_mut(term))[1]).filter(|&sd| sd > 0.0).unwrap_or(1.0);
            let [mean, _, low, _, high] =
                describe_values(&mut exhibit.draws.col_as_slice(term).to_vec()).map(|value| value * sd);
            marks.push((
                Mark::Line(vec![[term as f64 + 1.0, low], [term as f64 + 1.0, high]], Ink::Series(0)),
                "",
            ));
            means.push([term as f64 + 1.0, mean]);
        }
        marks.push((Mark::Dots(means, Ink::Series(0)), ""));
        let key: Vec<_> =
            names.iter().zip(1..=count).map(|(name, number)| format!("{number} {name}")).collect();
        let label = Some(key.join(", ")).filter(|key| key.len() <= 70).unwrap_or("term".into());
        let axes = [Axis::new(label).counting(), Axis::new("coefficient × sd of its column")];
        (Panel::plot("90% intervals", axes, marks), format!("The terms are {}.", key.join(", ")))
    }

    fn agreement(&self, exhibit: &Exhibit) -> Panel {
        let predictors = self.design.matrix(self.rows.as_ref()) * ColRef::from_slice(&exhibit.mean_draw());
        let mut pairs: Vec<_> = predictors
            .iter()
            .zip(&self.responses)
            .map(|(&eta, &seen)| [self.family.mean(eta), seen])
            .collect();
        pairs.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let average = |group: &[[f64; 2]]| {
            [0, 1].map(|part| group.iter().map(|pair| pair[part]).sum::<f64>() / group.len() as f64)
        };
        let groups = pairs.chunks(pairs.len().div_ceil(GROUPS)).map(average).collect();
        let diagonal = span(pairs.iter().map(|pair| pair[0])).map(|end| [end, end]).into();
        let marks = [
            (Mark::Dots(pairs, Ink::Grey), "rows"),
            (Mark::Dashes(diagonal, Ink::Black), ""),
            (Mark::Line(groups, Ink::Series(1)), "group means"),
        ];
        Panel::plot("Observed against fitted", [Axis::new("fitted"), Axis::new(&self.response)], marks)
    }
}

impl Readout for Curve {
    fn axes(&self) -> Vec<String> {
        self.design.predictors.iter().map(|predictor| predictor.0.clone()).collect()
    }

    fn quantities(&self) -> Vec<String> {
        vec!["response".into(), "predictor".into()]
    }

    fn sites(&self) -> Mat<f64> {
        match &self.design.smooth {
            Some(smooth) => pixels(&smooth.bounds, [256, PIXELS, 16][smooth.bounds.len() - 1]),
            None => self.rows.clone(),
        }
    }

    fn at(&self, sites: MatRef<'_, f64>, draws: MatRef<'_, f64>) -> Vec<Mat<f64>> {
        let predictors = draws * self.design.matrix(sites).transpose();
        vec![
            Mat::from_fn(draws.nrows(), sites.nrows(), |draw, site| {
                self.family.mean(predictors[(draw, site)])
            }),
            predictors,
        ]
    }

    fn objection(&self, site: &[f64]) -> Option<String> {
        self.design.objection(site)
    }

    fn levels(&self, axis: usize) -> &[String] {
        &self.design.predictors[axis].1
    }
}

impl Portrait for Curve {
    fn figures(&self, exhibit: &Exhibit) -> Vec<(Figure, String)> {
        let (axes, mut caption) =
            (self.axes(), "The mean response, and the data against the fit.".to_owned());
        let mut panels = match self.design.smooth.as_ref().map(|smooth| &smooth.bounds[..]) {
            None => {
                let (panel, key) = self.intervals(exhibit);
                caption = format!("The coefficients, and the data against the fit. {key}");
                vec![panel]
            }
            Some([_]) => {
                let mut panel = band(exhibit, 0, [&axes[0], &self.response], &[]);
                let data = self.rows.col(0).iter().zip(&self.responses).map(|(&x, &y)| [x, y]).collect();
                panel.marks.insert(0, (Mark::Dots(data, Ink::Grey), "data".into()));
                vec![panel]
            }
            Some(&[across, up]) => {
                Maps { exhibit, extent: [across, up], axes: [&axes[0], &axes[1]], shows: &|_| true }
                    .of(0, &self.response)
            }
            Some(_) => Vec::new(),
        };
        panels.push(self.agreement(exhibit));
        vec![(Figure { columns: if panels.len() == 3 { 3 } else { panels.len().min(2) }, panels }, caption)]
    }
}
