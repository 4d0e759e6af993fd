//! From a problem to what the stages work on: meshes, boundary values, observations and bases.

mod basis;
mod data;
mod domain;
mod memory;
mod regions;

use std::sync::Arc;

use driftwell_fem::{Locator, Point, Space};
use driftwell_models::{Dirichlet, Observations};
use driftwell_param::{Basis, Link, Parameterisation};
use driftwell_problem::{BasisKind, ByGroup, Formula, Functional, LinkKind, Model, Problem, Region, Scale};

pub(crate) use data::{Data, read_points};
pub(crate) use domain::Domain;
pub(crate) use memory::{estimate_memory, require_memory};
pub(crate) use regions::region_weights;

use crate::error::{Result, refuse};

/// The number of modes for a command that has no fit to choose them from.
pub(crate) const DEFAULT_MODES: usize = 64;

/// A problem whose domain is built and whose formulas have been tried on it.
pub(crate) struct Setup {
    pub problem: Problem,
    pub domain: Arc<Domain>,
    pub boundary: Dirichlet,
    /// On a mesh that shows the geometry, whatever resolution the fit will use.
    pub locator: Locator,
    pub notes: Vec<String>,
}

impl Setup {
    pub fn new(problem: &Problem) -> Result<Self> {
        let domain = Arc::new(Domain::new(&problem.domain)?);
        let Model::Schrodinger { boundary } = &problem.model;
        let parts = match boundary {
            ByGroup::Everywhere(formula) => vec![(None, domain.function(formula, "model.boundary")?)],
            ByGroup::Groups(formulas) => (formulas.iter())
                .map(|(name, formula)| {
                    let key = format!("model.boundary.{name}");
                    Ok((
                        Some(domain.group(name, domain.dimension() - 1, &key)?),
                        domain.function(formula, &key)?,
                    ))
                })
                .collect::<Result<_>>()?,
        };
        let locator = Locator::new(domain.outline().clone());
        if let Some(point) = (!domain.is_shape()).then(|| locator.inner_wall()).flatten() {
            refuse!(
                "domain.mesh: cells touch near {} without sharing their nodes, which would put a boundary inside the domain; \
                 join the parts, in Gmsh with Coherence or BooleanFragments",
                domain.describe(&point)
            );
        }
        let mut setup = Self {
            problem: problem.clone(),
            domain,
            boundary: Dirichlet { parts },
            locator,
            notes: Vec::new(),
        };
        setup.check_formulas(&Space::new(setup.domain.outline().clone(), 2))?;
        problem.unused_settings().into_iter().for_each(|note| setup.note(note));
        Ok(setup)
    }

    /// Says something now, and keeps it for the summary.
    pub fn note(&mut self, note: String) {
        log::warn!("{note}");
        self.notes.push(note);
    }

    /// The solver's space at a resolution, once it is known to fit in memory with this many modes.
    pub fn space(&self, resolution: usize, modes: usize) -> Result<Arc<Space>> {
        require_memory(&self.domain, resolution, modes)?;
        let space = Space::new(self.domain.mesh(resolution)?, self.problem.domain.order);
        self.check_formulas(&space)?;
        Ok(Arc::new(space))
    }

    fn check_formulas(&self, space: &Space) -> Result<()> {
        if let Some(node) = self.boundary.lift(space).iter().position(|value| !value.is_finite()) {
            let place = self.domain.describe(&space.points()[node]);
            let groups = space.mesh().groups().iter().enumerate().filter(|(index, group)| {
                let is_given =
                    self.boundary.parts.iter().any(|(given, _)| given.is_none_or(|given| given == *index));
                !is_given
                    && group.dimension + 1 == self.domain.dimension()
                    && space.group_nodes(*index).contains(&(node as u32))
            });
            match groups.map(|(_, group)| &group.name).next() {
                Some(name) => refuse!(
                    "model.boundary gives no value for the group {name:?}, which holds the boundary point {place}"
                ),
                None => refuse!(
                    "model.boundary has no finite value at the boundary point {place}; give one for the whole boundary"
                ),
            }
        }
        let background = self.background()?;
        if let Some(point) =
            space.points().iter().find(|point| !(background(point) > 0.0 && background(point).is_finite()))
        {
            refuse!(
                "prior.background is {} at {}; it must be positive everywhere",
                background(point),
                self.domain.describe(point)
            );
        }
        Ok(())
    }

