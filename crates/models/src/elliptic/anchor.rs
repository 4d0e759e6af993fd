//! A solution in the form from which lanes find changes.

use std::sync::Arc;

use driftwell_lanes::{Linear, Real, SharedFactor};

use super::{Solution, converted};
use crate::sparse::magnitude;

/// Everything at the reference parameters that does not depend on the data.
pub(crate) struct Anchor<T> {
    pub parameters: Vec<f64>,
    pub negated_parameters: Vec<T>,
    /// States are held in this unit, so that single precision can hold them whatever the user's is.
    pub unit: f64,
    pub operators: Vec<Operator<T>>,
    /// −u* of each channel.
    pub negated_states: Vec<Vec<T>>,
    /// For each source with an unknown boundary, the derivative of its values in the sum of its modes.
    pub edge_slopes: Vec<Vec<T>>,
    /// With unknown fixed values: for each of their sites, its row of −A*.
    pub negated_coupling: Option<Linear<T>>,
}

pub(crate) struct Operator<T> {
    pub factor: Arc<SharedFactor<T>>,
    pub negated_coefficient: Vec<T>,
    /// μ* + μs′, and −1/(3(μ* + μs′)), if κ follows from those.
    pub transport: [Vec<T>; 2],
}

impl<T: Real> Anchor<T> {
    /// `precise` gives a factor in this precision.
    pub fn new(
        solution: &Solution,
        parameters: &[f64],
        precise: impl Fn(&Arc<SharedFactor<f64>>) -> Arc<SharedFactor<T>>,
    ) -> Self {
        let (scheme, unit) = (&solution.scheme, magnitude(solution.states.iter().flatten()));
        let (unknowns, own) =
            (&scheme.ordered().1, &parameters[parameters.len() - scheme.equation.parameters()..]);
        let operator = |(index, coefficient): (usize, &Vec<f64>)| {
            let scattering = scheme.scattering.get(index).into_iter().flatten();
            let transport: Vec<_> =
                scattering.zip(coefficient).map(|(scattering, absorption)| scattering + absorption).collect();
            let inverse: Vec<_> = transport.iter().map(|transport| transport.recip()).collect();
            Operator {
                factor: precise(&solution.solvers[index].coarsest),
                negated_coefficient: converted(coefficient, -1.0),
                transport: [converted(&transport, 1.0), converted(&inverse, -1.0 / 3.0)],
            }
        };
        let negated_state = |state: &Vec<f64>| {
            // Without a reaction no change of the operator sees a constant, and heads may be far from zero.
            let level =
                if scheme.has_reaction() { 0.0 } else { state.iter().sum::<f64>() / state.len() as f64 };
            converted(
                &unknowns.arrange(state).iter().map(|value| level - value).collect::<Vec<_>>(),
                unit.recip(),
            )
        };
        let edges = || scheme.drives.iter().map(|drive| drive.edge.as_ref());
        let edge_slopes = edges().map(|edge| match edge {
            Some(edge) if edge.is_fixed => vec![T::from_f64(unit.recip()); edge.modes.nrows()],
            Some(edge) => converted(&edge.values(own), unit.recip()),
            None => Vec::new(),
        });
        let negated_coupling = edges().flatten().find(|edge| edge.is_fixed).map(|edge| {
            let rows = &edge.to_nodes * &scheme.operator(0, &solution.coefficients[0]);
            Linear::sparse(&unknowns.columns_of(&rows.map(|entry| -entry), unknowns.nodes.len()))
        });
        Self {
            parameters: parameters.to_vec(),
            negated_parameters: converted(parameters, -1.0),
            unit,
            operators: solution.coefficients.iter().enumerate().map(operator).collect(),
            negated_states: solution.states.iter().map(negated_state).collect(),
            edge_slopes: edge_slopes.collect(),
            negated_coupling,
        }
    }
}
