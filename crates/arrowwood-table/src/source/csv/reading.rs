//! Turning a column's cells into values of its type.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Float32Array, Float64Array, Int64Array, StringArray, UInt32Array,
    new_null_array,
};
use arrow::compute::{cast, take};
use arrow::datatypes::DataType;
use hashbrown::HashSet;

use super::cells::{Cells, Forms};
use super::evidence::TIMESTAMP;
use super::word::Word;
use super::{date, number};
use crate::types::Family;
use crate::{CsvOptions, DateOrder, DecimalMark, Error, Piece, Place, Value, array_of};

/// How a column is read.
#[derive(Clone)]
pub(super) struct Reading {
    pub(super) data_type: DataType,
    pub(super) mark: DecimalMark,
    pub(super) order: DateOrder,
    /// Why the column can't be read until the user says more. It matters only if the column is needed.
    pub(super) doubt: Option<Doubt>,
    /// Whether the type is a guess that some cell contradicts or leaves in doubt.
    pub(super) is_strained: bool,
    pub(super) levels: Levels,
    pub(super) quotes_all: bool,
}

#[derive(Clone)]
pub(super) struct Doubt {
    pub(super) text: String,
    pub(super) problem: &'static str,
    pub(super) cure: &'static str,
}

/// Cells that are levels just as they stand, though they would otherwise be missing or tidied.
#[derive(Clone, Default)]
pub(super) struct Levels(HashSet<String>);

impl Levels {
    pub(super) fn namibia() -> Self {
        Self(HashSet::from(["NA".to_owned()]))
    }

    pub(super) fn unusual_among(levels: &ArrayRef, options: &CsvOptions) -> Self {
        let is_unusual = |level: &&str| {
            let is_marker = options.missing.is_none() && options.is_marker(level);
            !level.is_empty() && (is_marker || options.tidy(level.trim()) != *level)
        };
        let levels = levels.as_string_opt::<i32>().into_iter().flatten().flatten();
        Self(levels.filter(is_unusual).map(str::to_owned).collect())
    }
}

impl Reading {
    /// The forms of cells that [`Self::accepts`] may be true of.
    pub(super) fn forms(&self) -> Forms {
        Forms {
            numbers: matches!(self.data_type, DataType::Int64 | DataType::Float32 | DataType::Float64),
            mark: Some(self.mark),
            singles: self.data_type == DataType::Float32,
            timestamps: self.data_type == TIMESTAMP,
        }
    }

    /// Whether cells that were parsed before the type was known turned out to be parsed rightly.
    pub(super) fn accepts(&self, cells: &Cells) -> bool {
        let forms = self.forms();
        match cells {
            Cells::Integers(_) => forms.numbers,
            Cells::Floats { mark, .. } => forms.numbers && self.data_type.is_floating() && *mark == self.mark,
            Cells::Timestamps(_) => forms.timestamps,
            Cells::Words { .. } => true,
        }
    }

    /// Converts cells that it accepts. `place` gives the place of each of their rows.
    pub(super) fn convert(
        &self,
        cells: &Cells,
        options: &CsvOptions,
        place: impl Fn(usize) -> Place,
    ) -> Result<Piece, Error> {
        let plain = |values: &dyn Array| {
            Ok(Piece::Plain(cast(values, &self.data_type).expect("numbers cast to numbers")))
        };
        let (codes, cells) = match cells {
            Cells::Integers(values) | Cells::Timestamps(values) => return plain(values),
            Cells::Floats { values, .. } => return plain(values),
            Cells::Words { codes, words } => (codes, words),
        };
        if self.data_type == DataType::Utf8 {
            let levels: StringArray = cells.iter().flatten().map(|cell| self.level(cell, options)).collect();
            return Ok(Piece::Coded { codes: codes.clone(), values: Arc::new(levels) });
        }
        let words: Vec<_> = cells.iter().flatten().map(Word::new).collect();
        let texts: Vec<_> =
            words.iter().map(|word| Some(word.text.trim()).filter(|text| !options.is_gap(text))).collect();
        let values = self.values(&texts)?;
        // Words are in order of first appearance, so the first bad one is in the first bad row.
        let nulls = values.logical_nulls();
        let is_bad =
            |code: usize| texts[code].is_some() && nulls.as_ref().is_some_and(|nulls| nulls.is_null(code));
        match (0..texts.len()).find(|&code| is_bad(code)) {
            Some(code) => {
                let row = (0..codes.len()).position(|row| codes.get(row) as usize == code).unwrap_or(0);
                Err(self.bad_cell(place(row), &words[code].text))
            }
            None => Ok(Piece::Coded { codes: codes.clone(), values }),
        }
    }

