//! A model as its file holds it. Reading one checks everything that prediction and the exports assume.

use std::cmp::Ordering;

use arrow::datatypes::{DataType, Field};
use arrowwood_table::{Kind, Value, array_of, value_type};
use serde::{Deserialize, Serialize};

use super::forest::StoredForest;
use super::scalar::{Number, Scalar};
use super::tree::StoredTree;
use crate::criterion::{Algorithm, Criterion};
use crate::model::{Feature, Model, Target, Tuning};

/// Longer than any flat type's name. Arrow parses nested types by recursion, which this bounds.
const MAX_TYPE_NAME_BYTES: usize = 200;

/// The rule that a stored model breaks.
pub(super) type Flaw = &'static str;

pub(super) fn require(holds: bool, flaw: Flaw) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(flaw) }
}

/// The one item of a list that a plain model holds just one of.
pub(super) fn only<T>(items: Vec<T>) -> Result<T, Flaw> {
    let [item] = items.try_into().map_err(|_| "a model without a forest has one target and one tree")?;
    Ok(item)
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StoredModel<'a> {
    algorithm: Algorithm,
    criterion: Criterion,
    targets: Vec<StoredTarget>,
    features: Vec<StoredFeature>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    trees: Vec<StoredTree>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub(super) forest: Option<StoredForest<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shrinkage: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tuning: Option<Tuning>,
    #[serde(skip_serializing_if = "Option::is_none")]
    row_weight: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    importances: Option<Vec<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    matrix_width: Option<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredTarget {
    name: String,
    r#type: String,
    classes: Vec<Scalar>,
    class_weights: Vec<Number>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    derived: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredFeature {
    name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    path: Vec<String>,
    r#type: String,
    #[serde(with = "StoredKind")]
    kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    levels: Option<Vec<Scalar>>,
    missing_share: Number,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Kind", rename_all = "snake_case")]
enum StoredKind {
    Categorical,
    Ordered,
    Ordinal,
}

impl StoredModel<'_> {
    pub(super) fn new(model: &Model) -> Self {
        Self {
            algorithm: model.algorithm,
            criterion: model.criterion,
            targets: model.targets().iter().map(StoredTarget::new).collect(),
            features: model.features.iter().map(StoredFeature::new).collect(),
            trees: model
                .is_plain()
                .then(|| StoredTree::new(&model.tree, &model.features))
                .into_iter()
                .collect(),
            forest: model.forest.as_ref().map(|forest| StoredForest::new(forest, &model.features)),
            shrinkage: Some(model.shrinkage).filter(|&shrinkage| shrinkage > 0.0),
            tuning: model.tuning.clone(),
            row_weight: model.row_weight,
            importances: model.importances.clone(),
            matrix_width: model.matrix_width,
        }
    }

    /// Checks everything that the rest of the code assumes of a model.
    pub(super) fn into_model(self) -> Result<Model, Flaw> {
        let targets: Vec<_> =
            self.targets.into_iter().map(StoredTarget::into_target).collect::<Result<_, _>>()?;
        let suits = |target: &Target| target.is_classes() != (self.criterion == Criterion::SquaredError);
        require(!targets.is_empty() && targets.iter().all(suits), "the criterion doesn't suit the target")?;
        let features: Vec<_> =
            self.features.into_iter().map(StoredFeature::into_feature).collect::<Result<_, _>>()?;
        let Self { algorithm, criterion, tuning, row_weight, importances, matrix_width, .. } = self;
        require(row_weight.is_none_or(|weight| weight > 0.0), "the weight of a row is not positive")?;
        let are_shares = |shares: &Vec<f64>| {
            shares.len() == features.len() && shares.iter().all(|share| (0.0..=1.0).contains(share))
        };
        require(importances.as_ref().is_none_or(are_shares), "importances don't match the features")?;
        if let Some(forest) = self.forest {
            require(
                self.trees.is_empty() && self.shrinkage.is_none(),
                "a forest has the fields of a single tree",
            )?;
            let forest = forest.into_forest(targets, &features)?;
            return Ok(Model {
                tuning,
                row_weight,
                importances,
                matrix_width,
                ..Model::of_forest(algorithm, criterion, features, forest)
            });
        }
        let target = only(targets)?;
        let tree = only(self.trees)?.into_tree(&target, &features)?;
        let shrinkage = self.shrinkage.unwrap_or(0.0);
        require(shrinkage >= 0.0, "the shrinkage is negative")?;
        Ok(Model {
            tuning,
            row_weight,
            importances,
            matrix_width,
            ..Model::of_tree(algorithm, criterion, target, features, tree)
        }
        .shrunk(shrinkage))
    }
}

impl StoredTarget {
    fn new(target: &Target) -> Self {
        Self {
            name: target.name.clone(),
            r#type: target.data_type.to_string(),
            classes: target
                .classes
                .iter()
                .map(|class| Scalar::new(class.clone(), &target.data_type))
                .collect(),
            class_weights: target.class_weights.iter().copied().map(Number).collect(),
            derived: target.is_derived,
        }
    }

    fn into_target(self) -> Result<Target, Flaw> {
        let (data_type, _) = parse_type(&self.r#type)?;
        let classes = parse_values(self.classes, &data_type)?;
        require(ascends(&classes), "the classes are out of order")?;
        array_of(&classes, &data_type).map_err(|_| "a class doesn't fit its type")?;
        let class_weights: Vec<_> = self.class_weights.iter().map(|weight| weight.0).collect();
        require([0, classes.len()].contains(&class_weights.len()), "class weights don't match the classes")?;
        require(class_weights.iter().all(|&weight| weight >= 0.0), "a class weight is negative")?;
        require(!self.derived || data_type == DataType::Boolean, "a derived target is not boolean")?;
        Ok(Target { name: self.name, data_type, classes, class_weights, is_derived: self.derived })
    }
}

impl StoredFeature {
    fn new(feature: &Feature) -> Self {
        let levels = feature.levels.as_ref().map(|levels| {
            let values = (0..levels.len()).filter_map(|level| Value::at(levels, level));
            values.map(|value| Scalar::new(value, &feature.data_type)).collect()
        });
        Self {
            name: feature.name.clone(),
            path: feature.path.clone(),
            r#type: feature.data_type.to_string(),
            kind: feature.kind,
            levels,
            missing_share: Number(feature.missing_share),
        }
    }

    fn into_feature(self) -> Result<Feature, Flaw> {
        let Self { name, path, kind, missing_share: Number(missing_share), .. } = self;
        require(path.is_empty() || path.join(".") == name, "a feature's path is not its name")?;
        let (data_type, natural_kind) = parse_type(&self.r#type)?;
        require(kind != Kind::Ordered || natural_kind == Kind::Ordered, "a feature's type has no order")?;
        require(self.levels.is_none() == (kind == Kind::Ordered), "a feature's levels don't suit its kind")?;
        require((0.0..=1.0).contains(&missing_share), "a missing share is not between 0 and 1")?;
        let levels = self.levels.map(|levels| {
            let values = parse_values(levels, &data_type)?;
            require(kind == Kind::Ordinal || ascends(&values), "a feature's levels are out of order")?;
            array_of(&values, &data_type).map_err(|_| "a level doesn't fit its type")
        });
        Ok(Feature { name, path, levels: levels.transpose()?, data_type, kind, missing_share })
    }
}

/// A supported type, and the kind of column that it makes by default.
fn parse_type(name: &str) -> Result<(DataType, Kind), Flaw> {
    let parsed = (name.len() <= MAX_TYPE_NAME_BYTES).then(|| name.parse::<DataType>().ok()).flatten();
    let plain = parsed.filter(|data_type| data_type == value_type(data_type) && !data_type.is_null());
    plain
        .and_then(|data_type| Some((data_type.clone(), Kind::of(&Field::new("", data_type, true))?)))
        .ok_or("a column's type is not supported")
}

pub(super) fn parse_values(scalars: Vec<Scalar>, data_type: &DataType) -> Result<Vec<Value>, Flaw> {
    scalars
        .into_iter()
        .map(|scalar| scalar.into_value(data_type).ok_or("a value is not of its type"))
        .collect()
}

pub(super) fn ascends(values: &[Value]) -> bool {
    values.is_sorted_by(|a, b| a.compare(b) == Some(Ordering::Less))
}
