//! Exact decision trees: split search, growth, the model and prediction.

mod c45;
mod dataset;
mod error;
mod fit;
mod float;
mod grow;
mod impurity;
mod model;
mod options;
mod predict;
mod prune;
mod rows;
mod search;
mod settings;
mod train;
mod tune;

pub use dataset::{Dataset, Labels, MAX_CLASSES, Numbers};
pub use error::Error;
pub use fit::{Cut, best_cuts};
pub use model::{
    CurvePoint, Feature, FileError, Missing, Model, ModelSize, Node, Number, Outcome, Scalar, Split, Target,
    Test, Tree, Tuning, Validation, likeliest,
};
pub use options::{Algorithm, CategoricalSplit, ClassWeight, Criterion, Options, Pruning};
pub use predict::{Blend, Estimates, LevelMatcher, Router, Routes, Surprise, Tally, TypeMismatch};
pub use prune::{PathStep, PruneOptions, prune};
pub use train::{Fit, train, train_with_validation};
pub use tune::draw;
