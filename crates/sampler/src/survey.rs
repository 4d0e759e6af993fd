//! A Gaussian approximation of a density that offers nothing but its gradient.
//!
//! Differences of gradients give only the axes. The width along each is measured on the density itself, so
//! it is positive at a saddle, a cusp or a wall too, and it is the Laplace approximation's for a Gaussian.

use faer::{Col, ColRef, Mat, MatRef, Side};

use crate::{Gaussian, Target, descend};

const DESCENTS: usize = 8;
const DESCENT_STEPS: usize = 200;
/// Falls of the log density that are large enough to measure and small enough to be local.
const TELLING_FALL: std::ops::Range<f64> = 0.2..1.5;
/// Each changes a width by a factor of at most 8.
const PROBES: usize = 60;
/// The step of a difference of gradients, in widths.
const DIFFERENCE: f64 = 1e-2;

/// Why a density has no approximation.
#[derive(Debug, thiserror::Error)]
pub enum Unsurveyable {
    /// At the start, or everywhere beside it.
    #[error("the log density or its gradient is not finite at the initial point, or right beside it")]
    NotFinite,
    /// Along some line.
    #[error(
        "the log density does not fall off in every direction, so it has no finite integral; add a prior"
    )]
    Improper,
}

/// Descends from `start`, and gives the approximation with the most mass on the way and the gradients taken.
/// That is the mode's, unless the mode is a narrow spike such as the neck of a funnel.
pub fn approximate(target: &dyn Target, start: &[f64]) -> Result<(Gaussian, u64), Unsurveyable> {
    let mut surveyor = Surveyor { target, gradients: 0 };
    let mut latest = surveyor.survey(ColRef::from_slice(start))?;
    let mut best = latest.clone();
    for _ in 0..DESCENTS {
        let descent = descend(target, &latest.gaussian, DESCENT_STEPS);
        surveyor.gradients += descent.gradients;
        if descent.density < latest.density + 1e-3 {
            break;
        }
        let Ok(next) = surveyor.survey(ColRef::from_slice(&descent.position)) else { break };
        latest = next;
        if latest.log_mass > best.log_mass {
            best = latest.clone();
        }
    }
    Ok((best.gaussian, surveyor.gradients))
}

#[derive(Clone)]
struct Survey {
    gaussian: Gaussian,
    density: f64,
    log_mass: f64,
}

/// The search for the width along one line.
#[derive(Clone, Copy)]
struct Width {
    value: f64,
    bracket: [f64; 2],
    /// The direction away from a wall that is within reach, or 0.
    inward: f64,
    settled: bool,
}

impl Width {
    /// Takes in how far the log density falls at `value` ahead and behind.
    fn update(&mut self, ahead: f64, behind: f64) {
        self.inward = f64::from(ahead.is_finite()) - f64::from(behind.is_finite());
        let fall = match (ahead.is_finite(), behind.is_finite()) {
            (true, true) => (ahead + behind) / 2.0,
            (true, false) => ahead.abs(),
            (false, true) => behind.abs(),
            (false, false) => f64::INFINITY,
        };
        let factor = (0.5 / fall.max(1e-9)).sqrt().clamp(0.125, 8.0);
        self.bracket[usize::from(factor < 1.0)] = self.value;
        let ([low, high], is_telling) = (self.bracket, TELLING_FALL.contains(&fall));
        self.settled = is_telling || high < 1.2 * low;
        self.value = if is_telling || low == 0.0 || high.is_infinite() {
            self.value * factor
        } else {
            (low * high).sqrt()
        };
    }
}

struct Surveyor<'a> {
    target: &'a dyn Target,
    gradients: u64,
}

impl Surveyor<'_> {
    fn evaluate(&mut self, points: MatRef<'_, f64>) -> (Vec<f64>, Mat<f64>) {
        let (dimension, count) = points.shape();
        let (mut densities, mut gradients) = (vec![0.0; count], Mat::zeros(dimension, count));
        self.target.evaluator(count).evaluate(points, &mut densities, Some(gradients.as_mut()));
        self.gradients += count as u64;
        (densities, gradients)
    }

    fn density(&mut self, point: ColRef<'_, f64>) -> Result<f64, Unsurveyable> {
        Some(self.evaluate(point.as_mat()).0[0])
            .filter(|density| density.is_finite())
            .ok_or(Unsurveyable::NotFinite)
    }

    /// The standard deviation along each column of `axes`, in units of that column.
    fn widths(&mut self, centre: ColRef<'_, f64>, axes: MatRef<'_, f64>) -> Result<Vec<Width>, Unsurveyable> {
        let level = self.density(centre)?;
        let mut widths = vec![
            Width { value: 1.0, bracket: [0.0, f64::INFINITY], inward: 0.0, settled: false };
            axes.ncols()
        ];
        for _ in 0..PROBES {
            let open: Vec<_> = (0..widths.len()).filter(|&axis| !widths[axis].settled).collect();
            if open.is_empty() {
                return Ok(widths);
            }
            let points = Mat::from_fn(centre.nrows(), 2 * open.len(), |k, probe| {
                let axis = open[probe / 2];
                centre[k] + [1.0, -1.0][probe % 2] * widths[axis].value * axes[(k, axis)]
            });
            for (axis, pair) in open.into_iter().zip(self.evaluate(points.as_ref()).0.chunks(2)) {
                widths[axis].update(level - pair[0], level - pair[1]);
            }
        }
        let is_flat = widths.iter().any(|width| !width.settled && width.bracket[1].is_infinite());
        Err(if is_flat { Unsurveyable::Improper } else { Unsurveyable::NotFinite })
    }

    fn survey(&mut self, point: ColRef<'_, f64>) -> Result<Survey, Unsurveyable> {
        let dimension = point.nrows();
        let identity = Mat::<f64>::identity(dimension, dimension);
        let (scales, density) = (self.widths(point, identity.as_ref())?, self.density(point)?);
        let inside = Col::from_fn(dimension, |k| point[k] + scales[k].inward * scales[k].value / 2.0);
        let (centre, height) =
            self.density(inside.as_ref()).map_or((point, density), |height| (inside.as_ref(), height));

        let beside = Mat::from_fn(dimension, 2 * dimension, |k, probe| {
            centre[k] + [1.0, -1.0][probe % 2] * DIFFERENCE * scales[k].value * identity[(k, probe / 2)]
        });
        let gradients = self.evaluate(beside.as_ref()).1;
        let bend = Mat::from_fn(dimension, dimension, |k, j| {
            scales[k].value * (gradients[(k, 2 * j)] - gradients[(k, 2 * j + 1)])
        });
        let eigen = (&bend + bend.transpose()).self_adjoint_eigen(Side::Lower).ok();
        let directions = eigen
            .as_ref()
            .map(|eigen| eigen.U())
            .filter(|axes| axes.is_all_finite())
            .unwrap_or(identity.as_ref());

        let axes = Mat::from_fn(dimension, dimension, |k, j| scales[k].value * directions[(k, j)]);
        let widths = self.widths(centre, axes.as_ref())?;
        let widest = widths.iter().map(|width| width.value).fold(0.0, f64::max);
        Ok(Survey {
            gaussian: Gaussian::diagonal(
                centre.iter().copied().collect(),
                scales.iter().map(|scale| scale.value * widest).collect(),
            )
            .corrected(directions, widths.iter().map(|width| (width.value / widest).powi(2)).collect()),
            density: height,
            log_mass: height + scales.iter().chain(&widths).map(|width| width.value.ln()).sum::<f64>(),
        })
    }
}
