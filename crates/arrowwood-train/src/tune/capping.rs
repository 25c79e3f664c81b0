//! Keeps a few wild values of a numeric target from deciding a whole model, by clamping them to the range of the
//! rest.

use arrowwood_io::Need;
use arrowwood_model::Node;
use arrowwood_table::{Progress, first_few};
use serde::{Deserialize, Serialize};

use super::Significance;
use crate::data::{Batch, Labels, Merge, Outlier, Outliers, Recoding, Shard, Tails, Task, TrainingSet};
use crate::error::Error;
use crate::settings::Settings;

/// The rows to name in a note.
const NAMED_ROWS: usize = 3;

/// Takes each outlier as the nearest usual value, and returns a note that says so. Outliers that a column
/// tells from the other rows are a segment to be learned, and are left alone.
pub(crate) fn cap_outliers(
    table: &mut TrainingSet,
    significance: Significance,
    settings: &Settings,
    progress: &Progress,
) -> Result<Option<String>, Error> {
    if table.data.labels.is_classes() {
        return Ok(None);
    }
    let Some(Outliers { usual, rows }) = table.ask(&FindTails, progress)?.outliers() else { return Ok(None) };
    if rows.len() > 1
        && is_segment(table.clone().recoded(Recoding::Outside(usual)), significance, settings, progress)?
    {
        return Ok(None);
    }
    *table = table.clone().recoded(Recoding::Within(usual));
    let named = rows.iter().map(|Outlier { row, value }| format!("row {} ({value})", row + 1));
    Ok(Some(format!(
        "{:?} is far from all its other values, {} to {}, in {}; so that its variance there doesn't swamp the \
         rest, it was capped to that range; correct the data, or use --algorithm cart to keep it",
        table.data.labels.name(),
        usual[0],
        usual[1],
        first_few(named, NAMED_ROWS).join(", "),
    )))
}

/// Whether some split gathers the rows whose target is 1 more than chance would. The others have 0.
fn is_segment(
    table: TrainingSet,
    significance: Significance,
    settings: &Settings,
    progress: &Progress,
) -> Result<bool, Error> {
    let settings =
        Settings { max_depth: 1, max_leaves: None, min_gain: 0.0, min_decrease: 0.0, ..settings.clone() };
    let model = table.grow(&settings, progress)?;
    let nodes = model.tree().nodes();
    let as_classes = |node: &Node| {
        let outliers = node.weight * node.value().unwrap_or_default();
        Node::of_classes(
            [(0, node.weight - outliers), (1, outliers)].into_iter().filter(|class| class.1 > 0.0).collect(),
        )
    };
    let classes: Vec<_> = nodes.iter().map(as_classes).collect();
    Ok(nodes[0]
        .split
        .as_ref()
        .is_some_and(|split| significance.of_split(split, &classes[0], &classes[1..], 1.0)))
}

/// Asks for the extremes of a numeric target, among the rows that count.
#[derive(Serialize, Deserialize)]
pub(crate) struct FindTails;

impl Merge for Tails {
    fn merge(&mut self, other: Self) {
        Tails::merge(self, other);
    }
}

impl Task for FindTails {
    const NAME: &'static str = "tails";

    type Answer = Tails;

    fn run(&self, shard: Shard) -> Result<Tails, Error> {
        let add = |Batch { data, first_row }: Batch, tails: &mut Tails| {
            if let Labels::Numbers(numbers) = &data.labels {
                let kept = data.kept(None);
                let rows =
                    (0..numbers.values.len()).filter(|&row| kept.as_ref().is_none_or(|kept| kept.value(row)));
                rows.for_each(|row| tails.add(first_row + row as u64, numbers.values[row]));
            }
            Ok(())
        };
        shard.fold(|_| Need::Nothing, add)
    }
}
