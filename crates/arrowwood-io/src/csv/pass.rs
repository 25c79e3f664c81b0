//! One pass over a file's rows, on all threads.
//!
//! Each thread takes a block of lines, and supposes that it starts with a record. That is wrong only if
//! the block before it ended inside quotes; it is then parsed again, behind the start of that record.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use arrowwood_table::{Error, Place, limits};
use rayon::prelude::*;

use super::cell_text::has_unclosed_quote;
use super::cells::{Cells, CellsBuilder, Forms, bare};
use super::fault::Fault;
use super::records::Records;
use super::text::{Text, count_lines};
use crate::CsvOptions;
use crate::decode::budget::Budget;
use crate::storage::object::Failure;

/// Enough rows that a column's distinct cells are few among them.
const BLOCK_BYTES_PER_COLUMN: usize = 32 * 1024;
pub(super) const MIN_BLOCK_BYTES: usize = 2 << 20;
const MAX_BLOCK_BYTES: usize = 32 << 20;
/// A block is split a window at a time, which stays in the cache while each column is taken from it.
const WINDOW_BYTES_PER_COLUMN: usize = 512;
const MIN_WINDOW_BYTES: usize = 64 * 1024;
const BLOCKS_PER_THREAD: usize = 4;
/// However short memory is, a block has this much.
const LEAST_BLOCK_BYTES: usize = 64 * 1024;

/// How a file's records become rows.
pub(super) struct Dialect {
    pub(super) options: Arc<CsvOptions>,
    pub(super) delimiter: u8,
    pub(super) width: usize,
    pub(super) keeps_empty_rows: bool,
}

/// The rows of a block, of which there is at least one.
pub(super) struct Run {
    pub(super) rows: usize,
    pub(super) cells: Vec<Cells>,
}

pub(super) struct Pass {
    file: String,
    text: Text,
    dialect: Arc<Dialect>,
    /// The position of each column to read, and the forms that it may take.
    columns: Vec<(usize, Forms)>,
    blocks: Vec<Vec<u8>>,
    block_bytes: usize,
    /// The start of a record that the last block didn't finish.
    unfinished: Vec<u8>,
    /// The lines before `unfinished`.
    lines: u64,
    /// The rows so far that had nothing in any cell, and were kept.
    pub(super) empty_rows: u64,
}

/// The result of parsing a block of lines.
struct Parsed {
    run: Run,
    /// The bytes and the lines of its complete records.
    bytes: usize,
    lines: u64,
    empty_rows: u64,
}

/// A fault, and its offset in the block.
type Located = (Fault, usize);

impl Pass {
    /// `text` must be at the first row, which has `lines` lines before it.
    pub(super) fn new(
        file: &str,
        text: Text,
        lines: u64,
        dialect: Arc<Dialect>,
        columns: Vec<(usize, Forms)>,
        budget: Budget,
    ) -> Self {
        // Cells can take twice the room of their text.
        let max_bytes = budget.block_group() / 2;
        let block_bytes = dialect.block_bytes().min(max_bytes / budget.threads()).max(LEAST_BLOCK_BYTES);
        let most = rayon::current_num_threads() * if dialect.is_wide() { 1 } else { BLOCKS_PER_THREAD };
        let blocks = vec![Vec::new(); (max_bytes / block_bytes).clamp(1, most)];
        Self {
            file: file.to_owned(),
            text,
            dialect,
            columns,
            blocks,
            block_bytes,
            unfinished: Vec::new(),
            lines,
            empty_rows: 0,
        }
    }

    /// The next few runs, which may be none; or `None` at the end.
    pub(super) fn next_runs(&mut self) -> Result<Option<Vec<Run>>, Error> {
        let Self { file, text, dialect, columns, blocks, block_bytes, unfinished, lines, empty_rows } = self;
        let reader = Mutex::new((text, 0));
        let read = |block: &mut Vec<u8>| {
            let (text, turn) = &mut *reader.lock().unwrap_or_else(PoisonError::into_inner);
            *turn += 1;
            (*turn, text.read_block(*block_bytes, block))
        };
        let tasks = blocks.par_iter_mut().with_max_len(1).map(|block| {
            let (turn, outcome) = read(block);
            (turn, outcome.map(|()| (!block.is_empty()).then(|| dialect.parse(block, columns))), &*block)
        });
        let mut outcomes: Vec<_> = tasks.collect();
        outcomes.sort_by_key(|(turn, ..)| *turn);

        let mut runs = None;
        for (_, outcome, mut block) in outcomes {
            let Some(mut parsed) = outcome.map_err(|cause| unreadable(file, cause))? else {
                return if unfinished.is_empty() {
                    Ok(runs)
                } else {
                    Err(Fault::OpenQuote.at(file, Some(*lines + 1)))
                };
            };
            let mut joined = std::mem::take(unfinished);
            if !joined.is_empty() {
                joined.extend_from_slice(block);
                block = &joined;
                parsed = dialect.parse(block, columns);
            }
            let parsed =
                parsed.map_err(|(fault, at)| fault.at(file, Some(*lines + count_lines(&block[..at]) + 1)))?;
            unfinished.extend_from_slice(&block[parsed.bytes..]);
            *lines += parsed.lines;
            *empty_rows += parsed.empty_rows;
            if unfinished.len() > limits::CSV_ROW_BYTES {
                return Err(Fault::LongRow.at(file, Some(*lines + 1)));
            }
            runs.get_or_insert_default().extend((parsed.run.rows > 0).then_some(parsed.run));
        }
        Ok(runs)
    }
}

