//! Text that a spreadsheet would run as a formula.

/// Whether a CSV cell needs an apostrophe before it, to keep a spreadsheet from running it.
///
/// Leading apostrophes are looked past, so that taking one off again always restores the text.
pub fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    match text.as_bytes() {
        [b'=' | b'@' | b'\t' | b'\r', ..] => true,
        [b'+' | b'-', b'0'..=b'9' | b'.', ..] => text.parse::<f64>().is_err(),
        [b'+' | b'-', _, ..] => true,
        _ => false,
    }
}

/// The text as it was before it was given an apostrophe for being a formula.
pub(crate) fn restore(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::is_formula;

    #[test]
    fn formulas_are_told_from_signed_numbers_and_plain_text() {
        for text in ["=1+1", "@SUM(A1)", "+A1", "-2+3", "-inf", "\t=1", "\r=1", "'=1"] {
            assert!(is_formula(text), "{text:?}");
        }
        for text in ["", "-", "+", "-1", "+1.5e3", "-.5", "a=b", "<=50K", "'tis"] {
            assert!(!is_formula(text), "{text:?}");
        }
    }
}
