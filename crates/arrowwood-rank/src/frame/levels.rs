//! Each row's level of a feature, or of several at once.

use arrow::array::ArrayRef;
use arrowwood_count::Kernel;
use arrowwood_table::{Codes, Column};
use hashbrown::HashMap;

use crate::binning::Cuts;

/// Each row's level, as a code.
#[derive(Clone)]
pub(super) struct Levels {
    pub codes: Codes,
    /// The number of codes for known rows, and so the code of missing ones.
    pub known: usize,
    pub has_missing: bool,
}

impl Levels {
    /// A level for each of a column's values, and those values.
    pub fn of(column: &Column) -> (Self, ArrayRef) {
        let (codes, values) = column.ranks();
        (Self { codes, known: values.len(), has_missing: column.has_missing() }, values)
    }

    /// The number of codes in use.
    pub fn size(&self) -> usize {
        self.known + usize::from(self.has_missing)
    }

    pub fn binned(&self, cuts: &Cuts) -> Self {
        let known = cuts.bins();
        let bins: Vec<_> =
            (1..=self.known as u32).map(|level| cuts.bin(level) as usize - 1).chain([known]).collect();
        let codes = Codes::collect(self.codes.iter().map(|code| bins[code as usize]), known);
        Self { codes, known, has_missing: self.has_missing }
    }

    /// A level for each pair of levels, in the order of this feature and then the other. None is missing.
    pub fn joint(&self, other: &Self) -> Self {
        let (stride, size) = (other.size(), self.size().saturating_mul(other.size()));
        let pairs = || self.codes.iter().zip(other.codes.iter());
        let (codes, known) = match (&self.codes, &other.codes) {
            (Codes::U8(first), Codes::U8(second)) if size <= 1 << u8::BITS => {
                (Codes::U8(combine(first, second, |a, b| a.wrapping_mul(stride as u8) + b).into()), size)
            }
            (Codes::U8(first), Codes::U8(second)) => (
                Codes::U16(combine(first, second, |a, b| u16::from(a) * stride as u16 + u16::from(b)).into()),
                size,
            ),
            _ if size <= self.codes.len() => {
                (Codes::collect(pairs().map(|(a, b)| a as usize * stride + b as usize), size), size)
            }
            _ => {
                let mut held: Vec<_> = pairs().collect();
                held.sort_unstable();
                held.dedup();
                let places: HashMap<_, _> = held.into_iter().zip(0..).collect();
                (Codes::collect(pairs().map(|pair| places[&pair]), places.len()), places.len())
            }
        };
        Self { codes, known, has_missing: false }
    }
}

fn combine<C: Copy + Default>(first: &[u8], second: &[u8], code: impl Fn(u8, u8) -> C) -> Vec<C> {
    let mut codes = vec![C::default(); first.len()];
    Kernel::detect().vectorise(
        #[inline(always)]
        || {
            for ((out, &a), &b) in codes.iter_mut().zip(first).zip(second) {
                *out = code(a, b);
            }
        },
    );
    codes
}
