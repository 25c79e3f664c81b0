//! The choice of instruction set, and the operations that dispatch on it.

use std::cell::Cell;
use std::sync::LazyLock;

use crate::backend::scalar::{self, ChannelColumn};
#[cfg(target_arch = "x86_64")]
use crate::backend::{avx2, avx512};
use crate::{Code, CodeSet, CodeSlice, Element, Mask, Scratch};

/// The environment variable that caps the instruction set.
const CAP_VARIABLE: &str = "ARROWWOOD_SIMD";

/// Fewer rows than this are counted in less time than a call to a back end takes.
const DISPATCH_MIN_ROWS: usize = 8;

const CACHE_LINE: usize = 64;
/// By the end of this many lines, the processor has begun to fetch ahead for itself.
const PREFETCHED_LINES: usize = 16;

thread_local! {
    static PINNED: Cell<Option<Kernel>> = const { Cell::new(None) };
}

/// `ARROWWOOD_SIMD` names no instruction set.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{CAP_VARIABLE} is {value:?}; set it to scalar, avx2, avx512 or neon, or unset it")]
#[non_exhaustive]
pub struct UnknownInstructionSet {
    /// The variable's value.
    pub value: String,
}

/// Counts and moves rows with one instruction set. Owning one proves that this processor can run it.
///
/// ```
/// use arrowwood_count::{CodeSet, Kernel, Mask, Scratch};
///
/// let kernel = Kernel::detect();
/// let outlook: [u8; 5] = [2, 0, 1, 0, 2];
/// let mut counts = [0; 3];
/// kernel.histogram(&outlook, &mut counts);
/// assert_eq!(counts, [2, 1, 2]);
///
/// // Move the days whose outlook is 0 or 1 to the front of another column.
/// let mut mask = Mask::default();
/// kernel.select(&outlook, &CodeSet::of(3, [0, 1]), &mut mask);
/// let mut days: [u32; 5] = [1, 2, 3, 4, 5];
/// kernel.partition(&mut days, &mask, &mut Scratch::default());
/// assert_eq!(days, [2, 3, 4, 1, 5]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel(Backend);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Backend {
    Scalar,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// Calls the function of this name in the kernel's back end.
