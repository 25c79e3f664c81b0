//! One pass over some rows, whose answer merges with that of any others.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::DataType;
use arrowwood_io::Source;
use arrowwood_table::{Block, Codes, ColumnSlice, Kind, Progress};
use hashbrown::HashSet;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::edges::positions;
use super::spans::{Bucket, BucketCounter, sort_and_merge};
use crate::binning::Quantiles;
use crate::score::MAX_COUNTED_VALUES;
use crate::targets::Targets;
use crate::{ColumnSpec, Counter, Error, Overflow, TargetSpec};

/// What to count and to probe in one pass, which each share of a table's rows does for itself.
#[derive(Serialize, Deserialize)]
pub struct Pass {
    pub(super) target_spec: TargetSpec,
    /// The features to count: by each value, or by bins that start at these keys.
    pub(super) counted: Vec<(ColumnSpec, Option<Vec<u64>>)>,
    pub(super) probed: Vec<Probe>,
    /// What turns weights into units. Without it, a row is one unit.
    pub(super) quantiles: Option<Quantiles>,
    /// The bytes that the counts may take.
    pub(super) budget: usize,
}

/// Asks for a histogram of an ordered column within some spans of its keys.
#[derive(Serialize, Deserialize)]
pub(super) struct Probe {
    pub name: String,
    pub spans: Vec<Bucket>,
    pub wants_keys: bool,
}

/// The counts and the probes' results of a [`Pass`], unless the counts outgrew their budget.
#[derive(Serialize, Deserialize)]
pub struct Answer(pub(super) Result<(Counter, Vec<ProbeResult>), Overflow>);

#[derive(Serialize, Deserialize)]
pub(super) struct ProbeResult {
    pub buckets: Vec<Bucket>,
    /// The distinct keys in order, if they were asked for and are not too many to count.
    pub keys: Option<Vec<u64>>,
}

impl Pass {
    /// Reads the share of this number, which has the columns with the types that they had when the pass was planned.
    pub fn run(&self, share: usize, mut source: Source, progress: &Progress) -> Result<Answer, Error> {
        let levelled = self.counted.iter().map(|counted| &counted.0).chain([&self.target_spec.target]);
        for column in levelled.filter(|column| column.kind == Kind::Categorical) {
            source.admit_text(&column.name)?;
        }
        let numbered = |(column, firsts): &(ColumnSpec, Option<_>)| match firsts {
            Some(_) => ColumnSpec::new(&column.name, &DataType::UInt32, Kind::Ordered),
            None => column.clone(),
        };
        let mut counter = Counter::new(self.target_spec.clone(), self.counted.iter().map(numbered).collect());
        counter.begin_share(share);
        counter.raise_unit(self.quantiles.and_then(|quantiles| quantiles.exponent));
        let (names, first_probed) = self.names(&counter);

        let binners: Vec<_> =
            self.counted.iter().map(|(_, firsts)| firsts.as_deref().map(Binner::new)).collect();
        let bin = |mut block: Block| {
            let binned = block.slices[1..].par_iter_mut().zip(&binners);
            if binners.iter().any(Option::is_some) {
                binned
                    .for_each(|(slice, binner)| binner.iter().for_each(|binner| *slice = binner.bin(slice)));
            }
            Ok(block)
        };
        let mut probers: Vec<_> = self.probed.iter().map(Prober::new).collect();
        let (file, most_rows) = (source.name().to_owned(), source.most_rows());
        let scanned = source.scan(&names, progress, bin, |block| {
            counter.update_and(&block, |targets| {
                if !probers.is_empty() {
                    let rows = CountedRows::new(targets, block.rows, self.quantiles);
                    let probed = probers.par_iter_mut().zip(&block.slices[first_probed..]);
                    probed.for_each(|(prober, slice)| prober.add(slice, &rows));
                }
            })?;
            counter.check(&file, self.budget, block.share_of(most_rows))
        });
        match scanned {
            Err(Error::Overflow(overflow)) => Ok(Answer(Err(overflow))),
            scanned => {
                scanned.map(|()| Answer(Ok((counter, probers.into_par_iter().map(Prober::finish).collect()))))
            }
        }
    }

    /// The columns to scan, and the position among them of the first that is probed.
    pub(super) fn names(&self, counter: &Counter) -> (Vec<String>, usize) {
        let mut names = counter.names();
        let first_probed = names.len();
        names.extend(self.probed.iter().map(|probe| probe.name.clone()));
        (names, first_probed)
    }

