//! Exact decision trees: split search, growth, the model and prediction.

mod audit;
mod best_cuts;
mod budget;
mod c45;
mod dataset;
mod error;
mod evidence;
mod fit;
mod forest;
mod grow;
mod options;
mod outliers;
mod passes;
mod pick;
mod prune;
mod random;
mod rows;
mod search;
mod settings;
mod task;
mod train;
mod training_set;
mod tune;

pub use best_cuts::{Cut, best_cuts};
pub use budget::MemoryLimit;
pub use dataset::{Dataset, Labels, Numbers, check_frequencies, check_targets, check_weights};
pub use error::Error;
pub use forest::{Bags, Bootstrap, Departure, MaxFeatures, OutOfBag};
pub use options::{CategoricalSplit, ClassWeight, Options, Pruning};
pub use outliers::{Outlier, Outliers, Tails};
pub use passes::{Chunked, Cluster, Worker, encode, join};
pub use pick::Pick;
pub use prune::{PruneOptions, prune};
pub use random::draw;
pub use train::{Fit, train, train_with_validation};
pub use training_set::TrainingSet;
