//! Guessing which word was meant.

/// The candidate that `word` most resembles in any letter case, if one is close.
pub(crate) fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.chars().take(64).collect::<String>().to_lowercase();
    let likeness = |candidate: &str| {
        let edits = strsim::normalized_damerau_levenshtein(&word, candidate);
        let shortened = word.len().min(candidate.len()) >= 3
            && (candidate.starts_with(&word) || word.starts_with(candidate));
        if shortened { 0.5 + edits / 2.0 } else { edits }
    };
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    scored.filter(|&(score, _)| score > 0.55).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// Whether a comma stands between two digits.
pub(crate) fn has_decimal_comma(text: &str) -> bool {
    text.as_bytes().windows(3).any(|three| matches!(three, [b'0'..=b'9', b',', b'0'..=b'9']))
}

/// The mend for a comma in a number.
pub(crate) const DECIMAL_COMMA: &str =
    "a number takes a decimal point, not a decimal comma, and no thousands separator: 0.5, 1000";

/// The mend for a Windows path in double quotes.
pub(crate) const BACKSLASH: &str = "in double quotes a backslash starts an escape, so write a Windows path \
                                    with forward slashes or in single quotes: 'data\\table.csv'";
