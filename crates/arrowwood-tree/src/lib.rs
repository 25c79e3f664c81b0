//! Exact decision trees: split search, growth, the model and prediction.

mod dataset;
mod error;
mod float;
mod grow;
mod model;
mod options;
mod predict;
mod rows;
mod search;
mod settings;
mod train;

pub use dataset::{Dataset, Labels, Numbers};
pub use error::Error;
pub use model::{
    Feature, FileError, Missing, Model, Node, Number, Outcome, Scalar, Split, Target, Test, Tree,
};
pub use options::{Algorithm, CategoricalSplit, ClassWeight, Criterion, Options};
pub use predict::{LevelMatcher, Router, Routes, Surprise, Tally, TypeMismatch};
pub use train::{Fit, train};
