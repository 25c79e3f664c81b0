//! Why a job failed.

use std::io;
use std::path::{Path, PathBuf};

use arrow::datatypes::DataType;
use arrowwood_export::{ExportError, ExportFormat};
use arrowwood_model::{Drift, FileError, TypeMismatch};
use arrowwood_table::{Place, first_few};

/// Why a job failed. Each message is one line that is safe to print on a terminal.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message explains its fields")]
pub enum Error {
    #[error(transparent)]
    Read(#[from] arrowwood_table::Error),
    #[error("cannot write {}: {cause}", path.as_deref().map_or("the output".to_owned(), shown_path))]
    Write { path: Option<PathBuf>, cause: io::Error },
    #[error("{}: {cause}", shown(file))]
    Model { file: String, cause: FileError },
    #[error("{}: {cause}", shown(file))]
    Rows { file: String, cause: arrowwood_train::Error },
    #[error("{}: {cause}", shown(file))]
    Mismatch { file: String, cause: Box<TypeMismatch> },
    #[error("{}: {cause}", shown(file))]
    Ranking { file: String, cause: Box<arrowwood_rank::Error> },
    #[error("name at least one column to measure, with --of")]
    NothingToMeasure,
    #[error("the model needs a column: {cause}")]
    NeededColumn { cause: Box<arrowwood_table::Error> },
    #[error("{}: no rows to score: a row needs a value in {target:?}, and a weight above 0", shown(file))]
    NothingToScore { file: String, target: String },
    #[error("{}: {}; correct the data, or drop --strict", shown(file), listed(drifts))]
    Strict { file: String, drifts: Vec<Drift> },
    #[error(transparent)]
    Export(#[from] ExportError),
    #[error(
        "{}: {setting} needs the rows in memory, which takes about {needed}, more than the limit of {limit}; \
         raise --memory-limit, or train one tree with --algorithm cart, id3 or auto, which work in passes",
        shown(file)
    )]
    TableOverLimit { file: String, setting: &'static str, needed: crate::Size, limit: crate::Size },
    #[error(
        "{}: {what} may take up to {needed}, more than the limit of {limit}; raise --memory-limit, or {cure}",
        shown(file)
    )]
    OverLimit { file: String, what: String, needed: crate::Size, limit: crate::Size, cure: &'static str },
    #[error("{setting} needs the rows on one machine; rank there, on a sample or on the best few columns")]
    NotOnCluster { setting: &'static str },
    #[error("the cluster failed: {cause}")]
    Cluster { cause: io::Error },
    #[error("cannot start the threads ({cause}); ask for fewer with --threads")]
    Threads { cause: String },

    #[error(transparent)]
    Options(arrowwood_train::Error),
    #[error(
        "{target:?} holds {distinct} different whole numbers, which could be classes or quantities; \
         add --task classification or --task regression"
    )]
    AmbiguousTask { target: String, distinct: usize },
    #[error(
        "{target:?} holds {data_type}, which is neither classes nor numbers; \
         add --task classification, or convert it to a number"
    )]
    TemporalTarget { target: String, data_type: DataType },
    #[error("column {column:?} cannot be both {first} and {second}; choose one")]
    TwoRoles { column: String, first: &'static str, second: &'static str },
    #[error("--weight and --frequency can't be used together; keep one, or give their product as --weight")]
    WeightAndFrequency,
    #[error("--holdout {share} leaves no rows to {purpose}; choose another share, or use --test")]
    EmptyHoldout { share: f64, purpose: &'static str },
    #[error("--proba needs classes, but the model predicts the number {target:?}; drop it")]
    NoProbabilities { target: String },
    #[error("--leaf needs one tree, but the model has {trees}; drop it")]
    NoLeaf { trees: usize },
    #[error("{}", match trees {
        1 => "the model is a single tree; drop --tree".to_owned(),
        _ => format!("choose one of the model's trees with --tree K, from 0 to {}", trees - 1),
    })]
    WhichTree { trees: usize },
    #[error("choose one of the model's targets with --target: {}", brief(targets.iter().map(|name| format!("{name:?}")), ", "))]
    WhichTarget { targets: Vec<String> },
    #[error("the output would have two columns named {column:?}; drop it from --keep, or rename it")]
    DuplicateOutput { column: String },
    #[error("--{option} has no effect on --format {format}; drop it, or use --format {formats}")]
    NotForFormat { option: &'static str, format: ExportFormat, formats: String },
    #[error("{} is also an input; choose another path for the output", shown_path(path))]
    OutputIsInput { path: PathBuf },
    #[error("{} would become part of the folder that is read; choose a path outside it", shown_path(path))]
    OutputInInput { path: PathBuf },
    #[error(
        "{} is no name for a model, which is a JSON file; choose one such as model.json",
        shown_path(path)
    )]
    NotForModel { path: PathBuf },
    #[error(
        "cannot tell what format to give {}; end its name with .csv, .parquet or .arrow",
        shown_path(path)
    )]
    UnknownExtension { path: PathBuf },
    #[error("{} is a URL, but only tables can be read from one; use a local file, and copy it", shown(file))]
    NotLocal { file: String },
}

