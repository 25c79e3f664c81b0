//! Files, URLs and Arrow streams as the columns of `arrowwood-table`.
//!
//! A [`Source`] is one table made of any number of files. [`Source::scan`] streams its rows in bounded memory,
//! and [`Source::read`] loads whole columns. A table too large for memory is encoded as [`Chunk`]s instead.
//!
//! | Folder | What it holds |
//! |---|---|
//! | `storage/` | Bytes that can be read at any offset, from a disk or a network |
//! | `files/` | The files that a path stands for, and the logs that say which of them count |
//! | `remote/` | Object stores and web servers |
//! | `decode/` | What the formats share: the reader trait, the memory budget, structs and extension types |
//! | `ipc/`, `parquet/`, `csv/` | One format each |
//! | `cache/` | A stream's rows, kept for another pass |
//! | `filter/` | SQL conditions on rows |
//! | `source/` | Many files as one table |
//! | `spill/` | Chunks of encoded rows, for training beyond memory |
//!
//! Each folder uses only those above it. Decoding runs on the current rayon pool.
//!
//! ```
//! use std::sync::Arc;
//! use arrow::array::{ArrayRef, RecordBatch, RecordBatchIterator, StringArray};
//! use arrowwood_io::{Request, Source};
//! use arrowwood_table::Progress;
//!
//! let sky: ArrayRef = Arc::new(StringArray::from(vec![Some("sun"), None, Some("rain")]));
//! let batch = RecordBatch::try_from_iter([("sky", sky)])?;
//! let reader = RecordBatchIterator::new([Ok(batch.clone())], batch.schema());
//!
//! let source = Source::from_reader(Box::new(reader))?;
//! let table = source.read(&[Request::Feature("sky".into())], &Progress::default())?;
//! let codes = table.columns[0].codes();
//! assert_eq!([codes.get(0), codes.get(1), codes.get(2)], [1, 2, 0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cache;
mod csv;
mod decode;
mod files;
mod filter;
mod ipc;
mod options;
mod parquet;
#[cfg(feature = "remote")]
mod remote;
mod source;
mod spill;
mod storage;

pub use csv::{is_formula, number_among};
pub use decode::guard::is_decoding;
pub use decode::names::same_name;
pub use files::paths::files_of;
pub use filter::Condition;
pub use ipc::{IpcArray, from_ipc, to_ipc};
pub use options::{CsvOptions, DateOrder, DecimalMark, Delimiter, Encoding, Expected, ReadOptions};
pub use source::{Request, Source, Table};
pub use spill::{Chunk, ColumnBuffers, Need, Scheme, Spill, Survey};
pub use storage::address::{is_url, local_path, shown_path};
pub use storage::object::STANDARD_INPUT;
