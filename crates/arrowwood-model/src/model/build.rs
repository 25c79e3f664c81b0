//! How training makes and changes a model. None of it is documented API: to everyone else a model is immutable.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use arrowwood_table::{Kind, Value};

use super::{CurvePoint, Feature, Forest, Missing, Model, Split, Target, Test, Tree, Tuning, Validation};
use crate::criterion::{Algorithm, Criterion};

#[doc(hidden)]
impl Model {
    /// A model of one tree for one target, neither shrunk nor tuned.
    pub fn of_tree(
        algorithm: Algorithm,
        criterion: Criterion,
        target: Target,
        features: Vec<Feature>,
        tree: Tree,
    ) -> Self {
        Self {
            algorithm,
            criterion,
            target,
            features,
            tree,
            shrinkage: 0.0,
            tuning: None,
            row_weight: None,
            matrix_width: None,
            importances: None,
            forest: None,
        }
    }

    /// A model of a forest's trees. One tree for one target gives a [plain](Self::is_plain) model.
    pub fn of_forest(
        algorithm: Algorithm,
        criterion: Criterion,
        features: Vec<Feature>,
        forest: Forest,
    ) -> Self {
        let (target, tree) = (forest.targets[0].clone(), forest.unpack(&forest.trees[0], 0));
        let forest = (forest.trees.len() > 1 || forest.targets.len() > 1).then(|| Arc::new(forest));
        Self { forest, ..Self::of_tree(algorithm, criterion, target, features, tree) }
    }

    /// Every tree and target, unless the model is plain.
    pub fn forest(&self) -> Option<&Forest> {
        self.forest.as_deref()
    }

    /// As [`Self::forest`], for changes that leave the trees and targets as they are.
    pub fn forest_mut(&mut self) -> Option<&mut Forest> {
        self.forest.as_mut().map(Arc::make_mut)
    }

    /// Replaces the tree by one pruned from it, and forgets the features that it no longer tests.
    pub fn pruned(mut self, prune: impl FnOnce(Tree) -> Tree) -> Self {
        self.tree = prune(self.tree);
        self.features = self.tree.renumber_features(self.features.into_iter());
        Self { importances: None, ..self }
    }

    /// As [`Self::pruned`], for a model that is not plain. It forgets the tuning too.
    pub fn pruned_forest(self, prune: impl FnOnce(&mut Forest, &[Feature])) -> Self {
        let Some(mut forest) = self.forest.map(Arc::unwrap_or_clone) else {
            return Self { forest: None, ..self };
        };
        prune(&mut forest, &self.features);
        let features = forest.renumber_features(self.features.into_iter());
        Self {
            row_weight: self.row_weight,
            matrix_width: self.matrix_width,
            ..Self::of_forest(self.algorithm, self.criterion, features, forest)
        }
    }

    /// Records the shrinkage to validate with. Predictions change only once [`Self::shrunk`] applies it.
    #[must_use]
    pub fn with_planned_shrinkage(self, shrinkage: f64) -> Self {
        Self { shrinkage, ..self }
    }

    /// Records what validation chose.
    #[must_use]
    pub fn with_tuning(self, tuning: Option<Tuning>) -> Self {
        Self { tuning, ..self }
    }

    /// Records the [weight of an effective row](Self::row_weight).
    #[must_use]
    pub fn with_row_weight(self, row_weight: Option<f64>) -> Self {
        Self { row_weight, ..self }
    }

    /// Records each feature's importance on validation or out-of-bag rows, unless all are zero.
    #[must_use]
    pub fn with_importances(self, shares: &[f64]) -> Self {
        let is_shown = shares.len() == self.features.len() && shares.iter().any(|&share| share > 0.0);
        Self { importances: is_shown.then(|| shares.to_vec()), ..self }
    }
}

#[doc(hidden)]
impl Target {
    /// A column of the table itself, with no class weights.
    pub fn new(name: &str, data_type: &DataType, classes: Vec<Value>) -> Self {
        Self {
            name: name.to_owned(),
            data_type: data_type.clone(),
            classes,
            class_weights: Vec::new(),
            is_derived: false,
        }
    }
}

#[doc(hidden)]
impl Feature {
    /// A column that is not a struct's field.
    pub fn new(
        name: &str,
        data_type: &DataType,
        kind: Kind,
        levels: Option<ArrayRef>,
        missing_share: f64,
    ) -> Self {
        Self {
            name: name.to_owned(),
            path: Vec::new(),
            data_type: data_type.clone(),
            kind,
            levels,
            missing_share,
        }
    }
}

#[doc(hidden)]
impl Split {
    /// A split whose children are yet to be attached.
    #[inline]
    pub fn new(feature: usize, test: Test, missing: Missing) -> Self {
        Self { feature, test, missing, children: 0..0 }
    }
}

#[doc(hidden)]
impl Tuning {
    /// The two losses, with no α, accuracy, weights or curve.
    pub fn new(validation: Validation, loss: f64, baseline_loss: f64) -> Self {
        Self {
            validation,
            alpha: 0.0,
            loss,
            baseline_loss,
            accuracy: None,
            baseline_accuracy: None,
            weighted: false,
            curve: Vec::new(),
        }
    }
}

#[doc(hidden)]
impl CurvePoint {
    /// The `loss` of a tree with so many `leaves`.
    pub fn new(leaves: usize, loss: f64) -> Self {
        Self { leaves, loss }
    }
}
