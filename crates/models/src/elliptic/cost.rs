//! What a gradient costs: counted, to choose a solver, and timed, for the profile.

use driftwell_lanes::{Linear, Real, Width};
use driftwell_sampler::{Cost, Evaluator};
use faer::MatRef;
use serde::Serialize;

use super::workspace::Workspace;
use super::{Elliptic, Increment, Solution};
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
    pub const SYMMETRIC: f64 = 0.5;
    pub const FACTOR: f64 = 0.11;
    pub const FACTOR_ENTRY: f64 = 0.6;
    pub const LANE_SOLVE: f64 = 0.42;
    pub const SHARED_SOLVE: f64 = 0.21;
    pub const LINK: f64 = 1.5;
    /// The passes over the unknowns in one iteration.
    pub const ITERATION: f64 = 1.0;
    /// The passes over the pixels of one image, each way.
    pub const PIXEL: f64 = 1.5;
}

fn count<T: Real>(map: &Linear<T>) -> f64 {
    map.multiply_adds() as f64
}

struct Work {
    operators: f64,
    channels: f64,
    expansion: f64,
    links: f64,
    assembly: f64,
    product: f64,
    factor: f64,
    precision: f64,
    correction: f64,
    interpolation: f64,
    pixels: f64,
}

/// The size of a discrete problem, and where the time of a gradient goes.
#[derive(Clone, Debug, Serialize)]
pub struct Statistics {
    /// The number of nodes at which the state is not given.
    pub unknowns: usize,
    /// The number of entries of a Cholesky factor.
    pub fill: usize,
    /// How each chain's equation is solved.
    pub solver: Solver,
    /// The width of a floating-point number.
    pub bits: usize,
    /// Each phase of a gradient.
    pub phases: Vec<PhaseTime>,
}

impl Elliptic {
    /// Times gradients at these parameters for about `seconds`, on this mesh or on a level of approximation.
    pub fn statistics(&self, level: Option<usize>, parameters: MatRef<'_, f64>, seconds: f64) -> Statistics {
        match level.and_then(|level| self.coarsened(level)) {
            Some(coarse) => coarse.profile(parameters, seconds),
            None => self.increment.profile(parameters, seconds),
        }
    }
}

impl<T: Real> Increment<T> {
    pub fn solver(&self) -> Solver {
        if self.direct.is_some() { Solver::Direct } else { Solver::FrozenFactor }
    }

    /// Counts the iterations that the frozen factor needs at up to eight typical parameters, and goes over
    /// to the direct solver if that is cheaper. It is where the coefficient varies by large factors.
    pub fn choose_solver(&mut self, solution: &Solution, typical: MatRef<'_, f64>) {
        let mut workspace = Workspace::new(self, Width::Wide, false);
        workspace.evaluate(typical, &mut vec![0.0; typical.ncols()], None);
        self.iterations = workspace.iterations() as f64 / self.anchor.negated_states.len() as f64;
        if self.price(Solver::Direct).gradient < self.price(Solver::FrozenFactor).gradient {
            self.solve_directly(solution);
        }
    }

    /// The multiply-adds, or for some phases the entries, of one pass through each part.
    fn work(&self) -> Work {
        let (kernels, misfit) = (&self.kernels, &self.misfit);
        let fields =
            || kernels.sheets.iter().map(|sheet| &sheet.amplitude.field).chain([&kernels.coefficient.field]);
        let latents = || misfit.precisions.iter().filter_map(|precision| precision.latent.as_ref());
        let images = || misfit.images.iter().map(|image| &kernels.sheets[image.0].interpolation);
        Work {
            operators: self.anchor.operators.len() as f64,
            channels: self.anchor.negated_states.len() as f64,
            expansion: fields().map(|field| field.multiply_adds() as f64).sum(),
            links: fields().map(|field| (field.count() * field.sites()) as f64).sum(),
            assembly: kernels.mass.iter().chain(&kernels.stiffness).map(count).sum(),
            product: kernels.pattern.entries() as f64,
            factor: kernels.symbolic.entries() as f64,
            precision: misfit.precisions.iter().map(|precision| count(&precision.negated)).sum::<f64>()
                + latents()
                    .map(|(matrix, factor)| 2.0 * count(matrix) + factor.entries() as f64)
                    .sum::<f64>(),
            correction: self.correction.as_ref().map_or(0.0, |terms| 2.0 * count(&terms.negated_coupling)),
            interpolation: images().map(count).sum(),
            pixels: images().map(|map| map.rows() as f64).sum(),
        }
    }

