//! The mesh, the data and the basis as a posterior file holds them: all that turns draws into fields.

use std::sync::Arc;

use driftwell_diagnostics::quantiles;
use driftwell_fem::{Boundary, CellKind, Point, Space};
use driftwell_formats::netcdf::{Reader, Writer};
use driftwell_formats::table::Image;
use driftwell_models::{Elliptic, Linearised, Observations};
use driftwell_param::{Link, Sampled, Waves};

use faer::MatRef;

use super::image::{filled, kept_pixels, read_grid, write_grid, write_image};
use super::pointwise::write_pointwise;
use super::posterior::{read_bytes, write_bytes};
use super::{Appendix, Description, Draws, MOST_DRAWS, Replay, STATISTICS, Sites};
use crate::error::Result;
use crate::setup::{Inputs, JUMP, Readout, channel_columns, readouts};

const AXES: [&str; 3] = ["x", "y", "z"];

/// Points are in the user's coordinates.
pub(crate) struct Scene {
    pub coordinates: usize,
    pub points: Vec<Point>,
    pub cells: Vec<i64>,
    pub nodes_per_cell: usize,
    pub cell_kind: String,
    /// The content of the user's mesh file.
    pub mesh_file: Option<Arc<Vec<u8>>>,
    pub observations: Arc<Observations>,
    /// The light's number and the wavelength of each channel, where there are several.
    pub channels: Vec<(&'static str, Vec<f64>)>,
    /// The signal at the mode, and the noise's sd, for each observation. Files of version 1 have neither.
    pub fit: Option<[Vec<f64>; 2]>,
    pub probes: Vec<Point>,
    /// The fields at the points.
    pub sites: Sites,
    pub readouts: Vec<Readout>,
    pub eigenvalues: Vec<f64>,
    /// The parameters at the mode.
    pub mode: Vec<f64>,
    /// The grid of the images, and the fields at the pixels that they keep.
    pub image: Option<(Image, Sites)>,
    /// The model, if the log-likelihood of each observation is to be written.
    pub pointwise: Option<Arc<Elliptic>>,
}

/// The space on which results are given: the solver's, unless images show the fields in more detail than
/// the state has, and their basis has a space of its own.
pub(crate) fn shown_space(model: &Elliptic) -> &Arc<Space> {
    model
        .parameterisation()
        .basis
        .space()
        .filter(|_| model.equation().absorbed.is_some())
        .unwrap_or(model.space())
}

pub(super) fn fit_of(model: &Elliptic, noise: f64) -> [Vec<f64>; 2] {
    let signal = model.predictions();
    let sds = (0..signal.len()).map(|row| noise / model.measurements().inverse_sd(row)).collect();
    [signal, sds]
}

impl Appendix for Scene {
    fn write(&self, file: &mut Writer, draws: &Draws) -> Result<Option<[f64; 3]>> {
        self.write_all(file, draws)
    }
}

impl Scene {
    pub fn new(inputs: &Inputs, model: &Arc<Elliptic>, noise: f64) -> Self {
        let (setup, space, parameterisation) = (&inputs.setup, shown_space(model), model.parameterisation());
        let (domain, observations) = (&setup.domain, &inputs.observations);
        let lifted = |points: &[Point]| points.iter().map(|point| domain.lift(point)).collect();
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
            mesh_file: domain.file.clone(),
            observations: match domain.coordinates() == domain.dimension() {
                true => observations.clone(),
                false => {
                    let (channels, Observations { points, values, sds, rows, .. }) =
                        (observations.channels(), &**observations);
                    Observations::new(lifted(points), values.clone(), sds.clone(), rows.len(), |row| {
                        channels[row]
                    })
                    .into()
                }
            },
            channels: channel_columns(&setup.problem),
            fit: Some(fit_of(model, noise)),
            probes: lifted(&inputs.probes),
            sites: Sites::new(parameterisation, space.points()),
            readouts: readouts(&setup.problem),
            eigenvalues: parameterisation.basis.eigenvalues().to_vec(),
            mode: model.anchor().to_vec(),
            image: inputs.image.clone().map(|image| {
                let sites = Sites::new(parameterisation, &kept_pixels(&image, &observations.points).1);
                (image, sites)
            }),
            pointwise: setup.problem.output.log_likelihood.then(|| model.clone()),
        }
    }

