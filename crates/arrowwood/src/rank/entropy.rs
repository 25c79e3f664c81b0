//! The entropy of any columns.

use arrowwood_measure::Unit;
use arrowwood_rank::{ColumnSpec, Entropy, EntropyCounter};
use arrowwood_table::{Kind, Progress};

use super::MemoryBudget;
use crate::columns::{require_numbers, resolve_list};
use crate::data::streaming;
use crate::weighting::Weighting;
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
    /// The column of whole numbers that stand for copies of each row, in place of `weight`.
    pub frequency: Option<String>,
    /// The unit of every amount of information.
    pub unit: Unit,
}

/// Measures the entropy of some columns, and what others tell about them.
///
/// Each distinct value is an outcome, and so is a missing one. Memory grows with those, and not with the rows.
pub fn entropy(
    data: impl Into<Data>,
    options: &EntropyOptions,
    progress: &Progress,
) -> Result<Entropy, Error> {
    if options.of.is_empty() {
        return Err(Error::NothingToMeasure);
    }
    let weighting = Weighting::of(options.weight.as_deref(), options.frequency.as_deref())?;
    let data = data.into().cancelled_by(progress);
    let limit = data.memory_limit();
    let mut source = data.open_with(streaming([]))?;
    let names = |list| {
        Ok::<Vec<_>, Error>(
            resolve_list(&source, list)?.into_iter().map(|field| field.name().clone()).collect(),
        )
    };
    let (of, given) = (names(&options.of)?, names(&options.given)?);
    let weight = weighting.as_ref().map(|by| source.resolve(&by.column)).transpose()?;
    weight.map(|field| require_numbers(&source, field)).transpose()?;
    let weight = weight.map(|field| field.name().clone());
    let mut spec = |name: &String| {
        source.admit_text(name)?;
        Ok::<_, Error>(ColumnSpec::new(name, source.resolve(name)?.data_type(), Kind::Categorical))
    };
    let mut specs = |names: &[String]| names.iter().map(&mut spec).collect::<Result<_, _>>();
    let mut counter = EntropyCounter::new(
        specs(&of)?,
        specs(&given)?,
        weight.clone(),
        weighting.is_some_and(|by| by.is_frequency),
    );

    let (budget, rows, notes) =
        (MemoryBudget { file: source.name().to_owned(), limit }, source.most_rows(), source.notes());
    let names: Vec<_> = of.into_iter().chain(given).chain(weight).collect();
    let notes = notes
        .into_iter()
        .chain(names.iter().filter_map(|name| source.note_on(name)).map(str::to_owned))
        .collect();
    source.scan(&names, progress, Ok, |block| {
        counter.update(&block).map_err(|cause| Error::ranking(&budget.file, cause))?;
        if counter.bytes() <= budget.for_counts() {
            return Ok(());
        }
        let bytes = (counter.bytes() as f64 / block.share_of(rows)) as u64;
        Err(budget.overflow(
            "counting the values".to_owned(),
            bytes,
            "measure fewer columns, or ones with fewer values",
        ))
    })?;
    let mut report = counter.report(options.unit).map_err(|cause| Error::ranking(&budget.file, cause))?;
    report.notes = notes;
    Ok(report)
}
