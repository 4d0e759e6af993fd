//! Solutions for known fields, on ever finer meshes.

use std::sync::Arc;

use driftwell_fem::{Point, Space};

use super::sampling::{locate, sample};
use super::{Scheme, Solution, Unsolvable};
use crate::Equation;

/// The state on the finest mesh so far, for an equation with no parameter of its own.
pub struct Forward<'a> {
    fields: Fields<'a>,
    solution: Solution,
}

/// Each field at many points at once.
type Fields<'a> = &'a dyn Fn(&[Point]) -> Vec<Vec<f64>>;

fn coefficients(equation: &Equation, fields: Fields<'_>, points: &[Point]) -> Vec<Vec<f64>> {
    let fields = fields(points);
    let at = |shares: &[f64], point: usize| {
        shares.iter().zip(&fields).map(|(share, field)| share * field[point]).sum()
    };
    equation.shares.iter().map(|shares| (0..points.len()).map(|point| at(shares, point)).collect()).collect()
}

impl<'a> Forward<'a> {
    /// Solves on `space` by Cholesky factors.
    pub fn solve(space: Arc<Space>, equation: Arc<Equation>, fields: Fields<'a>) -> Result<Self, Unsolvable> {
        let scheme = Arc::new(Scheme::consistent(space, equation));
        let coefficients = coefficients(&scheme.equation, fields, &scheme.points);
        Ok(Self { fields, solution: Solution::new(scheme, coefficients, &[])? })
    }

    /// Solves on a finer `space`, by multigrid over the earlier ones.
    pub fn refine(&mut self, space: Arc<Space>) -> Result<(), Unsolvable> {
        let scheme = Arc::new(Scheme::consistent(space, self.solution.scheme.equation.clone()));
        let coefficients = coefficients(&scheme.equation, self.fields, &scheme.points);
        self.solution = self.solution.refined(scheme, coefficients, &[])?;
        Ok(())
    }

    /// The signal at some points, for each channel in turn.
    pub fn at(&self, points: &[Point]) -> Vec<f64> {
        let Scheme { space, equation, .. } = &*self.solution.scheme;
        let locations = locate(space, points);
        let states = self.solution.states.iter().map(|state| sample(space, &locations, state));
        let Some(signal) = &equation.absorbed else { return states.flatten().collect() };
        let (coefficients, [gain, offset]) =
            (coefficients(equation, self.fields, points), equation.calibration(&[]));
        let absorbed = |(channel, states): (usize, Vec<f64>)| {
            let terms = states.into_iter().zip(&coefficients[channel / equation.sources.len()]).zip(points);
            terms.map(move |((state, absorption), point)| {
                gain * (signal.grueneisen)(point) * absorption * state + offset
            })
        };
        states.enumerate().flat_map(absorbed).collect()
    }
}
