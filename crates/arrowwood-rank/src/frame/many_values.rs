//! Exact bins and cuts for an ordered column with many values, without sorting it.
//!
//! The column's byte codes are bins that were cut from a sample. A histogram of them shows which codes
//! straddle a quantile, and only those codes' values are fetched and searched. So the sample affects the
//! time, never the result.

use std::cmp::Ordering;

use arrowwood_count::{CodeSet, Kernel};
use arrowwood_model::{Outcome, Scalar};
use arrowwood_table::{Bins, Codes, Column};
use arrowwood_train::{Cut, Dataset, best_cuts};
use hashbrown::HashSet;

use super::{Frame, Levels, RUN_ROWS};
use crate::Error;
use crate::binning::Quantiles;
use crate::score::{FeatureCounts, MAX_COUNTED_VALUES};
use crate::table::{MISSING, Table};
use crate::targets::Coded;

impl Frame<'_> {
    /// The number of values in the rows that count, unless they are floats and too many to be of interest.
    pub(super) fn distinct(&self, column: &Column, bins: &Bins) -> Option<usize> {
        let (byte_codes, known, is_plain) = (byte_codes(column), column.cardinality(), self.is_plain());
        let counts = |&row: &u32| {
            usize::from(byte_codes[row as usize]) < known
                && (is_plain || self.targets.weight(row as usize) > 0.0)
        };
        let (mut rows, mut keys) = (Vec::new(), Vec::new());
        let mut gather = |start: usize, keys: &mut Vec<u64>| {
            rows.clear();
            rows.extend((start as u32..column.len().min(start + RUN_ROWS) as u32).filter(counts));
            bins.gather(&rows, keys);
        };
        let mut starts = (0..column.len()).step_by(RUN_ROWS);
        let mut seen: HashSet<u64> = HashSet::with_capacity(column.len().min(MAX_COUNTED_VALUES + RUN_ROWS));
        while seen.len() <= MAX_COUNTED_VALUES {
            let Some(start) = starts.next() else { return Some(seen.len()) };
            gather(start, &mut keys);
            seen.extend(keys.drain(..));
        }
        // Only a full count shows whether whole numbers are an identifier.
        (!column.data_type().is_floating()).then(|| {
            keys.extend(seen);
            starts.for_each(|start| gather(start, &mut keys));
            keys.sort_unstable();
            keys.chunk_by(u64::eq).count()
        })
    }

    /// Each row's bin, of at most 255. Only the codes that straddle the end of one are searched.
    pub(super) fn equal_bins(&self, column: &Column, bins: &Bins, quantiles: Quantiles) -> Levels {
        let (byte_codes, known, kernel) = (byte_codes(column), column.cardinality(), Kernel::detect());
        let plain_units = self.is_plain().then(|| quantiles.units(1.0));
        let units_of = |row: usize| plain_units.unwrap_or_else(|| quantiles.units(self.targets.weight(row)));
        let mut rows_by_code = vec![0; known];
        kernel.histogram(byte_codes, &mut rows_by_code);
        let mut units: Vec<_> =
            rows_by_code.iter().map(|&rows| u64::from(rows) * plain_units.unwrap_or(0)).collect();
        if plain_units.is_none() {
            let known =
                byte_codes.iter().map(|&code| usize::from(code)).enumerate().filter(|row| row.1 < known);
            known.for_each(|(row, code)| units[code] += units_of(row));
        }
        let total = units.iter().sum();

        let mut lowest_bins = vec![quantiles.bins as u8; known + 1];
        let (mut straddling, mut below) = (Vec::new(), 0);
        for (code, &own) in units.iter().enumerate() {
            let [lowest, highest] = [below, below + own].map(|end| quantiles.bin(end, 0, total));
            let is_single = bins.is_single(code as u8);
            lowest_bins[code] = if is_single { quantiles.bin(below, own, total) } else { lowest } as u8;
            straddling.extend((lowest < highest && !is_single).then_some((code, below, lowest..highest)));
            below += own;
        }
        let mut codes = vec![0; byte_codes.len()];
        kernel.translate(byte_codes, &lowest_bins, &mut codes);

        let (mut rows, mut keys) = (Vec::new(), Vec::new());
        kernel.positions(
            byte_codes,
            &CodeSet::of(known, straddling.iter().map(|code| code.0 as u32)),
            &mut rows,
        );
        bins.gather(&rows, &mut keys);
        let mut values = vec![Vec::new(); known];
        straddling.iter().for_each(|&(code, ..)| values[code].reserve(rows_by_code[code] as usize));
        for (&row, &key) in rows.iter().zip(&keys) {
            values[usize::from(byte_codes[row as usize])].push((key, units_of(row as usize)));
        }
        let mut first_keys = vec![Vec::new(); known];
        for (code, below, passed) in straddling {
            let after = |bin| {
                first_key(values[code].clone(), |before, own| quantiles.bin(below + before, own, total) > bin)
            };
            first_keys[code].extend(passed.filter_map(after));
        }
        for (row, key) in rows.into_iter().map(|row| row as usize).zip(keys) {
            codes[row] += first_keys[usize::from(byte_codes[row])]
                .iter()
                .map(|&first| u8::from(first <= key))
                .sum::<u8>();
        }
        Levels {
            codes: Codes::U8(codes.into()),
            known: quantiles.bins.into(),
            has_missing: column.has_missing(),
        }
    }

    /// The table of a column that has no cut: its known rows, and its missing ones.
    pub(super) fn uncut(&self, column: &Column) -> Table {
        let levels = [vec![MISSING + 1; column.cardinality()], vec![MISSING]].concat();
        self.targets.table(Coded { codes: column.codes(), levels: &levels })
    }

    /// Fills in the best cut of each of the features, and its table. Any weights must be frequencies.
    pub(super) fn cut(&self, counts: Vec<&mut FeatureCounts>, data: Dataset) -> Result<(), Error> {
        let types: Vec<_> = data.features.iter().map(|column| column.data_type().clone()).collect();
        for ((counts, cut), data_type) in counts.into_iter().zip(best_cuts(data)?).zip(types) {
            let Some(Cut { threshold, branches: [below, above, missing] }) = cut else { continue };
            counts.threshold = Some(Scalar::new(threshold, &data_type));
            counts.table = Table::default();
            let Table { cells, totals } = &mut counts.table;
            for (level, node) in (MISSING..).zip([missing, below, above]) {
                let (classes, mean) = match node.outcome {
                    Outcome::Classes(classes) => (classes, 0.0),
                    _ => (vec![(0, node.weight)], node.value().unwrap_or_default()),
                };
                let held = classes.into_iter().filter(|class| class.1 > 0.0);
                cells.extend(held.map(|(class, weight)| (level, class, weight)));
                totals.sums.extend(self.stats.moments.map(|moments| node.weight * moments.offset(mean)));
            }
        }
        Ok(())
    }
}

