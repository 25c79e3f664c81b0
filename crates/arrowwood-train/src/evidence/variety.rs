//! Counts the levels that the training rows hold, which tells an identifier from a category.

use arrowwood_io::Need;
use arrowwood_table::{Kind, Progress};
use serde::{Deserialize, Serialize};

use crate::data::{Shard, Task, TrainingSet};
use crate::error::Error;

/// Asks whether any row that counts holds each code of each categorical feature, whose dictionary may have others.
#[derive(Serialize, Deserialize)]
pub(crate) struct CountLevels;

impl CountLevels {
    /// The number of levels that the rows hold in each categorical feature, and 0 for the others.
    pub fn levels(table: &TrainingSet, progress: &Progress) -> Result<Vec<usize>, Error> {
        let count = |is_held: Vec<bool>| is_held.into_iter().filter(|&is_held| is_held).count();
        Ok(table.ask(&Self, progress)?.into_iter().map(count).collect())
    }
}

impl Task for CountLevels {
    const NAME: &'static str = "count levels";

    type Answer = Vec<Vec<bool>>;

    fn run(&self, shard: Shard) -> Result<Self::Answer, Error> {
        let features = &shard.columns().features;
        let is_categorical = |feature: usize| features[feature].kind() == Kind::Categorical;
        let need = |feature| if is_categorical(feature) { Need::Codes } else { Need::Nothing };
        shard.fold(need, |part, is_held: &mut Self::Answer| {
            is_held.resize(features.len(), Vec::new());
            let kept = part.data.kept(None);
            for (column, is_held) in part.data.features.iter().zip(is_held) {
                if column.kind() == Kind::Categorical {
                    is_held.resize(column.cardinality() + 1, false);
                    column.codes().for_each(|row, code| {
                        is_held[code] |= kept.as_ref().is_none_or(|kept| kept.value(row))
                    });
                }
            }
            Ok(())
        })
    }
}
