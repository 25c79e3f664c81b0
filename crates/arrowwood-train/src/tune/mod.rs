//! Choosing by validation: a tree's size, and for `auto` its columns, criterion and shrinkage too.

mod auto;
mod capping;
mod ends;
mod folds;
mod screen;
mod significance;
mod sizing;
mod strength;
mod trial;

pub(crate) use auto::{Auto, leave_out};
pub(crate) use capping::{FindTails, cap_outliers};
pub(crate) use ends::Ends;
pub(crate) use folds::{Dealer, Roll, Validator};
pub(crate) use screen::misleading_row_numbers;
pub(crate) use significance::Significance;
pub(crate) use sizing::{Sizing, pruned_by_trials};
pub(crate) use trial::{Loss, Trial};

/// Savings that cancel a loss leave less than this share of it.
const ROUNDING: f64 = 1e-12;
