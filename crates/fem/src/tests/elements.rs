//! Shape functions, quadrature and assembly.

use proptest::prelude::*;

use super::*;
use crate::point::dot;
use crate::{Element, MAX_NODES, Matrix, Rule, submatrix};

fn elements() -> impl Iterator<Item = Element> {
    KINDS.into_iter().flat_map(|kind| [1, 2].map(|order| Element::new(kind, order)))
}

#[test]
fn each_shape_function_is_one_at_its_own_node_only() {
    for element in elements() {
        let count = element.node_count();
        for (index, value) in element.value_table(element.nodes()).into_iter().enumerate() {
            assert_eq!(value, f64::from(index / count == index % count));
        }
        for (node, &part) in element.nodes().iter().zip(element.kind().node_parts()) {
            assert_eq!(*node, element.kind().centre(part));
        }
    }
}

proptest! {
    #![proptest_config(seeded(32))]
    #[test]
    fn gradients_match_central_differences(at in [0.0..1.0, 0.0..1.0, 0.0..1.0f64]) {
        for element in elements() {
            let dimension = element.kind().dimension();
            let at: Point = std::array::from_fn(|axis| if axis < dimension { at[axis] } else { 0.0 });
            let mut gradients = [[0.0; 3]; MAX_NODES];
            element.gradients(&at, &mut gradients);
            for axis in 0..dimension {
                let [behind, ahead] = [-0.5, 0.5].map(|step| {
                    let mut moved = at;
                    moved[axis] += step;
                    element.value_table(&[moved])
                });
                for node in 0..element.node_count() {
                    assert_close(gradients[node][axis], ahead[node] - behind[node], 1e-12);
                }
            }
        }
    }
}

#[test]
fn rules_integrate_monomials_exactly() {
    let factorial = |n: i32| (1..=n).map(f64::from).product::<f64>();
    for element in elements() {
        let (kind, order) = (element.kind(), element.order() as i32);
        assert!(Rule::gauss(element).weights.iter().all(|&weight| weight > 0.0));
        for (rule, degree) in [(Rule::gauss(element), 2 * order), (Rule::nodal(element), order)] {
            for code in 0..(degree + 1).pow(kind.dimension() as u32) {
                let powers = [0, 1, 2].map(|axis| code / (degree + 1).pow(axis) % (degree + 1));
                let total: i32 = powers.iter().sum();
                let exact = match kind.is_simplex() {
                    true if total > degree => continue,
                    true => {
                        powers.map(factorial).iter().product::<f64>()
                            / factorial(total + kind.dimension() as i32)
                    }
                    false => powers.iter().map(|&power| 1.0 / f64::from(power + 1)).product(),
                };
                let monomial = |at: &Point| (0..3).map(|axis| at[axis].powi(powers[axis])).product::<f64>();
                assert_close(
                    rule.points.iter().zip(&rule.weights).map(|(at, w)| w * monomial(at)).sum(),
                    exact,
                    1e-15,
                );
            }
        }
    }
}

fn form(matrix: &Matrix, nodal: &[f64]) -> f64 {
    matrix.iter().map(|(value, (i, j))| value * nodal[i as usize] * nodal[j as usize]).sum()
}

#[test]
fn matrices_share_a_pattern_and_integrate_exactly() {
    for element in elements() {
        let space = space(unit_box(element.kind(), 2), element.order());
        let rule = Rule::gauss(element);
        let (quadrature, points) = (space.quadrature(&rule), space.quadrature_points(&rule));
        let (stiffness, mass) = (space.stiffness(&rule), space.mass(&quadrature, |point| points[point][0]));
        assert_eq!(
            (stiffness.indices(), mass.indices()),
            (&space.pattern().columns[..], &space.pattern().columns[..])
        );
        assert_eq!(stiffness.transpose_view().to_csr(), stiffness);
        let linear: Vec<f64> = space.points().iter().map(|point| dot(point, &[1.0, 2.0, 3.0])).collect();
        assert_close(form(&stiffness, &linear), [1.0, 5.0, 14.0][element.kind().dimension() - 1], 1e-11);
        assert_close(form(&mass, &vec![1.0; space.node_count()]), 0.5, 1e-13);

        let keep: Vec<u32> = (0..space.node_count() as u32).step_by(2).collect();
        let small = submatrix(&mass, &keep);
        for (i, j) in (0..keep.len()).flat_map(|i| (0..keep.len()).map(move |j| (i, j))) {
            assert_eq!(small.get(i, j), mass.get(2 * i, 2 * j));
        }
    }
}