/// Whether nearly all of a binned column's rows are integers in a short range, which need no count to show that
/// they are few.
pub(super) fn is_narrow(column: &Column) -> bool {
    column.bins().filter(|_| column.data_type().is_integer()).is_some_and(|bins| {
        let (first, last) = (bins.keys(0), bins.keys(column.cardinality() as u8 - 1));
        last.start().saturating_sub(*first.end()) <= MAX_COUNTED_VALUES as u64 / 2
    })
}

/// The least key that passes a test of the weight before it and its own, by halving rather than sorting.
/// Every key above one that passes must pass too.
fn first_key(mut rows: Vec<(u64, u64)>, passes: impl Fn(u64, u64) -> bool) -> Option<u64> {
    let (mut first, mut settled) = (None, 0);
    while !rows.is_empty() {
        let middle = rows.len() / 2;
        let pivot = rows.select_nth_unstable_by_key(middle, |row| row.0).1.0;
        let weight =
            |order| rows.iter().filter(|row| row.0.cmp(&pivot) == order).map(|row| row.1).sum::<u64>();
        let (before, own) = (settled + weight(Ordering::Less), weight(Ordering::Equal));
        if passes(before, own) {
            first = Some(pivot);
            rows.retain(|row| row.0 < pivot);
        } else {
            settled = before + own;
            rows.retain(|row| row.0 > pivot);
        }
    }
    first
}

fn byte_codes(column: &Column) -> &[u8] {
    match column.codes() {
        Codes::U8(codes) => codes,
        _ => unreachable!("a binned column has byte codes"),
    }
}
