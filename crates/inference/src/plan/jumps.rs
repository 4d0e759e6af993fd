//! Whether the data call for jumps between a mesh's regions, which smooth modes would blur.

use driftwell_diagnostics::LEVEL;
use driftwell_models::{Elliptic, Linearised};
use driftwell_param::{Layout, Parameterisation};

use super::Fit;
use crate::Check;
use crate::error::Result;
use crate::setup::Zones;

/// A fit's model and layout with jumps too, all at zero.
pub(super) fn with_jumps(fit: &Fit<Elliptic>, zones: &Zones) -> Result<(Elliptic, Layout)> {
    let old = fit.model.parameterisation();
    let (first, mut anchor, mut layout) = (old.first_jump(), fit.model.anchor().to_vec(), fit.layout.clone());
    anchor.splice(first..first, zones.jumps.iter().map(|jump| jump.mean));
    layout.extras.splice(first - old.modes()..first - old.modes(), zones.jumps.iter().cloned());
    let parameterisation = Parameterisation { zones: Some(zones.pieces.clone()), ..old.clone() };
    Ok((fit.model.reparameterised(parameterisation, &anchor)?, layout))
}

/// The logarithm of the odds that the data give to jumps: to all of them, or to the one that is clearest, since
/// the evidence charges for each that is not needed.
pub(super) fn log_odds(smooth: &Fit<Elliptic>, jumping: &Fit<Elliptic>) -> f64 {
    let (parameterisation, ratios) = (jumping.model.parameterisation(), jumping.laplace.variance_ratios());
    let jumps = parameterisation.first_jump()..parameterisation.dimension();
    // The ratio of the prior's density at no jump to the posterior's.
    let of_one = |k: usize| {
        ((jumping.model.anchor()[k] / jumping.laplace.scales[k]).powi(2) / ratios[k] + ratios[k].ln()) / 2.0
    };
    let clearest = jumps.clone().map(of_one).fold(f64::MIN, f64::max) - (jumps.len() as f64).ln();
    clearest.max(jumping.log_evidence() - smooth.log_evidence())
}

/// For a prior without jumps. Were it true, odds over 1/p would arise with a chance under p.
pub(super) fn jumps_check(smooth: &Fit<Elliptic>, jumping: &Fit<Elliptic>, name: &str) -> Check {
    let gain = jumping.log_evidence() - smooth.log_evidence();
    let passed = gain < -LEVEL.ln();
    let verb = if passed { "do not show" } else { "show" };
    let finding =
        format!("the data {verb} that {name} jumps between the mesh's regions ({gain:.1} nats of evidence)");
    let advice = "Smooth modes blur a jump, and understate its size by many sds. Set prior.jumps = true.";
    Check::new("jumps", passed, gain, finding, advice)
}
