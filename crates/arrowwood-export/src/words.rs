//! Names, values and numbers as people read them.

use arrow::datatypes::DataType;
pub use arrowwood_table::first_few;
use arrowwood_table::{Value, with_commas};

/// A name or level, bare if it is one plain word. Otherwise it is quoted and escaped, so that it can
/// neither be taken for part of a rule nor steer a terminal.
pub fn name(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    if is_plain && !["", "missing"].contains(&text) {
        return text.to_owned();
    }
    // Unlike `{:?}`, this leaves the combining marks of many scripts readable.
    let parts: Vec<_> = text.split('\'').map(|part| part.escape_debug().to_string()).collect();
    format!("\"{}\"", parts.join("'"))
}

/// A level or class of `data_type`.
pub fn label(value: &Value, data_type: &DataType) -> String {
    match value {
        Value::Text(text) => name(text),
        other => other.display(data_type),
    }
}

/// A number to six significant digits.
pub fn rounded(number: f64) -> String {
    let nearest: f64 = format!("{number:.5e}").parse().unwrap_or(number);
    exact(nearest)
}

/// A number in the fewest digits that read back as it.
pub fn exact(number: f64) -> String {
    Value::Float(number).display(&DataType::Float64)
}

/// A row weight: in full with its thousands marked if it is whole, and otherwise [`rounded`].
pub fn amount(weight: f64) -> String {
    if weight.fract() != 0.0 || !(0.0..1e15).contains(&weight) {
        return rounded(weight);
    }
    with_commas(weight as u64)
}

/// An [`amount`] of something, such as "1 row" or "1,024 rows".
pub fn count(number: f64, one: &str, many: &str) -> String {
    format!("{} {}", amount(number), if number == 1.0 { one } else { many })
}

/// How much some rows come to: "3 rows", or "weight 4.5" if they have weights.
pub(crate) fn size(weight: f64, is_weighted: bool) -> String {
    if is_weighted { format!("weight {}", amount(weight)) } else { count(weight, "row", "rows") }
}

/// A share, such as "12.5%". One that is neither nothing nor everything never looks so.
pub(crate) fn percent(share: f64) -> String {
    match format!("{:.1}%", 100.0 * share) {
        text if text == "0.0%" && share > 0.0 => "<0.1%".to_owned(),
        text if text == "100.0%" && share < 1.0 - 1e-12 => ">99.9%".to_owned(),
        text => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_grouped_or_rounded() {
        let written = [0.0, 999.0, 1000.0, 123_456.0, 1_234_567.0, 2.0 / 3.0, 1e300].map(amount);
        assert_eq!(written, ["0", "999", "1,000", "123,456", "1,234,567", "0.666667", "1e300"]);
    }

    #[test]
    fn names_stay_text() {
        let written = ["age", "天气", "", "missing", "O'Neil \"Jr\"", "a\n\u{1b}[2J\u{202e}"].map(name);
        let expected =
            ["age", "天气", r#""""#, r#""missing""#, r#""O'Neil \"Jr\"""#, r#""a\n\u{1b}[2J\u{202e}""#];
        assert_eq!(written, expected);
    }
}
