//! What a gradient costs: counted, to choose a solver, and timed, for the profile.

use driftwell_lanes::{Linear, Real, Width};
use driftwell_sampler::{Cost, Evaluator};
use faer::MatRef;
use serde::Serialize;

use super::workspace::Workspace;
use super::{Increment, Scheme};
use crate::{Phase, PhaseTime};

/// How each chain's equation is solved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Solver {
    /// By a Cholesky factor of its own.
    Direct,
    /// By conjugate gradients, preconditioned with the anchor's factor.
    FrozenFactor,
}

/// Nanoseconds for each chain in double precision, for each multiply-add or entry, as measured with AVX2.
mod price {
    pub const DENSE: f64 = 0.07;
    pub const TABLE: f64 = 0.1;
    pub const SPARSE: f64 = 0.18;
    pub const FACTOR: f64 = 0.11;
    pub const FACTOR_ENTRY: f64 = 0.6;
    pub const LANE_SOLVE: f64 = 0.42;
    pub const SHARED_SOLVE: f64 = 0.21;
    pub const LINK: f64 = 1.5;
    /// The passes over the unknowns in one iteration.
    pub const ITERATION: f64 = 1.0;
}

fn count<T: Real>(map: &Linear<T>) -> f64 {
    map.multiply_adds() as f64
}

impl<T: Real> Increment<T> {
    pub fn solver(&self) -> Solver {
        if self.direct.is_some() { Solver::Direct } else { Solver::FrozenFactor }
    }

    /// Counts the iterations that the frozen factor needs at up to eight typical parameters, and goes over
    /// to the direct solver if that is cheaper. It is where the coefficient varies by large factors.
    pub fn choose_solver(&mut self, scheme: &Scheme, typical: MatRef<'_, f64>) {
        let mut workspace = Workspace::new(self, Width::Wide);
        workspace.evaluate(typical, &mut vec![0.0; typical.ncols()], None);
        self.iterations = workspace.iterations as f64;
        if self.price(Solver::Direct).gradient < self.price(Solver::FrozenFactor).gradient {
            self.solve_directly(scheme);
        }
    }

    fn expansion(&self) -> f64 {
        self.kernels.field.maps().iter().map(count).sum()
    }

    fn coupling(&self) -> f64 {
        self.correction.as_ref().map_or(0.0, |terms| 2.0 * count(&terms.negated_coupling))
    }

    pub(super) fn price(&self, solver: Solver) -> Cost {
        let (kernels, entries) = (&self.kernels, self.kernels.symbolic.entries() as f64);
        let table = price::TABLE * (count(&kernels.unknowns_to_points) + 4.0 * kernels.weights.len() as f64);
        let [first_solve, second_solve] = match solver {
            Solver::FrozenFactor => {
                let product = 2.0 * table + price::ITERATION * kernels.symbolic.size() as f64;
                [self.iterations * price::SHARED_SOLVE * entries + (self.iterations - 1.0) * product; 2]
            }
            Solver::Direct => {
                // Factors of 32 bytes an entry that overflow the last cache wait for memory.
                let memory = (entries / 4e5).clamp(1.0, 3.0);
                let assembly =
                    table * (count(&kernels.unknowns_to_points) / kernels.weights.len() as f64 + 1.0) / 2.0;
                let factor = price::FACTOR * kernels.symbolic.multiply_adds() + price::FACTOR_ENTRY * entries;
                let solve = memory * price::LANE_SOLVE * entries;
                [assembly + memory * factor + solve, solve]
            }
        };
        let expansion = price::DENSE * self.expansion();
        let misfit = price::SPARSE * count(&kernels.negated_gram) + price::DENSE * self.coupling();
        let density = expansion + price::LINK * kernels.field.sites() as f64 + table + first_solve + misfit;
        let precision = size_of::<T>() as f64 / 8.0;
        Cost {
            density: precision * density,
            gradient: precision * (density + second_solve + 2.0 * table + expansion),
        }
    }

    /// The time and arithmetic of each phase of a gradient at these parameters, over about `seconds`.
    pub fn profile(&self, parameters: MatRef<'_, f64>, seconds: f64) -> Vec<PhaseTime> {
        let (kernels, width) = (&self.kernels, self.width(parameters.ncols()));
        let mut workspace = Workspace::new(self, width);
        let (mut densities, mut gradients) = (vec![0.0; parameters.ncols()], parameters.to_owned());
        workspace.evaluate(parameters, &mut densities, Some(gradients.as_mut()));
        let iterations = workspace.iterations as f64 / parameters.ncols().div_ceil(width.lanes::<T>()) as f64;
        // The fastest round, since whatever else the machine does can only add time.
        let (mut fastest, mut spent) = ([f64::INFINITY; Phase::ALL.len()], 0.0);
        while spent < seconds {
            workspace.stopwatch.restart();
            workspace.evaluate(parameters, &mut densities, Some(gradients.as_mut()));
            let total = workspace.stopwatch.seconds.iter().sum::<f64>();
            if total < fastest.iter().sum() {
                fastest = workspace.stopwatch.seconds;
            }
            spent += total;
        }
        let (to_points, substitution) =
            (count(&kernels.unknowns_to_points), 2.0 * kernels.symbolic.entries() as f64);
        let direct = self.direct.as_ref();
        let multiply_adds = [
            self.expansion(),
            kernels.field.sites() as f64 * (6.0 + size_of::<T>() as f64 * 1.5),
            to_points + direct.map_or(0.0, |direct| count(&direct.entries_to_points)),
            direct.map_or(0.0, |_| kernels.symbolic.multiply_adds()),
            direct.map_or(iterations * substitution + (iterations - 2.0) * 2.0 * to_points, |_| {
                2.0 * substitution
            }),
            count(&kernels.negated_gram) + self.coupling(),
            2.0 * to_points + self.expansion(),
        ];
        (Phase::ALL.into_iter().zip(fastest).zip(multiply_adds))
            .map(|((name, seconds), multiply_adds)| PhaseTime {
                name,
                us: 1e6 * seconds / parameters.ncols() as f64,
                flops: 2.0 * multiply_adds,
            })
            .collect()
    }
}
