//! Sorting the draws, and replacing each by the normal score of its rank.

use statrs::function::erf::erfc_inv;

/// Finite draws in ascending order, with the position that each came from.
#[derive(Default)]
pub(crate) struct Sorted {
    pub values: Vec<f64>,
    positions: Vec<u64>,
}

impl Sorted {
    /// Sorts single words, each the leading bits of a value above its position, which is faster than
    /// sorting pairs. The rare values that agree in all those bits are put in order afterwards.
    pub fn sort(&mut self, values: &[f64]) {
        let mask = values.len().next_power_of_two() as u64 - 1;
        let keys = &mut self.positions;
        keys.clear();
        keys.extend(
            values.iter().enumerate().map(|(position, &value)| ordered_bits(value) & !mask | position as u64),
        );
        keys.sort_unstable();
        for run in keys.chunk_by_mut(|a, b| a ^ b <= mask).filter(|run| run.len() > 1) {
            run.sort_unstable_by_key(|key| ordered_bits(values[(key & mask) as usize]));
        }
        keys.iter_mut().for_each(|key| *key &= mask);
        self.values.clear();
        self.values.extend(keys.iter().map(|&position| values[position as usize]));
    }

    /// Drops the middle draw of each chain of odd length, which belongs to neither half.
    pub fn drop_middles(&mut self, draws: usize) {
        let draws = draws as u64;
        let mut kept = 0;
        for rank in 0..self.values.len() {
            let position = self.positions[rank];
            let (chain, draw) = (position / draws, position % draws);
            if draw != draws / 2 {
                self.values[kept] = self.values[rank];
                self.positions[kept] = position - chain - u64::from(draw > draws / 2);
                kept += 1;
            }
        }
        self.values.truncate(kept);
        self.positions.truncate(kept);
    }

    /// Writes the distances from `centre` in ascending order. They fall and then rise along the sorted
    /// values, so merging from the two ends takes the place of a second sort.
    pub fn fold(&self, centre: f64, folded: &mut Self) {
        let count = self.values.len();
        folded.values.resize(count, 0.0);
        folded.positions.resize(count, 0);
        let (mut low, mut high) = (0, count - 1);
        for (value, position) in folded.values.iter_mut().zip(&mut folded.positions).rev() {
            let take_low = centre - self.values[low] >= self.values[high] - centre;
            let taken = std::hint::select_unpredictable(take_low, low, high);
            *value = (self.values[taken] - centre).abs();
            *position = self.positions[taken];
            low += usize::from(take_low);
            high = high.wrapping_sub(usize::from(!take_low));
        }
    }
}

/// An integer that orders as the number does.
fn ordered_bits(value: f64) -> u64 {
    let bits = value.to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

/// z(r) = Φ⁻¹((r − 3/8)/(S + 1/4)) for S draws, at the whole and half ranks r that ties can give.
pub(crate) struct NormalScores {
    /// For r = 1, 1.5, … up to the middle rank. The rest follow by symmetry.
    lower_half: Vec<f64>,
}

impl NormalScores {
    pub fn new(count: usize) -> Self {
        let score = |index: usize| {
            let rank = 1.0 + 0.5 * index as f64;
            -std::f64::consts::SQRT_2 * erfc_inv(2.0 * (rank - 0.375) / (count as f64 + 0.25))
        };
        Self { lower_half: (0..count).map(score).collect() }
    }

    /// Writes each draw's score at its position. Tied draws share the score of their average rank.
    pub fn scatter(&self, sorted: &Sorted, scores: &mut [f64]) {
        let middle = self.lower_half.len() - 1;
        let mut first = 0;
        for tied in sorted.values.chunk_by(|a, b| a == b) {
            let end = first + tied.len();
            let index = first + end - 1;
            let score =
                if index <= middle { self.lower_half[index] } else { -self.lower_half[2 * middle - index] };
            for &position in &sorted.positions[first..end] {
                scores[position as usize] = score;
            }
            first = end;
        }
    }
}
