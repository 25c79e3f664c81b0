//! Rows as they were decoded, before a column is put together: their dictionaries, codes and types.

pub(crate) mod block;
pub(crate) mod codes;
pub(crate) mod convert;
pub mod hash;
pub(crate) mod intern;
pub(crate) mod matcher;
pub(crate) mod slice;
pub(crate) mod widen;
