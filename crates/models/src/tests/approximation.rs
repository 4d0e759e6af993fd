//! Coarser and finer meshes, against the likelihood on them or on the model's own.

use super::cases::{self, Case};
use super::*;
use crate::{Coarse, Linearised};

const BUILDERS: [fn(usize) -> Case; 6] = [
    cases::darcy_known_heads,
    cases::darcy_unknown_heads,
    cases::darcy_correlated,
    cases::photoacoustic_plain,
    cases::photoacoustic_spectral,
    cases::photoacoustic_blocks,
];

/// The relative errors of the approximation on `space` in what is not linear, of the misfit or its gradient,
/// at two distances from the anchor. Nothing if there is no approximation.
fn errors(case: &Case, space: Arc<Space>) -> Option<[f64; 2]> {
    let rungs = move |_| Some(Coarse { space: (*space).clone(), lumped: false });
    let model = case.model(&case.truth).for_sampling(case.nearby(0.1), rungs, usize::MAX);
    let (cheap, (level, tilt)) = (model.approximation(0)?, value_and_gradient(&model, &case.truth));
    let (value, gradient) = value_and_gradient(&*cheap, &case.truth);
    assert_small((value / level - 1.0).hypot(relative_error(&gradient, &tilt)), 1e-3, case.name);
    Some([0.02, 0.2].map(|distance| {
        let parameters = case.nearby(distance);
        let linear = level + tilt.transpose() * (parameters.col(0) - column(&case.truth));
        let [(exact, slope), (value, gradient)] = [&model, &*cheap].map(|likelihood| {
            let (value, gradient) = value_and_gradient(likelihood, parameters.col_as_slice(0));
            (value - linear, gradient - &tilt)
        });
        (value / exact - 1.0).hypot(relative_error(&gradient, &slope))
    }))
}

#[test]
fn an_approximation_is_right_to_second_order_at_the_anchor() {
    let case = cases::schrodinger_square(16);
    for (order, tensor, lumped) in [(2, true, true), (1, false, true), (2, false, false)] {
        let rungs = move |_| {
            Some(Coarse {
                space: Space::new(Arc::new(unit_box(2).mesh(10 / order, tensor).unwrap()), order),
                lumped,
            })
        };
        let model = case.model(&case.truth).for_sampling(case.nearby(0.1), rungs, 8);
        let cheap = model.approximation(0).unwrap();
        assert!(cheap.cost().gradient < model.cost().gradient / 5.0);
        let errors = [0.02, 0.2].map(|distance| {
            let parameters = case.nearby(distance);
            let [(exact, slope), (value, gradient)] = [&model, &*cheap]
                .map(|likelihood| value_and_gradient(likelihood, parameters.col_as_slice(0)));
            (value / exact - 1.0).abs().max((gradient - &slope).norm_l2() / slope.norm_l2())
        });
        assert!(errors[0] < 3e-3 && errors[1] < 3e-2, "{order} {lumped}: {errors:?}");
    }
}

#[test]
fn single_precision_on_the_same_mesh_changes_little() {
    for case in cases::all().into_iter().map(Case::disturbed) {
        let found = errors(&case, case.space.clone());
        let is_correlated_image =
            case.equation.absorbed.is_some() && case.measurements.shape.correlated.is_some();
        assert_eq!(found.is_none(), is_correlated_image, "{}", case.name);
        found.into_iter().flatten().for_each(|error| assert_small(error, 3e-3, case.name));
    }
}

#[test]
fn a_coarse_mesh_approximates_flow_and_light() {
    for build in BUILDERS {
        let case = build(20).disturbed();
        let [[_, coarser], [near, far]] = [4, 10].map(|cells| errors(&case, build(cells).space).unwrap());
        assert_small(far / coarser, 4.0 / 10.0, case.name);
        assert_small(near, 1e-2, case.name);
        assert_small(far, 3e-2, case.name);
    }
}

#[test]
fn multigrid_gives_the_gradient_of_a_direct_solve_on_the_finer_mesh() {
    let cases = [cases::schrodinger_square(5)].into_iter().chain(BUILDERS.map(|build| build(6)));
    for case in cases {
        let finer = Arc::new(Space::new(Arc::new(case.space.mesh().refined()), 2));
        let coarse = case.model(&case.zeros());
        let fine = Case { space: finer.clone(), ..case.clone() }.model(coarse.anchor());
        let expected =
            value_and_gradient(&fine, coarse.anchor()).1 - value_and_gradient(&coarse, coarse.anchor()).1;
        let found = column(&coarse.gradient_change(finer).unwrap());
        assert_small(relative_error(&found, &expected), 2e-3, case.name);
    }
}
