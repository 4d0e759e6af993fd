//! Warm-up of the ϑ-method.

use super::step::{StepAdapter, cautious_acceptance};
use super::{Settings, Warmed, unadjusted};
use crate::{Chains, Ensemble, Gaussian, Kernel, Preconditioner, Proposal, Target};

/// Trials that each move a step by a factor of two, until the acceptance rate has been on both sides.
const MOST_DOUBLINGS: usize = 60;
const PASSES: usize = 3;
const ROUNDS: usize = 24;
/// The dimension beyond which a proposal that keeps the Gaussian needs no longer to forget its start.
const MOST_FELT: usize = 150;
/// pCN then draws the reference afresh, and a longer step only reflects the state.
const LONGEST_STEP: f64 = 2.0;

/// The rate that is best for a walk or a Langevin step. Proposals that only lean towards the reference need a
/// higher one, or they stick where the posterior's tails are heavier than its.
fn wanted_acceptance(proposal: Proposal, dimension: usize) -> f64 {
    match proposal {
        Proposal { uses_gradient: true, .. } => 0.574,
        Proposal { uses_reference: true, .. } => 0.44,
        _ => 0.234 + 0.2 / dimension as f64,
    }
}

/// Tunes each block's step to an acceptance rate. Without the accept step,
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
    let mut steps =
        vec![if settings.step.is_some() { kernel.step } else { guess.min(longest) }; kernel.blocks.len()];
    let is_local =
        preconditioner == Preconditioner::None || (proposal.implicitness != 0.5 && !proposal.uses_reference);
    let felt = if is_local { dimension } else { MOST_FELT };
    // The scattered starts accept steps that the bulk would not, so the search is made again once they are forgotten.
    for pass in 0..PASSES {
        // Far out, the user's own step might never be accepted.
        let caution = if settings.step.is_some() && pass == 0 { 0.1 } else { 1.0 };
        let mut adapters = Vec::new();
        for ((rows, _), step) in kernel.blocks.iter().zip(&mut steps) {
            let (wanted, mut was_short) = (wanted_acceptance(proposal, rows.len()), None);
            for _ in (0..MOST_DOUBLINGS).filter(|_| settings.step.is_none()) {
                let is_short = acceptance(rows, *step, 64usize.div_ceil(chains.count)) > wanted;
                if was_short.replace(is_short) == Some(!is_short) || (is_short && *step == longest) {
                    break;
                }
                *step = (*step * if is_short { 2.0 } else { 0.5 }).min(longest);
            }
            adapters.push(StepAdapter::new(*step, wanted, longest));
        }
        // A local chain forgets its start in a number of steps that grows with the dimension.
        for round in 1..=ROUNDS {
            for (((rows, _), step), adapter) in kernel.blocks.iter().zip(&mut steps).zip(&mut adapters) {
                let next = adapter.update(acceptance(rows, caution * *step, 2 + rows.len().min(felt) / 3));
                if settings.step.is_none() {
                    *step = if round == ROUNDS { adapter.settled() } else { next };
                }
            }
        }
    }
    if settings.step.is_none() {
        kernel.step = steps.iter().copied().fold(f64::INFINITY, f64::min);
        kernel.blocks.iter_mut().zip(steps).for_each(|(block, step)| block.1 = step / kernel.step);
        kernel.step /= if proposal.is_adjusted { 1.0 } else { 4.0 };
    }
    let (chains, shortest) = (ensemble.chains(), kernel.step / 64.0);
    tuning.kernel = Kernel::Theta(kernel);
    match proposal.is_adjusted {
        true => Warmed { tuning, chains, outside: None, bias: None },
        false => unadjusted::Run { target, tuning, chains, settings }.until_unbiased(shortest),
    }
}
