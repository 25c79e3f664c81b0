//! Columns made from scanned slices, and columns coded by every distinct value.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array};
use arrow::datatypes::DataType;
use arrowwood_count::Kernel;
use hashbrown::HashSet;
use rayon::prelude::*;

use super::{Bins, Column, Meaning};
use crate::{Codes, ColumnSlice, Error, Kind, Place, limits, value_type};

impl Column {
    /// Merges the slices that a scan of `file` gave for a column.
    pub fn from_slices(
        file: &str,
        name: &str,
        data_type: &DataType,
        kind: Kind,
        slices: Vec<ColumnSlice>,
    ) -> Result<Self, Error> {
        Self::encode(name, value_type(data_type), kind, slices, limits::LEVELS)
            .map_err(|error| error.at(Place::column(file, name)))
    }

    /// An ordered column of numbers, where NaN is missing.
    pub fn from_numbers(name: &str, numbers: Vec<f64>) -> Self {
        let slice = ColumnSlice::Plain(Arc::new(Float64Array::from(numbers)));
        Self::encode(name, &DataType::Float64, Kind::Ordered, vec![slice], usize::MAX)
            .expect("numbers always fit")
    }

    /// The distinct values in the column's order, and each row's position among them, which is their number
    /// for a missing row. For a binned column, this may take a sort.
    pub fn ranks(&self) -> (Codes, ArrayRef) {
        match &self.meaning {
            Meaning::Levels(levels) => (self.codes.clone(), levels.clone()),
            Meaning::RankBins { ranks, levels, .. } => (ranks.clone(), levels.clone()),
            Meaning::Bins(bins, storage) => match &self.codes {
                Codes::U8(codes) if codes.len() == self.len && !repeats(bins, self.len) => {
                    let (ranks, keys) = sorted(codes, bins);
                    (ranks, storage.array_of(&keys, &self.data_type))
                }
                _ => self.clone().into_levels().ranks(),
            },
        }
    }
}

/// Whether a column's first rows hold so few values that hashing them all is likely to beat sorting.
fn repeats(bins: &Bins, rows: usize) -> bool {
    const PEEKED_ROWS: usize = 32 * 1024;
    let (rows, mut keys): (Vec<_>, _) = ((0..rows.min(PEEKED_ROWS) as u32).collect(), Vec::new());
    bins.gather(&rows, &mut keys);
    HashSet::<u64>::from_iter(keys).len() <= rows.len() / 2
}

/// Each row's rank, and the distinct keys. The rows of one bin are sorted at a time, which fit in the cache.
fn sorted(codes: &[u8], bins: &Bins) -> (Codes, Vec<u64>) {
    const RUN_ROWS: usize = 4096;
    let mut sizes = vec![0; bins.count()];
    Kernel::detect().histogram(codes, &mut sizes);
    let mut by_bin: Vec<Vec<(u64, u32)>> =
        sizes.iter().map(|&size| Vec::with_capacity(size as usize)).collect();
    let (mut rows, mut keys) = (Vec::new(), Vec::new());
    for (start, codes) in (0..).step_by(RUN_ROWS).zip(codes.chunks(RUN_ROWS)) {
        rows.clear();
        rows.extend((start..).take(codes.len()));
        bins.gather(&rows, &mut keys);
        for ((&code, &row), key) in codes.iter().zip(&rows).zip(keys.drain(..)) {
            by_bin.get_mut(usize::from(code)).into_iter().for_each(|bin| bin.push((key, row)));
        }
    }
    by_bin.par_iter_mut().for_each(|bin| bin.sort_unstable_by_key(|row| row.0));

    let mut ranks = vec![u32::MAX; codes.len()];
    keys.reserve(codes.len());
    for (key, row) in by_bin.into_iter().flatten() {
        if keys.last() != Some(&key) {
            keys.push(key);
        }
        ranks[row as usize] = keys.len() as u32 - 1;
    }
    (Codes::collect(ranks.into_iter().map(|rank| keys.len().min(rank as usize)), keys.len()), keys)
}
