//! The entropy of any columns.

use arrowwood_measure::Unit;
use arrowwood_rank::Entropy;
use arrowwood_table::{Progress, Request};
use arrowwood_tree::Numbers;

use crate::data::resolve_list;
use crate::{Data, Error};

/// Which columns to measure.
///
/// In a list of columns, an entry is one name, or else several with commas between.
#[derive(Clone, Debug, Default)]
pub struct EntropyOptions {
    /// The columns whose joint entropy is wanted.
    pub of: Vec<String>,
    /// The columns that are taken as known.
    pub given: Vec<String>,
    /// The column of row weights.
    pub weight: Option<String>,
    /// The unit of every amount of information.
    pub unit: Unit,
}

/// Measures the entropy of some columns, and what others tell about them.
///
/// Each distinct value is an outcome, and so is a missing one.
pub fn entropy(
    data: impl Into<Data>,
    options: &EntropyOptions,
    progress: &Progress,
) -> Result<Entropy, Error> {
    if options.of.is_empty() {
        return Err(Error::NothingToMeasure);
    }
    let source = data.into().open()?;
    let file = source.name().to_owned();
    let (of, given) = (resolve_list(&source, &options.of)?, resolve_list(&source, &options.given)?);
    let weight = options.weight.as_ref().map(|name| source.resolve(name)).transpose()?;
    let weight = weight.map(|field| field.name().clone());
    let levels = of.iter().chain(&given).map(|field| Request::Levels(field.name().clone()));
    let requests: Vec<_> = levels.chain(weight.clone().map(Request::Numbers)).collect();
    let measured = of.len();

    let mut table = source.read(&requests, progress)?;
    let weights = weight.zip(table.numbers.pop()).map(|(name, values)| Numbers { name, values });
    let (of, given) = table.columns.split_at(measured);
    arrowwood_rank::entropy(of, given, weights.as_ref(), options.unit)
        .map_err(|cause| Error::ranking(&file, cause))
}
