//! A model without a mesh as a posterior file holds it: its table, and the statistics of its readout.

use std::ops::Range;

use driftwell_diagnostics::quantiles;
use driftwell_formats::netcdf::{Reader, Writer};
use driftwell_formats::table::{Frame, Series};
use driftwell_meshless::{Exhibit, Model, Table};
use driftwell_problem::Problem;
use driftwell_report::span;
use faer::{Mat, MatRef};

use super::{Appendix, Description, Draws, MOST_DRAWS, PosteriorFile, STATISTICS};
use crate::Check;
use crate::error::{Result, refuse};

/// Values of the draws that are held at once, unless that leaves too few draws for a quantile.
const MOST_VALUES: usize = 25_000_000;
const FEWEST_DRAWS: usize = 400;

pub(crate) struct MeshlessScene {
    pub model: Model,
    pub table: Option<Table>,
}

/// The columns of the model's vector, and how many of its draws are read.
fn vector_of(description: &Description) -> (Range<usize>, usize) {
    let columns = description.columns.placed_vectors().next().map_or(0..0, |placed| placed.1);
    let most = (MOST_VALUES / columns.len().max(1)).clamp(FEWEST_DRAWS, MOST_DRAWS);
    (columns, most)
}

fn spaced(draws: &Draws) -> Result<Mat<f64>> {
    let (columns, most) = vector_of(&draws.description);
    draws.read(columns, (draws.count() * draws.description.chains).div_ceil(most))
}

fn by_rows(matrix: MatRef<'_, f64>) -> Vec<f64> {
    matrix.row_iter().flat_map(|row| row.iter().copied()).collect()
}

impl MeshlessScene {
    /// Nothing if the file is of another sort of problem.
    pub(super) fn read(file: &Reader, description: &Description) -> Result<Option<Self>> {
        let Some(Problem::Meshless(mut problem)) = description.any_problem() else { return Ok(None) };
        let mut table = None;
        if file.has("observed_data", "table") {
            let Ok(headings) =
                serde_json::from_str::<Vec<(String, Vec<String>)>>(&file.text("observed_data", "headings")?)
            else {
                refuse!("the posterior file is damaged: the headings of its table cannot be read");
            };
            let values = file.read::<f64>("observed_data", "table")?;
            if headings.is_empty() || !values.len().is_multiple_of(headings.len()) {
                refuse!("the posterior file is damaged: its table does not match its headings");
            }
            let (count, lines) = (headings.len(), (2..).take(values.len() / headings.len()).collect());
            let series = |(index, (name, levels))| Series {
                name,
                levels,
                values: values.iter().skip(index).step_by(count).copied().collect(),
            };
            let frame = Frame {
                columns: headings.into_iter().enumerate().map(series).collect(),
                lines,
                notes: Vec::new(),
            };
            table = Some(Table { source: "the stored table".into(), frame });
        }
        Ok(Some(Self { model: Model::new(&mut problem, table.as_ref())?.0, table }))
    }

    /// Evenly spaced draws of the model's vector.
    pub fn draws(file: &PosteriorFile) -> Result<Mat<f64>> {
        let (columns, most) = vector_of(&file.description);
        Ok(file.spaced_draws(most)?.get(.., columns).to_owned())
    }

    pub fn exhibit(&self, file: &PosteriorFile) -> Result<Exhibit> {
        let truth = file.description.truth.as_ref().and_then(|simulation| simulation.readout.as_ref());
        Ok(Exhibit::new(&*self.model.readout, Self::draws(file)?, truth))
    }

    fn write_table(file: &mut Writer, Frame { columns, lines, .. }: &Frame) -> Result<()> {
        let headings: Vec<_> = columns.iter().map(|series| (&series.name, &series.levels)).collect();
        file.attribute("observed_data", "headings", serde_json::to_string(&headings).expect("plain data"))?;
        file.labels(
            "observed_data",
            "column",
            &columns.iter().map(|series| series.name.clone()).collect::<Vec<_>>(),
        )?;
        let values: Vec<_> =
            (0..lines.len()).flat_map(|row| columns.iter().map(move |series| series.values[row])).collect();
        Ok(file.variable(
            "observed_data",
            "table",
            &[("row", lines.len()), ("column", columns.len())],
            &values,
        )?)
    }
}

impl Appendix for MeshlessScene {
    fn write(&self, file: &mut Writer, draws: &Draws) -> Result<Option<[f64; 3]>> {
        self.table.iter().try_for_each(|table| Self::write_table(file, &table.frame))?;
        let readout = &self.model.readout;
        let (sites, quantities) = (readout.sites(), readout.quantities());
        if draws.description.columns.vectors[0].dimension == "time" {
            file.variable("posterior", "time", &[("time", sites.nrows())], sites.col_as_slice(0))?;
        }
        let statistics = readout.statistics(sites.as_ref(), spaced(draws)?.as_ref());
        file.labels("field", "quantity", &quantities)?;
        if sites.ncols() > 0 {
            file.labels("field", "axis", &readout.axes())?;
            file.variable(
                "field",
                "points",
                &[("point", sites.nrows()), ("axis", sites.ncols())],
                &by_rows(sites.as_ref()),
            )?;
        }
        for (index, name) in STATISTICS[..5].iter().enumerate() {
            let values = Mat::from_fn(sites.nrows(), quantities.len(), |site, quantity| {
                statistics[quantity][site][index]
            });
            file.variable(
                "field",
                name,
                &[("point", sites.nrows()), ("quantity", quantities.len())],
                &by_rows(values.as_ref()),
            )?;
        }
        let [only] = &statistics[..] else { return Ok(None) };
        let [least, greatest] = span(only.iter().map(|site| site[0]));
        Ok(Some([
            least,
            greatest,
            quantiles(&mut only.iter().map(|site| site[1]).collect::<Vec<_>>(), [0.5])[0],
        ]))
    }

    fn checks(&self, draws: &Draws) -> Result<Vec<Check>> {
        if draws.description.method == "laplace" {
            return Ok(Vec::new());
        }
        Ok(self.model.portrait.checks(spaced(draws)?.as_ref(), draws.description.chains))
    }
}
