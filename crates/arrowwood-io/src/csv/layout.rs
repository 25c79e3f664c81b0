//! Finding a file's delimiter and its header, from its first lines.
//!
//! The lines are split by each likely delimiter, and the one that gives the most records the same width wins. The
//! header is the first record that isn't a title, which is a record much narrower than the rest.

use std::borrow::Cow;
use std::collections::HashSet;

use arrowwood_table::limits;
use memchr::memchr2_iter;

use super::cell_text::CellText;
use super::fault::Fault;
use super::number;
use super::records::Records;
use super::text::{count_lines, leading_lines};
use crate::CsvOptions;

const DELIMITERS: [u8; 4] = *b"\t;|,";
const SAMPLE_RECORDS: usize = 100;
const SAMPLE_BYTES: usize = 16 * 1024;

/// Where a file's rows are, and what their cells are called.
pub(super) struct Layout {
    pub(super) delimiter: u8,
    /// The header's cells, which may be empty, without the empty ones at its end that no row fills.
    pub(super) names: Vec<String>,
    /// The bytes and the lines before the first row.
    pub(super) offset: usize,
    pub(super) lines: u64,
    /// The first of the lines that were taken for a title.
    pub(super) title: Option<String>,
    /// Whether the rows were taken to end with a spare delimiter, though they could start with their names.
    pub(super) may_have_row_names: bool,
}

/// The first records that are not blank, under some delimiter.
struct Sample<'a> {
    delimiter: u8,
    records: Vec<Record<'a>>,
    /// The commonest number of cells, and how many records have it.
    width: usize,
    agreement: usize,
}

struct Record<'a> {
    cells: Vec<Cow<'a, str>>,
    start: usize,
    end: usize,
    /// Whether a blank record follows.
    is_set_apart: bool,
}

impl Layout {
    /// Reads the file's first block, which is valid UTF-8.
    pub(super) fn find(block: &str, options: &CsvOptions) -> Result<Self, Fault> {
        let mut skipped = after_lines(block, options.skip_rows.unwrap_or(0));
        let mut delimiter = options.delimiter.map(|delimiter| delimiter.0);
        // Excel's way of naming the delimiter.
        if let &[b's', b'e', b'p', b'=', named, b'\r' | b'\n', ..] = &block.as_bytes()[skipped..] {
            delimiter = delimiter.or(Some(named));
            skipped += after_lines(&block[skipped..], 1);
        }
        let text = &block[skipped..];
        let sample = delimiter.map_or_else(|| Sample::best(text), |given| Ok(Sample::new(text, given)))?;
        let position = if options.skip_rows.is_some() || options.no_header { 0 } else { sample.header() };
        let header = sample.records.get(position).ok_or(if text.contains('"') {
            Fault::OpenQuote
        } else {
            Fault::NoHeader
        })?;

        let filled = sample.records[position..].iter().map(Record::extent).max().unwrap_or(0);
        let could_be_named = !options.no_header && sample.could_have_row_names(position);
        let is_named =
            could_be_named && (filled > header.cells.len() || sample.numbers_rows_as_r(position, text));
        let names = header.cells.iter().take(if is_named { usize::MAX } else { filled });
        let names: Vec<_> = (is_named.then_some(&Cow::Borrowed("")).into_iter().chain(names))
            .map(|name| if options.no_header { String::new() } else { options.tidy(name.trim()).into() })
            .collect();
        if names.len() > limits::COLUMNS {
            return Err(Fault::TooManyColumns);
        } else if names.iter().any(|name| name.contains('\0')) {
            return Err(Fault::NotUtf8);
        }
        let end = if options.no_header { header.start } else { header.end };
        let offset = skipped + end + usize::from(end > 0 && text.as_bytes()[end - 1..].starts_with(b"\r\n"));
        Ok(Self {
            delimiter: sample.delimiter,
            names,
            offset,
            lines: count_lines(&block.as_bytes()[..offset]),
            title: (position > 0).then(|| sample.records[0].cells.join(" ").trim().to_owned()),
            may_have_row_names: could_be_named && !is_named,
        })
    }

    /// The header's cells, with a name for each that is empty.
    pub(super) fn column_names(&self) -> impl Iterator<Item = String> {
        let named = |(name, number): (&String, usize)| {
            if name.is_empty() { format!("column{number}") } else { name.clone() }
        };
        self.names.iter().zip(1..).map(named)
    }
}

