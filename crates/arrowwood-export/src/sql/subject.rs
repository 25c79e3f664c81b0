//! A column in the form in which it is compared.
//!
//! SQLite's `.import` keeps every cell as text, and a missing one as empty text. So there a column is converted
//! to its type in training, and a cell that has no value of that type is missing.

use arrow::array::AsArray;
use arrow::datatypes::DataType;
use arrowwood_model::Feature;
use arrowwood_table::is_numeric;

use super::Dialect;

/// The cells that are missing in a CSV column that is not text.
const GAPS: &str = "'', 'NA', '?', 'N/A', 'n/a', '#N/A', 'NULL', 'null', '\\N', 'NaN', \
                    '-', '--', '–', '—', '.', 'None', 'none', 'nan', 'na', '<NA>', 'NaT'";

/// A feature's values, given its column's name in SQL.
pub(super) fn subject(dialect: Dialect, name: &str, feature: &Feature) -> String {
    match (dialect, &feature.data_type) {
        // A cast drops the spaces that pad char(n), which is right only if the levels came without them too.
        (Dialect::Postgres, DataType::Utf8) if has_level(feature, |level| level.ends_with(' ')) => {
            format!("CASE WHEN {name} IS NOT NULL THEN concat({name}) END COLLATE \"C\"")
        }
        (_, DataType::Utf8) => dialect.exact_text(name),
        // DuckDB reads Parquet's INT96 as UTC with no zone, which a cast would take for the session's.
        (Dialect::DuckDb, DataType::Timestamp(_, Some(_))) => {
            format!("COALESCE(make_timestamptz(epoch_us({name})), {name})")
        }
        // SQLite keeps dates as ISO 8601 text, which sorts by time once it is spelt in one way.
        (Dialect::Sqlite, DataType::Date32 | DataType::Date64) => format!("substr({name}, 1, 10)"),
        (Dialect::Sqlite, DataType::Timestamp(..)) => {
            format!("substr(replace(rtrim({name}, 'Z'), 'T', ' '), 1, 29)")
        }
        (Dialect::Sqlite, DataType::Boolean) => format!("(lower(trim({name})) IN ('1', '1.0', 'true', 't'))"),
        (Dialect::Sqlite, number) if is_numeric(number) => format!("CAST({name} AS NUMERIC)"),
        _ => name.to_owned(),
    }
}

/// In SQLite, a test that a cell holds a value, if more than NULL can fail it.
pub(super) fn presence(name: &str, feature: &Feature) -> Option<String> {
    Some(match &feature.data_type {
        DataType::Utf8 if !has_level(feature, str::is_empty) => format!("{name} COLLATE BINARY <> ''"),
        DataType::Boolean => {
            format!("lower(trim({name})) IN ('1', '1.0', 'true', 't', '0', '0.0', 'false', 'f')")
        }
        DataType::Date32 | DataType::Date64 | DataType::Timestamp(..) => format!("{name} GLOB '????-??-??*'"),
        DataType::Time32(_) | DataType::Time64(_) => format!("{name} GLOB '??:??*'"),
        // The comparison converts text only if all of it is a number, where the cast takes any prefix.
        number if is_numeric(number) => format!("{name} = CAST({name} AS NUMERIC)"),
        _ => return None,
    })
}

/// In SQLite, an arm of a `CASE` that stops the query at a cell such as `$1,200`, which only `predict` can read.
pub(super) fn guard(name: &str, feature: &Feature) -> Option<String> {
    let present = presence(name, feature).filter(|_| feature.data_type != DataType::Utf8)?;
    let offset = match feature.data_type {
        DataType::Timestamp(..) => format!(" OR {name} GLOB '*:*[-+]*[1-9]*'"),
        _ => String::new(),
    };
    let message = format!(
        "convert the column {} to plain numbers, booleans or ISO dates in UTC: it holds ",
        feature.name
    );
    let message = Dialect::Sqlite.text(&message).ok()?;
    // Only triggers can raise errors, but the error of a malformed path quotes the path.
    Some(format!(
        "WHEN NOT ({present}) AND trim({name}) NOT IN ({GAPS}){offset} THEN json_extract('0', {message} || {name})"
    ))
}

fn has_level(feature: &Feature, test: fn(&str) -> bool) -> bool {
    let levels = feature.levels.as_ref().and_then(|levels| levels.as_string_opt::<i32>());
    levels.into_iter().flatten().flatten().any(test)
}
