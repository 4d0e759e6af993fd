//! From a problem to what the stages work on: meshes, boundary values, observations and bases.

mod basis;
mod channels;
mod data;
mod domain;
mod equation;
mod formulas;
mod memory;
mod noise;
mod regions;
mod spectra;
mod thin;
mod zones;

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use driftwell_fem::{Locator, Point, Space};
use driftwell_formats::table::Image;
use driftwell_models::{Equation, Observations};
use driftwell_param::{Basis, Function, Link, Parameterisation};
use driftwell_problem::{
    BasisKind, Formula, Functional, LinkKind, Model, PdeProblem, Region, Scale, no_effect,
};

pub(crate) use channels::channel_columns;
pub(crate) use data::{Data, read_points};
pub(crate) use domain::Domain;
pub(crate) use equation::is_driven;
pub(crate) use memory::{
    estimate_memory, require_memory, require_room_at_observations, require_room_without_mesh,
};
pub(crate) use noise::{Factor, NoiseSetting, spread};
pub(crate) use regions::region_weights;
pub(crate) use spectra::{Readout, absorption, chromophores, plain_name, readouts, spectra_of};
pub(crate) use zones::{JUMP, Zones};

use crate::error::{Result, refuse};

/// The number of modes for a command that has no fit to choose them from.
pub(crate) const DEFAULT_MODES: usize = 64;

/// A problem whose domain is built.
pub(crate) struct Site {
    pub problem: PdeProblem,
    pub domain: Arc<Domain>,
    /// On a mesh that shows the geometry, whatever resolution the fit will use.
    pub locator: Locator,
    pub notes: Vec<String>,
}

impl Site {
    /// Says something now, and keeps it for the summary.
    pub fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            log::warn!("{note}");
            self.notes.push(note);
        }
    }
}

/// A [`Site`] with its equation, whose formulas have been tried on the domain.
pub(crate) struct Setup {
    site: Site,
    pub equation: Arc<Equation>,
}

impl Deref for Setup {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl DerefMut for Setup {
    fn deref_mut(&mut self) -> &mut Site {
        &mut self.site
    }
}

impl Setup {
    pub fn new(problem: &PdeProblem) -> Result<Self> {
        let mut setup = Self::with_mesh(problem, None)?;
        problem.unused_settings().into_iter().for_each(|note| setup.note(note));
        let is_smooth = matches!(problem.prior.basis, BasisKind::Dirichlet | BasisKind::Neumann);
        if is_smooth && problem.prior.jumps == Some(true) && setup.zones().is_none() {
            let reason =
                format!("it needs a mesh file with 2 to {} physical groups of cells", zones::MOST_ZONES);
            setup.note(no_effect("prior.jumps", &reason));
        }
        Ok(setup)
    }

    /// With the content of the mesh file, if it is at hand.
    pub fn with_mesh(problem: &PdeProblem, mesh_file: Option<Arc<Vec<u8>>>) -> Result<Self> {
        let domain = Arc::new(Domain::new(problem, mesh_file)?);
        let locator = Locator::new(domain.outline().clone());
        if let Some(point) = (!domain.is_shape()).then(|| locator.inner_wall()).flatten() {
            refuse!(
                "domain.mesh: cells touch near {} without sharing their nodes, which would put a boundary inside the domain; \
                 join the parts, in Gmsh with Coherence or BooleanFragments",
                domain.describe(&point)
            );
        }
        let mut site = Site { problem: problem.clone(), domain, locator, notes: Vec::new() };
        let setup = Self { equation: Arc::new(site.equation()?), site };
        setup.check_formulas(&Space::new(setup.domain.outline().clone(), 2))?;
        Ok(setup)
    }

    /// What results call the coefficient.
    pub fn coefficient_name(&self) -> &'static str {
        match self.problem.model {
            Model::Schrodinger { .. } => "f",
            Model::Darcy(_) => "conductivity",
            Model::Photoacoustic(_) => "absorption",
        }
    }

