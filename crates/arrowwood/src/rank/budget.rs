//! What measuring takes in memory, and what to say when that is too much.

use arrowwood_rank::{Binning, ColumnSpec, TargetSpec};
use arrowwood_table::Kind;

use crate::memory::{holds, value_bytes};
use crate::{Error, Size};

/// The memory limit of a job on a table.
pub(crate) struct MemoryBudget {
    pub file: String,
    pub limit: u64,
}

impl MemoryBudget {
    pub const RANKING_CURE: &str = "--exclude the column, or if it is ordered use the default --bins";

    /// The bytes that counts may take, beside what reading holds.
    pub fn for_counts(&self) -> usize {
        usize::try_from(self.limit / 3 * 2).unwrap_or(usize::MAX)
    }

    /// Whether so many rows can be held, at so many bytes each.
    pub fn holds(&self, rows: u64, row_bytes: u64) -> bool {
        holds(self.limit, rows, rows.saturating_mul(row_bytes))
    }

    /// Cuts ordered features into runs that can each be held with the target, unless one of them alone can't.
    pub fn runs<'a>(
        &self,
        rows: u64,
        target_spec: &TargetSpec,
        features: &'a [ColumnSpec],
        binning: Binning,
    ) -> Option<Vec<&'a [ColumnSpec]>> {
        let (mut runs, mut rest) = (Vec::new(), features);
        while !rest.is_empty() {
            let mut cells = 0;
            let fits = |(column, count): &(&ColumnSpec, usize)| {
                cells += cell_bytes(column);
                self.holds(rows, cells + work_bytes(target_spec, *count, binning))
            };
            let (_, count) = rest.iter().zip(1..).take_while(fits).last()?;
            runs.push(rest.split_off(..count)?);
        }
        Some(runs)
    }

    /// The error of a job in which `what` takes more `bytes` than the limit.
    pub fn refusal(&self, what: String, bytes: u64, cure: &'static str) -> Error {
        Error::OverLimit { file: self.file.clone(), what, needed: Size(bytes), limit: Size(self.limit), cure }
    }

    /// The error of counts that would take so many bytes, which names the least limit that they would fit.
    pub fn overflow(&self, what: String, bytes: u64, cure: &'static str) -> Error {
        self.refusal(what, bytes.saturating_mul(3) / 2, cure)
    }

    /// An error of counting, with a cure for any that outgrew the budget.
    pub fn failure(&self, cause: arrowwood_rank::Error, cure: &'static str) -> Error {
        match cause {
            arrowwood_rank::Error::Overflow(overflow) => {
                let what = if overflow.is_to_blame {
                    format!("counting {:?}", overflow.column)
                } else {
                    "counting".to_owned()
                };
                self.overflow(what, overflow.bytes, cure)
            }
            cause => Error::ranking(&self.file, cause),
        }
    }
}

/// The most that a row of a column takes, with its levels once it is binned.
pub(super) fn cell_bytes(column: &ColumnSpec) -> u64 {
    match column.kind {
        Kind::Categorical => size_of::<u32>() as u64,
        _ => value_bytes(&column.data_type) as u64 + 2,
    }
}

/// What a row takes besides its features, of which there are so many: its target and weight, and the space in
/// which each thread works on a column.
pub(super) fn work_bytes(target_spec: &TargetSpec, features: usize, binning: Binning) -> u64 {
    let target =
        if target_spec.is_numeric { 40 } else { 8 } + if target_spec.weight.is_some() { 24 } else { 0 };
    let scratch = match binning {
        _ if binning.works_in_passes() => 12,
        // Nearly every row of a column of noise is looked at again.
        Binning::Threshold if target_spec.weight.is_none() || target_spec.is_frequency => 44,
        // These come from a table of every value.
        _ => 120,
    };
    target + scratch * features.min(rayon::current_num_threads()) as u64
}