impl Error {
    /// Whether the request was at fault, rather than the data or the machine.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::Read(cause) => cause.is_usage(),
            Self::Ranking { cause, .. } => cause.is_usage(),
            Self::Export(cause) => cause.is_usage(),
            Self::Options(_)
            | Self::NothingToMeasure
            | Self::AmbiguousTask { .. }
            | Self::TemporalTarget { .. }
            | Self::TwoRoles { .. }
            | Self::WeightAndFrequency
            | Self::EmptyHoldout { .. }
            | Self::NoProbabilities { .. }
            | Self::NoLeaf { .. }
            | Self::WhichTree { .. }
            | Self::WhichTarget { .. }
            | Self::DuplicateOutput { .. }
            | Self::NotForFormat { .. }
            | Self::OutputIsInput { .. }
            | Self::OutputInInput { .. }
            | Self::NotForModel { .. }
            | Self::NotLocal { .. }
            | Self::UnknownExtension { .. } => true,
            _ => false,
        }
    }

    /// Whether the output's reader went away, as `head` does once it has enough.
    pub fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Write { cause, .. } if cause.kind() == io::ErrorKind::BrokenPipe)
    }

    /// A failure to write to something that has no path, such as standard output.
    pub fn writing(cause: io::Error) -> Self {
        Self::Write { path: None, cause }
    }

    pub(crate) fn cluster(cause: io::Error) -> Self {
        Self::Cluster { cause }
    }

    pub(crate) fn training(file: &str, cause: arrowwood_train::Error) -> Self {
        match cause {
            arrowwood_train::Error::Chunks(cause) => Self::Read(*cause),
            arrowwood_train::Error::Cluster(cause) => Self::Cluster { cause },
            cause if cause.is_usage() => Self::Options(cause),
            cause => Self::Rows { file: file.to_owned(), cause },
        }
    }

    pub(crate) fn ranking(file: &str, cause: arrowwood_rank::Error) -> Self {
        match cause {
            arrowwood_rank::Error::Read(cause) => Self::Read(cause),
            arrowwood_rank::Error::Rows(cause) => Self::training(file, cause),
            cause => Self::Ranking { file: file.to_owned(), cause: cause.into() },
        }
    }

    pub(crate) fn mismatch(file: &str, cause: TypeMismatch) -> Self {
        Self::Mismatch { file: file.to_owned(), cause: Box::new(cause) }
    }
}

/// A file's name, escaped as the reader's own errors have it.
fn shown(file: &str) -> String {
    Place { file: file.to_owned(), column: None, row: None }.to_string()
}

fn shown_path(path: &Path) -> String {
    shown(&arrowwood_io::shown_path(path))
}

fn listed(drifts: &[Drift]) -> String {
    brief(drifts.iter().map(Drift::to_string), "; ")
}

/// The first few items, and the number of the others.
pub(crate) fn brief(items: impl Iterator<Item = String>, separator: &str) -> String {
    first_few(items, 5).join(separator)
}
