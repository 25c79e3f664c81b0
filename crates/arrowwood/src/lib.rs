//! Exact decision trees on Apache Arrow.
//!
//! [`train`] grows a [`Model`] from [`Data`]: Parquet, Arrow or CSV files, or record batches. [`predict`] and
//! [`evaluate`] stream other data through it, [`export`] prints it, and [`save`] and [`load`] keep it.
//! [`rank`], [`counts`] and [`entropy`] measure what columns tell about each other. [`dictionaries`] reads
//! columns as Arrow dictionary arrays, for the [`count`] kernel and the formulas of [`measure`]. All work
//! runs on the current rayon pool; [`with_threads`] makes one.
//!
//! ```
//! use std::sync::Arc;
//! use arrowwood::arrow::array::{ArrayRef, AsArray, Int32Array, RecordBatch, StringArray};
//! use arrowwood::{PredictOptions, Progress, TrainOptions};
//!
//! let humidity: ArrayRef = Arc::new(Int32Array::from(vec![65, 70, 90, 95]));
//! let play: ArrayRef = Arc::new(StringArray::from(vec!["yes", "yes", "no", "no"]));
//! let days = RecordBatch::try_from_iter([("humidity", humidity), ("play", play.clone())])?;
//!
//! let progress = Progress::default();
//! let model = arrowwood::train(days.clone(), TrainOptions::new("play"), &progress)?.model;
//! assert_eq!(model.tree().leaves(), 2);
//!
//! let (batches, _) = arrowwood::predict(&model, days, &PredictOptions::default())?.collect(&progress)?;
//! assert_eq!(batches[0]["prediction"].as_string::<i32>(), play.as_string());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bench;
mod binding;
pub mod cluster;
mod columns;
mod data;
mod dictionaries;
mod error;
mod evaluate;
mod export;
mod member;
mod memory;
mod output;
mod predict;
mod prune;
mod rank;
mod rules;
mod store;
mod threads;
mod train;
mod validation;
mod weighting;

pub use arrow;
pub use arrowwood_count as count;
pub use arrowwood_export::{
    Dialect, ExportError, ExportFormat, Figures, Rule, RuleKind, Rules, SqlOutput, outline,
};
pub use arrowwood_io::{Condition, CsvOptions, DateOrder, DecimalMark, Delimiter, Encoding};
pub use arrowwood_measure as measure;
pub use arrowwood_measure::Unit;
pub use arrowwood_model::{
    Algorithm, Criterion, CurvePoint, Drift, Estimates, Feature, FileError, Missing, Model, ModelSize, Node,
    Number, Outcome, PathStep, Scalar, Split, Target, Test, Tree, Tuning, TypeMismatch, Validation,
};
pub use arrowwood_rank::{
    Binning, ClassMeasures, Entropy, Error as RankError, FeatureMeasures, FeatureScore, Measure, Note,
    NumberMeasures, Overflow, Pair, Ranking, Scoring, Selection, TargetMeasures, ValueEntropy,
};
pub use arrowwood_table::{
    Cancellation, Error as ReadError, Kind, Place, Progress, TypeConflict, Value, limits,
};
pub use arrowwood_train::{
    Bootstrap, CategoricalSplit, ClassWeight, Error as TrainError, ForestMode, MaxFeatures, Options,
    OutOfBag, Outlier, Outliers, PruneOptions, Pruning,
};

pub use bench::{BenchTable, Benchmark, Rate, Run, Stage, bench};
pub use data::Data;
pub use dictionaries::dictionaries;
pub use error::Error;
pub use evaluate::{
    ClassScores, ClassificationScores, Confusion, EvaluateOptions, Evaluation, RegressionScores, Scores,
    TargetScores, evaluate,
};
pub use export::{ExportOptions, Exported, export};
pub use member::Member;
pub use memory::Size;
pub use output::{OutputFile, TableFormat};
pub use predict::{PredictOptions, PredictReport, Predictions, predict};
pub use prune::prune;
pub use rank::{Counts, EntropyOptions, RankOptions, Roles, counts, counts_in_bins, entropy, rank};
pub use rules::{RulesOptions, rules};
pub use store::{load, load_within, save};
pub use threads::with_threads;
pub use train::{
    ColumnSummary, OutOfBagReport, Seconds, Task, TestData, TrainOptions, TrainReport, Trained, train,
};
pub use validation::ValidationData;

// How the command and the Python package print things. These are not part of the API.
#[doc(hidden)]
pub use {
    arrowwood_export::words,
    arrowwood_io::shown_path,
    output::{escaped_for, steers_terminal},
};

/// Compiles the guide's examples with the tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Guide;
