//! Choosing by validation: a tree's size, and for `auto` its columns, criterion and shrinkage too.

mod auto;
mod ends;
mod folds;
mod row_numbers;
mod screen;
mod sizing;
mod trial;

pub(crate) use auto::Auto;
pub(crate) use auto::leave_out;
pub(crate) use ends::Ends;
pub(crate) use folds::{Dealer, Roll, Validator};
pub(crate) use row_numbers::{Repeats, Spans, row_numbers};
pub(crate) use screen::Variety;
pub(crate) use screen::misleading_row_numbers;
pub(crate) use sizing::Sizing;
pub(crate) use trial::{Loss, Trial};

/// Savings that cancel a loss leave less than this share of it.
const ROUNDING: f64 = 1e-12;