impl<'a> Sample<'a> {
    /// The sample under the delimiter that gives the most records one width.
    fn best(text: &'a str) -> Result<Self, Fault> {
        let samples = DELIMITERS.map(|delimiter| Self::new(text, delimiter));
        let mut tables: Vec<_> = samples.iter().filter(|sample| sample.is_table()).collect();
        tables.sort_by_key(|sample| std::cmp::Reverse(sample.agreement));
        let delimiter = match tables.as_slice() {
            [first, second, ..] if first.agreement == second.agreement && first.delimiter != b'\t' => {
                return Err(Fault::TwoDelimiters(first.delimiter.into(), second.delimiter.into()));
            }
            [first, ..] => first.delimiter,
            // R's `write.table` puts spaces between quoted names.
            [] if text.starts_with('"') && text.lines().next().is_some_and(|line| line.contains("\" \"")) => {
                return Ok(Self::new(text, b' '));
            }
            // Either the rows are ragged, which the reader will report, or there is one column.
            [] => {
                let splits =
                    |sample: &&Self| sample.records.first().is_some_and(|first| first.cells.len() > 1);
                samples.iter().rfind(splits).map_or(b';', |sample| sample.delimiter)
            }
        };
        Ok(samples.into_iter().find(|sample| sample.delimiter == delimiter).expect("one of the samples"))
    }

    fn new(text: &'a str, delimiter: u8) -> Self {
        let mut split = Records::new(delimiter);
        let mut bytes = SAMPLE_BYTES;
        let mut head = leading_lines(text.as_bytes(), bytes);
        split.split(head);
        while head.len() < text.len() && split.iter(head).count() < SAMPLE_RECORDS {
            bytes *= 4;
            head = leading_lines(text.as_bytes(), bytes);
            split.split(head);
        }
        let mut records: Vec<Record> = Vec::new();
        for cells in split.iter(head) {
            let (start, end) = (split.start(cells.start), split.start(cells.end));
            let cells = cells
                .take(limits::COLUMNS + 1)
                .map(|cell| CellText::new(&text[split.span(cell)]).text)
                .collect();
            let record = Record { cells, start, end, is_set_apart: false };
            if record.extent() == 0 {
                records.last_mut().into_iter().for_each(|last| last.is_set_apart = true);
            } else if records.len() < SAMPLE_RECORDS {
                records.push(record);
            } else {
                break;
            }
        }
        let widths = || records.iter().map(|record| record.cells.len());
        let counted = widths().map(|width| (widths().filter(|&other| other == width).count(), width));
        let (agreement, width) = counted.max().unwrap_or_default();
        Self { delimiter, records, width, agreement }
    }

    /// Whether the delimiter splits the header as well as the rows. A decimal comma splits only the rows.
    fn is_table(&self) -> bool {
        self.width > 1 && self.records[self.header()].cells.len() > 1
    }

    /// Whether each row has one cell more than the header, and a first cell of its own, as R writes row names.
    fn could_have_row_names(&self, header: usize) -> bool {
        let (width, rows) = (self.records[header].cells.len() + 1, &self.records[header + 1..]);
        let mut names = HashSet::from([""]);
        rows.len() > 1 && rows.iter().all(|row| row.cells.len() == width && names.insert(&row.cells[0]))
    }

    /// Whether the rows start with whole numbers in quotes, in a file that doesn't quote all numbers.
    fn numbers_rows_as_r(&self, header: usize, text: &str) -> bool {
        let rows = &self.records[header + 1..];
        let line = |row: &Record| &text[row.start..row.end.min(text.len())];
        let quotes_number = |row: &Record| {
            let quoted = |cell: &Cow<str>| format!("{}\"{cell}\"", char::from(self.delimiter));
            row.cells[1..].iter().any(|cell| number::is_number(cell) && line(row).contains(&quoted(cell)))
        };
        rows.iter().all(|row| number::is_digits(&row.cells[0]) && line(row).trim_start().starts_with('"'))
            && !rows.iter().all(quotes_number)
    }

    /// The position of the first record that is not part of a title.
    fn header(&self) -> usize {
        let extent = self.records.iter().map(Record::extent).max().unwrap_or(0).min(self.width);
        let is_title = |record: &&Record| {
            let is_sparse = 2 * record.extent() <= extent;
            let is_short = record.extent() < extent;
            let is_remark = record.cells[0].starts_with('#') && record.cells.len() != self.width;
            is_sparse || is_remark || is_short && record.is_set_apart
        };
        let position = self.records.iter().take_while(is_title).count();
        let is_number = |cell: &Cow<str>| number::is_number(&number::split_unit(cell).1);
        // A record that starts with a number is data, so the header is above it after all.
        let is_header = self.records.get(position).is_some_and(|record| !is_number(&record.cells[0]));
        if is_header { position } else { 0 }
    }
}

impl Record<'_> {
    /// The number of cells up to the last that holds anything.
    fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }
}

/// The offset after so many lines.
fn after_lines(text: &str, lines: usize) -> usize {
    let bytes = text.as_bytes();
    let mut ends = memchr2_iter(b'\r', b'\n', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
    lines.checked_sub(1).map_or(0, |last| ends.nth(last).map_or(text.len(), |at| at + 1))
}
