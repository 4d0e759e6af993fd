//! From the change of the state to the misfit, and back from the misfit's slope, in lanes.

use driftwell_lanes::{Block, Real, Width};
use driftwell_param::MixtureSpace;

use super::{Increment, each_lane};

pub(super) struct SignalSpace<'a, T> {
    model: &'a Increment<T>,
    linearised: bool,
    images: Vec<ImageSpace<T>>,
    /// The carriers of correlated noise.
    latent: Block<T>,
    /// The corrected parameters' change, and the slope in it.
    corrected: [Block<T>; 2],
    /// What turns Γ μ u into the signal, in each lane.
    gains: Block<T>,
}

/// Values at the points of one sheet, for the channel at hand.
struct ImageSpace<T> {
    mixture: MixtureSpace<T>,
    /// Γ μ* of each operator, if the space is linearised.
    anchored: Vec<Vec<T>>,
    /// gain · Γ μ, u, δ, and the slope in δ.
    values: [Block<T>; 4],
}

impl<'a, T: Real> SignalSpace<'a, T> {
    pub fn new(model: &'a Increment<T>, width: Width, linearised: bool) -> Self {
        let (block, at) =
            (|rows| Block::zeros(rows, width), linearised.then_some(&model.anchor.parameters[..]));
        let images = model.kernels.sheets.iter().map(|sheet| ImageSpace {
            mixture: sheet.amplitude.space(width, at),
            anchored: (at.into_iter().flat_map(|at| sheet.amplitude.at(at)))
                .map(|values| super::converted(&values, 1.0))
                .collect(),
            values: [sheet.interpolation.rows(); 4].map(block),
        });
        let carriers =
            model.misfit.precisions.iter().filter_map(|precision| Some(precision.latent.as_ref()?.0.rows()));
        Self {
            model,
            linearised,
            images: images.collect(),
            latent: block(carriers.max().unwrap_or(0)),
            corrected: [model.correction.as_ref().map_or(0, |terms| terms.selection.rows()); 2].map(block),
            gains: block(1),
        }
    }

    pub fn expand(&mut self, parameters: &Block<T>) {
        let sheets = self.model.kernels.sheets.iter().zip(&mut self.images);
        sheets.for_each(|(sheet, image)| sheet.amplitude.expand(parameters, &mut image.mixture));
    }

    pub fn link(&mut self, parameters: &Block<T>) {
        let sheets = self.model.kernels.sheets.iter().zip(&mut self.images);
        sheets.for_each(|(sheet, image)| sheet.amplitude.link(parameters, &mut image.mixture));
    }

    /// The rows of ln gain and of the offset, where they are parameters.
    fn calibration_rows(&self) -> [Option<usize>; 2] {
        let (first, equation) = (self.model.kernels.first_own, &self.model.kernels.equation);
        [equation.gain_index(), equation.offset_index()].map(|index| Some(first + index?))
    }

    /// δ of a channel of absorbed energy, from the changes of the parameters and of the state.
    pub fn change(&mut self, channel: usize, parameters: &Block<T>, change: &Block<T>) -> Option<&Block<T>> {
        let (model, [gain_row, offset_row]) = (self.model, self.calibration_rows());
        let ((index, anchor_state, negated_signal), operator) =
            (model.misfit.images.get(channel)?, channel / model.kernels.edges.len());
        let (sheet, ImageSpace { mixture, anchored, values: [amplitude, state, signal, scratch] }) =
            (&model.kernels.sheets[*index], &mut self.images[*index]);
        self.gains.clear();
        if let Some(row) = gain_row.filter(|_| !self.linearised) {
            self.gains.gather(parameters, row);
        }
        self.gains.exp();
        self.gains.scale_lanes(&each_lane(model.misfit.gain));
        sheet.amplitude.sum(operator, mixture, amplitude);
        amplitude.scale_lanes(self.gains.row(0));
        state.assign_rows(anchor_state);
        if self.linearised {
            // δ = δa u* + a* (d + u* δ ln gain)
            signal.assign_scaled(amplitude, anchor_state);
            amplitude.assign_rows(&anchored[operator]);
            amplitude.scale_lanes(self.gains.row(0));
            sheet.interpolation.apply(change, scratch);
            gain_row.into_iter().for_each(|row| scratch.add_multiple(state, parameters.row(row)));
            signal.add_product(amplitude, scratch);
        } else {
            sheet.interpolation.add(change, state);
            signal.assign_rows(negated_signal);
            signal.add_product(amplitude, state);
        }
        if let Some(row) = offset_row {
            scratch.values_mut().fill(T::from_f64(model.misfit.unit.recip()));
            signal.add_multiple(scratch, parameters.row(row));
        }
        Some(signal)
    }

