//! The `auto` algorithm: CART with a penalty for selection bias, and with everything else chosen by validation.
//!
//! 1. Cap outliers, and drop row numbers.
//! 2. Grow and validate trees on folds. If their first splits are not significant, try settings whose first split
//!    is.
//! 3. Unless the table is large, try in turn: leaving out the columns that seem useless, entropy, and a lower
//!    penalty. Each is kept if validation favours it.
//! 4. Grow the tree on all the rows, and prune it to the size that the validated trees suggest.

use arrowwood_model::{Criterion, Model};
use arrowwood_table::{Progress, first_few};

use super::strength::Strength;
use super::{Loss, Significance, Sizing, ValidatedTree, Validator, cap_outliers, screen};
use crate::data::TrainingSet;
use crate::error::Error;
use crate::evidence::{CountLevels, Evidence};
use crate::settings::{LARGE_ROWS, Settings};

/// The multiple of its chance gain that a split forfeits: once because that part of the gain is not real,
/// once because following noise costs as much again on new rows, and a little for being the best of many.
const PENALTY_FACTOR: f64 = 2.4;
/// The penalty factor that suits a table with no noise, where every gain is real.
const LOW_PENALTY_FACTOR: f64 = 0.8;
/// The shrinkages to try, in effective rows.
const SHRINKAGES: [f64; 15] =
    [0.0, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0, 512.0, 1024.0, 2048.0];
/// The riskier of two choices must have a loss lower by this share.
const MARGIN: f64 = 0.02;
/// In a smaller table, columns that do matter often fail the test of a column alone, so only those with
/// more than a few levels must pass it.
const SCREENED_ROWS: f64 = 5_000.0;
const FEW_LEVELS: usize = 32;
/// Up to this many rows, the low penalty is tried too. In a larger table, the usual one holds back little.
const SMALL_ROWS: usize = 20_000;

/// In a large table, a node is small if it has less than one row in this many.
const SMALL_NODE: usize = 256;
/// The Gini impurity below which all classes but one are rare. Gini would rather wall off one of their rows than
/// halve their rate, so a large table, for which only one criterion is tried, then takes entropy.
const RARE_CLASSES: f64 = 0.1;
/// The least leaves, in effective rows and as a share of the table, that keep a long tail from winning a split.
const LEAST_ROWS: f64 = 20.0;
const LEAST_SHARE: f64 = 0.02;
/// The columns to name in a note.
const NAMED_COLUMNS: usize = 8;

/// Settings for growing, the trees that were validated with them, and the best shrinkage for those.
pub(crate) struct Plan {
    pub settings: Settings,
    pub shrinkage: f64,
    validated_trees: Vec<ValidatedTree>,
    loss: f64,
}

/// Tries ways of growing a tree on one table.
pub(crate) struct Auto<'a> {
    validator: &'a Validator<'a>,
    evidence: &'a Evidence,
    progress: &'a Progress,
    significance: Significance,
    /// The validation weight that is worth one independent row.
    validated_weight: f64,
    /// The order of splits, once a validated tree has shown their scale.
    strength: Option<Strength>,
    pub notes: Vec<String>,
}

impl<'a> Auto<'a> {
    /// For a table of so many `features`.
    pub fn new(
        validator: &'a Validator<'a>,
        evidence: &'a Evidence,
        features: usize,
        progress: &'a Progress,
    ) -> Result<Self, Error> {
        let significance = Significance { row_weight: evidence.row_weight(true), features };
        let validated_weight = validator.row_weight(evidence, progress)?;
        Ok(Self {
            validator,
            evidence,
            progress,
            significance,
            validated_weight,
            strength: None,
            notes: Vec::new(),
        })
    }

