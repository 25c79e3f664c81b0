//! Ordered columns as the names of their bins.

use std::sync::Arc;

use arrow::array::StringArray;
use arrow::datatypes::DataType;
use arrowwood_table::{Column, ColumnSlice, Kind};
use arrowwood_train::Numbers;
use rayon::prelude::*;

use super::{Frame, Levels, RUN_ROWS};
use crate::binning::label;
use crate::{Binning, Error, check_weighting};

/// Replaces each ordered feature with an ordinal column of the names of its bins, such as `[1.5, 4]`.
///
/// # Panics
/// If the columns differ in length.
pub fn binned(
    features: Vec<Column>,
    classes: &Column,
    weights: Option<&Numbers>,
    is_frequency: bool,
    binning: Binning,
) -> Result<Vec<Column>, Error> {
    weights.map(|weights| check_weighting(&weights.name, &weights.values, is_frequency, 0)).transpose()?;
    let frame = Frame::new(
        classes.codes(),
        classes.cardinality(),
        weights.map(|weights| &weights.values[..]),
        is_frequency,
    );
    frame.stats.check(classes.name())?;
    let bin = |column: Column| {
        if column.kind() == Kind::Categorical {
            return Ok(column);
        }
        let levels = frame.levels(column.clone(), binning);
        let slice =
            ColumnSlice::Coded { values: Arc::new(frame.labels(&column, &levels)), codes: levels.codes };
        Column::from_slices("", column.name(), &DataType::Utf8, Kind::Ordinal, vec![slice])
            .map_err(|_| Error::TooMuchText { column: column.name().to_owned() })
    };
    features.into_par_iter().with_max_len(1).map(bin).collect()
}

impl Frame<'_> {
    /// The name of each level, which is null if no row that counts holds it.
    fn labels(&self, column: &Column, levels: &Levels) -> StringArray {
        let mut extents = vec![(u64::MAX, u64::MIN); levels.known];
        let (mut rows, mut keys) = (Vec::new(), Vec::new());
        let counts =
            |&row: &usize| (levels.codes.get(row) as usize) < levels.known && self.targets.weight(row) > 0.0;
        for start in (0..column.len()).step_by(RUN_ROWS) {
            rows.clear();
            rows.extend((start..column.len().min(start + RUN_ROWS)).filter(counts).map(|row| row as u32));
            match column.bins() {
                Some(bins) => bins.gather(&rows, &mut keys),
                None => keys.extend(rows.iter().map(|&row| u64::from(column.codes().get(row as usize)))),
            }
            for (&row, key) in rows.iter().zip(keys.drain(..)) {
                let (least, greatest) = &mut extents[levels.codes.get(row as usize) as usize];
                (*least, *greatest) = (key.min(*least), key.max(*greatest));
            }
        }
        let name = |(least, greatest)| {
            (least <= greatest)
                .then(|| label(&column.value(least), &column.value(greatest), column.data_type()))
        };
        extents.into_iter().map(name).collect()
    }
}
