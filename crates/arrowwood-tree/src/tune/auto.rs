//! The `auto` algorithm: CART, corrected for chance, with everything else chosen by validation.

use arrowwood_table::{Progress, first_few};

use super::{Loss, Sizing, Trial, Validator, Variety, row_numbers, screen};
use crate::impurity::Impurity;
use crate::prune::Path;
use crate::search::chance::{Chance, freedom};
use crate::settings::Settings;
use crate::{CategoricalSplit, Criterion, Error, Model, Node, Outcome, Test, TrainingSet};

/// The multiple of its chance gain that a split forfeits: once because that part of the gain is not real,
/// once because following noise costs as much again on new rows, and a little for being the best of many.
const CAUTION: f64 = 2.4;
/// The caution that suits a table with no noise, where every gain is real.
const BOLDNESS: f64 = 0.8;
/// The shrinkages to try, in rows.
const SHRINKAGES: [f64; 15] =
    [0.0, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0, 512.0, 1024.0, 2048.0];
/// The riskier of two choices must have a loss lower by this share.
const MARGIN: f64 = 0.02;
/// In a smaller table, columns that do matter often fail the test of a column alone, so only those with
/// more than a few levels must pass it.
const SCREENED_ROWS: usize = 5_000;
const FEW_LEVELS: usize = 32;
/// Up to this many rows, bolder splits are tried too. In a larger table, caution holds back little.
const SMALL_ROWS: usize = 20_000;
/// Above this many rows, one way of growing is tried, and it stops in small nodes that show only noise.
const LARGE_ROWS: usize = 1_000_000;
/// In a large table, a node is small if it has less than one row in this many.
const SMALL_NODE: usize = 256;
/// The columns to name in a note.
const NAMED_COLUMNS: usize = 8;

/// A way of growing, its trials, and the best shrinkage for it.
pub(crate) struct Plan {
    pub settings: Settings,
    pub shrinkage: f64,
    trials: Vec<Trial>,
    loss: f64,
}

/// Tries ways of growing a tree on one table.
pub(crate) struct Auto<'a> {
    validator: &'a Validator<'a>,
    progress: &'a Progress,
    rows: usize,
    /// The weight of an average row, and the unit of a numeric target, once a trial has shown them.
    scale: Option<(f64, f64)>,
    pub notes: Vec<String>,
}

impl<'a> Auto<'a> {
    pub fn new(validator: &'a Validator<'a>, rows: usize, progress: &'a Progress) -> Self {
        Self { validator, progress, rows, scale: None, notes: Vec::new() }
    }

    /// Finds the best way of growing, and drops from `data` the columns that it does without.
    pub fn plan(
        &mut self,
        data: &mut TrainingSet,
        settings: &Settings,
        criterion_is_free: bool,
    ) -> Result<Plan, Error> {
        let is_large = self.rows > LARGE_ROWS;
        let significant_below = if is_large { self.rows / SMALL_NODE } else { 0 };
        let settings = Settings { caution: CAUTION, significant_below, ..settings.clone() };
        let is_suspect = self.screen(data, &settings)?;
        let mut best = self.try_out(data, settings)?;
        if is_large {
            return Ok(best);
        }

        if is_suspect.contains(&true) {
            let proven = screen::proven(&best.trials, self.row_weight());
            let suspects = data.features().iter().zip(is_suspect);
            let is_useless: Vec<bool> =
                suspects.map(|(column, is_suspect)| is_suspect && !proven.contains(column.name())).collect();
            drop(proven);
            let mut fewer = data.clone();
            if let Some(names) = leave_out(&mut fewer, &is_useless) {
                let plan = self.try_out(&fewer, best.settings.clone())?;
                if plan.loss * (1.0 - MARGIN) <= best.loss {
                    self.notes.push(format!("left out {names}: no more telling than chance"));
                    (*data, best) = (fewer, plan);
                }
            }
        }
        if criterion_is_free && best.settings.criterion == Criterion::Gini {
            let plan =
                self.try_out(data, Settings { criterion: Criterion::Entropy, ..best.settings.clone() })?;
            best = if plan.loss < best.loss { plan } else { best };
        }
        if self.rows <= SMALL_ROWS {
            let plan = self.try_out(data, Settings { caution: BOLDNESS, ..best.settings.clone() })?;
            best = if plan.loss < best.loss * (1.0 - MARGIN) { plan } else { best };
        }
        Ok(best)
    }

