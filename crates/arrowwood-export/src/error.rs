//! Why an export was refused.

use crate::Dialect;

/// Why an export was refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message explains its fields")]
pub enum ExportError {
    #[error("the model predicts the number {target:?}, so it has no classes; leave the class out")]
    NoClasses { target: String },
    #[error("{target:?} has no class {label:?}; choose one of {classes}")]
    UnknownClass { label: String, target: String, classes: String },
    #[error("expected prediction, leaf or proba:CLASS, not {text:?}")]
    UnknownOutput { text: String },

    #[error("{dialect} cannot name the column {column:?}, as {cause}; rename it and train again")]
    Name { dialect: Dialect, column: String, cause: String },
    #[error(
        "{dialect} cannot hold the value {value:?} of column {column:?}, as {cause}; \
         choose another --dialect, or convert the column and train again"
    )]
    Value { dialect: Dialect, column: String, value: String, cause: &'static str },
    #[error(
        "this tree shares rows with missing values among its branches, and the sum that does so is too large \
         for {dialect} to parse; prune the tree, train with another --algorithm, or ask for --output leaf"
    )]
    TooDeep { dialect: Dialect },
}

impl ExportError {
    /// Whether the request was at fault, rather than the model.
    pub fn is_usage(&self) -> bool {
        matches!(self, Self::NoClasses { .. } | Self::UnknownClass { .. } | Self::UnknownOutput { .. })
    }
}
