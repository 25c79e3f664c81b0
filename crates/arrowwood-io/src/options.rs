//! What a caller can say about how its files are to be read.

use std::str::FromStr;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use strum::{Display, EnumString, VariantNames};

/// How to read some files.
#[derive(Clone, Debug)]
pub struct ReadOptions {
    /// How CSV files are written.
    pub csv: CsvOptions,
    /// What some columns should be, if they have no types of their own: those of CSV files and of
    /// partitions. Names that the table lacks are ignored, and of two for one column the later counts.
    pub expected: Vec<Expected>,
    /// CSV columns of codes, which keep their text unless it is plainly whole numbers, dates or booleans. An
    /// entry is one name, or else several with commas between. Names that the table lacks are ignored.
    pub categorical: Vec<String>,
    /// The bytes that the job may use. Opening and scanning hold about a third of them at most.
    pub memory: usize,
    /// Take a CSV row of empty cells for a row of missing values, and not for a blank line.
    pub keeps_empty_rows: bool,
    /// Stops the opening of CSV files, which reads them to their end.
    pub cancellation: arrowwood_table::Cancellation,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            csv: CsvOptions::default(),
            expected: Vec::new(),
            categorical: Vec::new(),
            memory: usize::MAX,
            keeps_empty_rows: false,
            cancellation: arrowwood_table::Cancellation::default(),
        }
    }
}

/// A column to be read as a type's family, whatever it looks like: text may be all digits, and an
/// integer column may hold 1.5.
#[derive(Clone, Debug)]
pub struct Expected {
    /// The column's name.
    pub name: String,
    /// Any type of the family.
    pub data_type: DataType,
    /// The levels that it is known to have. A cell that is one of them is never missing, even if it is `NA`.
    pub levels: Option<ArrayRef>,
}

impl Expected {
    /// A column whose levels are not known.
    pub fn new(name: impl Into<String>, data_type: DataType) -> Self {
        Self { name: name.into(), data_type, levels: None }
    }
}

/// How CSV files are written. Whatever is left unsaid is found from each file, or asked for if it
/// is ambiguous. Other formats ignore these.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CsvOptions {
    /// What stands between cells.
    pub delimiter: Option<Delimiter>,
    /// What stands between a number's whole part and its fraction.
    pub decimal: Option<DecimalMark>,
    /// How to read a date such as 01/02/2024.
    pub date_order: Option<DateOrder>,
    /// The encoding of files that have no byte-order mark, if it is not UTF-8.
    pub encoding: Option<Encoding>,
    /// The number of lines above the header.
    pub skip_rows: Option<usize>,
    /// The first row is data, and the columns are named `column1`, `column2` and so on.
    pub no_header: bool,
    /// The cells that are missing besides empty ones, in place of the usual `NA`, `?` and the like.
    pub missing: Option<Vec<String>>,
    /// Keep an apostrophe that comes before a formula.
    pub raw: bool,
}

/// An ASCII character that separates cells. It parses from itself, or from `tab` or `\t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delimiter(pub(crate) u8);

impl FromStr for Delimiter {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(Self(b'\t')),
            &[byte] if !b"\"\r\n".contains(&byte) => Ok(Self(byte)),
            _ => Err("expected \"tab\", or one ASCII character other than a quote or a line end"),
        }
    }
}

/// The mark before a fraction. The other of the two may separate thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[non_exhaustive]
pub enum DecimalMark {
    /// 1,234.5
    #[strum(to_string = "point", serialize = ".")]
    Point,
    /// 1.234,5
    #[strum(to_string = "comma", serialize = ",")]
    Comma,
}

/// The order of the day, the month and the year in a date that is all digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum DateOrder {
    /// 31/01/2024
    Dmy,
    /// 01/31/2024
    Mdy,
    /// 24/01/31
    Ymd,
}

/// A text encoding. It parses from any label of the WHATWG Encoding Standard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding(pub(crate) &'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = &'static str;

    fn from_str(label: &str) -> Result<Self, Self::Err> {
        let encoding = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        encoding.map(Self).ok_or("expected an encoding such as windows-1252, latin1, utf-16le or shift_jis")
    }
}
