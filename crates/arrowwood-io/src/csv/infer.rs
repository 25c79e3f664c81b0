//! Choosing each column's type and format, from the counts of how its cells are spelled.
//!
//! A column takes the type that nearly all of its cells fit. Where its cells could be read in two ways, as
//! `1.234` and `01/02/2024` can, the table's other columns decide; and if they can't, reading that column is
//! an error.

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, TimeUnit};
use arrowwood_table::{Family, is_zoned, value_type};

use super::column_format::{Ambiguity, ColumnFormat, Levels};
use super::evidence::Evidence;
use crate::options::Expected;
use crate::{CsvOptions, DateOrder, DecimalMark};

/// A word among this many times as many numbers or dates is taken for a mistake, not for a level.
pub(super) const VALUES_PER_TYPO: u64 = 9;

/// The decimal mark and date order on which a table's unambiguous columns agree, which decide for the others.
pub(super) struct Conventions<'a> {
    options: &'a CsvOptions,
    delimiter: u8,
    mark: Option<DecimalMark>,
    order: Option<DateOrder>,
    /// Whether every cell is quoted, so that quotes can't be what tells empty text from a missing value.
    quotes_all: bool,
}

impl<'a> Conventions<'a> {
    pub(super) fn new<'e>(
        columns: impl Iterator<Item = &'e Evidence> + Clone,
        delimiter: u8,
        options: &'a CsvOptions,
    ) -> Self {
        let numeric = columns.clone().filter(|column| column.numbers.contains(&column.known));
        // Semicolons suggest decimal commas, and a price such as $0.50 may follow its currency and not its file.
        let numeric = numeric.filter(|column| {
            delimiter != b';'
                || column.examples.with_unit.is_none()
                || column.mark() != Some(DecimalMark::Point)
        });
        let dated = columns.clone().filter(|column| column.instants.contains(&column.known));
        let orders = dated.filter_map(|column| <[_; 1]>::try_from(column.orders()).ok()).flatten();
        Self {
            options,
            delimiter,
            mark: unanimous(numeric.filter_map(Evidence::mark)),
            order: unanimous(orders),
            quotes_all: columns.into_iter().all(|column| column.unquoted == 0),
        }
    }

    pub(super) fn format(&self, evidence: &Evidence, expected: Option<&Expected>) -> ColumnFormat {
        let with_unit = evidence.examples.with_unit.clone();
        let (mark, number_ambiguity) = self.mark(evidence, expected.is_some() || with_unit.is_some());
        let (order, date_ambiguity) = self.order(evidence);
        let like = expected.and_then(|expected| type_like(evidence, &expected.data_type, mark));
        let is_guessed = like.is_none();
        let data_type = like.unwrap_or_else(|| best_type(evidence, mark, order));
        let ambiguity = match Family::of(&data_type) {
            Some(Family::Number) => number_ambiguity,
            Some(Family::Instant) => date_ambiguity.or_else(|| {
                let text = evidence.examples.with_offset.clone().filter(|_| !is_zoned(&data_type))?;
                let cure = "give all of them an offset, or none";
                Some(Ambiguity { text, problem: "has an offset from UTC, which other cells lack", cure })
            }),
            _ => None,
        };
        let is_countries = evidence.countries > 0 && evidence.countries == evidence.known;
        let levels = match expected.and_then(|expected| expected.levels.as_ref()) {
            Some(levels) => Levels::unusual_among(levels, self.options),
            None if is_countries && self.options.missing.is_none() => Levels::namibia(),
            None => Levels::default(),
        };
        let fitting = [evidence.numbers[mark as usize], evidence.instants[order as usize]];
        let is_doubtful = is_guessed
            && (ambiguity.is_some()
                || is_ordered(&data_type)
                    && !fitting.contains(&evidence.known)
                    && evidence.times < evidence.known);
        ColumnFormat {
            data_type,
            mark,
            with_unit,
            order,
            ambiguity,
            is_doubtful,
            levels,
            quotes_all: self.quotes_all,
        }
    }

    fn mark(&self, evidence: &Evidence, must_be_numbers: bool) -> (DecimalMark, Option<Ambiguity>) {
        let examples = &evidence.examples;
        let (text, problem) = match (self.options.decimal, evidence.mark(), &examples.two_numbers) {
            (Some(given), ..) => return (given, None),
            (_, Some(DecimalMark::Comma), _) if self.delimiter == b',' && !must_be_numbers => {
                (examples.with_comma.as_ref(), "could be a number with a decimal comma, or a list")
            }
            (_, Some(plain), _) => return (plain, None),
            (_, None, None) => return (DecimalMark::Point, None),
            (_, None, Some(text)) => match (self.mark, self.delimiter) {
                (_, b',') if text.contains('.') => return (DecimalMark::Point, None),
                (Some(convention), _) => return (convention, None),
                (None, b',') => return (DecimalMark::Point, None),
                (None, delimiter) if delimiter != b';' && !text.contains(',') => {
                    return (DecimalMark::Point, None);
                }
                _ => (Some(text), "could have a decimal mark or a separator of thousands"),
            },
        };
        let cure = "choose with --decimal point or --decimal comma";
        (DecimalMark::Comma, text.map(|text| Ambiguity { text: text.clone(), problem, cure }))
    }

    fn order(&self, evidence: &Evidence) -> (DateOrder, Option<Ambiguity>) {
        let orders = evidence.orders();
        let settled = self.options.date_order.or(self.order.filter(|convention| orders.contains(convention)));
        let text = evidence.examples.two_dates.clone().filter(|_| settled.is_none() && orders.len() > 1);
        let cure = "choose with --date-order dmy, mdy or ymd";
        (
            settled.unwrap_or(orders[0]),
            text.map(|text| Ambiguity { text, problem: "could be more than one date", cure }),
        )
    }
}