    /// What results call the observed quantity.
    pub fn signal_name(&self) -> &'static str {
        match self.problem.model {
            Model::Schrodinger { .. } => "u",
            Model::Darcy(_) => "head",
            Model::Photoacoustic(_) => "signal",
        }
    }

    /// The key that says what happens at the boundary.
    pub fn boundary_key(&self) -> &'static str {
        if self.equation.absorbed.is_some() { "model.illumination" } else { "model.boundary" }
    }

    /// The solver's space at a resolution, once it is known to fit in memory with this many modes.
    pub fn space(&self, resolution: usize, modes: usize) -> Result<Arc<Space>> {
        require_memory(self, resolution, modes)?;
        let space = Space::new(self.domain.mesh(resolution)?, self.problem.domain.order);
        self.check_formulas(&space)?;
        Ok(Arc::new(space))
    }

    pub fn has_free_background(&self) -> bool {
        self.problem.prior.background.is_none() && self.problem.prior.backgrounds.is_empty()
    }

    /// Each field's background where it is given, and else 1.
    fn backgrounds(&self) -> Result<Vec<Function>> {
        let (prior, names, key) = (&self.problem.prior, chromophores(&self.problem), "prior.background");
        let shared =
            self.domain.function(prior.background.as_ref().unwrap_or(&Formula::constant(1.0)), key)?;
        let mut backgrounds = vec![prior.backgrounds.is_empty().then_some(shared); names.len().max(1)];
        for (name, formula) in &prior.backgrounds {
            backgrounds[spectra::find(names, name, key)?] = Some(self.domain.function(formula, key)?);
        }
        match backgrounds.iter().position(Option::is_none) {
            Some(missing) => refuse!(
                "{key} gives no value for {:?}; give one for each chromophore, or none",
                names[missing].0
            ),
            None => Ok(backgrounds.into_iter().flatten().collect()),
        }
    }

    /// The zones, if the problem itself asks for jumps.
    pub fn given_zones(&self) -> Option<Basis> {
        (self.problem.prior.jumps == Some(true)).then(|| Some(self.zones()?.pieces))?
    }

    pub fn parameterisation(&self, basis: Basis, zones: Option<Basis>) -> Result<Parameterisation> {
        let link = if self.problem.prior.link == LinkKind::Exp { Link::Exp } else { Link::Softplus };
        let (backgrounds, free_background) = (self.backgrounds()?, self.has_free_background());
        Ok(Parameterisation { basis, link, backgrounds, free_background, zones, trends: Vec::new() })
    }

    /// The prior sd of each field's each mode, over the scale.
    pub fn spectrum(&self, basis: &Basis) -> Vec<f64> {
        basis.spectrum(self.problem.prior.smoothness).repeat(self.equation.shares[0].len())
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
            for readout in readouts(&self.problem) {
                let of = (!readout.name.is_empty()).then_some(readout.name);
                let name = format!(
                    "{}_{}",
                    of.as_deref().unwrap_or(self.coefficient_name()),
                    plain_name(&group.name)
                );
                if functionals.iter().all(|functional| functional.name != name) {
                    let region = Some(Region(group.name.clone()));
                    functionals.push(Functional { name, region, minus: None, threshold: None, of });
                }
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
    pub noise: NoiseSetting,
    /// The grid, if the observations are images on one.
    pub image: Option<Image>,
    pub probes: Vec<Point>,
}

impl Inputs {
    pub fn read(problem: &PdeProblem) -> Result<Self> {
        let mut setup = Setup::new(problem)?;
        let Some(Data { observations, noise, image }) = Data::read(&mut setup)? else {
            refuse!("the problem has no observations; add a [data] section with file = \"observations.csv\"");
        };
        setup.require_signal()?;
        let probes = setup.probes()?;
        Ok(Self { setup, observations: Arc::new(observations), noise, image, probes })
    }
}
