//! Leaves out the columns that only tell rows apart.

use arrowwood_table::Progress;

use crate::data::TrainingSet;
use crate::error::Error;
use crate::evidence::{CountLevels, Evidence};
use crate::settings::Settings;
use crate::tune::{leave_out, misleading_row_numbers};

/// A column is an identifier if it has a level for at least this share of the distinct rows ...
const IDENTIFIER_SHARE: f64 = 0.95;
/// ... and at least this many levels.
const IDENTIFIER_LEVELS: usize = 32;

/// Drops identifiers and row numbers, and returns notes that say so.
pub(super) fn leave_out_identifiers(
    table: &mut TrainingSet,
    evidence: &Evidence,
    settings: &Settings,
    progress: &Progress,
) -> Result<Vec<String>, Error> {
    let note = |names: String, what: &str| {
        format!("left out {names}: {what} means nothing for new rows (--algorithm cart would use it)")
    };
    let is_row_number = misleading_row_numbers(table, evidence, settings, progress)?;
    let mut notes = Vec::from_iter(leave_out(table, &is_row_number).map(|names| note(names, "a row number")));
    let is_identifier = |levels: usize| {
        levels >= IDENTIFIER_LEVELS && levels as f64 >= IDENTIFIER_SHARE * evidence.distinct_rows()
    };
    let is_identifier: Vec<_> =
        CountLevels::levels(table, progress)?.into_iter().map(is_identifier).collect();
    notes.extend(leave_out(table, &is_identifier).map(|names| note(names, "an identifier")));
    Ok(notes)
}