/// A word from a column that is read as text although most of its cells are numbers.
pub(super) fn word_among_numbers(evidence: &Evidence) -> Option<&str> {
    let is_mostly_numbers = evidence.numbers.iter().any(|&numbers| 2 * numbers > evidence.known);
    evidence.examples.word.as_deref().filter(|_| is_mostly_numbers)
}

fn unanimous<T: PartialEq>(mut votes: impl Iterator<Item = T>) -> Option<T> {
    votes.next().filter(|first| votes.all(|vote| vote == *first))
}

fn is_ordered(data_type: &DataType) -> bool {
    data_type.is_numeric() || data_type.is_temporal()
}

fn best_type(evidence: &Evidence, mark: DecimalMark, order: DateOrder) -> DataType {
    let known = evidence.known;
    let nearly_all = |values: u64| values >= VALUES_PER_TYPO * (known - values);
    let numbers = evidence.numbers[mark as usize] + evidence.decorated;
    // Levels are often small whole numbers and a word, such as 2, 4 and "more", but seldom fractions.
    let are_measurements = evidence.fractions[mark as usize] > 0 && 2 * numbers > known;
    match known {
        0 if evidence.fillers == 0 => DataType::Null,
        0 => DataType::Utf8,
        _ if evidence.booleans == known => DataType::Boolean,
        _ if evidence.times == known => DataType::Time64(time_unit(evidence)),
        _ if nearly_all(evidence.instants[order as usize]) => instant_type(evidence, order),
        _ if (nearly_all(numbers) || are_measurements) && evidence.padded == 0 => number_type(evidence, mark),
        _ => DataType::Utf8,
    }
}

/// The type of `wanted`'s family that best holds the cells, if it has one.
fn type_like(evidence: &Evidence, wanted: &DataType, mark: DecimalMark) -> Option<DataType> {
    Some(match (Family::of(wanted)?, value_type(wanted)) {
        (Family::Null, _) => return None,
        (Family::Number, _) if evidence.known > 0 && evidence.booleans == evidence.known => DataType::Boolean,
        (_, narrow @ (DataType::Float16 | DataType::Float32)) => narrow.clone(),
        (Family::Number, _) => number_type(evidence, mark),
        (_, DataType::Timestamp(_, zone)) => {
            // Only the cells say whether they are instants, as only a Parquet file's own type does.
            let zone = match (evidence.instants[evidence.orders()[0] as usize], evidence.with_offset) {
                (0, _) => zone.clone(),
                (all, with_offset) => (with_offset >= all).then(|| zone.clone().unwrap_or("UTC".into())),
            };
            DataType::Timestamp(time_unit(evidence), zone)
        }
        (Family::Instant, _) => instant_type(evidence, evidence.orders()[0]),
        (Family::Time, _) => DataType::Time64(TimeUnit::Nanosecond),
        (_, same) => same.clone(),
    })
}

fn number_type(evidence: &Evidence, mark: DecimalMark) -> DataType {
    match (evidence.fractions[mark as usize], evidence.huge_integers) {
        (0, 0) => DataType::Int64,
        (0, _) => DataType::Decimal128(DECIMAL128_MAX_PRECISION, 0),
        _ => DataType::Float64,
    }
}

fn instant_type(evidence: &Evidence, order: DateOrder) -> DataType {
    let is_zoned = evidence.with_offset == evidence.instants[order as usize];
    match evidence.with_time {
        0 => DataType::Date32,
        _ => DataType::Timestamp(time_unit(evidence), is_zoned.then(|| "UTC".into())),
    }
}

fn time_unit(evidence: &Evidence) -> TimeUnit {
    if evidence.with_nanoseconds > 0 { TimeUnit::Nanosecond } else { TimeUnit::Microsecond }
}
