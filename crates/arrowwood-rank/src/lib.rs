//! How much each feature tells about a target.
//!
//! Every score comes from a feature's table of weights by value and class. There are two ways to fill one:
//!
//! - A [`Counter`] takes rows a block at a time, and keeps only the tables.
//! - [`rank`] takes columns that are in memory. It can therefore bin a column with millions of values, and
//!   look at features together.
//!
//! Weights are added in row order and tables are scored in value order, so no result depends on threads,
//! blocks or the instruction set.

mod binning;
mod error;
mod frame;
mod notes;
mod options;
mod outcomes;
mod population;
mod report;
mod score;
mod stream;
mod table;
mod tally;

pub use error::Error;
pub use frame::{Entropy, ValueEntropy, binned, entropy, rank};
pub use notes::Note;
pub use options::{Binning, Measure, Scoring, Selection};
pub use report::{
    ClassMeasures, FeatureMeasures, FeatureScore, NumberMeasures, Pair, Ranking, TargetMeasures,
};
pub use stream::{ColumnSpec, Counter, TargetKind};
