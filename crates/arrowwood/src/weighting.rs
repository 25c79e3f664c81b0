//! The column that says how much each row counts.

use crate::Error;

/// A column of weights, or of frequencies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Weighting {
    pub column: String,
    /// Whether each number stands for that many copies of its row, which are evidence as separate rows are.
    /// A weight is only a row's influence.
    pub is_frequency: bool,
}

impl Weighting {
    /// The one that a job's options name, if any.
    pub fn of(weight: Option<&str>, frequency: Option<&str>) -> Result<Option<Self>, Error> {
        if weight.is_some() && frequency.is_some() {
            return Err(Error::WeightAndFrequency);
        }
        let is_frequency = frequency.is_some();
        Ok(weight.or(frequency).map(|column| Self { column: column.to_owned(), is_frequency }))
    }
}
