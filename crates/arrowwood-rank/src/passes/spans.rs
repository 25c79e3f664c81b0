//! Finding the exact ends of bins of equal weight, without holding a column's values.
//!
//! A pass cuts some *spans* of keys into parts, and weighs each part. A part whose values all fall in one
//! bin is done with. Any other becomes a span of the next pass, and is hundreds of times narrower. Once a
//! span has few rows, each of its values is a part.

use arrowwood_table::EqualWidthBins;
use serde::{Deserialize, Serialize};

use super::marks::positions;
use crate::binning::Quantiles;

/// The parts that one pass cuts a column's spans into, in all.
const PARTS: usize = 1 << 14;

/// Some of a column's rows, whose keys are in a range that holds no other row's.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Part {
    /// Tells which parts of different shares are the same one, and orders them.
    label: u64,
    least: u64,
    greatest: u64,
    rows: u64,
    units: u64,
}

impl Part {
    const EMPTY: Self = Self { label: 0, least: u64::MAX, greatest: 0, rows: 0, units: 0 };
    /// Stands for all of a column's rows, before anything is known of them.
    pub const WHOLE: Self = Self { label: 0, least: 0, greatest: u64::MAX, rows: u64::MAX, units: 0 };

    #[inline]
    fn add(&mut self, other: Self) {
        (self.least, self.greatest) = (self.least.min(other.least), self.greatest.max(other.greatest));
        self.rows += other.rows;
        self.units += other.units;
    }
}

/// Puts parts in order, and joins those that are the same.
pub(super) fn tidy(parts: &mut Vec<Part>) {
    parts.sort_unstable_by_key(|part| part.label);
    parts.dedup_by(|next, kept| (next.label == kept.label).then(|| kept.add(*next)).is_some());
}

/// Weighs the parts of some spans, which are in order.
pub(super) struct Scale<'a> {
    spans: &'a [Part],
    /// Where each span starts and ends, so that a key is inside one if it has passed an odd number.
    marks: Vec<u64>,
    parts_each: usize,
    rulers: Vec<EqualWidthBins>,
    /// Each span's parts in turn.
    parts: Vec<Part>,
    /// The rows of the spans that have few.
    rows: Vec<Part>,
}

impl<'a> Scale<'a> {
    pub fn new(spans: &'a [Part]) -> Self {
        let bits = (PARTS / spans.len().max(1)).ilog2();
        let rulers = spans.iter().map(|span| EqualWidthBins::new(span.least, span.greatest, bits)).collect();
        let marks = spans
            .iter()
            .flat_map(|span| [Some(span.least), span.greatest.checked_add(1)])
            .flatten()
            .collect();
        Self { spans, marks, parts_each: 1 << bits, rulers, parts: Vec::new(), rows: Vec::new() }
    }

    /// Adds some rows, which are one unit each unless `units` says otherwise.
    pub fn add(&mut self, keys: &[u64], units: Option<&[u64]>) {
        let passed = positions(&self.marks, keys);
        let (mut inside, mut count) = (vec![0; keys.len()], 0);
        for (row, passed) in (0_u32..).zip(&passed) {
            inside[count] = row;
            count += *passed as usize % 2;
        }

        if self.spans.iter().any(|span| span.rows > self.parts_each as u64) {
            self.parts.resize(self.spans.len() * self.parts_each, Part::EMPTY);
        }
        for row in inside[..count].iter().map(|&row| row as usize) {
            let (key, index) = (keys[row], passed[row] as usize / 2);
            let (span, units) = (&self.spans[index], units.map_or(1, |units| units[row]));
            let row = Part { label: key, least: key, greatest: key, rows: 1, units };
            if span.rows <= self.parts_each as u64 {
                self.rows.push(row);
            } else {
                self.parts[index * self.parts_each + self.rulers[index].bin(key)].add(row);
            }
        }
    }

    /// The parts that have rows, in order.
    pub fn finish(mut self) -> Vec<Part> {
        for ((span, ruler), parts) in
            self.spans.iter().zip(&self.rulers).zip(self.parts.chunks(self.parts_each))
        {
            let held = parts.iter().zip(0..).filter(|(part, _)| part.rows > 0);
            self.rows.extend(
                held.map(|(part, index)| Part { label: ruler.last_key(index).min(span.greatest), ..*part }),
            );
        }
        tidy(&mut self.rows);
        self.rows
    }
}

/// What is known so far of where a column's bins start.
pub(super) struct Search {
    quantiles: Quantiles,
    total: u64,
    pub rows: u64,
    /// The least key yet found in each bin.
    firsts: Vec<Option<u64>>,
    /// The spans that may hold values of several bins, each with the units below it.
    open: Vec<(Part, u64)>,
}

impl Search {
    /// Starts from the parts of the whole column.
    pub fn new(quantiles: Quantiles, parts: &[Part]) -> Self {
        let (total, rows) =
            parts.iter().fold((0, 0), |(units, rows), part| (units + part.units, rows + part.rows));
        let firsts = vec![None; quantiles.bins.into()];
        let mut search = Self { quantiles, total, rows, firsts, open: vec![(Part::WHOLE, 0)] };
        search.narrow(parts);
        search
    }

    /// Takes in the parts of the open spans.
    pub fn narrow(&mut self, parts: &[Part]) {
        let (mut parts, (quantiles, total)) = (parts.iter().peekable(), (self.quantiles, self.total));
        for (span, mut below) in std::mem::take(&mut self.open) {
            while let Some(part) = parts.next_if(|part| part.least <= span.greatest) {
                let [lowest, highest] = [below, below + part.units].map(|end| quantiles.bin(end, 0, total));
                if lowest == highest || part.least == part.greatest {
                    let first = &mut self.firsts[usize::from(quantiles.bin(below, part.units, total))];
                    *first = Some(first.map_or(part.least, |first| first.min(part.least)));
                } else {
                    self.open.push((*part, below));
                }
                below += part.units;
            }
        }
    }

    /// The spans that are still to be weighed.
    pub fn spans(&self) -> Vec<Part> {
        self.open.iter().map(|open| open.0).collect()
    }

    /// The first key of each bin that has any, once no span is left.
    pub fn firsts(&self) -> Vec<u64> {
        self.firsts.iter().flatten().copied().collect()
    }
}
