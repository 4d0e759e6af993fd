//! A model without a mesh, as a case.

use std::path::Path;
use std::sync::Arc;

use driftwell_formats::{array, table};
use driftwell_meshless::{Kind, Model, Plan, Settled, Table, settle};
use driftwell_problem::{Centre, Descent, MeshlessProblem, Problem, Radius, Value};
use driftwell_sampler::Target;
use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::{Case, Fitted};
use crate::Simulation;
use crate::error::{Result, refuse};
use crate::plan::Aim;
use crate::progress::Stages;
use crate::sampling::{Job, Recorder};
use crate::setup::require_room_without_mesh;
use crate::store::{Appendix, Columns, Description, Fingerprint, MeshlessScene, decode, encode};

/// Errors show `header` as an example.
pub(crate) fn read_table(path: &Path, header: &str) -> Result<Table> {
    if array::is_array_file(path) {
        refuse!(
            "{}: this model needs named columns, such as {header}; give a text table, or in Python a dict or a data frame",
            path.display()
        );
    }
    Ok(Table { source: path.display().to_string(), frame: table::read_frame(path, header)? })
}

pub(crate) struct MeshlessInputs {
    pub problem: MeshlessProblem,
    pub table: Option<Table>,
}

impl MeshlessInputs {
    pub fn read(problem: &MeshlessProblem) -> Result<Self> {
        let options = &problem.sampler;
        if options.proxy.centre != Centre::Mode
            || options.proxy.radius == Some(Radius::Theory)
            || options.descent == Descent::Plain
        {
            refuse!(
                "the theory's initialiser, radius and plain descent are for equations on a mesh; leave them out of [sampler]"
            );
        }
        let table =
            problem.path("data.file").map(|path| read_table(path, Kind::of(problem).header)).transpose()?;
        Ok(Self { problem: problem.clone(), table })
    }

    pub fn settled(&self, aim: Aim, stages: &mut Stages<'_>) -> Result<Settled> {
        stages.begin("mode");
        let require_room =
            |unknowns| require_room_without_mesh(unknowns).map(drop).map_err(|error| error.to_string());
        let settled = settle(&self.problem, self.table.as_ref(), aim, &require_room)?;
        stages.count(settled.solves);
        settled.notes.iter().for_each(|note| log::warn!("{note}"));
        Ok(settled)
    }

    fn fitted(&self, settled: Settled) -> Box<dyn Fitted + '_> {
        let unknown = settled.model.unknown.clone();
        let (scalars, vector) = unknown.recorded();
        let columns = Columns { scalars, vectors: vec![vector], ..Columns::default() };
        Box::new(MeshlessFit { inputs: self, target: unknown.target(&settled.plan), settled, columns })
    }
}

impl Case for MeshlessInputs {
    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of_meshless(&self.problem, self.table.as_ref())
    }

    fn settle(&self, aim: Aim, stages: &mut Stages<'_>) -> Result<Box<dyn Fitted + '_>> {
        Ok(self.fitted(self.settled(aim, stages)?))
    }

    fn restore(&self, plan: &[u8], saved: &Description) -> Result<Option<Box<dyn Fitted + '_>>> {
        let (Some(plan), Some(Problem::Meshless(mut problem))) = (decode::<Plan>(plan), saved.any_problem())
        else {
            return Ok(None);
        };
        problem.sampler = self.problem.sampler.clone();
        if let Some(path) = self.problem.path("data.file") {
            problem.set("data.file", Some(Value::Path(path.into())));
        }
        let (model, notes) = Model::new(&mut problem, self.table.as_ref())?;
        Ok(Some(self.fitted(Settled { problem, model, plan, checks: Vec::new(), notes, solves: 0 })))
    }
}

struct MeshlessFit<'a> {
    inputs: &'a MeshlessInputs,
    settled: Settled,
    target: Arc<dyn Target + Send>,
    columns: Columns,
}

impl Recorder for MeshlessFit<'_> {
    fn layout(&self) -> Option<&driftwell_param::Layout> {
        self.settled.plan.layout.as_ref()
    }

    fn of(&self, states: MatRef<'_, f64>) -> Mat<f64> {
        let (Settled { model, plan, .. }, count) = (&self.settled, self.columns.quantities());
        let mut values = vec![0.0; count * states.ncols()];
        values
            .par_chunks_mut(count)
            .zip(states.par_col_iter())
            .for_each(|(values, state)| model.unknown.record(plan, state, values));
        MatRef::from_row_major_slice(&values, states.ncols(), count).to_owned()
    }
}

impl Fitted for MeshlessFit<'_> {
    fn plan(&self) -> Vec<u8> {
        encode(&self.settled.plan)
    }

    fn describe(&self) -> Description {
        let Settled { problem, model, checks, notes, .. } = &self.settled;
        Description {
            problem: problem.to_toml(),
            fingerprint: self.inputs.fingerprint(),
            checks: checks.clone(),
            notes: notes.clone(),
            truth: problem.path("data.file").and_then(|path| Simulation::behind(&[path])),
            ..Description::new(&problem.sampler, model.subject, model.size.clone(), self.columns.clone())
        }
    }

    fn job(&self, shard: u64) -> Result<Job<'_>> {
        let (laplace, options) = (&self.settled.plan.reference, &self.settled.problem.sampler);
        Ok(Job {
            target: &*self.target,
            laplace,
            quantities: self,
            options,
            shard,
            theory_radius: 1.0,
            centre: None,
        })
    }

    fn appendix(&self) -> Box<dyn Appendix + '_> {
        Box::new(MeshlessScene { model: self.settled.model.clone(), table: self.inputs.table.clone() })
    }

    fn observations(&self) -> usize {
        self.settled.model.observations
    }
}
