//! Why a tree can't be trained.

use crate::options::{ForestMode, Pruning};

/// The most classes that a tree can be trained on.
pub(crate) const MAX_CLASSES: usize = 10_000;

/// Why a tree can't be trained. Rows are counted from 1, and users' text is printed escaped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message explains its fields")]
pub enum Error {
    #[error("--{option} is {value}, but must be {expected}")]
    OutOfRange { option: &'static str, value: f64, expected: &'static str },
    #[error(
        "{setting} needs classes, but {target:?} is taken as a number; drop it, or use --task classification"
    )]
    NeedsClasses { setting: String, target: String },
    #[error(
        "{setting} needs a numeric target, but {target:?} is taken as classes; drop it, or use --task regression"
    )]
    NeedsNumbers { setting: String, target: String },
    #[error(
        "--class-weight names {label:?}, which is not a class of {target:?}; its classes include {examples:?}"
    )]
    UnknownClass { label: String, target: String, examples: Vec<String> },
    #[error(
        "--{option} would have no effect here, where the pruning is {pruning}; drop it, or change the other options"
    )]
    Unused { option: &'static str, pruning: Pruning },
    #[error("{setting} can't be used with {forest_mode}; drop it")]
    Unsuited { setting: String, forest_mode: ForestMode },
    #[error(
        "the default algorithm can't grow one tree with {forest_mode}; add --algorithm cart, or --trees N for a forest"
    )]
    NeedsCartOrForest { forest_mode: ForestMode },
    #[error(
        "{classes:?} is taken as classes and {number:?} as a number, but several targets must be all one or all the other; add --task, or train a model for each"
    )]
    MixedTargets { classes: String, number: String },
    #[error("{0}")]
    NothingToPruneBy(&'static str),
    #[error("the validation table has no rows with a value in {target:?}")]
    NoValidationRows { target: String },
    #[error("the validation table has no column {column:?}")]
    NoValidationColumn { column: String },
    #[error(transparent)]
    Mismatch(#[from] arrowwood_model::TypeMismatch),
    #[error(
        "column {column:?}, row {row}: the weight is {value}; weights must be present, finite and 0 or more"
    )]
    BadWeight { column: String, row: usize, value: String },
    #[error(
        "column {column:?}, row {row}: the frequency is {value}; frequencies are whole numbers, 0 or more, so \
         correct it, or use --weight"
    )]
    BadFrequency { column: String, row: usize, value: String },
    #[error("the frequencies add up to more than 2^53 rows; use --weight")]
    FrequencyOverflow,
    #[error("the weights add up to more than a 64-bit float can hold; scale them down")]
    WeightOverflow,
    #[error("{setting} needs its rows in the memory of one machine; drop it, or train on one machine")]
    NeedsMemory { setting: &'static str },
    #[error(
        "counting one node takes {} MB, as {column:?} has {levels} levels; raise --memory-limit, or --exclude that column",
        bytes.div_ceil(1_000_000)
    )]
    TablesOverLimit { column: String, levels: usize, bytes: usize },
    #[error(
        "the trees would take about {} MB, but the memory limit leaves them {} MB; raise --memory-limit, or make \
         them smaller with --min-leaf, --max-depth or fewer --trees",
        bytes.div_ceil(1_000_000),
        limit / 1_000_000
    )]
    TreesOverLimit { bytes: u64, limit: u64 },
    #[error(
        "choosing the rows to validate on would take about {} MB, but the memory limit leaves {} MB; raise \
         --memory-limit, or give --validation",
        bytes.div_ceil(1_000_000),
        limit / 1_000_000
    )]
    FoldsOverLimit { bytes: u64, limit: u64 },
    #[error("the rows changed between two passes over them; train on a table that stays the same")]
    ChangedRows,
    #[error(transparent)]
    Chunks(Box<arrowwood_table::Error>),
    #[error("the cluster failed: {0}")]
    Cluster(#[from] std::io::Error),
    #[error("training was cancelled")]
    Cancelled,
    #[error("column {column:?}, row {row}: the target is infinite; correct it, or make it missing")]
    InfiniteTarget { column: String, row: usize },
    #[error("no rows to train on: a row needs a value in {target:?}, and a weight above 0")]
    NoRows { target: String },
    #[error(
        "{target:?} has {classes} classes, more than the limit of {}; choose another target, group its rarer values, \
         or if it is a number use --task regression",
        MAX_CLASSES
    )]
    TooManyClasses { target: String, classes: usize },
    #[error("column {column:?} has {found} rows, but the target has {expected}")]
    UnevenColumns { column: String, found: usize, expected: usize },
}

impl From<arrowwood_table::Error> for Error {
    fn from(cause: arrowwood_table::Error) -> Self {
        Self::Chunks(cause.into())
    }
}

impl Error {
    /// Whether the options are at fault, not the data.
    pub fn is_usage(&self) -> bool {
        matches!(
            self,
            Self::OutOfRange { .. }
                | Self::NeedsMemory { .. }
                | Self::Unused { .. }
                | Self::Unsuited { .. }
                | Self::NeedsCartOrForest { .. }
                | Self::MixedTargets { .. }
                | Self::NothingToPruneBy(_)
                | Self::NeedsClasses { .. }
                | Self::NeedsNumbers { .. }
                | Self::UnknownClass { .. }
        )
    }
}
