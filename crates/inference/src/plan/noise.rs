//! The shape of the noise at which the Laplace evidence is greatest, by expectation–maximisation.
//!
//! The shape stays there while the chains run: moving it would take a factorisation at every step.

use driftwell_models::{Correlated, Elliptic, Measurements, NoiseShape, Unsolvable};
use driftwell_param::NOISE_SD;
use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Scale, Side};

use super::Fit;
use crate::setup::{Factor, NoiseSetting};

/// The prior sds of ln proportion, ln length and the log odds of the share.
const PRIOR_SDS: [f64; 3] = [2.5, 1.5, 2.5];
/// Half the span of a difference in those.
const SPAN: f64 = 0.02;
const NEWTON_STEPS: usize = 4;
/// The change of the logarithms of the rows' sds, or of the shape's parameters, that no longer matters.
const SETTLED: f64 = 0.02;

fn coordinates(shape: &NoiseShape) -> [f64; 3] {
    let Correlated { length, share } = shape.correlated.unwrap_or(Correlated { length: 1.0, share: 0.5 });
    [shape.proportion.ln(), length.ln(), (share / (1.0 - share)).ln()]
}

/// Successive improvements of the noise of a fit.
pub(super) struct NoiseSearch<'a> {
    setting: &'a NoiseSetting,
    /// The axes of [`coordinates`] that are unknown.
    axes: Vec<usize>,
    last_step: Option<Col<f64>>,
}

impl<'a> NoiseSearch<'a> {
    pub fn new(setting: &'a NoiseSetting) -> Self {
        Self { setting, axes: (0..3).filter(|&axis| setting.unknown[axis]).collect(), last_step: None }
    }

    fn moved(&self, shape: &NoiseShape, step: &Col<f64>) -> NoiseShape {
        let mut moved = *shape;
        for (&axis, step) in self.axes.iter().zip(step.iter()) {
            let value = (coordinates(shape)[axis] + step).exp();
            match (axis, &mut moved.correlated) {
                (1, Some(correlated)) => correlated.length = value,
                (2, Some(correlated)) => correlated.share = value / (1.0 + value),
                _ => moved.proportion = value,
            }
        }
        moved
    }

    /// The expected log density of the residuals and of the shape, and the common factor that goes with them.
    fn expectation(&self, measurements: &Measurements, residuals: &Mat<f64>) -> (f64, f64) {
        let (setting, squares, count) =
            (self.setting, measurements.squares(residuals.as_ref()), residuals.nrows() as f64);
        let factor = match setting.factor {
            Factor::Known => setting.sd,
            Factor::Beside(relative) => relative / measurements.shape.proportion,
            Factor::Sampled => (squares / count).sqrt(),
        };
        let terms = squares / (factor * factor) + measurements.log_determinant();
        // The field can pass for a longer correlation, so the data seldom rule one out, and the likeliest length
        // gives intervals that are too narrow. Weighting by the length gives about those of its whole posterior.
        let weight = if setting.unknown[1] { coordinates(&measurements.shape)[1] } else { 0.0 };
        (weight + self.log_prior(&measurements.shape, factor) - terms / 2.0 - count * factor.ln(), factor)
    }

    pub fn log_prior(&self, shape: &NoiseShape, factor: f64) -> f64 {
        let setting = self.setting;
        let surprise =
            if setting.factor == Factor::Sampled { (factor / setting.sd).ln() / NOISE_SD } else { 0.0 };
        let [at, centre] = [shape, &setting.shape].map(coordinates);
        let prior: f64 =
            self.axes.iter().map(|&axis| ((at[axis] - centre[axis]) / PRIOR_SDS[axis]).powi(2)).sum();
        -(prior + surprise * surprise) / 2.0
    }

