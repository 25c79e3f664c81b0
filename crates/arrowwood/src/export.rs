//! A model as text, SQL or a picture.

use std::io;

use arrowwood_export::{Dialect, ExportFormat, SqlOutput, TestResults};
use arrowwood_model::Model;
use arrowwood_table::Progress;

use crate::evaluate::recount;
use crate::{Error, Member, ValidationData};

/// What to export. An [`ExportFormat`] converts into its default options.
#[derive(Debug, Default)]
pub struct ExportOptions {
    /// The format.
    pub format: ExportFormat,
    /// For SQL, the database. The default is DuckDB.
    pub dialect: Option<Dialect>,
    /// For SQL, what to compute. The default is the prediction.
    pub output: Option<SqlOutput>,
    /// For text and pictures, the deepest nodes to show. HTML holds them all, and starts open to this depth.
    pub max_depth: Option<usize>,
    /// For HTML, held-out rows on which to evaluate the tree.
    pub test: Option<ValidationData>,
    /// The tree and target, of a model that has several.
    pub member: Member,
}

/// A finished export.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exported {
    /// The whole document.
    pub text: String,
    /// What the user should know about the held-out rows.
    pub notes: Vec<String>,
}

/// Writes a model in a format. SQL that could not agree with [`predict`](crate::predict) is refused.
pub fn export(
    model: &Model,
    options: impl Into<ExportOptions>,
    progress: &Progress,
) -> Result<Exported, Error> {
    let options = options.into();
    options.check()?;
    let ExportOptions { format, dialect, output, max_depth, test, member } = options;
    let model = &*member.of(model)?;
    let (mut results, mut notes) = (None, Vec::new());
    if let Some(test) = test {
        let (recount, evaluation) = recount(model, test, progress)?;
        let scores =
            serde_json::to_value(&evaluation).map_err(|cause| Error::writing(io::Error::from(cause)))?;
        (results, notes) = (Some(TestResults { recount, scores }), evaluation.notes);
    }
    progress.check()?;
    let text = match format {
        ExportFormat::Text => arrowwood_export::text(model, max_depth),
        ExportFormat::Nodes => arrowwood_export::nodes(model),
        ExportFormat::Sql => {
            arrowwood_export::sql(model, dialect.unwrap_or_default(), &output.unwrap_or_default())?
        }
        ExportFormat::Dot => arrowwood_export::dot(model, max_depth),
        ExportFormat::Svg => arrowwood_export::svg(model, max_depth),
        ExportFormat::Html => arrowwood_export::html(model, max_depth, results.as_ref()),
        _ => unreachable!("every format has its arm"),
    };
    Ok(Exported { text, notes })
}

impl ExportOptions {
    /// Refuses an option that the format would ignore.
    fn check(&self) -> Result<(), Error> {
        use ExportFormat::{Dot, Html, Sql, Svg, Text};
        let uses: [(_, _, &[_]); 4] = [
            ("dialect", self.dialect.is_some(), &[Sql]),
            ("output", self.output.is_some(), &[Sql]),
            ("max-depth", self.max_depth.is_some(), &[Text, Dot, Svg, Html]),
            ("data", self.test.is_some(), &[Html]),
        ];
        let unused =
            uses.into_iter().find(|(_, is_given, formats)| *is_given && !formats.contains(&self.format));
        unused.map_or(Ok(()), |(option, _, formats)| {
            let formats = formats.iter().map(ToString::to_string).collect::<Vec<_>>().join("|");
            Err(Error::NotForFormat { option, format: self.format, formats })
        })
    }
}

impl From<ExportFormat> for ExportOptions {
    fn from(format: ExportFormat) -> Self {
        Self { format, ..Self::default() }
    }
}
