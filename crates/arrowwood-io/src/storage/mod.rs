//! The bytes of a file or a remote object, and the paths and URLs that name them.

pub(crate) mod address;
pub(crate) mod handle;
pub(crate) mod object;
