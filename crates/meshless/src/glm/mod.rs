//! Gaussian, logistic and Poisson regression, on the columns of a table or on a basis over some of them.

mod curve;
mod design;
mod likelihood;
mod sample;

use std::sync::Arc;

use driftwell_diagnostics::describe_values;
use driftwell_formats::table::Series;
use driftwell_param::{Extra, Role};
use faer::{ColMut, ColRef, Mat, MatMut, MatRef};
use rand::RngExt;
use rand_distr::{Binomial, Poisson};

use crate::expansion::{Expansion, Spectrum, drawn_modes};
use crate::inputs::numbered;
use crate::{Inputs, Kind, Model, Request, Result, Synthetic, Table};
use curve::Curve;
use design::{Design, MOST_ENTRIES};
use likelihood::{Family, Regression};
use sample::{Sample, size_key};

pub(crate) const KIND: Kind = Kind {
    name: "glm",
    header: "dose,age,value",
    template: include_str!("../../../../examples/glm/problem.toml"),
    template_rows: 400,
    build,
    observe: Some(observe),
};

/// The default prior sd of a coefficient, in sds of the predictor for each sd of its column.
const WEAK: f64 = 2.5;
/// A column that lies this many of its sds from zero, as times of day do, is nearly the intercept's to rounding.
const FAR: f64 = 1e4;
const MOST_CHOSEN: usize = 600;

fn family(inputs: &mut Inputs) -> Result<Family> {
    let (family, idle): (_, &[_]) = match inputs.problem.text("model.family") {
        Some("gaussian") => (Family::Gaussian, &["model.trials", "model.exposure"]),
        Some("logistic") => {
            (Family::Logistic, &["model.exposure", "data.noise", "data.noise_guess", "prior.noise_scale"])
        }
        Some(_) => {
            (Family::Poisson, &["model.trials", "data.noise", "data.noise_guess", "prior.noise_scale"])
        }
        None => return Err(inputs.missing("model.family", "\"gaussian\", \"logistic\" or \"poisson\"")),
    };
    inputs.ignore(idle, "this family has no such thing");
    Ok(family)
}

fn sites_of(columns: &[Series], rows: usize) -> Mat<f64> {
    Mat::from_fn(rows, columns.len(), |row, column| columns[column].values[row])
}

/// The predictor of a model with nothing but an intercept, and a unit for its changes.
fn level_and_unit(family: Family, rows: &[[f64; 2]]) -> (f64, f64) {
    let [total, size] = [0, 1].map(|part| rows.iter().map(|row| row[part]).sum::<f64>());
    match family {
        Family::Gaussian => {
            let [mean, sd, ..] = describe_values(&mut rows.iter().map(|row| row[0]).collect::<Vec<_>>());
            (mean, [sd, mean.abs(), 1.0].into_iter().find(|&unit| unit > 0.0).unwrap_or(1.0))
        }
        Family::Logistic => (((total + 0.5) / (size - total + 0.5)).ln(), 1.0),
        Family::Poisson => (((total + 0.5) / size).ln(), 1.0),
    }
}

/// The priors of the terms that are not modes, given their columns.
fn extras(
    inputs: &Inputs,
    design: &Design,
    columns: MatRef<'_, f64>,
    (level, unit): (f64, f64),
) -> Vec<Extra> {
    let (mut extras, mut leverage) = (Vec::new(), 1.0);
    for (index, (name, column)) in design.names().into_iter().zip(columns.col_iter()).enumerate() {
        let [mean, sd, ..] = describe_values(&mut column.iter().copied().collect::<Vec<_>>());
        let (mean, sd) = match inputs.problem.number("prior.intercept_sd") {
            _ if !design.has_intercept || index + 1 < columns.ncols() => {
                // Without an intercept, the columns must give the level too.
                let (reach, spread) =
                    if design.has_intercept { (unit, sd) } else { (unit.hypot(level), sd.hypot(mean)) };
                let spread = [spread, mean.abs(), 1.0]
                    .into_iter()
                    .find(|&spread| spread > 1e-12 * mean.abs())
                    .unwrap_or(1.0);
                let sd = inputs.problem.number("prior.scale").unwrap_or(WEAK * reach / spread);
                leverage += (mean * sd / (WEAK * unit)).powi(2);
                (0.0, sd)
            }
            Some(sd) => (0.0, sd),
            // Wide enough that a column far from zero does not tie its slope down.
            None => (level, 2.0 * WEAK * unit * leverage.sqrt()),
        };
        extras.push(Extra { role: Role::Plain(name), mean, sd });
    }
    extras
}

