//! Light in the diffusion approximation, observed as the energy that it leaves, with the absorption unknown.

use std::f64::consts::FRAC_PI_2;

use driftwell_param::Function;

use crate::{Absorbed, Diffusion, Equation, Parts, Source};

/// What is known of the medium. All is per unit of the domain's length.
pub struct Optics {
    /// The reduced scattering at each wavelength.
    pub scattering: Vec<Function>,
    /// At each wavelength, the absorption for one unit of each field.
    pub extinction: Vec<Vec<f64>>,
    /// A.
    pub reflection: f64,
    /// b, for a slice that loses light out of its plane.
    pub out_of_plane: f64,
}

impl Equation {
    /// −∇·(κ∇φ) + (μ + κb²) φ = 0 with φ + 2Aκ ∂φ/∂n = q, for each light q.
    pub fn photoacoustic(optics: Optics, lights: Vec<Parts>, signal: Absorbed) -> Self {
        Self {
            diffusion: Diffusion::Optical {
                scattering: optics.scattering,
                loss: optics.out_of_plane.powi(2),
            },
            shares: optics.extinction,
            robin: 0.5 / optics.reflection,
            fixed: Parts::default(),
            sources: lights.into_iter().map(|inflow| Source { inflow, ..Source::default() }).collect(),
            absorbed: Some(signal),
        }
    }
}

/// A = (1 + 3∫R cos²θ sin θ dθ)/(1 − 2∫R cos θ sin θ dθ), where R is Fresnel's reflectance of unpolarised
/// light that meets the boundary from a medium of this relative refractive index, which is at least 1.
pub fn reflection(index: f64) -> f64 {
    const STEPS: usize = 2000;
    // Over the angle outside, the transmittance is smooth and ends where the reflection becomes total.
    let (mut fluence, mut current, step) = (0.0, 0.0, FRAC_PI_2 / STEPS as f64);
    for (sine, outside) in (0..STEPS).map(|at| ((at as f64 + 0.5) * step).sin_cos()) {
        let inside = (1.0 - (sine / index).powi(2)).sqrt();
        let amplitude = |a: f64, b: f64| (index * a - b) / (index * a + b);
        let reflectance = amplitude(inside, outside).powi(2).midpoint(amplitude(outside, inside).powi(2));
        let transmitted = (1.0 - reflectance) * sine * outside / (index * index) * step;
        (fluence, current) = (fluence + 2.0 * transmitted, current + 3.0 * inside * transmitted);
    }
    (2.0 - current) / fluence
}
