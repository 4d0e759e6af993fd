//! An array as a table without a header: one observation in each row.

use super::Request;
use super::catalogue::describe_shape;
use super::stored::Array;
use crate::error::{Fault, list};
use crate::table::columns::{self, Assignment, ROLES, Wanted};
use crate::table::{self, Table};

/// The observations, and how many rows the mask left out.
pub(super) fn observations(
    array: &Array,
    mask: Option<&Array>,
    request: &Request,
) -> Result<(Table, usize), Fault> {
    let shape = if array.shape.len() > 2 { array.squeezed() } else { array.shape.clone() };
    let assignment = assign(array, &shape, request)?;
    let rows = shape[0];
    if let Some(mask) = mask.filter(|mask| mask.squeezed().iter().ne((rows > 1).then_some(&rows))) {
        return Err(Fault::whole(format!(
            "the mask is {} but the table has {rows} rows; give a mask with one element for each row",
            describe_shape(&mask.shape)
        )));
    }
    let (mut table, mut masked) = (Table::with_roles(&assignment), 0);
    let labels = assignment.map(|column| format!("column {}", column.unwrap_or_default() + 1));
    for row in 0..rows {
        let numbers = assignment.map(|column| Some(array.at(&shape, &[row, column?])));
        let place = || format!("row {} of {}, counted from 1", row + 1, array.describe());
        if mask.is_some_and(|mask| !mask.keeps(&[rows], &[row])) {
            masked += 1;
        } else if numbers.iter().flatten().any(|number| number.is_nan()) {
            table.skipped += 1;
        } else if numbers.iter().flatten().any(|number| number.is_infinite()) {
            return Err(Fault::whole(format!(
                "{}, has an infinite number; make it NaN, or remove the row",
                place()
            )));
        } else {
            for (role, number) in numbers.into_iter().enumerate() {
                let checked = number.map_or(Ok(()), |number| columns::check(role, number, &labels[role]));
                checked.map_err(|message| Fault::whole(format!("in {}, {message}", place())))?;
            }
            table.push(numbers, request.dimension, row as u32 + 1);
        }
    }
    let roles =
        ROLES.iter().zip(assignment).filter_map(|(role, it)| Some(format!("{role} in column {}", it? + 1)));
    table.notes.push(format!("{} is a table with {}", array.describe(), list(roles)));
    Ok((table, masked))
}

fn assign(array: &Array, shape: &[usize], request: &Request) -> Result<Assignment, Fault> {
    let dimension = request.dimension;
    let as_text =
        table::Request { dimension, values: true, series: request.series, columns: request.columns.clone() };
    let wanted = Wanted::new(&as_text)?;
    let attempt = if let [_, width] = *shape { wanted.by_count(width).ok() } else { None };
    attempt.ok_or_else(|| {
        Fault::whole(format!(
            "{} is not a table of the columns {} and value. If it is an image, give data.spacing. If it is a \
             table, give it one row for each observation, and for any other columns give data.columns as \
             distinct positions within its width, such as {{ sd = {} }}",
            array.describe(),
            ROLES[..dimension].join(", "),
            dimension + 2
        ))
    })
}
