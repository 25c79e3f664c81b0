//! Choosing by validation: a tree's size, and for `auto` its columns, criterion and shrinkage too.

mod auto;
mod capping;
mod folds;
mod screen;
mod significance;
mod sizing;
mod strength;
mod validated_tree;
mod validation_statistics;

pub(crate) use auto::{Auto, leave_out};
pub(crate) use capping::{FindTails, cap_outliers};
pub(crate) use folds::{FoldSplitter, ListRows, Validator};
pub(crate) use screen::misleading_row_numbers;
pub(crate) use significance::Significance;
pub(crate) use sizing::{Sizing, pruned_by_validation};
pub(crate) use validated_tree::{Loss, ValidatedTree};
pub(crate) use validation_statistics::ValidationStatistics;

/// Savings that cancel a loss leave less than this share of it.
const ROUNDING: f64 = 1e-12;
