//! Column statistics: which levels the training rows hold, and how often they have no value.

use arrowwood_count::Code;
use arrowwood_table::{Column as TableColumn, Kind};

use super::fetch::read_codes;
use super::{NodeColumn, NodeLabels, Rows, with_codes};

/// What one column holds among the training rows.
pub(crate) struct ColumnStatistics {
    /// For each code of a known value, whether any row has it.
    pub is_present: Vec<bool>,
    pub missing_share: f64,
}

impl ColumnStatistics {
    /// The statistics of a table's column among a forest's rows. `is_present` is left empty if nothing needs it.
    pub fn of(source: &TableColumn, rows: &Rows) -> Self {
        if source.kind() != Kind::Categorical && !source.has_missing() {
            return Self { is_present: Vec::new(), missing_share: 0.0 };
        }
        let mut codes = vec![0; rows.ids.len()];
        read_codes(source, rows.ids, &mut codes);
        Self::of_int_weights(
            &int_weights(&codes, source.cardinality() as u32 + 1, &rows.labels),
            source.cardinality(),
        )
    }

    fn of_int_weights(int_weights: &[i64], missing: usize) -> Self {
        let (known, missing) = int_weights.split_at(missing);
        Self {
            is_present: known.iter().map(|&int_weight| int_weight > 0).collect(),
            missing_share: missing.iter().sum::<i64>() as f64 / int_weights.iter().sum::<i64>() as f64,
        }
    }
}

impl Rows<'_> {
    /// The statistics of each column. They are quick for those that have histograms.
    pub fn statistics(&self) -> Vec<ColumnStatistics> {
        let statistics = |column: &NodeColumn| {
            let int_weights = match column.histogram.is_empty() {
                true => with_codes!(&column.codes, codes => int_weights(codes, column.slots, &self.labels)),
                false => column
                    .histogram
                    .chunks(self.labels.channels())
                    .map(|channels| self.labels.int_weight_of(channels))
                    .collect(),
            };
            ColumnStatistics::of_int_weights(&int_weights, column.missing as usize)
        };
        self.columns.iter().map(statistics).collect()
    }
}

fn int_weights<C: Code>(codes: &[C], slots: u32, labels: &NodeLabels) -> Vec<i64> {
    let mut int_weights = vec![0; slots as usize];
    codes
        .iter()
        .enumerate()
        .for_each(|(row, &code)| int_weights[code.into() as usize] += labels.int_weight_at(row));
    int_weights
}