    /// Prunes the tree that was grown to a plan.
    pub fn size(&self, plan: &Plan, model: Model) -> Model {
        let path = |model: &Model| net_path(model, plan.settings.caution * self.row_weight());
        let sizing = Sizing::new(&plan.trials, model.tree.unit(), path);
        let (path, curve) = (path(&model), sizing.curve(plan.shrinkage, Loss::Squared));
        sizing.apply(model, &path, &curve, self.validator.describe())
    }

    /// Drops any row numbers, and says which of the other columns seem useless on their own.
    fn screen(&mut self, data: &mut TrainingSet, settings: &Settings) -> Result<Vec<bool>, Error> {
        self.progress.begin("screening", 0);
        let mut is_row_number = row_numbers(data, self.progress)?;
        if self.rows > LARGE_ROWS && !is_row_number.contains(&true) {
            return Ok(Vec::new());
        }
        let is_informative = screen::informative(data, self.rows, settings, self.progress)?;
        screen::spare_if_alone(&mut is_row_number, &is_informative);
        let is_tested: Vec<bool> = if self.rows >= SCREENED_ROWS {
            vec![true; is_informative.len()]
        } else {
            let is_varied =
                |is_held: Vec<bool>| is_held.into_iter().filter(|&is_held| is_held).count() > FEW_LEVELS;
            data.ask(&Variety, self.progress)?.into_iter().map(is_varied).collect()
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

    fn try_out(&mut self, data: &TrainingSet, settings: Settings) -> Result<Plan, Error> {
        let trials = self.validator.trials(data, &settings, self.progress)?;
        let Some(first) = trials.first() else {
            return Ok(Plan { settings, trials, shrinkage: 0.0, loss: 0.0 });
        };
        let held_out =
            if matches!(self.validator, Validator::Table(_)) { 0.0 } else { first.reached[0].weight };
        let row_weight = (first.model.tree.nodes[0].weight + held_out) / self.rows as f64;
        let (row_weight, unit) = *self.scale.get_or_insert((row_weight, first.model.tree.unit()));

        let sizing = Sizing::new(&trials, unit, |model| net_path(model, settings.caution * row_weight));
        let shrinkages = SHRINKAGES.map(|rows| rows * row_weight);
        let curves = sizing.curves(shrinkages, Loss::Squared);
        let losses = curves.into_iter().flat_map(|losses| losses.into_iter().zip(shrinkages));
        let (loss, shrinkage) =
            losses.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1))).unwrap_or_default();
        Ok(Plan { settings, trials, shrinkage, loss })
    }

    fn row_weight(&self) -> f64 {
        self.scale.map_or(1.0, |(row_weight, _)| row_weight)
    }
}

/// Drops some features, and names them if there are any.
pub(crate) fn leave_out(data: &mut TrainingSet, is_dropped: &[bool]) -> Option<String> {
    let mut is_dropped = is_dropped.iter();
    let dropped: Vec<_> = data.data.features.extract_if(.., |_| is_dropped.next() == Some(&true)).collect();
    let names = first_few(dropped.iter().map(|column| format!("{:?}", column.name())), NAMED_COLUMNS);
    (!names.is_empty()).then(|| names.join(", "))
}

/// The weakest-link path by gains in squared loss, less what sorting levels gains by chance when a row
/// weighs `row_weight`. Gains are not divided by the total weight, as chance gains don't depend on it.
fn net_path(model: &Model, row_weight: f64) -> Path {
    let unit = model.tree.unit();
    let handicap = |node: &Node| {
        let freedom = match node.split.as_ref().map(|split| &split.test) {
            Some(Test::Subset([first, second])) => {
                freedom(Some(CategoricalSplit::Subset), first.len() + second.len())
            }
            Some(Test::Multiway(levels)) => freedom(Some(CategoricalSplit::Multiway), levels.len()),
            _ => return 0.0,
        };
        let chance = match &node.outcome {
            Outcome::Numbers { deviation, .. } => Chance::of_numbers((deviation / unit).powi(2) * row_weight),
            Outcome::Classes(weights) => {
                Chance::of_classes(Impurity::Gini, weights.iter().map(|&(_, weight)| weight), row_weight)
            }
        };
        freedom * chance.unit
    };
    let gains = model.tree.gains(Criterion::Gini).into_iter().zip(&model.tree.nodes);
    Path::new(&model.tree, &gains.map(|(gain, node)| gain - handicap(node)).collect::<Vec<_>>())
}
