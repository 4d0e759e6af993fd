//! An equation on a finite element space, with a quadrature rule for its coefficient.

use std::sync::{Arc, OnceLock};

use driftwell_fem::{BoundaryRule, Matrix, Point, Quadrature, Rule, Space, dot, submatrix};
use driftwell_lanes::{Linear, Real, Symbolic};
use driftwell_param::{Mixture, Parameterisation};
use faer::MatRef;

use super::drive::Drive;
use super::sampling::weighted_square;
use super::unknowns::Unknowns;
use crate::sparse::pruned;
use crate::{Diffusion, Equation};

/// Σ w (κ ∇u·∇v + c u v) + r ∮ u v, the sum running over the points.
pub(crate) struct Scheme {
    pub equation: Arc<Equation>,
    pub space: Arc<Space>,
    pub rule: Rule,
    /// None if the points are the nodes, which makes the reaction diagonal.
    pub quadrature: Option<Quadrature>,
    pub points: Vec<Point>,
    /// w.
    pub weights: Vec<f64>,
    /// μs′ at the points, for each operator that has it.
    pub scattering: Vec<Vec<f64>>,
    /// The part that does not depend on the coefficient, with the pattern of the whole.
    constant: Matrix,
    pub drives: Vec<Drive>,
    pub unknowns: Unknowns,
    ordered: OnceLock<(Arc<Symbolic>, Unknowns)>,
}

impl Scheme {
    /// With the Gauss rule of the element.
    pub fn consistent(space: Arc<Space>, equation: Arc<Equation>) -> Self {
        let rule = Rule::gauss(space.element());
        let (quadrature, points) = (space.quadrature(&rule), space.quadrature_points(&rule));
        let has_boundary_terms =
            equation.robin > 0.0 || equation.sources.iter().any(|source| !source.inflow.0.is_empty());
        let boundary = if has_boundary_terms { space.boundary_rule() } else { BoundaryRule::default() };
        let constant = match equation.diffusion {
            Diffusion::Constant(kappa) => space.stiffness(&rule).map(|entry| kappa * entry),
            _ => weighted_square(&space, &boundary.locations, &boundary.weights)
                .map(|entry| equation.robin * entry),
        };
        let weights = quadrature.weights.clone();
        Self::new(equation, space, (rule, Some(quadrature)), (points, weights), constant, &boundary)
    }

    /// For a constant κ and given boundary values: with the nodes as quadrature points, which is as accurate
    /// in order for linear elements and for quadratic ones on boxes, and makes assembly free.
    pub fn lumped(space: Arc<Space>, equation: Arc<Equation>, kappa: f64) -> Self {
        let rule = Rule::nodal(space.element());
        let mut weights = vec![0.0; space.node_count()];
        let shares = space.connectivity().iter().zip(space.quadrature(&rule).weights);
        shares.for_each(|(&node, weight)| weights[node as usize] += weight);
        let stiffness = space.stiffness(&rule).map(|entry| kappa * entry);
        let diagonal = stiffness.diag().to_dense();
        // On a grid this rule couples a node only with those in line with it.
        let stiffness = pruned(&stiffness, |row, column, _| {
            let value = stiffness.get(row.max(column), row.min(column)).copied().unwrap_or(0.0);
            value.abs() > 1e-10 * diagonal[row].min(diagonal[column])
        });
        let points = space.points().to_vec();
        Self::new(equation, space, (rule, None), (points, weights), stiffness, &BoundaryRule::default())
    }

    fn new(
        equation: Arc<Equation>,
        space: Arc<Space>,
        (rule, quadrature): (Rule, Option<Quadrature>),
        (points, weights): (Vec<Point>, Vec<f64>),
        constant: Matrix,
        boundary: &BoundaryRule,
    ) -> Self {
        let is_fixed: Vec<_> = equation.fixed.at_nodes(&space).iter().map(Option::is_some).collect();
        let scattering = match &equation.diffusion {
            Diffusion::Optical { scattering, .. } => scattering
                .iter()
                .map(|function| points.iter().map(|point| function(point)).collect())
                .collect(),
            _ => Vec::new(),
        };
        let drive = |index: usize| {
            let mut load = vec![0.0; space.node_count()];
            if let (Some(density), Some(rule)) = (&equation.sources[index].density, &quadrature) {
                let shapes = rule.values.chunks_exact(space.element().node_count()).cycle();
                for (at, (point, shapes)) in points.iter().zip(shapes).enumerate() {
                    let (nodes, share) = (space.cell_nodes(at / rule.per_cell), weights[at] * density(point));
                    nodes.iter().zip(shapes).for_each(|(&node, shape)| load[node as usize] += share * shape);
                }
            }
            Drive::new(&equation, index, &space, boundary, load)
        };
        let (drives, unknowns) =
            ((0..equation.sources.len()).map(drive).collect(), Unknowns::in_node_order(&is_fixed));
        let ordered = OnceLock::new();
        Self {
            equation,
            space,
            rule,
            quadrature,
            points,
            weights,
            scattering,
            constant,
            drives,
            unknowns,
            ordered,
        }
    }

