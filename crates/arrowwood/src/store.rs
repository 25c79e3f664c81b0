//! Models on disk.

use std::path::Path;

use arrowwood_table::{is_url, local_path, shown_path};
use arrowwood_tree::Model;

use crate::{Error, OutputFile};

/// Saves a model. An existing file is replaced only once the new one is complete.
pub fn save(model: &Model, path: impl AsRef<Path>) -> Result<(), Error> {
    OutputFile::for_model(path.as_ref(), &[])?.write_model(model)
}

/// Loads a saved model, unless its file is cut short, altered, invalid or from a later release.
pub fn load(path: impl AsRef<Path>) -> Result<Model, Error> {
    let path = &*local_path(path.as_ref());
    let file = shown_path(path);
    if is_url(path) {
        return Err(Error::NotLocal { file });
    }
    match std::fs::read(path) {
        Ok(bytes) => Model::from_json(&bytes).map_err(|cause| Error::Model { file, cause }),
        Err(cause) => Err(arrowwood_table::Error::Io { file, cause }.into()),
    }
}
