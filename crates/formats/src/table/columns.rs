//! Which column plays which role.

use super::heading::Heading;
use super::{Column, Request};
use crate::error::{Fault, list, quoted};

pub(crate) const ROLES: [&str; 5] = ["x", "y", "z", "value", "sd"];
pub(crate) const VALUE: usize = 3;
pub(crate) const SD: usize = 4;

/// The column of each role.
pub(crate) type Assignment = [Option<usize>; 5];

/// A request, by role.
pub(crate) struct Wanted<'a> {
    pub dimension: usize,
    pub values: bool,
    chosen: [Option<&'a Column>; 5],
}

/// Whether a heading is an accepted name for a role other than the role's own.
fn is_synonym(role: usize, name: &str) -> bool {
    match role {
        VALUE => [
            "u",
            "values",
            "val",
            "observation",
            "observations",
            "observed",
            "obs",
            "measurement",
            "measured",
        ]
        .contains(&name),
        SD => ["sigma", "σ", "std", "stdev", "stddev", "standarddeviation", "uncertainty", "valuesd"]
            .contains(&name),
        _ => {
            let rest = name.strip_prefix(ROLES[role]).or_else(|| name.strip_suffix(ROLES[role]));
            rest.is_some_and(|rest| ["coord", "coordinate", "pos", "position"].contains(&rest))
                || name.strip_prefix("points:") == Some(["0", "1", "2"][role])
        }
    }
}

fn positions(headings: &[Heading], test: impl Fn(usize, &Heading) -> bool) -> Vec<usize> {
    (0..headings.len()).filter(|&column| test(column, &headings[column])).collect()
}

impl<'a> Wanted<'a> {
    pub fn new(request: &'a Request) -> Result<Self, Fault> {
        let mut wanted = Self { dimension: request.dimension, values: request.values, chosen: [None; 5] };
        for (name, column) in &request.columns {
            let fault = |problem: &str| Fault::whole(format!("data.columns has {}, {problem}", quoted(name)));
            let role = ROLES.iter().position(|role| role == name);
            let role = role.ok_or_else(|| fault("which is not a role; use x, y, z, value or sd"))?;
            if (request.dimension..VALUE).contains(&role) {
                return Err(fault(&format!("but the domain has dimension {}; remove it", request.dimension)));
            }
            if *column == Column::Position(0) {
                return Err(fault("at position 0; columns are counted from 1"));
            }
            wanted.chosen[role] = Some(column).filter(|_| role < VALUE || request.values);
        }
        Ok(wanted)
    }