    /// [`Self::expectation`] over a fit's Laplace approximation, after a step from its shape.
    fn expected<'b>(
        &'b self,
        fit: &'b Fit<Elliptic>,
        signal: &'b [f64],
    ) -> impl Fn(&Col<f64>) -> (f64, f64) + 'b {
        let (old, residuals) =
            (fit.model.measurements(), fit.residual_roots(signal, (2_000_000 / signal.len()).clamp(8, 32)));
        move |step| {
            old.perturbed(self.moved(&old.shape, step), signal)
                .map_or((f64::NAN, f64::NAN), |trial| self.expectation(&trial, &residuals))
        }
    }

    /// Shapes on either side of a fit's, along the line on which they move the noise most. The argument is in sds
    /// of the shape given the field. Each comes with the common factor that suits it.
    pub fn line<'b>(
        &'b self,
        fit: &'b Fit<Elliptic>,
        signal: &'b [f64],
    ) -> Option<impl Fn(f64) -> (NoiseShape, f64) + 'b> {
        if self.setting.factor != Factor::Sampled || self.axes.is_empty() {
            return None;
        }
        let (count, expected) = (self.axes.len(), self.expected(fit, signal));
        let curvature = ascend(count, |step| expected(step).0).1;
        let at = |axis: usize, span: f64| expected(&Col::from_fn(count, |k| span * f64::from(k == axis))).1;
        let slopes = Col::from_fn(count, |axis| (at(axis, SPAN) / at(axis, -SPAN)).ln() / (2.0 * SPAN));
        let line = curvature.llt(Side::Lower).ok()?.solve(&slopes);
        let sd = (line.transpose() * &slopes).sqrt();
        Some(move |reach: f64| {
            let step = Scale(reach / sd) * &line;
            (self.moved(&fit.model.measurements().shape, &step), expected(&step).1)
        })
    }

    /// Better weights and their common factor, unless the fit has them already.
    pub fn next(&mut self, fit: &Fit<Elliptic>) -> Result<Option<(Measurements, f64)>, Unsolvable> {
        let old = fit.model.measurements();
        if self.axes.is_empty() && old.shape.proportion == 0.0 {
            return Ok(None);
        }
        let signal = fit.model.predictions();
        let (mut shape, mut factor, mut distance) = (old.shape, fit.layout.noise, 0.0);
        let (last_step, mut remembered) = (self.last_step.take(), None);
        if !self.axes.is_empty() {
            let expected = self.expected(fit, &signal);
            let (mut step, curvature) = ascend(self.axes.len(), |step| expected(step).0);
            let inner = |a: &Col<f64>, b: &Col<f64>| a.transpose() * &curvature * b;
            distance = inner(&step, &step).sqrt().min(0.2 * step.norm_max() / SETTLED);
            // The steps shrink by the share of the information that the fit absorbs, so their sum can be foreseen.
            match last_step.map(|last| inner(&step, &last) / inner(&last, &last)) {
                Some(rate) if rate > 0.3 => {
                    step *= Scale((1.0 / (1.0 - rate).max(0.25)).min(1.0 / step.norm_max()).max(1.0))
                }
                _ => remembered = Some(step.clone()),
            }
            (shape, factor) = (self.moved(&old.shape, &step), expected(&step).1);
            log::debug!("the noise moves by {distance:.2} to {shape:?}, with the factor {factor:.4e}");
        }
        self.last_step = remembered;
        let new = old.reshaped(shape, &signal)?;
        let changes = (0..signal.len())
            .map(|row| (new.inverse_sd(row) / factor * fit.layout.noise / old.inverse_sd(row)).ln());
        let reweighting = if shape.proportion > 0.0 {
            (changes.map(|x| x * x).sum::<f64>() / signal.len() as f64).sqrt()
        } else {
            0.0
        };
        Ok((distance > 0.2 || reweighting > SETTLED).then_some((new, factor)))
    }
}

/// Damped Newton steps from zero, on differences. Gives where they end, and the curvature met last.
fn ascend(count: usize, height: impl Fn(&Col<f64>) -> f64) -> (Col<f64>, Mat<f64>) {
    let (mut at, mut curvature) = (Col::<f64>::zeros(count), Mat::identity(count, count));
    let mut level = height(&at);
    for _ in 0..NEWTON_STEPS {
        let beside = |axes: &[usize], span: f64| {
            height(&Col::from_fn(count, |k| at[k] + span * f64::from(axes.contains(&k))))
        };
        let sides: Vec<_> = (0..count).map(|k| [beside(&[k], SPAN), beside(&[k], -SPAN)]).collect();
        let slopes = Col::from_fn(count, |k| (sides[k][0] - sides[k][1]) / (2.0 * SPAN));
        let bend = |i: usize, j: usize| match i.cmp(&j) {
            std::cmp::Ordering::Less => 0.0,
            std::cmp::Ordering::Equal => 2.0 * level - sides[i][0] - sides[i][1],
            std::cmp::Ordering::Greater => sides[i][0] + sides[j][0] - level - beside(&[i, j], SPAN),
        };
        let bends =
            Some(Mat::from_fn(count, count, |i, j| bend(i, j) / (SPAN * SPAN))).filter(Mat::is_all_finite);
        let Some(eigen) = bends.and_then(|bends| bends.self_adjoint_eigen(Side::Lower).ok()) else { break };
        let power = |exponent: i32| {
            Mat::from_fn(count, count, |i, j| eigen.U()[(i, j)] * eigen.S()[j].abs().max(0.1).powi(exponent))
                * eigen.U().transpose()
        };
        let step = power(-1) * &slopes;
        curvature = power(1);
        let trials =
            [1.0, 0.3, 0.1].into_iter().map(|share| &at + Scale(share / step.norm_max().max(1.0)) * &step);
        let Some((better, higher)) =
            trials.map(|trial| (height(&trial), trial)).find(|trial| trial.0 > level)
        else {
            break;
        };
        let gain = better - level;
        (at, level) = (higher, better);
        if gain < 0.05 {
            break;
        }
    }
    (at, curvature)
}
