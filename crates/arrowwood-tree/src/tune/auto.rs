//! The `auto` algorithm: CART, corrected for chance, with everything else chosen by validation.

use arrowwood_table::Progress;
use rayon::prelude::*;

use super::{Loss, Sizing, Trial, Validator, screen};
use crate::impurity::Impurity;
use crate::prune::Path;
use crate::search::chance::{Chance, freedom};
use crate::settings::Settings;
use crate::{CategoricalSplit, Criterion, Dataset, Error, Model, Node, Outcome, Test};

/// The shrinkages to try, in rows.
const SHRINKAGES: [f64; 13] = [0.0, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0, 512.0];
/// In a smaller table, columns that do matter often fail the test of a column alone.
const SCREENED_ROWS: usize = 5_000;
/// Columns are left out unless the loss with them is lower by this share.
const SCREENING_MARGIN: f64 = 0.02;
/// Above this many rows, nothing is tried twice, and growth stops in small nodes that show only noise.
const LARGE_ROWS: usize = 1_000_000;
/// In a large table, a node is small if it has less than this share of the rows.
const SMALL_NODE: usize = 256;
/// The columns to name in a note.
const NAMED_COLUMNS: usize = 8;

/// Trees grown one way, and the best shrinkage for them.
struct Candidate {
    settings: Settings,
    trials: Vec<Trial>,
    shrinkage: f64,
    loss: f64,
}

struct Tuner<'a> {
    validator: &'a Validator<'a>,
    progress: &'a Progress,
    /// The weight of an average row, and the unit of a numeric target; known after the first trial.
    scale: Option<(f64, f64)>,
    rows: usize,
}

/// What `auto` has settled on, short of growing the tree.
pub(crate) struct Plan {
    pub settings: Settings,
    pub shrinkage: f64,
    pub notes: Vec<String>,
    trials: Vec<Trial>,
    row_weight: f64,
}

/// Settles the columns, which it drops from `data`, and the settings for a table of this many `rows`.
pub(crate) fn auto(
    data: &mut Dataset,
    rows: usize,
    mut settings: Settings,
    criterion_is_free: bool,
    validator: &Validator,
    progress: &Progress,
) -> Result<Plan, Error> {
    let is_large = rows > LARGE_ROWS;
    settings.caution = crate::knob("C", 1.5);
    settings.significant_below = if is_large { rows / SMALL_NODE } else { 0 };
    let mut notes = Vec::new();
    let mut leave_out = |data: &mut Dataset, is_dropped: &[bool], why: &str| {
        let mut is_dropped = is_dropped.iter();
        let dropped: Vec<_> = data.features.extract_if(.., |_| is_dropped.next() == Some(&true)).collect();
        let names: Vec<_> =
            dropped.iter().take(NAMED_COLUMNS).map(|column| format!("{:?}", column.name())).collect();
        let others = if dropped.len() > names.len() {
            format!(" and {} more", dropped.len() - names.len())
        } else {
            String::new()
        };
        notes.extend((!names.is_empty()).then(|| format!("left out {}{others}: {why}", names.join(", "))));
    };

    progress.begin("screening", 0);
    let mut is_informative = screen::informative(data, &settings)?;
    let is_row_number: Vec<bool> = data.features.par_iter().map(screen::is_row_number).collect();
    // With nothing else to go by, an evenly spaced column is more likely a quantity.
    if is_informative
        .iter()
        .zip(&is_row_number)
        .any(|(&is_informative, &is_row_number)| is_informative && !is_row_number)
    {
        leave_out(
            data,
            &is_row_number,
            "it looks like a row number, which means nothing for new rows (--algorithm cart would use it)",
        );
        let mut is_row_number = is_row_number.iter();
        is_informative.retain(|_| is_row_number.next() == Some(&false));
    }

    let mut tuner = Tuner { validator, progress, scale: None, rows };
    let mut best = tuner.candidate(data, settings.clone())?;
    if rows >= crate::knob("SCREEN", SCREENED_ROWS as f64) as usize && is_informative.contains(&false) {
        let proven = screen::proven(&best.trials, tuner.row_weight());
        let is_useless = |(column, is_informative): (&arrowwood_table::Column, &bool)| {
            !is_informative && !proven.contains(column.name())
        };
        let is_useless: Vec<bool> = data.features.iter().zip(&is_informative).map(is_useless).collect();
        drop(proven);
        if is_useless.contains(&true) && !is_large {
            let useful = data.features.iter().zip(&is_useless).filter(|(_, is_useless)| !**is_useless);
            let fewer =
                Dataset { features: useful.map(|(column, _)| column.clone()).collect(), ..data.clone() };
            let candidate = tuner.candidate(&fewer, settings.clone())?;
            if candidate.loss <= best.loss * (1.0 + SCREENING_MARGIN) {
                leave_out(data, &is_useless, "no more telling than chance");
                best = candidate;
            }
        }
    }
    let mut others = Vec::new();
    if criterion_is_free && settings.criterion == Criterion::Gini && crate::knob("ENT", 1.0) > 0.0 {
        others.push(Settings { criterion: Criterion::Entropy, ..settings.clone() });
    }
    for settings in others.into_iter().filter(|_| !is_large) {
        let candidate = tuner.candidate(data, settings)?;
        if candidate.loss < best.loss || crate::knob("ENT", 1.0) > 1.0 {
            best = candidate;
        }
    }
    if crate::knob("C2", -1.0) >= 0.0 {
        let candidate =
            tuner.candidate(data, Settings { caution: crate::knob("C2", 0.0), ..best.settings.clone() })?;
        if candidate.loss < best.loss {
            best = candidate;
        }
    }
    let Candidate { settings, trials, shrinkage, .. } = best;
    Ok(Plan { settings, shrinkage, notes, trials, row_weight: tuner.row_weight() })
}