    /// The roles without which the table cannot be read.
    pub fn required(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.dimension).chain(self.values.then_some(VALUE))
    }

    /// The columns whose headings suit a role, among those not `taken`.
    fn candidates(&self, role: usize, headings: &[Heading], taken: &Assignment) -> Vec<usize> {
        let free = |column| !taken.contains(&Some(column));
        let (best, second) = match self.chosen[role] {
            Some(&Column::Position(position)) => {
                return positions(headings, |column, _| column + 1 == position);
            }
            Some(Column::Name(name)) => {
                let wanted = Heading::new(name);
                let alike = |heading: &Heading| {
                    heading.name == wanted.name && (wanted.unit.is_none() || wanted.unit == heading.unit)
                };
                (
                    positions(headings, |_, heading| heading.text == *name),
                    positions(headings, |_, heading| alike(heading)),
                )
            }
            None => (
                positions(headings, |column, heading| free(column) && heading.name == ROLES[role]),
                positions(headings, |column, heading| free(column) && is_synonym(role, &heading.name)),
            ),
        };
        if best.is_empty() { second } else { best }
    }

    fn named_roles(&self) -> impl Iterator<Item = usize> {
        self.required().filter(|&role| !matches!(self.chosen[role], Some(Column::Position(_))))
    }

    /// How many of the required roles these headings name.
    pub(super) fn count_named(&self, headings: &[Heading]) -> usize {
        self.named_roles().filter(|&role| !self.candidates(role, headings, &[None; 5]).is_empty()).count()
    }

    /// Whether these headings name every role that needs a name, and at least one.
    pub(super) fn is_header(&self, headings: &[Heading]) -> bool {
        self.count_named(headings) == self.named_roles().count().max(1)
    }

    /// Assigns the roles, including coordinates beyond the dimension, which must then be constant.
    pub(super) fn by_headings(&self, headings: &[Heading]) -> Result<Assignment, String> {
        // Choosing every coordinate is how a user says that a further one does not matter.
        let all_chosen = self.chosen[..self.dimension].iter().all(Option::is_some);
        let surplus = (self.dimension..VALUE).filter(|_| !all_chosen);
        let mut roles: Vec<usize> = self.required().chain(self.values.then_some(SD)).chain(surplus).collect();
        roles.sort_by_key(|&role| self.chosen[role].is_none());
        let mut assignment = [None; 5];
        for role in roles {
            let name = ROLES[role];
            match self.candidates(role, headings, &assignment)[..] {
                [column] => assign(&mut assignment, role, column)?,
                [] if self.chosen[role].is_none() && self.required().all(|required| required != role) => {}
                [] => {
                    let sought = match self.chosen[role] {
                        Some(Column::Name(chosen)) => format!("{} for {name}", quoted(chosen)),
                        Some(Column::Position(position)) => format!("{position} for {name}"),
                        None => format!("for {name}"),
                    };
                    return Err(format!(
                        "there is no column {sought} among {}; head one \"{name}\", or give its heading or \
                         position as data.columns.{name}",
                        list(headings.iter().map(|heading| quoted(&heading.text)))
                    ));
                }
                [first, second, ..] => {
                    return Err(format!(
                        "columns {} ({}) and {} ({}) could both be {name}; rename one, or give the position of \
                         the right one as data.columns.{name}",
                        first + 1,
                        quoted(&headings[first].text),
                        second + 1,
                        quoted(&headings[second].text)
                    ));
                }
            }
        }
        Ok(assignment)
    }

    /// Assigns the roles of a table without a header, if its width leaves only one way.
    pub fn by_count(&self, width: usize) -> Result<Assignment, String> {
        let mut assignment = [None; 5];
        for (role, chosen) in self.chosen.iter().enumerate() {
            match *chosen {
                Some(&Column::Position(position)) if position <= width => {
                    assign(&mut assignment, role, position - 1)?
                }
                Some(_) => {
                    return Err(format!(
                        "the table has no header and {width} columns, so data.columns.{} must be a position \
                         from 1 to {width}",
                        ROLES[role]
                    ));
                }
                None => {}
            }
        }
        let mut roles: Vec<usize> = self.required().filter(|&role| assignment[role].is_none()).collect();
        let free: Vec<usize> = (0..width).filter(|&column| !assignment.contains(&Some(column))).collect();
        // In fewer dimensions, one more column could as well be a coordinate.
        if self.values && self.dimension == 3 && width == 5 && free.len() == 5 {
            roles.push(SD);
        }
        if !roles.is_empty() && roles.len() != free.len() {
            return Err(format!(
                "the table has no header and {width} column(s), which leaves it unclear where {} are; add a \
                 header line, or give their positions in data.columns",
                list(roles.iter().map(|&role| ROLES[role].into()))
            ));
        }
        for (role, column) in roles.into_iter().zip(free) {
            assignment[role] = Some(column);
        }
        Ok(assignment)
    }
}

fn assign(assignment: &mut Assignment, role: usize, column: usize) -> Result<(), String> {
    if let Some(other) = assignment.iter().position(|&taken| taken == Some(column)) {
        let (first, second) = (ROLES[other], ROLES[role]);
        return Err(format!(
            "data.columns gives column {} to both {first} and {second}; change one",
            column + 1
        ));
    }
    assignment[role] = Some(column);
    Ok(())
}
