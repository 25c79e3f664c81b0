//! Trains exact decision trees and forests, as the models of `arrowwood-model`.
//!
//! Each folder imports only from those above it in this table, and a test keeps it free of circles.
//!
//! | Folder | Its job |
//! |---|---|
//! | `options/`, `settings/` | What the caller asks for; and that checked, with every default filled in |
//! | `data/` | The rows, in memory or in chunks, and the tasks that can be run on either |
//! | `evidence/` | How many independent rows a table is worth |
//! | `histogram/` | A node's rows, and the integer histograms counted from them |
//! | `search/` | From a node's histograms to its best split |
//! | `grow/` | The builder, which decides when each node is split |
//! | `prune/` | Cutting a grown tree back |
//! | `c45/` | C4.5's own splits and pruning |
//! | `out_of_core/` | Growing a tree in passes over chunks |
//! | `fit/` | One tree from a training set, wherever its rows are |
//! | `tune/` | Choosing a tree's size and settings by validation |
//! | `forest/` | Bagging, and out-of-bag estimates |
//! | `api/` | The entry points |

mod api;
mod c45;
mod data;
mod error;
mod evidence;
mod fit;
mod forest;
mod grow;
mod histogram;
mod options;
mod out_of_core;
mod parallel;
mod prune;
mod random;
mod search;
mod settings;
mod tune;

pub use api::{
    BenchRoot, BenchRows, Cut, Fit, PruneOptions, Worker, best_cuts, prune, train, train_with_validation,
};
pub use data::{
    Chunked, Cluster, Dataset, Labels, Numbers, Outlier, Outliers, Pick, Tails, TrainingSet,
    check_frequencies, check_targets, check_weights, encode, join,
};
pub use error::Error;
pub use forest::{Bags, OutOfBag};
pub use options::{Bootstrap, CategoricalSplit, ClassWeight, ForestMode, MaxFeatures, Options, Pruning};
pub use random::draw;
pub use settings::MemoryLimit;
