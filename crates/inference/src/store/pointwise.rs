//! The log-likelihood of each observation at each draw, for cross-validation.

use std::f64::consts::TAU;

use driftwell_formats::netcdf::Writer;
use driftwell_models::{Elliptic, Prediction};
use faer::Mat;

use super::{Draws, drawn_changes};
use crate::error::{Result, refuse};
use crate::setup::Inputs;

/// Values in the group: 4 GB.
const MOST_VALUES: f64 = 5e8;

/// Refuses, before anything is fitted, a log-likelihood that would not be of use for its size.
pub(crate) fn require_room_for_pointwise(inputs: &Inputs) -> Result<()> {
    let (problem, rows) = (&inputs.setup.problem, inputs.observations.values.len());
    let draws = problem
        .sampler
        .draws
        .map_or(2.0 * problem.sampler.ess.unwrap_or(0.0), |draws| (draws * problem.sampler.chains) as f64);
    if problem.output.log_likelihood && draws * rows as f64 > MOST_VALUES {
        refuse!(
            "output.log_likelihood: about {draws:.0} draws of {rows} observations are over its limit of {MOST_VALUES:e} values; \
             ask for fewer draws, or leave it out"
        );
    }
    Ok(())
}

/// Writes ln p(yᵢ | the other observations, the draw), which for independent errors is the usual term.
pub(super) fn write_pointwise(file: &mut Writer, draws: &Draws, model: &Elliptic) -> Result<()> {
    let (description, measurements) = (&draws.description, model.measurements());
    let (values, precisions, at_anchor) =
        (&measurements.observations.values, measurements.conditional_precisions(), model.predictions());
    let (chains, columns) = (description.chains, &description.columns);
    file.declare::<f64>(
        "log_likelihood",
        "value",
        &[("chain", chains), ("draw", draws.count()), ("observation", values.len())],
    )?;
    let at_once = (8 * Draws::at_once(values.len() + model.space().node_count())).max(16);
    draws.for_each_round(0..columns.quantities(), |first, round| {
        let length = round.nrows() / chains;
        for start in (0..round.nrows()).step_by(at_once) {
            let rows = round.subrows(start, at_once.min(round.nrows() - start));
            let changes = drawn_changes(model, description, columns.parameters(rows).as_ref());
            let changes: Vec<_> = changes.into_iter().map(Prediction::signals).collect();
            let residuals = Mat::from_fn(values.len(), rows.nrows(), |row, draw| {
                values[row] - at_anchor[row] - changes[draw][row]
            });
            let weighted = measurements.precision_times(residuals.as_ref());
            let variances: Vec<_> =
                rows.row_iter().map(|row| description.noise_factor(row).powi(2)).collect();
            let term = |draw: usize, row: usize| {
                let variance = variances[draw];
                ((precisions[row] / variance / TAU).ln()
                    - weighted[(row, draw)].powi(2) / precisions[row] / variance)
                    / 2.0
            };
            let places: Vec<_> = (start..start + rows.nrows()).collect();
            for run in places.chunk_by(|a, b| a / length == b / length) {
                let terms: Vec<_> = run
                    .iter()
                    .flat_map(|place| (0..values.len()).map(move |row| term(place - start, row)))
                    .collect();
                let (corner, count) =
                    ([run[0] / length, first + run[0] % length, 0], [1, run.len(), values.len()]);
                file.write_slice("log_likelihood", "value", &corner, &count, &terms)?;
            }
        }
        Ok(())
    })
}
