//! One column of a block of rows, read before the column's type is known.
//!
//! Plain numbers and timestamps are parsed at once. Anything else is only hashed, so that the slow
//! business of spellings is done once for each distinct cell.

use std::ops::Range;

use arrow::array::{Array, Float64Array, Int64Array, NullBufferBuilder, StringArray};
use arrowwood_table::{Codes, Interner};

use super::digits::Digits;
use super::{date, number};
use crate::{CsvOptions, DecimalMark};

/// Numbers this short have so few values that their codes take less room, and less time later.
const SHORT_BYTES: usize = 3;
/// The cells that are looked at to choose how to read the others.
const PEEK_CELLS: usize = 16;

pub(super) enum Cells {
    Integers(Int64Array),
    Floats {
        values: Float64Array,
        mark: DecimalMark,
        /// An example such as `1.234`, if in every cell the mark could instead separate thousands.
        grouped: Option<String>,
    },
    /// Microseconds since 1970.
    Timestamps(Int64Array),
    /// Positions among the distinct cells, which are as the file has them.
    Text {
        codes: Codes,
        words: StringArray,
    },
}

/// The forms of [`Cells`] that may be used, besides text.
#[derive(Clone, Copy, Default)]
pub(super) struct Forms {
    pub(super) numbers: bool,
    /// Parse only whole numbers, and keep fractions as text, because their spelling matters.
    pub(super) integers_only: bool,
    /// The only decimal mark to try.
    pub(super) mark: Option<DecimalMark>,
    /// Round to `f32`. The shortest text of one is that number only when it is read as one.
    pub(super) singles: bool,
    pub(super) timestamps: bool,
}

impl Cells {
    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::Integers(values) | Self::Timestamps(values) => values.get_array_memory_size(),
            Self::Floats { values, .. } => values.get_array_memory_size(),
            Self::Text { codes, words } => {
                codes.as_array().get_array_memory_size() + words.get_array_memory_size()
            }
        }
    }
}

pub(super) struct CellsBuilder {
    forms: Forms,
    state: State,
    nulls: NullBufferBuilder,
    /// About how many rows there will be.
    capacity: usize,
}

enum State {
    Unseen,
    Integers(Vec<i64>),
    Floats {
        values: Vec<f64>,
        mark: DecimalMark,
        grouped: Option<String>,
    },
    Timestamps(Vec<i64>),
    Text {
        codes: Vec<u32>,
        words: Box<Interner>,
    },
    /// A cell didn't fit the form of those before it.
    Failed,
}

impl CellsBuilder {
    pub(super) fn new(forms: Forms, capacity: usize) -> Self {
        Self { forms, state: State::Unseen, nulls: NullBufferBuilder::new(capacity), capacity }
    }

    /// Adds the cells at some spans of `text`.
    #[inline]
    pub(super) fn extend(
        &mut self,
        text: &[u8],
        spans: impl ExactSizeIterator<Item = Range<usize>> + Clone,
        options: &CsvOptions,
    ) {
        let cells = spans.clone().map(|span| bare(&text[span]));
        if let State::Unseen = self.state {
            self.state = self.choose(cells.clone().take(PEEK_CELLS), options);
        }
        let singles = self.forms.singles;
        let mut parser = Parser { text, spans: spans.clone(), nulls: &mut self.nulls, options };
        if let State::Integers(values) = &mut self.state {
            let Some(misfit) = parser.parse(values, Digits::integer, number::integer) else { return };
            // An integer too large for 64 bits would lose digits as a float.
            let has_fraction = misfit.iter().any(|byte| b".,eE".contains(byte));
            self.state =
                match self.forms.mark_of(misfit).filter(|_| has_fraction && !self.forms.integers_only) {
                    Some(mark) => {
                        let round =
                            |&value: &i64| if singles { f64::from(value as f32) } else { value as f64 };
                        let mut floats = Vec::with_capacity(self.capacity);
                        floats.extend(values.iter().map(round));
                        State::Floats {
                            values: floats,
                            mark,
                            grouped: Some(String::from_utf8_lossy(misfit).into()),
                        }
                    }
                    None => State::Failed,
                };
        }
        let misfit = match &mut self.state {
            State::Text { codes, words } => {
                codes.extend(spans.map(|span| words.intern(&text[span.start..], span.len())));
                None
            }
            State::Floats { values, mark, grouped } => {
                let mark = *mark;
                if grouped.is_some() && !cells.clone().all(|cell| number::may_be_grouped(cell, mark)) {
                    *grouped = None;
                }
                match singles {
                    true => {
                        parser.parse(values, |_| None, |cell| number::float::<f32>(cell, mark).map(f64::from))
                    }
                    false => {
                        parser.parse(values, |digits| digits.float(mark), |cell| number::float(cell, mark))
                    }
                }
            }
            State::Timestamps(values) => parser.parse(values, |_| None, date::plain_timestamp),
            State::Unseen | State::Integers(_) | State::Failed => None,
        };
        if misfit.is_some() {
            self.state = State::Failed;
        }
    }

