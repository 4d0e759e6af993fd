//! The name and the unit in the heading of a column.

/// Units that are recognised without brackets, as in `x_mm`; `x_error` is another quantity.
const BARE_UNITS: [&str; 23] = [
    "m", "mm", "cm", "km", "um", "nm", "in", "ft", "s", "ms", "k", "c", "degc", "pa", "kpa", "mpa", "bar",
    "v", "mv", "j", "w", "au", "%",
];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Heading {
    /// As written.
    pub text: String,
    /// In lower case, without unit or punctuation.
    pub name: String,
    pub unit: Option<String>,
}

impl Heading {
    pub fn new(text: &str) -> Self {
        let (name, unit) = bracketed(text).or_else(|| bare(text)).unwrap_or((text, ""));
        let name = name.to_lowercase().replace([' ', '_', '-', '.'], "");
        Self { text: text.into(), name, unit: unit_in(unit) }
    }
}

fn bracketed(text: &str) -> Option<(&str, &str)> {
    let opening = match text.chars().last()? {
        ')' => '(',
        ']' => '[',
        _ => return None,
    };
    let (name, unit) = text[..text.len() - 1].split_once(opening)?;
    // A bracket that closes before another opens means that this is several headings, split wrongly.
    let several = unit.find([')', ']']).is_some_and(|closing| !unit[..closing].contains(['(', '[']));
    (!several).then_some((name, unit))
}

fn bare(text: &str) -> Option<(&str, &str)> {
    let (name, unit) = text.rsplit_once(['_', ' ', '/'])?;
    let known = BARE_UNITS.contains(&unit_in(unit)?.to_lowercase().as_str());
    known.then(|| (name.trim_end_matches([' ', '/']).trim_end_matches(" in"), unit))
}

/// Whether a word is a unit with a quotient or a power, such as `1/cm` or `M-1`.
fn is_compound(word: &str) -> bool {
    word.contains(['/', '^', '⁻']) || word.ends_with("-1") || word.ends_with("−1") || word == "per"
}

/// The name, in its own letter case, and the unit of a spectrum. The `c` of `cytochrome c` is no unit.
pub(super) fn without_unit(text: &str) -> (&str, &str) {
    const BREAKS: [char; 2] = [' ', '_'];
    let (outside, _) = bracketed(text).unwrap_or((text, ""));
    let starts_unit = |&end: &usize| text[end + 1..].split(BREAKS).next().is_some_and(is_compound);
    let end =
        outside.match_indices([' ', '_', '/']).map(|(end, _)| end).find(starts_unit).unwrap_or(outside.len());
    (text[..end].trim_matches(BREAKS), text[end..].trim_start_matches([' ', '_', '/']))
}

/// Whether a field has a unit or nothing, and no name.
pub(super) fn is_unit(field: &str) -> bool {
    let first_word = field.split([' ', '_', '(', '[']).next().unwrap_or_default();
    let is_known = |unit: String| BARE_UNITS.contains(&unit.to_lowercase().replace('.', "").as_str());
    is_compound(first_word) || first_word == "L" || unit_in(first_word).is_none_or(is_known)
}

/// The unit that a field states, in one spelling.
pub(super) fn unit_in(field: &str) -> Option<String> {
    let unit = field.trim_matches(['(', ')', '[', ']', ' ']).replace(['µ', 'μ'], "u");
    let symbol = match unit.to_lowercase().trim_end_matches('s').replace("metre", "meter").as_str() {
        _ if unit.is_empty() || unit == "-" => return None,
        "meter" => "m",
        "millimeter" => "mm",
        "centimeter" => "cm",
        "kilometer" => "km",
        "micrometer" | "micron" => "um",
        "nanometer" => "nm",
        "percent" | "pct" => "%",
        _ => &unit,
    };
    Some(symbol.into())
}
