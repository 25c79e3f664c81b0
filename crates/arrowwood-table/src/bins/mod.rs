//! Byte codes for an ordered column with many values, beside the values themselves.
//!
//! A sample of the rows gives cuts at about its [`quantiles`], and a [`grid`] over those cuts finds each
//! row's bin by table lookup. The values are kept, so that a search can look inside a bin for the exact
//! threshold.

mod equal_width;
mod grid;
mod quantiles;

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::Array;
use arrow::buffer::Buffer;
use arrow::datatypes::ArrowNativeType;
use rayon::prelude::*;

pub use self::equal_width::EqualWidthBins;
pub use self::grid::Grid;
pub use self::quantiles::{Cut, choose_cuts, sample_rows};
use crate::array::codes::{largest, translate};
use crate::array::slice::{count_rows, fill_nulls, split_like};
use crate::value::key::{Keyed, Storage, stored, stored_buffer, with_storage};
use crate::{Codes, ColumnSlice, with_codes};

/// The most codes of an ordered column's known rows, which leaves a byte's last for missing rows.
pub const MAX_ORDERED_CODES: usize = 255;

/// Enough for 32 keys a bin, which makes bins equal to within about a fifth.
const SAMPLE_ROWS: usize = 8192;
/// Plain rows are binned in parallel runs of this many.
const RUN_ROWS: usize = 64 * 1024;

/// At most 255 ranges of an ordered column's values, holding about equally many rows.
///
/// Bins come from a sample, so they may guide a search but should never decide its result.
#[derive(Debug)]
pub struct Bins {
    storage: Storage,
    slices: Vec<ColumnSlice>,
    /// The stored numbers of each slice's values.
    numbers: Vec<Buffer>,
    /// Each slice's first row, and then the number of rows.
    starts: Vec<usize>,
    /// The last key of each bin.
    last_keys: Arc<[u64]>,
}

impl Bins {
    /// Chooses bins, and returns them with each row's code and whether any row is missing.
    pub(crate) fn fit(slices: Vec<ColumnSlice>, storage: Storage) -> (Self, Codes, bool) {
        let mut bins = Self::new(storage, slices, Arc::default());
        let (planned, grid) = Self::planned(choose_cuts(&bins.sample()), storage, count_rows(&bins.slices));
        bins.last_keys = planned.last_keys;
        let (codes, has_missing) = bins.code_rows(&grid);
        (bins, Codes::U8(codes.into()), has_missing)
    }

    /// Bins with no rows yet, which end near some cuts, and the grid that will find the bins of so many rows.
    pub fn planned(mut cuts: Vec<Cut>, storage: Storage, rows: usize) -> (Self, Grid) {
        let grid = Grid::new(&mut cuts, storage, rows);
        let last_keys = cuts.iter().map(|cut| cut.key).chain([*storage.keys().end()]).collect();
        (Self::new(storage, Vec::new(), last_keys), grid)
    }

    /// Bins with the same boundaries, over the values of other rows.
    pub fn holding(&self, slices: Vec<ColumnSlice>) -> Self {
        Self::new(self.storage, slices, Arc::clone(&self.last_keys))
    }

    fn new(storage: Storage, slices: Vec<ColumnSlice>, last_keys: Arc<[u64]>) -> Self {
        let numbers = slices.iter().map(|slice| stored_buffer(slice.values()).clone());
        let ends = slices.iter().scan(0, |end, slice| {
            *end += slice.len();
            Some(*end)
        });
        let starts = [0].into_iter().chain(ends).collect();
        Self { storage, numbers: numbers.collect(), starts, slices, last_keys }
    }

