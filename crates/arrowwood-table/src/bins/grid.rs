//! Finding a number's bin by table lookup.
//!
//! A fine, even grid is laid over the cuts, and a table gives the first bin in each cell. A cut
//! that is alone in its cell is moved to the cell's end, so for most columns the table is the
//! whole answer. Cuts that crowd into one cell cost a few steps of a branch-free binary search.

use arrowwood_count::Kernel;

use super::quantiles::Cut;
use crate::value::key::{Keyed, Storage, last_key_where};

/// The table fits in the first-level cache.
const CELLS: usize = 1 << 14;
/// Cell 0 is for NaN, and a few at each end are for numbers beyond the cuts.
const MARGIN: f64 = 4.0;
/// Cells are computed a run at a time, which lets the compiler use vectors.
const RUN: usize = 512;
/// With fewer rows, finding the ends of cells costs more than the search that it saves.
const MOVE_CUTS_FROM_ROWS: usize = 200_000;

/// A lookup table that gives the bin of a number.
pub struct Grid {
    axis: Axis,
    first_bins: Box<[u8; CELLS]>,
    /// The last key of each bin, and then `u64::MAX` for as far as a search can reach.
    last_keys: [u64; 512],
    /// The first stride of the search, or 0 if no cut is inside a cell.
    stride: u8,
}

impl Grid {
    /// Lays a grid over the cuts, moving those that are free to move if `rows` make it pay.
    pub(super) fn new(cuts: &mut [Cut], storage: Storage, rows: usize) -> Self {
        let axis = Axis::spanning(cuts.iter().map(|cut| storage.approximate(cut.key)));
        let cell_of = |key| usize::from(axis.cell(storage.approximate(key)));
        let greatest = *storage.keys().end();
        let mut first_bins = Box::new([0; CELLS]);
        let (mut bin, mut next_cell, mut most_inside) = (0, 1, 0);
        for crowd in cuts.chunk_by_mut(|a, b| cell_of(a.key) == cell_of(b.key)) {
            let cell = cell_of(crowd[0].key);
            if let [Cut { key, pinned: false }] = crowd
                && rows >= MOVE_CUTS_FROM_ROWS
            {
                *key = last_key_where(*key..=greatest, |key| cell_of(key) == cell).unwrap_or(*key);
            }
            let inside = crowd.iter().filter(|cut| cut.key < greatest && cell_of(cut.key + 1) == cell);
            most_inside = inside.count().max(most_inside);
            first_bins[next_cell..=cell].fill(bin);
            (bin, next_cell) = (bin + crowd.len() as u8, cell + 1);
        }
        first_bins[next_cell..].fill(bin);
        first_bins[0] = bin + 1;

        let last_keys = std::array::from_fn(|bin| cuts.get(bin).map_or(u64::MAX, |cut| cut.key));
        Self { axis, first_bins, last_keys, stride: ((most_inside + 1).next_power_of_two() / 2) as u8 }
    }

    /// Writes each number's bin, and for NaN the code after the last bin.
    pub(super) fn bin<T: Keyed>(&self, numbers: &[T], out: &mut [u8]) {
        let (mut cells, mut keys) = ([0; RUN], [0; RUN]);
        let (kernel, first_bins) = (Kernel::detect(), &*self.first_bins);
        for (numbers, out) in numbers.chunks(RUN).zip(out.chunks_mut(RUN)) {
            kernel.vectorise(
                #[inline(always)]
                || self.axis.cells(numbers, &mut cells),
            );
            out.iter_mut().zip(&cells).for_each(|(bin, &cell)| *bin = first_bins[usize::from(cell) % CELLS]);
            if self.stride > 0 {
                keys.iter_mut().zip(numbers).for_each(|(key, number)| *key = number.key());
                self.search(&keys, out);
            }
        }
    }

    /// Moves each bin up past the cuts in its cell that are below its key.
    fn search(&self, keys: &[u64], bins: &mut [u8]) {
        let mut stride = self.stride;
        while stride > 0 {
            for (bin, &key) in bins.iter_mut().zip(keys) {
                let passed = self.last_keys[usize::from(*bin) + usize::from(stride - 1)] < key;
                *bin += stride * u8::from(passed);
            }
            stride /= 2;
        }
    }
}

/// A map from numbers to cells that never decreases.
#[derive(Clone, Copy)]
struct Axis {
    origin: f64,
    scale: f64,
}

impl Axis {
    fn spanning(ascending: impl DoubleEndedIterator<Item = f64>) -> Self {
        let mut finite = ascending.filter(|number| number.is_finite());
        let origin = finite.next().unwrap_or(0.0);
        let scale = (CELLS as f64 - 2.0 * MARGIN) / (finite.next_back().unwrap_or(origin) - origin);
        Self { origin, scale: if scale.is_normal() { scale } else { 1.0 } }
    }

    #[inline(always)]
    fn cells<T: Keyed>(self, numbers: &[T], cells: &mut [u16]) {
        for (cell, number) in cells.iter_mut().zip(numbers) {
            *cell = self.cell(number.approximate());
        }
    }

    #[inline(always)]
    fn cell(self, number: f64) -> u16 {
        // Adding 2²³ leaves the nearest integer in the low bits, at less cost than a checked cast.
        const ROUNDER: f32 = (1 << 23) as f32;
        let offset = ((number - self.origin) * self.scale) as f32 + MARGIN as f32;
        let cell = if offset.is_nan() { 0.0 } else { offset.clamp(1.0, (CELLS - 1) as f32) };
        (cell + ROUNDER).to_bits() as u16
    }
}
