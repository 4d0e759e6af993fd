//! A posterior's fields, for other programs.

use std::io::{self, Seek, Write};
use std::path::Path;

use driftwell_formats::export::{Npz, write_vtu};

use super::{Output, Rows, picture};
use crate::error::{Result, refuse};
use crate::setup::Setup;
use crate::store::{MeshlessScene, PosteriorFile, STATISTICS, Scene};

/// Each field's name, and its values.
type Named = Vec<(String, Vec<f64>)>;

/// Writes the fields in the format that the output's extension names: `.vtu`, `.csv`, `.npz` or `.png`.
pub fn export(path: &Path, output: &Output) -> Result<()> {
    let extension = output.path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if !["vtu", "csv", "npz", "png"].contains(&&*extension) {
        refuse!("{} names no format; end it in .vtu, .csv, .npz or .png", output.path.display());
    }
    output.require_apart_from(path)?;
    output.require_free("")?;
    if extension == "png" {
        let png = picture(path)?;
        return output.save(|out| out.write_all(&png));
    }
    let file = PosteriorFile::open(path)?;
    if let Some(scene) = file.meshless()? {
        return meshless(&file, &scene, &extension, output);
    }
    let Some(scene) = file.scene()? else { refuse!("{} has no field to export", path.display()) };
    file.warn_if_untrustworthy();
    let mut fields = statistics(&file, &scene, "field")?;
    fields.extend(truths(&file, &scene)?);
    match &*extension {
        "vtu" => output.save(|out| {
            write_vtu(out, &scene.points, (&scene.cell_kind, scene.nodes_per_cell), &scene.cells, &fields)
        }),
        "csv" => output.save(|out| table(&scene, &fields).write(out)),
        _ => {
            let images = scene.image.iter().map(|_| statistics(&file, &scene, "image")).next().transpose()?;
            output.save(|out| archive(out, &scene, &fields, &images.unwrap_or_default()))
        }
    }
}

fn meshless(file: &PosteriorFile, scene: &MeshlessScene, extension: &str, output: &Output) -> Result<()> {
    if extension == "vtu" {
        refuse!("{} has no mesh for a .vtu file; export it as .csv, .npz or .png", file.path.display());
    }
    file.warn_if_untrustworthy();
    let (exhibit, readout) = (scene.exhibit(file)?, &scene.model.readout);
    let (quantities, sites) = (readout.quantities(), &exhibit.sites);
    let mut fields = named_statistics(&quantities, &exhibit.statistics);
    fields.extend(
        quantities.iter().map(|name| format!("{name}_truth")).zip(exhibit.truth.iter().flatten().cloned()),
    );
    if extension == "csv" {
        return output.save(|out| Rows::at_sites(readout.axes(), sites.as_ref(), &fields).write(out));
    }
    output.save(|out| {
        let (mut npz, points) = (Npz::new(out), sites.row_iter().flat_map(|site| site.iter().copied()));
        npz.array("points", &[sites.nrows(), sites.ncols()], &points.collect::<Vec<_>>())?;
        fields.iter().try_for_each(|(name, values)| npz.array(name, &[values.len()], values))?;
        npz.finish()
    })
}

/// Each statistic of each quantity, under a name such as `x_mean`.
pub(super) fn named_statistics(quantities: &[String], statistics: &[Vec<[f64; 5]>]) -> Named {
    let named = |(quantity, sites): (&String, &Vec<[f64; 5]>)| {
        [0, 1, 2, 3, 4].map(|index| {
            (format!("{quantity}_{}", STATISTICS[index]), sites.iter().map(|site| site[index]).collect())
        })
    };
    quantities.iter().zip(statistics).flat_map(named).collect()
}

fn statistics(file: &PosteriorFile, scene: &Scene, group: &str) -> Result<Named> {
    let names = scene.readouts.iter().flat_map(|readout| STATISTICS.map(|name| readout.label(name)));
    names.map(|name| Ok((name.clone(), file.statistic(group, &name)?))).collect()
}

fn truths(file: &PosteriorFile, scene: &Scene) -> Result<Named> {
    if file.description.truth.is_none() {
        return Ok(Vec::new());
    }
    let setup = Setup::with_mesh(&file.description.parsed_problem()?, scene.mesh_file.clone())?;
    let Some(truth) = file.truth(&setup) else { return Ok(Vec::new()) };
    let fields = truth(&scene.points.iter().map(|point| setup.domain.flatten(point).0).collect::<Vec<_>>());
    Ok(scene.readouts.iter().map(|readout| (readout.label("truth"), readout.at_each(&fields))).collect())
}

fn table(scene: &Scene, fields: &Named) -> Rows {
    let axes = ["x", "y", "z"][..scene.coordinates].iter().map(|&axis| axis.into());
    let row = |(node, point): (usize, &[f64; 3])| {
        point[..scene.coordinates].iter().copied().chain(fields.iter().map(|field| field.1[node])).collect()
    };
    Rows {
        header: axes.chain(fields.iter().map(|field| field.0.clone())).collect(),
        values: scene.points.iter().enumerate().map(row).collect(),
    }
}

fn archive(out: impl Write + Seek, scene: &Scene, fields: &Named, images: &Named) -> io::Result<()> {
    let (mut npz, count) = (Npz::new(out), scene.points.len());
    let points: Vec<_> = scene.points.iter().flat_map(|point| &point[..scene.coordinates]).copied().collect();
    npz.array("points", &[count, scene.coordinates], &points)?;
    npz.array("cells", &[scene.cells.len() / scene.nodes_per_cell, scene.nodes_per_cell], &scene.cells)?;
    npz.text("cell_kind", &scene.cell_kind)?;
    fields.iter().try_for_each(|(name, values)| npz.array(name, &[count], values))?;
    if let Some((image, _)) = &scene.image {
        let shape: Vec<_> = image.centres.iter().map(Vec::len).collect();
        npz.text("image_axes", &image.axes)?;
        for (axis, centres) in image.axes.chars().zip(&image.centres) {
            npz.array(&format!("image_{axis}"), &[centres.len()], centres)?;
        }
        images.iter().try_for_each(|(name, values)| npz.array(&format!("image_{name}"), &shape, values))?;
    }
    npz.finish()
}
