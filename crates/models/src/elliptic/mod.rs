//! The likelihood of an [`Equation`] on one mesh.

mod anchor;
mod approximation;
mod checks;
mod cost;
mod drive;
mod forward;
mod increment;
mod kernels;
mod misfit;
mod multigrid;
mod operator;
mod prediction;
mod sampling;
mod scheme;
mod signal;
mod solution;
mod unknowns;
mod workspace;

use std::sync::Arc;

use driftwell_fem::{Location, Space};
use driftwell_lanes::Real;
use driftwell_param::Parameterisation;
use driftwell_sampler::{Cost, Evaluator};
use faer::{ColRef, Mat, MatRef};

use anchor::Anchor;
pub use approximation::Coarse;
pub use cost::{Solver, Statistics};
pub use forward::Forward;
use increment::Increment;
use kernels::Kernels;
use misfit::{Information, Misfit, Precision, Products, Residuals};
pub use prediction::Prediction;
use sampling::{locate, sample, spread};
use scheme::Scheme;
use solution::Solution;

use crate::sparse::{difference, dot};
use crate::{Equation, Likelihood, Linearised, Measurements};

/// The equation has no solution that can be computed for this coefficient.
#[derive(Debug, thiserror::Error)]
#[error("the equation cannot be solved: its operator is not positive definite, or the coefficient overflows")]
pub struct Unsolvable;

impl From<driftwell_lanes::NotPositiveDefinite> for Unsolvable {
    fn from(_: driftwell_lanes::NotPositiveDefinite) -> Self {
        Self
    }
}

fn converted<T: Real>(values: &[f64], factor: f64) -> Vec<T> {
    values.iter().map(|value| T::from_f64(factor * value)).collect()
}

fn each_lane<T: Real>(value: f64) -> [T; 16] {
    [T::from_f64(value); 16]
}

/// What depends on the mesh and the data, and on neither basis nor anchor.
#[derive(Clone)]
struct Meshed {
    scheme: Arc<Scheme>,
    /// Of each sheet's points.
    locations: Arc<Vec<Vec<Location>>>,
    measurements: Arc<Measurements>,
    information: Arc<Information>,
    precisions: Arc<Vec<Precision<f64>>>,
}

impl Meshed {
    fn new(scheme: Arc<Scheme>, locations: Arc<Vec<Vec<Location>>>, measurements: Arc<Measurements>) -> Self {
        let information = Arc::new(Information::new(&scheme, &measurements, &locations));
        Self { precisions: Arc::new(information.exact()), scheme, locations, measurements, information }
    }

    fn locations(&self, channel: usize) -> &[Location] {
        &self.locations[self.measurements.observations.sheet_of[channel]]
    }

    /// Σ⁻¹ r for these predictions, and rᵀ Σ⁻¹ r.
    fn weighted_residuals(&self, predictions: &[f64]) -> (Vec<f64>, f64) {
        let residuals = difference(&self.measurements.observations.values, predictions);
        let weighted = self.measurements.precision_times(ColRef::from_slice(&residuals).as_mat());
        (weighted.col_as_slice(0).to_vec(), dot(weighted.col_as_slice(0), &residuals))
    }

    fn residuals(&self, predictions: &[f64]) -> Residuals {
        let ((weighted, squares), scheme) = (self.weighted_residuals(predictions), &self.scheme);
        let slopes = |channel: usize| {
            let part = self.measurements.observations.gathered(channel, &weighted);
            match scheme.equation.absorbed {
                Some(_) => part.into_owned(),
                None => scheme.ordered().1.arrange(&spread(&scheme.space, self.locations(channel), &part)),
            }
        };
        Residuals { squares, slopes: (0..scheme.equation.channels()).map(slopes).collect() }
    }
}

/// What depends on the anchor, and not on the noise.
#[derive(Clone)]
struct Anchored {
    kernels: Arc<Kernels<f64>>,
    solution: Arc<Solution>,
    anchor: Arc<Anchor<f64>>,
    products: Arc<Products>,
}

