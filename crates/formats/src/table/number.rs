//! Numbers as they are spelled in tables.
//!
//! `1,234` is a little over one in Paris and over a thousand in London. Such a number is read as a decimal,
//! and stands only if another number in the table, such as `0,5`, shows that mark to be the decimal one.

use crate::error::{Fault, quoted};

const MISSING: [&str; 16] = [
    "", "na", "n/a", "n.a.", "nan", "#n/a", "#na", "#nv", "<na>", "null", "none", "missing", "-", "--", "—",
    ".",
];

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Content {
    Number(f64, Mark),
    Missing,
    Text,
}

/// What a number tells about the decimal mark.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mark {
    None,
    Certain(char),
    /// The mark might separate thousands instead.
    Doubtful(char),
}

pub(super) fn is_number(field: impl AsRef<[u8]>) -> bool {
    matches!(content(field.as_ref()), Content::Number(..))
}

pub(super) fn content(field: &[u8]) -> Content {
    let text = String::from_utf8_lossy(field);
    let text = text.trim();
    if MISSING.iter().any(|word| word.eq_ignore_ascii_case(text)) {
        return Content::Missing;
    }
    match spelled_number(text) {
        Some((number, _)) if number.is_nan() => Content::Missing,
        Some((number, mark)) => Content::Number(number, mark),
        None => Content::Text,
    }
}

fn spelled_number(text: &str) -> Option<(f64, Mark)> {
    let text: String = text.chars().map(plain_letter).collect();
    let (mantissa, exponent) = text.split_at(text.find('e').unwrap_or(text.len()));
    let (sign, digits) = mantissa.split_at(usize::from(mantissa.starts_with(['+', '-'])));
    let Some(last) = digits.rfind(['.', ',']) else {
        let whole = if digits.contains(' ') { ungroup(digits, ' ')? } else { digits.into() };
        return Some((format!("{sign}{whole}{exponent}").parse().ok()?, Mark::None));
    };
    let (mark, other) = if digits[last..].starts_with('.') { ('.', ',') } else { (',', '.') };
    let (whole, fraction) = (&digits[..last], &digits[last + 1..]);
    let (plain, mark) = if whole.contains(mark) {
        (ungroup(digits, mark)?, Mark::Certain(other))
    } else if let Some(separator) = [other, ' '].into_iter().find(|&separator| whole.contains(separator)) {
        (format!("{}.{fraction}", ungroup(whole, separator)?), Mark::Certain(mark))
    } else if mark == ',' && fraction.is_empty() {
        return None;
    } else if exponent.is_empty() && ungroup(digits, mark).is_some() {
        (format!("{whole}.{fraction}"), Mark::Doubtful(mark))
    } else {
        (format!("{whole}.{fraction}"), Mark::Certain(mark))
    };
    Some((format!("{sign}{plain}{exponent}").parse().ok()?, mark))
}

fn plain_letter(letter: char) -> char {
    match letter {
        '−' | '–' => '-',
        'E' | 'D' | 'd' => 'e',
        '\u{A0}' | '\u{202F}' | '\u{2009}' | '\'' | '’' => ' ',
        other => other,
    }
}

/// The digits of a whole number that is written in groups of three.
fn ungroup(digits: &str, separator: char) -> Option<String> {
    let (first, rest) = digits.split_once(separator)?;
    let grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && rest.split(separator).all(|group| group.len() == 3);
    let plain = digits.replace(separator, "");
    (grouped && plain.bytes().all(|byte| byte.is_ascii_digit())).then_some(plain)
}

/// A number that showed a mark, for messages.
struct Witness {
    mark: char,
    line: u32,
    text: String,
}

/// Reads the numbers of one table, and holds them all to one decimal mark.
pub(super) struct Numbers {
    first: Option<Witness>,
    /// Whether the mark of `first` is known to be a decimal mark.
    settled: bool,
    /// Semicolons suggest a locale in which a point separates thousands.
    doubt_points: bool,
    buffer: Vec<u8>,
}

impl Numbers {
    pub fn new(separator: u8) -> Self {
        Self { first: None, settled: false, doubt_points: separator == b';', buffer: Vec::new() }
    }

    /// A finite number, or none if the field marks a missing one.
    pub fn read(&mut self, field: &[u8], line: u32, column: &str) -> Result<Option<f64>, Fault> {
        if let Some(number) = self.read_plain(field) {
            return Ok(Some(number));
        }
        let fault = |problem| Fault::on_line(line, format!("{} in {column} {problem}", quoted(field)));
        match content(field) {
            Content::Missing => Ok(None),
            Content::Text => Err(fault("is not a number; correct it, or remove the row or start it with #")),
            Content::Number(number, _) if number.is_infinite() => {
                Err(fault("is infinite; correct or remove the row"))
            }
            Content::Number(number, mark) => self.observe(mark, field, line).map(|()| Some(number)),
        }
    }

    /// The fast path: nothing but digits, signs, an exponent and the mark that is already settled.
    fn read_plain(&mut self, field: &[u8]) -> Option<f64> {
        let plain = match self.first.as_ref().filter(|_| self.settled).map(|first| first.mark) {
            Some('.') => field,
            _ if field.contains(&b'.') => return None,
            Some(_) => {
                self.buffer.clear();
                self.buffer.extend(field.iter().map(|&byte| if byte == b',' { b'.' } else { byte }));
                &self.buffer
            }
            None => field,
        };
        str::from_utf8(plain).ok()?.parse().ok().filter(|number: &f64| number.is_finite())
    }

    fn observe(&mut self, seen: Mark, field: &[u8], line: u32) -> Result<(), Fault> {
        let (Mark::Certain(mark) | Mark::Doubtful(mark)) = seen else { return Ok(()) };
        let first = self.first.get_or_insert_with(|| Witness { mark, line, text: quoted(field) });
        if first.mark != mark {
            let message = format!(
                "{} here and {} on line {} disagree on the decimal mark; use one decimal mark throughout, and \
                 no thousands separators",
                quoted(field),
                first.text,
                first.line
            );
            return Err(Fault::on_line(line, message));
        }
        self.settled |= seen == Mark::Certain(mark) || (mark == '.' && !self.doubt_points);
        Ok(())
    }

    /// Fails if the whole table left the decimal mark in doubt.
    pub fn finish(self) -> Result<(), Fault> {
        match self.first {
            Some(Witness { mark, line, text }) if !self.settled => Err(Fault::on_line(
                line,
                format!(
                    "in {text}, \"{mark}\" could mark decimals or thousands; remove thousands separators, or \
                     if it marks decimals, add a zero to the end of this number"
                ),
            )),
            _ => Ok(()),
        }
    }
}
