//! The marginal posterior of the scale and the noise, for the model linearised at its anchor.

use driftwell_param::{Layout, NOISE_SD, SCALE_SD};
use driftwell_sampler::Curvature;
use faer::{Col, ColRef, Mat};

use crate::Linearised;

/// The most that ln scale and ln noise move before the model is linearised afresh.
const REACH: [f64; 2] = [1.0, 3.0];

/// In coordinates x that the prior whitens, the likelihood is ℓ₀ + bᵀx − ½xᵀΛx with Λ diagonal. With the
/// prior's variance multiplied by ρ and the noise's precision by w, the logarithm of its integral is
/// w ℓ₀ + ½Σ w²b²/(wΛ + 1/ρ) − ½Σ ln(1 + ρwΛ) + (N/2) ln w.
pub(crate) struct Evidence<'a> {
    layout: &'a Layout,
    values: &'a [f64],
    observations: f64,
    /// The greatest likelihood at the anchor's prior, and b.
    level: f64,
    slopes: Col<f64>,
    /// The slope in ln scale that the extra parameters add, whose priors ρ widens though the scale does not.
    of_extras: f64,
}

pub(crate) struct Update {
    pub scale_factor: f64,
    pub noise_factor: f64,
    /// The posterior sd of the logarithm of each that is unknown.
    pub sds: Vec<f64>,
    /// Whether both moved by much less than that.
    pub settled: bool,
}

impl<'a> Evidence<'a> {
    pub fn new(model: &impl Linearised, layout: &'a Layout, curvature: &'a Curvature) -> Self {
        let (anchor, (means, scales)) = (model.anchor(), layout.conditional().prior());
        let (mut likelihood, mut gradient) = ([0.0], Mat::zeros(anchor.len(), 1));
        if layout.dimension() > layout.parameters() {
            model.evaluator(1).evaluate(
                ColRef::from_slice(anchor).as_mat(),
                &mut likelihood,
                Some(gradient.as_mut()),
            );
        }
        let (precision, values) = (layout.noise.powi(-2), &curvature.values);
        let x = curvature.directions.transpose()
            * Col::from_fn(anchor.len(), |k| (anchor[k] - means[k]) / scales[k]);
        let g = curvature.directions.transpose()
            * Col::from_fn(anchor.len(), |k| precision * gradient[(k, 0)] * scales[k]);
        let slopes = Col::from_fn(values.len(), |k| g[k] + values[k] * x[k]);
        // Completing the square about the anchor, and not about zero, keeps large terms from cancelling.
        let rise: f64 =
            (0..values.len()).map(|k| ((g[k] - x[k]).powi(2) / (1.0 + values[k]) - x[k] * x[k]) / 2.0).sum();
        let of_extra = |row: faer::RowRef<'_, f64>| {
            let terms = row.iter().zip(values).zip(slopes.iter());
            let (mean, shrinkage) = terms.fold((0.0, 0.0), |(mean, shrinkage), ((v, value), slope)| {
                (mean + v * slope / (1.0 + value), shrinkage + v * v * value / (1.0 + value))
            });
            mean * mean - shrinkage
        };
        Self {
            of_extras: curvature.directions.row_iter().skip(layout.modes()).map(of_extra).sum(),
            layout,
            values,
            observations: model.observations() as f64,
            level: precision * likelihood[0] + rise,
            slopes,
        }
    }

    /// At these changes of ln scale and ln noise.
    fn log_density(&self, [scale, noise]: [f64; 2]) -> f64 {
        let (w, both) = ((-2.0 * noise).exp(), (2.0 * (scale - noise)).exp());
        let (mut fit, mut volume) = (self.level, 0.0);
        for (value, slope) in self.values.iter().zip(self.slopes.iter()) {
            fit += slope * slope / 2.0 * (1.0 - 1.0 / both) / ((value + 1.0 / both) * (value + 1.0));
            volume += (both * value).ln_1p() / 2.0;
        }
        let of_scale = (self.layout.scale.ln() + scale) / SCALE_SD;
        let of_noise = self
            .layout
            .noise_guess
            .map_or(0.0, |guess| ((self.layout.noise / guess).ln() + noise) / NOISE_SD);
        w * fit.min(0.0)
            - volume
            - self.of_extras * scale
            - self.observations * noise
            - (of_scale * of_scale + of_noise * of_noise) / 2.0
    }

    pub fn maximise(&self) -> Update {
        let unknown: Vec<usize> = [self.layout.scale_index(), self.layout.noise_index()]
            .iter()
            .enumerate()
            .filter_map(|(axis, index)| index.map(|_| axis))
            .collect();
        let mut best = [0.0; 2];
        let along = |best: [f64; 2], axis: usize, value: f64| {
            self.log_density(std::array::from_fn(|k| if k == axis { value } else { best[k] }))
        };
        for &axis in unknown.iter().rev().cycle().take(8) {
            let (mut low, mut high) = (-REACH[axis], REACH[axis]);
            while high - low > 1e-5 {
                let [left, right] = [0.4, 0.6].map(|share| low + share * (high - low));
                (low, high) = if along(best, axis, left) < along(best, axis, right) {
                    (left, high)
                } else {
                    (low, right)
                };
            }
            best[axis] = low.midpoint(high);
        }
        let sds: Vec<_> = (unknown.iter())
            .map(|&axis| {
                let [below, at, above] = [-0.05, 0.0, 0.05].map(|step| along(best, axis, best[axis] + step));
                (0.05 / (2.0 * at - below - above).sqrt()).min([SCALE_SD, NOISE_SD][axis])
            })
            .collect();
        let settled = unknown.iter().zip(&sds).all(|(&axis, sd)| best[axis].abs() < 0.3 * sd);
        Update { scale_factor: best[0].exp(), noise_factor: best[1].exp(), sds, settled }
    }
}
