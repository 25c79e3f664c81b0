//! The choice of instruction set, and the operations that dispatch on it.

use std::sync::LazyLock;

use crate::backend::scalar;
use crate::{Code, CodeSet, Element, Mask, Scratch};

/// The environment variable that caps the instruction set.
const CAP_VARIABLE: &str = "ARROWWOOD_SIMD";

/// `ARROWWOOD_SIMD` names no instruction set.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{CAP_VARIABLE} is {value:?}; set it to scalar, avx2, avx512 or neon, or unset it")]
pub struct UnknownInstructionSet {
    /// The variable's value.
    pub value: String,
}

/// Counts and moves rows with one instruction set. Owning one proves that this processor can run it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel(Backend);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Backend {
    Scalar,
}

impl Kernel {
    /// The portable kernel.
    pub const SCALAR: Self = Self(Backend::Scalar);

    /// The fastest kernel that `ARROWWOOD_SIMD` allows, found once. An unknown value there caps nothing.
    pub fn detect() -> Self {
        static DETECTED: LazyLock<Kernel> = LazyLock::new(|| Kernel::from_env().unwrap_or(Kernel::SCALAR));
        *DETECTED
    }

    /// The fastest kernel that `ARROWWOOD_SIMD` allows, or an error if its value is unknown.
    pub fn from_env() -> Result<Self, UnknownInstructionSet> {
        match &*std::env::var_os(CAP_VARIABLE).unwrap_or_default().to_string_lossy() {
            "" | "scalar" | "avx2" | "avx512" | "neon" => Ok(Self::SCALAR),
            value => Err(UnknownInstructionSet { value: value.to_owned() }),
        }
    }

    /// Every kernel that this processor can run, slowest first.
    pub fn available() -> Vec<Self> {
        vec![Self::SCALAR]
    }

    /// The instruction set, as `ARROWWOOD_SIMD` spells it.
    pub fn name(self) -> &'static str {
        "scalar"
    }

    /// Adds 1 to `counts[code]` for each code, wrapping on overflow.
    pub fn histogram<C: Code>(self, codes: &[C], counts: &mut [u32]) {
        scalar::histogram(codes, counts)
    }

    /// Adds each row's amount to `sums[code]`, wrapping on overflow.
    pub fn sum<C: Code>(self, codes: &[C], amounts: &[i64], sums: &mut [i64]) {
        scalar::sum(codes, amounts, sums)
    }

    /// [`sum`](Self::sum) for four amounts a row and several `(codes, sums)` columns at once.
    pub fn sum_lanes<C: Code>(self, columns: &mut [(&[C], &mut [[i64; 4]])], amounts: &[[i64; 4]]) {
        scalar::sum_lanes(columns, amounts)
    }

    /// Overwrites `mask`, so that bit `i` says whether `codes[i]` is in `set`.
    pub fn select<C: Code>(self, codes: &[C], set: &CodeSet, mask: &mut Mask) {
        mask.fill(codes.len(), |words| scalar::select(codes, set, words));
    }

    /// Appends to `out` the ascending positions whose code is in `set`.
    pub fn positions<C: Code>(self, codes: &[C], set: &CodeSet, out: &mut Vec<u32>) {
        out.extend(codes.iter().zip(0..).filter(|&(&code, _)| set.contains(code.into())).map(|(_, row)| row));
    }

    /// Moves the rows whose bit is set to the front, keeping the order on both sides.
    ///
    /// # Panics
    /// If `values` and `mask` differ in length.
    pub fn partition<T: Element>(self, values: &mut [T], mask: &Mask, scratch: &mut Scratch) {
        assert_eq!(values.len(), mask.len(), "the mask must have one bit for each value");
        scalar::partition(values, mask, scratch.take(mask.len() - mask.count() + 1));
    }
}
