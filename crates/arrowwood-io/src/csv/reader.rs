//! A CSV file's rows as blocks, from the cells that were kept or else from a second pass.

use std::sync::Arc;
use std::vec;

use arrowwood_table::{Block, Error, Place};
use rayon::prelude::*;

use super::CsvFile;
use super::column_format::ColumnFormat;
use super::pass::{Pass, Run, unreadable};
use super::text::Text;
use crate::CsvOptions;
use crate::decode::budget::Budget;
use crate::decode::{BlockReader, Selected};

const KEPT_RUNS_PER_THREAD: usize = 4;

pub(crate) struct CsvReader {
    file: String,
    options: Arc<CsvOptions>,
    runs: Runs,
    columns: Vec<Column>,
    next_row: u64,
    rows: u64,
}

struct Column {
    name: String,
    /// Its position among a run's cells.
    position: usize,
    format: Arc<ColumnFormat>,
}

enum Runs {
    Kept(vec::IntoIter<Arc<Run>>),
    Parsed(Box<Pass>),
}

impl CsvFile {
    /// Refuses a column that could be read in more than one way.
    pub(crate) fn check(&self, column: &Selected) -> Result<(), Error> {
        let Some(ambiguity) = &self.formats[column.position].ambiguity else { return Ok(()) };
        let place = Place::column(self.object.name(), column.field.name());
        Err(Error::bad_cell(place, &ambiguity.text, ambiguity.problem, ambiguity.cure))
    }

    pub(crate) fn into_reader(self, selected: &[Selected], budget: Budget) -> Result<CsvReader, Error> {
        let (file, options) = (self.object.name().to_owned(), self.dialect.options.clone());
        let column = |Selected { position, field, .. }: &Selected| Column {
            name: field.name().clone(),
            position: *position,
            format: self.formats[*position].clone(),
        };
        let mut columns: Vec<_> = selected.iter().map(column).collect();
        let runs = match self.runs.filter(|runs| runs.iter().all(|run| accept(&columns, run))) {
            Some(runs) => Runs::Kept(runs.into_iter()),
            None => {
                let text = Text::open(&self.object, self.codec, options.encoding, budget)
                    .and_then(|mut text| text.skip(self.layout.offset).map(|()| text))
                    .map_err(|cause| unreadable(&file, cause))?;
                let forms = columns.iter_mut().enumerate().map(|(index, column)| {
                    (
                        std::mem::replace(&mut column.position, index),
                        column.format.forms().unless_markers_parse(&options),
                    )
                });
                Runs::Parsed(Box::new(Pass::new(
                    &file,
                    text,
                    self.layout.lines,
                    self.dialect,
                    forms.collect(),
                    budget,
                )))
            }
        };
        Ok(CsvReader { file, options, runs, columns, next_row: 0, rows: self.rows })
    }
}

fn accept(columns: &[Column], run: &Run) -> bool {
    columns.iter().all(|column| column.format.accepts(&run.cells[column.position]))
}

impl BlockReader for CsvReader {
    fn next_block_group(&mut self) -> Result<Option<Vec<Block>>, Error> {
        let runs = match &mut self.runs {
            Runs::Kept(runs) => {
                let count = KEPT_RUNS_PER_THREAD * rayon::current_num_threads();
                (runs.len() > 0).then(|| runs.take(count).collect())
            }
            Runs::Parsed(pass) => pass.next_runs()?.map(|runs| runs.into_iter().map(Arc::new).collect()),
        };
        let is_as_surveyed = runs.as_ref().map_or(self.next_row == self.rows, |runs: &Vec<Arc<Run>>| {
            runs.iter().all(|run| accept(&self.columns, run))
        });
        if !is_as_surveyed {
            return Err(Error::Io { file: self.file.clone(), cause: crate::storage::object::changed() });
        }
        let Some(runs) = runs else { return Ok(None) };
        let number = |run: Arc<Run>| {
            self.next_row += run.rows as u64;
            (self.next_row - run.rows as u64, run)
        };
        let runs: Vec<_> = runs.into_iter().map(number).collect();

        let (file, options, columns) = (&self.file, &self.options, &self.columns);
        let convert = |(first_row, run): (u64, Arc<Run>)| {
            let slice = |column: &Column| {
                let place = |row| Place {
                    row: Some(first_row + row as u64 + 1),
                    ..Place::column(file, &column.name)
                };
                column.format.convert(&run.cells[column.position], options, place)
            };
            Ok(Block {
                first_row,
                rows: run.rows,
                slices: columns.iter().map(slice).collect::<Result<_, _>>()?,
            })
        };
        let blocks: Vec<Result<_, Error>> = runs.into_par_iter().map(convert).collect();
        blocks.into_iter().collect::<Result<_, _>>().map(Some)
    }
}
