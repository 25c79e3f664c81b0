//! The operations, once for each instruction set.
//!
//! A vector back end handles the inputs on which it measures faster, and hands the rest to [`scalar`].
//! `cargo bench` times both sides of every threshold; those named here were set on an AMD Zen 4.

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
pub(crate) mod avx2;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
pub(crate) mod avx512;
pub(crate) mod scalar;

/// The number of different one-byte codes.
pub(crate) const BYTE_CODES: usize = 256;

/// The rows that a partition may write past the end of those it has moved: one vector of the widest kind.
pub(crate) const SPARE_ROWS: usize = 64;
