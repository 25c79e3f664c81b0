//! Writing results.

mod draft;
mod file;
mod formula;
mod table;
mod terminal;
mod wide;

pub use file::OutputFile;
pub use table::TableFormat;
pub(crate) use table::TableWriter;
pub use terminal::{escaped_for, steers_terminal};
