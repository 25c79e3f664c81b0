//! Decision trees as text, rules, SQL and pictures.
//!
//! Rules and SQL share one account of where rows go (`condition`), so they agree with each other. Text
//! and pictures share their wording (`caption`). No export's stack grows with the tree's depth.

mod caption;
mod condition;
mod error;
mod nodes;
mod paths;
mod phrase;
mod picture;
mod rules;
mod sample;
mod sql;
mod text;
pub mod words;

use std::io::{self, Write};
use std::path::Path;

use arrowwood_model::{Feature, Model, Target};
use arrowwood_table::Value;
use strum::{Display, EnumString, VariantNames};

pub use error::ExportError;
pub use picture::TestResults;
pub use rules::{Figures, Rule, RuleKind, RuleQuery, Rules};
pub use sample::Recount;
pub use sql::{Dialect, SqlOutput};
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
    /// One SQL expression.
    Sql,
    /// A graph for Graphviz.
    Dot,
    /// A picture.
    Svg,
    /// A self-contained page on which to explore the tree.
    Html,
}

impl ExportFormat {
    /// The format that a file's extension stands for, if it has its own.
    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_ascii_lowercase().to_str()? {
            "json" => Self::Nodes,
            "sql" => Self::Sql,
            "dot" | "gv" => Self::Dot,
            "svg" => Self::Svg,
            "html" | "htm" => Self::Html,
            _ => return None,
        })
    }
}

/// An indented outline of the tree, down to `max_depth` if there is one.
pub fn text(model: &Model, max_depth: Option<usize>) -> String {
    written(|out| text::write(model, max_depth.unwrap_or(usize::MAX), out))
}

/// The tree as a JSON list of nodes.
pub fn nodes(model: &Model) -> String {
    written(|out| nodes::write(model, out))
}

/// One SQL expression that agrees with prediction on every row, or the reason why there is none.
pub fn sql(model: &Model, dialect: Dialect, output: &SqlOutput) -> Result<String, ExportError> {
    sql::expression(model, dialect, output)
}

/// A graph for Graphviz, down to `max_depth` if there is one.
pub fn dot(model: &Model, max_depth: Option<usize>) -> String {
    written(|out| picture::dot::write(model, max_depth.unwrap_or(usize::MAX), out))
}

/// A picture of the tree down to `max_depth`, or else of as much as can be taken in at once.
pub fn svg(model: &Model, max_depth: Option<usize>) -> String {
    written(|out| picture::svg::write(model, max_depth, out))
}

/// A page that holds the whole tree, and starts with it open to `open_depth`.
pub fn html(model: &Model, open_depth: Option<usize>, test: Option<&TestResults>) -> String {
    written(|out| picture::html::write(model, open_depth, test, out))
}

fn written(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    fill(&mut bytes).expect("memory takes every write");
    String::from_utf8(bytes).expect("exports write only text")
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

/// The index of the class that a user names.
fn find_class(target: &Target, label: &str) -> Result<u32, ExportError> {
    if !target.is_classes() {
        return Err(ExportError::NoClasses { target: target.name.clone() });
    }
    let value = Value::parse(label, &target.data_type);
    let is_named =
        |class| value.as_ref().and_then(|value| value.compare(class)).is_some_and(|order| order.is_eq());
    let index = target.classes.iter().position(is_named);
    index.map(|index| index as u32).ok_or_else(|| ExportError::UnknownClass {
        label: label.to_owned(),
        target: target.name.clone(),
        classes: caption::list(target.classes.iter().map(|class| words::label(class, &target.data_type)), 10),
    })
}
