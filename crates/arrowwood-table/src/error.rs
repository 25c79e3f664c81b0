//! What can go wrong, said so that the user can put it right.

use std::fmt::{self, Display, Formatter, Write};

use arrow::datatypes::DataType;

/// A failure to read or convert data. Messages are one line, and safe to print on a terminal.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system could not open or read a file.
    #[error("cannot read {}: {cause}", Printable(file))]
    Io {
        /// The file's path.
        file: String,
        /// What the operating system said.
        cause: std::io::Error,
    },
    /// The bytes are not what their format requires.
    #[error(
        "{place}: not readable as {format} ({}); if the file is damaged or cut short, copy or export it again",
        Printable(cause)
    )]
    Damaged {
        /// Where the damage showed.
        place: Place,
        /// The format's name.
        format: &'static str,
        /// What the decoder said.
        cause: String,
    },
    /// A file that is neither Parquet nor Arrow is not plain CSV either.
    #[error(
        "{}: not readable as CSV ({}); save it as comma-separated UTF-8 with a header and rows of equal length",
        Printable(file),
        Printable(cause)
    )]
    NotCsv {
        /// The file's path.
        file: String,
        /// What the parser said, with the line if it is known.
        cause: String,
    },
    /// The caller's stream of record batches failed.
    #[error("the input stream failed: {}", Printable(cause))]
    Stream {
        /// What the stream said.
        cause: String,
    },
    /// No column has the name that was asked for.
    #[error("{} has no column {column:?}; {}", Printable(file), suggest(nearest.as_deref()))]
    UnknownColumn {
        /// The source's name.
        file: String,
        /// The name that was asked for.
        column: String,
        /// The most similar name, if any is similar.
        nearest: Option<String>,
    },
    /// Several columns have the name that was asked for.
    #[error("{} has more than one column named {column:?}; rename all but one", Printable(file))]
    DuplicateColumn {
        /// The source's name.
        file: String,
        /// The shared name.
        column: String,
    },
    /// A column's values have neither an order nor levels.
    #[error(
        "{place}: the type {} is not supported; flatten the column or leave it out",
        Printable(data_type)
    )]
    UnsupportedType {
        /// The column.
        place: Place,
        /// Its type.
        data_type: DataType,
    },
    /// Numbers were asked of a column that holds something else.
    #[error("{place}: numbers are needed, but it holds {}; choose a numeric column", Printable(data_type))]
    NotNumeric {
        /// The column.
        place: Place,
        /// Its type.
        data_type: DataType,
    },
    /// A cell of a text file contradicts its column's type.
    #[error("{place}: {text:?} is not {expected}; {cure}")]
    BadCell {
        /// The cell.
        place: Place,
        /// What it holds.
        text: String,
        /// What the column holds, such as "a number".
        expected: &'static str,
        /// What the user can do.
        cure: &'static str,
    },
    /// The parts of an ordered dictionary do not declare one order.
    #[error(
        "{place}: its parts do not agree on the order of its levels; \
         give them all one dictionary, or treat the column as categorical"
    )]
    ConflictingOrder {
        /// The column.
        place: Place,
    },
    /// A column's levels do not fit in one Arrow array.
    #[error("{place}: its values take more than 2 GiB; leave the column out")]
    TooMuchText {
        /// The column.
        place: Place,
    },
    /// Row numbers would not fit in 32 bits.
    #[error("{} has more than {} rows, the most that a table holds; use a sample", Printable(file), u32::MAX)]
    TooManyRows {
        /// The source's name.
        file: String,
    },
    /// A value is not one of a type's values.
    #[error("{value:?} is not a value of the type {}", Printable(data_type))]
    Unrepresentable {
        /// The value, as text.
        value: String,
        /// The type.
        data_type: DataType,
    },
}

impl Error {
    /// Whether the request was at fault, rather than the data.
    pub fn is_usage(&self) -> bool {
        matches!(self, Self::UnknownColumn { .. })
    }
}

/// Where in a source something went wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The source's name.
    pub file: String,
    /// The column's name, if known.
    pub column: Option<String>,
    /// The row, if known. The first row of data is row 1.
    pub row: Option<u64>,
}

impl Place {
    pub(crate) fn file(file: &str) -> Self {
        Self { file: file.to_owned(), column: None, row: None }
    }

    pub(crate) fn column(file: &str, column: &str) -> Self {
        Self { column: Some(column.to_owned()), ..Self::file(file) }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Printable(&self.file).fmt(f)?;
        if let Some(column) = &self.column {
            write!(f, ", column {column:?}")?;
        }
        self.row.map_or(Ok(()), |row| write!(f, ", row {row}"))
    }
}

fn suggest(nearest: Option<&str>) -> String {
    nearest.map_or_else(|| "check the column names".to_owned(), |name| format!("did you mean {name:?}?"))
}

/// Text with whatever could steer a terminal escaped.
struct Printable<T>(T);

impl<T: Display> Display for Printable<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|c| match c {
            '\\' | '\'' | '"' => f.write_char(c),
            _ => c.escape_debug().fmt(f),
        })
    }
}
