//! Jumps between a mesh's regions, which smooth modes would blur.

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
