//! Cost-complexity pruning of a forest's trees, each by the mean impurity of its targets.

use std::sync::Arc;

use rayon::prelude::*;

use super::Path;
use crate::model::{Bud, Forest, Leaf, PackedTree, class_ranges, mean_gains};
use crate::{Criterion, Error, Feature, Model, Options, Tree};

/// The path of one tree, given as each target sees it, and the unit that its numbers are measured in.
pub(super) fn path(targets: &[Tree], criterion: Criterion) -> (Path, f64) {
    let ((gains, unit), weight) = (mean_gains(targets, criterion), targets[0].nodes[0].weight);
    (Path::new(&targets[0], &gains.iter().map(|gain| gain / weight).collect::<Vec<_>>()), unit)
}

/// Prunes a model that is not plain, for which only an `alpha` will do.
pub(super) fn prune(model: Model, options: &Options, has_validation: bool) -> Result<Model, Error> {
    let (trees, targets) = (Some(model.trees()), model.targets().len());
    Options { trees, ..options.clone() }.validate_departure(targets, has_validation)?;
    let (Some(alpha), None, Some(forest)) = (options.alpha, options.max_leaves, model.forest) else {
        return Err(Error::NothingToPruneBy(
            "a forest, or a tree of several targets, can be pruned only by --alpha",
        ));
    };
    let mut forest = Arc::unwrap_or_clone(forest);
    if alpha > 0.0 {
        forest.prune(&model.features, model.criterion, alpha);
    }
    let features = forest.renumber_features(model.features.into_iter());
    Ok(Model {
        row_weight: model.row_weight,
        matrix_width: model.matrix_width,
        ..Model::of_forest(model.algorithm, model.criterion, features, forest)
    })
}

impl Forest {
    /// Prunes every tree at a price of `alpha` a leaf.
    pub(crate) fn prune(&mut self, features: &[Feature], criterion: Criterion, alpha: f64) {
        let ranges = class_ranges(&self.targets);
        let pruned = |tree: &PackedTree| {
            let targets = self.unpack_all(tree);
            let (path, unit) = path(&targets, criterion);
            let is_kept = |id: usize| path.strengths[id] > alpha / unit / unit;
            let mut pruned = PackedTree::with_capacity((0..tree.len()).filter(|&id| is_kept(id)).count());
            let mut is_reached = vec![false; tree.len()];
            is_reached[0] = true;
            for (id, bud) in tree.buds().enumerate() {
                match bud {
                    _ if !is_reached[id] => {}
                    Bud::Fork(fork) if is_kept(id) => {
                        is_reached[fork.first_child..][..2].fill(true);
                        pruned.push_fork(
                            fork.feature,
                            &fork.question,
                            fork.route,
                            features[fork.feature as usize].level_count(),
                        );
                    }
                    _ => pruned.push_leaf(&Leaf::of(
                        ranges
                            .iter()
                            .zip(&targets)
                            .map(|(classes, tree)| (classes.start, tree.nodes[id].clone())),
                    )),
                }
            }
            pruned
        };
        self.trees = self.trees.par_iter().map(pruned).collect();
    }
}
