//! Leaves out the columns that only tell rows apart.

use arrowwood_table::{Kind, Progress};

use super::population::Population;
use crate::settings::Settings;
use crate::tune::{leave_out, misleading_row_numbers};
use crate::{Error, TrainingSet};

/// A column is an identifier if it has a level for at least this share of the rows ...
const IDENTIFIER_SHARE: f64 = 0.95;
/// ... and at least this many levels.
const IDENTIFIER_LEVELS: usize = 32;

/// Drops identifiers and row numbers, and returns notes that say so.
pub(super) fn leave_out_identifiers(
    table: &mut TrainingSet,
    population: &mut Population,
    settings: &Settings,
    progress: &Progress,
) -> Result<Vec<String>, Error> {
    let rows = population.store.rows;
    let is_row_number = misleading_row_numbers(table, rows, settings, progress)?;
    let mut notes = Vec::from_iter(drop_features(table, population, &is_row_number, "a row number"));
    let is_identifier = table.features().iter().zip(&population.census).map(|(column, census)| {
        let levels = census.is_present.iter().filter(|&&is_present| is_present).count();

        column.kind() == Kind::Categorical
            && levels >= IDENTIFIER_LEVELS
            && levels as f64 >= IDENTIFIER_SHARE * rows as f64
    });
    let is_identifier: Vec<_> = is_identifier.collect();
    notes.extend(drop_features(table, population, &is_identifier, "an identifier"));
    Ok(notes)
}

fn drop_features(
    table: &mut TrainingSet,
    population: &mut Population,
    is_dropped: &[bool],
    what: &str,
) -> Option<String> {
    let (mut census, mut levels) = (is_dropped.iter(), is_dropped.iter());
    population.census.retain(|_| census.next() == Some(&false));
    population.levels.retain(|_| levels.next() == Some(&false));
    let names = leave_out(table, is_dropped)?;
    Some(format!("left out {names}: {what} means nothing for new rows (--algorithm cart would use it)"))
}
