//! The maps of a scheme in one precision. They depend on neither the anchor nor the noise.

use std::sync::Arc;

use driftwell_fem::{Location, dot};
use driftwell_lanes::{Linear, Real, Symbolic, Symmetric};
use driftwell_param::{Mixture, Parameterisation};
use faer::Mat;

use super::sampling::interpolation;
use super::{Scheme, converted};
use crate::{Equation, Observations};

/// Vectors are in the scheme's order of elimination.
pub(crate) struct Kernels<T> {
    pub equation: Arc<Equation>,
    pub symbolic: Arc<Symbolic>,
    /// The number of the fields' parameters, after which come the equation's.
    pub first_own: usize,
    pub coefficient: Mixture<T>,
    /// The entries that the coefficient changes.
    pub pattern: Symmetric,
    /// The maps whose transposes assemble those entries: from w c, and from κ.
    pub mass: Option<Linear<T>>,
    pub stiffness: Option<Linear<T>>,
    pub weights: Vec<T>,
    /// For each source.
    pub edges: Vec<Option<EdgeMaps<T>>>,
    /// Empty if the signal is the state.
    pub sheets: Vec<Sheet<T>>,
}

/// An `Edge` in lanes.
pub(crate) struct EdgeMaps<T> {
    pub modes: Linear<T>,
    pub first: usize,
    pub to_nodes: Linear<T>,
    pub is_fixed: bool,
}

/// Γ μ and the state at the points of some images.
pub(crate) struct Sheet<T> {
    pub amplitude: Mixture<T>,
    pub interpolation: Linear<T>,
}

impl<T: Real> Kernels<T> {
    /// `locations` gives where a sheet's points lie on the scheme's mesh.
    pub fn new<L: AsRef<[Location]>>(
        scheme: &Scheme,
        parameterisation: &Parameterisation,
        observations: &Observations,
        locations: impl Fn(usize) -> L,
    ) -> Self {
        let ((symbolic, unknowns), space, equation) = (scheme.ordered(), &scheme.space, &scheme.equation);
        let (nodes, couplings) = (space.node_count(), space.pattern());
        let pattern = Symmetric::new(unknowns.nodes.iter().map(|&node| {
            let others = &couplings.columns
                [couplings.row_starts[node as usize]..couplings.row_starts[node as usize + 1]];
            others
                .iter()
                .filter(|_| scheme.quadrature.is_some())
                .map(|&other| unknowns.of_node[other as usize])
        }));
        let [mass, stiffness] = assembly(scheme, &pattern);
        let edges = scheme.drives.iter().map(|drive| {
            drive.edge.as_ref().map(|edge| EdgeMaps {
                modes: Linear::from_matrix(edge.modes.as_ref()),
                first: parameterisation.dimension() + edge.first,
                to_nodes: Linear::sparse(&unknowns.columns_of(&edge.to_nodes, nodes)),
                is_fixed: edge.is_fixed,
            })
        });
        let sheet = |(index, &channel): (usize, &usize)| {
            let (signal, points) = (equation.absorbed.as_ref()?, observations.points_of(channel));
            let field = parameterisation.field(&points);
            Some(Sheet {
                amplitude: Mixture::new(
                    parameterisation,
                    field,
                    &points,
                    &equation.shares,
                    &*signal.grueneisen,
                ),
                interpolation: Linear::sparse(
                    &unknowns.columns_of(&interpolation(space, locations(index).as_ref()), nodes),
                ),
            })
        };
        Self {
            equation: equation.clone(),
            symbolic: symbolic.clone(),
            first_own: parameterisation.dimension(),
            coefficient: scheme.coefficient(parameterisation),
            pattern,
            mass,
            stiffness,
            weights: converted(&scheme.weights, 1.0),
            edges: edges.collect(),
            sheets: observations.sheets.iter().enumerate().filter_map(sheet).collect(),
        }
    }
}

/// The maps of the reaction and of the diffusion, where those depend on the coefficient.
fn assembly<T: Real>(scheme: &Scheme, pattern: &Symmetric) -> [Option<Linear<T>>; 2] {
    let (space, of_node) = (&scheme.space, &scheme.ordered().1.of_node);
    let Some(shapes) = scheme.shapes() else {
        return [
            Some(Linear::selection(of_node.iter().map(|&place| place as usize), pattern.entries())),
            None,
        ];
    };
    let (points, nodes) = shapes.shape();
    let pairs: Vec<_> = (0..nodes).flat_map(|i| (0..=i).map(move |j| (i, j))).collect();
    let slot =
        |a: u32, b: u32| pattern.slot(of_node[a as usize] as usize, of_node[b as usize] as usize) as u32;
    let cells = space.connectivity().chunks_exact(nodes);
    let slots: Vec<_> =
        cells.flat_map(|cell| pairs.iter().map(move |&(i, j)| slot(cell[i], cell[j]))).collect();
    let mass = scheme.has_reaction().then(|| {
        let table = Mat::from_fn(points, pairs.len(), |at, pair| {
            shapes[(at, pairs[pair].0)] * shapes[(at, pairs[pair].1)]
        });
        Linear::cells(table.as_ref(), slots.clone(), pattern.entries())
    });
    let stiffness = scheme.has_varying_diffusion().then(|| {
        let (gradients, mut physical) = (space.gradients(&scheme.rule), Vec::new());
        Linear::unlike_cells([points, pairs.len()], slots, pattern.entries(), |cell, table| {
            gradients(cell, &mut physical);
            let rows = table.chunks_exact_mut(pairs.len()).zip(physical.chunks_exact(nodes));
            for ((row, physical), weight) in rows.zip(&scheme.weights[cell * points..]) {
                row.iter_mut()
                    .zip(&pairs)
                    .for_each(|(entry, &(i, j))| *entry = weight * dot(&physical[i], &physical[j]));
            }
        })
    });
    [mass, stiffness]
}
