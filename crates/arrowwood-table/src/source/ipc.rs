//! Arrow IPC files.

use std::fs::File;

use arrow::datatypes::SchemaRef;
use arrow::ipc::reader::FileReader;

use super::batches::Batches;
use super::guard::guard;
use crate::{Error, Place};

pub(super) struct IpcFile {
    name: String,
    file: File,
    schema: SchemaRef,
}

impl IpcFile {
    pub(super) fn open(file: File, name: &str) -> Result<Self, Error> {
        let schema = guard(|| FileReader::try_new(&file, None).map(|reader| reader.schema()));
        Ok(Self { name: name.to_owned(), schema: schema.map_err(|cause| damaged(name, cause))?, file })
    }

    pub(super) fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    pub(super) fn into_batches(self, positions: Vec<usize>) -> Result<Batches, Error> {
        let Self { name, file, .. } = self;
        let reader = guard(|| FileReader::try_new(file, Some(positions)));
        let mut reader = reader.map_err(|cause| damaged(&name, cause))?;
        let next =
            move || guard(|| reader.next().transpose()).map_err(|cause| damaged(&name, cause)).transpose();
        Ok(Box::new(std::iter::from_fn(next)))
    }
}

fn damaged(file: &str, cause: String) -> Error {
    Error::Damaged { place: Place::file(file), format: "Arrow IPC", cause }
}
