//! The rows and the weight of each class.

use arrowwood_io::Need;
use arrowwood_model::internal::{bits, power_of_two};
use arrowwood_table::Progress;
use serde::{Deserialize, Serialize};

use crate::data::{Batch, ClassFactors, Labels, Shard, Task, TrainingSet, check_frequencies};
use crate::error::Error;

/// The bits of the heaviest weight, as an integer. There is room to add 2^47 of their squares.
const WEIGHT_BITS: i32 = 40;
/// Larger counts are not exact as floats.
const MOST_COPIES: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// The rows of one class that count, before any class weights.
pub(super) struct ClassTotal {
    pub rows: u64,
    pub weight: f64,
    /// Σw² / Σw.
    pub effective_weight: f64,
}

/// Asks for each class's rows, weight and squared weights, in integers so that they add up in any order.
#[derive(Serialize, Deserialize)]
pub(crate) struct Totals {
    factors: Option<ClassFactors>,
    /// Brings every weight within 1.
    scale: f64,
    has_frequencies: bool,
}

impl Totals {
    /// A total for each class code, or one for a numeric target. It refuses frequencies that are not whole.
    pub(super) fn find(
        table: &TrainingSet,
        factors: Option<ClassFactors>,
        heaviest: f64,
        progress: &Progress,
    ) -> Result<Vec<ClassTotal>, Error> {
        let task =
            Self { factors, scale: power_of_two(-bits(heaviest)), has_frequencies: table.has_frequencies };
        let weight_of = |integer: f64| integer * power_of_two(-WEIGHT_BITS) / task.scale;
        let total = |&[rows, weight, squares]: &[i128; 3]| ClassTotal {
            rows: rows as u64,
            weight: weight_of(weight as f64),
            effective_weight: weight_of(squares as f64 / weight.max(1) as f64),
        };
        let classes: Vec<_> = table.ask(&task, progress)?.as_chunks().0.iter().map(total).collect();
        match classes.iter().map(|class| class.weight).sum::<f64>() {
            copies if task.has_frequencies && copies > MOST_COPIES => Err(Error::FrequencyOverflow),
            f64::INFINITY => Err(Error::WeightOverflow),
            _ => Ok(classes),
        }
    }
}

impl Task for Totals {
    const NAME: &'static str = "totals";

    type Answer = Vec<i128>;

    fn run(&self, shard: Shard) -> Result<Vec<i128>, Error> {
        let add = |Batch { data, first_row }: Batch, sums: &mut Vec<i128>| {
            if let Some(frequencies) = data.weights.as_ref().filter(|_| self.has_frequencies) {
                check_frequencies(&frequencies.name, &frequencies.values, first_row as usize)?;
            }
            let classes = if let Labels::Classes(column) = &data.labels { column.cardinality() } else { 1 };
            sums.resize(3 * classes, 0);
            let (kept, sums) = (data.kept(self.factors.as_ref()), sums.as_chunks_mut().0);
            let mut add = |row: usize, class: usize| {
                if kept.as_ref().is_none_or(|kept| kept.value(row)) {
                    let weight = data.weights.as_ref().map_or(1.0, |weights| weights.values[row]);
                    let weight = i128::from((weight * self.scale * power_of_two(WEIGHT_BITS)) as i64);
                    let [rows, weights, squares] = &mut sums[class];
                    (*rows, *weights, *squares) = (*rows + 1, *weights + weight, *squares + weight * weight);
                }
            };
            match &data.labels {
                Labels::Classes(column) => column.codes().for_each(add),
                Labels::Numbers(numbers) => (0..numbers.values.len()).for_each(|row| add(row, 0)),
            }
            Ok(())
        };
        shard.fold(|_| Need::Nothing, add)
    }
}
