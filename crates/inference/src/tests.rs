//! A linear regression, which has no mesh and a known posterior, through every stage after set-up.

use std::sync::Arc;

use driftwell_models::{Likelihood, Linearised, Posterior, Unsolvable};
use driftwell_param::{Layout, NOISE_SD};
use driftwell_problem::Sampler;
use driftwell_sampler::{Cost, Evaluator};
use faer::linalg::solvers::Solve;
use faer::{Col, Mat, MatMut, MatRef, Side};

use crate::plan::Fit;
use crate::progress::Stages;
use crate::sampling::{Job, Quantities};
use crate::store::{Description, Draws, PosteriorFile};
use crate::{Output, Summary};

const ROWS: usize = 40;
const MODES: usize = 12;

#[derive(Clone)]
struct Regression {
    design: Mat<f64>,
    values: Col<f64>,
    anchor: Vec<f64>,
}

impl Regression {
    fn new() -> Self {
        let design = Mat::from_fn(ROWS, MODES, |i, k| {
            ((i * (k + 1)) as f64 * 0.37 + k as f64).cos() / (1.0 + k as f64)
        });
        let values = &design * Col::from_fn(MODES, |k| (k as f64).sin() + 0.5)
            + Col::from_fn(ROWS, |i| 0.4 * ((i * i) as f64).sin());
        Self { design, values, anchor: vec![0.0; MODES] }
    }

    /// The log evidence and the first mode's posterior mean, by dense algebra on the data's covariance.
    fn exact(&self, scale: f64, noise: f64) -> (f64, f64) {
        let mut covariance = &self.design * self.design.transpose() * faer::Scale(scale * scale);
        (0..ROWS).for_each(|i| covariance[(i, i)] += noise * noise);
        let factor = covariance.llt(Side::Lower).unwrap();
        let solved = factor.solve(&self.values);
        let evidence = -(self.values.transpose() * &solved) / 2.0
            - (0..ROWS).map(|i| factor.L()[(i, i)].ln()).sum::<f64>();
        (evidence, scale * scale * (self.design.col(0).transpose() * &solved))
    }
}

impl Evaluator for &Regression {
    fn evaluate(
        &mut self,
        positions: MatRef<'_, f64>,
        densities: &mut [f64],
        mut gradients: Option<MatMut<'_, f64>>,
    ) {
        for (chain, position) in positions.col_iter().enumerate() {
            let residual = &self.values - &self.design * position;
            densities[chain] = -residual.squared_norm_l2() / 2.0;
            gradients.iter_mut().for_each(|gradients| {
                gradients.as_mut().col_mut(chain).copy_from(self.design.transpose() * &residual)
            });
        }
    }
}

impl Likelihood for Regression {
    fn observations(&self) -> usize {
        ROWS
    }
    fn evaluator(&self, _: usize) -> Box<dyn Evaluator + '_> {
        Box::new(self)
    }
    fn cost(&self) -> Cost {
        Cost { density: 1e3, gradient: 2e3 }
    }
}

impl Linearised for Regression {
    fn anchored(&self, parameters: &[f64]) -> Result<Self, Unsolvable> {
        Ok(Self { anchor: parameters.to_vec(), ..self.clone() })
    }
    fn anchor(&self) -> &[f64] {
        &self.anchor
    }
    fn curvature(&self, directions: MatRef<'_, f64>) -> Mat<f64> {
        self.design.transpose() * (&self.design * directions)
    }
}

fn fit() -> Fit<Regression> {
    let layout = Layout {
        spectrum: vec![1.0; MODES],
        scale: 0.5,
        decentring: Some(vec![0.0; MODES]),
        extras: Vec::new(),
        noise: 0.1,
        noise_guess: Some(0.1),
    };
    Fit::new(Regression::new(), layout, Default::default(), false, &mut 0).unwrap()
}

/// Samples into a file, starting from a journal that `prepare` may fill.
fn sample(output: &Output, options: &Sampler, prepare: impl FnOnce(&mut Draws)) -> Summary {
    let (fit, stages) = (fit(), &mut Stages::new(&Silent));
    let (laplace, quantities) = (fit.reference(), Quantities::of_state(&fit.layout));
    let description = Description {
        streams: vec![[0, 0]],
        ..Description::new(options, "", "a regression".into(), quantities.columns.clone())
    };
    let mut draws = Draws::begin(output.claim("").unwrap().into_journal(), description, &[]).unwrap();
    prepare(&mut draws);
    let target = Posterior::new(Arc::new(fit.model), fit.layout);
    let job = Job {
        target: &target,
        laplace: &laplace,
        quantities: &quantities,
        options,
        shard: 0,
        theory_radius: 1.0,
        centre: None,
    };
    let (diagnosis, checks) = job.sample(&mut draws, false, stages).unwrap();
    output.finish(draws, None, &diagnosis, checks, stages).unwrap()
}

