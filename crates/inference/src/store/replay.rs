//! The model of a finished run, built again from its posterior file alone.

use std::sync::Arc;

use driftwell_fem::{MeshBuilder, Space};
use driftwell_models::{Elliptic, Linearised, Measurements, Observations, Prediction};
use driftwell_param::{Basis, Parameterisation, Sampled};

use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::scene::fit_of;
use super::{Description, Scene};
use crate::Error;
use crate::error::Result;
use crate::setup::Setup;

pub(crate) struct Replay {
    pub setup: Setup,
    pub parameterisation: Parameterisation,
}

impl Replay {
    pub fn new(description: &Description, scene: &Scene) -> Result<Self> {
        let problem = description.parsed_problem()?;
        let setup = Setup::with_mesh(&problem, scene.mesh_file.clone())?;
        let basis = match &scene.sites.basis {
            Sampled::Table { values, .. } => stored_basis(&setup, scene, values)?,
            _ => setup.basis(problem.prior.modes.unwrap_or(1))?,
        };
        Ok(Self { parameterisation: setup.parameterisation(basis, setup.given_zones())?, setup })
    }

    /// The model at the mode, with any observations and independent errors. `typical` holds draws in rows.
    pub fn model(
        &self,
        scene: &Scene,
        observations: Observations,
        typical: MatRef<'_, f64>,
    ) -> Result<Elliptic> {
        let (setup, parameterisation) = (&self.setup, self.parameterisation.clone());
        let space = setup.space(setup.domain.fixed.unwrap_or(0), parameterisation.modes())?;
        let measurements = Arc::new(Measurements::independent(Arc::new(observations)));
        let model =
            Elliptic::new(space, setup.equation.clone(), measurements, parameterisation, &scene.mode)?;
        Ok(model.for_sampling(spaced(typical), |_| None, 0))
    }

    /// The run's own observations, in the mesh's coordinates.
    pub fn observations(&self, scene: &Scene) -> Observations {
        let (seen, channels) = (&scene.observations, scene.observations.channels());
        let points = seen.points.iter().map(|point| self.setup.domain.flatten(point).0).collect();
        Observations::new(points, seen.values.clone(), seen.sds.clone(), seen.rows.len(), |row| channels[row])
    }

    /// The signal at the mode and the noise's sd, which a file of version 1 does not hold.
    pub fn fit(
        &self,
        description: &Description,
        scene: &Scene,
        typical: MatRef<'_, f64>,
    ) -> Result<[Vec<f64>; 2]> {
        match &scene.fit {
            Some(fit) => Ok(fit.clone()),
            None => Ok(fit_of(&self.model(scene, self.observations(scene), typical)?, description.noise.sd)),
        }
    }

    /// The model with the run's own observations and noise.
    pub fn fitted_model(
        &self,
        description: &Description,
        scene: &Scene,
        typical: MatRef<'_, f64>,
    ) -> Result<Elliptic> {
        let model = self.model(scene, self.observations(scene), typical)?;
        Ok(crate::plan::with_noise(model, description.noise.shape)?.for_sampling(
            spaced(typical),
            |_| None,
            0,
        ))
    }
}

/// How draws of the parameters, in rows, change the model's predictions. Those of `map` take the linearised model
/// whose posterior they are: through the model itself they would leave a curved ridge, and miss the data.
pub(crate) fn drawn_changes(
    model: &Elliptic,
    description: &Description,
    draws: MatRef<'_, f64>,
) -> Vec<Prediction> {
    let linearised = description.method == "laplace";
    let origin = |k: usize| if linearised { model.anchor()[k] } else { 0.0 };
    let columns = Mat::from_fn(draws.ncols(), draws.nrows(), |k, draw| draws[(draw, k)] - origin(k));
    model.prediction_changes(columns.as_ref(), linearised).collect()
}

/// Eight of some rows, as columns.
fn spaced(rows: MatRef<'_, f64>) -> Mat<f64> {
    Mat::from_fn(rows.ncols(), 8, |k, draw| rows[(draw * rows.nrows() / 8, k)])
}

/// Computed eigenfunctions, from their values on the stored mesh: computing them again could turn their signs.
fn stored_basis(setup: &Setup, scene: &Scene, values: &Mat<f64>) -> Result<Basis> {
    let (domain, dimension) = (&setup.domain, setup.domain.dimension());
    let mut builder = MeshBuilder::new(
        scene
            .points
            .iter()
            .map(|point| domain.flatten(point).0)
            .map(|mut point| {
                point[dimension..].fill(0.0);
                point
            })
            .collect(),
    );
    let cells = || scene.cells.chunks_exact(scene.nodes_per_cell);
    cells().for_each(|cell| {
        builder.add_cell(dimension, &cell.iter().map(|&node| node as u32).collect::<Vec<_>>(), &[])
    });
    let (mesh, _) =
        builder.build().map_err(|error| Error::Input(format!("the posterior file's mesh: {error}")))?;
    let order = if scene.nodes_per_cell == mesh.kind().corner_count() { 1 } else { 2 };
    let (space, mut stored) = (Space::new(Arc::new(mesh), order), vec![0; scene.points.len()]);
    space
        .connectivity()
        .iter()
        .zip(&scene.cells)
        .for_each(|(&node, &old)| stored[node as usize] = old as usize);
    let values = Mat::from_fn(space.node_count(), values.ncols(), |node, mode| values[(stored[node], mode)]);
    Ok(Basis::tabulated(Arc::new(space), values, scene.eigenvalues.clone()))
}
