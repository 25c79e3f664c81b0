//! Counts as one long table.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrowwood_table::{Kind, array_of, longest_value};
use rayon::prelude::*;

use super::Counter;
use super::dictionary::Dictionary;
use crate::binning::{Cuts, label};
use crate::histogram::grow_to;
use crate::table::{Table, levels_of};
use crate::{Binning, Error};

/// The long table repeats names and values, so all of it at once would dwarf the counts.
const BATCH_BYTES: usize = 2 << 20;

impl Counter {
    /// The columns `feature`, `value`, `class` and `count`. A count is an integer unless rows have weights that are not
    /// frequencies.
    pub fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(vec![
            Field::new("feature", DataType::Utf8, false),
            Field::new("value", DataType::Utf8, true),
            Field::new("class", self.target.column.data_type.clone(), true),
            Field::new("count", if self.is_weighted() { DataType::Float64 } else { DataType::Int64 }, false),
        ]))
    }

    fn is_weighted(&self) -> bool {
        self.weight.is_some() && !self.stats.is_frequency
    }

    /// Passes `sink` the batches of each feature, with a row for each value and class that occur together, in
    /// their order.
    ///
    /// A bin's value is its least and greatest, as in `[1.5, 4]`. Missing rows come last, as null.
    pub fn for_each_batch<E>(
        &self,
        binning: Binning,
        failed: impl Fn(Error) -> E,
        mut sink: impl FnMut(RecordBatch) -> Result<(), E>,
    ) -> Result<(), E> {
        let (stats, target, schema) = (self.ordered_stats(), &self.target.column, self.schema());
        stats.check(&target.name).map_err(&failed)?;
        let too_much = || failed(Error::TooMuchText { column: target.name.clone() });
        let classes = array_of(&self.classes(), &target.data_type).map_err(|_| too_much())?;
        let class_bytes = longest_value(&classes);
        let labelled = |(dictionary, ordered, table): (&Dictionary, Vec<u32>, Table)| {
            let is_ordered = dictionary.column.kind != Kind::Categorical;
            let cuts = is_ordered.then(|| Cuts::choose(&table, binning, &stats)).flatten();
            let group = |place| cuts.as_ref().map_or(place, |cuts| cuts.bin(place));
            let labels = labels(dictionary, &ordered, &table, group);
            (
                dictionary.column.name.clone(),
                labels,
                if cuts.is_some() { table.grouped(group) } else { table },
            )
        };
        let (features, threads) = (self.features.len(), rayon::current_num_threads());
        let tables = (0..features).step_by(threads).flat_map(|first| {
            self.ordered_tables_of(first..features.min(first + threads)).map(labelled).collect::<Vec<_>>()
        });
        for (name, labels, mut table) in tables {
            let missing = table.cells.len() - table.known().len();
            table.cells.rotate_left(missing);
            let longest = labels.iter().flatten().map(String::len).max().unwrap_or(0);
            let row_bytes = name.len() + longest + class_bytes + 2 * size_of::<u64>();
            for cells in table.cells.chunks(BATCH_BYTES.div_ceil(row_bytes)) {
                let cells = || cells.iter();
                let values = cells().map(|cell| labels.get(cell.0 as usize).and_then(Option::as_deref));
                let counts: ArrayRef = match self.is_weighted() {
                    true => {
                        Arc::new(Float64Array::from_iter_values(cells().map(|cell| cell.2 * stats.unit())))
                    }
                    false => Arc::new(Int64Array::from_iter_values(cells().map(|cell| cell.2 as i64))),
                };
                let class = UInt32Array::from_iter_values(cells().map(|cell| cell.1));
                let columns = vec![
                    Arc::new(StringArray::from_iter_values(cells().map(|_| &name))),
                    Arc::new(values.collect::<StringArray>()),
                    take(&classes, &class, None).map_err(|_| too_much())?,
                    counts,
                ];
                sink(
                    RecordBatch::try_new(schema.clone(), columns)
                        .expect("the columns are as the schema says"),
                )?;
            }
        }
        Ok(())
    }

    /// Fails as [`Self::for_each_batch`] does if no row was counted.
    pub fn check_rows(&self) -> Result<(), Error> {
        self.ordered_stats().check(&self.target.column.name)
    }

    /// All the batches of [`Self::for_each_batch`].
    pub fn batches(&self, binning: Binning) -> Result<Vec<RecordBatch>, Error> {
        let mut batches = Vec::new();
        self.for_each_batch(binning, std::convert::identity, |batch| {
            batches.push(batch);
            Ok(())
        })?;
        Ok(batches)
    }
}

/// The text of each group of known levels.
fn labels(
    dictionary: &Dictionary,
    ordered: &[u32],
    table: &Table,
    group: impl Fn(u32) -> u32,
) -> Vec<Option<String>> {
    let value = |place: u32| dictionary.value(ordered[place as usize - 1]);
    let held: Vec<_> = levels_of(table.known()).map(|level| level.0).collect();
    let mut labels = Vec::new();
    for run in held.chunk_by(|&a, &b| group(a) == group(b)) {
        let name = label(value(run[0]), value(run[run.len() - 1]), &dictionary.column.data_type);
        *grow_to(&mut labels, group(run[0]) as usize) = Some(name);
    }
    labels
}
