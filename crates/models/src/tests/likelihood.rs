//! The misfit and its derivatives, against models that are solved anew at each set of parameters.

use driftwell_param::{Extra, LEVEL_SD, Layout, Role};
use driftwell_sampler::{Target, evaluate};
use faer::Mat;
use rayon::prelude::*;

use super::*;
use crate::{Elliptic, Linearised, Posterior};

/// The derivative of the predictions, by central differences.
fn jacobian(model: &Elliptic) -> Mat<f64> {
    let moved = |k: usize, step: f64| {
        let mut parameters = model.anchor().to_vec();
        parameters[k] += step;
        model.anchored(&parameters).unwrap().predictions()
    };
    let columns: Vec<_> = (0..model.anchor().len()).map(|k| [moved(k, 1e-4), moved(k, -1e-4)]).collect();
    Mat::from_fn(model.observations(), columns.len(), |row, k| {
        (columns[k][0][row] - columns[k][1][row]) / 2e-4
    })
}

#[test]
fn predictions_are_those_of_the_forward_solver_with_everything_known() {
    for case in cases::all() {
        // A smooth latent field is interpolated from the nodes of these coarse meshes.
        let tolerance = if case.parameterisation.basis.is_piecewise() { 1e-12 } else { 1e-2 };
        let found = column(&case.model(&case.truth).predictions());
        assert_small(relative_error(&found, &column(case.values())), tolerance, case.name);
    }
}

#[test]
fn the_misfit_from_any_anchor_is_the_sum_over_the_observations() {
    for case in cases::all() {
        let parameters = case.scaled_truth(-1.5);
        let there = case.model(&parameters);
        let residuals = column(case.values()) - column(&there.predictions());
        let squares = residuals.transpose() * case.weighted(residuals.as_mat()).col(0);
        assert_small(there.squares() / squares - 1.0, 1e-12, case.name);
        for (solver, anchor) in SOLVERS.into_iter().flat_map(|solver| [1.0, 0.0].map(|share| (solver, share)))
        {
            let found =
                value_and_gradient(&case.solved_by(solver, &case.scaled_truth(anchor)), &parameters).0;
            assert_small(-2.0 * found / squares - 1.0, 3e-6, (case.name, solver, anchor));
        }
    }
}

#[test]
fn gradients_match_finite_differences_with_every_block_of_the_state() {
    for (case, solver) in cases::all().iter().flat_map(|case| SOLVERS.map(|solver| (case, solver))) {
        let modes = case.parameterisation.modes();
        let layout = Layout {
            spectrum: case.parameterisation.basis.spectrum(1.5).repeat(case.parameterisation.fields()),
            scale: 0.7,
            decentring: Some((0..modes).map(|k| k as f64 / modes as f64).collect()),
            extras: vec![
                Extra { role: Role::BoundaryMode, mean: 0.2, sd: LEVEL_SD };
                case.truth.len() - modes
            ],
            noise: 2.0,
            noise_guess: Some(1.5),
        };
        let (dimension, step) = (layout.dimension(), 1e-3);
        let posterior = Posterior::new(Arc::new(case.solved_by(solver, &case.zeros())), layout);
        let state = Mat::from_fn(dimension, 1, |k, _| 0.2 * (k as f64 + 0.5).cos());
        let mut gradient = state.clone();
        posterior.evaluator(1).evaluate(state.as_ref(), &mut [0.0], Some(gradient.as_mut()));
        let around = Mat::from_fn(dimension, 2 * dimension, |k, j| {
            state[(k, 0)] + if k == j / 2 { [step, -step][j % 2] } else { 0.0 }
        });
        let densities = evaluate(&posterior, around.as_ref());
        let differences =
            Mat::from_fn(dimension, 1, |k, _| (densities[2 * k] - densities[2 * k + 1]) / (2.0 * step));
        assert_small((&differences - &gradient).norm_l2() / gradient.norm_l2(), 2e-5, (case.name, solver));
    }
}

