//! Where numbers fall along an axis, and how they are written.

use crate::{Axis, span};

/// A number to this many significant digits.
pub fn number(value: f64, digits: usize) -> String {
    match value.abs() {
        size if !size.is_finite() => "-".into(),
        0.0 => "0".into(),
        size @ 1e-4..1e7 => {
            format!("{value:.*}", (digits as i32 - 1 - size.log10().floor() as i32).max(0) as usize)
        }
        _ => format!("{value:.*e}", digits - 1),
    }
}

/// An axis whose ends are settled, finite and apart.
pub(crate) struct Scale {
    pub axis: Axis,
    /// For a logarithmic axis, the ends' logarithms.
    ends: [f64; 2],
}

impl Scale {
    /// Unless the axis has a range, it holds `values` with a margin.
    pub fn new(axis: &Axis, values: impl IntoIterator<Item = f64>) -> Self {
        let warp = |value: f64| if axis.is_logarithmic { value.log10() } else { value };
        let ([low, high], margin) = match axis.range {
            Some(range) if range[0] <= range[1] => (span(range.map(warp)), 0.0),
            _ => (span(values.into_iter().map(warp)), 0.05),
        };
        let ends = match high - low {
            length if !length.is_finite() => [0.0, 1.0],
            length if length > 1e-12 * high.abs() => [low - margin * length, high + margin * length],
            _ => [-1.0, 1.0].map(|side| low + side * if low == 0.0 { 1.0 } else { 0.05 * low.abs() }),
        };
        Self { axis: axis.clone(), ends }
    }

    pub fn length(&self) -> f64 {
        self.ends[1] - self.ends[0]
    }

    /// 0 at the lower end, and 1 at the upper.
    pub fn share(&self, value: f64) -> f64 {
        (if self.axis.is_logarithmic { value.log10() } else { value } - self.ends[0]) / self.length()
    }

    /// Round values that divide it into at most about `most` parts, each with its share and its text.
    pub fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        let ticks = match self.axis.is_logarithmic {
            true if self.length() >= 1.0 => logarithmic_ticks(self.ends, most),
            true => linear_ticks(self.ends.map(|end| 10f64.powf(end)), most, 0.0),
            false => linear_ticks(self.ends, most, self.axis.is_count.into()),
        };
        let placed = ticks.into_iter().map(|(value, text)| (self.share(value), text.replace('-', "−")));
        placed.filter(|tick| (-1e-6..=1.0 + 1e-6).contains(&tick.0)).collect()
    }
}

fn linear_ticks([low, high]: [f64; 2], most: usize, least_step: f64) -> Vec<(f64, String)> {
    let rough = ((high - low) / most as f64).max(least_step) * (1.0 - 1e-9);
    let decade = 10f64.powf(rough.log10().floor());
    let step = decade * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * decade >= rough).unwrap_or(10.0);
    let size = low.abs().max(high.abs());
    let power = if (2e-3..1e8).contains(&size) { 0 } else { size.log10().floor() as i32 };
    let decimals = (power - (step.log10() + 1e-9).floor() as i32).max(0) as usize;
    let tick = |index: i64| {
        let value = index as f64 * step;
        let digits = format!("{:.decimals$}", value / 10f64.powi(power));
        let text = match (power, index) {
            (0, _) => digits,
            (_, 0) => "0".into(),
            _ => format!("{digits}×{}", power_of_ten(power)),
        };
        (value, text)
    };
    ((low / step).floor() as i64..=(high / step).ceil() as i64).take(4 * most).map(tick).collect()
}

fn logarithmic_ticks([low, high]: [f64; 2], most: usize) -> Vec<(f64, String)> {
    let parts = most as f64 / (high - low);
    let factors: &[i32] = match parts {
        2.5.. => &[1, 2, 5],
        1.6.. => &[1, 3],
        _ => &[1],
    };
    let tick = |power: i32, factor: i32| {
        let value = f64::from(factor) * 10f64.powi(power);
        let text = match factor {
            _ if low > -3.4 && high < 5.0 => format!("{value:.*}", (-power).max(0) as usize),
            1 => power_of_ten(power),
            _ => format!("{factor}×{}", power_of_ten(power)),
        };
        (value, text)
    };
    let powers = (low.floor() as i32..=high.ceil() as i32).step_by((1.0 / parts).ceil().max(1.0) as usize);
    powers.flat_map(|power| factors.iter().map(move |&factor| tick(power, factor))).collect()
}

fn power_of_ten(power: i32) -> String {
    let raised = |sign: char| sign.to_digit(10).and_then(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit as usize));
    "10".chars().chain(power.to_string().chars().map(|sign| raised(sign).unwrap_or('⁻'))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_distinct() {
        for (range, is_logarithmic, texts) in [
            ([0.0, 1.0], false, "0.0 0.2 0.4 0.6 0.8 1.0"),
            ([-0.31, 0.31], false, "−0.2 0.0 0.2"),
            ([5410000.0, 5413200.0], false, "5410000 5411000 5412000 5413000"),
            ([0.0, 5e-6], false, "0 1×10⁻⁶ 2×10⁻⁶ 3×10⁻⁶ 4×10⁻⁶ 5×10⁻⁶"),
            ([0.9e-6, 2e-2], true, "10⁻⁶ 10⁻⁵ 10⁻⁴ 10⁻³ 10⁻²"),
            ([0.09, 3.0], true, "0.1 0.2 0.5 1 2"),
            ([2.0, 2.0], false, "1.90 1.95 2.00 2.05 2.10"),
            ([f64::NAN; 2], false, "0.0 0.2 0.4 0.6 0.8 1.0"),
        ] {
            let ticks = Scale::new(&Axis { is_logarithmic, ..Axis::new("").between(range) }, []).ticks(5);
            assert_eq!(ticks.into_iter().map(|tick| tick.1).collect::<Vec<_>>().join(" "), texts);
        }
    }
}
