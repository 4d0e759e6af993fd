//! The mesh, the data and the basis as a posterior file holds them: all that turns draws into fields.

use driftwell_fem::{Boundary, CellKind, Point};
use driftwell_formats::netcdf::{Reader, Writer};
use driftwell_models::{Linearised, Observations, Schrodinger};
use driftwell_param::{Link, Sampled, Waves};
use faer::MatRef;

use super::Draws;
use crate::error::Result;
use crate::setup::Inputs;

const AXES: [&str; 3] = ["x", "y", "z"];

/// Points are in the user's coordinates.
pub(crate) struct Scene {
    coordinates: usize,
    pub points: Vec<Point>,
    cells: Vec<i64>,
    nodes_per_cell: usize,
    cell_kind: String,
    observations: std::sync::Arc<Observations>,
    probes: Vec<Point>,
    /// The basis at the points.
    pub basis: Sampled,
    eigenvalues: Vec<f64>,
    /// The known factor of the coefficient at the points.
    pub background: Vec<f64>,
    pub link: Link,
    /// θ, and ln background if that is unknown, at the mode.
    pub mode: Vec<f64>,
}

impl Scene {
    pub fn new(inputs: &Inputs, model: &Schrodinger) -> Self {
        let (domain, space, parameterisation) =
            (&inputs.setup.domain, model.space(), model.parameterisation());
        let lifted = |points: &[Point]| points.iter().map(|point| domain.lift(point)).collect();
        let Observations { points, values, sds } = &*inputs.observations;
        let cell_kind = match space.mesh().kind() {
            CellKind::Segment => "segment",
            CellKind::Triangle => "triangle",
            CellKind::Quadrilateral => "quadrilateral",
            CellKind::Tetrahedron => "tetrahedron",
            CellKind::Hexahedron => "hexahedron",
        };
        Self {
            coordinates: domain.coordinates(),
            points: lifted(space.points()),
            cells: space.connectivity().iter().map(|&node| node.into()).collect(),
            nodes_per_cell: space.element().node_count(),
            cell_kind: cell_kind.into(),
            observations: match domain.coordinates() == domain.dimension() {
                true => inputs.observations.clone(),
                false => {
                    Observations { points: lifted(points), values: values.clone(), sds: sds.clone() }.into()
                }
            },
            probes: lifted(&inputs.probes),
            basis: parameterisation.basis.sample(space.points()),
            eigenvalues: parameterisation.basis.eigenvalues().to_vec(),
            background: space.points().iter().map(|point| (parameterisation.background)(point)).collect(),
            link: parameterisation.link,
            mode: model.anchor().to_vec(),
        }
    }

