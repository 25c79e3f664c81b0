//! Grows one tree on rows in memory.

use arrowwood_count::Kernel;
use arrowwood_model::{Algorithm, Model};
use arrowwood_table::{Column, Progress};

use crate::c45;
use crate::data::Dataset;
use crate::error::Error;
use crate::grow::{Counting, ModelDraft, grow, target_of};
use crate::histogram::{Store, TargetColumn};
use crate::parallel::{Parallelism, WorkspacePool};
use crate::search::Workspace;
use crate::settings::Settings;

/// A dataset's rows, ready for the builder.
pub(crate) struct Prepared {
    pub features: Vec<Column>,
    pub store: Store,
    draft: ModelDraft,
}

impl Prepared {
    /// `data` must be valid.
    pub fn new(data: Dataset, settings: &Settings) -> Result<Self, Error> {
        let factors = data.labels.factors(settings)?;
        let kept = data.kept(factors.as_ref());
        let Dataset { mut features, labels, weights, .. } = data;
        let target = target_of(&labels);
        let (target_column, weights) = (TargetColumn::of(labels), weights.map(|weights| weights.values));
        let mut store = Store::new(&mut features, target_column, weights, kept.as_ref());
        if store.rows == 0 {
            return Err(Error::NoRows { target: target.name });
        }
        let draft = ModelDraft::new(target, &mut store.runs, factors.as_ref(), &mut store.unit);
        if !(store.root().labels.weight() * store.unit).is_finite() {
            return Err(Error::WeightOverflow);
        }
        Ok(Self { features, store, draft })
    }

    /// Grows the tree. Only C4.5's own pruning is done, since that needs the rows.
    pub fn grow(self, settings: &Settings, progress: &Progress) -> Result<Model, Error> {
        let Self { features, mut store, draft } = self;
        let unit = store.unit;
        let mut root = store.root();
        root.count(Kernel::detect(), &mut Parallelism::Parallel(&WorkspacePool::<Workspace>::default()));
        let statistics = root.statistics();
        let tree = if settings.algorithm == Algorithm::C45 {
            drop(root);
            c45::build(store, &features, &statistics, settings, progress)
        } else {
            let weight = root.labels.weight();
            grow(&Counting::new(&features, settings, unit), root, weight, settings, progress)
        };
        if progress.is_cancelled() {
            return Err(Error::Cancelled);
        }
        Ok(draft.into_model(tree, &features, &statistics, settings))
    }
}