    /// The background where it is given, and else 1.
    fn background(&self) -> Result<domain::Function> {
        self.domain.function(
            self.problem.prior.background.as_ref().unwrap_or(&Formula::constant(1.0)),
            "prior.background",
        )
    }

    pub fn parameterisation(&self, basis: Basis) -> Result<Parameterisation> {
        let link = if self.problem.prior.link == LinkKind::Exp { Link::Exp } else { Link::Softplus };
        Ok(Parameterisation {
            basis,
            link,
            background: self.background()?,
            free_background: self.problem.prior.background.is_none(),
        })
    }

    /// The prior's scale for this many observations, unless it is unknown.
    pub fn scale(&self, basis: &Basis, observations: usize) -> Result<Option<f64>> {
        let (dimension, smoothness) = (self.domain.dimension() as f64, self.problem.prior.smoothness);
        Ok(match (self.problem.prior.scale, basis.fundamental()) {
            (Scale::Unknown, _) => None,
            (Scale::Fixed(scale), _) => Some(scale),
            (Scale::Theory, None) => refuse!(
                "prior.scale = \"theory\" needs eigenfunctions; give a number, or use the dirichlet basis"
            ),
            // The theory normalises its modes in L², and ours have mean square one.
            (Scale::Theory, Some(fundamental)) => {
                let variance = (observations as f64).powf(-dimension / (2.0 * smoothness + dimension))
                    * fundamental.powf(-smoothness);
                Some((variance / self.domain.outline().measure()).sqrt())
            }
        })
    }

    /// The user's functionals, and with the `regions` basis one for each region, so that results name them.
    pub fn functionals(&self) -> Vec<Functional> {
        let (mut functionals, mesh) = (self.problem.functionals.clone(), self.domain.outline());
        let regions = mesh.groups().iter().filter(|group| group.dimension == mesh.dimension());
        for group in regions.filter(|_| self.problem.prior.basis == BasisKind::Regions) {
            let name =
                format!("f_{}", group.name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_"));
            if functionals.iter().all(|functional| functional.name != name) {
                functionals.push(Functional {
                    name,
                    region: Some(Region(group.name.clone())),
                    minus: None,
                    threshold: None,
                });
            }
        }
        functionals
    }

    pub fn probes(&mut self) -> Result<Vec<Point>> {
        self.problem.output.probes.clone().map_or(Ok(Vec::new()), |path| read_points(self, &path))
    }
}

/// A problem with its observations and probes.
pub(crate) struct Inputs {
    pub setup: Setup,
    pub observations: Arc<Observations>,
    /// The noise's sd or the guess at it; with an sd for each row, their common factor.
    pub noise: f64,
    pub noise_is_known: bool,
    pub probes: Vec<Point>,
}

impl Inputs {
    pub fn read(problem: &Problem) -> Result<Self> {
        let mut setup = Setup::new(problem)?;
        let Some(Data { observations, noise, noise_is_known }) = Data::read(&mut setup)? else {
            refuse!("the problem has no observations; add a [data] section with file = \"observations.csv\"");
        };
        if setup
            .boundary
            .lift(&Space::new(setup.domain.outline().clone(), 2))
            .iter()
            .all(|&value| value == 0.0)
        {
            refuse!(
                "model.boundary is zero everywhere, so u is zero whatever f is; give the boundary values of the experiment"
            );
        }
        let probes = setup.probes()?;
        Ok(Self { setup, observations: Arc::new(observations), noise, noise_is_known, probes })
    }
}
