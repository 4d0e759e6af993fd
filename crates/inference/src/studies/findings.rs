//! What a study found: claims with their measurements, and the curves behind them.

use driftwell_report::{Axis, Figure, Ink, Mark, Panel, number};

pub(super) type Curve = Vec<[f64; 2]>;

/// The result of a study. No text in it has a comma.
#[derive(Default)]
pub struct Findings {
    rows: Vec<Vec<String>>,
    charts: Vec<Chart>,
}

pub(super) struct Chart {
    title: String,
    axes: [Axis; 2],
    /// Each with its name, and whether it was measured or is the theory's.
    curves: Vec<(String, bool, Curve)>,
}

impl Findings {
    /// Notes a measurement, with the theory's value if it has one.
    pub(super) fn note(&mut self, case: &str, quantity: &str, theory: Option<f64>, measured: f64) {
        let text = |value: f64| {
            if value.is_finite() {
                number(if value.abs() < 1e-13 { 0.0 } else { value }, 3)
            } else {
                value.to_string()
            }
        };
        self.rows.push(vec![
            case.into(),
            quantity.into(),
            theory.map(text).unwrap_or_default(),
            text(measured),
        ]);
    }

    pub(super) fn show(&mut self, chart: Chart) {
        self.charts.push(chart);
    }

    /// The claims, under a header.
    pub fn table(&self) -> Vec<Vec<String>> {
        let header = ["case", "quantity", "theory", "measured"].map(String::from).into();
        [header].into_iter().chain(self.rows.iter().cloned()).collect()
    }

    /// Every point of every curve, under a header.
    pub(super) fn points(&self) -> Vec<Vec<String>> {
        let mut rows = vec![["panel", "curve", "x_is", "y_is", "x", "y"].map(String::from).to_vec()];
        for Chart { title, axes: [across, up], curves } in &self.charts {
            for (name, _, points) in curves {
                let row = |[x, y]: &[f64; 2]| {
                    [title, name, &across.label, &up.label, &format!("{x:?}"), &format!("{y:?}")]
                        .map(String::clone)
                };
                rows.extend(points.iter().map(|point| row(point).to_vec()));
            }
        }
        rows
    }

    pub(super) fn png(&self) -> Vec<u8> {
        Figure { columns: 2, panels: self.charts.iter().map(Chart::panel).collect() }.png()
    }
}

pub(super) fn logarithmic(label: &str) -> Axis {
    Axis { is_logarithmic: true, ..Axis::new(label) }
}

impl Chart {
    pub fn new(title: &str, across: Axis, up: Axis) -> Self {
        Self { title: title.into(), axes: [across, up], curves: Vec::new() }
    }

    pub fn measured(&mut self, name: &str, points: Curve) {
        self.curves.push((name.into(), true, points));
    }

    pub fn theory(&mut self, name: &str, points: Curve) {
        self.curves.push((name.into(), false, points));
    }

    /// A measured curve, and the theory's power law through its last point.
    pub fn beside_power(&mut self, name: &str, points: Curve, power: f64) {
        let [last, level] = points[points.len() - 1];
        self.theory(
            &format!("theory for {name}"),
            [points[0][0], last].map(|x| [x, level * (x / last).powf(power)]).into(),
        );
        self.measured(name, points);
    }

    fn panel(&self) -> Panel {
        let (mut marks, mut series) = (Vec::new(), (0..).map(Ink::Series));
        for (name, _, points) in self.curves.iter().filter(|curve| curve.1) {
            let ink = series.next().unwrap_or(Ink::Grey);
            marks.push((Mark::Line(points.clone(), ink), name.as_str()));
            marks.extend((points.len() < 30).then(|| (Mark::Dots(points.clone(), ink), "")));
        }
        for (index, (name, _, points)) in self.curves.iter().filter(|curve| !curve.1).enumerate() {
            let word = name.split(" for ").next().filter(|_| index == 0).unwrap_or_default();
            marks.push((Mark::Dashes(points.clone(), Ink::Black), word));
        }
        Panel::plot(&self.title, self.axes.clone(), marks)
    }
}

/// The least-squares slope of ln y against x.
pub(super) fn rate(points: &[[f64; 2]]) -> f64 {
    let centre = points.iter().map(|point| point[0]).sum::<f64>() / points.len() as f64;
    let sum =
        |term: &dyn Fn(f64, f64) -> f64| points.iter().map(|&[x, y]| term(x - centre, y.ln())).sum::<f64>();
    sum(&|x, y| x * y) / sum(&|x, _| x * x)
}

/// The same against ln x.
pub(super) fn exponent(points: &[[f64; 2]]) -> f64 {
    rate(&points.iter().map(|&[x, y]| [x.ln(), y]).collect::<Vec<_>>())
}

/// Where a condition stops holding, between two positive numbers, to a ratio of 1%.
pub(super) fn threshold([mut low, mut high]: [f64; 2], mut holds: impl FnMut(f64) -> bool) -> f64 {
    while high > 1.01 * low {
        let middle = (low * high).sqrt();
        *(if holds(middle) { &mut low } else { &mut high }) = middle;
    }
    (low * high).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn laws_and_thresholds_are_recovered() {
        let at = |law: fn(f64) -> f64| [1.0, 2.0, 7.0].map(|x| [x, law(x)]);
        assert!((exponent(&at(|x| 3.0 * x.powf(-1.5))) + 1.5).abs() < 1e-12);
        assert!((rate(&at(|x| 3.0 * (0.7 * x).exp())) - 0.7).abs() < 1e-12);
        assert!((threshold([1e-9, 1e3], |x| x < 0.02) / 0.02 - 1.0).abs() < 0.01);
    }
}
