//! Exact answers for an ordered column with many values, without sorting it.
//!
//! The column's byte codes come from a sample. They say which rows need a closer look, and decide nothing.

use arrowwood_count::{CodeSet, Kernel};
use arrowwood_table::{Bins, Codes, Column};
use arrowwood_tree::{Cut, Dataset, Outcome, Scalar, best_cuts};
use hashbrown::HashSet;

use super::{Frame, Levels};
use crate::Error;
use crate::binning::Quantiles;
use crate::outcomes::Outcomes;
use crate::population::square;
use crate::score::{Evidence, MAX_COUNTED_VALUES};
use crate::table::{MISSING, Table};

/// Keys are gathered in runs that stay in the cache.
const RUN_ROWS: usize = 4096;

impl Frame<'_> {
    /// The number of values in the rows that count, unless they are floats and too many to be of interest.
    pub(super) fn distinct(&self, column: &Column, bins: &Bins) -> Option<usize> {
        let (guide, known) = (guide(column), column.cardinality());
        let counts =
            |&row: &u32| usize::from(guide[row as usize]) < known && self.outcomes.weight(row as usize) > 0.0;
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

    /// Each row's bin, of at most 255. Only the codes that straddle the end of one are sorted.
    pub(super) fn equal_bins(&self, column: &Column, bins: &Bins, quantiles: Quantiles) -> Levels {
        let (guide, known, kernel) = (guide(column), column.cardinality(), Kernel::detect());
        let units_of = |row: usize| quantiles.units(self.outcomes.weight(row));
        let mut units = vec![0; known + 1];
        if matches!(self.outcomes, Outcomes::Counted { .. }) {
            let all = Levels { codes: column.codes().clone(), known, has_missing: false };
            self.table(&all)
                .levels()
                .for_each(|(level, rows)| units[level as usize - 1] = quantiles.units(rows));
        } else {
            guide.iter().enumerate().for_each(|(row, &code)| units[usize::from(code)] += units_of(row));
        }
        let total = units[..known].iter().sum();

        let mut bin_of_code = vec![quantiles.bins as u8; known + 1];
        let (mut straddling, mut starts, mut below) = (CodeSet::new(known), Vec::new(), 0);
        for (code, &own) in units[..known].iter().enumerate() {
            bin_of_code[code] = quantiles.bin(below, own, total) as u8;
            if quantiles.bin(below, 0, total) != quantiles.bin(below + own, 0, total)
                && !bins.is_single(code as u8)
            {
                straddling.insert(code as u32);
            }
            starts.push(below);
            below += own;
        }
        let mut codes = vec![0; guide.len()];
        kernel.translate(guide, &bin_of_code, &mut codes);

        let (mut rows, mut keys) = (Vec::new(), Vec::new());
        kernel.positions(guide, &straddling, &mut rows);
        bins.gather(&rows, &mut keys);
        let mut by_code = vec![Vec::new(); known];
        for (key, row) in keys.into_iter().zip(rows) {
            by_code[usize::from(guide[row as usize])].push((key, row));
        }
        for (mut rows, mut below) in by_code.into_iter().zip(starts) {
            rows.sort_unstable_by_key(|row| row.0);
            for value in rows.chunk_by(|a, b| a.0 == b.0) {
                let own = value.iter().map(|row| units_of(row.1 as usize)).sum();
                let bin = quantiles.bin(below, own, total) as u8;
                value.iter().for_each(|row| codes[row.1 as usize] = bin);
                below += own;
            }
        }
        Levels {
            codes: Codes::U8(codes.into()),
            known: quantiles.bins.into(),
            has_missing: column.has_missing(),
        }
    }

    /// Fills in the best cut of each of the features, and its table.
    pub(super) fn cut(&self, evidence: Vec<&mut Evidence>, data: Dataset) -> Result<(), Error> {
        let types: Vec<_> = data.features.iter().map(|column| column.data_type().clone()).collect();
        let squares = |rows: usize| (0..rows).map(|row| square(self.outcomes.weight(row))).sum::<f64>();
        let typical_weight =
            data.weights.as_ref().map(|weights| squares(weights.values.len()) / self.population.weight());
        for ((evidence, cut), data_type) in evidence.into_iter().zip(best_cuts(data)?).zip(types) {
            let Cut { threshold, branches: [below, above, missing] } =
                cut.expect("the column has many values");
            evidence.threshold = Some(Scalar::new(threshold, &data_type));
            let Table { cells, sums, squares } = &mut evidence.table;
            for (level, node) in (MISSING..).zip([missing, below, above]) {
                squares.extend(typical_weight.map(|typical| typical * node.weight));
                match node.outcome {
                    Outcome::Classes(classes) => {
                        cells.extend(classes.into_iter().map(|(class, weight)| (level, class, weight)));
                    }
                    Outcome::Numbers { mean, .. } => {
                        cells.push((level, 0, node.weight));
                        sums.extend(self.population.spread.map(|spread| node.weight * spread.offset(mean)));
                    }
                }
            }
            cells.retain(|cell| cell.2 > 0.0);
        }
        Ok(())
    }
}

fn guide(column: &Column) -> &[u8] {
    match column.codes() {
        Codes::U8(codes) => codes,
        _ => unreachable!("a binned column has byte codes"),
    }
}
