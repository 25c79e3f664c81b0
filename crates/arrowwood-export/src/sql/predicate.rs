//! A condition in SQL.

use std::collections::HashMap;

use arrow::datatypes::DataType;
use arrowwood_model::{Feature, Model};
use arrowwood_table::{Kind, Value, is_numeric};

use super::Dialect;
use super::subject::{guard, presence, subject};
use crate::condition::{Condition, Values, complement};
use crate::{ExportError, level};

/// Writes conditions on a model's features.
pub(crate) struct Predicates<'m> {
    pub(super) model: &'m Model,
    pub(super) dialect: Dialect,
    columns: Vec<Column<'m>>,
}

struct Column<'m> {
    feature: &'m Feature,
    dialect: Dialect,
    name: String,
    /// The column in the form in which it is compared.
    subject: String,
    /// A test that a cell holds a value, if more than NULL and NaN can fail it.
    presence: Option<String>,
}

/// A test that NULL fails.
struct Known {
    test: String,
    /// In the databases that have NaN, it is greater than every number and equal to itself.
    passes_nan: bool,
}

impl<'m> Predicates<'m> {
    /// Fails if the dialect can't name the features.
    pub(crate) fn new(model: &'m Model, dialect: Dialect) -> Result<Self, ExportError> {
        let mut taken = HashMap::new();
        let columns = model.features().iter().map(|feature| {
            let refuse = |cause| ExportError::Name { dialect, column: feature.name.clone(), cause };
            if let Some(other) = taken.insert(dialect.folded(&feature.name), &feature.name) {
                return Err(refuse(format!("it takes it for {other:?}")));
            }
            let name = dialect.column(feature).map_err(|cause| refuse(cause.to_owned()))?;
            let presence = presence(&name, feature).filter(|_| dialect == Dialect::Sqlite);
            Ok(Column { feature, dialect, subject: subject(dialect, &name, feature), presence, name })
        });
        Ok(Self { model, dialect, columns: columns.collect::<Result<_, _>>()? })
    }

    /// A test that is true for exactly the condition's cells, and can be an operand of `AND`.
    pub(crate) fn of(&self, feature: usize, condition: &Condition) -> Result<String, ExportError> {
        let column = &self.columns[feature];
        let name = &column.name;
        // A column that held integers in training may hold floats, and so NaN, in the database.
        let has_nan = self.dialect != Dialect::Sqlite && is_numeric(&column.feature.data_type);
        let nan = || self.dialect.double(f64::NAN);
        let known = column.known(condition)?;
        // Empty text is no level, so like NaN it passes just the tests that are negated.
        let is_settled = column.feature.data_type == DataType::Utf8
            && known.as_ref().is_some_and(|known| known.passes_nan == condition.missing);
        if let Some(present) = column.presence.as_ref().filter(|_| !is_settled) {
            return Ok(match (known, condition.missing) {
                (None, false) => "1 = 0".to_owned(),
                (None, true) => format!("({present}) IS NOT 1"),
                (Some(Known { test, .. }), false) => format!("{test} AND {present}"),
                (Some(Known { test, .. }), true) => format!("({test} OR ({present}) IS NOT 1)"),
            });
        }
        Ok(match (known, condition.missing) {
            (None, false) => "1 = 0".to_owned(),
            (None, true) if has_nan => format!("({name} IS NULL OR {name} = {})", nan()),
            (None, true) => format!("{name} IS NULL"),
            (Some(Known { test, passes_nan: true }), false) if has_nan => {
                format!("{test} AND {name} <> {}", nan())
            }
            (Some(Known { test, .. }), false) => test,
            (Some(Known { test, passes_nan: false }), true) if has_nan => {
                format!("({test} OR {name} IS NULL OR {name} = {})", nan())
            }
            (Some(Known { test, .. }), true) => format!("({test} OR {name} IS NULL)"),
        })
    }