    /// Finds the best way of growing. It caps any outliers in `data`, and drops the columns that it does without.
    pub fn plan(
        &mut self,
        data: &mut TrainingSet,
        settings: &Settings,
        criterion_is_free: bool,
    ) -> Result<Plan, Error> {
        self.notes.extend(cap_outliers(data, self.significance, settings, self.progress)?);
        let (rows, criterion_is_free) =
            (self.evidence.rows, criterion_is_free && data.data.labels.is_classes());
        let is_large = rows > LARGE_ROWS;
        let mut settings = Settings {
            penalty_factor: PENALTY_FACTOR,
            row_weight: self.significance.row_weight.usual,
            ..settings.clone()
        };
        if is_large {
            settings.significant_below = rows / SMALL_NODE;
            if criterion_is_free && self.evidence.gini() < RARE_CLASSES {
                settings.criterion = Criterion::Entropy;
            }
        }
        let is_suspect = self.screen(data, &settings)?;
        let mut best = self.try_out(data, settings)?;
        let mut proven: Vec<_> = best
            .validated_trees
            .iter()
            .filter_map(|validated| self.significant_root(&validated.model))
            .collect();
        let mut is_settled = false;
        if proven.len() < best.validated_trees.len()
            && let Some((settings, root)) =
                self.find_significant_root(data, &best.settings, criterion_is_free)?
        {
            proven.push(root);
            let plan = self.try_out(data, settings)?;
            is_settled = plan.loss * (1.0 - MARGIN) <= best.loss;
            best = if is_settled { plan } else { best };
        }
        if is_large {
            return Ok(best);
        }

        if is_suspect.contains(&true) {
            proven.extend(
                screen::proven(&best.validated_trees, self.validated_weight).into_iter().map(str::to_owned),
            );
            let suspects = data.features().iter().zip(is_suspect);
            let is_useless: Vec<bool> = suspects
                .map(|(column, is_suspect)| is_suspect && !proven.iter().any(|name| name == column.name()))
                .collect();
            let mut fewer = data.clone();
            if let Some(names) = leave_out(&mut fewer, &is_useless) {
                let plan = self.try_out(&fewer, best.settings.clone())?;
                if plan.loss * (1.0 - MARGIN) <= best.loss {
                    self.notes.push(format!("left out {names}: no more telling than chance"));
                    (*data, best) = (fewer, plan);
                }
            }
        }
        if criterion_is_free && !is_settled {
            let plan =
                self.try_out(data, Settings { criterion: Criterion::Entropy, ..best.settings.clone() })?;
            best = if plan.loss < best.loss { plan } else { best };
        }
        if rows <= SMALL_ROWS && !is_settled {
            let plan =
                self.try_out(data, Settings { penalty_factor: LOW_PENALTY_FACTOR, ..best.settings.clone() })?;
            best = if plan.loss < best.loss * (1.0 - MARGIN) { plan } else { best };
        }
        Ok(best)
    }

    /// Prunes the tree that was grown to a plan.
    pub fn size(&self, plan: &Plan, model: Model) -> Model {
        let Some(strength) = self.strength else { return model };
        let path = |model: &Model| strength.path(model.tree(), plan.settings.penalty_factor);
        let own = path(&model);
        let significant = strength.significant_alpha(&own);
        let sizing = Sizing::new(
            &plan.validated_trees,
            strength.unit,
            |model| path(model).strengths,
            Some(significant),
        );
        let curve = sizing.curve(plan.shrinkage, Loss::Squared);
        let chosen = sizing.by_paired_differences(&curve, plan.shrinkage, significant, self.validated_weight);
        sizing.apply(
            model,
            (&own, |alpha| strength.price(alpha)),
            (&curve, chosen),
            self.validator.describe(),
        )
    }

    /// The feature that a model tests first, if that split is significant.
    fn significant_root(&self, model: &Model) -> Option<String> {
        let split =
            model.tree().nodes()[0].split.as_ref().filter(|_| self.significance.of_node(model.tree(), 0))?;
        Some(model.features()[split.feature].name.clone())
    }

