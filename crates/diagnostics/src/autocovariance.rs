//! Autocovariances of centred chains, averaged over the chains:
//! γ(t) = Σ_chains Σ_i x_i x_{i+t} / (chains · length).

use std::sync::Arc;

use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

/// Independent partial sums, which let the compiler vectorise a reduction in a fixed order.
const LANES: usize = 16;

/// Σ term(a_i, b_i), over slices of one length.
pub(crate) fn sum_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..LANES {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum::<f64>()
}

/// The mean of a slice.
pub(crate) fn mean(values: &[f64]) -> f64 {
    sum_pairs(values, values, |value, _| value) / values.len() as f64
}

/// γ(lag) by direct sums.
pub(crate) fn at_lag(centred: &[f64], length: usize, lag: usize) -> f64 {
    let products = |chain: &[f64]| sum_pairs(&chain[..length - lag], &chain[lag..], |a, b| a * b);
    centred.chunks_exact(length).map(products).sum::<f64>() / centred.len() as f64
}

/// The Fourier transforms that give γ at every lag for chains of one length.
pub(crate) struct Transforms {
    length: usize,
    forward: Arc<dyn RealToComplex<f64>>,
    inverse: Arc<dyn ComplexToReal<f64>>,
}

impl Transforms {
    pub fn new(length: usize) -> Self {
        // Padding to twice the length keeps the circular products from wrapping round.
        let power = (2 * length).next_power_of_two().max(8);
        let padded = if power / 4 * 3 >= 2 * length { power / 4 * 3 } else { power };
        let mut planner = RealFftPlanner::new();
        Self { length, forward: planner.plan_fft_forward(padded), inverse: planner.plan_fft_inverse(padded) }
    }

    /// γ = F⁻¹ Σ_chains |F x|², so one inverse transform serves all chains.
    pub fn all_lags(&self, centred: &[f64]) -> Vec<f64> {
        let mut signal = self.forward.make_input_vec();
        let mut spectrum = self.forward.make_output_vec();
        let mut power = self.forward.make_output_vec();
        let mut scratch = self.forward.make_scratch_vec();
        let weight = 1.0 / (signal.len() as f64 * centred.len() as f64);
        for chain in centred.chunks_exact(self.length) {
            signal[..self.length].copy_from_slice(chain);
            signal[self.length..].fill(0.0);
            self.forward
                .process_with_scratch(&mut signal, &mut spectrum, &mut scratch)
                .expect("the plan sized the buffers");
            for (power, amplitude) in power.iter_mut().zip(&spectrum) {
                power.re += weight * amplitude.norm_sqr();
            }
        }
        self.inverse.process(&mut power, &mut signal).expect("a power spectrum is real");
        signal.truncate(self.length);
        signal
    }
}
