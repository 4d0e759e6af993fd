//! What a finer mesh would change, at the anchor.

use std::sync::Arc;

use driftwell_fem::{Location, Space};
use driftwell_lanes::{Block, Width};
use driftwell_param::Mixture;

use super::sampling::{locate, spread};
use super::{Elliptic, Scheme, Solution, Unsolvable};
use crate::Linearised;

impl Elliptic {
    /// How much the likelihood's gradient would change if the equation were solved on a finer space: by the
    /// residuals found there, and by the way in which the coefficient moves the state there.
    pub fn gradient_change(&self, finer: Arc<Space>) -> Result<Vec<f64>, Unsolvable> {
        let (meshed, anchored, observations) =
            (&self.meshed, &self.anchored, &self.measurements().observations);
        let scheme = Arc::new(Scheme::consistent(finer, self.equation().clone()));
        let coefficient = scheme.coefficient::<f64>(&self.parameterisation);
        let own = &self.anchor()[anchored.kernels.first_own..];
        let fine = anchored.solution.refined(scheme.clone(), coefficient.at(self.anchor()), own)?;
        let located = |&channel: &usize| locate(&scheme.space, &observations.points_of(channel));
        let locations: Vec<_> = observations.sheets.iter().map(located).collect();
        let signals = anchored.signals(meshed, &fine, |channel| &locations[observations.sheet_of[channel]]);

        let weighted = meshed.weighted_residuals(&signals).0;
        let terms = [
            anchored.increment(meshed, &meshed.residuals(&signals)).gradient_at_anchor(),
            self.gradient(),
            self.through_the_state(&fine, &coefficient, &locations, &weighted)?,
            self.through_the_state(
                &anchored.solution,
                &anchored.kernels.coefficient,
                &meshed.locations,
                &weighted,
            )?,
        ];
        Ok((0..self.anchor().len())
            .map(|k| (terms[0][k] - terms[1][k]) + (terms[2][k] - terms[3][k]))
            .collect())
    }

    /// The part of the gradient that passes through the operator, for these weighted residuals.
    fn through_the_state(
        &self,
        solution: &Solution,
        coefficient: &Mixture<f64>,
        locations: &[Vec<Location>],
        weighted: &[f64],
    ) -> Result<Vec<f64>, Unsolvable> {
        let observations = &self.measurements().observations;
        let loads = observations.sheet_of.iter().enumerate().map(|(channel, &sheet)| {
            let mut values = observations.gathered(channel, weighted).into_owned();
            let amplitudes = self.anchored.products.amplitudes.get(channel).into_iter().flatten();
            values.iter_mut().zip(amplitudes).for_each(|(value, amplitude)| *value *= amplitude);
            spread(&solution.scheme.space, &locations[sheet], &values)
        });
        let slopes = solution.slopes(loads)?;
        let mut space = coefficient.space(Width::Narrow, Some(self.anchor()));
        let [mut sites, mut gradient] =
            [coefficient.field.sites(), self.anchor().len()].map(|rows| Block::zeros(rows, Width::Narrow));
        for (index, slopes) in slopes.iter().enumerate() {
            sites.assign_rows(slopes);
            coefficient.add_slopes(index, &sites, &mut space);
        }
        coefficient.pull_back(&mut space, &mut gradient);
        Ok(gradient.column(0).collect())
    }
}
