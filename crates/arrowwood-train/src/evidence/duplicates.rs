//! Rows that are copies of each other, as oversampling, a repeated export or a join leaves them.
//!
//! A tree that is validated on a copy of a training row is only asked to remember. But in a table of a few
//! small columns, separate cases often look alike, and so will new ones. Rows are taken for copies when those
//! with the same features also have the same target, and the columns' variety makes such matches improbable.

use arrowwood_io::Need;
use arrowwood_table::{Column, Kind, Progress};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{CountLevels, Evidence, Weighting};
use crate::data::{Batch, ClassFactors, Labels, Merge, Pick, Shard, Task, TrainingSet, Unordered};
use crate::error::Error;
use crate::random::uniform;

/// A class of n rows is sampled at √(this / n). If each row has one copy, that finds half this many pairs.
const SAMPLING: f64 = 2_000.0;
/// The rows on which each column's variety is measured.
const VARIETY_ROWS: usize = 2_000;
/// Copies differ in their targets less than this share as often as unrelated rows do ...
const DISAGREEMENT: f64 = 0.05;
/// ... and match this many times as often as independent columns would make them.
const IMPROBABILITY: f64 = 10.0;
/// With fewer copies a row than this, in every class, validation is hardly flattered.
const NEGLIGIBLE_COPIES: f64 = 1.05;
/// Agreement proves nothing unless unrelated rows would have disagreed in this many pairs, counted both ways.
const LEAST_DISAGREEMENTS: f64 = 20.0;
/// Where a row has more copies than this, and no column is continuous, the table lists every case there is.
const MANY_COPIES: f64 = 20.0;
/// A case that fills more of the table than this is just common, and will recur in new rows.
const COMMON_SHARE: f64 = 0.01;
/// A categorical column with a level for this share of the rows tells copies apart, and is not compared.
const IDENTIFIER_SHARE: f64 = 0.95;
/// Far from the seeds that people choose, whose draws pick the rows that are held out.
const SEED: u64 = 0x6475_706c_6963_6174;
const BLOCK_ROWS: usize = 4096;

/// How a table's rows repeat.
pub(crate) struct Duplicates {
    comparison: Comparison,
    /// More matching rows than this are a common case, and not copies.
    most_copies: f64,
    /// For each class, the copies that its average row has, itself included.
    copies: Vec<f64>,
}

/// Which rows and features are compared.
#[derive(Clone, Serialize, Deserialize)]
struct Comparison {
    factors: Option<ClassFactors>,
    is_compared: Vec<bool>,
    has_frequencies: bool,
}

/// One row, with a hash of its features. Hashes depend on the codes, so only their equality may matter.
#[derive(Serialize, Deserialize)]
pub(crate) struct Hashed {
    hash: u64,
    /// The code of its class, or the bits of its number.
    target: u64,
    row: u64,
    frequency: f64,
}

