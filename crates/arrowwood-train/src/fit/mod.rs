//! Grows one tree on a training set: in memory if its rows are there, and otherwise in passes over them.

mod in_memory;

use arrowwood_model::Model;
use arrowwood_table::Progress;

use crate::data::TrainingSet;
use crate::error::Error;
use crate::out_of_core::Root;
use crate::parallel::{Parallelism, WorkspacePool};
use crate::search::Search;
use crate::settings::Settings;

pub(crate) use self::in_memory::Prepared;

impl TrainingSet {
    /// Grows a tree, and prunes it only if that needs the rows.
    pub(crate) fn grow(self, settings: &Settings, progress: &Progress) -> Result<Model, Error> {
        let (settings, rows) =
            (&Settings { budget: settings.budget.for_one_of(1.0), ..settings.clone() }, self.len());
        let model = match self.view(progress) {
            Some(view) => Root::new(&view, settings)?.grow(settings),
            None => Prepared::new(self.data, settings)?.grow(settings, progress),
        };
        settings.budget.check(rows).and(model)
    }

    /// Whether each feature's own best split gains more than chance would, leaving at least `least_share`
    /// of the weight either side.
    pub(crate) fn significant(
        &self,
        settings: &Settings,
        least_share: f64,
        progress: &Progress,
    ) -> Result<Vec<bool>, Error> {
        let sized = |weight: f64| Settings { min_leaf: weight * least_share, ..settings.clone() };
        let best = if let Some(view) = self.view(progress) {
            let root = Root::new(&view, settings)?;
            let settings = sized(root.weight());
            root.each_best(&settings)?
        } else {
            let Prepared { features, mut store, .. } = Prepared::new(self.data.clone(), settings)?;
            let (unit, mut root) = (store.unit, store.root());
            let (settings, pool) = (sized(root.labels.weight() * unit), WorkspacePool::default());
            Search::new(&features, &settings, unit).each_best(
                &mut root,
                false,
                &mut Parallelism::Parallel(&pool),
            )
        };
        Ok(best.into_iter().map(|best| best.is_some_and(|(_, is_significant)| is_significant)).collect())
    }
}
