//! Columns made from scanned pieces, and columns coded by every distinct value.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array};
use arrow::datatypes::DataType;

use super::{Column, Meaning};
use crate::{Codes, Error, Kind, Piece, Place, limits, value_type};

impl Column {
    /// Merges the pieces that a scan of `file` gave for a column.
    pub fn from_pieces(
        file: &str,
        name: &str,
        data_type: &DataType,
        kind: Kind,
        pieces: Vec<Piece>,
    ) -> Result<Self, Error> {
        Self::encode(name, value_type(data_type), kind, pieces, limits::LEVELS)
            .map_err(|fault| fault.at(Place::column(file, name)))
    }

    /// An ordered column of numbers, where NaN is missing.
    pub fn from_numbers(name: &str, numbers: Vec<f64>) -> Self {
        let piece = Piece::Plain(Arc::new(Float64Array::from(numbers)));
        Self::encode(name, &DataType::Float64, Kind::Ordered, vec![piece], usize::MAX)
            .expect("numbers always fit")
    }

    /// The distinct values in the column's order, and each row's position among them, which is their number
    /// for a missing row. For a binned column, this may take a sort.
    pub fn ranks(&self) -> (Codes, ArrayRef) {
        match &self.meaning {
            Meaning::Levels(levels) => (self.codes.clone(), levels.clone()),
            Meaning::RankBins { ranks, levels, .. } => (ranks.clone(), levels.clone()),
            Meaning::Bins(..) => self.clone().into_levels().ranks(),
        }
    }
}
