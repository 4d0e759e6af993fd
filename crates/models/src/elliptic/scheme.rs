//! A finite element space with a rule for the reaction term, and the maps that kernels apply on it.

use std::sync::{Arc, OnceLock};

use driftwell_fem::{Matrix, Point, Quadrature, Rule, Space, submatrix};
use driftwell_lanes::{Linear, Real, Symbolic};
use driftwell_param::{Field, Parameterisation};
use faer::{Mat, MatRef};

use super::{product, pruned};

/// The interior nodes of a space, in the order in which a solver holds them.
pub(crate) struct Unknowns {
    /// The node of each unknown.
    pub nodes: Vec<u32>,
    /// The unknown of each node. Boundary nodes share one spare index, after the last.
    pub of_node: Vec<u32>,
}

impl Unknowns {
    pub fn in_node_order(space: &Space) -> Self {
        Self::new(
            (0..space.node_count() as u32).filter(|&node| !space.is_boundary()[node as usize]).collect(),
            space,
        )
    }

    fn new(nodes: Vec<u32>, space: &Space) -> Self {
        let mut of_node = vec![nodes.len() as u32; space.node_count()];
        nodes.iter().enumerate().for_each(|(unknown, &node)| of_node[node as usize] = unknown as u32);
        Self { nodes, of_node }
    }

    /// The same unknowns in the order of elimination.
    pub fn reordered(&self, symbolic: &Symbolic, space: &Space) -> Self {
        let mut nodes = self.nodes.clone();
        self.nodes.iter().zip(symbolic.positions()).for_each(|(&node, &position)| nodes[position] = node);
        Self::new(nodes, space)
    }

    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    pub fn restrict(&self, nodal: &[f64]) -> Vec<f64> {
        self.nodes.iter().map(|&node| nodal[node as usize]).collect()
    }

    /// `nodal` with the unknowns' values added.
    pub fn extend(&self, values: impl IntoIterator<Item = f64>, mut nodal: Vec<f64>) -> Vec<f64> {
        self.nodes.iter().zip(values).for_each(|(&node, value)| nodal[node as usize] += value);
        nodal
    }

    /// Some rows of a matrix whose columns are nodes, with the columns of these unknowns.
    pub fn columns_of(&self, matrix: &Matrix, rows: impl Iterator<Item = usize>) -> Matrix {
        let (mut starts, mut indices, mut values, mut entries) =
            (vec![0], Vec::new(), Vec::new(), Vec::new());
        for row in rows.filter_map(|row| matrix.outer_view(row)) {
            entries.extend(row.iter().map(|(node, &value)| (self.of_node[node], value)));
            entries.sort_unstable_by_key(|entry| entry.0);
            for (index, value) in
                entries.drain(..).filter(|entry| (entry.0 as usize) < self.count() && entry.1 != 0.0)
            {
                indices.push(index);
                values.push(value);
            }
            starts.push(indices.len());
        }
        Matrix::new((starts.len() - 1, self.count()), starts, indices, values)
    }

    /// The operator on the unknowns, which must be in node order, and the source that boundary values give.
    pub fn system(&self, operator: &Matrix, lift: &[f64]) -> (Matrix, Vec<f64>) {
        let source = self.restrict(&product(operator, lift)).into_iter().map(|value| -value).collect();
        (submatrix(operator, &self.nodes), source)
    }
}

/// ½∫∇u·∇v + Σ w c u v, the sum running over points at which the coefficient is background · c.
pub(crate) struct Scheme {
    pub space: Arc<Space>,
    /// None if the points are the nodes, which makes the reaction diagonal.
    quadrature: Option<Quadrature>,
    pub points: Vec<Point>,
    /// w: the rule's weight times the background.
    pub weights: Vec<f64>,
    stiffness: Matrix,
    pub interior: Unknowns,
    ordered: OnceLock<(Arc<Symbolic>, Unknowns)>,
}

impl Scheme {
    /// With the Gauss rule of the element.
    pub fn consistent(space: Arc<Space>, background: &dyn Fn(&Point) -> f64) -> Self {
        let rule = Rule::gauss(space.element());
        let (quadrature, points) = (space.quadrature(&rule), space.quadrature_points(&rule));
        let weights = quadrature.weights.clone();
        Self::new(space.stiffness(&rule), space, Some(quadrature), points, weights, background)
    }

    /// With the nodes as quadrature points, which is as accurate in order for linear elements and for
    /// quadratic ones on boxes, and makes assembly free.
    pub fn lumped(space: Arc<Space>, background: &dyn Fn(&Point) -> f64) -> Self {
        let rule = Rule::nodal(space.element());
        let mut weights = vec![0.0; space.node_count()];
        space
            .connectivity()
            .iter()
            .zip(space.quadrature(&rule).weights)
            .for_each(|(&node, weight)| weights[node as usize] += weight);
        let stiffness = space.stiffness(&rule);
        let diagonal = stiffness.diag().to_dense();
        // On a grid this rule couples a node only with those in line with it.
        let stiffness = pruned(&stiffness, |row, column, _| {
            let value = stiffness.get(row.max(column), row.min(column)).copied().unwrap_or(0.0);
            value.abs() > 1e-10 * diagonal[row].min(diagonal[column])
        });
        let points = space.points().to_vec();
        Self::new(stiffness, space, None, points, weights, background)
    }

