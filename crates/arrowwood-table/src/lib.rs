//! Files and Arrow streams as dictionary-encoded columns.
//!
//! A [`Source`] decodes its rows into [`Piece`]s, which keep whatever dictionary the data came
//! with. [`Source::scan`] streams those pieces. [`Source::read`] merges them into [`Column`]s,
//! whose [`Codes`] are in value order and so are the same however the source was laid out. An
//! ordered column with too many values for a byte is coded by [`Bins`] instead.
//!
//! Everything runs on the current rayon pool.
//!
//! ```
//! use std::sync::Arc;
//! use arrow::array::{ArrayRef, RecordBatch, RecordBatchIterator, StringArray};
//! use arrowwood_table::{Progress, Request, Source};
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

mod chunk;
mod codes;
mod column;
mod condition;
mod convert;
mod error;
mod formula;
mod hash;
mod intern;
mod key;
pub mod limits;
mod matcher;
mod piece;
mod progress;
mod ruler;
mod source;
mod table;
mod types;
mod value;
mod widen;
mod words;

pub use chunk::{Chunk, Need, Scheme, Shipped, Spill, Strips, Survey, from_ipc, to_ipc};
pub use codes::Codes;
pub use column::{Bins, Column};
pub use condition::Condition;
pub use convert::conversion;
pub use error::{Clash, Error, Place};
pub use formula::is_formula;
pub use key::{float_key, floor_key, has_order_keys};
pub use matcher::{LevelMatcher, Memo};
pub use piece::{Piece, longest_value};
pub use progress::{Cancellation, Progress};
pub use ruler::Ruler;
pub use source::{
    Block, CsvOptions, DateOrder, DecimalMark, Delimiter, Encoding, Expected, ReadOptions, STANDARD_INPUT,
    Source, files_of, is_url, local_path, number_among, same_name, shown_path,
};
pub use table::{Request, Table};
pub use types::{Kind, comparable, is_numeric, is_zoned, value_type};
pub use value::{Value, array_of};
pub use words::{first_few, with_commas};
