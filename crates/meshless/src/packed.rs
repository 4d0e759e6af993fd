//! From a kernel on packs of chains to the sampler's evaluator.

use driftwell_lanes::{Block, Pack, Width};
use driftwell_sampler::Evaluator;
use faer::{MatMut, MatRef};

pub(crate) fn block(rows: usize) -> Block<f64> {
    Block::zeros(rows, Width::Wide)
}

/// The `kernel` gives the log density at a point, and adds its gradient to a block of zeros if it is handed one.
pub(crate) fn evaluator<'a>(
    dimension: usize,
    kernel: impl FnMut(&Block<f64>, Option<&mut Block<f64>>) -> Pack + Send + 'a,
) -> Box<dyn Evaluator + 'a> {
    Box::new(Packed { point: block(dimension), gradient: block(dimension), kernel })
}

struct Packed<K> {
    point: Block<f64>,
    gradient: Block<f64>,
    kernel: K,
}

impl<K: FnMut(&Block<f64>, Option<&mut Block<f64>>) -> Pack + Send> Evaluator for Packed<K> {
    fn evaluate(
        &mut self,
        positions: MatRef<'_, f64>,
        densities: &mut [f64],
        mut gradients: Option<MatMut<'_, f64>>,
    ) {
        for (first, densities) in (0..).step_by(Pack::LANES).zip(densities.chunks_mut(Pack::LANES)) {
            driftwell_lanes::Interrupt::check();
            Pack::load(self.point.packs_mut(), positions.subcols(first, densities.len()));
            self.gradient.clear();
            let found = (self.kernel)(&self.point, gradients.as_ref().map(|_| &mut self.gradient));
            densities.copy_from_slice(&found.0[..densities.len()]);
            if let Some(gradients) = &mut gradients {
                Pack::store(self.gradient.packs(), gradients.as_mut().subcols_mut(first, densities.len()));
            }
        }
    }
}
