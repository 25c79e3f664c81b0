//! Options with every default filled in.

mod memory;
mod validate;

use arrowwood_model::{Algorithm, Criterion};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::options::{CategoricalSplit, ClassWeight, Options, Pruning};

pub use self::memory::MemoryLimit;
pub(crate) use self::memory::{NODE_BYTES, TreeBudget};

/// Above this many rows, `auto` tries one way of growing, and stops in small nodes that show only noise.
pub(crate) const LARGE_ROWS: usize = 1_000_000;
/// Sizes within this share of a minimum meet it, so that ten weights of 0.1 make 1.
const SIZE_TOLERANCE: f64 = 1e-12;
pub(crate) const DEFAULT_CONFIDENCE: f64 = 0.25;
/// The least weight in two of a C4.5 split's branches.
const C45_MIN_LEAF: f64 = 2.0;

/// What the builder is to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub algorithm: Algorithm,
    pub criterion: Criterion,
    pub categorical_split: CategoricalSplit,
    pub max_depth: usize,
    pub min_leaf: f64,
    pub min_split: f64,
    pub min_gain: f64,
    pub min_decrease: f64,
    pub max_leaves: Option<usize>,
    pub class_weight: Option<ClassWeight>,
    pub pruning: Pruning,
    pub confidence: f64,
    /// The selection-bias penalty: how many times the gain that a column would show by chance is taken off its
    /// gain. At 0, columns compete on raw gain.
    pub penalty_factor: f64,
    /// The weight of an effective row, which sets the scale of chance gains.
    pub row_weight: f64,
    /// Whether the penalty falls only on splits on levels, and only for the bias that they have beyond a
    /// threshold's. Such a split must then have some gain left.
    pub spares_thresholds: bool,
    /// A node with fewer rows than this is split only for a gain that is too much for chance.
    pub significant_below: usize,
    /// The memory that a tree may take. A cluster's workers grow only branches whose rows fit in theirs.
    #[serde(skip)]
    pub budget: TreeBudget,
}

impl Settings {
    pub fn new(
        options: &Options,
        target: &str,
        is_classes: bool,
        has_validation: bool,
    ) -> Result<Self, Error> {
        options.validate()?;
        let is_c45 = options.algorithm == Algorithm::C45;
        let (criterion, categorical_split) = match options.algorithm {
            Algorithm::Auto | Algorithm::Cart if is_classes => (Criterion::Gini, CategoricalSplit::Subset),
            Algorithm::Auto | Algorithm::Cart => (Criterion::SquaredError, CategoricalSplit::Subset),
            Algorithm::C45 => (Criterion::GainRatio, CategoricalSplit::Multiway),
            Algorithm::Id3 => (Criterion::Entropy, CategoricalSplit::Multiway),
            other => unreachable!("every algorithm has defaults, but not {other:?}"),
        };
        let criterion = options.criterion.unwrap_or(criterion);
        let pruning = options.pruning(has_validation)?.unwrap_or(if is_c45 {
            Pruning::Pessimistic
        } else {
            Pruning::None
        });

        if is_classes && criterion == Criterion::SquaredError {
            return Err(Error::NeedsNumbers {
                setting: format!("--criterion {criterion}"),
                target: target.to_owned(),
            });
        }
        let for_classes = [
            (is_c45 || options.algorithm == Algorithm::Id3)
                .then(|| format!("--algorithm {}", options.algorithm)),
            (criterion != Criterion::SquaredError).then(|| format!("--criterion {criterion}")),
            options.class_weight.as_ref().map(|_| "--class-weight".to_owned()),
            pruning.needs_classes().then(|| format!("--prune {pruning}")),
        ];
        if let Some(setting) = for_classes.into_iter().flatten().next().filter(|_| !is_classes) {
            return Err(Error::NeedsClasses { setting, target: target.to_owned() });
        }
        Ok(Self {
            algorithm: options.algorithm,
            criterion,
            categorical_split: options.categorical_split.unwrap_or(categorical_split),
            max_depth: options.max_depth.unwrap_or(usize::MAX),
            min_leaf: options.min_leaf.unwrap_or(if is_c45 { C45_MIN_LEAF } else { 0.0 }),
            min_split: options.min_split.unwrap_or(0.0),
            min_gain: options.min_gain.unwrap_or(0.0),
            min_decrease: options.min_decrease.unwrap_or(0.0),
            max_leaves: options.max_leaves,
            class_weight: options.class_weight.clone(),
            pruning,
            confidence: options.confidence.unwrap_or(DEFAULT_CONFIDENCE),
            penalty_factor: 0.0,
            row_weight: 1.0,
            spares_thresholds: false,
            significant_below: 0,
            budget: TreeBudget::default(),
        })
    }
}

impl Pruning {
    pub(crate) fn needs_classes(self) -> bool {
        matches!(self, Self::Pessimistic | Self::EntropyLoss)
    }
}

/// A minimum size, for comparing with weights that are multiples of `unit`.
pub(crate) fn in_units(size: f64, unit: f64) -> f64 {
    size / unit * (1.0 - SIZE_TOLERANCE)
}