impl Dialect {
    fn block_bytes(&self) -> usize {
        (self.width * BLOCK_BYTES_PER_COLUMN).clamp(MIN_BLOCK_BYTES, MAX_BLOCK_BYTES)
    }

    fn is_wide(&self) -> bool {
        self.block_bytes() > MAX_BLOCK_BYTES / BLOCKS_PER_THREAD
    }

    fn parse(&self, block: &[u8], columns: &[(usize, Forms)]) -> Result<Parsed, Located> {
        if let Err(error) = simdutf8::compat::from_utf8(block) {
            // A character is cut short only where a line passed the limit.
            return Err((error.error_len().map_or(Fault::LongRow, |_| Fault::NotUtf8), error.valid_up_to()));
        }
        let (mut parsed, mut cells) = self.read(block, columns)?;
        let failed = columns.iter().zip(&cells).filter(|(_, cells)| cells.is_none());
        let as_text: Vec<_> = failed.map(|(&(position, _), _)| (position, Forms::default())).collect();
        if !as_text.is_empty() {
            let (_, words) = self.read(block, &as_text)?;
            cells
                .iter_mut()
                .filter(|cells| cells.is_none())
                .zip(words)
                .for_each(|(cells, words)| *cells = words);
        }
        parsed.run.cells = cells.into_iter().flatten().collect();
        for cells in &parsed.run.cells {
            if let Cells::Text { words, .. } = cells
                && memchr::memchr2(b'\r', b'\n', words.value_data()).is_some()
                && let Some(unclosed) = words.iter().flatten().find(|word| has_unclosed_quote(word))
            {
                return Err((
                    Fault::OpenQuote,
                    memchr::memmem::find(block, unclosed.as_bytes()).unwrap_or(0),
                ));
            }
        }
        Ok(parsed)
    }

    /// Reads a block's complete records. The cells are given apart, as some may have failed.
    fn read(
        &self,
        block: &[u8],
        columns: &[(usize, Forms)],
    ) -> Result<(Parsed, Vec<Option<Cells>>), Located> {
        let lines = count_lines(block);
        let capacity = (lines as usize).min(block.len() / self.width);
        let mut builders: Vec<_> =
            columns.iter().map(|&(_, forms)| CellsBuilder::new(forms, capacity)).collect();
        let mut records = Records::new(self.delimiter);
        let mut window = (self.width * WINDOW_BYTES_PER_COLUMN).max(MIN_WINDOW_BYTES);
        let (mut done, mut rows, mut empty_rows) = (0, 0, 0);
        // Each row's first cell.
        let mut firsts = Vec::new();
        while done < block.len() {
            // The line feed of a Windows line end may be all that the last window left of it.
            if done > 0 && block[done - 1..=done] == *b"\r\n" {
                done += 1;
            }
            let rest = &block[done..];
            let text = &rest[..window.min(rest.len())];
            let bytes = records.split(text);
            if bytes == 0 && text.len() == rest.len() {
                break;
            } else if bytes == 0 {
                window *= 2;
            }
            firsts.clear();
            for cells in records.iter(text) {
                let is_empty = |cell: usize| bare(&text[records.span(cell)]).is_empty();
                let fits = cells.len() >= self.width && cells.clone().skip(self.width).all(is_empty);
                if cells.clone().all(is_empty) {
                    if !(fits && self.keeps_empty_rows) {
                        continue;
                    }
                    empty_rows += 1;
                } else if !fits {
                    let fault = Fault::Ragged { found: cells.len(), expected: self.width };
                    return Err((fault, done + records.start(cells.start)));
                }
                firsts.push(cells.start);
            }
            if !firsts.is_empty() {
                for (builder, &(position, _)) in builders.iter_mut().zip(columns) {
                    builder.extend(
                        rest,
                        firsts.iter().map(|first| records.span(first + position)),
                        &self.options,
                    );
                }
            }
            done += bytes;
            rows += firsts.len();
        }
        let lines = lines - count_lines(&block[done..]).min(lines);
        let parsed = Parsed { run: Run { rows, cells: Vec::new() }, bytes: done, lines, empty_rows };
        Ok((parsed, builders.into_iter().map(CellsBuilder::finish).collect()))
    }
}

/// A failure to get the bytes, or else an error of the decompressor's.
pub(super) fn unreadable(file: &str, cause: io::Error) -> Error {
    if cause.raw_os_error().is_some() || cause.get_ref().is_some_and(|cause| cause.is::<Failure>()) {
        Error::Io { file: file.to_owned(), cause }
    } else {
        Error::Damaged { place: Place::file(file), format: "CSV", cause: cause.to_string() }
    }
}
