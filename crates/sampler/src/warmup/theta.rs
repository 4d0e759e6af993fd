//! Warm-up of the ϑ-method.

use super::step::{StepAdapter, cautious_acceptance};
use super::{Settings, Warmed, unadjusted};
use crate::{Chains, Ensemble, Gaussian, Kernel, Proposal, Target};

/// Trials that each move a step by a factor of two, until the acceptance rate has been on both sides.
const MOST_DOUBLINGS: usize = 60;
const ROUNDS: usize = 60;
/// pCN then draws the reference afresh, and a longer step only reflects the state.
const LONGEST_STEP: f64 = 2.0;

/// Tunes each block's step to the acceptance rate that is best in many dimensions. Without the accept step,
/// the steps then shrink until their bias is small.
pub(super) fn tune(
    target: &dyn Target,
    laplace: &Gaussian,
    starts: &Chains,
    proposal: Proposal,
    settings: &Settings<'_>,
) -> Warmed {
    let (preconditioner, dimension) = (settings.preconditioner.unwrap_or_default(), laplace.dimension());
    let mut tuning = proposal.tuning(preconditioner, target.prior(), laplace, settings.step.unwrap_or(1.0));
    let chains = Chains::at(laplace.colour(starts.points()).as_ref(), &tuning);
    let Kernel::Theta(mut kernel) = tuning.kernel.clone() else { unreachable!("it is a proposal's") };
    let mut ensemble = Ensemble::new(target, &tuning, settings.streams, &chains);
    let mut acceptance = |rows: &std::ops::Range<usize>, step: f64, steps: usize| {
        let mut trial = kernel.clone();
        (trial.step, trial.blocks, trial.is_adjusted) = (step, vec![(rows.clone(), 1.0)], true);
        ensemble.kernel = Kernel::Theta(trial);
        cautious_acceptance(&ensemble.advance(1, steps).reports)
    };
    let longest = if proposal.uses_reference { LONGEST_STEP } else { f64::INFINITY };
    let guess = laplace.least_variance(&tuning.reference) / dimension as f64;
    let mut adapters = Vec::new();
    for (rows, _) in &kernel.blocks {
        let wanted = if proposal.uses_gradient { 0.574 } else { 0.234 + 0.2 / rows.len() as f64 };
        let (mut step, mut was_short) = (guess.min(longest), None);
        for _ in (0..MOST_DOUBLINGS).filter(|_| settings.step.is_none()) {
            let is_short = acceptance(rows, step, 32usize.div_ceil(chains.count)) > wanted;
            if was_short.replace(is_short) == Some(!is_short) || (is_short && step == longest) {
                break;
            }
            step = (step * if is_short { 2.0 } else { 0.5 }).min(longest);
        }
        adapters.push((step, StepAdapter::new(step, wanted, longest)));
    }
    // A local chain forgets its start in a number of steps that grows with the dimension.
    for _ in 0..ROUNDS {
        for ((rows, _), (step, adapter)) in kernel.blocks.iter().zip(&mut adapters) {
            let trial = if settings.step.is_some() { kernel.step } else { *step };
            *step = adapter.update(acceptance(rows, trial, 2 + rows.len() / 3));
        }
    }
    if settings.step.is_none() {
        kernel.step = adapters.iter().map(|(_, adapter)| adapter.settled()).fold(f64::INFINITY, f64::min);
        (kernel.blocks.iter_mut().zip(&adapters))
            .for_each(|(block, (_, adapter))| block.1 = adapter.settled() / kernel.step);
        kernel.step /= if proposal.is_adjusted { 1.0 } else { 4.0 };
    }
    let (chains, shortest) = (ensemble.chains(), kernel.step / 64.0);
    tuning.kernel = Kernel::Theta(kernel);
    match proposal.is_adjusted {
        true => Warmed { tuning, chains, outside: None, bias: None },
        false => unadjusted::Run { target, tuning, chains, settings }.until_unbiased(shortest),
    }
}
