//! The keys of `kind = "darcy"`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{BoundaryPrior, ByGroup, Given};
use crate::Formula;
use crate::field::{Field, Result};
use crate::write::{Writer, formula, list, path, real};

/// −∇·(a∇u) = source + wells, with the conductivity a unknown.
#[derive(Clone, Debug, PartialEq)]
pub struct Darcy {
    /// The inflow for each unit of the domain. Regions that a table leaves out have none.
    pub source: ByGroup,
    /// Sources at points.
    pub wells: Wells,
    /// The head u on the boundary.
    pub boundary: ByGroup<Given<Formula>>,
    /// The inflow for each unit of the boundary, where no head is given. Boundary with neither has no flow.
    pub flux: Option<ByGroup>,
    /// The prior on unknown heads.
    pub boundary_prior: BoundaryPrior,
}

/// Where the wells are listed.
#[derive(Clone, Debug, PartialEq)]
pub enum Wells {
    /// In a table of coordinates and rates.
    File(PathBuf),
    /// In the problem.
    List(Vec<Well>),
}

impl Default for Wells {
    fn default() -> Self {
        Self::List(Vec::new())
    }
}

/// A source at a point.
#[derive(Clone, Debug, PartialEq)]
pub struct Well {
    /// Its 1 to 3 coordinates.
    pub at: Vec<f64>,
    /// Positive injects, and negative pumps.
    pub rate: f64,
}

impl Darcy {
    pub(super) fn read(section: &Field) -> Result<Self> {
        let heads = section.get("boundary");
        if !heads.is_given() {
            return Err(heads.expected(
                "the head on the boundary: a formula or \"unknown\", or a table of those by boundary group",
            ));
        }
        let boundary = ByGroup::read(&heads, |field| Given::read(field, Field::formula))?;
        let source = section.get("source").optional(|field| ByGroup::read(field, Field::formula))?;
        Ok(Self {
            source: source.unwrap_or(ByGroup::constant(0.0)),
            wells: section.get("wells").optional(wells)?.unwrap_or_default(),
            flux: section.get("flux").optional(|field| flux(field, &boundary))?,
            boundary,
            boundary_prior: BoundaryPrior::read(section)?,
        })
    }

    pub(super) fn write(&self, file: &mut Writer) {
        file.changed("source", &self.source, &ByGroup::constant(0.0), |source| source.written(formula));
        file.changed("wells", &self.wells, &Wells::default(), |wells| match wells {
            Wells::File(table) => path(table),
            Wells::List(wells) => {
                list(wells, |well| format!("{{ at = {:?}, rate = {} }}", well.at, real(well.rate)))
            }
        });
        file.key("boundary", self.boundary.written(|head| head.written(formula)));
        file.optional("flux", self.flux.as_ref().map(|flux| flux.written(formula)));
        self.boundary_prior.write(file);
    }
}

fn flux(field: &Field, heads: &ByGroup<Given<Formula>>) -> Result<ByGroup> {
    let ByGroup::Groups(heads) = heads else {
        return Err(field.error(
            "model.boundary gives a head on the whole boundary, which leaves no room for a flux; give the \
             heads by group, as in boundary = { left = 10 }, or remove this key",
        ));
    };
    let with_head: BTreeSet<&str> = heads.iter().map(|(group, _)| group.as_str()).collect();
    match field.entries().find(|(group, _)| with_head.contains(group)) {
        Some((_, both)) => Err(both.error("this group has a head in model.boundary too; keep one of them")),
        None => ByGroup::read(field, Field::formula),
    }
}

fn wells(field: &Field) -> Result<Wells> {
    if !field.is_list() && !field.is_table() {
        return field.path().map(Wells::File);
    }
    let wanted = "a well such as { at = [0.5, 0.5], rate = -2.0 }";
    let well = |well: &Field| {
        if !well.is_table() {
            return Err(well.expected(wanted));
        }
        well.check_keys()?;
        Ok(Well {
            at: well.get("at").one_or_list(1..=3, "a point of 1 to 3 coordinates", Field::finite)?,
            rate: well.get("rate").real("a rate: positive injects, and negative pumps", |_| true)?,
        })
    };
    field.one_or_list(0..=usize::MAX, wanted, well).map(Wells::List)
}
