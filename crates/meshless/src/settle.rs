//! Raises whatever resolution the user left open, until the fit asks for no more.

use driftwell_diagnostics::Check;
use driftwell_problem::{MeshlessProblem, ProblemError, Value};

use crate::{Aim, Model, Plan, Result, Table};

const MOST_ROUNDS: usize = 16;

/// A model with every automatic choice made. Nothing in it depends on the seed.
pub struct Settled {
    /// With those choices written in.
    pub problem: MeshlessProblem,
    /// At that resolution.
    pub model: Model,
    /// Its fit.
    pub plan: Plan,
    /// The checks that need no draws.
    pub checks: Vec<Check>,
    /// Remarks on the input.
    pub notes: Vec<String>,
    /// The gradients that were taken.
    pub solves: u64,
}

/// Fits a problem, and refines it while there is room for a state of the next length.
pub fn settle(
    given: &MeshlessProblem,
    table: Option<&Table>,
    aim: Aim,
    require_room: &dyn Fn(usize) -> std::result::Result<(), String>,
) -> Result<Settled> {
    let (mut asked, mut latest) = (given.clone(), None::<Settled>);
    for _ in 0..MOST_ROUNDS {
        let mut problem = asked.clone();
        let built = Model::new(&mut problem, table).and_then(|built| {
            require_room(built.0.unknown.names().len())
                .map(|()| built)
                .map_err(|message| ProblemError::new("[model]", message))
        });
        let (model, notes) = match (built, &latest) {
            // A refinement past a limit leaves the last fit, whose check says what it lacks.
            (Err(_), Some(_)) => break,
            (built, _) => built?,
        };
        let fitted = model.unknown.fit(aim, latest.as_ref().map(|earlier| &earlier.plan))?;
        let solves = fitted.solves + latest.map_or(0, |earlier| earlier.solves);
        let mut checks = fitted.checks;
        let is_checked = given.flag("checks.mesh") != Some(false);
        checks.retain(|check| is_checked || check.name != "resolution");
        // Modes that the user gives are the user's prior.
        for check in
            checks.iter_mut().filter(|check| check.name == "modes" && given.get("prior.modes").is_some())
        {
            *check = check.clone().advisory();
        }
        latest = Some(Settled { problem, model, plan: fitted.plan, checks, notes, solves });
        let mut wishes = fitted.wishes;
        wishes.retain(|&(key, _)| given.get(key).is_none() && (is_checked || key == "prior.modes"));
        if wishes.is_empty() {
            break;
        }
        if wishes.iter().any(|wish| wish.0 == "prior.modes") {
            // The solver is chosen afresh for the new modes.
            asked = given.clone();
            wishes.retain(|wish| wish.0 == "prior.modes");
        }
        for (key, count) in wishes {
            log::debug!("raising {key} to {count}");
            asked.set(key, Some(Value::Count(count)));
        }
    }
    Ok(latest.expect("the first round fits or fails"))
}
