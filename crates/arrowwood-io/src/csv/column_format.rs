//! Turning a column's cells into values of its type.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Float32Array, Float64Array, Int64Array, StringArray, UInt32Array,
    new_null_array,
};
use arrow::compute::{cast, take};
use arrow::datatypes::DataType;
use arrowwood_table::{ColumnSlice, Error, Family, Place, Value, abridged, array_of};
use hashbrown::HashSet;

use super::cell_text::CellText;
use super::cells::{Cells, Forms};
use super::evidence::TIMESTAMP;
use super::{date, number};
use crate::{CsvOptions, DateOrder, DecimalMark};

/// How a column is read.
#[derive(Clone)]
pub(super) struct ColumnFormat {
    pub(super) data_type: DataType,
    pub(super) mark: DecimalMark,
    /// The first number that has a currency or a percent sign, which is then the only one allowed.
    pub(super) with_unit: Option<String>,
    pub(super) order: DateOrder,
    /// Why the column can't be read until the user says more. It matters only if the column is needed.
    pub(super) ambiguity: Option<Ambiguity>,
    /// Whether the type is a guess that some cell contradicts or leaves in doubt.
    pub(super) is_doubtful: bool,
    pub(super) levels: Levels,
    pub(super) quotes_all: bool,
}

#[derive(Clone)]
pub(super) struct Ambiguity {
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

impl ColumnFormat {
    /// The forms of cells that [`Self::accepts`] may be true of.
    pub(super) fn forms(&self) -> Forms {
        Forms {
            numbers: matches!(self.data_type, DataType::Int64 | DataType::Float32 | DataType::Float64),
            integers_only: self.unit().is_some_and(is_percent),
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
            Cells::Floats { mark, .. } => {
                forms.numbers && !forms.integers_only && self.data_type.is_floating() && *mark == self.mark
            }
            Cells::Timestamps(_) => forms.timestamps,
            Cells::Text { .. } => true,
        }
    }

    /// Converts cells that it accepts. `place` gives the place of each of their rows.
    pub(super) fn convert(
        &self,
        cells: &Cells,
        options: &CsvOptions,
        place: impl Fn(usize) -> Place,
    ) -> Result<ColumnSlice, Error> {
        let plain = |values: &dyn Array| {
            Ok(ColumnSlice::Plain(cast(values, &self.data_type).expect("numbers cast to numbers")))
        };
        let (codes, cells) = match cells {
            Cells::Integers(values) | Cells::Timestamps(values) => return plain(values),
            Cells::Floats { values, .. } => return plain(values),
            Cells::Text { codes, words } => (codes, words),
        };
        if self.data_type == DataType::Utf8 {
            let levels: StringArray = cells.iter().flatten().map(|cell| self.level(cell, options)).collect();
            return Ok(ColumnSlice::Coded { codes: codes.clone(), values: Arc::new(levels) });
        }
        let words: Vec<_> = cells.iter().flatten().map(CellText::new).collect();
        let texts: Vec<_> = words
            .iter()
            .map(|word| Some(word.text.trim()).filter(|text| !options.is_missing_value(text)))
            .collect();
        let values = self.values(&texts)?;
        // Distinct cells are in order of first appearance, so the first bad one is in the first bad row.
        let nulls = values.logical_nulls();
        let is_bad =
            |code: usize| texts[code].is_some() && nulls.as_ref().is_some_and(|nulls| nulls.is_null(code));
        match (0..texts.len()).find(|&code| is_bad(code)) {
            Some(code) => {
                let row = (0..codes.len()).position(|row| codes.get(row) as usize == code).unwrap_or(0);
                Err(self.bad_cell(place(row), &words[code].text))
            }
            None => Ok(ColumnSlice::Coded { codes: codes.clone(), values }),
        }
    }

    fn level<'a>(&self, cell: &'a str, options: &CsvOptions) -> Option<Cow<'a, str>> {
        let CellText { text, is_quoted } = CellText::new(cell);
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

    fn unit(&self) -> Option<&str> {
        number::split_unit(self.with_unit.as_ref()?).0
    }

    /// A number as Rust would write it, if the text is one in the column's `unit`.
    fn number<'a>(&self, text: &'a str, unit: Option<&str>) -> Option<Cow<'a, str>> {
        let Some(unit) = unit else { return number::plain(text, self.mark) };
        let (own, bare) = number::split_unit(text);
        let plain = number::plain(&bare, self.mark)?;
        // Among percentages, 0.12 could be 12% or 0.12%.
        let is_share = || plain.parse::<f64>().is_ok_and(|value| value != 0.0 && value.abs() < 1.0);
        own.map_or_else(|| !(is_percent(unit) && is_share()), |own| own == unit)
            .then(|| plain.into_owned().into())
    }

    /// Each text's value, or null if it has none of the type.
    fn values(&self, texts: &[Option<&str>]) -> Result<ArrayRef, Error> {
        let unit = self.unit();
        let numbers = || texts.iter().map(|&text| self.number(text?, unit));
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
            Family::Number => return Value::parse(&self.number(text, self.unit())?, &self.data_type),
            _ => return Value::parse(text, &self.data_type),
        };
        Some(Value::integer(nanos))
    }

    fn bad_cell(&self, place: Place, text: &str) -> Error {
        let (unit, bare) = number::split_unit(text.trim());
        let is_number = |mark| number::plain(&bare, mark).is_some();
        let family = Family::of(&self.data_type);
        if let (Some(Family::Number), Some(first)) = (family, &self.with_unit)
            && is_number(self.mark)
            && self.number(text.trim(), self.unit()).is_none()
        {
            let has = unit.map_or("has no sign, so may not be", |_| "is not");
            let problem = format!("{has} in the same unit as {:?}", abridged(first));
            let cure =
                "convert the column to one currency or percent sign, or read it as levels with --categorical";
            return Error::bad_cell(place, text, &problem, cure);
        }
        let problem = match family {
            Some(Family::Boolean) => "is not true or false",
            Some(Family::Instant) => "is not a date or timestamp such as 2024-01-31T09:30:00",
            Some(Family::Time) => "is not a time such as 09:30:00",
            Some(Family::Duration) => "is not a duration such as PT90S",
            Some(Family::Bytes) => "is not hexadecimal such as 0x1f",
            _ if is_number(self.mark.other()) => "is not a number with the column's decimal mark",
            _ if number::is_decorated(text) => "is not a plain number such as -12, -$12 or 12%",
            _ => "is not a number",
        };
        let cure = match self.is_doubtful {
            true => {
                "correct the cell, name it with --missing, or read the column as levels with --categorical"
            }
            false => "correct the cell, or name it with --missing",
        };
        Error::bad_cell(place, text, problem, cure)
    }
}

fn is_percent(unit: &str) -> bool {
    matches!(unit, "%" | "％")
}

fn boolean(text: &str) -> Option<bool> {
    let is = |words: [&str; 4]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    is(["true", "t", "1", "1.0"]).then_some(true).or(is(["false", "f", "0", "0.0"]).then_some(false))
}
