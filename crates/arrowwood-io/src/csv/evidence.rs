//! Counts of a column's cells by how they are spelled. The counts add, across blocks and across files.

use arrow::array::Array;
use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, TimeUnit};
use arrowwood_count::Kernel;
use arrowwood_table::{NANOS_PER_DAY, has_offset, with_codes};

use super::cell_text::CellText;
use super::cells::Cells;
use super::{date, number};
use crate::{CsvOptions, DateOrder, DecimalMark};

pub(super) const TIMESTAMP: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);

/// Counts of cells.
#[derive(Clone, Default)]
pub(super) struct Evidence {
    /// Cells that are not any spelling of a missing value.
    pub(super) known: u64,
    /// Those that are missing unless the column is text, such as `-` or a quoted `NA`.
    pub(super) fillers: u64,
    pub(super) unquoted: u64,
    pub(super) booleans: u64,
    /// Cells of two capital letters. In a column of such country codes, `NA` is Namibia.
    pub(super) countries: u64,
    /// Numbers under each [`DecimalMark`], and those of them that are not whole.
    pub(super) numbers: [u64; 2],
    pub(super) fractions: [u64; 2],
    /// Digits with a leading zero, which a number would lose.
    pub(super) padded: u64,
    pub(super) huge_integers: u64,
    /// Dates and timestamps under each [`DateOrder`].
    pub(super) instants: [u64; 3],
    pub(super) with_time: u64,
    pub(super) with_offset: u64,
    pub(super) with_nanoseconds: u64,
    pub(super) times: u64,
    /// Those that are [all but numbers](number::is_dressed).
    pub(super) decorated: u64,
    /// Those spelled as `12`, as `12.0` and as `2024-01-31`.
    plain_integers: u64,
    whole_floats: u64,
    iso_instants: u64,
    pub(super) examples: Examples,
}

/// The first cell of each kind that a message may need to show.
#[derive(Clone, Default)]
pub(super) struct Examples {
    /// A different number under each mark.
    pub(super) two_numbers: Option<String>,
    /// A number only if the decimal mark is a comma.
    pub(super) with_comma: Option<String>,
    /// A different date in each of two orders.
    pub(super) two_dates: Option<String>,
    pub(super) with_offset: Option<String>,
    /// A number with a currency or a percent sign.
    pub(super) with_unit: Option<String>,
    pub(super) word: Option<String>,
}

impl Evidence {
    pub(super) fn of(cells: &Cells, options: &CsvOptions) -> Self {
        let count = |array: &dyn Array| (array.len() - array.null_count()) as u64;
        let mut evidence = Self::default();
        match cells {
            Cells::Integers(values) => {
                evidence.known = count(values);
                (evidence.numbers, evidence.plain_integers) = ([evidence.known; 2], evidence.known);
            }
            Cells::Floats { values, mark, grouped } => {
                evidence.known = count(values);
                evidence.numbers[*mark as usize] = evidence.known;
                evidence.fractions[*mark as usize] = 1;
                evidence.numbers[mark.other() as usize] = if grouped.is_some() { evidence.known } else { 0 };
                evidence.examples.two_numbers = grouped.clone().filter(|cell| cell.contains(['.', ',']));
                evidence.fractions[mark.other() as usize] = (evidence.examples.two_numbers.is_none()).into();
                evidence.examples.with_comma = (*mark == DecimalMark::Comma)
                    .then(|| values.iter().flatten().find(|value| value.fract() != 0.0))
                    .flatten()
                    .map(|value| value.to_string().replace('.', ","));
            }
            Cells::Timestamps(values) => {
                evidence.known = count(values);
                (evidence.instants, evidence.with_time) = ([evidence.known; 3], evidence.known);
                evidence.iso_instants = evidence.known;
            }
            Cells::Text { codes, words } => {
                let mut counts = vec![0; words.len()];
                with_codes!(codes, codes => Kernel::detect().histogram(codes, &mut counts));
                for (cell, count) in words.iter().flatten().zip(counts) {
                    evidence.add(&CellText::new(cell), count.into(), options);
                }
            }
        }
        evidence
    }

