//! One source on one space: the state at the fixed nodes, and the load.

use driftwell_fem::{BoundaryRule, Matrix, Space};
use faer::{ColRef, Mat};

use super::sampling::locate;
use crate::Equation;
use crate::sparse::{from_rows, product, scaled_rows, transposed_product};

pub(crate) struct Drive {
    lift: Vec<f64>,
    load: Vec<f64>,
    pub edge: Option<Edge>,
}

/// The unknown part of a boundary condition, at its sites: fixed nodes, or quadrature points.
pub(crate) struct Edge {
    /// A row for each site.
    pub modes: Mat<f64>,
    /// Where their weights start among the equation's parameters.
    pub first: usize,
    /// A row for each site, of what a unit there adds to each node's value or load.
    pub to_nodes: Matrix,
    /// Whether the sum of the modes is the state, and not the logarithm of the inflow.
    pub is_fixed: bool,
}

impl Edge {
    /// The state or the inflow at the sites.
    pub fn values(&self, own: &[f64]) -> Vec<f64> {
        let sums = &self.modes * ColRef::from_slice(&own[self.first..][..self.modes.ncols()]);
        sums.iter().map(|&sum| if self.is_fixed { sum } else { sum.exp() }).collect()
    }

    /// Adds to `of_own` what follows from slopes in each node's value or load.
    pub fn pull_back(&self, nodal: &[f64], own: &[f64], of_own: &mut [f64]) {
        let mut of_sums = product(&self.to_nodes, nodal);
        if !self.is_fixed {
            of_sums.iter_mut().zip(self.values(own)).for_each(|(slope, inflow)| *slope *= inflow);
        }
        let of_modes = self.modes.transpose() * ColRef::from_slice(&of_sums);
        add(&mut of_own[self.first..], of_modes.iter().copied().collect());
    }
}

impl Drive {
    /// Adds the wells and the boundary of a source to the `load` of its density.
    pub fn new(
        equation: &Equation,
        index: usize,
        space: &Space,
        rule: &BoundaryRule,
        mut load: Vec<f64>,
    ) -> Self {
        let (source, nodes) = (&equation.sources[index], space.points());
        let (fixed, inflow) = (equation.fixed.at_nodes(space), source.inflow.at_points(space, rule));
        let lift =
            fixed.iter().zip(nodes).map(|(holder, node)| holder.flatten().map_or(0.0, |value| value(node)));
        let factor = if equation.robin > 0.0 { equation.robin } else { 1.0 };
        let loads = |points: &[usize]| {
            let locations: Vec<_> = points.iter().map(|&point| rule.locations[point]).collect();
            scaled_rows(space.interpolation(&locations), |at| factor * rule.weights[points[at]])
        };
        let (known, values): (Vec<_>, Vec<_>) = (0..inflow.len())
            .filter_map(|point| Some((point, inflow[point].flatten()?(&rule.points[point]))))
            .unzip();
        add(&mut load, transposed_product(&loads(&known), &values));
        if !source.wells.is_empty() {
            let (points, rates): (Vec<_>, Vec<_>) = source.wells.iter().copied().unzip();
            add(&mut load, transposed_product(&space.interpolation(&locate(space, &points)), &rates));
        }
        let edge = source.modes.as_ref().map(|modes| {
            let is_fixed = equation.fixed.has_unknown();
            let (holders, places) = if is_fixed { (&fixed, nodes) } else { (&inflow, &rule.points[..]) };
            let sites: Vec<_> =
                (0..holders.len()).filter(|&site| matches!(holders[site], Some(None))).collect();
            Edge {
                modes: modes.at(&sites.iter().map(|&site| places[site]).collect::<Vec<_>>()),
                first: equation.first_mode(index),
                to_nodes: match is_fixed {
                    true => from_rows(sites.iter().map(|&node| [(node as u32, 1.0)]), nodes.len()),
                    false => loads(&sites),
                },
                is_fixed,
            }
        });
        Self { lift: lift.collect(), load, edge }
    }

    /// The state at the fixed nodes, zero elsewhere, and the load, at the equation's parameters.
    pub fn at(&self, own: &[f64]) -> [Vec<f64>; 2] {
        let mut both = [self.lift.clone(), self.load.clone()];
        if let Some(edge) = &self.edge {
            add(
                &mut both[usize::from(!edge.is_fixed)],
                transposed_product(&edge.to_nodes, &edge.values(own)),
            );
        }
        both
    }
}

fn add(sums: &mut [f64], terms: Vec<f64>) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}
