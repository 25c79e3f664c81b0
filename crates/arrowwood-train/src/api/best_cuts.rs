//! Each column's own best threshold, for ranking.

use arrowwood_model::{Criterion, Node};
use arrowwood_table::{Kind, Value};
use rayon::prelude::*;

use crate::data::Dataset;
use crate::error::Error;
use crate::fit::Prepared;
use crate::options::Options;
use crate::parallel::{Parallelism, WorkspacePool};
use crate::search::Search;
use crate::settings::Settings;

/// A threshold, and the rows that it parts.
#[derive(Clone, Debug, PartialEq)]
pub struct Cut {
    /// Values up to this are below the cut. For an ordinal column it is a position in the levels.
    pub threshold: Value,
    /// The rows below the cut, above it, and without a value; the last may have no weight. Their classes
    /// are numbered as the target column's codes.
    pub branches: [Node; 3],
}

/// Each ordered feature's exact cut of greatest information gain, or fall in variance, among the rows that
/// have a value. A categorical or constant feature has none.
pub fn best_cuts(mut data: Dataset) -> Result<Vec<Option<Cut>>, Error> {
    data = data.validated()?;
    let is_classes = data.labels.is_classes();
    let options = Options { criterion: is_classes.then_some(Criterion::Entropy), ..Options::default() };
    let settings = Settings::new(&options, data.labels.name(), is_classes, false)?;
    let is_ordered: Vec<bool> =
        data.features.iter().map(|feature| feature.kind() != Kind::Categorical).collect();
    data.features.retain(|feature| feature.kind() != Kind::Categorical);

    let Prepared { features, mut store, .. } = Prepared::new(data, &settings)?;
    let (search, unit) = (Search::new(&features, &settings, store.unit), store.unit);
    let mut root = store.root();
    let choices = search.each_best(&mut root, true, &mut Parallelism::Parallel(&WorkspacePool::default()));
    let cut = |choice: Option<_>| {
        let (threshold, branches) = choice.and_then(|(choice, _)| search.branches(&root, choice, unit))?;
        Some(Cut { threshold, branches })
    };
    let mut cuts = choices.into_par_iter().map(cut).collect::<Vec<_>>().into_iter();
    Ok(is_ordered.into_iter().map(|is_ordered| is_ordered.then(|| cuts.next()).flatten().flatten()).collect())
}