    pub(super) fn price(&self, solver: Solver) -> Cost {
        let (work, symbolic) = (self.work(), &self.kernels.symbolic);
        let assembly =
            work.operators * price::TABLE * (work.assembly + 4.0 * self.kernels.weights.len() as f64);
        let product = work.channels * price::SYMMETRIC * work.product;
        let [factorisation, solve] = match solver {
            Solver::FrozenFactor => {
                let iteration = product + work.channels * price::ITERATION * symbolic.size() as f64;
                [
                    0.0,
                    self.iterations * work.channels * price::SHARED_SOLVE * work.factor
                        + (self.iterations - 1.0) * iteration,
                ]
            }
            Solver::Direct => {
                // Factors of 32 bytes an entry that overflow the last cache wait for memory.
                let memory = (work.factor / 4e5).clamp(1.0, 3.0);
                let factor = price::FACTOR * symbolic.multiply_adds() + price::FACTOR_ENTRY * work.factor;
                [
                    work.operators * (memory * factor + price::SPARSE * work.product),
                    work.channels * memory * price::LANE_SOLVE * work.factor,
                ]
            }
        };
        let is_dense = self.misfit.precisions[0].negated.is_dense();
        let misfit = if is_dense { price::DENSE } else { price::SPARSE } * work.precision
            + price::DENSE * work.correction;
        let images = price::SPARSE * work.interpolation + price::PIXEL * work.pixels;
        let each_way = price::DENSE * work.expansion + assembly + product + solve + images;
        let density = each_way + price::LINK * work.links + factorisation + misfit;
        let precision = size_of::<T>() as f64 / 8.0;
        Cost { density: precision * density, gradient: precision * (density + each_way) }
    }

    /// The time and arithmetic of each phase of a gradient at these parameters, over about `seconds`.
    fn profile(&self, parameters: MatRef<'_, f64>, seconds: f64) -> Statistics {
        let (kernels, width) = (&self.kernels, self.width(parameters.ncols()));
        let mut workspace = Workspace::new(self, width, false);
        let (mut densities, mut gradients) = (vec![0.0; parameters.ncols()], parameters.to_owned());
        workspace.evaluate(parameters, &mut densities, Some(gradients.as_mut()));
        let iterations =
            workspace.iterations() as f64 / parameters.ncols().div_ceil(width.lanes::<T>()) as f64;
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
        let (work, is_direct) = (self.work(), self.direct.is_some());
        let (product, solves) = (2.0 * work.product, 2.0 * work.channels);
        let multiply_adds = [
            work.expansion,
            work.links * (6.0 + size_of::<T>() as f64 * 1.5),
            work.operators * work.assembly + work.channels * product,
            if is_direct { work.operators * kernels.symbolic.multiply_adds() } else { 0.0 },
            if is_direct {
                solves * 2.0 * work.factor
            } else {
                iterations * 2.0 * work.factor + (iterations - solves) * product
            },
            work.precision + work.correction + 2.0 * work.interpolation + 8.0 * work.pixels,
            work.operators * work.assembly + work.channels * product + work.expansion,
        ];
        let phases =
            Phase::ALL.into_iter().zip(fastest).zip(multiply_adds).map(|((name, seconds), multiply_adds)| {
                PhaseTime { name, us: 1e6 * seconds / parameters.ncols() as f64, flops: 2.0 * multiply_adds }
            });
        Statistics {
            unknowns: kernels.symbolic.size(),
            fill: kernels.symbolic.entries(),
            solver: self.solver(),
            bits: 8 * size_of::<T>(),
            phases: phases.collect(),
        }
    }
}
