//! What draws say at points, and its statistics.

use driftwell_diagnostics::describe_values;
use faer::{Mat, MatRef};
use rayon::prelude::*;

use crate::{Result, Table, Truth};

const SITES_AT_ONCE: usize = 64;

/// Named quantities at sites, each of which is a row of coordinates.
pub trait Readout: Send + Sync {
    /// The name of each coordinate.
    fn axes(&self) -> Vec<String>;

    /// The name of each quantity.
    fn quantities(&self) -> Vec<String>;

    /// The sites at which results are stored and drawn.
    fn sites(&self) -> Mat<f64>;

    /// For each quantity, a row for each of some draws of the vector and a column for each site.
    fn at(&self, sites: MatRef<'_, f64>, draws: MatRef<'_, f64>) -> Vec<Mat<f64>>;

    /// Why there is nothing to read at a site, if that is so.
    fn objection(&self, _site: &[f64]) -> Option<String> {
        None
    }

    /// The words that a coordinate's numbers stand for, if it is a category.
    fn levels(&self, _axis: usize) -> &[String] {
        &[]
    }
}

impl dyn Readout {
    /// The sites in a user's table.
    pub fn locate(&self, table: &Table) -> Result<Mat<f64>> {
        let columns = self.axes().iter().map(|axis| table.column(axis)).collect::<Result<Vec<_>>>()?;
        let mut sites = Mat::zeros(table.frame.lines.len(), columns.len());
        for row in 0..sites.nrows() {
            let mut site = Vec::new();
            for (axis, series) in columns.iter().enumerate() {
                let (known, value) = (self.levels(axis), series.values[row]);
                let fault = |what: String| table.error(Some(row), format!("column {:?} {what}", series.name));
                site.push(match series.levels.get(value as usize) {
                    _ if value.is_nan() => {
                        return Err(fault("has no value; fill it in or remove the row".into()));
                    }
                    _ if known.is_empty() => table.numbers(series)?[row],
                    word => (known.iter().position(|level| {
                        word.is_some_and(|word| word.to_lowercase() == level.to_lowercase())
                    }))
                    .ok_or_else(|| fault(format!("must be among {known:?}")))?
                        as f64,
                });
                sites[(row, axis)] = site[axis];
            }
            if let Some(objection) = self.objection(&site) {
                return Err(table.error(Some(row), objection));
            }
        }
        Ok(sites)
    }

    /// For each quantity and site: the mean, the sd, and the 5%, 50% and 95% quantiles.
    pub fn statistics(&self, sites: MatRef<'_, f64>, draws: MatRef<'_, f64>) -> Vec<Vec<[f64; 5]>> {
        let describe = |mut values: Mat<f64>| -> Vec<_> {
            (0..values.ncols()).map(|site| describe_values(values.col_as_slice_mut(site))).collect()
        };
        let parts: Vec<Vec<_>> = (sites.par_row_chunks(SITES_AT_ONCE))
            .map(|sites| self.at(sites, draws).into_iter().map(describe).collect())
            .collect();
        (0..self.quantities().len())
            .map(|quantity| parts.iter().flat_map(|part| &part[quantity]).copied().collect())
            .collect()
    }

    /// Each quantity of one vector, at some sites.
    pub(crate) fn of_one(&self, sites: MatRef<'_, f64>, vector: &[f64]) -> Vec<Vec<f64>> {
        let values = self.at(sites, faer::RowRef::from_slice(vector).as_mat());
        values.iter().map(|values| values.row(0).iter().copied().collect()).collect()
    }
}

/// A posterior, ready to be drawn.
pub struct Exhibit {
    /// Evenly spaced draws of the vector, in rows, chain after chain.
    pub draws: Mat<f64>,
    /// The readout's own sites.
    pub sites: Mat<f64>,
    /// Its statistics there.
    pub statistics: Vec<Vec<[f64; 5]>>,
    /// Its true values there, if the data were simulated.
    pub truth: Option<Vec<Vec<f64>>>,
}

impl Exhibit {
    /// A truth counts only if it is of the same sites.
    pub fn new(readout: &(dyn Readout + 'static), draws: Mat<f64>, truth: Option<&Truth>) -> Self {
        let sites = readout.sites();
        let fits = |truth: &&Truth| {
            truth.sites.len() == sites.nrows()
                && truth.sites.iter().zip(sites.row_iter()).all(|(then, now)| now.iter().eq(then))
                && truth.values.len() == readout.quantities().len()
                && truth.values.iter().all(|values| values.len() == sites.nrows())
        };
        let truth = truth.filter(fits).map(|truth| truth.values.clone());
        Self { statistics: readout.statistics(sites.as_ref(), draws.as_ref()), draws, sites, truth }
    }

    /// Some draws that are far apart.
    pub(crate) fn few_draws(&self, count: usize) -> impl Iterator<Item = Vec<f64>> {
        (0..count).map(move |index| {
            self.draws.row((2 * index + 1) * self.draws.nrows() / (2 * count)).iter().copied().collect()
        })
    }

    pub(crate) fn mean_draw(&self) -> Vec<f64> {
        self.draws.col_iter().map(|values| values.sum() / values.nrows() as f64).collect()
    }
}
