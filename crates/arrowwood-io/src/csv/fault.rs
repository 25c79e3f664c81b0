//! Why text is not a table.

use arrowwood_table::{Error, limits};

#[derive(Debug)]
pub(super) enum Fault {
    NotUtf8,
    NoHeader,
    TwoDelimiters(char, char),
    Ragged { found: usize, expected: usize },
    OpenQuote,
    LongRow,
    TooManyColumns,
}

impl Fault {
    pub(super) fn at(self, file: &str, line: Option<u64>) -> Error {
        let (problem, cure) = match self {
            Self::NotUtf8 => (
                "it is not UTF-8 text".to_owned(),
                "name its encoding, such as --encoding windows-1252 or --encoding utf-16le",
            ),
            Self::NoHeader => ("it has no header row".to_owned(), "export it again, or lower --skip-rows"),
            Self::TwoDelimiters(first, second) => (
                format!("either {first:?} or {second:?} could separate its cells"),
                "choose with --delimiter",
            ),
            Self::Ragged { found, expected } => (
                format!("the header has {expected} cells, but this row has {found}"),
                "correct the row, and quote cells that hold the delimiter; \
                 or if the header was misjudged, use --delimiter or --skip-rows",
            ),
            Self::OpenQuote => (
                "a quoted cell is not closed".to_owned(),
                "close it, and write any quote inside it twice; or if the file is cut short, export it again",
            ),
            Self::LongRow => (
                format!("a row is longer than the limit of {} MiB", limits::CSV_ROW_BYTES >> 20),
                "look for a quote that is not closed, or save the table as Parquet",
            ),
            Self::TooManyColumns => return Error::too_many_columns(file),
        };
        Error::NotCsv { file: file.to_owned(), line, problem, cure }
    }
}
