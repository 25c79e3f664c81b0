//! The types that columns hold, and scratch space for moving them.

use std::ops::Range;

/// A value that the kernel can move: `u8`, `u16`, `u32`, `u64`, `i64` or `f64`.
pub trait Element: Copy + Default + Send + Sync + sealed::Sealed {}

/// A dictionary code: `u8`, `u16` or `u32`.
pub trait Code: Element + Into<u32> {}

mod sealed {
    /// Any bit pattern is a valid element, so the back ends need only know its width.
    pub trait Sealed: bytemuck::Pod {}
}

macro_rules! elements {
    ($($type:ty),*) => {$(
        impl sealed::Sealed for $type {}
        impl Element for $type {}
    )*};
}
elements!(u8, u16, u32, u64, i64, f64);

impl Code for u8 {}
impl Code for u16 {}
impl Code for u32 {}

/// The position of a code in a table.
#[inline(always)]
pub(crate) fn slot<C: Code>(code: C) -> usize {
    code.into() as usize
}

/// A column of codes whose width is known only at run time.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum CodeSlice<'a> {
    /// One byte a code.
    U8(&'a [u8]),
    /// Two bytes a code.
    U16(&'a [u16]),
    /// Four bytes a code.
    U32(&'a [u32]),
}

/// Evaluates `$body` with `$codes` bound to the typed slice inside a [`CodeSlice`].
macro_rules! with_codes {
    ($slice:expr, |$codes:ident| $body:expr) => {
        match $slice {
            CodeSlice::U8($codes) => $body,
            CodeSlice::U16($codes) => $body,
            CodeSlice::U32($codes) => $body,
        }
    };
}
pub(crate) use with_codes;

impl<'a> CodeSlice<'a> {
    /// Wraps a slice of any code type.
    #[inline]
    pub fn new<C: Code>(codes: &'a [C]) -> Self {
        match size_of::<C>() {
            1 => Self::U8(bytemuck::cast_slice(codes)),
            2 => Self::U16(bytemuck::cast_slice(codes)),
            _ => Self::U32(bytemuck::cast_slice(codes)),
        }
    }

    /// The number of rows.
    pub fn len(self) -> usize {
        with_codes!(self, |codes| codes.len())
    }

    /// Whether there are no rows.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The codes of `rows`, which must lie within the column.
    pub fn slice(self, rows: Range<usize>) -> Self {
        with_codes!(self, |codes| Self::new(&codes[rows]))
    }
}

/// Scratch space for moving rows, reusable across calls and element types.
#[derive(Debug, Default)]
pub struct Scratch {
    words: Vec<u64>,
}

impl Scratch {
    /// Space for `len` elements, which hold whatever was left there.
    #[inline]
    pub(crate) fn take<T: Element>(&mut self, len: usize) -> &mut [T] {
        let words = (len * size_of::<T>()).div_ceil(size_of::<u64>());
        if self.words.len() < words {
            // The old contents are not needed, and pages of zeroes cost nothing until they are touched.
            self.words = vec![0; words.next_power_of_two()];
        }
        &mut bytemuck::cast_slice_mut(&mut self.words)[..len]
    }
}