impl Duplicates {
    /// Looks for copies in a sample of the rows.
    pub(super) fn find(
        table: &TrainingSet,
        evidence: &Evidence,
        progress: &Progress,
    ) -> Result<Option<Self>, Error> {
        let (is_classes, has_frequencies) =
            (table.data.labels.is_classes(), evidence.weighting == Weighting::Frequencies);
        let is_compared = compared_features(table, evidence, progress)?;
        let comparison = Comparison { factors: evidence.factors.clone(), is_compared, has_frequencies };
        let rates: Vec<_> =
            evidence.class_rows().map(|rows| (SAMPLING / rows as f64).sqrt().min(1.0)).collect();
        let mut sample = comparison.hashes(table, Among::Sample(rates.clone()), progress)?;
        sample.par_sort_unstable_by_key(|own| (own.hash, own.target, own.row));

        // Each figure is an estimate for the whole table. Hashes mustn't order the sums, so they are integers.
        let class = |own: &Hashed| if is_classes { own.target as usize } else { 0 };
        let rows =
            |run: &[Hashed]| run.iter().map(|own| (own.frequency / rates[class(own)]) as u128).sum::<u128>();
        let total = evidence.copies() as f64;
        let most_copies = MANY_COPIES.max(COMMON_SHARE * total);
        let (mut agreeing, mut disagreeing) = (vec![0; rates.len()], 0);
        for group in
            sample.chunk_by(|a, b| a.hash == b.hash).filter(|group| rows(group) as f64 <= most_copies)
        {
            for run in group.chunk_by(|a, b| a.target == b.target) {
                disagreeing += rows(run) * (rows(group) - rows(run));
                let (rate, frequency) =
                    (rates[class(&run[0])], run.iter().map(|own| own.frequency).sum::<f64>());
                let pairs = |own: &Hashed| {
                    own.frequency * (own.frequency - 1.0 + (frequency - own.frequency) / rate) / rate
                };
                agreeing[class(&run[0])] += run.iter().map(pairs).sum::<f64>() as u128;
            }
        }
        let sizes = evidence
            .classes
            .iter()
            .map(|class| if has_frequencies { class.weight } else { class.rows as f64 });
        let copies: Vec<_> = agreeing
            .iter()
            .zip(sizes.clone())
            .map(|(&pairs, size)| 1.0 + pairs as f64 / size.max(1.0))
            .collect();
        let matches = (agreeing.iter().sum::<u128>() + disagreeing) as f64;
        let usual_agreement = match is_classes {
            true => sizes.map(|size| (size / total).powi(2)).sum(),
            false => match_chance(sample.iter().map(|own| own.target).collect()),
        };
        let by_chance = (1.0 - usual_agreement) * matches;
        if by_chance < LEAST_DISAGREEMENTS
            || copies.iter().all(|&copies| copies < NEGLIGIBLE_COPIES)
            || disagreeing as f64 >= DISAGREEMENT * by_chance
        {
            return Ok(None);
        }

        let by_chance = comparison.match_chance(table, &sample, progress)? * total * total;
        let is_exhaustive = by_chance > 0.0 && matches > MANY_COPIES * total;
        Ok((matches > IMPROBABILITY * by_chance && !is_exhaustive).then_some(Self {
            comparison,
            most_copies,
            copies,
        }))
    }

    /// The copies that an average row of a class has, itself included.
    pub fn copies(&self, class: usize) -> f64 {
        self.copies[class]
    }

    /// The rows whose first copy is picked, and how many those are.
    pub fn kept_together(
        &self,
        table: &TrainingSet,
        pick: Pick,
        progress: &Progress,
    ) -> Result<(Pick, usize), Error> {
        let picked = self.comparison.hashes(table, Among::Picked(pick), progress)?;
        let (mut hashes, mut picked): (Vec<_>, Vec<_>) =
            picked.into_iter().map(|own| (own.hash, own.row)).unzip();
        hashes.par_sort_unstable();
        picked.par_sort_unstable();
        let mut rows = self.first_copies(table, Among::Matching(hashes), progress)?;
        rows.retain(|(_, first)| picked.binary_search(first).is_ok());
        Ok((Pick::listed(rows.iter().map(|&(row, _)| row)), rows.len()))
    }

    /// Every row that counts, with the row of its first copy.
    pub fn all_first_copies(
        &self,
        table: &TrainingSet,
        progress: &Progress,
    ) -> Result<Vec<(u64, u64)>, Error> {
        self.first_copies(table, Among::Sample(vec![1.0; self.copies.len()]), progress)
    }

    fn first_copies(
        &self,
        table: &TrainingSet,
        among: Among,
        progress: &Progress,
    ) -> Result<Vec<(u64, u64)>, Error> {
        let mut rows = self.comparison.hashes(table, among, progress)?;
        rows.par_sort_unstable_by_key(|own| (own.hash, own.row));
        let with_first = rows.chunk_by(|a, b| a.hash == b.hash).flat_map(|group| {
            let are_copies = group.iter().map(|own| own.frequency).sum::<f64>() <= self.most_copies;
            group.iter().map(move |own| (own.row, if are_copies { group[0].row } else { own.row }))
        });
        Ok(with_first.collect())
    }
}