macro_rules! dispatch {
    ($kernel:expr, $function:ident($($argument:expr),*)) => {
        match $kernel.0 {
            Backend::Scalar => scalar::$function($($argument),*),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: only `available` makes this kernel, once it has found the processor's features.
            Backend::Avx2 => unsafe { avx2::$function($($argument),*) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: only `available` makes this kernel, once it has found the processor's features.
            Backend::Avx512 => unsafe { avx512::$function($($argument),*) },
        }
    };
}

// After the macro, which it uses.
pub(crate) mod decode;

impl Kernel {
    /// The portable kernel.
    pub const SCALAR: Self = Self(Backend::Scalar);

    /// The fastest kernel that `ARROWWOOD_SIMD` allows, found once. An unknown value there allows only
    /// [`SCALAR`](Self::SCALAR); [`from_env`](Self::from_env) reports it.
    pub fn detect() -> Self {
        static DETECTED: LazyLock<Kernel> = LazyLock::new(|| Kernel::from_env().unwrap_or(Kernel::SCALAR));
        PINNED.get().unwrap_or_else(|| *DETECTED)
    }

    /// Makes [`detect`](Self::detect) give this kernel on the calling thread, so that one process can time
    /// several, each on a pool of its own.
    pub fn pin_to_thread(self) {
        PINNED.set(Some(self));
    }

    /// The fastest kernel that `ARROWWOOD_SIMD` allows, or an error if its value is unknown.
    pub fn from_env() -> Result<Self, UnknownInstructionSet> {
        Self::capped(&std::env::var_os(CAP_VARIABLE).unwrap_or_default().to_string_lossy())
    }

    fn capped(cap: &str) -> Result<Self, UnknownInstructionSet> {
        let widest = match cap {
            "scalar" => 0,
            "neon" => 128,
            "avx2" => 256,
            "avx512" | "" => 512,
            _ => return Err(UnknownInstructionSet { value: cap.to_owned() }),
        };
        Ok(Self::available()
            .into_iter()
            .rfind(|kernel| kernel.vector_bits() <= widest)
            .unwrap_or(Self::SCALAR))
    }

    /// Every kernel that this processor can run, slowest first.
    pub fn available() -> Vec<Self> {
        let backends = [
            (Backend::Scalar, true),
            #[cfg(target_arch = "x86_64")]
            (Backend::Avx2, avx2::is_supported()),
            #[cfg(target_arch = "x86_64")]
            (Backend::Avx512, avx512::is_supported()),
        ];
        backends.into_iter().filter_map(|(backend, runs)| runs.then_some(Self(backend))).collect()
    }

    /// The instruction set, as `ARROWWOOD_SIMD` spells it.
    pub fn name(self) -> &'static str {
        match self.0 {
            Backend::Scalar => "scalar",
            #[cfg(target_arch = "x86_64")]
            Backend::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Backend::Avx512 => "avx512",
        }
    }

    /// The width of the vectors that the back end is written for, or 0.
    fn vector_bits(self) -> usize {
        match self.0 {
            Backend::Scalar => 0,
            #[cfg(target_arch = "x86_64")]
            Backend::Avx2 => 256,
            #[cfg(target_arch = "x86_64")]
            Backend::Avx512 => 512,
        }
    }

    /// How often a column of bytes can be partitioned in the time that scattering it once takes.
    pub(crate) fn partitions_per_scatter(self) -> usize {
        match self.0 {
            Backend::Scalar => 0,
            #[cfg(target_arch = "x86_64")]
            Backend::Avx2 => 3,
            #[cfg(target_arch = "x86_64")]
            Backend::Avx512 => 10,
        }
    }

    /// Adds 1 to `counts[code]` for each code, wrapping on overflow.
    ///
    /// Vector code takes longer for more slots, so pass no more `counts` than the column has levels.
    #[inline]
    pub fn histogram<C: Code>(self, codes: &[C], counts: &mut [u32]) {
        match CodeSlice::new(codes) {
            CodeSlice::U8(bytes) if bytes.len() >= DISPATCH_MIN_ROWS => {
                dispatch!(self, histogram_bytes(bytes, counts))
            }
            _ => scalar::histogram(codes, counts),
        }
    }

    /// Adds each row's amount to `sums[code]`, wrapping on overflow. Rows end with the shorter input.
    #[inline]
    pub fn sum<C: Code>(self, codes: &[C], amounts: &[i64], sums: &mut [i64]) {
        match CodeSlice::new(codes) {
            CodeSlice::U8(bytes) => scalar::sum_bytes(bytes, amounts, sums),
            _ => scalar::sum(codes, amounts, sums),
        }
    }

    /// [`sum`](Self::sum) for four amounts a row and several `(codes, sums)` columns at once.
    ///
    /// It is fastest when `amounts` fits the cache and each `sums` starts at a multiple of 32 bytes.
    ///
    /// # Panics
    /// If a column has fewer codes than there are amounts.
    pub fn sum_channels<C: Code>(self, columns: &mut [ChannelColumn<C>], amounts: &[[i64; 4]]) {
        dispatch!(self, sum_channels(columns, amounts));
    }

    /// Overwrites `mask`, so that bit `i` says whether `codes[i]` is in `set`.
    #[inline]
    pub fn select<C: Code>(self, codes: &[C], set: &CodeSet, mask: &mut Mask) {
        match CodeSlice::new(codes) {
            CodeSlice::U8(bytes) => dispatch!(self, select(bytes, set, mask)),
            _ => scalar::select(codes, set, mask),
        }
    }

    /// Appends to `out` the ascending positions whose code is in `set`. Positions wrap at 2³².
    #[inline]
    pub fn positions<C: Code>(self, codes: &[C], set: &CodeSet, out: &mut Vec<u32>) {
        match CodeSlice::new(codes) {
            CodeSlice::U8(bytes) => dispatch!(self, positions(bytes, set, out)),
            _ => scalar::positions(codes, set, out),
        }
    }

    /// Moves the rows whose bit is set to the front, keeping the order on both sides.
    ///
    /// The other rows pass through `scratch`, so it is faster when they are the fewer.
    ///
    /// # Panics
    /// If `values` and `mask` differ in length.
    #[inline]
    pub fn partition<T: Element>(self, values: &mut [T], mask: &Mask, scratch: &mut Scratch) {
        assert_eq!(values.len(), mask.len(), "the mask must have one bit for each value");
        dispatch!(self, partition(values, mask, scratch));
    }

    /// Asks the processor to fetch the start of `values`, ahead of a loop too short for it to guess.
    #[inline]
    pub fn prefetch<T: Element>(self, values: &[T]) {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        for _line in bytes.iter().step_by(CACHE_LINE).take(PREFETCHED_LINES).chain(bytes.last()) {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: every x86-64 processor has SSE, and a prefetch changes no memory.
            unsafe {
                use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
                _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(_line).cast());
            }
        }
    }

    /// Fills `values` with `source`, partitioned.
    pub(crate) fn partition_copy(self, source: &[u8], values: &mut [u8], mask: &Mask, scratch: &mut Scratch) {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: only `available` makes this kernel, once it has found the processor's features.
            Backend::Avx512 => unsafe { avx512::partition_copy(source, values, mask, scratch) },
            _ => {
                values.copy_from_slice(source);
                self.partition(values, mask, scratch);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cap_picks_the_fastest_kernel_within_it() {
        for kernel in Kernel::available() {
            assert_eq!(Kernel::capped(kernel.name()), Ok(kernel));
        }
        assert_eq!(Kernel::capped("").ok(), Kernel::available().pop());
        assert_eq!(Kernel::capped("avx512"), Kernel::capped(""));
        assert_eq!(Kernel::capped("neon"), Ok(Kernel::SCALAR));
    }

    #[test]
    fn an_unknown_cap_is_quoted_with_the_choices() {
        let message = Kernel::capped("sse2").unwrap_err().to_string();
        assert_eq!(
            message,
            r#"ARROWWOOD_SIMD is "sse2"; set it to scalar, avx2, avx512 or neon, or unset it"#
        );
    }
}
