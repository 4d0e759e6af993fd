//! The state of every channel for one coefficient, with the means to solve its operators again.

use std::sync::Arc;

use driftwell_lanes::SharedFactor;

use super::multigrid::Multigrid;
use super::sampling::locate;
use super::unknowns::Unknowns;
use super::{Scheme, Unsolvable};
use crate::sparse::{difference, product};

pub(crate) struct Solution {
    pub scheme: Arc<Scheme>,
    /// Each operator's coefficient at the scheme's points.
    pub coefficients: Vec<Vec<f64>>,
    /// Each channel's state at every node.
    pub states: Vec<Vec<f64>>,
    pub solvers: Vec<Multigrid>,
}

impl Solution {
    /// Solves by Cholesky factors, at the equation's `own` parameters.
    pub fn new(scheme: Arc<Scheme>, coefficients: Vec<Vec<f64>>, own: &[f64]) -> Result<Self, Unsolvable> {
        Self::solve(scheme, coefficients, own, None)
    }

    /// Solves on a finer scheme, by multigrid over this one and those below it.
    pub fn refined(
        &self,
        scheme: Arc<Scheme>,
        coefficients: Vec<Vec<f64>>,
        own: &[f64],
    ) -> Result<Self, Unsolvable> {
        Self::solve(scheme, coefficients, own, Some(self))
    }

    fn solve(
        scheme: Arc<Scheme>,
        coefficients: Vec<Vec<f64>>,
        own: &[f64],
        below: Option<&Self>,
    ) -> Result<Self, Unsolvable> {
        let below = below.map(|below| {
            let (space, nodes) = (&below.scheme.space, scheme.unknowns.free_nodes().iter());
            let points: Vec<_> = nodes.map(|&node| scheme.space.points()[node as usize]).collect();
            (below, space.interpolation(&locate(space, &points)))
        });
        let mut solution =
            Self { scheme: scheme.clone(), coefficients, states: Vec::new(), solvers: Vec::new() };
        for index in 0..solution.coefficients.len() {
            let operator = scheme.operator(index, &solution.coefficients[index]);
            let free = scheme.free_part(&operator);
            solution.solvers.push(match &below {
                None => Multigrid::new(Arc::new(SharedFactor::new(scheme.ordered().0.clone(), &free)?)),
                Some((below, interpolation)) => {
                    let unknowns = below.unknowns();
                    below.solvers[index].refined(free, unknowns.columns_of(interpolation, unknowns.free))
                }
            });
            for drive in &scheme.drives {
                let ([lift, load], unknowns) = (drive.at(own), solution.unknowns());
                let source = unknowns.restrict(&difference(&load, &product(&operator, &lift)));
                let guess = below.as_ref().map(|(below, interpolation)| {
                    product(interpolation, &below.states[solution.states.len()])
                });
                let state = unknowns.extend(solution.solvers[index].solve(&source, guess)?, lift);
                solution.states.push(state);
            }
        }
        Ok(solution)
    }

    /// The order in which the solvers take vectors.
    fn unknowns(&self) -> &Unknowns {
        if self.solvers[0].is_direct() { &self.scheme.ordered().1 } else { &self.scheme.unknowns }
    }

    /// The derivative in each operator's coefficient of Σ loadᵀ u, given a nodal load for each channel.
    /// That in the boundary's modes, which are among the equation's `own` parameters, is added to `of_own`.
    pub fn slopes(
        &self,
        loads: &[Vec<f64>],
        own: &[f64],
        of_own: &mut [f64],
    ) -> Result<Vec<Vec<f64>>, Unsolvable> {
        let (scheme, unknowns) = (&self.scheme, self.unknowns());
        let mut slopes = vec![vec![0.0; scheme.points.len()]; self.coefficients.len()];
        for (channel, (load, state)) in loads.iter().zip(&self.states).enumerate() {
            let index = channel / scheme.drives.len();
            let adjoint = unknowns
                .extend(self.solvers[index].solve(&unknowns.restrict(load), None)?, vec![0.0; state.len()]);
            scheme.subtract_slopes(index, &self.coefficients[index], [state, &adjoint], &mut slopes[index]);
            let Some(edge) = &scheme.drives[channel % scheme.drives.len()].edge else { continue };
            let nodal = match edge.is_fixed {
                true => {
                    difference(load, &product(&scheme.operator(index, &self.coefficients[index]), &adjoint))
                }
                false => adjoint,
            };
            edge.pull_back(&nodal, own, of_own);
        }
        Ok(slopes)
    }
}
