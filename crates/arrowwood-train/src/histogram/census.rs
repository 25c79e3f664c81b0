//! Which levels the training rows hold, and how often they hold none.

use arrowwood_count::Code;
use arrowwood_table::{Column as TableColumn, Kind};

use super::fetch::read_codes;
use super::{Column, Labels, Rows, with_codes};

/// What one column holds among the training rows.
pub(crate) struct Census {
    /// For each code of a known value, whether any row has it.
    pub is_present: Vec<bool>,
    pub missing_share: f64,
}

impl Census {
    /// Of a table's column, among rows that are known by their numbers. Only levels are looked for.
    pub fn of(source: &TableColumn, rows: &Rows) -> Self {
        if source.kind() != Kind::Categorical && !source.has_missing() {
            return Self { is_present: Vec::new(), missing_share: 0.0 };
        }
        let mut codes = vec![0; rows.ids.len()];
        read_codes(source, rows.ids, &mut codes);
        Self::of_masses(&masses(&codes, source.cardinality() as u32 + 1, &rows.labels), source.cardinality())
    }

    fn of_masses(masses: &[i64], missing: usize) -> Self {
        let (known, missing) = masses.split_at(missing);
        Self {
            is_present: known.iter().map(|&mass| mass > 0).collect(),
            missing_share: missing.iter().sum::<i64>() as f64 / masses.iter().sum::<i64>() as f64,
        }
    }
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
            Census::of_masses(&masses, column.missing as usize)
        };
        self.columns.iter().map(census).collect()
    }
}

fn masses<C: Code>(codes: &[C], slots: u32, labels: &Labels) -> Vec<i64> {
    let mut masses = vec![0; slots as usize];
    codes.iter().enumerate().for_each(|(row, &code)| masses[code.into() as usize] += labels.mass_at(row));
    masses
}
