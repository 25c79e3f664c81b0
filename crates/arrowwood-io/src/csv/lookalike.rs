//! Text columns, of any format, that hold what CSV would read as numbers.

use arrowwood_table::{Value, abridged};

use super::infer::VALUES_PER_TYPO;
use super::number;
use crate::CsvOptions;

/// One or two levels split the same way whether or not they have an order.
const MIN_NUMBERS: usize = 3;
/// About so many levels are looked at, so that the time doesn't grow with the column.
const SAMPLE_LEVELS: usize = 100;

/// One of a column's levels, if they are text that looks like numbers and not like codes such as `007`.
///
/// `level` gives each of `count` distinct values, which are in order.
pub fn number_among(count: usize, level: impl Fn(usize) -> Option<Value>) -> Option<String> {
    // Leading zeros sort near the start, where an even sample could step over them.
    let head = count.min(SAMPLE_LEVELS / 10);
    let sample = (0..head).chain((head..count).step_by(count / SAMPLE_LEVELS + 1));
    let most_typos = sample.clone().count() / VALUES_PER_TYPO as usize;
    let (mut numbers, mut typos, options) = (Vec::new(), 0, CsvOptions::default());
    for position in sample {
        let Value::Text(text) = level(position)? else { return None };
        let cell = text.trim();
        if options.is_missing_value(cell) {
            continue;
        }
        let (unit, bare) = number::split_unit(cell);
        if !number::is_number(&bare) && !number::is_decorated(cell) {
            typos += 1;
            if typos > most_typos {
                return None;
            }
        } else if unit.is_none() && number::is_padded(cell.as_bytes()) {
            return None;
        } else {
            numbers.push(text);
        }
    }
    (numbers.len() >= MIN_NUMBERS.max(typos * VALUES_PER_TYPO as usize))
        .then(|| abridged(&numbers[numbers.len() / 2]))
}