/// Subtracts its mean from each column that is far from zero, and gives what was subtracted.
fn centre_far_columns(columns: MatMut<'_, f64>) -> Vec<f64> {
    let centre = |column: ColMut<'_, f64>| {
        let [mean, sd, ..] = describe_values(&mut column.as_ref().iter().copied().collect::<Vec<_>>());
        let centre = if sd > 1e-15 * mean.abs() && mean.abs() > FAR * sd { mean } else { 0.0 };
        column.iter_mut().for_each(|value| *value -= centre);
        centre
    };
    columns.col_iter_mut().map(centre).collect()
}

fn build(inputs: &mut Inputs) -> Result<Model> {
    let family = family(inputs)?;
    let sample = Sample::read(inputs, family, true)?;
    let (design, count) = (Design::new(inputs, &sample.predictors)?, sample.rows.len());
    let (sites, modes, terms) =
        (sites_of(&sample.predictors, count), design.modes(), design.require_room(inputs, count)?);
    for (site, &row) in sites.row_iter().zip(&sample.kept).filter(|_| modes > 0) {
        design
            .objection(&site.iter().copied().collect::<Vec<_>>())
            .map_or(Ok(()), |objection| Err(inputs.table()?.error(Some(row), objection)))?;
    }
    if modes == 0 && inputs.problem.text("prior.scale").is_some() {
        return inputs.refuse(
            "prior.scale",
            "only a basis has an unknown scale; give the sd of every coefficient, or leave it out",
        );
    }
    let (mut matrix, (level, unit)) = (design.matrix(sites.as_ref()), level_and_unit(family, &sample.rows));
    // A given prior is of the intercept at zero.
    let may_centre =
        modes == 0 && design.has_intercept && inputs.problem.number("prior.intercept_sd").is_none();
    let centres = centre_far_columns(matrix.subcols_mut(0, if may_centre { terms - 1 } else { 0 }));
    let spectrum =
        Spectrum { shares: design.smooth.as_ref().map_or(Vec::new(), |smooth| smooth.shares.clone()), unit };
    let mut layout = spectrum.layout(inputs, (family == Family::Gaussian).then_some(unit / 2.0));
    layout.extras = extras(inputs, &design, matrix.get(.., modes..), (level, unit));
    if let Some(intercept) = layout.extras.last_mut().filter(|_| centres.iter().any(|&centre| centre != 0.0))
    {
        intercept.role = Role::Plain("centred_intercept".into());
    }
    let more =
        Some(2 * modes).filter(|&more| modes > 0 && more <= MOST_CHOSEN && more * count <= MOST_ENTRIES);
    let mut likelihood = Regression::new(family, matrix, &sample.rows);
    likelihood.tours = design.tours(sites.as_ref()).into();
    let mut expansion = Expansion::new(inputs, likelihood, layout, unit, more);
    expansion.centres = centres;
    expansion.noise_scale = inputs.problem.number("prior.noise_scale");
    if modes == 0 {
        (expansion.vector.name, expansion.vector.dimension, expansion.vector.labels) =
            ("beta".into(), "term".into(), design.names());
    }
    let (subject, size) = match modes {
        0 => ("the coefficients", format!("{count} observations, {terms} terms")),
        _ => ("the regression function", format!("{count} observations, {modes} modes")),
    };
    let fitted = Arc::new(Curve::new(family, design, sites.as_ref(), &sample));
    Ok(Model {
        subject,
        size,
        observations: count,
        unknown: Arc::new(expansion),
        readout: fitted.clone(),
        portrait: fitted,
    })
}

