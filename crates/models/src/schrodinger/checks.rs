//! What the checks on a fit need from the model, all at its anchor.

use std::sync::Arc;

use driftwell_fem::{Point, Space};
use driftwell_lanes::{Block, Width};
use faer::{ColRef, Mat, MatRef};

use super::Schrodinger;
use crate::elliptic::{Multigrid, Scheme};
use crate::observations::locate;
use crate::{Observations, Unsolvable};

impl Schrodinger {
    /// How much the likelihood's gradient would change if the equation were solved on a finer space.
    pub fn gradient_change(&self, finer: Arc<Space>) -> Result<Vec<f64>, Unsolvable> {
        let scheme = Scheme::consistent(finer, &*self.parameterisation.background);
        let field = scheme.field::<f64>(&self.parameterisation);
        let mut field_space = field.at(&self.increment.anchor, Width::Narrow);
        let operator = scheme.operator(|point| field_space.values.row(point)[0]);

        let mut multigrid = Multigrid::new(self.increment.factor.clone());
        let below = (&**self.space(), &self.meshed.scheme.ordered().1, &self.state[..]);
        let state = multigrid.refine(below, &scheme, &operator, self.meshed.boundary.lift(&scheme.space))?;
        drop(operator);
        let observations = &self.meshed.observations;
        let (residual, _) =
            observations.residual_sums(&scheme.space, &locate(&scheme.space, &observations.points), &state);
        let adjoint = multigrid.solve(
            &scheme.interior.restrict(&residual),
            vec![0.0; scheme.interior.count()],
            1e-6,
        )?;
        let adjoint = scheme.at_points(&scheme.interior.extend(adjoint, vec![0.0; state.len()]));

        let products = scheme
            .at_points(&state)
            .into_iter()
            .zip(adjoint)
            .zip(&scheme.weights)
            .map(|((u, p), w)| -w * u * p);
        let [mut sites, mut gradient] =
            [field.sites(), self.increment.anchor.len()].map(|rows| Block::zeros(rows, Width::Narrow));
        sites.assign_rows(&products.collect::<Vec<_>>());
        field.pull_back(&mut sites, &mut field_space, &mut gradient);
        Ok(gradient
            .column(0)
            .zip(self.increment.gradient_at_anchor())
            .map(|(fine, coarse)| fine - coarse)
            .collect())
    }

    /// The predicted value of each observation.
    pub fn predictions(&self) -> Vec<f64> {
        Observations::predictions(self.space(), &self.meshed.locations, &self.state)
    }

    /// The change of each prediction, to first order, for each column's change of the parameters.
    pub fn prediction_changes(&self, directions: MatRef<'_, f64>) -> impl Iterator<Item = Vec<f64>> {
        let tangents = self.increment.tangents(directions);
        (0..tangents.ncols()).map(move |column| {
            let nodal = self
                .meshed
                .scheme
                .ordered()
                .1
                .extend(tangents.col(column).iter().copied(), vec![0.0; self.state.len()]);
            Observations::predictions(self.space(), &self.meshed.locations, &nodal)
        })
    }

    /// The likelihood's slope and Gauss–Newton curvature in further parameters, each of which multiplies
    /// the coefficient by the exponential of one of `count` shapes, while the old parameters follow as `follow`
    /// says, given the curvature that couples them to the new.
    pub fn score(
        &self,
        count: usize,
        shapes: impl Fn(&Point, usize) -> f64,
        follow: impl FnOnce(MatRef<'_, f64>) -> Mat<f64>,
    ) -> (Vec<f64>, Mat<f64>) {
        let (points, unknowns, parameters) =
            (&self.meshed.scheme.points, self.meshed.gram.rows(), self.increment.anchor.len());
        let at_points = Mat::from_fn(points.len(), count, |point, shape| shapes(&points[point], shape));
        let both = self.increment.map_columns(
            at_points.as_ref(),
            unknowns + parameters,
            |workspace, shapes, output| {
                let (responses, coupling) = output.split_at_row_mut(unknowns);
                workspace.perturb_in_proportion(shapes);
                workspace.respond().store(responses);
                workspace.observe_and_pull_back(coupling);
            },
        );
        let (responses, coupling) = both.split_at_row(unknowns);
        let responses = responses + self.increment.tangents(follow(coupling).as_ref());
        let slopes = responses.transpose() * ColRef::from_slice(&self.increment.misfit.residual);
        (slopes.iter().copied().collect(), responses.transpose() * self.observed(&responses))
    }
}
