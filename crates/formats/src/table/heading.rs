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
        "percent" | "pct" => "%",
        _ => &unit,
    };
    Some(symbol.into())
}
