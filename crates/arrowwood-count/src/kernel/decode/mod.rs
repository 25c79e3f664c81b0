//! Turning stored columns into codes: unpacking, leaving gaps for missing rows, and recoding.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod runs;
mod scalar;

pub use runs::MalformedRuns;

use super::{Backend, Kernel};
use crate::{Code, Element, Mask};

impl Kernel {
    /// Fills `out` from `width`-bit codes in Parquet's hybrid of repeated and bit-packed runs.
    ///
    /// It fails if the runs end too soon, or if the codes are wider than `C`.
    pub fn decode_runs<C: Code>(
        self,
        bytes: &[u8],
        width: usize,
        out: &mut [C],
    ) -> Result<(), MalformedRuns> {
        if width > 8 * size_of::<C>() {
            return Err(MalformedRuns);
        }
        dispatch!(self, decode_runs(bytes, width, out))
    }

    /// Moves the first values, in order, to the rows whose bit is set, and fills the other rows.
    ///
    /// # Panics
    /// If `values` and `mask` differ in length.
    pub fn spread<T: Element>(self, values: &mut [T], mask: &Mask, filler: T) {
        assert_eq!(values.len(), mask.len(), "the mask must have one bit for each value");
        dispatch!(self, spread(values, mask, filler));
    }

    /// Runs `work` with this kernel's instructions, which the compiler may then use for its loops.
    ///
    /// That reaches only code that is inlined, so mark the closure `#[inline(always)]`.
    #[inline]
    pub fn vectorise<R>(self, work: impl FnOnce() -> R) -> R {
        dispatch!(self, vectorise(work))
    }

    /// Writes `table[code]` for each code, or 0 if the table is too short.
    ///
    /// # Panics
    /// If `codes` and `out` differ in length.
    pub fn translate<C: Code, D: Code>(self, codes: &[C], table: &[D], out: &mut [D]) {
        assert_eq!(codes.len(), out.len(), "there must be one result for each code");
        if size_of::<C>() == 1 && size_of::<D>() == 1 {
            let (codes, table) = (bytemuck::cast_slice(codes), bytemuck::cast_slice(table));
            dispatch!(self, translate_bytes(codes, table, bytemuck::cast_slice_mut(out)));
        } else {
            scalar::translate(codes, table, out);
        }
    }
}