    /// Merges the answers of two shares into that of all their rows.
    pub fn merge(&self, first: Answer, second: Answer) -> Result<Answer, Error> {
        let ((mut counter, mut results), (other, others)) = match (first.0, second.0) {
            (Ok(first), Ok(second)) => (first, second),
            (Err(overflow), _) | (_, Err(overflow)) => return Ok(Answer(Err(overflow))),
        };
        for (own, other) in results.iter_mut().zip(others) {
            own.buckets.extend(other.buckets);
            sort_and_merge(&mut own.buckets);
            own.keys =
                own.keys.take().zip(other.keys).and_then(|(own, other)| countable([own, other].concat()));
        }
        counter.merge(&other)?;
        match counter.check("the table", self.budget, 1.0) {
            Err(Error::Overflow(overflow)) => Ok(Answer(Err(overflow))),
            checked => checked.map(|()| Answer(Ok((counter, results)))),
        }
    }
}

/// Some keys in order and without repeats, unless they are too many to count.
fn countable(mut keys: Vec<u64>) -> Option<Vec<u64>> {
    keys.sort_unstable();
    keys.dedup();
    (keys.len() <= MAX_COUNTED_VALUES).then_some(keys)
}

/// Which of a block's rows count, and with how many units.
pub(super) struct CountedRows {
    counted: Option<NullBuffer>,
    units: Option<Vec<u64>>,
}

impl CountedRows {
    pub fn new(targets: &Targets, rows: usize, quantiles: Option<Quantiles>) -> Self {
        let counted = NullBuffer::new(BooleanBuffer::collect_bool(rows, |row| targets.weight(row) > 0.0));
        let units =
            quantiles.map(|quantiles| (0..rows).map(|row| quantiles.units(targets.weight(row))).collect());
        Self { counted: Some(counted).filter(|counted| counted.null_count() > 0), units }
    }

    /// The keys of the rows that count and have a value, and their units unless each is one.
    pub fn keys(&self, slice: &ColumnSlice) -> (Vec<u64>, Option<Cow<'_, [u64]>>) {
        let mut keys = Vec::new();
        let known = NullBuffer::union(slice.order_keys(&mut keys).as_ref(), self.counted.as_ref());
        let Some(known) = known else { return (keys, self.units.as_deref().map(Cow::from)) };
        let kept = |all: &[u64]| {
            let mut kept = Vec::with_capacity(known.len() - known.null_count());
            kept.extend(known.valid_indices().map(|row| all[row]));
            kept
        };
        (kept(&keys), self.units.as_deref().map(kept).map(Cow::from))
    }
}

/// Answers a [`Probe`].
struct Prober<'a> {
    buckets: BucketCounter<'a>,
    keys: Option<HashSet<u64>>,
}

impl<'a> Prober<'a> {
    fn new(probe: &'a Probe) -> Self {
        Self { buckets: BucketCounter::new(&probe.spans), keys: probe.wants_keys.then(HashSet::new) }
    }

    fn add(&mut self, slice: &ColumnSlice, rows: &CountedRows) {
        let (keys, units) = rows.keys(slice);
        self.buckets.add(&keys, units.as_deref());
        self.keys.take_if(|seen| keys.iter().any(|&key| seen.insert(key) && seen.len() > MAX_COUNTED_VALUES));
    }

    fn finish(self) -> ProbeResult {
        ProbeResult {
            buckets: self.buckets.finish(),
            keys: self.keys.and_then(|keys| countable(keys.into_iter().collect())),
        }
    }
}

/// Turns an ordered column's slices into the numbers of their bins.
struct Binner<'a> {
    /// The first key of each bin but the lowest.
    edges: &'a [u64],
    numbers: ArrayRef,
}

impl<'a> Binner<'a> {
    fn new(firsts: &'a [u64]) -> Self {
        let edges = firsts.get(1..).unwrap_or_default();
        Self { edges, numbers: Arc::new(UInt32Array::from_iter_values(0..=edges.len() as u32)) }
    }

    fn bin(&self, slice: &ColumnSlice) -> ColumnSlice {
        let bins = match slice {
            ColumnSlice::Coded { codes, values } if values.len() < codes.len() => {
                let mut entries = self.bins(&ColumnSlice::Plain(values.clone()));
                entries.push(self.numbers.len() as u32);
                let mut bins = vec![0; codes.len()];
                codes.for_each(|row, code| bins[row] = entries[code]);
                bins
            }
            _ => self.bins(slice),
        };
        let codes = Codes::collect(bins.into_iter().map(|bin| bin as usize), self.numbers.len());
        ColumnSlice::Coded { codes, values: self.numbers.clone() }
    }

    /// Each row's bin, or their number if it is missing.
    fn bins(&self, slice: &ColumnSlice) -> Vec<u32> {
        let mut keys = Vec::new();
        let nulls = slice.order_keys(&mut keys);
        let mut bins = positions(self.edges, &keys);
        if let Some(nulls) = nulls {
            (!nulls.inner()).set_indices().for_each(|row| bins[row] = self.numbers.len() as u32);
        }
        bins
    }
}
