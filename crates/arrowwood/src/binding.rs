//! A model, matched with a table's columns.

use arrow::datatypes::DataType;
use arrowwood_io::Source;
use arrowwood_model::{Model, Router, Routes, TypeMismatch};
use arrowwood_table::{Block, conversion, value_type};

use crate::Error;
use crate::columns::{all_needed, needed};

/// A column that must be converted before it can be compared with what it held in training.
pub(crate) struct Misfit {
    pub data_type: DataType,
    /// The error of a value that can't be converted.
    pub mismatch: TypeMismatch,
}

impl Misfit {
    pub fn of(column: &str, trained: &DataType, found: &DataType) -> Option<Self> {
        let mismatch = TypeMismatch::check(column, trained, value_type(found)).err()?;
        Some(Self { data_type: conversion(trained, found)?, mismatch })
    }
}

/// Has a source read a target's 0 and 1 as booleans, or the reverse, if its classes in training were the other.
pub(crate) fn match_classes(source: &mut Source, name: &str, trained: &DataType) -> Result<(), Error> {
    let data_type = conversion(trained, needed(source, name)?.data_type());
    let data_type = data_type.filter(|data_type| !data_type.is_null() && source.origins(name).is_empty());
    Ok(data_type.map_or(Ok(()), |data_type| source.convert(name, data_type))?)
}

/// A forest's estimate of one class for one row, with its sum and the copies made as runs are joined.
const ESTIMATE_BYTES: usize = 64;

/// Routes one table's rows down a model.
pub(crate) struct Binding<'m> {
    router: Router<'m>,
    file: String,
    /// The features to convert, by position.
    misfits: Vec<(usize, Misfit)>,
}

impl<'m> Binding<'m> {
    /// Finds a model's features in a source, and also returns their names there.
    pub fn new(model: &'m Model, source: &Source) -> Result<(Self, Vec<String>), Error> {
        let fields = all_needed(source, model.features().iter().map(|feature| feature.name.as_str()))?;
        let mut types: Vec<_> = fields.iter().map(|field| value_type(field.data_type()).clone()).collect();
        let mut misfits = Vec::new();
        for (position, (feature, found)) in model.features().iter().zip(&mut types).enumerate() {
            if let Some(misfit) = Misfit::of(&feature.name, &feature.data_type, found) {
                *found = misfit.data_type.clone();
                misfits.push((position, misfit));
            }
        }
        let router = Router::new(model, &types).map_err(|cause| Error::mismatch(source.name(), cause))?;
        let names = fields.iter().map(|field| field.name().clone()).collect();
        Ok((Self { router, file: source.name().to_owned(), misfits }, names))
    }

    /// The most that routing makes of a row besides its node, and the part of a memory limit that is for that.
    pub fn demand(model: &Model, limit: u64) -> (usize, usize) {
        let estimates = model.targets().iter().map(|target| target.classes.len().max(1)).sum::<usize>();
        let row_bytes = if model.is_plain() { 0 } else { estimates * ESTIMATE_BYTES };
        (row_bytes, usize::try_from(limit / 4).unwrap_or(usize::MAX))
    }

    /// Routes a block whose first slices are the model's features.
    pub fn route(&self, block: &mut Block) -> Result<Routes, Error> {
        for (position, Misfit { data_type, mismatch }) in &self.misfits {
            let converted = block.slices[*position].convert(data_type);
            block.slices[*position] =
                converted.ok_or_else(|| Error::mismatch(&self.file, mismatch.clone()))?;
        }
        Ok(self.router.route(block))
    }
}