    /// The layout of the factor and the nodes in its order, found on first use.
    pub fn ordered(&self) -> &(Arc<Symbolic>, Unknowns) {
        self.ordered.get_or_init(|| {
            let symbolic = Symbolic::analyse(&self.free_part(&self.constant));
            let unknowns = self.unknowns.reordered(&symbolic);
            (Arc::new(symbolic), unknowns)
        })
    }

    /// The rows and columns of the free nodes.
    pub fn free_part(&self, operator: &Matrix) -> Matrix {
        submatrix(operator, self.unknowns.free_nodes())
    }

    /// κ, c and their derivatives at a point, for an operator's coefficient.
    fn terms(&self, index: usize, coefficient: &[f64], point: usize) -> [[f64; 2]; 2] {
        self.equation.diffusion.at(coefficient[point], || self.scattering[index][point])
    }

    /// An operator on all nodes, for its coefficient at the points.
    pub fn operator(&self, index: usize, coefficient: &[f64]) -> Matrix {
        let (mut operator, term) = (self.constant.clone(), |point| self.terms(index, coefficient, point)[0]);
        let Some(quadrature) = &self.quadrature else {
            for (node, entry) in operator.diag_iter_mut().enumerate() {
                entry.into_iter().for_each(|entry| *entry += self.weights[node] * term(node)[1]);
            }
            return operator;
        };
        let mut add = |part: Matrix| {
            operator.data_mut().iter_mut().zip(part.data()).for_each(|(sum, entry)| *sum += entry)
        };
        if self.has_reaction() {
            add(self.space.mass(quadrature, |point| term(point)[1]));
        }
        if self.has_varying_diffusion() {
            add(self.space.weighted_stiffness(&self.rule, |point| self.weights[point] * term(point)[0]));
        }
        operator
    }

    pub fn has_reaction(&self) -> bool {
        !matches!(self.equation.diffusion, Diffusion::Coefficient)
    }

    pub fn has_varying_diffusion(&self) -> bool {
        !matches!(self.equation.diffusion, Diffusion::Constant(_))
    }

    /// Subtracts from `slopes` the derivative of pᵀ A u in an operator's coefficient at each point.
    pub fn subtract_slopes(
        &self,
        index: usize,
        coefficient: &[f64],
        [u, p]: [&[f64]; 2],
        slopes: &mut [f64],
    ) {
        let (shapes, gradients) =
            (self.shapes().expect("a consistent scheme"), self.space.gradients(&self.rule));
        let mut physical = vec![[0.0; 3]; shapes.nrows() * shapes.ncols()];
        for (cell, nodes) in self.space.connectivity().chunks_exact(shapes.ncols()).enumerate() {
            if self.has_varying_diffusion() {
                gradients(cell, &mut physical);
            }
            for (at, physical) in physical.chunks_exact(nodes.len()).enumerate() {
                let [(u, of_u), (p, of_p)] = [u, p].map(|nodal| {
                    nodes.iter().enumerate().fold((0.0, [0.0; 3]), |(value, gradient), (k, &node)| {
                        let own = nodal[node as usize];
                        (
                            value + own * shapes[(at, k)],
                            [0, 1, 2].map(|axis| gradient[axis] + own * physical[k][axis]),
                        )
                    })
                });
                let point = cell * shapes.nrows() + at;
                let [of_kappa, of_reaction] = self.terms(index, coefficient, point)[1];
                slopes[point] -= self.weights[point] * (of_kappa * dot(&of_u, &of_p) + of_reaction * u * p);
            }
        }
    }

    /// The shape functions at a cell's points, unless those are the nodes.
    pub fn shapes(&self) -> Option<MatRef<'_, f64>> {
        let nodes = self.space.element().node_count();
        self.quadrature.as_ref().map(|rule| MatRef::from_row_major_slice(&rule.values, rule.per_cell, nodes))
    }

    /// Each operator's coefficient at the points. A smooth latent field is interpolated from the nodes.
    pub fn coefficient<T: Real>(&self, parameterisation: &Parameterisation) -> Mixture<T> {
        let (basis, space) = (&parameterisation.basis, &self.space);
        let field = match self.shapes().filter(|_| !basis.is_piecewise()) {
            None => parameterisation.field(&self.points),
            Some(shapes) => {
                let to_points = Linear::cells(shapes, space.connectivity().to_vec(), space.node_count());
                parameterisation.field_from(&basis.sample(space.points()), Some(to_points), &self.points)
            }
        };
        Mixture::new(parameterisation, field, &self.points, &self.equation.shares, &|_| 1.0)
    }
}
