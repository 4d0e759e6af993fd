//! How a run tells its caller where it is, and what each stage took.

use std::time::Instant;

use serde::{Deserialize, Serialize};

/// Hears of a run's progress. Remarks and warnings go to the `log` crate.
pub trait Progress: Sync {
    /// A stage has begun.
    fn stage(&self, _name: &str) {}

    /// The current stage has done about this share of its work.
    fn advance(&self, _share: f64, _detail: &str) {}
}

/// What one stage took.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    /// Its name.
    pub name: String,
    /// By the wall clock.
    pub seconds: f64,
    /// Evaluations of the model, exact or approximate, and products with its curvature.
    pub solves: u64,
}

/// Announces stages and times them.
pub(crate) struct Stages<'a> {
    pub progress: &'a dyn Progress,
    finished: Vec<Stage>,
    current: Option<(Stage, Instant)>,
}

impl<'a> Stages<'a> {
    pub fn new(progress: &'a dyn Progress) -> Self {
        Self { progress, finished: Vec::new(), current: None }
    }

    /// Ends the current stage and begins this one. A name that comes again adds to its first entry.
    pub fn begin(&mut self, name: &str) {
        driftwell_lanes::Interrupt::check();
        self.finished = self.so_far();
        self.progress.stage(name);
        self.current = Some((Stage { name: name.into(), seconds: 0.0, solves: 0 }, Instant::now()));
    }

    pub fn count(&mut self, solves: u64) {
        *self.solves() += solves;
    }

    /// The current stage's count, for work that adds to it as it goes.
    pub fn solves(&mut self) -> &mut u64 {
        &mut self.current.as_mut().expect("a stage has begun").0.solves
    }

    pub fn so_far(&self) -> Vec<Stage> {
        let current = self
            .current
            .as_ref()
            .map(|(stage, start)| Stage { seconds: start.elapsed().as_secs_f64(), ..stage.clone() });
        combined(self.finished.iter().cloned().chain(current))
    }
}

/// One entry for each name, in order of first appearance.
pub(crate) fn combined(stages: impl IntoIterator<Item = Stage>) -> Vec<Stage> {
    let mut totals: Vec<Stage> = Vec::new();
    for stage in stages {
        match totals.iter_mut().find(|total| total.name == stage.name) {
            Some(total) => {
                (total.seconds, total.solves) = (total.seconds + stage.seconds, total.solves + stage.solves)
            }
            None => totals.push(stage),
        }
    }
    totals
}