    fn choose<'a>(&self, cells: impl Iterator<Item = &'a [u8]>, options: &CsvOptions) -> State {
        let longest = cells.filter(|cell| !is_missing_value(cell, options)).max_by_key(|cell| cell.len());
        match longest.filter(|cell| cell.len() > SHORT_BYTES) {
            Some(cell) if self.forms.numbers && self.forms.mark_of(cell).is_some() => {
                State::Integers(Vec::with_capacity(self.capacity))
            }
            Some(cell) if self.forms.timestamps && date::plain_timestamp(cell).is_some() => {
                State::Timestamps(Vec::with_capacity(self.capacity))
            }
            _ => State::Text { codes: Vec::with_capacity(self.capacity), words: Box::new(Interner::new()) },
        }
    }

    /// The cells, unless they must be read again as text. The text that they came from must be UTF-8.
    pub(super) fn finish(mut self) -> Option<Cells> {
        let nulls = self.nulls.finish();
        Some(match self.state {
            State::Failed => return None,
            State::Unseen => Cells::Integers(Int64Array::new_null(0)),
            State::Integers(values) => Cells::Integers(Int64Array::new(values.into(), nulls)),
            State::Timestamps(values) => Cells::Timestamps(Int64Array::new(values.into(), nulls)),
            State::Floats { values, mark, grouped } => {
                Cells::Floats { values: Float64Array::new(values.into(), nulls), mark, grouped }
            }
            State::Text { codes, words } => Cells::Text {
                codes: Codes::collect(codes.iter().map(|&code| code as usize), words.len()),
                words: StringArray::from_iter_values(
                    (0..words.len())
                        .map(|code| str::from_utf8(words.get(code)).expect("cells end at ASCII characters")),
                ),
            },
        })
    }
}

impl Forms {
    /// These forms, or else text alone if a marker of missing values, such as `-999`, would parse as a value.
    pub(super) fn unless_markers_parse(self, options: &CsvOptions) -> Self {
        let parses =
            |marker: &String| marker.contains(|c: char| c.is_ascii_digit()) || marker.parse::<f64>().is_ok();
        if options.missing.iter().flatten().any(parses) { Self::default() } else { self }
    }

    /// The decimal mark under which a cell is a number.
    fn mark_of(self, cell: &[u8]) -> Option<DecimalMark> {
        let mut marks =
            DecimalMark::ALL.into_iter().filter(|&mark| self.mark.is_none_or(|only| only == mark));
        marks.find(|&mark| number::float::<f64>(cell, mark).is_some())
    }
}

/// The cells that are yet to be parsed.
struct Parser<'a, 'b, S> {
    text: &'a [u8],
    spans: S,
    nulls: &'b mut NullBufferBuilder,
    options: &'b CsvOptions,
}

impl<'a, S: Iterator<Item = Range<usize>> + Clone> Parser<'a, '_, S> {
    /// Appends the cells' values, and stops before the first cell that neither has one nor is missing.
    /// `quick` may give up on any cell.
    #[inline]
    fn parse<T: Default>(
        &mut self,
        values: &mut Vec<T>,
        quick: impl Fn(Digits) -> Option<T>,
        read: impl Fn(&[u8]) -> Option<T>,
    ) -> Option<&'a [u8]> {
        let Self { text, spans, nulls, options } = self;
        let (before, mut misfit) = (values.len(), None);
        for span in spans.clone() {
            if let Some(value) = Digits::new(&text[span.start..], span.len()).and_then(&quick) {
                values.push(value);
                continue;
            }
            let cell = bare(&text[span]);
            if let Some(value) = read(cell) {
                values.push(value);
            } else if is_missing_value(cell, options) {
                nulls.append_n_non_nulls(values.len() - nulls.len());
                nulls.append_null();
                values.push(T::default());
            } else {
                spans.take(values.len() - before).for_each(drop);
                misfit = Some(cell);
                break;
            }
        }
        nulls.append_n_non_nulls(values.len() - nulls.len());
        misfit
    }
}

/// A cell without its spaces and quotes.
#[inline]
pub(super) fn bare(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        [b'"', inner @ .., b'"'] => inner.trim_ascii(),
        cell => cell,
    }
}

fn is_missing_value(cell: &[u8], options: &CsvOptions) -> bool {
    cell.is_empty() || str::from_utf8(cell).is_ok_and(|text| options.is_missing_value(text))
}
