//! −∇·(a∇u) = s: steady flow through a porous medium, with the conductivity a unknown.

use crate::{Diffusion, Equation, Parts, Source};

impl Equation {
    /// The head u is observed. Boundary that has neither a head nor an inflow lets nothing through.
    pub fn darcy(heads: Parts, source: Source) -> Self {
        Self {
            diffusion: Diffusion::Coefficient,
            shares: vec![vec![1.0]],
            robin: 0.0,
            fixed: heads,
            sources: vec![source],
            absorbed: None,
        }
    }
}