    /// Appends the order key of each of `rows`. The key of a missing row means nothing.
    ///
    /// Ordinal columns and wide decimals have their values' ranks as keys.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn gather(&self, rows: &[u32], keys: &mut Vec<u64>) {
        keys.reserve(rows.len());
        with_storage!(self.storage, T => self.gather_as::<T>(rows, keys));
    }

    /// Whether a bin can hold only one value.
    #[inline]
    pub fn is_single(&self, code: u8) -> bool {
        usize::from(code) < self.count() && self.keys(code).start() >= self.keys(code).end()
    }

    /// The keys that a bin can hold.
    ///
    /// # Panics
    /// If there is no such bin.
    pub fn keys(&self, code: u8) -> RangeInclusive<u64> {
        let below = code.checked_sub(1).map(|below| self.last_keys[usize::from(below)]);
        below.map_or(*self.storage.keys().start(), |below| below.saturating_add(1))
            ..=self.last_keys[usize::from(code)]
    }

    pub(crate) fn count(&self) -> usize {
        self.last_keys.len()
    }

    pub(crate) fn slices(&self) -> &[ColumnSlice] {
        &self.slices
    }

    fn gather_as<T: Keyed>(&self, mut rows: &[u32], keys: &mut Vec<u64>) {
        while let Some(&first) = rows.first() {
            let index = self.slice_of(first as usize);
            let (start, end) = (self.starts[index], self.starts[index + 1]);
            let inside = match self.slices.len() {
                1 => rows.len(),
                _ => rows.iter().take_while(|&&row| (start..end).contains(&(row as usize))).count(),
            };
            let run = rows[..inside].iter().map(|&row| row as usize - start);
            let numbers = self.numbers[index].typed_data::<T>();
            match &self.slices[index] {
                ColumnSlice::Plain(_) => keys.extend(run.map(|row| numbers[row].key())),
                ColumnSlice::Coded { codes, .. } => with_codes!(codes, codes => {
                    let codes: &[_] = codes;
                    keys.extend(run.map(|row| numbers.get(codes[row].as_usize()).map_or(0, |number| number.key())));
                }),
            }
            rows = &rows[inside..];
        }
    }

    fn slice_of(&self, row: usize) -> usize {
        self.starts.partition_point(|&start| start <= row) - 1
    }

    fn is_null(&self, row: usize) -> bool {
        let index = self.slice_of(row);
        let row = row - self.starts[index];
        match &self.slices[index] {
            ColumnSlice::Plain(array) => array.is_null(row),
            ColumnSlice::Coded { codes, values } => {
                let entry = codes.get(row) as usize;
                entry == values.len() || values.is_null(entry)
            }
        }
    }

    /// The sorted keys of some known rows. A column that is mostly missing is sampled more densely.
    fn sample(&self) -> Vec<u64> {
        let rows = count_rows(&self.slices);
        let mut stride = rows.div_ceil(SAMPLE_ROWS).max(1);
        let mut keys = Vec::new();
        loop {
            let picked = sample_rows(0..rows as u64, stride as u64);
            let known = picked.filter(|&row| !self.is_null(row as usize)).map(|row| row as u32);
            keys.clear();
            self.gather(&known.collect::<Vec<_>>(), &mut keys);
            let numbers = self.storage.keys();
            keys.retain(|key| numbers.contains(key));
            if stride == 1 || keys.len() >= SAMPLE_ROWS / 4 {
                keys.sort_unstable();
                return keys;
            }
            stride = stride.div_ceil(4);
        }
    }

    /// Each row's code, and whether any row is missing.
    pub fn code_rows(&self, grid: &Grid) -> (Vec<u8>, bool) {
        let missing = self.count();
        let bin = |array: &dyn Array, out: &mut [u8]| {
            with_storage!(self.storage, T => grid.bin::<T>(stored(array), out));
            fill_nulls(out, array.nulls(), missing as u8);
            largest(out)
        };
        let mut codes = vec![0; count_rows(&self.slices)];
        let mut parts = split_like(&self.slices, &mut codes);
        let runs = parts.par_chunk_by_mut(|a, b| Arc::ptr_eq(a.0.values(), b.0.values()));
        let largest = runs.map(|run| {
            let mut table = Vec::new();
            if let ColumnSlice::Coded { values, .. } = run[0].0 {
                table.resize(values.len() + 1, missing as u8);
                bin(values, &mut table[..values.len()]);
            }
            let write = |(slice, out): &mut (&ColumnSlice, &mut [u8])| match slice {
                ColumnSlice::Coded { codes, .. } => Some(translate(codes, &table, out)),
                ColumnSlice::Plain(array) => {
                    let runs = out.par_chunks_mut(RUN_ROWS).enumerate();
                    runs.map(|(run, out)| bin(&array.slice(run * RUN_ROWS, out.len()), out)).max()
                }
            };
            run.par_iter_mut().filter_map(write).max()
        });
        let has_missing = largest.max().flatten() == Some(missing);
        (codes, has_missing)
    }
}