    /// Writes everything but the draws. Gives the least and greatest mean of the coefficient, and its median sd.
    fn write_all(&self, file: &mut Writer, draws: &Draws) -> Result<Option<[f64; 3]>> {
        let columns = &draws.description.columns;
        self.write_mesh_and_basis(file, columns.modes / self.sites.backgrounds.len())?;
        let jumps: Vec<_> =
            columns.scalars.iter().map(String::as_str).filter(|name| name.starts_with(JUMP)).collect();
        if !jumps.is_empty() {
            file.attribute("basis", "jumps", &*jumps.join(" "))?;
        }
        self.write_observations(file)?;
        self.pointwise.iter().try_for_each(|model| write_pointwise(file, draws, model))?;
        let stride = (draws.count() * draws.description.chains).div_ceil(MOST_DRAWS);
        let parameters = columns.parameters(draws.read(0..columns.quantities(), stride)?.as_ref());
        let names = || {
            let of_readout = |(readout, which): (usize, &Readout)| {
                STATISTICS
                    .iter()
                    .enumerate()
                    .map(move |(index, name)| (readout, index, which.label(name)))
                    .collect::<Vec<_>>()
            };
            self.readouts.iter().enumerate().flat_map(of_readout)
        };
        if let Some((image, sites)) = &self.image {
            let (pixels, statistics) = (
                kept_pixels(image, &self.observations.points).0,
                sites.statistics(&parameters, &self.mode, &self.readouts),
            );
            write_grid(file, image)?;
            for (readout, index, name) in names() {
                write_image(
                    file,
                    image,
                    &name,
                    &filled(image, &pixels, statistics.iter().map(|pixel| pixel[readout][index])),
                )?;
            }
        }
        let statistics = self.sites.statistics(&parameters, &self.mode, &self.readouts);
        let column = |readout: usize, index: usize| {
            statistics.iter().map(|point| point[readout][index]).collect::<Vec<_>>()
        };
        for (readout, index, name) in names() {
            file.variable("field", &name, &[("point", statistics.len())], &column(readout, index))?;
        }
        let ([least, greatest], [sd]) =
            (quantiles(&mut column(0, 0), [0.0, 1.0]), quantiles(&mut column(0, 1), [0.5]));
        Ok(Some([least, greatest, sd]).filter(|range| range.iter().all(|value| value.is_finite())))
    }

    fn write_observations(&self, file: &mut Writer) -> Result<()> {
        let Observations { points, values, sds, .. } = &*self.observations;
        let observation = [("observation", values.len())];
        let mut write =
            |group: &str, name: &str, values: &[f64]| file.variable(group, name, &observation, values);
        for (axis, name) in AXES[..self.coordinates].iter().enumerate() {
            write("observed_data", name, &points.iter().map(|point| point[axis]).collect::<Vec<_>>())?;
        }
        write("observed_data", "value", values)?;
        sds.iter().try_for_each(|sds| write("observed_data", "sd", sds))?;
        for (name, of_channel) in &self.channels {
            write(
                "observed_data",
                name,
                &self.observations.channels().iter().map(|&channel| of_channel[channel]).collect::<Vec<_>>(),
            )?;
        }
        Ok(self
            .fit
            .iter()
            .flatten()
            .zip(["value", "sd"])
            .try_for_each(|(values, name)| write("fit", name, values))?)
    }

