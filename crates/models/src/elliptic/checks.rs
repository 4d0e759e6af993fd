//! What a finer mesh would change, at the anchor.

use std::sync::Arc;

use driftwell_fem::Space;
use driftwell_lanes::{Block, Width};
use driftwell_param::Mixture;

use super::sampling::{locate, sample, spread};
use super::{Elliptic, Scheme, Unsolvable};
use crate::Linearised;
use crate::sparse::{difference, dot};

impl Elliptic {
    /// How much the likelihood's gradient would change if the equation were solved on a finer space.
    pub fn gradient_change(&self, finer: Arc<Space>) -> Result<Vec<f64>, Unsolvable> {
        let (anchored, observations) = (&self.anchored, &self.measurements().observations);
        let (equation, first_own) = (self.equation(), anchored.kernels.first_own);
        let scheme = Arc::new(Scheme::consistent(finer, equation.clone()));
        let (coefficient, own) = (scheme.coefficient(&self.parameterisation), &self.anchor()[first_own..]);
        let fine = anchored.solution.refined(scheme.clone(), coefficient.at(self.anchor()), own)?;
        let located = |&channel: &usize| locate(&scheme.space, &observations.points_of(channel));
        let of_sheets: Vec<_> = observations.sheets.iter().map(located).collect();
        let locations = |channel: usize| &of_sheets[observations.sheet_of[channel]][..];
        let weighted = self.meshed.weighted_residuals(&anchored.signals(&self.meshed, &fine, locations)).0;

        let (mut gradient, mut loads) = (vec![0.0; self.anchor().len()], Vec::new());
        for (channel, state) in fine.states.iter().enumerate() {
            let mut slopes = observations.gathered(channel, &weighted).into_owned();
            if let Some(amplitudes) = anchored.products.amplitudes.get(channel) {
                // The signal is gain · Γ μ u + offset, and each factor has its slope.
                let states = sample(&scheme.space, locations(channel), state);
                let of_amplitudes: Vec<_> = slopes.iter().zip(states).map(|(slope, u)| slope * u).collect();
                let of_calibration = [
                    (equation.gain_index(), dot(&of_amplitudes, amplitudes)),
                    (equation.offset_index(), slopes.iter().sum()),
                ];
                for (index, slope) in of_calibration {
                    index.into_iter().for_each(|index| gradient[first_own + index] += slope);
                }
                let sheet = &anchored.kernels.sheets[observations.sheet_of[channel]];
                let of_sum = super::converted(&of_amplitudes, anchored.products.gain);
                self.pull_back(&sheet.amplitude, channel / scheme.drives.len(), &of_sum, &mut gradient);
                slopes.iter_mut().zip(amplitudes).for_each(|(slope, amplitude)| *slope *= amplitude);
            }
            loads.push(spread(&scheme.space, locations(channel), &slopes));
        }
        for (operator, slopes) in fine.slopes(&loads, own, &mut gradient[first_own..])?.iter().enumerate() {
            self.pull_back(&coefficient, operator, slopes, &mut gradient);
        }
        Ok(difference(&gradient, &self.gradient()))
    }

    /// Adds to the gradient what follows from slopes in one of a mixture's sums.
    fn pull_back(&self, mixture: &Mixture<f64>, sum: usize, slopes: &[f64], gradient: &mut [f64]) {
        let mut space = mixture.space(Width::Narrow, Some(self.anchor()));
        let [mut sites, mut terms] =
            [slopes.len(), gradient.len()].map(|rows| Block::zeros(rows, Width::Narrow));
        sites.assign_rows(slopes);
        mixture.add_slopes(sum, &sites, &mut space);
        mixture.pull_back(&mut space, &mut terms);
        gradient.iter_mut().zip(terms.column(0)).for_each(|(sum, term)| *sum += term);
    }
}
