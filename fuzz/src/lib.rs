//! What the fuzz targets share: an input as a file, and what must hold of whatever is read from it.
//!
//! The targets call only public functions, so they meet each parser as a user's file does.

use std::path::Path;

use driftwell_fem::MeshBuilder;
use driftwell_formats::mesh;
use driftwell_formats::table::Table;
use tempfile::NamedTempFile;

/// A file in `TMPDIR` that holds `bytes` until it is dropped.
pub fn file_of(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().expect("TMPDIR is writable");
    std::fs::write(&file, bytes).expect("TMPDIR has room");
    file
}

/// Asserts what the documentation of [`Table`] promises.
pub fn check_table(table: &Table, has_values: bool) {
    let rows = table.points.len();
    assert!(rows > 0 && table.lines.len() == rows && table.lines.is_sorted());
    assert_eq!(table.values.len(), if has_values { rows } else { 0 });
    assert!(table.points.iter().flatten().chain(&table.values).all(|number| number.is_finite()));
    if let Some(sds) = &table.sds {
        assert!(sds.len() == rows && sds.iter().all(|sd| sd.is_finite() && *sd > 0.0));
    }
    assert!(table.lights.iter().chain(&table.bands).all(|indices| indices.len() == rows));
    if let Some(wavelengths) = &table.wavelengths {
        assert!(wavelengths.len() == rows && wavelengths.iter().all(|it| it.is_finite() && *it > 0.0));
    }
    if let Some(image) = &table.image {
        assert!(image.pixels.len() == rows && image.centres.len() == image.axes.len());
        for (point, &pixel) in table.points.iter().zip(&image.pixels) {
            let mut rest = pixel as usize;
            for (letter, centres) in image.axes.bytes().zip(&image.centres).rev() {
                assert_eq!(point[usize::from(letter - b'x')], centres[rest % centres.len()]);
                rest /= centres.len();
            }
            assert_eq!(rest, 0);
        }
    }
}

/// Reads a mesh file and, if it is accepted, builds the mesh.
pub fn read_and_build_mesh(bytes: &[u8]) {
    let Ok(file) = mesh::parse(bytes, Path::new("mesh")) else { return };
    let mut builder = MeshBuilder::new(file.points.clone());
    let groups: Vec<_> =
        file.groups.iter().map(|group| builder.add_group(&group.name, group.dimension)).collect();
    for cell in file.cells() {
        let memberships: Vec<_> = cell.groups.iter().map(|&group| groups[group]).collect();
        builder.add_cell(cell.dimension, cell.nodes, &memberships);
    }
    match builder.build() {
        Ok((_, census)) => assert!(census.cells > 0 && census.measure > 0.0 && census.measure.is_finite()),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
}