/// The likelihood of an equation on one mesh, anchored at reference parameters: those of the fields, and
/// then the equation's own.
pub struct Elliptic {
    meshed: Meshed,
    parameterisation: Parameterisation,
    anchored: Anchored,
    residuals: Residuals,
    increment: Increment<f64>,
    ladder: Option<approximation::Ladder>,
}

impl Elliptic {
    /// Discretises the problem on `space`.
    pub fn new(
        space: Arc<Space>,
        equation: Arc<Equation>,
        measurements: Arc<Measurements>,
        parameterisation: Parameterisation,
        anchor: &[f64],
    ) -> Result<Self, Unsolvable> {
        let (scheme, observations) =
            (Arc::new(Scheme::consistent(space, equation)), &measurements.observations);
        let located = |&channel: &usize| locate(&scheme.space, &observations.points_of(channel));
        let (locations, _) =
            rayon::join(|| observations.sheets.iter().map(located).collect(), || scheme.ordered());
        Self::on(Meshed::new(scheme, Arc::new(locations), measurements), parameterisation, anchor)
    }

    /// The same mesh and data with another basis.
    pub fn reparameterised(
        &self,
        parameterisation: Parameterisation,
        anchor: &[f64],
    ) -> Result<Self, Unsolvable> {
        Self::on(self.meshed.clone(), parameterisation, anchor)
    }

    /// The same observations with another covariance.
    pub fn reweighted(&self, measurements: Arc<Measurements>) -> Result<Self, Unsolvable> {
        let meshed = Meshed::new(self.meshed.scheme.clone(), self.meshed.locations.clone(), measurements);
        Self::observed(meshed, self.parameterisation.clone(), self.anchored.clone())
    }

    fn on(meshed: Meshed, parameterisation: Parameterisation, anchor: &[f64]) -> Result<Self, Unsolvable> {
        let observations = &meshed.measurements.observations;
        let kernels =
            Kernels::new(&meshed.scheme, &parameterisation, observations, |sheet| &meshed.locations[sheet]);
        Self::at(meshed, parameterisation, Arc::new(kernels), anchor)
    }

    fn at(
        meshed: Meshed,
        parameterisation: Parameterisation,
        kernels: Arc<Kernels<f64>>,
        parameters: &[f64],
    ) -> Result<Self, Unsolvable> {
        let (scheme, own) = (&meshed.scheme, &parameters[kernels.first_own..]);
        let solution = Arc::new(Solution::new(scheme.clone(), kernels.coefficient.at(parameters), own)?);
        let of_sheets: Vec<_> = kernels.sheets.iter().map(|sheet| sheet.amplitude.at(parameters)).collect();
        let mut products = Products {
            states: Vec::new(),
            amplitudes: Vec::new(),
            gain: scheme.equation.calibration(own)[0],
        };
        for (channel, &sheet) in meshed.measurements.observations.sheet_of.iter().enumerate() {
            let Some(amplitudes) = of_sheets.get(sheet) else { break };
            products.amplitudes.push(converted(&amplitudes[channel / scheme.drives.len()], products.gain));
            products.states.push(sample(&scheme.space, meshed.locations(channel), &solution.states[channel]));
        }
        let anchor = Arc::new(Anchor::new(&solution, parameters, Arc::clone));
        Self::observed(
            meshed,
            parameterisation,
            Anchored { kernels, solution, anchor, products: Arc::new(products) },
        )
    }

    fn observed(
        meshed: Meshed,
        parameterisation: Parameterisation,
        anchored: Anchored,
    ) -> Result<Self, Unsolvable> {
        let residuals = meshed
            .residuals(&anchored.signals(&meshed, &anchored.solution, |channel| meshed.locations(channel)));
        if !residuals.squares.is_finite() {
            return Err(Unsolvable);
        }
        let increment = anchored.increment(&meshed, &residuals);
        Ok(Self { meshed, parameterisation, anchored, residuals, increment, ladder: None })
    }

    /// The same, with a Cholesky factor for each chain in place of the anchor's.
    pub fn with_direct_solver(mut self) -> Self {
        self.increment.solve_directly(&self.anchored.solution);
        self
    }

