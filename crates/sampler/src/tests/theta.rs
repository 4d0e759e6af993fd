//! The ϑ-method in every setting, against dense algebra and known laws.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Col, Mat, Scale};

use super::gaussian::{banded, inverse};
use super::*;

const PRECONDITIONERS: [Preconditioner; 3] =
    [Preconditioner::None, Preconditioner::Prior, Preconditioner::Laplace];

fn proposals() -> Vec<Proposal> {
    let family = [0.0, 0.25, 0.5, 1.0].into_iter().flat_map(|implicitness| {
        [true, false].map(|uses_gradient| Proposal { implicitness, uses_gradient, ..Proposal::MALA })
    });
    family.chain([Proposal::RANDOM_WALK]).collect()
}

fn covariance(gaussian: &Gaussian) -> Mat<f64> {
    inverse(&gaussian.precision_times(Mat::identity(gaussian.dimension(), gaussian.dimension())))
}

/// The log density and its gradient.
fn at(target: &dyn Target, x: &Col<f64>) -> (f64, Col<f64>) {
    let (mut density, mut gradient) = ([0.0], Mat::zeros(x.nrows(), 1));
    target.evaluator(1).evaluate(x.as_mat(), &mut density, Some(gradient.as_mut()));
    (density[0], gradient.col(0).to_owned())
}

#[test]
fn the_acceptance_is_the_ratio_of_densities_and_of_the_published_formula() {
    const SIZE: usize = 5;
    let (step, identity) = (0.23, Mat::<f64>::identity(SIZE, SIZE));
    let band = |seed: u64, mean: f64| Gaussian::banded(vec![mean; SIZE], banded(SIZE, 2, seed).0).unwrap();
    let diagonal = Gaussian::diagonal(vec![0.0; SIZE], (1..=SIZE).map(|k| 2.0 / k as f64).collect());
    let low_rank =
        diagonal.moved_to(vec![0.2; SIZE]).corrected(Mat::full(SIZE, 1, 0.2f64.sqrt()).as_ref(), vec![0.3]);
    for (prior, laplace) in
        [(diagonal.clone(), reference(SIZE)), (diagonal, low_rank), (band(1, 0.0), band(2, 0.3))]
    {
        let target = Toy { prior: prior.clone(), ..Toy::skewed(SIZE, 1.0) };
        for (proposal, preconditioner) in
            proposals().into_iter().flat_map(|proposal| PRECONDITIONERS.map(|a| (proposal, a)))
        {
            let tuning = proposal.tuning(preconditioner, &prior, &laplace, step);
            let starts = Scale(0.5) * STREAMS.normals(SIZE, CHAINS, 77);
            let mut ensemble =
                Ensemble::new(&target, &tuning, STREAMS, &Chains::at(starts.as_ref(), &tuning));
            let reports = ensemble.advance(1, 1).reports;
            let proposed = tuning.reference.colour(ensemble.gather(|batch| &batch.proposal.points).as_ref());

            let gaussian = if preconditioner == Preconditioner::Laplace { &laplace } else { &prior };
            let a =
                if preconditioner == Preconditioner::None { identity.clone() } else { covariance(gaussian) };
            let q = Scale(f64::from(proposal.uses_reference)) * inverse(&covariance(gaussian));
            let (mean, theta) = (Col::from_fn(SIZE, |k| gaussian.mean[k]), proposal.implicitness);
            // Φ and β∇Φ, at a position less the reference's mean.
            let potential = |x: &Col<f64>| {
                let (density, gradient) = at(&target, &(x + &mean));
                (
                    -density - x.transpose() * &q * x / 2.0,
                    Scale(f64::from(proposal.uses_gradient)) * (-gradient - &q * x),
                )
            };
            let implicit = (&identity + Scale(theta * step) * &a * &q).partial_piv_lu().inverse();
            let precision = inverse(&(Scale(2.0 * step) * &implicit * &a * implicit.transpose()));
            let joint = |x: &Col<f64>, y: &Col<f64>| {
                let gap =
                    y - &implicit * (x - Scale(step) * &a * (Scale(1.0 - theta) * &q * x + potential(x).1));
                at(&target, &(x + &mean)).0 - gap.transpose() * &precision * &gap / 2.0
            };
            let rho = |x: &Col<f64>, y: &Col<f64>| {
                let ((phi, b), between) = (potential(x), Scale(theta) * y + Scale(1.0 - theta) * x);
                let of_step = 2.0 * ((&a * &q * between).transpose() * &b)
                    + (&a * &b).transpose() * &b
                    + (1.0 - 2.0 * theta) * ((&a * &q * x).transpose() * (&q * x));
                phi + (y - x).transpose() * &b / 2.0 + step / 4.0 * of_step
            };
            for (chain, report) in reports.iter().enumerate() {
                let (x, y) = (starts.col(chain) - &mean, proposed.col(chain) - &mean);
                for log_ratio in [joint(&y, &x) - joint(&x, &y), rho(&x, &y) - rho(&y, &x)] {
                    let expected = log_ratio.exp().min(1.0);
                    assert!(
                        (report.acceptance - expected).abs() <= 1e-8 * expected,
                        "{proposal:?} {preconditioner:?}"
                    );
                }
                assert!((report.step - step).abs() < 1e-15);
            }
        }
    }
}

