//! Standard output for results, and standard error for everything else.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use arrowwood::{Error, OutputFile, escaped_for};
use comfy_table::presets::NOTHING;
use comfy_table::{CellAlignment, Table};
use serde::Serialize;

/// Standard output, on which no text can steer a terminal.
pub fn stdout() -> impl Write + Send {
    BufWriter::with_capacity(1 << 16, escaped_for(io::stdout()))
}

/// Writes a result to standard output.
pub fn print(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    let mut out = stdout();
    fill(&mut out).and_then(|()| out.flush()).map_err(Error::writing)
}

/// Writes a result to standard output as one JSON document.
pub fn print_json(result: &impl Serialize) -> Result<(), Error> {
    print(|out| {
        serde_json::to_writer(&mut *out, result)?;
        writeln!(out)
    })
}

/// Writes a line to standard error. If that fails there is nowhere left to say so.
pub fn say(label: &str, message: impl Display) {
    _ = writeln!(escaped_for(io::stderr()), "{label}: {message}");
}

/// Writes notes to standard error.
pub fn note_all(label: &str, notes: &[String]) {
    notes.iter().for_each(|note| say(label, note));
}

/// Lines up rows of cells: the first column to the left, and the others, which hold figures, to the right.
pub fn aligned(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    aligned_with(rows, |column| column == 0)
}

/// Lines up rows of cells: the columns that hold text to the left, and the others to the right.
pub fn aligned_with(rows: impl IntoIterator<Item = Vec<String>>, is_text: impl Fn(usize) -> bool) -> String {
    let mut table = Table::new();
    table.load_style(NOTHING).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((2, 0));
        column.set_cell_alignment(if is_text(index) { CellAlignment::Left } else { CellAlignment::Right });
    }
    table.trim_fmt()
}

/// The file that `-o` names, unless that is absent or `-`, which both mean standard output.
pub fn output_file(path: Option<PathBuf>, inputs: &[&Path]) -> Result<Option<OutputFile>, Error> {
    path.filter(|path| path != "-").map(|path| OutputFile::new(path, inputs)).transpose()
}