    fn write_mesh_and_basis(&self, file: &mut Writer, modes: usize) -> Result<()> {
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
        self.mesh_file.iter().try_for_each(|bytes| write_bytes(file, "mesh_file", bytes))?;

        let backgrounds = &self.sites.backgrounds;
        let dimensions = [("chromophore", backgrounds.len()), point];
        file.attribute("basis", "link", self.sites.link.name())?;
        file.variable(
            "basis",
            "background",
            &dimensions[usize::from(backgrounds.len() == 1)..],
            &backgrounds.concat(),
        )?;
        file.variable("basis", "map", &[("parameter", self.mode.len())], &self.mode)?;
        if self.sites.jumps > 0 {
            let zones: Vec<_> = self.sites.zones.iter().map(|&zone| i64::from(zone)).collect();
            file.variable("basis", "zone", &[point], &zones)?;
        }
        if !self.eigenvalues.is_empty() {
            file.variable("basis", "eigenvalues", &[mode], &self.eigenvalues)?;
        }
        match &self.sites.basis {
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
                    let rows = self.sites.basis.rows(first..point.1.min(first + Draws::at_once(modes)));
                    let values: Vec<_> = rows.row_iter().flat_map(|row| row.iter().copied()).collect();
                    file.write_slice("basis", "values", &[first, 0], &[rows.nrows(), modes], &values)?;
                }
            }
        }
        Ok(())
    }

    pub fn read(file: &Reader, description: &Description) -> Result<Self> {
        let problem = description.parsed_problem()?;
        let (readouts, columns) = (readouts(&problem), &description.columns);
        let modes = columns.modes / readouts[0].shares.len();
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
        let sites = Sites {
            basis,
            backgrounds: file
                .read::<f64>("basis", "background")?
                .chunks(points.len())
                .map(<[f64]>::to_vec)
                .collect(),
            link: if file.text("basis", "link")? == Link::Exp.name() { Link::Exp } else { Link::Softplus },
            free_background: columns.scalars.iter().any(|name| name.starts_with("background")),
            jumps: columns.scalars.iter().filter(|name| name.starts_with(JUMP)).count()
                / readouts[0].shares.len(),
            zones: match file.has("basis", "zone") {
                true => file.read::<i64>("basis", "zone")?.into_iter().map(|zone| zone as u32).collect(),
                false => Vec::new(),
            },
        };
        let (channels, labels) = (
            channel_columns(&problem),
            [optional("observed_data", "light")?, optional("observed_data", "wavelength")?],
        );
        let count = channels.first().map_or(1, |column| column.1.len());
        let is_of = |row: usize, channel: usize| {
            channels
                .iter()
                .zip(labels.iter().flatten())
                .all(|(column, labels)| column.1[channel] == labels[row])
        };
        let channel_of = |row: usize| (0..count).find(|&channel| is_of(row, channel)).unwrap_or(0);
        let mut scene = Self {
            coordinates,
            points,
            cells: file.read("mesh", "cells")?,
            nodes_per_cell: file.shape("mesh", "cells")?[1],
            cell_kind: file.text("mesh", "cell_kind")?,
            mesh_file: read_bytes(file, "mesh_file")?.map(Arc::new),
            observations: Observations::new(
                observed,
                values,
                optional("observed_data", "sd")?,
                count,
                channel_of,
            )
            .into(),
            channels,
            fit: optional("fit", "value")?.zip(optional("fit", "sd")?).map(Into::into),
            probes: points_of("probes")?,
            sites,
            readouts,
            eigenvalues: optional("basis", "eigenvalues")?.unwrap_or_default(),
            mode: file.read("basis", "map")?,
            image: None,
            pointwise: None,
        };
        if let Some(image) = read_grid(file)? {
            let Replay { setup, parameterisation } = Replay::new(description, &scene)?;
            let centres: Vec<_> = kept_pixels(&image, &scene.observations.points)
                .1
                .iter()
                .map(|point| setup.domain.flatten(point).0)
                .collect();
            scene.image = Some((image, Sites::new(&parameterisation, &centres)));
        }
        Ok(scene)
    }
}
