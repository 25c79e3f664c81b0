//! Slices of codes, at whichever width the column has.

/// Codes of one, two or four bytes, however they are held.
pub(crate) enum ByWidth<A, B, C> {
    U8(A),
    U16(B),
    U32(C),
}

/// A run of one column's codes, which a node may reorder.
pub(crate) type Codes<'a> = ByWidth<&'a mut [u8], &'a mut [u16], &'a mut [u32]>;
/// All of one column's codes, which nodes borrow.
pub(crate) type StoredCodes = ByWidth<Vec<u8>, Vec<u16>, Vec<u32>>;

/// Evaluates an expression with `$slice` bound to the codes, at their own width.
macro_rules! with_codes {
    ($codes:expr, $slice:ident => $body:expr) => {
        match $codes {
            $crate::histogram::ByWidth::U8($slice) => $body,
            $crate::histogram::ByWidth::U16($slice) => $body,
            $crate::histogram::ByWidth::U32($slice) => $body,
        }
    };
}
pub(crate) use with_codes;

impl<'a> Codes<'a> {
    /// Keeps the first `length` codes, and returns the rest.
    pub fn split_off(&mut self, length: usize) -> Self {
        match self {
            Self::U8(codes) => Self::U8(split_off(codes, length)),
            Self::U16(codes) => Self::U16(split_off(codes, length)),
            Self::U32(codes) => Self::U32(split_off(codes, length)),
        }
    }

    /// The codes of an ordered column, which are always bytes.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::U8(codes) => codes,
            _ => &[],
        }
    }
}

/// Keeps the first `length` values, and returns the rest. An empty slice, standing for an absent column,
/// gives another.
pub(super) fn split_off<'a, T>(values: &mut &'a mut [T], length: usize) -> &'a mut [T] {
    values.split_off_mut(length..).unwrap_or_default()
}
