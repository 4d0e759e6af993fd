//! Which column plays which role.

use super::heading::Heading;
use super::{Column, Request};
use crate::error::{Fault, list, quoted};

pub(crate) const ROLES: ByRole<&str> = ["x", "y", "z", "value", "sd", "light", "wavelength"];
pub(crate) const VALUE: usize = 3;
pub(crate) const SD: usize = 4;
pub(crate) const LIGHT: usize = 5;
pub(crate) const WAVELENGTH: usize = 6;

/// Headings of the value that name what was measured.
const QUANTITIES: [&str; 2] = ["head", "rate"];

pub(crate) type ByRole<T> = [T; 7];
/// The column of each role.
pub(crate) type Assignment = ByRole<Option<usize>>;
pub(super) const UNASSIGNED: Assignment = [None; _];

/// A request, by role.
pub(crate) struct Wanted<'a> {
    pub dimension: usize,
    pub values: bool,
    series: bool,
    /// Whether the value may be headed by one of [`QUANTITIES`].
    quantities: bool,
    chosen: ByRole<Option<&'a Column>>,
}

/// Refuses a finite number that its role cannot take. `label` says which column holds it.
pub(crate) fn check(role: usize, number: f64, label: &str) -> Result<(), String> {
    let wanted = match role {
        SD | WAVELENGTH if number <= 0.0 => "positive",
        LIGHT if number.fract() != 0.0 || !(1.0..=u32::MAX.into()).contains(&number) => {
            "a whole number, counted from 1"
        }
        _ => return Ok(()),
    };
    Err(format!("the {} in {label} is {number} but must be {wanted}; correct or remove the row", ROLES[role]))
}

/// Whether a heading is any accepted name for a role.
pub(super) fn is_name(role: usize, name: &str) -> bool {
    name == ROLES[role] || is_synonym(role, name)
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
        LIGHT => ["illumination", "source"].contains(&name),
        WAVELENGTH => {
            ["wavelength", "wavelengths", "lambda", "λ"].contains(&name.strip_suffix("nm").unwrap_or(name))
        }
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
        let mut wanted = Self {
            dimension: request.dimension,
            values: request.values,
            series: request.series,
            quantities: false,
            chosen: [None; _],
        };
        for (name, column) in &request.columns {
            let fault = |problem: &str| Fault::whole(format!("data.columns has {}, {problem}", quoted(name)));
            let role = ROLES.iter().position(|role| role == name);
            let role = role
                .ok_or_else(|| fault("which is not a role; use x, y, z, value, sd, light or wavelength"))?;
            if (request.dimension..VALUE).contains(&role) {
                return Err(fault(&format!("but the domain has dimension {}; remove it", request.dimension)));
            }
            if *column == Column::Position(0) {
                return Err(fault("at position 0; columns are counted from 1"));
            }
            wanted.chosen[role] =
                wanted.required().chain(wanted.optional()).any(|it| it == role).then_some(column);
        }
        Ok(wanted)
    }

    /// The same request, in which the value may also be headed by its quantity.
    pub(super) fn with_quantities(&self) -> Self {
        Self { quantities: true, ..*self }
    }

    /// The roles that are read if they have a column.
    pub fn optional(&self) -> impl Iterator<Item = usize> + use<> {
        self.values
            .then_some(SD)
            .into_iter()
            .chain(self.series.then_some([LIGHT, WAVELENGTH]).into_iter().flatten())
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
        match (&best[..], &second[..]) {
            ([], []) if self.quantities && role == VALUE && self.chosen[role].is_none() => {
                positions(headings, |column, heading| free(column) && QUANTITIES.contains(&&*heading.name))
            }
            ([], _) => second,
            _ => best,
        }
    }

    fn named_roles(&self) -> impl Iterator<Item = usize> {
        self.required().filter(|&role| !matches!(self.chosen[role], Some(Column::Position(_))))
    }

    /// How many of the required roles these headings name.
    pub(super) fn count_named(&self, headings: &[Heading]) -> usize {
        self.named_roles().filter(|&role| !self.candidates(role, headings, &UNASSIGNED).is_empty()).count()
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
        let mut roles: Vec<usize> = self.required().chain(self.optional()).chain(surplus).collect();
        roles.sort_by_key(|&role| self.chosen[role].is_none());
        let mut assignment = UNASSIGNED;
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
        let mut assignment = UNASSIGNED;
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
