//! Reads and validates a problem without solving it.

use driftwell_meshless::{Kind, Model};
use driftwell_problem::{MeshlessProblem, PdeProblem, Problem};
use serde::Serialize;

use crate::case::{MeshlessInputs, raised_modes};
use crate::error::{Result, refuse};
use crate::sampling::functional_rules;
use crate::setup::{DEFAULT_MODES, Data, Setup, estimate_memory, require_room_without_mesh};

/// What a problem amounts to.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Inspection {
    /// For a model that has no mesh, its size in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Of the domain.
    pub dimension: usize,
    /// Of a mesh file as given, or of a shape at the resolution where a run would start.
    pub cells: usize,
    /// The corners of those cells.
    pub vertices: usize,
    /// The domain's length, area or volume.
    pub measure: f64,
    /// The names of the physical groups.
    pub groups: Vec<String>,
    /// The rows that will be used.
    pub observations: usize,
    /// The number of probes.
    pub probes: usize,
    /// The number of functions in the basis.
    pub modes: usize,
    /// Of −Δ, ascending. A piecewise basis has none.
    pub eigenvalues: Vec<f64>,
    /// The nodes at that resolution where the state is not given.
    pub unknowns: usize,
    /// An estimate of a run's peak memory there.
    pub memory_bytes: u64,
    /// Remarks on the input.
    pub notes: Vec<String>,
}

/// Bytes for each observation: as read, located on two meshes, and as a residual.
const PER_OBSERVATION: f64 = 130.0;

/// Reads everything that a problem names, and builds its basis.
pub fn inspect(problem: &Problem) -> Result<Inspection> {
    match problem {
        Problem::Pde(problem) => on_mesh(problem),
        Problem::Meshless(problem) => meshless(problem),
    }
}

fn meshless(problem: &MeshlessProblem) -> Result<Inspection> {
    let MeshlessInputs { mut problem, table } = MeshlessInputs::read(problem)?;
    if table.is_none() && Kind::of(&problem).has_observations() {
        let model = Some(format!("{}, with no observations; only its keys were checked", problem.kind));
        return Ok(Inspection { model, ..Inspection::default() });
    }
    let (model, notes) = Model::new(&mut problem, table.as_ref())?;
    notes.iter().for_each(|note| log::warn!("{note}"));
    let unknowns = model.unknown.names().len();
    Ok(Inspection {
        dimension: model.readout.axes().len(),
        observations: model.observations,
        model: Some(model.size),
        unknowns,
        memory_bytes: require_room_without_mesh(unknowns)?,
        notes,
        ..Inspection::default()
    })
}

fn on_mesh(problem: &PdeProblem) -> Result<Inspection> {
    let mut setup = Setup::new(problem)?;
    if let Some(path) = problem.data.iter().flat_map(|data| &data.files).find(|path| !path.exists()) {
        refuse!(
            "{}: there is no such file; check the path, make it with `simulate`, or check the rest with --set data=",
            path.display()
        );
    }
    let observations = Data::read(&mut setup)?.map_or(0, |data| data.observations.values.len());
    let probes = setup.probes()?.len();
    functional_rules(&setup)?;
    let basis = setup.basis(problem.prior.modes.unwrap_or(DEFAULT_MODES))?;
    setup.scale(&basis, observations.max(1))?;
    setup.notes.extend(raised_modes(problem, &basis));
    let (domain, modes) = (&setup.domain, basis.modes());
    let resolution = setup.first_resolution(&basis);
    let space = setup.space(resolution, modes)?;
    let mesh = space.mesh();
    let (cells, vertices, measure) =
        domain.census().map_or((mesh.cell_count(), mesh.vertex_count(), mesh.measure()), |census| {
            (census.cells, census.vertices, census.measure)
        });
    Ok(Inspection {
        model: None,
        dimension: domain.dimension(),
        cells,
        vertices,
        measure,
        groups: mesh.groups().iter().map(|group| group.name.clone()).collect(),
        observations,
        probes,
        modes,
        eigenvalues: basis.eigenvalues().to_vec(),
        unknowns: setup.equation.fixed.at_nodes(&space).iter().filter(|holder| holder.is_none()).count(),
        memory_bytes: (estimate_memory(&setup, resolution, modes) + PER_OBSERVATION * observations as f64)
            as u64,
        notes: setup.notes.clone(),
    })
}
