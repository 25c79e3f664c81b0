//! How each database spells names and text.

use arrowwood_model::Feature;
use strum::{Display, EnumString, VariantNames};

/// PostgreSQL ignores the bytes of a name past this many.
const POSTGRES_NAME_BYTES: usize = 63;

/// A database's variety of SQL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Dialect {
    /// DuckDB.
    #[default]
    DuckDb,
    /// PostgreSQL.
    Postgres,
    /// SQLite.
    Sqlite,
    /// Spark SQL.
    Spark,
}

impl Dialect {
    /// A column's name in quotes, or the reason why it can't have that name.
    fn identifier(self, name: &str) -> Result<String, &'static str> {
        match self {
            _ if name.contains('\0') => Err("it holds a NUL character"),
            Self::DuckDb | Self::Postgres if name.is_empty() => Err("it is empty"),
            Self::Spark if name.contains("${") => Err("it would be taken for a variable"),
            Self::DuckDb | Self::Postgres => Ok(format!("\"{}\"", name.replace('"', "\"\""))),
            // SQLite would take an absent column in double quotes for text, and give wrong answers.
            Self::Sqlite | Self::Spark => Ok(format!("`{}`", name.replace('`', "``"))),
        }
    }

    /// A feature's column in SQL. Databases with no structs are taken to hold a field under its dotted name.
    pub(super) fn column(self, feature: &Feature) -> Result<String, &'static str> {
        let path = feature.path.iter().map(|name| self.identifier(name));
        match self {
            _ if feature.path.is_empty() => self.identifier(&feature.name),
            Self::Postgres | Self::Sqlite => self.identifier(&feature.name),
            Self::Spark => Ok(path.collect::<Result<Vec<_>, _>>()?.join(".")),
            // Without brackets, the struct's name could be taken for the table's.
            Self::DuckDb => {
                let path: Vec<_> = path.collect::<Result<_, _>>()?;
                Ok(format!("({}).{}", path[0], path[1..].join(".")))
            }
        }
    }

    /// The part of a name by which the database tells columns apart.
    pub(super) fn folded(self, name: &str) -> String {
        match self {
            Self::DuckDb | Self::Sqlite => name.to_ascii_lowercase(),
            Self::Spark => name.to_lowercase(),
            Self::Postgres => name[..name.floor_char_boundary(POSTGRES_NAME_BYTES)].to_owned(),
        }
    }

    /// Text that is compared byte for byte, whatever its column's collation, and even if that is an enum.
    pub(super) fn exact_text(self, column: &str) -> String {
        match self {
            Self::DuckDb | Self::Postgres => format!("CAST({column} AS TEXT) COLLATE \"C\""),
            Self::Sqlite => format!("{column} COLLATE BINARY"),
            Self::Spark => format!("BINARY({column})"),
        }
    }

    /// A text literal, in which no character can steer a terminal.
    pub(super) fn text(self, text: &str) -> Result<String, &'static str> {
        let quoted = |text: &str| format!("'{}'", text.replace('\'', "''"));
        let escaped = |is_special: fn(char) -> bool| -> String {
            let spell = |c: char| match c {
                '\\' => r"\\".to_owned(),
                _ if is_hidden(c) || is_special(c) => format!("\\u{:04x}", u32::from(c)),
                _ => c.to_string(),
            };
            text.chars().map(spell).collect()
        };
        Ok(match self {
            Self::Postgres if text.contains('\0') => return Err("its text cannot hold a NUL character"),
            // A plain literal's backslashes depend on a setting.
            Self::Postgres if text.contains(|c| c == '\\' || is_hidden(c)) => {
                format!("E{}", quoted(&escaped(|_| false)))
            }
            // Spark substitutes ${variables} even within literals.
            Self::Spark => quoted(&escaped(|c| c == '\'' || c == '$')),
            _ if !text.contains(is_hidden) => quoted(text),
            _ => {
                let function = if self == Self::Sqlite { "char" } else { "chr" };
                let part = |part: &str| match part.char_indices().next_back() {
                    Some((at, c)) if is_hidden(c) => {
                        format!("{} || {function}({})", quoted(&part[..at]), u32::from(c))
                    }
                    _ => quoted(part),
                };
                format!("({})", text.split_inclusive(is_hidden).map(part).collect::<Vec<_>>().join(" || "))
            }
        })
    }

    pub(super) fn bytes(self, bytes: &[u8]) -> String {
        let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        match self {
            Self::DuckDb => format!("unhex('{hex}')"),
            Self::Postgres => format!("decode('{hex}', 'hex')"),
            Self::Sqlite | Self::Spark => format!("X'{hex}'"),
        }
    }
}

/// Control characters, and those that reverse the direction of text.
fn is_hidden(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