    fn new(
        mut stiffness: Matrix,
        space: Arc<Space>,
        quadrature: Option<Quadrature>,
        points: Vec<Point>,
        mut weights: Vec<f64>,
        background: &dyn Fn(&Point) -> f64,
    ) -> Self {
        stiffness.scale(0.5);
        weights.iter_mut().zip(&points).for_each(|(weight, point)| *weight *= background(point));
        let interior = Unknowns::in_node_order(&space);
        Self { space, quadrature, points, weights, stiffness, interior, ordered: OnceLock::new() }
    }

    /// The layout of the factor and the unknowns in its order, found on first use.
    pub fn ordered(&self) -> &(Arc<Symbolic>, Unknowns) {
        self.ordered.get_or_init(|| {
            let symbolic = Symbolic::analyse(&submatrix(&self.stiffness, &self.interior.nodes));
            let unknowns = self.interior.reordered(&symbolic, &self.space);
            (Arc::new(symbolic), unknowns)
        })
    }

    /// The operator on all nodes, for c at the points.
    pub fn operator(&self, coefficient: impl Fn(usize) -> f64) -> Matrix {
        let reaction = |point: usize| self.weights[point] * coefficient(point);
        let Some(quadrature) = &self.quadrature else {
            let mut operator = self.stiffness.clone();
            operator
                .diag_iter_mut()
                .enumerate()
                .for_each(|(node, entry)| entry.into_iter().for_each(|entry| *entry += reaction(node)));
            return operator;
        };
        let mut operator = self.space.mass(quadrature, |point| reaction(point) / quadrature.weights[point]);
        operator
            .data_mut()
            .iter_mut()
            .zip(self.stiffness.data())
            .for_each(|(entry, stiffness)| *entry += stiffness);
        operator
    }

    fn shapes(&self) -> Option<MatRef<'_, f64>> {
        let nodes = self.space.element().node_count();
        self.quadrature.as_ref().map(|rule| MatRef::from_row_major_slice(&rule.values, rule.per_cell, nodes))
    }

    /// From values held at `row_of(node)`, among `rows`, to the points.
    pub fn to_points<T: Real>(&self, row_of: impl Fn(usize) -> usize, rows: usize) -> Linear<T> {
        match self.shapes() {
            None => Linear::selection((0..self.space.node_count()).map(row_of), rows),
            Some(shapes) => Linear::cells(
                shapes,
                self.space.connectivity().iter().map(|&node| row_of(node as usize) as u32).collect(),
                rows,
            ),
        }
    }

    /// A nodal function at the points.
    pub fn at_points(&self, nodal: &[f64]) -> Vec<f64> {
        let Some(shapes) = self.shapes() else { return nodal.to_vec() };
        let cells = self.space.connectivity().chunks_exact(shapes.ncols());
        let value = |nodes: &[u32], point: usize| {
            nodes.iter().enumerate().map(|(k, &node)| shapes[(point, k)] * nodal[node as usize]).sum()
        };
        cells.flat_map(|nodes| (0..shapes.nrows()).map(move |point| value(nodes, point))).collect()
    }

    /// The map whose transpose adds w c at the points into the entries of a factor.
    pub fn to_entries<T: Real>(&self) -> Linear<T> {
        let (symbolic, unknowns) = self.ordered();
        let slot = |a: u32, b: u32| {
            let [a, b] = [a, b].map(|node| unknowns.of_node[node as usize] as usize);
            if a.max(b) == unknowns.count() { symbolic.entries() } else { symbolic.slot(a, b) }
        };
        let Some(shapes) = self.shapes() else {
            return Linear::selection(
                (0..self.space.node_count() as u32).map(|node| slot(node, node)),
                symbolic.entries() + 1,
            );
        };
        let pairs: Vec<_> = (0..shapes.ncols()).flat_map(|i| (0..=i).map(move |j| (i, j))).collect();
        let table = Mat::from_fn(shapes.nrows(), pairs.len(), |point, pair| {
            shapes[(point, pairs[pair].0)] * shapes[(point, pairs[pair].1)]
        });
        let cells = self.space.connectivity().chunks_exact(shapes.ncols());
        let slots = cells.flat_map(|nodes| pairs.iter().map(|&(i, j)| slot(nodes[i], nodes[j]) as u32));
        Linear::cells(table.as_ref(), slots.collect(), symbolic.entries() + 1)
    }

    /// c at the points. A smooth latent field is interpolated from the nodes.
    pub fn field<T: Real>(&self, parameterisation: &Parameterisation) -> Field<T> {
        let basis = &parameterisation.basis;
        if basis.is_piecewise() || self.quadrature.is_none() {
            return parameterisation.field(&basis.sample(&self.points));
        }
        parameterisation
            .field(&basis.sample(self.space.points()))
            .interpolated(self.to_points(|node| node, self.space.node_count()))
    }
}

/// The maps of a scheme in one precision. They do not depend on the anchor.
pub(crate) struct Kernels<T> {
    pub symbolic: Arc<Symbolic>,
    pub field: Field<T>,
    pub unknowns_to_points: Linear<T>,
    pub weights: Vec<T>,
    /// −BᵀWB on the unknowns.
    pub negated_gram: Linear<T>,
}

impl<T: Real> Kernels<T> {
    pub fn new(scheme: &Scheme, parameterisation: &Parameterisation, gram: &Matrix) -> Self {
        let (symbolic, unknowns) = scheme.ordered();
        Self {
            symbolic: symbolic.clone(),
            field: scheme.field(parameterisation),
            unknowns_to_points: scheme
                .to_points(|node| unknowns.of_node[node] as usize, unknowns.count() + 1),
            weights: scheme.weights.iter().map(|&weight| T::from_f64(weight)).collect(),
            negated_gram: Linear::sparse(&gram.map(|value| -value)),
        }
    }
}
