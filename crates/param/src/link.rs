//! The maps from the latent field to a positive coefficient.

use std::f64::consts::LN_2;

use driftwell_lanes::{Block, Real};

/// A positive, increasing function that is 1 at zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// eˣ
    Exp,
    /// ln(1 + eˣ)/ln 2
    Softplus,
}

impl Link {
    /// The name that files use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Exp => "exp",
            Self::Softplus => "softplus",
        }
    }

    /// The value at x.
    pub fn value(self, x: f64) -> f64 {
        match self {
            Self::Exp => x.exp(),
            Self::Softplus => (x.max(0.0) + (-x.abs()).exp().ln_1p()) / LN_2,
        }
    }

    /// The derivative at x.
    pub fn slope(self, x: f64) -> f64 {
        match self {
            Self::Exp => x.exp(),
            Self::Softplus => 1.0 / ((1.0 + (-x).exp()) * LN_2),
        }
    }

    /// The x at which the link has this value.
    pub fn inverse(self, value: f64) -> f64 {
        match self {
            Self::Exp => value.ln(),
            Self::Softplus => value * LN_2 + (-(-value * LN_2).exp_m1()).ln(),
        }
    }

    /// Replaces the latent field by its values, and gives their derivatives.
    pub(crate) fn apply<T: Real>(self, field: &mut Block<T>, slopes: &mut Block<T>) {
        match self {
            Self::Exp => {
                field.exp();
                slopes.assign(field);
            }
            Self::Softplus => {
                slopes.assign(field);
                field.softplus();
                slopes.softplus_slope(field);
            }
        }
    }
}
