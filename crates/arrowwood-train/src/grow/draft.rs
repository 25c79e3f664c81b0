//! From a grown tree, which names columns, levels and classes as its table does, to a model that stands alone.

use arrow::array::BooleanArray;
use arrow::compute::filter;
use arrowwood_model::internal::positions;
use arrowwood_model::{Feature, Model, Outcome, Target, Test, Tree};
use arrowwood_table::{Column, Kind};

use crate::data::{ClassFactors, Labels};
use crate::histogram::{ColumnStatistics, Run, weight_classes};
use crate::settings::Settings;

/// The target, with a class for each of the labels' codes.
pub(crate) fn target_of(labels: &Labels) -> Target {
    Target::new(labels.name(), labels.data_type(), labels.classes())
}

/// A column as a model describes it. If it is categorical, it has just the levels that the training rows hold.
pub(crate) fn feature_of(column: &Column, statistics: &ColumnStatistics) -> Feature {
    let levels = column.levels().and_then(|levels| match column.kind() {
        Kind::Ordered => None,
        Kind::Ordinal => Some(levels.clone()),
        Kind::Categorical => filter(levels, &BooleanArray::from(statistics.is_present.clone())).ok(),
    });
    Feature::new(column.name(), column.data_type(), column.kind(), levels, statistics.missing_share)
}

/// What is known of a model before its tree is grown: its target, with the classes that have rows.
pub(crate) struct ModelDraft {
    pub target: Target,
    /// The code of each of the target's classes.
    classes: Vec<u32>,
}

impl ModelDraft {
    /// Keeps those of a target's classes that the root has `runs` of, and weights them by any `factors`.
    pub fn new(mut target: Target, runs: &mut [Run], factors: Option<&ClassFactors>, unit: &mut f64) -> Self {
        target.class_weights = factors.map_or(Vec::new(), |factors| weight_classes(runs, factors, unit));
        let classes: Vec<u32> = runs.iter().map(|run| run.class).collect();
        target.classes = classes.iter().map(|&class| target.classes[class as usize].clone()).collect();
        Self { target, classes }
    }

    /// Completes it with a tree that names columns, levels and classes as the table does.
    pub fn into_model(
        self,
        mut tree: Tree,
        columns: &[Column],
        statistics: &[ColumnStatistics],
        settings: &Settings,
    ) -> Model {
        renumber_classes(&mut tree, &self.classes);
        let features = used_features(&mut tree, columns, statistics);
        let Settings { algorithm, criterion, .. } = *settings;
        Model::of_tree(algorithm, criterion, self.target, features, tree)
    }
}

/// Replaces each class's code by its position among those `present`.
fn renumber_classes(tree: &mut Tree, present: &[u32]) {
    if present.last().is_none_or(|&last| last as usize + 1 == present.len()) {
        return;
    }
    for node in tree.nodes_mut() {
        if let Outcome::Classes(weights) = &mut node.outcome {
            weights
                .iter_mut()
                .for_each(|(class, _)| *class = present.partition_point(|code| code < class) as u32);
        }
    }
}

/// Describes the columns that the tree tests, and makes it refer to them and to the levels that they hold.
/// Nothing then shows of the columns and dictionary entries that played no part.
fn used_features(tree: &mut Tree, columns: &[Column], statistics: &[ColumnStatistics]) -> Vec<Feature> {
    let used = tree.renumber_features(columns.iter().zip(statistics));
    let renumbered = |(_, statistics): &(_, &ColumnStatistics)| {
        statistics.is_present.contains(&false).then(|| positions(&statistics.is_present))
    };
    let levels: Vec<_> = used.iter().map(renumbered).collect();
    for split in tree.splits_mut() {
        let codes = match &mut split.test {
            Test::Subset(sides) => sides.as_mut_slice(),
            Test::Multiway(codes) => std::slice::from_mut(codes),
            Test::Threshold(_) | Test::IsKnown => &mut [],
            other => unreachable!("growth makes no {other:?}"),
        };
        if let Some(levels) = &levels[split.feature] {
            codes.iter_mut().flatten().for_each(|code| *code = levels[*code as usize]);
        }
    }

    used.into_iter().map(|(column, statistics)| feature_of(column, statistics)).collect()
}
