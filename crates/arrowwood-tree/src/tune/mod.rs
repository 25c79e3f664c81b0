//! Choosing by validation: a tree's size, and for `auto` its columns, criterion and shrinkage too.

mod auto;
mod folds;
mod screen;
mod sizing;
mod trial;

pub(crate) use auto::Auto;
pub(crate) use folds::Validator;
pub use folds::draw;
pub(crate) use sizing::Sizing;
pub(crate) use trial::{Loss, Trial};
