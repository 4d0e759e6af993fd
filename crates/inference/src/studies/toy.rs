//! Targets that are one formula.

use driftwell_sampler::{Cost, Evaluator, Gaussian, Target};
use faer::{MatMut, MatRef};

/// A centred diagonal prior, times a likelihood that adds its gradient to any that is asked for.
pub(super) struct Toy<L> {
    prior: Gaussian,
    precisions: Vec<f64>,
    likelihood: L,
}

impl<L: Fn(&[f64], &mut [f64]) -> f64 + Sync> Toy<L> {
    pub fn new(sds: Vec<f64>, likelihood: L) -> Self {
        let precisions = sds.iter().map(|sd| sd.powi(-2)).collect();
        Self { prior: Gaussian::diagonal(vec![0.0; sds.len()], sds), precisions, likelihood }
    }
}

impl<L: Fn(&[f64], &mut [f64]) -> f64 + Sync> Target for Toy<L> {
    fn prior(&self) -> &Gaussian {
        &self.prior
    }

    fn evaluator(&self, _: usize) -> Box<dyn Evaluator + '_> {
        Box::new(self)
    }

    fn cost(&self) -> Cost {
        let size = self.precisions.len() as f64;
        Cost { density: size, gradient: 2.0 * size }
    }
}

impl<L: Fn(&[f64], &mut [f64]) -> f64 + Sync> Evaluator for &Toy<L> {
    fn evaluate(
        &mut self,
        positions: MatRef<'_, f64>,
        densities: &mut [f64],
        mut gradients: Option<MatMut<'_, f64>>,
    ) {
        const WHOLE: &str = "the samplers' columns are contiguous";
        for (chain, (position, density)) in positions.col_iter().zip(densities).enumerate() {
            let x = position.try_as_col_major().expect(WHOLE).as_slice();
            let gradient = match &mut gradients {
                Some(all) => all.as_mut().col_mut(chain).try_as_col_major_mut().expect(WHOLE).as_slice_mut(),
                None => &mut [],
            };
            let pulls = || x.iter().zip(&self.precisions).map(|(x, precision)| -x * precision);
            gradient.iter_mut().zip(pulls()).for_each(|(slope, pull)| *slope = pull);
            *density =
                pulls().zip(x).map(|(pull, x)| pull * x).sum::<f64>() / 2.0 + (self.likelihood)(x, gradient);
        }
    }
}
