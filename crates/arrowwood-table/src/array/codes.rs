//! Dictionary codes at the narrowest width.

use std::sync::Arc;

use arrow::array::{ArrayRef, UInt8Array, UInt16Array, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::ArrowNativeType;
use arrowwood_count::{CodeSlice, Kernel};

/// Rows are recoded in runs that are still in the cache when their largest code is sought.
const RUN_ROWS: usize = 16 * 1024;

/// One dictionary code for each row.
#[derive(Clone, Debug, PartialEq)]
pub enum Codes {
    /// Codes below 2⁸.
    U8(ScalarBuffer<u8>),
    /// Codes below 2¹⁶.
    U16(ScalarBuffer<u16>),
    /// Any codes.
    U32(ScalarBuffer<u32>),
}

/// Evaluates `$body` with `$buffer` bound to the codes at their own width.
#[macro_export]
macro_rules! with_codes {
    ($codes:expr, $buffer:ident => $body:expr) => {
        match $codes {
            $crate::Codes::U8($buffer) => $body,
            $crate::Codes::U16($buffer) => $body,
            $crate::Codes::U32($buffer) => $body,
        }
    };
}

/// Evaluates `$body` with `$C` as the narrowest [`Code`] type that holds `$largest`.
#[macro_export]
macro_rules! with_width {
    ($largest:expr, $C:ident => $body:expr) => {
        match $largest {
            0..=0xff => {
                type $C = u8;
                $body
            }
            0x100..=0xffff => {
                type $C = u16;
                $body
            }
            _ => {
                type $C = u32;
                $body
            }
        }
    };
}

impl Codes {
    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        with_codes!(self, codes => codes.len())
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The code of a row.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline]
    pub fn get(&self, row: usize) -> u32 {
        with_codes!(self, codes => codes[row].as_usize() as u32)
    }

    /// The codes, as the kernel takes them.
    pub fn as_slice(&self) -> CodeSlice<'_> {
        with_codes!(self, codes => CodeSlice::new(codes))
    }

    /// Each row's code, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = u32> {
        (0..self.len()).map(|row| self.get(row))
    }

    /// Calls `visit` with each row's position and code, which is faster than [`Self::iter`].
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize)) {
        with_codes!(self, codes => codes.iter().enumerate().for_each(|(row, code)| visit(row, code.as_usize())));
    }

    /// The codes as they are in memory.
    pub fn bytes(&self) -> &[u8] {
        with_codes!(self, codes => codes.inner().as_slice())
    }

    /// A run of rows, sharing this memory.
    pub(crate) fn slice(&self, offset: usize, len: usize) -> Self {
        with_codes!(self, codes => Code::wrap(codes.slice(offset, len)))
    }

    /// Collects codes of at most `largest`.
    pub fn collect(codes: impl Iterator<Item = usize>, largest: usize) -> Self {
        with_width!(largest, C => C::wrap(codes.map(C::usize_as).collect::<Vec<_>>().into()))
    }

    /// The codes as an array that shares their memory, with nulls for the code `missing`.
    pub fn to_arrow(&self, missing: usize) -> ArrayRef {
        self.with_nulls(self.nulls(missing))
    }

    /// The codes as an array that shares their memory.
    pub fn as_array(&self) -> ArrayRef {
        self.with_nulls(None)
    }

    fn with_nulls(&self, nulls: Option<NullBuffer>) -> ArrayRef {
        match self {
            Self::U8(codes) => Arc::new(UInt8Array::new(codes.clone(), nulls)),
            Self::U16(codes) => Arc::new(UInt16Array::new(codes.clone(), nulls)),
            Self::U32(codes) => Arc::new(UInt32Array::new(codes.clone(), nulls)),
        }
    }

    /// Joins codes of at most `largest`.
    pub(crate) fn concat(parts: &[&Self], largest: usize) -> Self {
        with_width!(largest, C => {
            let mut all = Vec::with_capacity(parts.iter().map(|part| part.len()).sum());
            for part in parts {
                with_codes!(part, codes => all.extend(codes.iter().map(|code| C::usize_as(code.as_usize()))));
            }
            Code::wrap(all.into())
        })
    }

    /// Marks the rows whose code is `missing`, if there are any.
    pub(crate) fn nulls(&self, missing: usize) -> Option<NullBuffer> {
        with_codes!(self, codes => (largest(codes) >= missing).then(|| {
            BooleanBuffer::collect_bool(codes.len(), |row| codes[row].as_usize() < missing).into()
        }))
    }
}

impl Default for Codes {
    fn default() -> Self {
        Self::U8(Vec::new().into())
    }
}

/// An integer type that codes are stored in.
pub trait Code: arrowwood_count::Code + ArrowNativeType + Ord {
    /// Codes of this width as [`Codes`].
    fn wrap(codes: ScalarBuffer<Self>) -> Codes;
}

impl Code for u8 {
    fn wrap(codes: ScalarBuffer<Self>) -> Codes {
        Codes::U8(codes)
    }
}

impl Code for u16 {
    fn wrap(codes: ScalarBuffer<Self>) -> Codes {
        Codes::U16(codes)
    }
}

impl Code for u32 {
    fn wrap(codes: ScalarBuffer<Self>) -> Codes {
        Codes::U32(codes)
    }
}

/// The largest code, or 0 if there is none.
pub fn largest<C: Code>(codes: &[C]) -> usize {
    Kernel::detect()
        .vectorise(
            #[inline(always)]
            || codes.iter().copied().fold(C::default(), C::max),
        )
        .as_usize()
}

/// Looks each code up in `table`, and returns the largest result.
pub(crate) fn translate<C: Code>(codes: &Codes, table: &[C], out: &mut [C]) -> usize {
    with_codes!(codes, codes => {
        let runs = codes.chunks(RUN_ROWS).zip(out.chunks_mut(RUN_ROWS));
        runs.fold(0, |so_far, (codes, out)| {
            Kernel::detect().translate(codes, table, out);
            largest(out).max(so_far)
        })
    })
}
