//! The options of every command that reads tables.

use std::path::{Path, PathBuf};

use arrowwood::{
    CsvOptions, Data, DateOrder, DecimalMark, Delimiter, Encoding, Error, Model, OutputFile, Size,
    TableFormat,
};
use clap::Args;

use crate::args::choice;

/// They apply to each table that the command reads.
#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// Read only the rows that meet an SQL condition, such as "origin = 'JFK' AND month < 7"
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    condition: Option<String>,
    /// Keep within about this much memory, such as 500MB or 2GiB [default: half of the machine's]
    #[arg(long, value_name = "SIZE")]
    memory_limit: Option<Size>,
    /// What separates a CSV file's cells: a character, or "tab" [default: found from the file]
    #[arg(long, value_name = "CHAR")]
    delimiter: Option<Delimiter>,
    /// The decimal mark of a CSV file's numbers: "point" or "comma" [default: found from the file]
    #[arg(long, value_name = "MARK")]
    decimal: Option<DecimalMark>,
    /// How to read a CSV date such as 01/02/2024 [default: found from the file]
    #[arg(long, value_name = "ORDER", value_parser = choice::<DateOrder>())]
    date_order: Option<DateOrder>,
    /// The encoding of a CSV file that has no byte-order mark, such as windows-1252 [default: utf-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
    /// The number of lines above a CSV file's header [default: found from the file]
    #[arg(long, value_name = "N")]
    skip_rows: Option<usize>,
    /// A CSV file's first row is data; name its columns column1, column2 and so on
    #[arg(long)]
    no_header: bool,
    /// The CSV cells that are missing, besides empty ones [default: NA, ? and the like]
    #[arg(long, value_name = "TEXT,...", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Option<Vec<String>>,
    /// In CSV, neither add nor remove an apostrophe before text that a spreadsheet would run as a formula
    #[arg(long)]
    raw_csv: bool,
}

impl Reading {
    /// The table that some files, folders and patterns make together.
    pub fn data(&self, paths: &[PathBuf]) -> Data {
        let data = Data::files(paths).with_csv(CsvOptions {
            delimiter: self.delimiter,
            decimal: self.decimal,
            date_order: self.date_order,
            encoding: self.encoding,
            skip_rows: self.skip_rows,
            no_header: self.no_header,
            missing: self.missing.clone(),
            raw: self.raw_csv,
        });
        let data = self.memory_limit.iter().fold(data, |data, limit| data.with_memory_limit(limit.0));
        self.condition.iter().fold(data, Data::filter)
    }

    /// Loads a model, unless it is too large for the memory limit.
    pub fn model(&self, path: &Path) -> Result<Model, Error> {
        self.memory_limit.map_or_else(|| arrowwood::load(path), |limit| arrowwood::load_within(path, limit.0))
    }

    /// The format in which to write a table to a file, or else to standard output.
    pub fn format_of(&self, file: Option<&OutputFile>) -> Result<TableFormat, Error> {
        let format = file.map_or(Ok(TableFormat::Csv), |file| TableFormat::of(file.path()))?;
        Ok(if self.raw_csv { format.raw() } else { format })
    }

    /// The table of an option, if it was given.
    pub fn optional_data(&self, paths: &[PathBuf]) -> Option<Data> {
        (!paths.is_empty()).then(|| self.data(paths))
    }
}
