//! Which levels the training rows hold, and how often they hold none.

use arrowwood_count::Code;

use super::{Column, Labels, Rows, with_codes};

/// What one column holds among the training rows.
pub(crate) struct Census {
    /// For each code of a known value, whether any row has it.
    pub is_present: Vec<bool>,
    pub missing_share: f64,
}

impl Rows<'_> {
    /// A census of each column. It is quick for those that have been counted.
    pub fn census(&self) -> Vec<Census> {
        let census = |column: &Column| {
            let masses = match column.table.is_empty() {
                true => with_codes!(&column.codes, codes => masses(codes, column.slots, &self.labels)),
                false => {
                    column.table.chunks(self.labels.lanes()).map(|lanes| self.labels.mass_of(lanes)).collect()
                }
            };
            let (known, missing) = masses.split_at(column.missing as usize);
            Census {
                is_present: known.iter().map(|&mass| mass > 0).collect(),
                missing_share: missing.iter().sum::<i64>() as f64 / masses.iter().sum::<i64>() as f64,
            }
        };
        self.columns.iter().map(census).collect()
    }
}

fn masses<C: Code>(codes: &[C], slots: u32, labels: &Labels) -> Vec<i64> {
    let mut masses = vec![0; slots as usize];
    codes.iter().enumerate().for_each(|(row, &code)| masses[code.into() as usize] += labels.mass_at(row));
    masses
}
