//! Finds the columns that could only mislead a tree.
//!
//! Deep in a tree, nodes are small and a useless column often wins by luck. So `auto` first tests each
//! column alone on all the rows, and those that fail must then prove themselves on validation rows.

use arrowwood_model::Criterion;
use arrowwood_table::Progress;
use hashbrown::{HashMap, HashSet};

use super::ValidatedTree;
use crate::data::TrainingSet;
use crate::error::Error;
use crate::evidence::Evidence;
use crate::settings::Settings;

/// The penalty in the test of a column alone, which covers the spread of a chance gain as well as its mean.
const PENALTY_FACTOR: f64 = 1.5;
/// The standard errors by which a column's splits must agree with validation rows.
const PROOF: f64 = 3.5;

/// Whether each feature, on its own, tells more about the target than chance would.
pub(super) fn informative(
    table: &TrainingSet,
    evidence: &Evidence,
    settings: &Settings,
    progress: &Progress,
) -> Result<Vec<bool>, Error> {
    // Entropy isn't fooled by a rare class at one end of a column; a least size does that for outliers.
    let (criterion, least_share) = match table.data.labels.is_classes() {
        true => (Criterion::Entropy, 0.0),
        false => (Criterion::SquaredError, (100.0 / evidence.rows as f64).min(0.01)),
    };
    let row_weight = evidence.row_weight(false).usual;
    let settings = Settings {
        criterion,
        class_weight: None,
        penalty_factor: PENALTY_FACTOR,
        row_weight,
        ..settings.clone()
    };
    table.significant(&settings, least_share, progress)
}

/// With nothing else to go by, an evenly spaced column is more likely a quantity than a row number.
pub(super) fn spare_if_alone(is_row_number: &mut [bool], is_informative: &[bool]) {
    if is_informative
        .iter()
        .zip(&*is_row_number)
        .all(|(&is_informative, &is_number)| is_number || !is_informative)
    {
        is_row_number.fill(false);
    }
}

/// Whether each feature is a row number that is best left out.
pub(crate) fn misleading_row_numbers(
    table: &TrainingSet,
    evidence: &Evidence,
    settings: &Settings,
    progress: &Progress,
) -> Result<Vec<bool>, Error> {
    let mut is_row_number = evidence.is_row_number.clone();
    if is_row_number.contains(&true) {
        spare_if_alone(&mut is_row_number, &informative(table, evidence, settings, progress)?);
    }
    Ok(is_row_number)
}

/// The features whose splits part validation rows as they parted the training rows, beyond doubt.
pub(super) fn proven(validated_trees: &[ValidatedTree], row_weight: f64) -> HashSet<&str> {
    let mut evidence: HashMap<&str, (f64, f64)> = HashMap::new();
    for ValidatedTree { model, reached, .. } in validated_trees {
        let (nodes, unit, width) =
            (model.tree().nodes(), model.tree().unit(), model.target().classes.len() + 1);
        for (id, split) in nodes.iter().enumerate().filter_map(|(id, node)| Some((id, node.split.as_ref()?)))
        {
            let (agreement, variance) = evidence.entry(&model.features()[split.feature].name).or_default();
            for child in split.children.clone().filter(|&child| reached[child].weight > 0.0) {
                let [trained, found] = [nodes, reached].map(|nodes| {
                    let mut step = vec![[0.0]; width];
                    nodes[child].add_means([1.0 / unit], &mut step);
                    nodes[id].add_means([-1.0 / unit], &mut step);
                    step.into_flattened()
                });
                let dot = |a: &[f64], b: &[f64]| {
                    reached[child].weight / row_weight * a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>()
                };
                *agreement += dot(&trained, &found);
                *variance += dot(&trained, &trained)
                    * (reached[id].cost_in(Criterion::Gini, unit) / reached[id].weight);
            }
        }
    }
    evidence
        .into_iter()
        .filter(|(_, (agreement, variance))| *agreement > PROOF * variance.sqrt())
        .map(|(name, _)| name)
        .collect()
}
