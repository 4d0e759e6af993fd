//! What the data add to the prior, mode by mode.

use driftwell_diagnostics::describe_values;
use driftwell_report::{Axis, Figure, Ink, Mark, Panel};

use super::Exhibit;
use crate::error::Result;

const MOST_INTERVALS: usize = 40;
/// The 95% point of the standard normal law.
const Q95: f64 = 1.6449;

pub(super) fn figure(exhibit: &Exhibit) -> Result<(Figure, String)> {
    let Exhibit { file, scene, replay, parameters, .. } = exhibit;
    let (setup, basis) = (&replay.setup, &replay.parameterisation.basis);
    let sampled =
        file.summary.scalars.iter().find(|scalar| scalar.name == "scale").map(|scale| scale.estimate.q50);
    let scale = setup.scale(basis, scene.observations.values.len())?.or(sampled).unwrap_or(1.0);
    let prior: Vec<_> = setup.spectrum(basis).into_iter().map(|share| scale * share).collect();
    let posterior: Vec<_> =
        (0..prior.len()).map(|k| describe_values(&mut parameters.col_as_slice(k).to_vec())).collect();
    let series =
        |value: &dyn Fn(usize) -> f64| (0..prior.len()).map(|k| [k as f64, value(k)]).collect::<Vec<_>>();
    let word = if basis.is_piecewise() { "piece" } else { "mode" };
    let across = |count: usize| Axis::new(word).counting().between([-0.5, count as f64 - 0.5]);

    let level = |value: &dyn Fn(usize) -> f64, ink| match prior.len() {
        1 => Mark::Dots(series(value), ink),
        _ => Mark::Dashes(series(value), ink),
    };
    let sds = [
        (level(&|k| prior[k], Ink::Black), "prior"),
        (Mark::Dots(series(&|k| posterior[k][1]), Ink::Series(0)), "posterior"),
    ];
    let upright = Axis { is_logarithmic: true, ..Axis::new("sd of θ") };
    let sds = Panel::plot("Standard deviations", [across(prior.len()), upright], sds);

    let count = prior.len().min(MOST_INTERVALS);
    let band = Mark::Band([-0.5, count as f64 - 0.5].map(|end| [end, -Q95, Q95]).into(), Ink::Grey);
    let intervals = (0..count).map(|k| {
        let ends = [2, 4].map(|statistic| [k as f64, posterior[k][statistic] / prior[k]]);
        (Mark::Line(ends.into(), Ink::Series(0)), if k == 0 { "posterior" } else { "" })
    });
    let means = Mark::Dots(series(&|k| posterior[k][0] / prior[k])[..count].into(), Ink::Series(0));
    let marks = [(band, "prior")].into_iter().chain(intervals).chain([(means, "")]);
    let intervals = Panel::plot("90% intervals", [across(count), Axis::new("θ / prior sd")], marks);

    let informed = (0..prior.len()).filter(|&k| posterior[k][1] < 0.5 * prior[k]).count();
    let caption = format!(
        "The data at least halve the sd of {informed} of the {} {word}s.{}",
        prior.len(),
        if sampled.is_some() { " The prior is shown at the posterior median of its scale." } else { "" }
    );
    Ok((Figure { columns: 2, panels: vec![sds, intervals] }, caption))
}
