//! The first pass over a training set: it counts the rows that *count*, which are those with a target and some
//! weight that are not held out, and finds the range of their targets and weights.

use arrow::buffer::BooleanBuffer;
use arrowwood_io::Need;
use serde::{Deserialize, Serialize};

use super::{ClassFactors, Extent, Labels, Merge, Numbers, Shard, Task, check_classes};
use crate::error::{Error, MAX_CLASSES};

/// The task of that pass. It holds any class weights, since the rows of a class of weight 0 don't count.
#[derive(Serialize, Deserialize)]
pub(crate) struct Audit(pub Option<ClassFactors>);

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Findings {
    /// The rows that count.
    pub rows: u64,
    /// The rows that have no target.
    pub unlabelled_rows: u64,
    /// The extent of the weights of the rows that count, and of their targets if those are numbers.
    pub weights: Extent,
    pub targets: Extent,
    /// Whether a row that counts has each class, if there could be too many.
    is_held: Vec<bool>,
}

impl Findings {
    /// Refuses a table with no rows to train on, or too many classes.
    pub fn checked(self, target: &str) -> Result<Self, Error> {
        if self.rows == 0 {
            return Err(Error::NoRows { target: target.to_owned() });
        }
        check_classes(target, self.is_held.iter().filter(|&&is_held| is_held).count()).map(|()| self)
    }
}

impl Merge for Findings {
    fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.unlabelled_rows += other.unlabelled_rows;
        self.weights.merge(other.weights);
        self.targets.merge(other.targets);
        self.is_held.merge(other.is_held);
    }
}

impl Task for Audit {
    const NAME: &'static str = "audit";

    type Answer = Findings;

    fn run(&self, shard: Shard) -> Result<Findings, Error> {
        shard.fold(
            |_| Need::Nothing,
            |part, findings: &mut Findings| {
                let (data, rows) = (&part.data, part.data.labels.len());
                let kept = data.kept(self.0.as_ref());
                let extent = |numbers: &Numbers| match &kept {
                    Some(kept) => kept.set_indices().map(|row| numbers.values[row]).collect(),
                    None => Extent::of(&numbers.values),
                };
                findings.rows += kept.as_ref().map_or(rows, BooleanBuffer::count_set_bits) as u64;
                findings.unlabelled_rows +=
                    data.labels.labelled().map_or(0, |labelled| rows - labelled.count_set_bits()) as u64;
                findings.weights.merge(data.weights.as_ref().map_or(Extent::of(&[1.0]), extent));
                match &data.labels {
                    Labels::Numbers(numbers) => findings.targets.merge(extent(numbers)),
                    Labels::Classes(column) if column.cardinality() > MAX_CLASSES => {
                        findings.is_held.resize(column.cardinality(), false);
                        let kept = kept.unwrap_or_else(|| BooleanBuffer::new_set(rows));
                        let classes = kept.set_indices().map(|row| column.codes().get(row));
                        classes.for_each(|class| findings.is_held[class as usize] = true);
                    }
                    Labels::Classes(_) => {}
                }
                Ok(())
            },
        )
    }
}