/// ln scale, ln noise, and the log posterior and the first mode's mean there, on a grid.
fn hyperparameter_grid() -> Vec<[f64; 4]> {
    let (model, grid) = (
        Regression::new(),
        (0..80).flat_map(|i| (0..60).map(move |j| [-2.0 + 0.05 * f64::from(i), -2.2 + 0.03 * f64::from(j)])),
    );
    let node = |[scale, noise]: [f64; 2]| {
        let (evidence, mean) = model.exact(scale.exp(), noise.exp());
        [scale, noise, evidence - (scale * scale + ((noise - 0.1f64.ln()) / NOISE_SD).powi(2)) / 2.0, mean]
    };
    grid.map(node).collect()
}

#[test]
fn the_evidence_finds_the_most_probable_scale_and_noise() {
    let best = hyperparameter_grid().into_iter().max_by(|a, b| a[2].total_cmp(&b[2])).unwrap();
    let layout = fit().layout;
    assert!(
        (layout.scale.ln() - best[0]).abs() < 0.05 && (layout.noise.ln() - best[1]).abs() < 0.03,
        "{layout:?} {best:?}"
    );
}

#[test]
fn a_meshless_model_goes_through_the_stages_to_its_known_posterior() {
    let folder = tempfile::tempdir().unwrap();
    let output = Output { path: folder.path().join("posterior.h5"), force: false };
    let summary = sample(&output, &Sampler { ess: Some(8000.0), ..Sampler::default() }, |_| {});
    assert!(summary.trustworthy && summary.ess >= 8000.0, "{:?}", summary.checks);
    let grid = hyperparameter_grid();
    let total: f64 = grid.iter().map(|node| node[2].exp()).sum();
    for (index, quantity) in PosteriorFile::open(&output.path).unwrap().summary.scalars.iter().enumerate() {
        let expected = grid.iter().map(|node| (node[index] + node[2]).exp()).sum::<f64>() / total;
        assert!(
            (quantity.estimate.mean - expected).abs() < 4.0 * quantity.estimate.mcse,
            "{quantity:?} {expected}"
        );
    }
    let thetas = driftwell_formats::netcdf::Reader::open(&output.path)
        .unwrap()
        .read::<f64>("posterior", "theta")
        .unwrap();
    let first = driftwell_diagnostics::Diagnoser::new(16, summary.draws)
        .diagnose(&thetas.into_iter().step_by(MODES).collect::<Vec<_>>());
    assert!(
        (first.mean - grid.iter().map(|node| node[3] * node[2].exp()).sum::<f64>() / total).abs()
            < 4.0 * first.mcse
    );
}

#[test]
fn sampler_state_of_another_version_is_warmed_up_again_and_its_draws_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    let [old, new] = ["old.h5", "new.h5"].map(|name| Output { path: folder.path().join(name), force: false });
    let options = |draws| Sampler { ess: None, draws: Some(draws), chains: 4, ..Sampler::default() };
    sample(&old, &options(30), |_| {});
    sample(&new, &options(50), |draws| {
        draws.tune(&[0, 1, 2, 3], false).unwrap();
        PosteriorFile::copy_draws(&[PosteriorFile::open(&old.path).unwrap()], 30, draws, &[0, 1, 2, 3])
            .unwrap();
    });
    let [old, new] = [old, new].map(|output| {
        driftwell_formats::netcdf::Reader::open(output.path)
            .unwrap()
            .read::<f64>("posterior", "noise")
            .unwrap()
    });
    assert_eq!((new.len(), &new[50..80]), (200, &old[30..60]));
    assert_ne!(new[30..50], new[..20]);
}

#[test]
fn chains_that_never_move_are_not_trusted() {
    let folder = tempfile::tempdir().unwrap();
    let output = Output { path: folder.path().join("posterior.h5"), force: false };
    let options = Sampler {
        method: driftwell_problem::Method::Rwm,
        step: Some(1e4),
        max_gradients: Some(100_000),
        ..Sampler::default()
    };
    let summary = sample(&output, &options, |_| {});
    let ess = summary.checks.iter().find(|check| check.name == "ess").unwrap();
    assert!(
        !summary.trustworthy && !ess.passed && ess.value.is_none() && ess.advice.contains("max_gradients"),
        "{ess:?}"
    );
}

/// Hears nothing.
struct Silent;

impl crate::Progress for Silent {}
