//! Decision trees as text and JSON.
//!
//! Every export is written without recursion, in time and space linear in the model's size.

mod nodes;
mod text;
pub mod words;

use std::io::{self, Write};

use arrowwood_table::Value;
use arrowwood_tree::{Feature, Model};
use strum::{Display, EnumString, VariantNames};

pub use text::outline;

/// A way to write a model out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum ExportFormat {
    /// An indented outline, for people.
    #[default]
    Text,
    /// A JSON list of nodes, for programs.
    Nodes,
}

/// Writes a model's whole tree. `out` gets many small writes, so it should be buffered.
pub fn export(model: &Model, format: ExportFormat, out: &mut dyn Write) -> io::Result<()> {
    match format {
        ExportFormat::Text => text::write(model, out),
        ExportFormat::Nodes => nodes::write(model, out),
    }
}

/// The level at a position, which a valid model's splits keep in range.
fn level(feature: &Feature, position: usize) -> Option<Value> {
    Value::at(feature.levels.as_ref()?, position)
}

/// The greatest value that takes a threshold split's first child. An ordinal feature's is one of its levels.
fn cut(feature: &Feature, threshold: &Value) -> Value {
    threshold
        .to_f64()
        .and_then(|position| level(feature, position as usize))
        .unwrap_or_else(|| threshold.clone())
}
