//! Cutting a formula into numbers, names and symbols.

use super::FormulaError;

/// A symbol comes before any shorter one that it starts with.
const SYMBOLS: [&str; 19] =
    ["**", "<=", ">=", "==", "!=", "&&", "||", "+", "-", "*", "/", "^", "<", ">", "&", "|", "(", ")", ","];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Number(f64),
    Name,
    Symbol,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// The byte of the formula at which it starts.
    pub start: usize,
}

/// The tokens of a formula, the last of which is [`Kind::End`].
pub(super) fn tokens(formula: &str) -> Result<Vec<Token<'_>>, FormulaError> {
    let mut tokens = Vec::new();
    let mut rest = formula.trim_start();
    while let Some(first) = rest.chars().next() {
        let start = formula.len() - rest.len();
        let (kind, length) = if first.is_ascii_digit() || first == '.' {
            let length = number_length(rest);
            let value = rest[..length].parse().ok().filter(|value: &f64| value.is_finite());
            let error = || FormulaError::new(formula, start, "expected a finite number, such as 0.5 or 1e-3");
            (Kind::Number(value.ok_or_else(error)?), length)
        } else if first.is_ascii_alphabetic() {
            (Kind::Name, span(rest, |byte| byte.is_ascii_alphanumeric() || byte == b'_'))
        } else if let Some(symbol) = SYMBOLS.iter().find(|&symbol| rest.starts_with(symbol)) {
            (Kind::Symbol, symbol.len())
        } else {
            return Err(FormulaError::new(formula, start, explain_stray(first)));
        };
        tokens.push(Token { kind, text: &rest[..length], start });
        rest = rest[length..].trim_start();
    }
    tokens.push(Token { kind: Kind::End, text: "", start: formula.len() });
    Ok(tokens)
}

fn span(text: &str, accept: impl Fn(u8) -> bool) -> usize {
    text.bytes().take_while(|&byte| accept(byte)).count()
}

/// An `e` belongs to a number only if digits follow it; otherwise it starts a name.
fn number_length(text: &str) -> usize {
    let mantissa = span(text, |byte| byte.is_ascii_digit() || byte == b'.');
    let Some(exponent) = text[mantissa..].strip_prefix(['e', 'E']) else { return mantissa };
    let digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    match span(digits, |byte| byte.is_ascii_digit()) {
        0 => mantissa,
        count => text.len() - digits.len() + count,
    }
}

fn explain_stray(letter: char) -> String {
    let meant = match letter {
        '−' | '–' | '—' => "-",
        '×' | '·' | '⋅' => "*",
        '÷' => "/",
        '²' => "^2",
        '³' => "^3",
        'π' => "pi",
        '≤' => "<=",
        '≥' => ">=",
        '≠' => "!=",
        '=' => "==",
        '[' | '{' => "(",
        ']' | '}' => ")",
        ';' => ",",
        _ => return format!("{letter:?} has no meaning in a formula; remove it"),
    };
    format!("{letter:?} has no meaning in a formula; did you mean `{meant}`?")
}
