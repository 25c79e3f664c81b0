//! The entropy of some columns, alone and given others.
//!
//! Several columns are numbered as one by their joint values. The measured and the given columns then make one
//! class-by-value table, from which every entropy follows.

use arrowwood_measure::{Unit, self_information};
use arrowwood_model::{Number, Scalar};
use arrowwood_table::{Block, ColumnSlice};
use hashbrown::HashMap;
use rayon::prelude::*;
use serde::Serialize;

use crate::histogram::Histogram;
use crate::report::as_text;
use crate::stream::{CELL_BYTES, Dictionary};
use crate::table::MISSING;
use crate::target_stats::TargetStats;
use crate::targets::{admit, check_weighting};
use crate::{ColumnSpec, Error};

/// What a value takes in the report, besides its text.
const REPORTED_BYTES: usize = 160;

/// The information in some columns. It serialises as `arrowwood entropy --json` prints it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Entropy {
    /// The number of rows that have any weight, with the copies that any frequencies stand for.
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
    /// Whatever else the user should know.
    pub notes: Vec<String>,
}

/// One value of some columns.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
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

/// Measures rows as they go by. Each distinct value is an outcome, and so is a missing one.
pub struct EntropyCounter {
    of: Joint,
    given: Joint,
    weight: Option<String>,
    /// Its classes are the outcomes of the measured columns.
    stats: TargetStats,
    /// By the outcomes of the given columns and of the measured ones.
    histogram: Histogram,
}

impl EntropyCounter {
    /// No rows yet. `weight` names the column of row weights, or of frequencies.
    pub fn new(
        of: Vec<ColumnSpec>,
        given: Vec<ColumnSpec>,
        weight: Option<String>,
        is_frequency: bool,
    ) -> Self {
        Self {
            of: Joint::new(of),
            given: Joint::new(given),
            weight,
            stats: TargetStats::new(None, is_frequency),
            histogram: Histogram::default(),
        }
    }

    /// Counts a block.
    ///
    /// # Panics
    /// Unless it has a slice for each measured column, then each given one, and then any weight.
    pub fn update(&mut self, block: &Block) -> Result<(), Error> {
        let (of, rest) = block.slices.split_at(self.of.columns.len());
        let (given, weight) = rest.split_at(self.given.columns.len());
        let weights = self.weight.as_ref().map(|name| {
            let weights = weight[0].numbers();
            check_weighting(name, &weights, self.stats.is_frequency, block.first_row as usize)
                .map(|()| weights)
        });
        let weights = weights.transpose()?;
        let weight = |row: usize| weights.as_ref().map_or(1.0, |weights| weights[row]);
        let (measured, known) = rayon::join(|| self.of.outcomes(of), || self.given.outcomes(given));
        for (row, &outcome) in measured.iter().enumerate() {
            admit(Some(outcome), weight(row), &mut self.stats);
        }
        for (row, (&known, &outcome)) in known.iter().zip(&measured).enumerate() {
            self.histogram.add(known, outcome, weight(row));
        }
        Ok(())
    }

    /// About the most bytes that it will take to report the rows so far.
    pub fn bytes(&self) -> usize {
        self.of.bytes() + self.given.bytes() + self.histogram.cells() * CELL_BYTES
    }

    /// The entropies of the rows so far.
    pub fn report(&self, unit: Unit) -> Result<Entropy, Error> {
        let Self { of, given, stats, .. } = self;
        match of.columns.first().filter(|_| stats.rows > 0) {
            Some(first) => stats.check(&first.column.name)?,
            None => return Err(Error::Empty),
        }
        let (measured, known) = rayon::join(|| of.ordered(), || given.ordered());
        let weight = |&outcome: &u32| stats.class_weights.get(outcome as usize).copied().unwrap_or(0.0);
        let weights: Vec<_> = measured.iter().map(weight).collect();
        let total: f64 = weights.iter().sum();
        let breakdown = |joint: &Joint, mut outcomes: Vec<(u32, f64, Option<f64>)>| {
            outcomes.sort_by(|a, b| b.1.total_cmp(&a.1));
            let describe = |(outcome, weight, bits): (u32, f64, Option<f64>)| ValueEntropy {
                value: joint.value(outcome),
                weight: Number(weight),
                share: weight / total,
                self_information: unit.express(self_information(weight, total)),
                entropy: bits.map(|bits| unit.express(bits)),
            };
            outcomes.into_par_iter().filter(|outcome| outcome.1 > 0.0).map(describe).collect()
        };
        let mut report = Entropy {
            rows: stats.rows,
            unit,
            of: of.names(),
            given: given.names(),
            entropy: unit.express(arrowwood_measure::entropy(&weights)),
            conditional_entropy: None,
            mutual_information: None,
            joint_entropy: None,
            values: breakdown(
                of,
                measured.iter().zip(&weights).map(|(&outcome, &weight)| (outcome, weight, None)).collect(),
            ),
            given_values: Vec::new(),
            notes: Vec::new(),
        };
        if !given.columns.is_empty() {
            let (rows, columns) = (inverse(&known), inverse(&measured));
            let table = self
                .histogram
                .table()
                .renumbered(|row| rows[row as usize], |column| columns[column as usize]);
            let outcomes = table.cells.chunk_by(|a, b| a.0 == b.0).map(|cells| {
                let weights: Vec<_> = cells.iter().map(|cell| cell.2).collect();
                (known[cells[0].0 as usize], weights.iter().sum(), Some(arrowwood_measure::entropy(&weights)))
            });
            report.given_values = breakdown(given, outcomes.collect());
            let table = table.contingency();
            report.conditional_entropy = Some(unit.express(table.conditional_entropy()));
            report.mutual_information = Some(unit.express(table.information_gain()));
            report.joint_entropy =
                Some(unit.express(table.split_information() + table.conditional_entropy()));
        }
        Ok(report)
    }
}

