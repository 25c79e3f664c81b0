//! Columns of small integer codes, in the order of their values. It reads no files: `arrowwood-io` does that.
//!
//! Decoded rows arrive as [`ColumnSlice`]s, which keep whatever dictionary the data came with, and a
//! [`Block`] has one for each column. [`Column::from_slices`] merges a column's dictionaries, so that its
//! [`Codes`] are in value order and are the same however the data was laid out. An ordered column with too
//! many values for a byte is coded by [`Bins`] instead.
//!
//! | Folder | What it holds |
//! |---|---|
//! | `value/` | Single values, the families of types, and order keys |
//! | `array/` | Codes, decoded rows, and dictionary encoding |
//! | `bins/` | Quantile bins, and equal-width bins |
//! | `column/` | Whole columns |
//!
//! Each folder uses only those above it. Everything runs on the current rayon pool.
//!
//! ```
//! use std::sync::Arc;
//! use arrow::array::StringArray;
//! use arrow::datatypes::DataType;
//! use arrowwood_table::{Column, Kind, ColumnSlice};
//!
//! let rows = ColumnSlice::Plain(Arc::new(StringArray::from(vec![Some("sun"), None, Some("rain")])));
//! let column = Column::from_slices("weather", "sky", &DataType::Utf8, Kind::Categorical, vec![rows])?;
//! assert!(column.codes().iter().eq([1, 2, 0]));
//! # Ok::<(), arrowwood_table::Error>(())
//! ```

mod array;
mod bins;
mod column;
mod error;
pub mod limits;
mod message;
mod progress;
mod value;

pub use array::block::Block;
pub use array::codes::{Code, Codes, largest};
pub use array::convert::conversion;
pub use array::hash;
pub use array::intern::Interner;
pub use array::matcher::{DictionaryCache, LevelMatcher};
pub use array::slice::{ColumnSlice, bytes_of, fill_nulls, longest_value};
pub use array::widen::{common_type, widen_slice};
pub use bins::{Bins, Cut, EqualWidthBins, Grid, MAX_ORDERED_CODES, choose_cuts, sample_rows};
pub use column::{Column, MergeError, distinct, held_values, numbers, share_dictionary};
pub use error::{Error, Place, Printable, TypeConflict, abridged, temporary};
pub use message::{first_few, with_commas};
pub use progress::{Cancellation, Progress};
pub use value::key::{Storage, fixed_width_array, float_key, floor_key, has_order_keys, stored};
pub use value::temporal::{has_offset, parse_duration, parse_instant, parse_time};
pub use value::types::{Family, Kind, NANOS_PER_DAY, comparable, is_numeric, is_zoned, scale_of, value_type};
pub use value::{Value, array_of};