    pub fn write(&self, file: &mut Writer, modes: usize) -> Result<()> {
        let (point, mode, axis) = (("point", self.points.len()), ("mode", modes), ("axis", self.coordinates));
        let flat = |points: &[Point]| {
            points.iter().flat_map(|point| &point[..self.coordinates]).copied().collect::<Vec<_>>()
        };
        file.variable("mesh", "points", &[point, axis], &flat(&self.points))?;
        file.variable(
            "mesh",
            "cells",
            &[("cell", self.cells.len() / self.nodes_per_cell), ("node", self.nodes_per_cell)],
            &self.cells,
        )?;
        file.attribute("mesh", "cell_kind", &*self.cell_kind)?;
        file.variable("mesh", "probes", &[("probe", self.probes.len()), axis], &flat(&self.probes))?;

        let Observations { points, values, sds } = &*self.observations;
        let observation = [("observation", values.len())];
        for (axis, name) in AXES[..self.coordinates].iter().enumerate() {
            file.variable(
                "observed_data",
                name,
                &observation,
                &points.iter().map(|point| point[axis]).collect::<Vec<_>>(),
            )?;
        }
        file.variable("observed_data", "value", &observation, values)?;
        sds.iter().try_for_each(|sds| file.variable("observed_data", "sd", &observation, sds))?;

        file.attribute("basis", "link", self.link.name())?;
        file.variable("basis", "background", &[point], &self.background)?;
        file.variable("basis", "map", &[("parameter", self.mode.len())], &self.mode)?;
        if !self.eigenvalues.is_empty() {
            file.variable("basis", "eigenvalues", &[mode], &self.eigenvalues)?;
        }
        match &self.basis {
            Sampled::Waves(waves, _) => {
                file.attribute(
                    "basis",
                    "form",
                    if waves.boundary == Boundary::Dirichlet { "sines" } else { "cosines" },
                )?;
                file.variable("basis", "size", &[axis], &waves.size)?;
                let numbers = waves
                    .numbers
                    .iter()
                    .flat_map(|numbers| &numbers[..self.coordinates])
                    .map(|&number| number as i64);
                file.variable("basis", "half_waves", &[mode, axis], &numbers.collect::<Vec<_>>())?;
            }
            Sampled::Pieces(pieces, _) => {
                file.attribute("basis", "form", "pieces")?;
                file.variable(
                    "basis",
                    "piece",
                    &[point],
                    &pieces.iter().map(|&piece| i64::from(piece)).collect::<Vec<_>>(),
                )?;
            }
            Sampled::Table { .. } => {
                file.attribute("basis", "form", "table")?;
                file.declare::<f64>("basis", "values", &[point, mode])?;
                for first in (0..point.1).step_by(Draws::at_once(modes)) {
                    let rows = self.basis.rows(first..point.1.min(first + Draws::at_once(modes)));
                    let values: Vec<_> = rows.row_iter().flat_map(|row| row.iter().copied()).collect();
                    file.write_slice("basis", "values", &[first, 0], &[rows.nrows(), modes], &values)?;
                }
            }
        }
        Ok(())
    }

    pub fn read(file: &Reader, modes: usize) -> Result<Self> {
        let coordinates = file.shape("mesh", "points")?[1];
        let padded = |values: &[f64]| -> Point {
            std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(0.0))
        };
        let points_of = |name| {
            Ok::<Vec<_>, crate::Error>(
                file.read::<f64>("mesh", name)?.chunks(coordinates).map(padded).collect(),
            )
        };
        let optional = |group, name| file.has(group, name).then(|| file.read::<f64>(group, name)).transpose();
        let (points, values) = (points_of("points")?, file.read::<f64>("observed_data", "value")?);
        let mut observed = vec![[0.0; 3]; values.len()];
        for (axis, name) in AXES[..coordinates].iter().enumerate() {
            observed
                .iter_mut()
                .zip(file.read::<f64>("observed_data", name)?)
                .for_each(|(point, value)| point[axis] = value);
        }
        let basis = match &*file.text("basis", "form")? {
            "pieces" => Sampled::Pieces(
                file.read::<i64>("basis", "piece")?.into_iter().map(|piece| piece as u32).collect(),
                modes,
            ),
            "table" => Sampled::dense(
                MatRef::from_row_major_slice(&file.read::<f64>("basis", "values")?, points.len(), modes)
                    .to_owned(),
            ),
            form => {
                let numbers = file.read::<i64>("basis", "half_waves")?;
                let numbers = numbers
                    .chunks(coordinates)
                    .map(|numbers| std::array::from_fn(|axis| numbers.get(axis).map_or(0, |&n| n as usize)));
                let boundary = if form == "sines" { Boundary::Dirichlet } else { Boundary::Neumann };
                Sampled::Waves(
                    Waves { size: file.read("basis", "size")?, boundary, numbers: numbers.collect() },
                    points.clone(),
                )
            }
        };
        Ok(Self {
            coordinates,
            points,
            cells: file.read("mesh", "cells")?,
            nodes_per_cell: file.shape("mesh", "cells")?[1],
            cell_kind: file.text("mesh", "cell_kind")?,
            observations: Observations { points: observed, values, sds: optional("observed_data", "sd")? }
                .into(),
            probes: points_of("probes")?,
            basis,
            eigenvalues: optional("basis", "eigenvalues")?.unwrap_or_default(),
            background: file.read("basis", "background")?,
            link: if file.text("basis", "link")? == Link::Exp.name() { Link::Exp } else { Link::Softplus },
            mode: file.read("basis", "map")?,
        })
    }
}