/// Several columns as one. An outcome of the first column is its level, and one of any more is the number
/// of a pair: an outcome of the columns before, and a level of the next.
struct Joint {
    columns: Vec<Dictionary>,
    links: Vec<Link>,
}

#[derive(Default)]
struct Link {
    numbers: HashMap<[u32; 2], u32>,
    pairs: Vec<[u32; 2]>,
}

impl Joint {
    fn new(columns: Vec<ColumnSpec>) -> Self {
        let links = columns.iter().skip(1).map(|_| Link::default()).collect();
        Self { columns: columns.into_iter().map(Dictionary::new).collect(), links }
    }

    fn names(&self) -> Vec<String> {
        self.columns.iter().map(|known| known.column.name.clone()).collect()
    }

    /// Each row's outcome.
    fn outcomes(&mut self, slices: &[ColumnSlice]) -> Vec<u32> {
        let mut columns = self.columns.iter_mut().zip(slices).map(|(dictionary, slice)| {
            let (codes, entries) = slice.clone().into_coded();
            let (levels, mut rows) = (dictionary.levels(&entries), vec![MISSING; codes.len()]);
            codes.for_each(|row, code| rows[row] = levels[code]);
            rows
        });
        let mut outcomes = columns.next().unwrap_or_default();
        for (Link { numbers, pairs }, levels) in self.links.iter_mut().zip(columns) {
            for (outcome, level) in outcomes.iter_mut().zip(levels) {
                *outcome = *numbers.entry([*outcome, level]).or_insert_with_key(|&pair| {
                    pairs.push(pair);
                    pairs.len() as u32 - 1
                });
            }
        }
        outcomes
    }

    fn bytes(&self) -> usize {
        let first = self.columns.first().map_or(0, Dictionary::len);
        let outcomes = self.links.last().map_or(first, |link| link.pairs.len());
        let pairs: usize = self.links.iter().map(|link| link.pairs.len()).sum();
        let levels: usize = self.columns.iter().map(Dictionary::bytes).sum();
        levels + pairs * CELL_BYTES + outcomes * REPORTED_BYTES * self.columns.len()
    }

    /// Every outcome, in order of the columns' values, with a missing one last.
    fn ordered(&self) -> Vec<u32> {
        let mut levels = self.columns.iter().map(|column| [column.ordered(), vec![MISSING]].concat());
        let first = levels.next().unwrap_or_default();
        self.links.iter().zip(levels).fold(first, |before, (link, levels)| {
            let (before, levels) = (inverse(&before), inverse(&levels));
            let mut outcomes: Vec<_> = (0..link.pairs.len() as u32).collect();
            outcomes.par_sort_unstable_by_key(|&outcome| {
                let [outcome, level] = link.pairs[outcome as usize];
                (before[outcome as usize], levels[level as usize])
            });
            outcomes
        })
    }

    fn value(&self, mut outcome: u32) -> Vec<Option<Scalar>> {
        let mut levels = Vec::with_capacity(self.columns.len());
        for link in self.links.iter().rev() {
            let [before, level] = link.pairs[outcome as usize];
            levels.push(level);
            outcome = before;
        }
        levels.push(outcome);
        let part = |(known, level): (&Dictionary, u32)| {
            (level != MISSING).then(|| Scalar::new(known.value(level).clone(), &known.column.data_type))
        };
        self.columns.iter().zip(levels.into_iter().rev()).map(part).collect()
    }
}

/// The position of each number in a permutation.
fn inverse(order: &[u32]) -> Vec<u32> {
    let mut positions = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&number, position)| positions[number as usize] = position);
    positions
}
