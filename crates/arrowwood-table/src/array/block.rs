//! A batch of rows of several columns.

use crate::ColumnSlice;

/// Consecutive rows of a table, as a slice of each column.
#[derive(Clone, Debug)]
pub struct Block {
    /// The number of rows before this block.
    pub first_row: u64,
    /// The number of rows in it, which is never 0.
    pub rows: usize,
    /// The rows of each column, in the order asked for.
    pub slices: Vec<ColumnSlice>,
}

impl Block {
    /// The share of a table that ends with this block, or 1 if the table's rows are not known.
    pub fn share_of(&self, rows: Option<u64>) -> f64 {
        rows.map_or(1.0, |rows| (self.first_row + self.rows as u64) as f64 / rows as f64)
    }
}