    /// Settings whose first split on all the rows is significant, and its feature. The usual ones can miss a
    /// weak signal: their penalty favours columns of few values, and squared loss favours tiny leaves.
    fn find_significant_root(
        &self,
        data: &TrainingSet,
        usual: &Settings,
        criterion_is_free: bool,
    ) -> Result<Option<(Settings, String)>, Error> {
        let criterion = if criterion_is_free { Criterion::Entropy } else { usual.criterion };
        let bold = Settings { penalty_factor: LOW_PENALTY_FACTOR, criterion, ..usual.clone() };
        let least_rows = if data.data.labels.is_classes() { 0.0 } else { LEAST_ROWS };
        for min_leaf in [least_rows * usual.row_weight, LEAST_SHARE * self.evidence.weight()] {
            let settings = Settings { min_leaf: min_leaf.max(usual.min_leaf), ..bold.clone() };
            let stump = Settings { max_depth: usual.max_depth.min(1), ..settings.clone() };
            if let Some(root) = self.significant_root(&data.clone().grow(&stump, self.progress)?) {
                return Ok(Some((settings, root)));
            }
        }
        Ok(None)
    }

    /// Drops any row numbers, and says which of the other columns seem useless on their own.
    fn screen(&mut self, data: &mut TrainingSet, settings: &Settings) -> Result<Vec<bool>, Error> {
        self.progress.begin("screening", 0);
        let (rows, mut is_row_number) = (self.evidence.rows, self.evidence.is_row_number.clone());
        if rows > LARGE_ROWS && !is_row_number.contains(&true) {
            return Ok(Vec::new());
        }
        let is_informative = screen::informative(data, self.evidence, settings, self.progress)?;
        screen::spare_if_alone(&mut is_row_number, &is_informative);
        let is_tested: Vec<bool> = if self.evidence.distinct_rows() >= SCREENED_ROWS {
            vec![true; is_informative.len()]
        } else {
            CountLevels::levels(data, self.progress)?.into_iter().map(|levels| levels > FEW_LEVELS).collect()
        };
        let others = (0..is_tested.len()).filter(|&feature| !is_row_number[feature]);
        let is_suspect = others.map(|feature| is_tested[feature] && !is_informative[feature]).collect();
        if let Some(names) = leave_out(data, &is_row_number) {
            self.notes.push(format!(
                "left out {names}: a row number means nothing for new rows (--algorithm cart would use it)"
            ));
        }
        Ok(is_suspect)
    }

    /// Validates trees grown with some settings, and finds their least loss at any size and shrinkage.
    fn try_out(&mut self, data: &TrainingSet, settings: Settings) -> Result<Plan, Error> {
        // The best way so far is held beside this one.
        let budget = settings.budget.for_one_of(2.0);
        let validated_trees =
            self.validator.validated_trees(data, &Settings { budget, ..settings.clone() }, self.progress)?;
        let Some(first) = validated_trees.first() else {
            return Ok(Plan { settings, validated_trees, shrinkage: 0.0, loss: 0.0 });
        };
        let strength =
            *self.strength.get_or_insert_with(|| Strength::new(first.model.tree(), self.significance));
        let strengths = |model: &Model| strength.path(model.tree(), settings.penalty_factor).strengths;
        let shrinkages = SHRINKAGES.map(|rows| rows * settings.row_weight);
        let curves =
            Sizing::new(&validated_trees, strength.unit, strengths, None).curves(shrinkages, Loss::Squared);
        let losses = curves.into_iter().flat_map(|losses| losses.into_iter().zip(shrinkages));
        let (loss, shrinkage) =
            losses.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1))).unwrap_or_default();
        Ok(Plan { settings, validated_trees, shrinkage, loss })
    }
}

/// Drops some features, and names them if there are any.
pub(crate) fn leave_out(data: &mut TrainingSet, is_dropped: &[bool]) -> Option<String> {
    let mut is_dropped = is_dropped.iter();
    let dropped: Vec<_> = data.data.features.extract_if(.., |_| is_dropped.next() == Some(&true)).collect();
    let names = first_few(dropped.iter().map(|column| format!("{:?}", column.name())), NAMED_COLUMNS);
    (!names.is_empty()).then(|| names.join(", "))
}
