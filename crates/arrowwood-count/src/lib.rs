//! Vectorised counting and partitioning of dictionary codes.
//!
//! [`dictionary_tables`] takes Arrow arrays, and the rest works on plain slices. A [`Kernel`] picks the
//! instruction set once, and every back end gives the same result.
//! Codes beyond the end of a table or a set are ignored.
//!
//! | To | Use |
//! |---|---|
//! | Count Arrow dictionary arrays against a class | [`dictionary_tables`] |
//! | Count slices of codes against a class | [`class_tables`], [`ClassCounter`] |
//! | Count or add up rows that are grouped already | [`Kernel::histogram`], [`Kernel::sum`], [`Kernel::sum_channels`] |
//! | Find the rows that hold certain codes | [`Kernel::select`], [`Kernel::positions`] |
//! | Move rows into two groups, or many | [`Kernel::partition`], [`Grouping`] |
//! | Decode stored codes | [`Kernel::decode_runs`], [`Kernel::spread`], [`Kernel::translate`] |

mod backend;
mod element;
mod grouping;
#[allow(unsafe_code)]
mod kernel;
mod mask;
mod set;
mod tables;

pub use element::{Code, CodeSlice, Element, Scratch};
pub use grouping::Grouping;
pub use kernel::decode::MalformedRuns;
pub use kernel::{Kernel, UnknownInstructionSet};
pub use mask::Mask;
pub use set::CodeSet;
pub use tables::{
    ClassCounter, ClassTable, DictionaryError, LengthMismatch, class_tables, dictionary_tables,
};
