//! Options with every default filled in.

use crate::{Algorithm, CategoricalSplit, Criterion, Error, Options};

/// What the builder is to do.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub criterion: Criterion,
    pub categorical_split: CategoricalSplit,
    pub max_depth: usize,
    pub min_leaf: f64,
    pub min_split: f64,
    pub min_gain: f64,
    pub max_leaves: Option<usize>,
}

impl Settings {
    pub fn new(options: &Options, target: &str, is_classes: bool) -> Result<Self, Error> {
        options.validate()?;
        let (criterion, categorical_split) = match options.algorithm {
            Algorithm::Cart if is_classes => (Criterion::Gini, CategoricalSplit::Subset),
            Algorithm::Cart => (Criterion::SquaredError, CategoricalSplit::Subset),
            Algorithm::Id3 => (Criterion::Entropy, CategoricalSplit::Multiway),
        };
        let criterion = options.criterion.unwrap_or(criterion);
        if is_classes == (criterion == Criterion::SquaredError) {
            let target = target.to_owned();
            let setting = match options.criterion {
                Some(criterion) => format!("--criterion {criterion}"),
                None => format!("--algorithm {}", options.algorithm),
            };
            return Err(match is_classes {
                true => Error::NeedsNumbers { setting, target },
                false => Error::NeedsClasses { setting, target },
            });
        }
        if options.class_weight.is_some() && !is_classes {
            return Err(Error::NeedsClasses {
                setting: "--class-weight".to_owned(),
                target: target.to_owned(),
            });
        }
        Ok(Self {
            criterion,
            categorical_split: options.categorical_split.unwrap_or(categorical_split),
            max_depth: options.max_depth.unwrap_or(usize::MAX),
            min_leaf: options.min_leaf.unwrap_or(0.0),
            min_split: options.min_split.unwrap_or(0.0),
            min_gain: options.min_gain.unwrap_or(0.0),
            max_leaves: options.max_leaves,
        })
    }
}
