//! The entropy of some columns, alone and given others.

use arrow::array::ArrayRef;
use arrowwood_measure::{Unit, self_information};
use arrowwood_table::{Column, Value};
use arrowwood_tree::{Number, Numbers, Scalar};
use serde::Serialize;

use super::{Frame, Levels};
use crate::Error;
use crate::population::check_weights;
use crate::report::as_text;

/// The information in some columns. It serialises as `arrowwood entropy --json` prints it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entropy {
    /// The number of rows that have any weight.
    pub rows: u64,
    /// The unit of every amount of information.
    #[serde(serialize_with = "as_text")]
    pub unit: Unit,
    /// The columns that are measured.
    pub of: Vec<String>,
    /// The columns that are given.
    pub given: Vec<String>,
    /// H(of), which is the joint entropy of several columns.
    pub entropy: f64,
    /// H(of | given).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conditional_entropy: Option<f64>,
    /// H(of) − H(of | given).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mutual_information: Option<f64>,
    /// H(of, given).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub joint_entropy: Option<f64>,
    /// The values of the measured columns, commonest first.
    pub values: Vec<ValueEntropy>,
    /// The values of the given columns, commonest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub given_values: Vec<ValueEntropy>,
}

/// One value of some columns.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ValueEntropy {
    /// What each of the columns holds, or `None` where it is missing.
    pub value: Vec<Option<Scalar>>,
    /// The weight of its rows.
    pub weight: Number,
    /// Their share of all the weight.
    pub share: f64,
    /// −log of that share.
    pub self_information: f64,
    /// For a given value, the entropy of the measured columns among its rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entropy: Option<f64>,
}

/// Measures columns, where each distinct value is a level, and so is a missing one.
///
/// # Panics
/// If the columns differ in length.
pub fn entropy(
    of: &[Column],
    given: &[Column],
    weights: Option<&Numbers>,
    unit: Unit,
) -> Result<Entropy, Error> {
    weights.map(|weights| check_weights(&weights.name, &weights.values, 0)).transpose()?;
    let (measured, known) = rayon::join(|| Joint::new(of), || Joint::new(given));
    let measured = measured.ok_or(Error::Empty)?;
    let frame = Frame::new(
        &measured.levels.codes,
        measured.levels.size(),
        weights.map(|weights| &weights.values[..]),
    );
    let all = &frame.population;
    if all.rows == 0 {
        return Err(Error::Empty);
    }
    all.check(of[0].name())?;

    let total = all.weight();
    let breakdown = |joint: &Joint, mut levels: Vec<(usize, f64, Option<f64>)>| {
        levels.sort_by(|a, b| b.1.total_cmp(&a.1));
        let describe = |(code, weight, bits): (usize, f64, Option<f64>)| ValueEntropy {
            value: joint.value(code),
            weight: Number(weight),
            share: weight / total,
            self_information: unit.express(self_information(weight, total)),
            entropy: bits.map(|bits| unit.express(bits)),
        };
        levels.into_iter().filter(|level| level.1 > 0.0).map(describe).collect()
    };
    let values = all.class_weights.iter().enumerate().map(|(code, &weight)| (code, weight, None));
    let names = |columns: &[Column]| columns.iter().map(|column| column.name().to_owned()).collect();
    let mut report = Entropy {
        rows: all.rows,
        unit,
        of: names(of),
        given: names(given),
        entropy: unit.express(arrowwood_measure::entropy(&all.class_weights)),
        conditional_entropy: None,
        mutual_information: None,
        joint_entropy: None,
        values: breakdown(&measured, values.collect()),
        given_values: Vec::new(),
    };
    if let Some(known) = known {
        let table = frame.table(&known.levels);
        let levels = table.cells.chunk_by(|a, b| a.0 == b.0).map(|cells| {
            let weights: Vec<_> = cells.iter().map(|cell| cell.2).collect();
            (cells[0].0 as usize - 1, weights.iter().sum(), Some(arrowwood_measure::entropy(&weights)))
        });
        report.given_values = breakdown(&known, levels.collect());
        let table = table.contingency();
        report.conditional_entropy = Some(unit.express(table.conditional_entropy()));
        report.mutual_information = Some(unit.express(table.information_gain()));
        report.joint_entropy = Some(unit.express(table.split_information() + table.conditional_entropy()));
    }
    Ok(report)
}

/// Several columns as one, in which no row is missing.
struct Joint {
    levels: Levels,
    parts: Vec<(Levels, ArrayRef)>,
    /// A row that holds each level.
    examples: Vec<usize>,
}

impl Joint {
    fn new(columns: &[Column]) -> Option<Self> {
        let parts: Vec<_> = columns.iter().map(Levels::of).collect();
        let levels = parts.iter().map(|part| part.0.clone()).reduce(|all, next| all.joint(&next))?;
        let mut examples = vec![0; levels.size()];
        levels.codes.for_each(|row, code| examples[code] = row);
        Some(Self { levels: Levels { known: levels.size(), has_missing: false, ..levels }, parts, examples })
    }

    fn value(&self, code: usize) -> Vec<Option<Scalar>> {
        let part = |(levels, values): &(Levels, ArrayRef)| {
            let value = Value::at(values, levels.codes.get(self.examples[code]) as usize)?;
            Some(Scalar::new(value, values.data_type()))
        };
        self.parts.iter().map(part).collect()
    }
}
