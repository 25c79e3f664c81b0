//! Why features can't be scored.

/// Why features can't be scored. Users' text is printed escaped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message explains its fields")]
pub enum Error {
    #[error(transparent)]
    Read(#[from] arrowwood_table::Error),
    #[error("the counts of {:?} don't fit in the memory allowed", .0.column)]
    Overflow(crate::Overflow),
    /// Rows or options that a tree would refuse too.
    #[error(transparent)]
    Rows(#[from] arrowwood_train::Error),
    #[error("no rows to score: a row needs a value in {target:?}, and a weight above 0")]
    NoRows { target: String },
    #[error("no rows to measure: a row needs a weight above 0")]
    Empty,
    #[error("the values of {target:?} add up to more than a 64-bit float can hold; scale them down")]
    TargetOverflow { target: String },
    #[error("{option} looks at rows, which counts don't keep; rank the table itself")]
    NeedsRows { option: &'static str },
    #[error("these counts are of other columns ({difference}); give both the same columns, types and weight")]
    OtherColumns { difference: String },
    #[error("these are not saved counts: {}", cause.escape_debug())]
    NotCounts { cause: String },
    #[error("the values of {column:?} are more than the 2 GiB of text that a column holds; exclude it")]
    TooMuchText { column: String },
}

impl Error {
    /// Whether the options are at fault, not the data.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::Rows(cause) => cause.is_usage(),
            other => matches!(other, Self::NeedsRows { .. }),
        }
    }
}
