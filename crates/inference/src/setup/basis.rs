//! The basis that a problem asks for, and the mesh on which its eigenfunctions are computed.

use std::f64::consts::PI;
use std::sync::Arc;

use driftwell_fem::{Boundary, Space};
use driftwell_param::Basis;
use driftwell_problem::BasisKind;

use super::Setup;
use super::zones::regions_of_cells;
use crate::Error;
use crate::error::{Result, refuse};

/// Nodes times modes up to which a basis is cheap enough to compute on a finer mesh than it needs.
const CHEAP: f64 = 4e6;
/// Nodes times modes beyond which a fine mesh's vertices alone carry the basis.
const COSTLY: f64 = 4e7;
/// Wavenumber times cell size at which quadratic elements give the highest eigenvalue to 0.02%, 1% and 4%.
const FINEST: f64 = 0.6;
const USUAL: f64 = 1.8;
const COARSEST: f64 = 2.8;

impl Setup {
    /// At least `modes` eigenfunctions, or the pieces of a piecewise basis.
    pub fn basis(&self, modes: usize) -> Result<Basis> {
        let boundary = match &self.problem.prior.basis {
            BasisKind::Dirichlet => Boundary::Dirichlet,
            BasisKind::Neumann => Boundary::Neumann,
            BasisKind::Regions => return self.regions(),
            BasisKind::Blocks(counts) if counts.len() != self.domain.dimension() => {
                refuse!(
                    "prior.blocks has {} numbers, but the domain is {}D",
                    counts.len(),
                    self.domain.dimension()
                )
            }
            BasisKind::Blocks(counts) => return Ok(Basis::blocks(self.domain.outline().bounds(), counts)),
        };
        if let Some(size) = self.domain.box_size() {
            return Ok(Basis::waves(size, boundary, modes));
        }
        // Weyl's law, with a margin for the boundary's term.
        let dimension = self.domain.dimension();
        let density =
            [PI, 4.0 * PI, 6.0 * PI * PI][dimension - 1] * modes as f64 / self.domain.outline().measure();
        let mut wavenumber =
            (1.0 + 0.6 * (modes as f64).powf(-1.0 / dimension as f64)) * density.powf(1.0 / dimension as f64);
        // A thin domain's eigenvalues are far above that, which only computing them shows.
        for _ in 0..4 {
            let space = self.basis_space(wavenumber, modes)?;
            let spacing = space.mesh().spacing();
            let basis = Basis::numerical(space, boundary, modes)
                .map_err(|error| Error::Failure(format!("the basis: {error}")))?;
            let found = basis.eigenvalues()[basis.modes() - 1].sqrt();
            if found * spacing <= 1.25 * COARSEST {
                return Ok(basis);
            }
            wavenumber = found.max(1.5 * wavenumber);
        }
        refuse!(
            "no mesh resolved {modes} eigenfunctions of this domain; lower prior.modes, or use the blocks basis"
        )
    }

    fn basis_space(&self, wavenumber: f64, modes: usize) -> Result<Arc<Space>> {
        let (domain, work) =
            (&self.domain, |resolution, order| self.domain.nodes(resolution, order) * modes as f64);
        let for_accuracy = |product: f64| domain.resolution_for(product / wavenumber);
        let (coarsest, usual, generous) = (for_accuracy(COARSEST), for_accuracy(USUAL), for_accuracy(FINEST));
        // The factorisation costs as much as some dozens of modes, and more in 3D.
        let effort =
            |resolution| domain.nodes(resolution, 2) * (modes + 16 * domain.dimension().pow(2)) as f64;
        let finest_within =
            |most: usize, budget: f64| (coarsest..=most).take_while(|&finer| effort(finer) <= budget).last();
        let mut resolution = [
            finest_within(usual, 2.0 * CHEAP),
            finest_within(generous, CHEAP / 4.0),
            domain.fixed.filter(|&fixed| effort(fixed) <= 2.0 * CHEAP),
        ]
        .into_iter()
        .flatten()
        .fold(coarsest, usize::max);
        loop {
            let order = if work(resolution, 2) > COSTLY && generous <= resolution { 1 } else { 2 };
            // The eigensolver holds about four vectors for each mode.
            super::memory::require(
                32.0 * work(resolution, order),
                &format!("{modes} eigenfunctions of this domain"),
                "lower prior.modes",
            )?;
            let space = Space::new(domain.mesh(resolution)?, order);
            if space.is_boundary().iter().filter(|&&on| !on).count() >= 3 * modes + 60 {
                return Ok(Arc::new(space));
            }
            resolution = domain.finer(resolution, 1.3);
        }
    }

    fn regions(&self) -> Result<Basis> {
        let mesh = self.domain.outline();
        let (of_cell, names) = regions_of_cells(mesh);
        if mesh.groups().iter().all(|group| group.dimension != mesh.dimension()) {
            refuse!(
                "prior.basis = \"regions\" needs a mesh file with physical groups of cells, and this domain has none"
            );
        }
        Ok(Basis::regions(mesh.clone(), of_cell, names.len()))
    }

    /// Where a fit starts: the user's resolution, or a mesh file as it is if that defines the model.
    pub fn first_resolution(&self, basis: &Basis) -> usize {
        let as_given = (!self.problem.checks.mesh && !self.domain.is_shape()).then_some(0);
        self.domain.fixed.or(as_given).unwrap_or_else(|| self.least_resolution(basis))
    }

    /// The coarsest resolution at which a solver can tell the functions of a basis apart.
    pub fn least_resolution(&self, basis: &Basis) -> usize {
        let domain = &self.domain;
        match (&self.problem.prior.basis, basis.eigenvalues().last()) {
            (BasisKind::Blocks(counts), _) => {
                let ([low, high], extent) = (domain.outline().bounds(), domain.extent());
                let narrowest = counts
                    .iter()
                    .enumerate()
                    .map(|(axis, &count)| (high[axis] - low[axis]) / count as f64)
                    .fold(extent, f64::min);
                self.aligned(domain.resolution_for(narrowest * 1.0001))
            }
            (_, Some(&eigenvalue)) => domain.resolution_of_waves(basis, eigenvalue),
            (_, None) => domain.resolution_for(domain.extent()),
        }
    }

    /// The least resolution from this one on whose cells do not straddle blocks, if one is near.
    pub fn aligned(&self, resolution: usize) -> usize {
        (resolution..=2 * resolution).find(|&cells| self.is_aligned(cells)).unwrap_or(resolution)
    }

    /// Whether a box's cells at this resolution lie within the blocks of the basis, if it has any.
    pub fn is_aligned(&self, cells: usize) -> bool {
        let (BasisKind::Blocks(blocks), Some(counts)) =
            (&self.problem.prior.basis, self.domain.counts(cells))
        else {
            return true;
        };
        counts.iter().zip(blocks).all(|(count, &blocks)| count.is_multiple_of(blocks))
    }
}
