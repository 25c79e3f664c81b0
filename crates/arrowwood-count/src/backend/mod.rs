//! The operations, once for each instruction set.

pub(crate) mod scalar;