    fn level<'a>(&self, cell: &'a str, options: &CsvOptions) -> Option<Cow<'a, str>> {
        let Word { text, is_quoted } = Word::new(cell);
        if !self.levels.0.is_empty() && self.levels.0.contains(cell) {
            return Some(cell.into());
        } else if !self.levels.0.is_empty() && self.levels.0.contains(text.as_ref()) {
            return Some(text);
        }
        let is_named = options.missing.is_some() && !text.is_empty();
        let is_protected = is_quoted && !is_named && !(self.quotes_all && text.is_empty());
        (is_protected || !options.is_marker(&text)).then(|| match text {
            Cow::Borrowed(text) => options.tidy(text),
            Cow::Owned(text) => options.tidy(&text).into_owned().into(),
        })
    }

    /// Each text's value, or null if it has none of the type.
    fn values(&self, texts: &[Option<&str>]) -> Result<ArrayRef, Error> {
        let numbers = || texts.iter().map(|&text| number::plain(text?, self.mark));
        Ok(match self.data_type {
            DataType::Null => new_null_array(&DataType::Null, texts.len()),
            DataType::Int64 => {
                Arc::new(numbers().map(|text| text?.parse::<i64>().ok()).collect::<Int64Array>())
            }
            DataType::Float32 => {
                Arc::new(numbers().map(|text| text?.parse::<f32>().ok()).collect::<Float32Array>())
            }
            DataType::Float64 => {
                Arc::new(numbers().map(|text| text?.parse::<f64>().ok()).collect::<Float64Array>())
            }
            DataType::Boolean => Arc::new(texts.iter().map(|&text| boolean(text?)).collect::<BooleanArray>()),
            _ => {
                let mut known = Vec::new();
                let mut parse = |text| {
                    known.push(self.value(text)?);
                    Some(known.len() as u32 - 1)
                };
                let positions: UInt32Array = texts.iter().map(|&text| parse(text?)).collect();
                match known.is_empty() {
                    true => new_null_array(&self.data_type, texts.len()),
                    false => take(&array_of(&known, &self.data_type)?, &positions, None)
                        .expect("the positions are in range"),
                }
            }
        })
    }

    fn value(&self, text: &str) -> Option<Value> {
        let nanos = match Family::of(&self.data_type)? {
            Family::Instant => date::instant(text, self.order, &self.data_type)?,
            Family::Time => date::time_of_day(text)?,
            Family::Number => return Value::parse(&number::plain(text, self.mark)?, &self.data_type),
            _ => return Value::parse(text, &self.data_type),
        };
        Some(Value::integer(nanos))
    }

    fn bad_cell(&self, place: Place, text: &str) -> Error {
        let problem = match Family::of(&self.data_type) {
            Some(Family::Boolean) => "is not true or false",
            Some(Family::Instant) => "is not a date or timestamp such as 2024-01-31T09:30:00",
            Some(Family::Time) => "is not a time such as 09:30:00",
            Some(Family::Duration) => "is not a duration such as PT90S",
            Some(Family::Bytes) => "is not hexadecimal such as 0x1f",
            _ if number::plain(text, self.mark.other()).is_some() => {
                "is not a number with the column's decimal mark"
            }
            _ => "is not a number",
        };
        let cure = match self.is_strained {
            true => {
                "correct the cell, name it with --missing, or read the column as levels with --categorical"
            }
            false => "correct the cell, or name it with --missing",
        };
        Error::bad_cell(place, text, problem, cure)
    }
}

fn boolean(text: &str) -> Option<bool> {
    let is = |words: [&str; 3]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    is(["true", "t", "1"]).then_some(true).or(is(["false", "f", "0"]).then_some(false))
}
