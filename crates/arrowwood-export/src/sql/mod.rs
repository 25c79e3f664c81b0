//! The tree as one SQL expression.

mod blend;
mod cases;
mod dialect;
mod literal;
mod predicate;
mod subject;

use std::str::FromStr;

use arrowwood_model::{Missing, Model};

pub use dialect::Dialect;
pub(crate) use predicate::Predicates;

use crate::{ExportError, find_class};

/// What a SQL expression computes. It parses from `prediction`, `leaf` or `proba:CLASS`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SqlOutput {
    /// The class or number.
    #[default]
    Prediction,
    /// The number of the node at which the row ends.
    Leaf,
    /// The probability of the class with this label.
    Probability(String),
}

impl FromStr for SqlOutput {
    type Err = ExportError;

    fn from_str(text: &str) -> Result<Self, ExportError> {
        match (text, text.strip_prefix("proba:")) {
            ("prediction", _) => Ok(Self::Prediction),
            ("leaf", _) => Ok(Self::Leaf),
            (_, Some(label)) => Ok(Self::Probability(label.to_owned())),
            _ => Err(ExportError::UnknownOutput { text: text.to_owned() }),
        }
    }
}

/// A [`SqlOutput`] whose class has been found.
#[derive(Clone, Copy, PartialEq)]
enum Answer {
    Prediction,
    Leaf,
    Probability(u32),
}

pub(crate) fn expression(model: &Model, dialect: Dialect, output: &SqlOutput) -> Result<String, ExportError> {
    let answer = match output {
        SqlOutput::Prediction => Answer::Prediction,
        SqlOutput::Leaf => Answer::Leaf,
        SqlOutput::Probability(label) => Answer::Probability(find_class(model.target(), label)?),
    };
    let predicates = Predicates::new(model, dialect)?;
    let cases = cases::expression(&predicates, answer)?;
    let mut splits = model.tree().nodes().iter().filter_map(|node| node.split.as_deref());
    // The cases give NULL for a shared row, so that only those rows pay for the sum over the whole tree.
    let shared = match answer {
        _ if !splits.any(|split| split.missing == Missing::Shared) => None,
        Answer::Leaf => None,
        Answer::Prediction => Some(blend::class(&predicates)?),
        Answer::Probability(class) => Some(blend::probability_sum(&predicates, class)?),
    };
    let parts: Vec<_> = predicates.guard().into_iter().chain([cases]).chain(shared).collect();
    Ok(match parts.as_slice() {
        [cases] => format!("{cases}\n"),
        _ => format!("COALESCE({})\n", parts.join(",\n")),
    })
}
