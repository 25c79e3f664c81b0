//! What can go wrong, said so that the user can put it right.

use std::fmt::{self, Display, Formatter, Write};

use arrow::datatypes::DataType;

use crate::limits;

/// A failure to read or convert data. Messages are one line, and safe to print on a terminal.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The job's [`Progress`](crate::Progress) was cancelled.
    #[error("the job was cancelled")]
    Cancelled,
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
    /// A file that is neither Parquet nor Arrow is not a table of text either.
    #[error(
        "{}{}: not readable as CSV ({problem}); {cure}",
        Printable(file),
        line.map_or(String::new(), |line| format!(", line {line}"))
    )]
    NotCsv {
        /// The file's path.
        file: String,
        /// The line, if it is known. The first is line 1.
        line: Option<u64>,
        /// What is wrong.
        problem: String,
        /// What the user can do.
        cure: &'static str,
    },
    /// A file is in a format that is known, but not read.
    #[error("{} is {format}, which is not supported; {cure}", Printable(file))]
    UnsupportedFormat {
        /// The file's path.
        file: String,
        /// What it is.
        format: &'static str,
        /// What the user can do.
        cure: &'static str,
    },
    /// A file has no bytes.
    #[error("{} is empty (0 bytes), as if its writer failed; write it again, or remove it", Printable(file))]
    EmptyFile {
        /// The file's path.
        file: String,
    },
    /// A folder or a pattern gives no files.
    #[error("no data files are in or match {}; check the path", Printable(path))]
    NoFiles {
        /// The folder or the pattern.
        path: String,
    },
    /// Files belong to a table whose log says which of their rows count.
    #[error(
        "{} holds {format}, whose files may keep deleted or uncommitted rows; \
         read it in Python with {cure}, and give Arrowwood the result or save that as Parquet",
        Printable(path)
    )]
    ManagedTable {
        /// The table's folder.
        path: String,
        /// What it is, such as "a Delta Lake table".
        format: &'static str,
        /// A Python expression that reads it.
        cure: &'static str,
    },
    /// Spark's commit records exclude every file that was found.
    #[error(
        "Spark has not committed {}, or has replaced it, and no other file is left; \
         give the table's folder once its job has finished",
        Printable(file)
    )]
    Uncommitted {
        /// The first file's path.
        file: String,
    },
    /// One of a table's files lacks a column that another has.
    #[error(
        "{} has no column {column:?}, though {} has; give every file the same columns",
        Printable(file),
        Printable(other)
    )]
    AbsentColumn {
        /// The file that lacks it.
        file: String,
        /// The column's name.
        column: String,
        /// A file that has it.
        other: String,
    },
    /// No type holds a column's values in two of a table's files.
    #[error("{0}; save it with one type")]
    TypesDiffer(Box<TypeConflict>),
    /// A value would change if it took the type that its column needs in other files.
    #[error(
        "{place}: {value} would change as {}, which other files make the column; save it with one type",
        Printable(data_type)
    )]
    LossyWidening {
        /// The column.
        place: Place,
        /// The value, as text.
        value: String,
        /// The column's type in the whole table.
        data_type: DataType,
    },
    /// Something passes one of the [`limits`].
    #[error("{place}: there are more {things} than the limit of {limit}; {cure}")]
    TooMany {
        /// Where they are.
        place: Place,
        /// What they are, such as "columns".
        things: &'static str,
        /// The most that there may be.
        limit: usize,
        /// What the user can do.
        cure: &'static str,
    },
    /// A condition is malformed, or doesn't suit the table.
    #[error("in the condition {text:?}: {}", Printable(problem))]
    Condition {
        /// The condition, or its start.
        text: String,
        /// What is wrong.
        problem: String,
    },
    /// The caller's stream of record batches failed.
    #[error("the input stream failed: {}", Printable(cause))]
    Stream {
        /// What the stream said.
        cause: String,
    },
    /// A column's dictionary alone would take too much of the memory allowed.
    #[error(
        "{place} has at least {levels} different values, too many for the memory limit; raise --memory-limit, \
         or leave the column out with --exclude"
    )]
    LevelsOverLimit {
        /// The file and the column.
        place: Place,
        /// The number of values found so far.
        levels: usize,
    },
    /// A temporary file could not be written or read back.
    #[error("cannot use a temporary file in {}: {cause}; make room there, or set TMPDIR to another folder", Printable(std::env::temp_dir().display()))]
    Temporary {
        /// What the operating system said.
        cause: std::io::Error,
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
    /// A name is no column's, and differs only in case from those of several.
    #[error(
        "{} has no column {column:?}, but has {candidates:?}; give one of those exactly",
        Printable(file)
    )]
    AmbiguousColumn {
        /// The source's name.
        file: String,
        /// The name that was asked for.
        column: String,
        /// The first few names that it could mean.
        candidates: Vec<String>,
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
    /// A cell of a text file contradicts its column's type, or could be read in more than one way.
    #[error("{place}: {text:?} {problem}; {cure}")]
    BadCell {
        /// The cell.
        place: Place,
        /// What it holds.
        text: String,
        /// What is wrong with it, such as "is not a number".
        problem: Box<str>,
        /// What the user can do.
        cure: &'static str,
    },
    /// The dictionaries of an ordinal column do not declare one order.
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
    /// A column that was to be [converted](crate::conversion) has a value that can't be.
    #[error(
        "{} has a value in column {column:?} that is not of the type wanted; convert the column",
        Printable(file)
    )]
    Inconvertible {
        /// The source's name.
        file: String,
        /// The column's name.
        column: String,
    },
}

