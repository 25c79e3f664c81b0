//! The rows of columns that are already in memory, in the form in which a scan gives them.

use super::Column;
use crate::Block;
use crate::array::slice::Piece;

impl Block {
    /// Cuts columns of equal length into blocks of at most `limit` rows, which share their memory.
    pub fn cut(columns: &[Column], limit: usize) -> Vec<Self> {
        let pieces: Vec<_> = columns.iter().map(Column::pieces).collect();
        // Each column's next piece, and the rows of it that are spent.
        let mut cursors = vec![(0, 0); columns.len()];
        let (mut blocks, mut done) = (Vec::new(), 0);
        while done < columns.first().map_or(0, Column::len) {
            let mut rows = limit.max(1);
            for (pieces, (index, spent)) in pieces.iter().zip(&mut cursors) {
                while *spent == pieces[*index].len() {
                    (*index, *spent) = (*index + 1, 0);
                }
                rows = rows.min(pieces[*index].len() - *spent);
            }
            let take = |(pieces, (index, spent)): (&Vec<Piece>, &mut (usize, usize))| {
                *spent += rows;
                pieces[*index].slice(*spent - rows, rows)
            };
            let pieces = pieces.iter().zip(&mut cursors).map(take).collect();
            blocks.push(Self { first_row: done as u64, rows, pieces });
            done += rows;
        }
        blocks
    }
}

impl Piece {
    /// The `f64` nearest to each row of a numeric piece, with NaN for missing rows.
    pub fn numbers(&self) -> Vec<f64> {
        let mut numbers = vec![0.0; self.len()];
        self.write_numbers(&mut numbers);
        numbers
    }
}
