//! Random numbers as a function of seed, shard, chain and iteration.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

/// The random streams of one shard of a run.
#[derive(Clone, Copy, Debug)]
pub struct Streams {
    /// The user's seed.
    pub seed: u64,
    /// The shard, 0 for an ordinary run.
    pub shard: u64,
}

impl Streams {
    /// For set-up that must not depend on the seed, such as probing a matrix.
    pub(crate) const FIXED: Self = Self { seed: 0, shard: u64::MAX };

    /// One chain's numbers for one iteration.
    pub(crate) fn chain(self, chain: usize, iteration: u64) -> ChaCha8Rng {
        let mut key = [0; 32];
        for (bytes, word) in
            key.as_chunks_mut().0.iter_mut().zip([self.seed, self.shard, chain as u64, iteration])
        {
            *bytes = word.to_le_bytes();
        }
        ChaCha8Rng::from_seed(key)
    }

    /// The numbers that all chains share in one iteration.
    pub(crate) fn shared(self, iteration: u64) -> ChaCha8Rng {
        self.chain(usize::MAX, iteration)
    }

    /// A matrix of standard normals whose columns are those of successive chains.
    pub fn normals(self, rows: usize, chains: usize, iteration: u64) -> faer::Mat<f64> {
        let mut normals = faer::Mat::zeros(rows, chains);
        for chain in 0..chains {
            fill_normal(normals.col_as_slice_mut(chain), &mut self.chain(chain, iteration));
        }
        normals
    }
}

pub(crate) fn fill_normal(values: &mut [f64], rng: &mut ChaCha8Rng) {
    values.fill_with(|| rng.sample(StandardNormal));
}