/// Each slope is measured against the greatest that its parameter could have, so that a weak one cannot hide.
#[test]
fn every_slope_from_any_anchor_is_the_jacobian_times_the_weighted_residuals() {
    for case in cases::all() {
        let parameters = case.scaled_truth(-1.0);
        let there = case.model(&parameters);
        let (jacobian, residuals) = (jacobian(&there), column(case.values()) - column(&there.predictions()));
        let weighted = case.weighted(jacobian.as_ref());
        let from_afar = SOLVERS.map(|solver| {
            (
                Some(solver),
                value_and_gradient(&case.solved_by(solver, &case.scaled_truth(0.5)), &parameters).1,
            )
        });
        for (solver, gradient) in from_afar.into_iter().chain([(None, column(&there.gradient()))]) {
            let errors = Col::from_fn(parameters.len(), |k| {
                let greatest = (weighted.col(k).transpose() * jacobian.col(k) * there.squares()).sqrt();
                (gradient[k] - weighted.col(k).transpose() * &residuals) / greatest
            });
            assert_small(errors.norm_l2(), 1e-5, (case.name, solver));
        }
    }
}

#[test]
fn the_curvature_is_the_square_of_the_jacobian() {
    for case in cases::all() {
        let (model, count) = (case.model(&case.scaled_truth(-0.5)), case.truth.len());
        let jacobian = jacobian(&model);
        let expected = jacobian.transpose() * case.weighted(jacobian.as_ref());
        let errors = model.curvature(Mat::identity(count, count).as_ref()) - &expected;
        let scaled =
            Mat::from_fn(count, count, |i, j| errors[(i, j)] / (expected[(i, i)] * expected[(j, j)]).sqrt());
        assert_small(scaled.norm_l2(), 1e-6, case.name);
    }
}

#[test]
fn prediction_changes_are_those_of_a_new_anchor_or_of_the_jacobian() {
    for case in cases::all() {
        let (model, count) = (case.model(&case.truth), case.truth.len());
        // More columns than a block has lanes.
        let steps = Mat::from_fn(count, 9, |k, j| 0.1 * ((k * (j + 1)) as f64).cos());
        let moved = Mat::from_fn(count, 9, |k, j| case.truth[k] + steps[(k, j)]);
        let [exact, linear] = [(&moved, false), (&steps, true)].map(|(columns, linearised)| {
            model.prediction_changes(columns.as_ref(), linearised).collect::<Vec<_>>()
        });
        let tangents = jacobian(&model) * &steps;
        for (j, (exact, linear)) in exact.into_iter().zip(linear).enumerate() {
            let there = model.anchored(moved.col_as_slice(j)).unwrap();
            let states = column(&there.predicted_states()) - column(&model.predicted_states());
            let signals = column(&there.predictions()) - column(&model.predictions());
            let errors = [
                relative_error(&column(&exact.states), &states),
                relative_error(&column(&exact.signals()), &signals),
                relative_error(&column(&linear.signals()), &tangents.col(j).to_owned()),
            ];
            assert_small(column(&errors).norm_l2(), 3e-6, (case.name, j));
        }
    }
}

#[test]
fn a_reweighted_model_is_the_one_built_with_that_noise() {
    let (independent, correlated) = (cases::darcy_unknown_heads(5), cases::darcy_correlated(5));
    let (anchor, parameters) = (correlated.zeros(), correlated.scaled_truth(0.5));
    let reweighted = independent.model(&anchor).reweighted(correlated.measurements.clone()).unwrap();
    assert_eq!(
        value_and_gradient(&reweighted, &parameters),
        value_and_gradient(&correlated.model(&anchor), &parameters)
    );
}

#[test]
fn an_overflow_fails_its_own_chain_alone() {
    let cases = [cases::schrodinger_square(5), cases::darcy_correlated(4), cases::photoacoustic_spectral(4)];
    for (case, solver) in cases.iter().flat_map(|case| SOLVERS.map(|solver| (case, solver))) {
        let (model, mut densities) = (case.solved_by(solver, &case.zeros()), [0.0; 3]);
        let parameters =
            Mat::from_fn(case.truth.len(), 3, |k, chain| [1.0, 1e4, f64::NAN][chain] * case.truth[k]);
        model.evaluator(3).evaluate(parameters.as_ref(), &mut densities, None);
        assert_eq!(densities[0], value_and_gradient(&model, &case.truth).0);
        assert!(
            !densities[1].is_finite() && !densities[2].is_finite(),
            "{}, {solver:?}: {densities:?}",
            case.name
        );
    }
}

#[test]
fn a_wide_posterior_gets_the_direct_solver_and_a_narrow_one_the_frozen_factor() {
    let case = cases::schrodinger_square(20);
    for (distance, solver) in [(1e-3, Solver::FrozenFactor), (1.5, Solver::Direct)] {
        let model = case.model(&case.truth).for_sampling(case.nearby(distance), |_| None, 0);
        assert_eq!(model.statistics(None, case.nearby(distance).as_ref(), 1e-9).solver, solver);
    }
}
