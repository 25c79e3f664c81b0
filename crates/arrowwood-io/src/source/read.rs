//! Reading a source's columns into memory.

use arrow::datatypes::DataType;
use arrowwood_table::{Column, ColumnSlice, Error, Kind, Place, Progress, is_numeric, numbers, value_type};
use rayon::iter::Either;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Source;
use crate::decode::Selected;

/// A column to read, by name, and the form to read it in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// A [`Column`] of the [`Kind`] that its type implies.
    Feature(String),
    /// A [`Kind::Categorical`] column, whatever its type.
    Levels(String),
    /// The `f64` nearest to each row of a numeric column, with NaN for missing rows.
    Numbers(String),
}

impl Request {
    /// The column's name.
    pub fn name(&self) -> &str {
        let (Self::Feature(name) | Self::Levels(name) | Self::Numbers(name)) = self;
        name
    }
}

/// Columns in memory.
#[derive(Clone, Debug)]
pub struct Table {
    /// The number of rows, at most `u32::MAX`.
    pub rows: usize,
    /// The answers to [`Request::Feature`] and [`Request::Levels`], in request order.
    pub columns: Vec<Column>,
    /// The answers to [`Request::Numbers`], in request order.
    pub numbers: Vec<Vec<f64>>,
}

impl Source {
    /// Reads the requested columns, and no others, into memory.
    pub fn read(mut self, requests: &[Request], progress: &Progress) -> Result<Table, Error> {
        let selected = self.plan(requests)?;
        let file = self.name().to_owned();
        let finish = |index: usize, slices| encode(&file, &requests[index], &selected[index], slices);
        let (rows, encoded) = self.collect(&selected, progress, &finish)?;
        let (columns, numbers) = encoded.into_par_iter().partition_map(|either| either);
        Ok(Table { rows, columns, numbers })
    }

    /// Fixes the types of the columns that are to be read as levels, as reading them would.
    pub fn admit(&mut self, requests: &[Request]) -> Result<(), Error> {
        let mut levels = requests.iter().filter(|request| matches!(request, Request::Levels(_)));
        levels.try_for_each(|request| self.admit_text(request.name()))
    }

    pub(crate) fn plan(&mut self, requests: &[Request]) -> Result<Vec<Selected>, Error> {
        self.admit(requests)?;
        requests.iter().map(|request| self.select_as(request)).collect()
    }

    fn select_as(&self, request: &Request) -> Result<Selected, Error> {
        let selected = self.select(request.name())?;
        let data_type = value_type(selected.field.data_type());
        match request {
            Request::Levels(_) => Ok(Selected { kind: Kind::Categorical, ..selected }),
            Request::Numbers(name) if !is_numeric(data_type) && *data_type != DataType::Null => {
                Err(Error::NotNumeric {
                    place: Place::column(self.name(), name),
                    data_type: data_type.clone(),
                })
            }
            Request::Numbers(_) => Ok(Selected { kind: Kind::Ordered, ..selected }),
            Request::Feature(_) => Ok(selected),
        }
    }
}

fn encode(
    file: &str,
    request: &Request,
    selected: &Selected,
    slices: Vec<ColumnSlice>,
) -> Result<Either<Column, Vec<f64>>, Error> {
    if let Request::Numbers(_) = request {
        return Ok(Either::Right(numbers(&slices)));
    }
    Column::from_slices(file, request.name(), selected.field.data_type(), selected.kind, slices)
        .map(Either::Left)
}