/// Every setting, with its step scaled by `shrink` unless the Laplace approximation shapes it; and paths.
fn tunings(prior: &Gaussian, laplace: &Gaussian, shrink: f64) -> Vec<Tuning> {
    let mut tunings = vec![paths(laplace.clone())];
    for (index, proposal) in proposals().into_iter().enumerate() {
        for (other, preconditioner) in PRECONDITIONERS.into_iter().enumerate() {
            let step = if preconditioner == Preconditioner::Laplace { 0.7 } else { 0.7 * shrink };
            tunings.push(Proposal { blocks: 1 + (index + other) % 3, ..proposal }.tuning(
                preconditioner,
                prior,
                laplace,
                step,
            ));
        }
    }
    tunings
}

#[test]
fn adjusted_kernels_keep_a_skewed_law_at_large_steps() {
    let target = Toy::skewed(3, 1.0);
    for tuning in tunings(&target.prior, &reference(3), 0.5) {
        let found = error(&draw(&target, &tuning, 6000), skewed_moments());
        assert!(found < 4.0, "{:?}: {found}", tuning.kernel);
    }
}

#[test]
fn failed_proposals_are_rejected_so_that_a_truncated_normal_is_kept() {
    let (target, mean) =
        (Toy::new(1, |x, _| if (3.0..4.0).contains(&x[0]) { 0.0 } else { f64::NAN }), 3.260_454_285_59);
    for tuning in tunings(&target.prior, &Gaussian::diagonal(vec![3.3], vec![0.25]), 0.08) {
        let found =
            error(&draw_from(&target, &tuning, &[3.3], 4000), [mean, mean * mean + 0.049_277_793_777_4]);
        assert!(found < 4.0, "{:?}: {found}", tuning.kernel);
    }
}

#[test]
fn blocks_keep_a_banded_prior_that_ties_them_together() {
    let (band, precision) = banded(6, 2, 5);
    let target = Toy { prior: Gaussian::banded(vec![0.0; 6], band).unwrap(), ..Toy::new(6, |_, _| 0.0) };
    for proposal in [Proposal::PCN, Proposal { implicitness: 1.0, ..Proposal::MALA }] {
        let tuning = Proposal { blocks: 3, ..proposal }.tuning(
            Preconditioner::None,
            &target.prior,
            &target.prior,
            0.5,
        );
        assert!(
            error(&draw(&target, &tuning, 20_000), [0.0, inverse(&precision)[(0, 0)]]) < 4.0,
            "{proposal:?}"
        );
    }
}

#[test]
fn without_the_accept_step_a_gaussian_has_its_known_variance() {
    let (target, step) = (Toy::new(2, |_, _| 0.0), 0.6);
    for implicitness in [0.0, 0.5, 1.0] {
        let proposal = Proposal { implicitness, is_adjusted: false, ..Proposal::MALA };
        let tuning = proposal.tuning(Preconditioner::Prior, &target.prior, &target.prior, step);
        assert!(
            error(&draw(&target, &tuning, 10_000), [0.0, 1.0 / (1.0 + (implicitness - 0.5) * step)]) < 4.0,
            "{implicitness}"
        );
    }
}

#[test]
fn each_block_tunes_its_own_step() {
    // Only the first coordinate is informed, to an sd of 0.01.
    let target = Toy::new(2, |x, gradient| {
        gradient[0] = -1e4 * x[0];
        -5e3 * x[0] * x[0]
    });
    let method = Method::Theta(Proposal { blocks: 2, ..Proposal::PCN });
    let settings =
        Settings { preconditioner: Some(Preconditioner::Prior), ..Settings::new(method, CHAINS, STREAMS) };
    let warmed = warm_up(&target, &Gaussian::diagonal(vec![0.0; 2], vec![0.01, 1.0]), &settings).unwrap();
    let Kernel::Theta(kernel) = warmed.tuning.kernel else { panic!() };
    // A walk with proposals of 2.4 sds is accepted at 0.44.
    assert!((kernel.step / (0.024f64.powi(2) / 2.0) - 1.0).abs() < 0.3, "{kernel:?}");
    assert!((kernel.step * kernel.blocks[1].1 - 2.0).abs() < 0.1, "{kernel:?}");
}
