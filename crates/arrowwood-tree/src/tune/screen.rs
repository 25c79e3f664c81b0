//! Finds the columns that could only mislead a tree.
//!
//! Deep in a tree, nodes are small and a useless column often wins by luck. So `auto` first tests each
//! column alone on all the rows, and those that fail must then prove themselves on validation rows.

use arrowwood_count::Mask;
use arrowwood_table::{Block, Column, Kind};
use hashbrown::{HashMap, HashSet};

use super::Trial;
use crate::fit::Prepared;
use crate::grow::{Crew, Hands};
use crate::search::Search;
use crate::settings::Settings;
use crate::{Criterion, Dataset, Error, Labels};

/// The handicap in the test of a column alone, which covers the spread of a chance gain as well as its mean.
const CAUTION: f64 = 1.5;
/// The standard errors by which a column's splits must agree with validation rows.
const PROOF: f64 = 3.5;

/// Whether each feature, on its own, tells more about the target than chance would.
pub(super) fn informative(data: &Dataset, settings: &Settings) -> Result<Vec<bool>, Error> {
    let is_classes = matches!(data.labels, Labels::Classes(_));
    let settings = Settings {
        // Entropy isn't fooled by a rare class at one end of a column; a least size does that for outliers.
        criterion: if is_classes { Criterion::Entropy } else { Criterion::SquaredError },
        class_weight: None,
        caution: CAUTION,
        ..settings.clone()
    };
    let Prepared { features, mut store, .. } = Prepared::new(data.clone(), &settings)?;
    let (rows, unit) = (store.rows as f64, store.unit);
    let mut root = store.root();
    let min_leaf = if is_classes { 0.0 } else { root.labels.weight() * unit * (100.0 / rows).min(0.01) };
    let settings = Settings { min_leaf, ..settings };
    let best = Search::new(&features, &settings, unit).each_best(
        &mut root,
        false,
        &mut Hands::All(&Crew::default()),
    );
    Ok(best.into_iter().map(|best| best.is_some_and(|(_, is_significant)| is_significant)).collect())
}

/// The number of levels that a column's rows hold, which may be fewer than its dictionary has.
pub(super) fn levels(column: &Column) -> usize {
    (0..column.len()).map(|row| column.codes().get(row)).collect::<HashSet<_>>().len()
}

/// Whether a column numbers the rows: over 255 whole numbers, all different, that fill half their range. In a sorted table such a
/// column seems to predict, though it means nothing for new rows.
pub(super) fn is_row_number(column: &Column) -> bool {
    if column.kind() != Kind::Ordered
        || column.bins().is_none()
        || column.has_missing()
        || !column.data_type().is_numeric()
    {
        return false;
    }
    // Marks the offsets seen from the first value. Most columns are ruled out within a block.
    let reach = 2 * column.len();
    let (mut seen, mut first, mut extent) = (Mask::default(), None, (reach, reach));
    seen.reset(2 * reach + 1);
    let blocks = Block::cut(std::slice::from_ref(column), 16 * 1024);
    blocks.iter().flat_map(|block| block.pieces[0].numbers()).all(|value| {
        let offset = value - *first.get_or_insert(value) + reach as f64;
        let slot = offset as usize;
        extent = (extent.0.min(slot), extent.1.max(slot));
        let is_new = !seen.get(slot);
        seen.set(slot);
        is_new && slot as f64 == offset && extent.1 - extent.0 < reach
    })
}

/// The features whose splits part validation rows as they parted the training rows, beyond doubt.
pub(super) fn proven(trials: &[Trial], row_weight: f64) -> HashSet<&str> {
    let mut evidence: HashMap<&str, (f64, f64)> = HashMap::new();
    for Trial { model, reached } in trials {
        let (nodes, unit, width) = (&model.tree.nodes, model.tree.unit(), model.target.classes.len() + 1);
        for (id, split) in nodes.iter().enumerate().filter_map(|(id, node)| Some((id, node.split.as_ref()?)))
        {
            let (agreement, variance) = evidence.entry(&model.features[split.feature].name).or_default();
            for child in split.children.clone().filter(|&child| reached[child].weight > 0.0) {
                let [trained, found] = [nodes, reached].map(|nodes| {
                    let mut step = vec![0.0; width];
                    nodes[child].add_means(1.0 / unit, &mut step);
                    nodes[id].add_means(-1.0 / unit, &mut step);
                    step
                });
                let dot = |a: &[f64], b: &[f64]| {
                    reached[child].weight * a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>()
                };
                *agreement += dot(&trained, &found);
                *variance +=
                    dot(&trained, &trained) * row_weight * reached[id].cost_in(Criterion::Gini, unit)
                        / reached[id].weight;
            }
        }
    }
    evidence
        .into_iter()
        .filter(|(_, (agreement, variance))| *agreement > PROOF * variance.sqrt())
        .map(|(name, _)| name)
        .collect()
}
