//! Exact decision trees: split search, growth, the model and prediction.

mod audit;
mod bench;
mod best_cuts;
mod budget;
mod c45;
mod dataset;
mod error;
mod evidence;
mod fit;
mod float;
mod forest;
mod grow;
mod impurity;
mod model;
mod options;
mod outliers;
mod passes;
mod pick;
mod predict;
mod prune;
mod random;
mod rows;
mod search;
mod settings;
mod task;
mod train;
mod training_set;
mod tune;

pub use bench::{BenchRoot, BenchRows};
pub use best_cuts::{Cut, best_cuts};
pub use budget::MemoryLimit;
pub use dataset::{Dataset, Labels, Numbers, check_frequencies, check_targets, check_weights};
pub use error::Error;
pub use forest::{Bags, Bootstrap, Departure, MaxFeatures, OutOfBag};
pub use model::{
    CurvePoint, Feature, FileError, Missing, Model, ModelSize, Node, Number, Outcome, Scalar, Split, Target,
    Test, Tree, Tuning, Validation, likeliest,
};
pub use options::{Algorithm, CategoricalSplit, ClassWeight, Criterion, Options, Pruning};
pub use outliers::{Outlier, Outliers, Tails};
pub use passes::{Chunked, Cluster, Worker, encode, join};
pub use pick::Pick;
pub use predict::{Blend, Estimates, Router, Routes, Surprise, Tally, TypeMismatch};
pub use prune::{PathStep, PruneOptions, prune};
pub use random::draw;
pub use train::{Fit, train, train_with_validation};
pub use training_set::TrainingSet;
