//! The columns of a table that is held as chunks. Every chunk has the same levels and bins, and its own rows.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::buffer::{Buffer, ScalarBuffer};

use super::{Bins, Column, Meaning};
use crate::value::key::{Storage, fixed_width_array};
use crate::{Codes, ColumnSlice, Kind};

impl Column {
    /// A column with no rows yet. Without `bins`, its codes are positions in `levels`. With them, its codes
    /// are bins of those positions, or of the values themselves if `levels` is empty.
    pub fn without_rows(name: &str, kind: Kind, levels: ArrayRef, bins: Option<Bins>) -> Self {
        let data_type = levels.data_type().clone();
        let meaning = match (bins.map(Arc::new), Storage::of(&data_type)) {
            (None, _) => Meaning::Levels(levels),
            (Some(bins), Some(storage)) if levels.is_empty() => Meaning::Bins(bins, storage),
            (Some(bins), _) => Meaning::RankBins { bins, ranks: Codes::default(), levels },
        };
        Self {
            name: name.into(),
            data_type,
            kind,
            len: 0,
            codes: Codes::default(),
            has_missing: true,
            meaning,
        }
    }

    /// The same column with some rows: their codes, and perhaps the values or ranks inside their bins.
    pub fn with_rows(&self, codes: Codes, values: Option<Buffer>) -> Self {
        let len = codes.len();
        let meaning = match (&self.meaning, values) {
            (Meaning::Bins(bins, storage), Some(values)) => {
                let values = fixed_width_array(&self.data_type, values, len, codes.nulls(bins.count()));
                Meaning::Bins(bins.holding(vec![ColumnSlice::Plain(values)]).into(), *storage)
            }
            (Meaning::RankBins { bins, levels, .. }, Some(values)) => {
                let ranks = Codes::U32(ScalarBuffer::new(values, 0, len));
                let bins = bins.holding(vec![ColumnSlice::Plain(ranks.as_array())]).into();
                Meaning::RankBins { bins, ranks, levels: levels.clone() }
            }
            (meaning, _) => meaning.clone(),
        };
        Self { name: self.name.clone(), data_type: self.data_type.clone(), len, codes, meaning, ..*self }
    }
}
