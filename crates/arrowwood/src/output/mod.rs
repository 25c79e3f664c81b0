//! Writing results.

mod draft;
mod file;
mod formula;
mod table;

pub use file::OutputFile;
pub use table::TableFormat;
pub(crate) use table::TableWriter;