/// All but the row numbers and identifiers, which copies may have been given anew.
fn compared_features(
    table: &TrainingSet,
    evidence: &Evidence,
    progress: &Progress,
) -> Result<Vec<bool>, Error> {
    let is_identifier = |levels: usize| levels as f64 >= IDENTIFIER_SHARE * evidence.rows as f64;
    let mut is_compared: Vec<_> = evidence.is_row_number.iter().map(|is_number| !is_number).collect();
    let may_be_identifier =
        |column: &Column| column.kind() == Kind::Categorical && is_identifier(column.cardinality());
    if table.features().iter().any(may_be_identifier) {
        for (is_compared, levels) in is_compared.iter_mut().zip(CountLevels::levels(table, progress)?) {
            *is_compared &= !is_identifier(levels);
        }
    }
    Ok(is_compared)
}

/// The chance that two of some keys are equal.
fn match_chance(mut keys: Vec<u64>) -> f64 {
    keys.sort_unstable();
    let pairs = |count: usize| count * count.saturating_sub(1);
    let matches: usize = keys.chunk_by(PartialEq::eq).map(|run| pairs(run.len())).sum();
    matches.max(1) as f64 / pairs(keys.len()).max(1) as f64
}

impl Comparison {
    fn hashes(&self, table: &TrainingSet, among: Among, progress: &Progress) -> Result<Vec<Hashed>, Error> {
        Ok(table.ask(&Hashes { comparison: self.clone(), among }, progress)?.0)
    }

    /// The chance that two rows would match if the columns were independent. A continuous one makes it 0.
    fn match_chance(
        &self,
        table: &TrainingSet,
        sample: &[Hashed],
        progress: &Progress,
    ) -> Result<f64, Error> {
        if self
            .columns(table.features())
            .any(|column| column.bins().is_some() && column.data_type().is_floating())
        {
            return Ok(0.0);
        }
        let rate = VARIETY_ROWS as f64 / sample.len() as f64;
        let rows = Pick::listed(sample.iter().map(|own| own.row).filter(|&row| uniform(!SEED, row) < rate));
        let columns = table.ask(&FindKeys { comparison: self.clone(), rows }, progress)?;
        Ok(columns
            .into_iter()
            .map(|Unordered(keys)| match_chance(keys))
            .product::<f64>()
            .max(f64::MIN_POSITIVE))
    }

    fn columns<'a>(&self, features: &'a [Column]) -> impl Iterator<Item = &'a Column> {
        features
            .iter()
            .zip(&self.is_compared)
            .filter_map(|(column, &is_compared)| is_compared.then_some(column))
    }

    fn need(&self, feature: usize) -> Need {
        if self.is_compared[feature] { Need::Values } else { Need::Nothing }
    }
}

/// Replaces `keys` with a number for each of some rows, which is the same just for equal values.
fn read_keys(column: &Column, rows: &[u32], keys: &mut Vec<u64>) {
    keys.clear();
    let codes = rows.iter().map(|&row| column.codes().get(row as usize));
    let Some(bins) = column.bins() else { return keys.extend(codes.map(u64::from)) };
    bins.gather(rows, keys);
    if column.has_missing() {
        let missing = column.cardinality() as u32;
        keys.iter_mut().zip(codes).filter(|&(_, code)| code == missing).for_each(|(key, _)| *key = u64::MAX);
    }
}

#[derive(Serialize, Deserialize)]
enum Among {
    /// This share of each class.
    Sample(Vec<f64>),
    Picked(Pick),
    /// The rows with any of these hashes, which ascend.
    Matching(Vec<u64>),
}

