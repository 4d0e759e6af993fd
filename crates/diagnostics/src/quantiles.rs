//! Sample quantiles of Hyndman and Fan's type 7, the default of R and NumPy.

/// The quantiles of `values` at `levels`, found by selection, which reorders `values`.
/// They are all NaN if there is no value or one is NaN.
///
/// # Panics
/// If the levels do not ascend within 0 to 1.
pub fn quantiles<const N: usize>(values: &mut [f64], levels: [f64; N]) -> [f64; N] {
    assert!(
        levels.is_sorted() && levels.iter().all(|level| (0.0..=1.0).contains(level)),
        "levels must ascend within 0 to 1"
    );
    if values.is_empty() || values.iter().any(|value| value.is_nan()) {
        return [f64::NAN; N];
    }
    // Nothing before `start` exceeds anything after it, so each level searches less than the last.
    let mut start = 0;
    levels.map(|level| {
        let (index, fraction) = locate(values.len(), level);
        let (_, &mut below, rest) = values[start..].select_nth_unstable_by(index - start, f64::total_cmp);
        start = index;
        interpolate(below, rest.iter().copied().reduce(f64::min).unwrap_or(below), fraction)
    })
}

/// The quantile of values that already ascend.
pub(crate) fn quantile_of_sorted(sorted: &[f64], level: f64) -> f64 {
    let (index, fraction) = locate(sorted.len(), level);
    interpolate(sorted[index], sorted[(index + 1).min(sorted.len() - 1)], fraction)
}

/// The whole and fractional parts of (count − 1) · level.
fn locate(count: usize, level: f64) -> (usize, f64) {
    let position = (count - 1) as f64 * level;
    (position as usize, position.fract())
}

fn interpolate(below: f64, above: f64, fraction: f64) -> f64 {
    // Rounding must not move a quantile off a tied value: the tail ESS compares draws with it.
    if fraction == 0.0 || below == above { below } else { (1.0 - fraction) * below + fraction * above }
}

/// The mean, the sd and the 5%, 50% and 95% quantiles of some values, whose order is lost.
pub fn describe_values(values: &mut [f64]) -> [f64; 5] {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let variance =
        values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len().max(2) - 1) as f64;
    let [low, median, high] = quantiles(values, [0.05, 0.5, 0.95]);
    [mean, variance.sqrt(), low, median, high]
}
