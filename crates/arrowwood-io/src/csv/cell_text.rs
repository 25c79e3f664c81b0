//! One cell as text: its quotes, its padding, and the ways of writing that it is missing.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::formula;
use crate::CsvOptions;

/// Missing in any column, unless they are quoted or the column's levels say otherwise.
const MARKERS: [&str; 9] = ["NA", "?", "N/A", "n/a", "#N/A", "NULL", "null", "\\N", "NaN"];
/// Missing among numbers, dates and booleans, but levels like any other in text.
const FILLERS: [&str; 11] = ["-", "--", "–", "—", ".", "None", "none", "nan", "na", "<NA>", "NaT"];

/// A cell without its quotes and the spaces outside them.
pub(super) struct CellText<'a> {
    pub(super) text: Cow<'a, str>,
    pub(super) is_quoted: bool,
}

impl<'a> CellText<'a> {
    pub(super) fn new(cell: &'a str) -> Self {
        let cell = cell.trim();
        match cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(inner) if inner.contains('"') => {
                Self { text: inner.replace("\"\"", "\"").into(), is_quoted: true }
            }
            Some(inner) => Self { text: inner.into(), is_quoted: true },
            None => Self { text: cell.into(), is_quoted: false },
        }
    }
}

/// Whether a cell opened a quote, ran over a line end, and was closed by what is surely another cell's.
pub(super) fn has_unclosed_quote(cell: &str) -> bool {
    let cell = cell.trim();
    cell.starts_with('"') && !cell.ends_with('"') && cell.contains(['\r', '\n'])
}

impl CsvOptions {
    /// Whether text stands for a missing value even among levels.
    pub(super) fn is_marker(&self, text: &str) -> bool {
        text.is_empty()
            || self
                .missing
                .as_ref()
                .map_or_else(|| MARKERS.contains(&text), |given| given.iter().any(|marker| marker == text))
    }

    /// Whether text stands for a missing value in a column that is not text.
    pub(super) fn is_missing_value(&self, text: &str) -> bool {
        self.is_marker(text) || self.missing.is_none() && FILLERS.contains(&text)
    }

    /// Text with its accents composed, and without an apostrophe that only guards a formula.
    pub(super) fn tidy<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let text = if self.raw { text } else { formula::restore(text) };
        if text.is_ascii() || is_nfc(text) { text.into() } else { text.nfc().collect() }
    }
}
