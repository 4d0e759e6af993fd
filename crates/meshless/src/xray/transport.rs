//! U′ + Ψ U = 0 along chords of the unit disk, and its adjoint. Ψ v = ψ × v for a field ψ of three components.
//!
//! Each step is the rotation by Magnus's vector of order four, Ω = −h (ψ₁ + ψ₂)/2 + (√3/12) h² ψ₂ × ψ₁, from the
//! field at two Gauss points. So U is a rotation at any step, and a field along one axis is integrated by Gauss's rule.

use std::f64::consts::TAU;

use driftwell_lanes::{Pack, vectorised};

use crate::expansion::Misfit;

pub(super) type Triple = [Pack; 3];

/// Where a ray enters the disk and where it leaves.
pub(super) type Chord = [[f64; 2]; 2];

const GAUSS: [f64; 2] = [0.211_324_865_405_187_1, 0.788_675_134_594_812_9];
/// √3/12
const TWIST: f64 = 0.144_337_567_297_406_43;

/// A field on the disk.
pub(super) trait Medium {
    fn at(&self, point: [f64; 2]) -> Triple;

    /// Whether it takes slopes.
    fn is_differentiated(&self) -> bool {
        false
    }

    /// The adjoint of `at`.
    fn add_slope(&mut self, _point: [f64; 2], _slope: Triple) {}
}

#[derive(Clone, Copy, Default)]
pub(super) struct Step {
    fields: [Triple; 2],
    turn: Triple,
    /// sin θ/θ, (1 − cos θ)/θ² and (θ − sin θ)/θ³ for θ = |Ω|.
    factors: [Pack; 3],
}

macro_rules! triple {
    (|$k:ident| $value:expr) => {
        [
            {
                let $k = 0;
                $value
            },
            {
                let $k = 1;
                $value
            },
            {
                let $k = 2;
                $value
            },
        ]
    };
}

#[inline(always)]
fn cross(a: Triple, b: Triple) -> Triple {
    triple!(|k| a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3])
}

#[inline(always)]
fn dot(a: Triple, b: Triple) -> Pack {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(super) fn length([from, to]: &Chord) -> f64 {
    (to[0] - from[0]).hypot(to[1] - from[1])
}

/// Gives the nine entries of U, row by row, for each chord up to the `longest`. A diameter has as many steps as
/// `steps` has room for.
pub(super) fn transport(
    chords: &[Chord],
    longest: f64,
    steps: &mut [Step],
    medium: &mut impl Medium,
    misfit: &mut Misfit<'_>,
) {
    vectorised(
        #[inline(always)]
        || {
            for (ray, chord @ [from, to]) in
                chords.iter().enumerate().filter(|(_, chord)| length(chord) <= longest)
            {
                let count = ((length(chord) / 2.0 * steps.len() as f64).ceil() as usize).min(steps.len());
                let (h, steps) = (length(chord) / count as f64, &mut steps[..count]);
                let point = |step: usize, node: usize| {
                    let share = (step as f64 + GAUSS[node]) / count as f64;
                    [from[0] + share * (to[0] - from[0]), from[1] + share * (to[1] - from[1])]
                };
                // U as a unit quaternion.
                let (mut real, mut axis) = (Pack::splat(1.0), [Pack::ZERO; 3]);
                for (index, step) in steps.iter_mut().enumerate() {
                    let fields @ [first, second] = [medium.at(point(index, 0)), medium.at(point(index, 1))];
                    let twist = cross(second, first);
                    let turn = triple!(|k| twist[k] * (TWIST * h * h) - (first[k] + second[k]) * (h / 2.0));
                    let angle = (dot(turn, turn) + 1e-30).map(f64::sqrt);
                    let (inverse, (sin, cos)) =
                        (Pack::splat(1.0) / angle, (angle * (0.5 / TAU)).sin_cos_of_turns());
                    let half = sin * inverse;
                    let sinc = half * cos * 2.0;
                    *step = Step {
                        fields,
                        turn,
                        factors: [sinc, half * half * 2.0, (-sinc + 1.0) * inverse * inverse],
                    };
                    let (own, across) = (triple!(|k| turn[k] * half), cross(turn, axis));
                    (real, axis) = (
                        cos * real - dot(own, axis),
                        triple!(|k| cos * axis[k] + real * own[k] + across[k] * half),
                    );
                }
                // The slope of the log-likelihood in a small rotation after the exit.
                let mut torque = [Pack::ZERO; 3];
                for column in 0..3 {
                    let unit = triple!(|k| Pack::splat(f64::from(k == column)));
                    let once = cross(axis, unit);
                    let twice = cross(axis, once);
                    let image = triple!(|k| unit[k] + (real * once[k] + twice[k]) * 2.0);
                    let pull = cross(image, triple!(|k| misfit.residual(9 * ray + 3 * k + column, image[k])));
                    torque = triple!(|k| torque[k] + pull[k]);
                }
                if !medium.is_differentiated() {
                    continue;
                }
                for (index, &Step { fields: [first, second], turn, factors: [a, b, c] }) in
                    steps.iter().enumerate().rev()
                {
                    let once = cross(turn, torque);
                    let twice = cross(turn, once);
                    let slope = triple!(|k| torque[k] - b * once[k] + c * twice[k]);
                    torque = triple!(|k| torque[k] - a * once[k] + b * twice[k]);
                    for (node, twist) in [(0, cross(slope, second)), (1, cross(first, slope))] {
                        medium.add_slope(
                            point(index, node),
                            triple!(|k| twist[k] * (TWIST * h * h) - slope[k] * (h / 2.0)),
                        );
                    }
                }
            }
        },
    );
}