    /// A channel's rise of the misfit: a quadratic with slope s₀ at the anchor and s at δ has risen by ½δᵀ(s₀ + s).
    /// Leaves s in `nodal`, if that is where δ is held.
    pub fn misfit(
        &mut self,
        channel: usize,
        parameters: &Block<T>,
        change: &Block<T>,
        nodal: &mut Block<T>,
    ) -> [f64; 16] {
        let (misfit, mut rise) = (&self.model.misfit, [0.0; 16]);
        let mut add_half =
            |terms: [f64; 16]| rise.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term / 2.0);
        let (change, slope) = match self.change(channel, parameters, change) {
            None => (change, nodal),
            Some(_) => {
                let [.., signal, slope] = &mut self.images[misfit.images[channel].0].values;
                (&*signal, slope)
            }
        };
        if self.linearised {
            slope.clear();
        } else {
            slope.assign_rows(&misfit.slopes[channel]);
            add_half(change.dot(slope));
        }
        misfit.precisions[channel].subtract(change, slope, &mut self.latent);
        if let Some(terms) = &self.model.correction {
            let [corrected, of_corrected] = &mut self.corrected;
            terms.selection.apply(parameters, corrected);
            terms.negated_coupling.add(corrected, slope);
            terms.negated_coupling.apply_transposed(change, of_corrected);
            terms.negated_square.add(corrected, of_corrected);
            add_half(corrected.dot(of_corrected));
        }
        add_half(change.dot(slope));
        rise
    }

    /// After [`Self::misfit`]: leaves the slope in d in `nodal`, and notes what does not pass through d.
    pub fn differentiate(&mut self, channel: usize, nodal: &mut Block<T>, gradient: &mut Block<T>) {
        let (model, [gain_row, offset_row]) = (self.model, self.calibration_rows());
        if let Some(terms) = &model.correction {
            terms.selection.add_transposed(&self.corrected[1], gradient);
        }
        let Some(&(index, ..)) = model.misfit.images.get(channel) else { return };
        let (sheet, ImageSpace { mixture, values: [amplitude, state, scratch, slope], .. }) =
            (&model.kernels.sheets[index], &mut self.images[index]);
        if let Some(row) = offset_row {
            scratch.values_mut().fill(T::from_f64(model.misfit.unit.recip()));
            gradient.add_to_row(row, &slope.dot(scratch));
        }
        amplitude.multiply(slope);
        sheet.interpolation.apply_transposed(amplitude, nodal);
        gain_row.into_iter().for_each(|row| gradient.add_to_row(row, &amplitude.dot(state)));
        state.multiply(slope);
        state.scale_lanes(self.gains.row(0));
        sheet.amplitude.add_slopes(channel / model.kernels.edges.len(), state, mixture);
    }

    pub fn pull_back(&mut self, gradient: &mut Block<T>) {
        let sheets = self.model.kernels.sheets.iter().zip(&mut self.images);
        sheets.for_each(|(sheet, image)| sheet.amplitude.pull_back(&mut image.mixture, gradient));
    }
}