impl Plan {
    /// Prunes the tree that was grown to this plan.
    pub fn size(&self, model: Model, validator: &Validator) -> Model {
        let sizing = Sizing::new(&self.trials, model.tree.unit(), |model| net_path(model, self.row_weight));
        let (path, curve) = (net_path(&model, self.row_weight), sizing.curve(self.shrinkage, Loss::Squared));
        sizing.apply(model, &path, &curve, validator.describe())
    }
}

impl Tuner<'_> {
    fn row_weight(&self) -> f64 {
        self.scale.map_or(1.0, |(row_weight, _)| row_weight)
    }

    fn candidate(&mut self, data: &Dataset, settings: Settings) -> Result<Candidate, Error> {
        let trials = self.validator.trials(data, &settings, self.progress)?;
        let Some(first) = trials.first() else {
            return Ok(Candidate { settings, trials, shrinkage: 0.0, loss: 0.0 });
        };
        let held_out =
            if matches!(self.validator, Validator::Table(_)) { 0.0 } else { first.reached[0].weight };
        let row_weight = (first.model.tree.nodes[0].weight + held_out) / self.rows as f64;
        let (row_weight, unit) = *self.scale.get_or_insert((row_weight, first.model.tree.unit()));

        let sizing = Sizing::new(&trials, unit, |model| net_path(model, row_weight));
        let losses = SHRINKAGES.par_iter().map(|rows| {
            let curve = sizing.curve(rows * row_weight, Loss::Squared);
            (curve[Sizing::choose(&curve)], rows * row_weight)
        });
        let (loss, shrinkage) =
            losses.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1))).unwrap_or_default();
        Ok(Candidate { settings, trials, shrinkage, loss })
    }
}

/// The weakest-link path by gains in squared loss, less what sorting levels gains by chance. Gains are not
/// divided by the total weight, because the size of a chance gain doesn't depend on it.
fn net_path(model: &Model, row_weight: f64) -> Path {
    let unit = model.tree.unit();
    let criterion = if crate::knob("PG", 1.0) > 0.0 { Criterion::Gini } else { model.criterion };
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
            Outcome::Classes(weights) => Chance::of_classes(
                Impurity::of(criterion),
                weights.iter().map(|&(_, weight)| weight),
                row_weight,
            ),
        };
        crate::knob("PC", 1.0) * freedom * chance.unit
    };
    let gains = model.tree.gains(criterion).into_iter().zip(&model.tree.nodes);
    Path::new(&model.tree, &gains.map(|(gain, node)| gain - handicap(node)).collect::<Vec<_>>())
}
