//! From `[model]` to an equation on the domain.

use std::sync::Arc;

use driftwell_fem::{Locator, Point, Space};
use driftwell_formats::table;
use driftwell_models::{Absorbed, Equation, Optics, Parts, Source, reflection};
use driftwell_param::Function;
use driftwell_problem::{BasisKind, ByGroup, Darcy, Formula, Given, Model, Photoacoustic, Well, Wells};

use super::data::place;
use super::spectra::resolve_spectra;
use super::{Domain, Site};
use crate::error::{Result, refuse};

/// Boundary modes unless told, by dimension: up to degree 4 on a circle, and 3 on a sphere.
const BOUNDARY_MODES: [usize; 3] = [2, 9, 16];

impl Site {
    /// The equation. Whatever the model reads from files is written into the problem, so that a posterior
    /// file needs nothing else.
    pub(super) fn equation(&mut self) -> Result<Equation> {
        let mut model = self.problem.model.clone();
        let (mut equation, prior) = match &mut model {
            Model::Schrodinger { boundary } => {
                return Ok(Equation::schrodinger(parts(&self.domain, boundary, "model.boundary", Some)?));
            }
            Model::Darcy(darcy) => (self.darcy(darcy)?, &darcy.boundary_prior),
            Model::Photoacoustic(optics) => (self.photoacoustic(optics)?, &optics.boundary_prior),
        };
        let (count, mut mesh) = (
            prior.modes.unwrap_or(BOUNDARY_MODES[self.domain.dimension() - 1]),
            self.domain.outline().clone(),
        );
        // Enough points on the boundary to tell the modes apart, even if only a part of it is unknown.
        while mesh.dimension() > 1 && Space::new(mesh.clone(), 1).boundary_rule().points.len() < 24 * count {
            mesh = mesh.refined().into();
        }
        equation.find_boundary_modes(&Space::new(mesh, 1), count);
        self.problem.model = model;
        Ok(equation)
    }

    fn darcy(&mut self, darcy: &mut Darcy) -> Result<Equation> {
        let wells = self.wells(&mut darcy.wells)?;
        // Blocks, and a mesh that is itself the definition, need the regular grid.
        if self.problem.checks.mesh && !matches!(self.problem.prior.basis, BasisKind::Blocks(_)) {
            Arc::get_mut(&mut self.domain).expect("not yet shared").sources =
                wells.iter().map(|&([x, y, _], _)| [x, y]).collect();
        }
        let domain = &self.domain;
        let is_zero =
            |given: &ByGroup| given.values().into_iter().all(|formula| formula.as_constant() == Some(0.0));
        let inflow = darcy
            .flux
            .as_ref()
            .filter(|flux| !is_zero(flux))
            .map(|flux| parts(domain, flux, "model.flux", Some));
        let density = (!is_zero(&darcy.source))
            .then(|| by_region(domain, &darcy.source, "model.source", Some(0.0), 1.0));
        let source = Source {
            inflow: inflow.transpose()?.unwrap_or_default(),
            density: density.transpose()?,
            wells,
            modes: None,
        };
        let heads = parts(domain, &darcy.boundary, "model.boundary", Given::known)?;
        if !is_driven(&source) && self.problem.prior.background.is_none() {
            self.problem.prior.background = Some(Formula::constant(1.0));
            self.note("with no source, well or flux, heads show only ratios of conductivities, so prior.background is taken as 1".into());
        }
        Ok(Equation::darcy(heads, source))
    }

    fn wells(&mut self, wells: &mut Wells) -> Result<Vec<(Point, f64)>> {
        let coordinates = self.domain.coordinates();
        let (name, row, mut table) = match &*wells {
            Wells::File(path) => {
                let request = table::Request {
                    dimension: coordinates,
                    values: true,
                    series: false,
                    columns: Default::default(),
                };
                (path.clone(), "line", table::read(path, &request)?)
            }
            Wells::List(list) => {
                let mut table = table::Table::default();
                for (well, number) in list.iter().zip(1..) {
                    if well.at.len() != coordinates {
                        refuse!(
                            "model.wells, well {number}: `at` has {} coordinates, but the domain has {coordinates}",
                            well.at.len()
                        );
                    }
                    table.points.push(std::array::from_fn(|axis| well.at.get(axis).copied().unwrap_or(0.0)));
                    table.values.push(well.rate);
                    table.lines.push(number);
                }
                ("model.wells".into(), "well", table)
            }
        };
        let listed = table.points.iter().zip(&table.values);
        *wells = Wells::List(
            listed.map(|(point, &rate)| Well { at: point[..coordinates].to_vec(), rate }).collect(),
        );
        place(self, &name, row, &mut table)?;
        Ok(table.points.into_iter().zip(table.values).filter(|well| well.1 != 0.0).collect())
    }