    fn add(&mut self, word: &CellText, count: u64, options: &CsvOptions) {
        let text = word.text.trim();
        self.unquoted += count * u64::from(!word.is_quoted);
        if options.is_missing_value(text) {
            let is_level = !word.text.is_empty() && (word.is_quoted || !options.is_marker(text));
            self.fillers += count * u64::from(is_level);
            return;
        }
        self.known += count;
        if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") {
            self.booleans += count;
        } else if let [b'A'..=b'Z', b'A'..=b'Z'] = text.as_bytes() {
            self.countries += count;
        }
        if self.add_number(text, count) {
            return;
        }
        remember(&mut self.examples.word, text);
        // Most levels can be nothing else, and are quickly told.
        let is_short_word = text.len() < "May 1 24".len() && text.starts_with(char::is_alphabetic);
        if is_short_word
            || !text.bytes().any(|byte| byte.is_ascii_digit())
            || self.add_instant(text, count, options)
        {
            return;
        }
        if let Some(nanos) = date::time_of_day(text) {
            self.times += count;
            self.with_nanoseconds += u64::from(nanos % 1000 != 0);
        } else if number::is_decorated(text) {
            self.decorated += count;
        }
    }

    fn add_number(&mut self, text: &str, count: u64) -> bool {
        let (unit, bare) = number::split_unit(text);
        let readings = DecimalMark::ALL.map(|mark| number::plain(&bare, mark));
        if readings.iter().all(Option::is_none) {
            return false;
        } else if unit.is_some() {
            remember(&mut self.examples.with_unit, text);
        }
        self.plain_integers += count * u64::from(number::is_plain_integer(text));
        let whole = text.strip_suffix(".0").filter(|whole| whole.len() <= f64::DIGITS as usize);
        self.whole_floats += count * u64::from(whole.is_some_and(number::is_plain_integer));
        for (mark, plain) in readings.iter().enumerate() {
            let Some(plain) = plain else { continue };
            let digits = plain.trim_start_matches(['+', '-']);
            let is_whole = number::is_digits(digits);
            // Only text keeps every digit of a longer one.
            if !is_whole || digits.len() <= DECIMAL128_MAX_PRECISION.into() {
                self.numbers[mark] += count;
            }
            self.fractions[mark] += u64::from(!is_whole);
            self.huge_integers += u64::from(is_whole && plain.parse::<i64>().is_err());
            self.padded += u64::from(unit.is_none() && number::is_padded(plain.as_bytes()));
        }
        match &readings {
            [Some(point), Some(comma)] if point != comma => remember(&mut self.examples.two_numbers, text),
            [None, Some(_)] => remember(&mut self.examples.with_comma, text),
            _ => {}
        }
        true
    }

    fn add_instant(&mut self, text: &str, count: u64, options: &CsvOptions) -> bool {
        let read = |order| date::instant(text, order, &TIMESTAMP);
        let readings = match options.date_order {
            Some(order) => [read(order); 3],
            None if date::is_iso(text) => [read(DateOrder::Ymd); 3],
            None if date::is_dotted(text) && !text.get(..4).is_some_and(number::is_digits) => {
                [read(DateOrder::Dmy), None, None]
            }
            None => DateOrder::ALL.map(read),
        };
        let Some(&nanos) = readings.iter().flatten().next() else { return false };
        self.instants
            .iter_mut()
            .zip(readings)
            .for_each(|(sum, reading)| *sum += reading.map_or(0, |_| count));
        self.iso_instants += count * u64::from(date::is_iso(text));
        self.with_time += count * u64::from(text.contains(':') || nanos % i128::from(NANOS_PER_DAY) != 0);
        if has_offset(text) {
            self.with_offset += count;
            remember(&mut self.examples.with_offset, text);
        }
        self.with_nanoseconds += u64::from(nanos % 1000 != 0);
        if readings.iter().flatten().any(|&other| other != nanos) {
            remember(&mut self.examples.two_dates, text);
        }
        true
    }

    /// Adds the evidence of later cells.
    pub(super) fn merge(&mut self, later: &Self) {
        macro_rules! add {
            ($($count:ident),+) => { $(self.$count += later.$count;)+ };
        }
        add!(known, fillers, unquoted, booleans, countries, padded, huge_integers, times, decorated);
        add!(with_time, with_offset, with_nanoseconds, plain_integers, whole_floats, iso_instants);
        let sums = self.numbers.iter_mut().chain(&mut self.fractions).chain(&mut self.instants);
        sums.zip(later.numbers.iter().chain(&later.fractions).chain(&later.instants))
            .for_each(|(sum, more)| *sum += more);

        let (Examples { two_numbers, with_comma, two_dates, with_offset, with_unit, word }, later) =
            (&mut self.examples, &later.examples);
        let others = [
            &later.two_numbers,
            &later.with_comma,
            &later.two_dates,
            &later.with_offset,
            &later.with_unit,
            &later.word,
        ];
        for (example, other) in
            [two_numbers, with_comma, two_dates, with_offset, with_unit, word].into_iter().zip(others)
        {
            other.iter().for_each(|text| remember(example, text));
        }
    }

    /// Whether the cells are all in one spelling that programs give to values, so that no code is lost by
    /// reading them as such. pandas writes whole numbers as `12.0` if any is missing.
    pub(super) fn is_plainly_spelled(&self) -> bool {
        [self.plain_integers, self.whole_floats, self.iso_instants, self.booleans].contains(&self.known)
    }

    /// The decimal mark under which more cells are numbers.
    pub(super) fn mark(&self) -> Option<DecimalMark> {
        DecimalMark::ALL
            .into_iter()
            .find(|&mark| self.numbers[mark as usize] > self.numbers[mark.other() as usize])
    }

    /// The orders in which the most cells are dates.
    pub(super) fn orders(&self) -> Vec<DateOrder> {
        let most = self.instants.iter().max();
        DateOrder::ALL.into_iter().filter(|&order| Some(&self.instants[order as usize]) == most).collect()
    }
}

fn remember(example: &mut Option<String>, text: &str) {
    example.get_or_insert_with(|| text.to_owned());
}
