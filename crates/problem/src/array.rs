//! The keys of `[data]` that pick an array from a file and place it in the domain.

use std::path::Path;

use crate::field::{Field, Result};
use crate::{Geometry, Grid, Mask};

const EXTENSIONS: [&str; 6] = ["npy", "npz", "h5", "hdf5", "nc", "mat"];
/// A mask that ends in one of these is surely meant as a file, and not as the name of an array.
const FOREIGN_EXTENSIONS: [&str; 9] = ["csv", "txt", "png", "tif", "tiff", "jpg", "jpeg", "bmp", "nii"];

const AXES: &str = "the coordinate along which each index runs: \"yx\" if the first index runs along y, \
                    as the rows of a picture do, or \"xy\" if it runs along x";

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

pub(crate) fn is_array_file(path: &Path) -> bool {
    has_extension(path, &EXTENSIONS)
}

pub(crate) fn name(field: &Field) -> Result<String> {
    Ok(field.text("the name of an array")?.to_owned())
}

pub(crate) fn grid(section: &Field, geometry: &Geometry) -> Result<Option<Grid>> {
    let (spacing, origin, axes) = (section.get("spacing"), section.get("origin"), section.get("axes"));
    if !spacing.is_given() {
        return match [origin, axes].iter().find(|field| field.is_given()) {
            Some(field) => Err(field.error("this places an image, which needs data.spacing too")),
            None => Ok(None),
        };
    }
    // The dimension of a mesh file is not known yet, so there the reader of the image asks for the axes.
    let may_be_line = match geometry {
        Geometry::Box { size } => size.len() == 1,
        other => matches!(other, Geometry::Mesh(_)),
    };
    let step = |field: &Field| field.real("a step that is not zero", |step| step != 0.0);
    Ok(Some(Grid {
        spacing: per_coordinate(&spacing, step)?,
        origin: origin.optional(|field| per_coordinate(field, Field::finite))?.unwrap_or_default(),
        axes: if may_be_line && !axes.is_given() { String::new() } else { letters(&axes)? },
    }))
}

fn per_coordinate<'a>(field: &Field<'a>, read: impl Fn(&Field<'a>) -> Result<f64>) -> Result<Vec<f64>> {
    field.one_or_list(1..=3, "a number, or a list of 1 to 3 in the order x, y, z", read)
}

fn letters(field: &Field) -> Result<String> {
    let axes = field.text(AXES)?.trim().to_ascii_lowercase();
    let known = "xyzlw".chars().filter(|&letter| axes.contains(letter)).count();
    if known != axes.len() || !axes.contains(['x', 'y', 'z']) {
        return Err(field.expected(
            "letters among x, y and z, and in a stack also l for lights and w for wavelengths, each at most \
             once, such as \"yx\" or \"wyx\"",
        ));
    }
    Ok(axes)
}

pub(crate) fn mask(field: &Field) -> Result<Mask> {
    if field.has_entries() {
        field.check_keys()?;
        return Ok(Mask {
            file: field.get("file").optional(Field::path)?,
            name: field.get("array").optional(name)?,
        });
    }
    let wanted =
        "the name of an array in data.file, or the path of a .npy, .npz, .h5, .hdf5, .nc or .mat file";
    match field.text(wanted)? {
        text if is_array_file(Path::new(text)) => Ok(Mask { file: Some(field.path()?), name: None }),
        text if has_extension(Path::new(text), &FOREIGN_EXTENSIONS) => Err(field.expected(wanted)),
        text => Ok(Mask { file: None, name: Some(text.to_owned()) }),
    }
}