    /// The finite element space.
    pub fn space(&self) -> &Arc<Space> {
        &self.meshed.scheme.space
    }

    /// What is solved.
    pub fn equation(&self) -> &Arc<Equation> {
        &self.meshed.scheme.equation
    }

    /// The observations and their covariance.
    pub fn measurements(&self) -> &Arc<Measurements> {
        &self.meshed.measurements
    }

    /// How parameters give the fields.
    pub fn parameterisation(&self) -> &Parameterisation {
        &self.parameterisation
    }

    /// The likelihood's gradient at the anchor.
    pub fn gradient(&self) -> Vec<f64> {
        self.increment.gradient_at_anchor()
    }

    /// rᵀ Σ⁻¹ r at the anchor.
    pub fn squares(&self) -> f64 {
        self.residuals.squares
    }

    /// For a signal that is the state, with `responses` holding changes of it at every node in their columns:
    /// their products under BᵀΣ⁻¹B, and with BᵀΣ⁻¹r.
    pub(crate) fn normal_equations(&self, responses: MatRef<'_, f64>) -> (Mat<f64>, faer::Col<f64>) {
        let (nodes, information) = (&self.meshed.scheme.ordered().1.nodes, &self.meshed.information);
        let design =
            Mat::from_fn(nodes.len(), responses.ncols(), |place, k| responses[(nodes[place] as usize, k)]);
        (
            design.transpose() * information.times(design.as_ref()) * faer::Scale(information.weight),
            design.transpose() * ColRef::from_slice(&self.residuals.slopes[0]),
        )
    }

    /// A channel's state at every node, at the anchor.
    pub fn state(&self, channel: usize) -> &[f64] {
        &self.anchored.solution.states[channel]
    }
}

impl Anchored {
    /// The signal of every row for the states of a solution, which may be on another mesh.
    fn signals<'a>(
        &self,
        meshed: &Meshed,
        solution: &Solution,
        locations: impl Fn(usize) -> &'a [Location],
    ) -> Vec<f64> {
        let [_, offset] =
            self.kernels.equation.calibration(&self.anchor.parameters[self.kernels.first_own..]);
        meshed.measurements.observations.scattered(solution.states.iter().enumerate().map(
            |(channel, state)| {
                let mut values = sample(&solution.scheme.space, locations(channel), state);
                let amplitudes = self.products.amplitudes.get(channel).into_iter().flatten();
                values
                    .iter_mut()
                    .zip(amplitudes)
                    .for_each(|(value, amplitude)| *value = amplitude * *value + offset);
                values
            },
        ))
    }

    fn increment(&self, meshed: &Meshed, residuals: &Residuals) -> Increment<f64> {
        let precisions = (meshed.precisions.clone(), meshed.information.weight);
        let misfit =
            Misfit::new(&meshed.measurements, precisions, residuals, &self.products, self.anchor.unit);
        Increment::new(self.kernels.clone(), self.anchor.clone(), misfit)
    }
}

impl Likelihood for Elliptic {
    fn observations(&self) -> usize {
        self.increment.observations()
    }

    fn evaluator(&self, chains: usize) -> Box<dyn Evaluator + '_> {
        self.increment.evaluator(chains)
    }

    fn cost(&self) -> Cost {
        self.increment.cost()
    }

    fn approximation(&self, level: usize) -> Option<Arc<dyn Likelihood>> {
        Some(Arc::new(self.coarsened(level)?))
    }
}

impl Linearised for Elliptic {
    fn anchored(&self, parameters: &[f64]) -> Result<Self, Unsolvable> {
        Self::at(
            self.meshed.clone(),
            self.parameterisation.clone(),
            self.anchored.kernels.clone(),
            parameters,
        )
    }

    fn anchor(&self) -> &[f64] {
        &self.anchored.anchor.parameters
    }

    fn curvature(&self, directions: MatRef<'_, f64>) -> Mat<f64> {
        -self.increment.map_columns(
            directions,
            true,
            directions.nrows(),
            |workspace, directions, products| {
                workspace.evaluate_block(directions, Some(products));
            },
        )
    }
}
