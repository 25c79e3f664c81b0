//! Exact decision trees: split search, growth, the model and prediction.

mod error;
mod model;
mod options;

pub use error::Error;
pub use model::{Feature, Missing, Model, Node, Outcome, Split, Target, Test, Tree};
pub use options::{Algorithm, CategoricalSplit, ClassWeight, Criterion, Options};