    fn photoacoustic(&mut self, model: &mut Photoacoustic) -> Result<Equation> {
        let extinction = match &mut model.spectra {
            Some(spectra) => resolve_spectra(self, spectra)?,
            None => vec![vec![1.0]],
        };
        let (domain, factor) = (self.domain.clone(), self.problem.coefficient_factor());
        let scattering = model.scattering.iter().cycle().take(extinction.len());
        let optics = Optics {
            scattering: scattering
                .map(|given| by_region(&domain, given, "model.scattering", None, factor))
                .collect::<Result<_>>()?,
            extinction: extinction
                .iter()
                .map(|row| row.iter().map(|value| factor * value).collect())
                .collect(),
            reflection: model.refractive_index.map(reflection).or(model.reflection).unwrap_or(1.0),
            out_of_plane: factor * model.out_of_plane,
        };
        // A is recorded, since codes disagree on how it follows from the index.
        (model.reflection, model.refractive_index) = (Some(optics.reflection), None);
        let lights =
            model.illumination.iter().map(|light| parts(&domain, light, "model.illumination", Given::known));
        let lights: Vec<_> = lights.collect::<Result<_>>()?;
        if model.gain == Given::Unknown
            && lights.iter().flat_map(|light| &light.0).all(|part| part.1.is_none())
        {
            model.gain = Given::Known(1.0);
            self.note("an unknown gain cannot be told apart from the strength of unknown light, so the light takes it up".into());
        }
        let signal = Absorbed {
            grueneisen: by_region(&domain, &model.grueneisen, "model.grueneisen", None, 1.0)?,
            gain: model.gain.known().copied(),
            offset: model.offset.known().copied(),
        };
        Ok(Equation::photoacoustic(optics, lights, signal))
    }
}

/// Whether anything but the heads on the boundary drives a flow.
pub(crate) fn is_driven(source: &Source) -> bool {
    source.density.is_some() || !source.wells.is_empty() || !source.inflow.0.is_empty()
}

/// Each value with its group's name, if it has one.
fn formulas<T>(given: &ByGroup<T>) -> Vec<(Option<&str>, &T)> {
    match given {
        ByGroup::Everywhere(value) => vec![(None, value)],
        ByGroup::Groups(groups) => groups.iter().map(|(name, value)| (Some(name.as_str()), value)).collect(),
    }
}

fn parts<'a, T>(
    domain: &Domain,
    given: &'a ByGroup<T>,
    key: &str,
    formula: impl Fn(&'a T) -> Option<&'a Formula>,
) -> Result<Parts> {
    let mut named = Vec::new();
    let part = |(name, value): (Option<&str>, &'a T)| {
        let key = name.map_or(key.into(), |name| format!("{key}.{name}"));
        let group = name.map(|name| domain.group(name, domain.dimension() - 1, &key)).transpose()?;
        if named.contains(&group) {
            refuse!("{key}: this group is given in another spelling too; keep one of them");
        }
        named.push(group);
        Ok((group, formula(value).map(|formula| domain.function(formula, &key)).transpose()?))
    };
    formulas(given).into_iter().map(part).collect::<Result<_>>().map(Parts)
}

/// `factor` times one formula, or one for each region. Where regions overlap, the smaller holds.
fn by_region(
    domain: &Domain,
    given: &ByGroup,
    key: &str,
    elsewhere: Option<f64>,
    factor: f64,
) -> Result<Function> {
    let (mesh, mut regions) = (domain.outline(), Vec::new());
    for (name, formula) in formulas(given) {
        let Some(name) = name else {
            let function = domain.function(formula, key)?;
            return Ok(Arc::new(move |point| factor * function(point)));
        };
        let key = format!("{key}.{name}");
        regions.push((
            mesh.groups()[domain.group(name, domain.dimension(), &key)?].cells(),
            domain.function(formula, &key)?,
        ));
    }
    regions.sort_by_key(|region| std::cmp::Reverse(region.0.len()));
    let mut of_cell = vec![None; mesh.cell_count()];
    for (cells, function) in &regions {
        cells.iter().for_each(|&cell| of_cell[cell as usize] = Some(function.clone()));
    }
    if let (Some(cell), None) = (of_cell.iter().position(Option::is_none), elsewhere) {
        let holder = mesh.groups().iter().find(|group| group.cells().contains(&(cell as u32)));
        refuse!(
            "{key} gives no value for {}, near {}",
            holder.map_or("the cells in no region".into(), |group| format!("the region {:?}", group.name)),
            domain.describe(&mesh.position(cell, &[0.25; 3].map(|x| x / 2.0)))
        );
    }
    let (locator, elsewhere) = (Locator::new(mesh.clone()), elsewhere.unwrap_or(0.0));
    Ok(Arc::new(move |point| {
        factor
            * of_cell[locator.nearest(point).0.cell as usize]
                .as_ref()
                .map_or(elsewhere, |function| function(point))
    }))
}
