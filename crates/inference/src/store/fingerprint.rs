//! Whether draws belong to a problem.

use driftwell_meshless::Table;
use driftwell_problem::{Geometry, MeshlessProblem, Sampler, Value};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::setup::Inputs;

/// What must be unchanged for draws to belong together. Files count by their content, not their names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    /// The problem as given, less its paths, its seed and its length.
    settings: String,
    observations: u64,
    mesh: u64,
    probes: u64,
}

fn forget_length(sampler: &mut Sampler) {
    (sampler.ess, sampler.draws, sampler.max_gradients, sampler.seed) = (None, None, None, 0);
}

impl Fingerprint {
    pub fn new(inputs: &Inputs) -> Self {
        let mut problem = inputs.setup.problem.clone();
        forget_length(&mut problem.sampler);
        problem.output = Default::default();
        if let Some(data) = &mut problem.data {
            (data.files, data.mask) = (vec!["data".into()], None);
        }
        let mut mesh = Xxh3::new();
        if let Geometry::Mesh(path) = &mut problem.domain.geometry {
            *path = "mesh".into();
            let space = driftwell_fem::Space::new(inputs.setup.domain.outline().clone(), 2);
            mesh.update(bytemuck::cast_slice(space.points()));
            mesh.update(bytemuck::cast_slice(space.connectivity()));
            (0..space.mesh().groups().len())
                .for_each(|group| mesh.update(bytemuck::cast_slice(&space.group_nodes(group))));
        }
        let (observations, mut data) = (&inputs.observations, Xxh3::new());
        for values in [
            observations.points.as_flattened(),
            &observations.values,
            observations.sds.as_deref().unwrap_or(&[]),
        ] {
            data.update(bytemuck::cast_slice(values));
        }
        observations.rows.iter().skip(1).for_each(|rows| data.update(bytemuck::cast_slice(rows)));
        let probes = xxh3_64(bytemuck::cast_slice(&inputs.probes));
        Self { settings: problem.identity(), observations: data.digest(), mesh: mesh.digest(), probes }
    }

    pub fn of_meshless(problem: &MeshlessProblem, table: Option<&Table>) -> Self {
        let (mut problem, mut data) = (problem.clone(), Xxh3::new());
        forget_length(&mut problem.sampler);
        if let Some(table) = table {
            problem.set("data.file", Some(Value::Path("data".into())));
            for series in &table.frame.columns {
                data.update(format!("{:?}", (&series.name, &series.levels)).as_bytes());
                data.update(bytemuck::cast_slice(&series.values));
            }
        }
        Self { settings: problem.to_toml(), observations: data.digest(), ..Self::default() }
    }

    /// How another differs from this one, in words.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let only_in = |a: &str, b: &str| {
            a.lines().find(|line| !b.lines().any(|known| known == *line)).map(|line| format!("`{line}`"))
        };
        let hashes = [
            ("observations", self.observations, other.observations),
            ("meshes", self.mesh, other.mesh),
            ("probes", self.probes, other.probes),
        ];
        match (only_in(&self.settings, &other.settings), only_in(&other.settings, &self.settings)) {
            (Some(old), Some(new)) => Some(format!("one has {old} and the other {new}")),
            (Some(line), None) | (None, Some(line)) => Some(format!("only one has {line}")),
            _ if self.settings != other.settings => Some("their settings differ".into()),
            _ => hashes
                .iter()
                .find(|(_, old, new)| old != new)
                .map(|(name, ..)| format!("their {name} differ")),
        }
    }
}
