//! The conditions of the polynomial-time theory, measured on the problem at hand.

use driftwell_sampler::{Bias, Chains, Gaussian, Proxy, Target, Warmed, curvature_range};

use crate::Check;

/// Enough for the ends of a spectrum to two digits.
const LANCZOS_STEPS: usize = 16;

/// The curvature where the chains stand, and what warm-up saw of the proxy and of the step's bias.
pub(super) fn theory_checks(
    target: &dyn Target,
    laplace: &Gaussian,
    warmed: &Warmed,
    chains: &Chains,
) -> Vec<Check> {
    let positions = chains.positions(&warmed.tuning);
    let [least, greatest] = curvature_range(
        warmed.tuning.steering(target),
        laplace,
        positions.subcols(0, chains.count.min(16)),
        LANCZOS_STEPS,
    );
    let seen = if least > 0.0 { "log-concave there" } else { "not log-concave" };
    let finding = format!(
        "at draws, the curvature is {least:.2} to {greatest:.1} times the mode's: the posterior is {seen}"
    );
    let advice = "The theory's bound on the mixing time does not cover this posterior. The other checks do not rely on it.";
    let mut checks = vec![Check::new("curvature", least > 0.0, least, finding, advice).advisory()];
    match (warmed.bias, warmed.outside) {
        (Some(bias), _) => checks.push(Check::new(
            "step_bias",
            bias.is_small(),
            bias.mean,
            format!(
                "at step {}, the means are biased by {:.3} sd and the sds by {:.1}%, beyond a measuring error of {:.3}; the limits are {} and {}%",
                crate::number(warmed.tuning.step(), 3),
                bias.mean,
                100.0 * bias.sd,
                2.0 * bias.error,
                Bias::MEAN_LIMIT,
                100.0 * Bias::SD_LIMIT
            ),
            "The step biases the result. Leave out sampler.step or lower it, or use sampler.method = \"auto\", which has no bias.",
        )),
        (None, Some(outside)) => {
            let finding = format!("warm-up spent {:.1}% of its Langevin steps outside the proxy's ball; the draws do not use the proxy", 100.0 * outside);
            checks.push(Check::new("warm_up_proxy", outside <= Proxy::OUTSIDE_LIMIT, outside, finding, "").advisory());
        }
        (None, None) => {}
    }
    checks
}