/// Standard normal predictors, or for a basis uniform ones, with one trial or unit of exposure.
fn random_sample(inputs: &mut Inputs, request: &mut Request, count: usize) -> Result<Sample> {
    let names = inputs
        .problem
        .texts("model.predictors")
        .ok_or_else(|| inputs.missing("model.predictors", "the names of the columns to simulate"))?;
    let mut predictors: Vec<_> = names.iter().map(|name| Series::new(name, [])).collect();
    let design = Design::new(inputs, &predictors)?;
    design.require_room(inputs, count)?;
    for (axis, series) in predictors.iter_mut().enumerate() {
        let bounds = design.smooth.as_ref().map(|smooth| smooth.bounds[axis]);
        series.values = (0..count)
            .map(|_| match bounds {
                Some([low, high]) => request.rng.random_range(low..high),
                None => request.normal(),
            })
            .collect();
    }
    let response = inputs.problem.text("model.response").unwrap_or("value").into();
    Ok(Sample { response, predictors, rows: vec![[0.0, 1.0]; count], kept: Vec::new() })
}

fn observe(inputs: &mut Inputs, request: &mut Request) -> Result<Synthetic> {
    let family = family(inputs)?;
    let sample = match request.count {
        Some(count) => random_sample(inputs, request, count)?,
        None => Sample::read(inputs, family, false)?,
    };
    let (design, noise) = (
        Design::new(inputs, &sample.predictors)?,
        if family == Family::Gaussian { request.noise(inputs)? } else { 0.0 },
    );
    design.require_room(inputs, sample.rows.len())?;
    let names: Vec<_> = sample.predictors.iter().map(|series| &series.name).collect();
    let (formulas, mut theta) = (request.formulas(1, "the linear predictor", &numbered(&names))?, Vec::new());
    if formulas.is_none() {
        let columns = vec![1.0; design.names().len() - usize::from(design.has_intercept)];
        theta =
            drawn_modes(inputs, request, design.smooth.as_ref().map_or(&columns, |smooth| &smooth.shares))?;
        theta.extend(
            design
                .has_intercept
                .then(|| inputs.problem.number("prior.intercept_sd").unwrap_or(0.0) * request.normal()),
        );
    }
    let drawn = theta.clone();
    let truth = move |sites: MatRef<'_, f64>| {
        let predictors: Vec<_> = match &formulas {
            Some(formulas) => sites
                .row_iter()
                .map(|site| formulas[0].evaluate(&site.iter().copied().collect::<Vec<_>>()))
                .collect(),
            None => (design.matrix(sites) * ColRef::from_slice(&drawn)).iter().copied().collect(),
        };
        vec![predictors.iter().map(|&predictor| family.mean(predictor)).collect(), predictors]
    };
    let means: Vec<f64> = truth(sites_of(&sample.predictors, sample.rows.len()).as_ref()).swap_remove(0);
    let responses = means.into_iter().zip(&sample.rows).map(|(mean, [_, size])| match family {
        _ if request.count.is_none() => size * mean,
        Family::Gaussian => mean + noise * request.normal(),
        Family::Logistic => Binomial::new(1, mean).map_or(f64::NAN, |law| request.rng.sample(law) as f64),
        Family::Poisson => {
            Poisson::new(mean + f64::MIN_POSITIVE).map_or(f64::NAN, |law| request.rng.sample(law))
        }
    });
    let sizes = inputs
        .problem
        .text(size_key(family))
        .filter(|_| family != Family::Gaussian)
        .map(|name| Series::new(name, sample.rows.iter().map(|row| row[1])));
    let columns =
        sample.predictors.iter().cloned().chain(sizes).chain([Series::new(&sample.response, responses)]);
    Ok(Synthetic { table: Table::of(columns.collect()), theta, noise, truth: Box::new(truth) })
}