/// The error of a temporary file that could not be written or read back.
pub fn temporary(cause: std::io::Error) -> Error {
    Error::Temporary { cause }
}

impl Error {
    /// Whether the request was at fault, rather than the data.
    pub fn is_usage(&self) -> bool {
        matches!(self, Self::UnknownColumn { .. } | Self::AmbiguousColumn { .. } | Self::Condition { .. })
    }

    /// The error of a categorical column that passes [`limits::LEVELS`].
    pub fn too_many_levels(place: Place) -> Self {
        Self::TooMany { place, things: "levels", limit: limits::LEVELS, cure: "leave the column out" }
    }

    /// The error of a table that passes [`limits::COLUMNS`].
    pub fn too_many_columns(file: &str) -> Self {
        Self::TooMany {
            place: Place::file(file),
            things: "columns",
            limit: limits::COLUMNS,
            cure: "save fewer of them",
        }
    }

    /// The error of a column that passes [`limits::NESTING`].
    pub fn too_deep(file: &str) -> Self {
        let (things, cure) = ("levels of nesting", "flatten the column or remove it");
        Self::TooMany { place: Place::file(file), things, limit: limits::NESTING, cure }
    }

    /// The error of a cell of a text file. A long cell is abridged.
    pub fn bad_cell(place: Place, text: &str, problem: &str, cure: &'static str) -> Self {
        Self::BadCell { place, text: abridged(text), problem: problem.into(), cure }
    }
}

/// A column that has unlike types in two files.
#[derive(Debug)]
pub struct TypeConflict {
    /// The column's name.
    pub column: String,
    /// Each file's path, and the type there.
    pub sides: [(String, String); 2],
}

impl Display for TypeConflict {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [first, second] =
            self.sides.each_ref().map(|(file, held)| Printable(format!("{held} in {file}")));
        write!(f, "column {:?} holds {first}, but {second}", self.column)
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
    /// A whole file.
    pub fn file(file: &str) -> Self {
        Self { file: file.to_owned(), column: None, row: None }
    }

    /// One column of a file.
    pub fn column(file: &str, column: &str) -> Self {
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

/// As much of a user's text as a message has room for.
pub fn abridged(text: &str) -> String {
    const SHOWN_CHARS: usize = 80;
    text.char_indices()
        .nth(SHOWN_CHARS)
        .map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// Text with whatever could steer a terminal escaped.
pub struct Printable<T>(pub T);

impl<T: Display> Display for Printable<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|c| match c {
            '\\' | '\'' | '"' => f.write_char(c),
            _ => c.escape_debug().fmt(f),
        })
    }
}
