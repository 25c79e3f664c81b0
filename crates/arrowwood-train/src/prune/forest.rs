//! Cost-complexity pruning of a forest's trees, each by the mean impurity of its targets.

use arrowwood_model::internal::{BinaryNode, Forest, Leaf, PackedTree, class_ranges, joint_path};
use arrowwood_model::{Criterion, Feature, Model};
use rayon::prelude::*;

use crate::error::Error;
use crate::options::Options;

/// Prunes a model that is not plain, for which only an `alpha` will do.
pub(crate) fn prune_forest(model: Model, options: &Options, has_validation: bool) -> Result<Model, Error> {
    let (trees, targets) = (Some(model.trees()), model.targets().len());
    Options { trees, ..options.clone() }.validate_forest_mode(targets, has_validation)?;
    let (Some(alpha), None) = (options.alpha, options.max_leaves) else {
        return Err(Error::NothingToPruneBy(
            "a forest, or a tree of several targets, can be pruned only by --alpha",
        ));
    };
    let criterion = model.criterion();
    Ok(model.pruned_forest(|forest, features| {
        if alpha > 0.0 {
            prune_trees(forest, features, criterion, alpha);
        }
    }))
}

/// Prunes every tree at a price of `alpha` a leaf.
pub(crate) fn prune_trees(forest: &mut Forest, features: &[Feature], criterion: Criterion, alpha: f64) {
    let ranges = class_ranges(&forest.targets);
    let pruned = |tree: &PackedTree| {
        let targets = forest.unpack_all(tree);
        let (path, unit) = joint_path(&targets, criterion);
        let is_kept = |id: usize| path.strengths[id] > alpha / unit / unit;
        let mut pruned = PackedTree::with_capacity((0..tree.len()).filter(|&id| is_kept(id)).count());
        let mut is_reached = vec![false; tree.len()];
        is_reached[0] = true;
        for (id, binary_node) in tree.binary_nodes().enumerate() {
            match binary_node {
                _ if !is_reached[id] => {}
                BinaryNode::Split(split) if is_kept(id) => {
                    is_reached[split.first_child..][..2].fill(true);
                    pruned.push_split(
                        split.feature,
                        &split.predicate,
                        split.route,
                        features[split.feature as usize].level_count(),
                    );
                }
                _ => pruned.push_leaf(&Leaf::of(
                    ranges
                        .iter()
                        .zip(&targets)
                        .map(|(classes, tree)| (classes.start, tree.nodes()[id].clone())),
                )),
            }
        }
        pruned
    };
    forest.trees = forest.trees.par_iter().map(pruned).collect();
}
