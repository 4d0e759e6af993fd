//! A checksum that can be gathered from the pieces of an array in any order.

use super::Value;

/// The attribute of a variable that holds its checksum.
pub(super) const ATTRIBUTE: &str = "checksum";

/// The attribute that holds the checksum of the text attribute `name`.
pub(super) fn companion(name: &str) -> String {
    format!("{name}_{ATTRIBUTE}")
}

/// Σᵢ mix(bitsᵢ + (i + 1) γ) mod 2⁶⁴, over the row-major positions i from `first`.
///
/// The mix is one-to-one, so a change to any one element always changes the sum.
fn of_run(first: usize, bits: impl Iterator<Item = u64>) -> i64 {
    const GAMMA: u64 = 0x9E37_79B9_7F4A_7C15;
    let terms = bits.zip(first as u64 + 1..).map(|(bits, position)| {
        let mut mixed = bits.wrapping_add(position.wrapping_mul(GAMMA));
        mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ (mixed >> 31)
    });
    terms.fold(0, u64::wrapping_add).cast_signed()
}

/// The share of the block of `count` elements from `start` in the checksum of an array of `shape`.
pub(super) fn of_block<T: Value>(
    shape: &[usize],
    start: &[usize],
    count: &[usize],
    data: &[T::Stored],
) -> i64 {
    let row_length = count.last().map_or(1, |&length| length.max(1));
    let rows = data.chunks(row_length).enumerate().map(|(row, values)| {
        let (mut rest, mut first, mut stride) = (row * row_length, 0, 1);
        for axis in (0..shape.len()).rev() {
            first += (start[axis] + rest % count[axis]) * stride;
            rest /= count[axis];
            stride *= shape[axis];
        }
        of_run(first, values.iter().map(|&value| T::bits(value)))
    });
    rows.fold(0, i64::wrapping_add)
}

/// The checksum of a list of texts, each ended by a value that is no byte.
pub(super) fn of_texts(texts: &[impl AsRef<str>]) -> i64 {
    of_run(0, texts.iter().flat_map(|text| text.as_ref().bytes().map(u64::from).chain([256])))
}
