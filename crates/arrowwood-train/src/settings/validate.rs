//! Refuses options that are out of range or at odds with each other, before any table is read.

use arrowwood_model::{Algorithm, Criterion};

use crate::error::Error;
use crate::options::{Bootstrap, CategoricalSplit, ClassWeight, ForestMode, MaxFeatures, Options, Pruning};

/// The most trees in a forest.
const MAX_TREES: usize = 1_000_000;

impl Options {
    /// Refuses values that no table could satisfy, so that it can be done before reading one.
    pub fn validate(&self) -> Result<(), Error> {
        let given = match &self.class_weight {
            Some(ClassWeight::Given(weights)) => weights.as_slice(),
            _ => &[],
        };
        let sizes = [
            ("min-leaf", self.min_leaf),
            ("min-split", self.min_split),
            ("min-gain", self.min_gain),
            ("min-decrease", self.min_decrease),
            ("alpha", self.alpha),
        ];
        for (option, value) in sizes.into_iter().chain(given.iter().map(|&(_, x)| ("class-weight", Some(x))))
        {
            if let Some(value) = value.filter(|value| !(value.is_finite() && *value >= 0.0)) {
                return Err(Error::OutOfRange { option, value, expected: "a finite number, 0 or more" });
            }
        }
        if let Some(value) = self.confidence.filter(|confidence| !(*confidence > 0.0 && *confidence < 1.0)) {
            return Err(Error::OutOfRange { option: "confidence", value, expected: "between 0 and 1" });
        }
        self.validate_forest_mode(1, false)?;
        self.pruning(false)?;
        if self.max_leaves == Some(0) {
            return Err(Error::OutOfRange { option: "max-leaves", value: 0.0, expected: "1 or more" });
        }
        Ok(())
    }

    /// Refuses the options that don't go with a forest or with so many targets, before a table is read.
    pub fn validate_forest_mode(&self, targets: usize, has_validation: bool) -> Result<(), Error> {
        let is_share = |share: f64| share > 0.0 && share <= 1.0;
        let out_of_range = |option, value, expected| Err(Error::OutOfRange { option, value, expected });
        match (self.trees, self.max_features, self.bootstrap) {
            (Some(trees), ..) if !(1..=MAX_TREES).contains(&trees) => {
                return out_of_range("trees", trees as f64, "from 1 to 1,000,000");
            }
            (_, Some(MaxFeatures::Count(0)), _) => return out_of_range("max-features", 0.0, "1 or more"),
            (_, Some(MaxFeatures::Share(share)), _) if !is_share(share) => {
                return out_of_range("max-features", share, "a whole number, or a share above 0 and up to 1");
            }
            (.., Some(Bootstrap::Share(share))) if !is_share(share) => {
                return out_of_range("bootstrap", share, "above 0 and up to 1");
            }
            _ => {}
        }

        let Some(forest_mode) = self.forest_mode(targets) else { return Ok(()) };
        if self.algorithm == Algorithm::Auto && forest_mode != ForestMode::Forest {
            return Err(Error::NeedsCartOrForest { forest_mode });
        }
        let is_priced =
            |pruning| pruning == Pruning::None || pruning == Pruning::CostComplexity && self.alpha.is_some();
        let unsuited = [
            matches!(self.algorithm, Algorithm::C45 | Algorithm::Id3)
                .then(|| format!("--algorithm {}", self.algorithm)),
            (self.criterion == Some(Criterion::GainRatio)).then(|| "--criterion gain-ratio".to_owned()),
            (self.categorical_split == Some(CategoricalSplit::Multiway))
                .then(|| "--categorical-split multiway".to_owned()),
            self.prune.filter(|&pruning| !is_priced(pruning)).map(|pruning| match pruning {
                Pruning::CostComplexity => format!("--prune {pruning} without --alpha"),
                _ => format!("--prune {pruning}"),
            }),
            self.confidence.map(|_| "--confidence".to_owned()),
            has_validation.then(|| "--validation".to_owned()),
        ];
        match unsuited.into_iter().flatten().next() {
            Some(setting) => Err(Error::Unsuited { setting, forest_mode }),
            None if targets > 1 && self.class_weight.is_some() => Err(Error::Unsuited {
                setting: "--class-weight".to_owned(),
                forest_mode: ForestMode::SeveralTargets,
            }),
            None => Ok(()),
        }
    }

    /// The pruning that is asked for or implied, given whether there are validation rows.
    pub(crate) fn pruning(&self, has_validation: bool) -> Result<Option<Pruning>, Error> {
        use Pruning::{CostComplexity, EntropyLoss, Pessimistic, ReducedError};
        let is_auto = self.algorithm == Algorithm::Auto;
        let settings: [(_, _, &[Pruning]); 3] = [
            ("alpha", self.alpha.is_some(), &[CostComplexity, EntropyLoss]),
            ("confidence", self.confidence.is_some(), &[Pessimistic]),
            (
                "validation",
                has_validation && !is_auto,
                if self.alpha.is_some() { &[] } else { &[ReducedError, CostComplexity, EntropyLoss] },
            ),
        ];
        let mut pruning = self.prune;
        for (option, _, methods) in settings.into_iter().filter(|setting| setting.1) {
            pruning = pruning.or(methods.first().copied());
            if let Some(pruning) = pruning.filter(|pruning| !methods.contains(pruning)) {
                return Err(Error::Unused { option, pruning });
            }
        }
        Ok(pruning)
    }
}