/// Asks for the hashes of some of the rows that count.
#[derive(Serialize, Deserialize)]
pub(crate) struct Hashes {
    comparison: Comparison,
    among: Among,
}

impl Hashes {
    /// Those of some of a part's rows.
    fn of(&self, Batch { data, first_row }: &Batch, mut rows: Vec<u32>) -> Vec<Hashed> {
        if let Among::Sample(rates) = &self.among {
            rows.retain(|&row| {
                uniform(SEED, first_row + u64::from(row)) < rates[data.labels.class(row as usize)]
            });
        }
        let (mut hashes, mut keys) = (vec![0_u64; rows.len()], Vec::new());
        for column in self.comparison.columns(&data.features) {
            read_keys(column, &rows, &mut keys);
            for (hash, key) in hashes.iter_mut().zip(&keys) {
                let product = u128::from(*hash ^ key ^ 0x94d0_49bb_1331_11eb) * 0x9e37_79b9_7f4a_7c15;
                *hash = product as u64 ^ (product >> u64::BITS) as u64;
            }
        }
        let frequencies = data.weights.as_ref().filter(|_| self.comparison.has_frequencies);
        let hashed = |(row, hash): (usize, u64)| Hashed {
            hash,
            target: match &data.labels {
                Labels::Classes(_) => data.labels.class(row) as u64,
                Labels::Numbers(numbers) => numbers.values[row].to_bits(),
            },
            row: first_row + row as u64,
            frequency: frequencies.map_or(1.0, |frequencies| frequencies.values[row]),
        };
        let is_wanted = |(_, hash): &(usize, u64)| match &self.among {
            Among::Matching(wanted) => wanted.binary_search(hash).is_ok(),
            _ => true,
        };
        rows.into_iter().map(|row| row as usize).zip(hashes).filter(is_wanted).map(hashed).collect()
    }
}

impl Task for Hashes {
    const NAME: &'static str = "hashes";

    type Answer = Unordered<Hashed>;

    fn run(&self, shard: Shard) -> Result<Self::Answer, Error> {
        let add = |part: Batch, Unordered(hashed): &mut Self::Answer| {
            let (length, kept) = (part.data.labels.len(), part.data.kept(self.comparison.factors.as_ref()));
            let picked = if let Among::Picked(pick) = &self.among {
                Some(pick.among(part.first_row, length))
            } else {
                None
            };
            let wanted = [kept, picked].into_iter().flatten().reduce(|a, b| &a & &b);
            let is_wanted = |&row: &u32| wanted.as_ref().is_none_or(|wanted| wanted.value(row as usize));
            let block = |first: usize| {
                self.of(
                    &part,
                    (first as u32..length.min(first + BLOCK_ROWS) as u32).filter(is_wanted).collect(),
                )
            };
            hashed.par_extend((0..length).into_par_iter().step_by(BLOCK_ROWS).flat_map_iter(block));
            Ok(())
        };
        shard.fold(|feature| self.comparison.need(feature), add)
    }
}

/// Asks for each compared feature's keys in some rows.
#[derive(Serialize, Deserialize)]
pub(crate) struct FindKeys {
    comparison: Comparison,
    rows: Pick,
}

impl Task for FindKeys {
    const NAME: &'static str = "keys";

    type Answer = Vec<Unordered<u64>>;

    fn run(&self, shard: Shard) -> Result<Self::Answer, Error> {
        let add = |Batch { data, first_row }: Batch, columns: &mut Self::Answer| {
            let rows: Vec<_> = self.rows.among(first_row, data.labels.len()).set_indices_u32().collect();
            let keys = |column| {
                let mut keys = Vec::new();
                read_keys(column, &rows, &mut keys);
                Unordered(keys)
            };
            columns.merge(self.comparison.columns(&data.features).map(keys).collect());
            Ok(())
        };
        shard.fold(|feature| self.comparison.need(feature), add)
    }
}
