//! Columns that are already in memory, as the blocks that a scan would give.

use super::Column;
use crate::Block;
use crate::array::slice::ColumnSlice;

impl Block {
    /// Cuts columns of equal length into blocks of at most `limit` rows, which share their memory.
    pub fn cut(columns: &[Column], limit: usize) -> Vec<Self> {
        let slices: Vec<_> = columns.iter().map(Column::slices).collect();
        // Each column's next slice, and the rows of it that are spent.
        let mut cursors = vec![(0, 0); columns.len()];
        let (mut blocks, mut done) = (Vec::new(), 0);
        while done < columns.first().map_or(0, Column::len) {
            let mut rows = limit.max(1);
            for (slices, (index, spent)) in slices.iter().zip(&mut cursors) {
                while *spent == slices[*index].len() {
                    (*index, *spent) = (*index + 1, 0);
                }
                rows = rows.min(slices[*index].len() - *spent);
            }
            let take = |(slices, (index, spent)): (&Vec<ColumnSlice>, &mut (usize, usize))| {
                *spent += rows;
                slices[*index].slice(*spent - rows, rows)
            };
            let slices = slices.iter().zip(&mut cursors).map(take).collect();
            blocks.push(Self { first_row: done as u64, rows, slices });
            done += rows;
        }
        blocks
    }
}

impl ColumnSlice {
    /// The `f64` nearest to each row of a numeric slice, with NaN for missing rows.
    pub fn numbers(&self) -> Vec<f64> {
        let mut numbers = vec![0.0; self.len()];
        self.write_numbers(&mut numbers);
        numbers
    }
}
