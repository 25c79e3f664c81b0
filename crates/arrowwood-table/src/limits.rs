//! The largest inputs that are supported. Anything larger is refused, and never cut down.

/// The most columns in a table, counting each field of a struct.
pub const COLUMNS: usize = 100_000;
/// The most levels in a categorical column.
pub const LEVELS: usize = 10_000_000;
/// The most files in a table.
pub const FILES: usize = 100_000;
/// The most structs, lists and maps around a column, and the most brackets or `NOT`s around a comparison.
pub const NESTING: usize = 64;
/// The most bytes in a row of a CSV file.
pub const CSV_ROW_BYTES: usize = 64 << 20;
/// The most bytes in a condition.
pub const CONDITION_BYTES: usize = 128 << 10;