    /// An expression that fails for a row with a cell that the tests would misread, and is otherwise NULL.
    pub(super) fn guard(&self) -> Option<String> {
        let columns = self.columns.iter().filter(|_| self.dialect == Dialect::Sqlite);
        let arms: Vec<_> = columns.filter_map(|column| guard(&column.name, column.feature)).collect();
        (!arms.is_empty()).then(|| format!("CASE\n  {}\nEND", arms.join("\n  ")))
    }

    /// One of the target's classes.
    pub(super) fn class(&self, class: u32) -> Result<String, ExportError> {
        let target = self.model.target();
        let value = &target.classes[class as usize];
        let literal = self.dialect.literal(value, &target.data_type);
        literal.map_err(|cause| refusal(self.dialect, &target.name, value, &target.data_type, cause))
    }
}

impl Column<'_> {
    fn known(&self, condition: &Condition) -> Result<Option<Known>, ExportError> {
        match condition.values {
            _ if self.feature.kind == Kind::Ordinal => self.ordinal(condition),
            Values::Range { above, up_to } => {
                let bounds = [(">", above), ("<=", up_to)].into_iter().filter_map(|(sign, bound)| {
                    Some(self.literal(bound?).map(|bound| format!("{} {sign} {bound}", self.subject)))
                });
                let bounds: Vec<_> = bounds.collect::<Result<_, _>>()?;
                let test = if bounds.is_empty() {
                    format!("{} IS NOT NULL", self.name)
                } else {
                    bounds.join(" AND ")
                };
                Ok(Some(Known { test, passes_nan: up_to.is_none() }))
            }
            Values::Only(ref levels) => self.membership(levels, false),
            Values::AllBut(ref levels) => self.membership(levels, true),
        }
    }

    /// A database doesn't know the order, so the levels are listed. Those outside it count as missing.
    fn ordinal(&self, condition: &Condition) -> Result<Option<Known>, ExportError> {
        let after = |bound: Option<&Value>| Some(bound?.to_f64()? as u32 + 1);
        let inside: Vec<_> = match condition.values {
            Values::Range { above, up_to } => (after(above).unwrap_or(0)
                ..after(up_to).unwrap_or(self.feature.level_count() as u32))
                .collect(),
            _ => Vec::new(),
        };
        match condition.missing {
            true => self.membership(&complement(self.feature, &inside), true),
            false => self.membership(&inside, false),
        }
    }

    fn membership(&self, levels: &[u32], is_negated: bool) -> Result<Option<Known>, ExportError> {
        let values = levels.iter().filter_map(|&position| level(self.feature, position as usize));
        let list: Vec<_> = values.map(|value| self.literal(&value)).collect::<Result<_, _>>()?;
        let subject = &self.subject;
        let test = match (list.as_slice(), is_negated) {
            ([], false) => return Ok(None),
            ([], true) => format!("{} IS NOT NULL", self.name),
            ([only], false) => format!("{subject} = {only}"),
            ([only], true) => format!("{subject} <> {only}"),
            (_, false) => format!("{subject} IN ({})", list.join(", ")),
            (_, true) => format!("{subject} NOT IN ({})", list.join(", ")),
        };
        Ok(Some(Known { test, passes_nan: is_negated }))
    }

    fn literal(&self, value: &Value) -> Result<String, ExportError> {
        let Feature { name, data_type, kind, .. } = self.feature;
        let literal = match (self.dialect, self.dialect.literal(value, data_type)) {
            (Dialect::Spark, Ok(text)) if *data_type == DataType::Utf8 => Ok(self.dialect.exact_text(&text)),
            (Dialect::Sqlite, Ok(_)) if has_clock(data_type) && *kind != Kind::Ordered => {
                Err("it has many spellings of one time")
            }
            (_, literal) => literal,
        };
        literal.map_err(|cause| refusal(self.dialect, name, value, data_type, cause))
    }
}

fn has_clock(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Timestamp(..) | DataType::Time32(_) | DataType::Time64(_))
}

fn refusal(
    dialect: Dialect,
    column: &str,
    value: &Value,
    data_type: &DataType,
    cause: &'static str,
) -> ExportError {
    ExportError::Value { dialect, column: column.to_owned(), value: value.display(data_type), cause }
}
