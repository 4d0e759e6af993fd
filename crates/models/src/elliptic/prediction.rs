//! What the model predicts at its observations.

use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::Elliptic;
use super::sampling::sample;

/// The change from the anchor of every row, for one column of parameters.
pub struct Prediction {
    /// Of the state.
    pub states: Vec<f64>,
    /// Of the signal, unless that is the state.
    pub absorbed: Option<Vec<f64>>,
}

impl Prediction {
    /// The change of the signal.
    pub fn signals(self) -> Vec<f64> {
        self.absorbed.unwrap_or(self.states)
    }
}

impl Elliptic {
    /// The signal of each row at the anchor.
    pub fn predictions(&self) -> Vec<f64> {
        self.anchored.signals(&self.meshed, &self.anchored.solution, |channel| self.meshed.locations(channel))
    }

    /// The state at each row at the anchor.
    pub fn predicted_states(&self) -> Vec<f64> {
        let states = self.anchored.solution.states.iter().enumerate();
        let at_rows =
            states.map(|(channel, state)| sample(self.space(), self.meshed.locations(channel), state));
        self.meshed.measurements.observations.scattered(at_rows)
    }

    /// The change of the predictions for each column: of parameters, or if `linearised` of changes of the
    /// anchor's, to first order.
    pub fn prediction_changes(
        &self,
        columns: MatRef<'_, f64>,
        linearised: bool,
    ) -> impl IndexedParallelIterator<Item = Prediction> {
        let changes: Mat<f64> = self.increment.changes(columns, linearised);
        let (observations, nodes) = (&self.meshed.measurements.observations, self.space().node_count());
        let is_absorbed = self.equation().absorbed.is_some();
        (0..changes.ncols()).into_par_iter().map(move |column| {
            let (mut rest, mut states, mut signals) = (changes.col_as_slice(column), Vec::new(), Vec::new());
            for (channel, rows) in observations.rows.iter().enumerate() {
                let (state, signal) =
                    rest[..nodes + if is_absorbed { rows.len() } else { 0 }].split_at(nodes);
                let nodal = self.meshed.scheme.ordered().1.extend(state.iter().copied(), vec![0.0; nodes]);
                states.push(sample(self.space(), self.meshed.locations(channel), &nodal));
                signals.push(signal.to_vec());
                rest = &rest[nodes + signal.len()..];
            }
            Prediction {
                states: observations.scattered(states.into_iter()),
                absorbed: is_absorbed.then(|| observations.scattered(signals.into_iter())),
            }
        })
    }
}
