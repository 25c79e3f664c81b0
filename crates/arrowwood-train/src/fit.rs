//! Growing one tree: from a dataset to the builder's rows, and from its nodes to a model.

use arrow::array::BooleanArray;
use arrow::compute::filter;
use arrowwood_count::Kernel;
use arrowwood_model::internal::positions;
use arrowwood_model::{Algorithm, Feature, Model, Outcome, Target, Test, Tree};
use arrowwood_table::{Column, Kind, Progress};

use crate::dataset::ClassFactors;
use crate::grow::{Counting, Crew, Hands, grow};
use crate::rows::{Census, Response, Run, Store, weight_classes};
use crate::settings::Settings;
use crate::{Dataset, Error, Labels, c45};

/// A dataset's rows, ready for the builder.
pub(crate) struct Prepared {
    pub features: Vec<Column>,
    pub store: Store,
    outline: Outline,
}

impl Prepared {
    /// `data` must be valid.
    pub fn new(data: Dataset, settings: &Settings) -> Result<Self, Error> {
        let factors = data.labels.factors(settings)?;
        let kept = data.kept(factors.as_ref());
        let Dataset { mut features, labels, weights, .. } = data;
        let target = target_of(&labels);
        let (response, weights) = (Response::of(labels), weights.map(|weights| weights.values));
        let mut store = Store::new(&mut features, response, weights, kept.as_ref());
        if store.rows == 0 {
            return Err(Error::NoRows { target: target.name });
        }
        let outline = Outline::new(target, &mut store.runs, factors.as_ref(), &mut store.unit);
        if !(store.root().labels.weight() * store.unit).is_finite() {
            return Err(Error::WeightOverflow);
        }
        Ok(Self { features, store, outline })
    }

    /// Grows the tree. Only C4.5's own pruning is done, since that needs the rows.
    pub fn grow(self, settings: &Settings, progress: &Progress) -> Result<Model, Error> {
        let Self { features, mut store, outline } = self;
        let unit = store.unit;
        let mut root = store.root();
        root.count(Kernel::detect(), &mut Hands::All(&Crew::default()));
        let census = root.census();
        let tree = if settings.algorithm == Algorithm::C45 {
            drop(root);
            c45::build(store, &features, &census, settings, progress)
        } else {
            let weight = root.labels.weight();
            grow(&Counting::new(&features, settings, unit), root, weight, settings, progress)
        };
        if progress.is_cancelled() {
            return Err(Error::Cancelled);
        }
        Ok(outline.into_model(tree, &features, &census, settings))
    }
}

/// The target, with a class for each of the labels' codes.
pub(crate) fn target_of(labels: &Labels) -> Target {
    Target::new(labels.name(), labels.data_type(), labels.classes())
}

/// A column as a model describes it. If it is categorical, it has just the levels that the training rows hold.
pub(crate) fn feature_of(column: &Column, census: &Census) -> Feature {
    let levels = column.levels().and_then(|levels| match column.kind() {
        Kind::Ordered => None,
        Kind::Ordinal => Some(levels.clone()),
        Kind::Categorical => filter(levels, &BooleanArray::from(census.is_present.clone())).ok(),
    });
    Feature::new(column.name(), column.data_type(), column.kind(), levels, census.missing_share)
}

/// What is known of a model before its tree is grown.
pub(crate) struct Outline {
    pub target: Target,
    /// The code of each of the target's classes.
    classes: Vec<u32>,
}

impl Outline {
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
        census: &[Census],
        settings: &Settings,
    ) -> Model {
        renumber_classes(&mut tree, &self.classes);
        let features = used_features(&mut tree, columns, census);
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
fn used_features(tree: &mut Tree, columns: &[Column], census: &[Census]) -> Vec<Feature> {
    let used = tree.renumber_features(columns.iter().zip(census));
    let renumbered = |(_, census): &(_, &Census)| {
        census.is_present.contains(&false).then(|| positions(&census.is_present))
    };
    let levels: Vec<_> = used.iter().map(renumbered).collect();
    for split in tree.splits_mut() {
        let codes = match &mut split.test {
            Test::Subset(sides) => sides.as_mut_slice(),
            Test::Multiway(codes) => std::slice::from_mut(codes),
            Test::Threshold(_) | Test::IsKnown => &mut [],
        };
        if let Some(levels) = &levels[split.feature] {
            codes.iter_mut().flatten().for_each(|code| *code = levels[*code as usize]);
        }
    }

    used.into_iter().map(|(column, census)| feature_of(column, census)).collect()
}
