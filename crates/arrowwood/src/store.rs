//! Models on disk.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use arrowwood_io::{is_url, local_path, shown_path};
use arrowwood_model::{Model, Node};

use crate::rank::MemoryBudget;
use crate::{Data, Error, OutputFile};

/// About what loading takes for each byte of a model's file, the file included.
const BYTES_PER_FILE_BYTE: u64 = 5;
/// And for each item of its lists, which spell a single tree in a few bytes a node.
const BYTES_PER_ITEM: u64 = 32;
/// About what a node of a forest takes.
const PACKED_NODE_BYTES: usize = 28;
/// About what a tree's node takes to route rows by, and for its allocations.
const ROUTING_BYTES: usize = 64;
const MODEL_CURE: &str = "train a smaller model, with --max-leaves, --min-leaf or fewer --trees";

/// Saves a model. An existing file is replaced only once the new one is complete.
pub fn save(model: &Model, path: impl AsRef<Path>) -> Result<(), Error> {
    OutputFile::for_model(path.as_ref(), &[])?.write_model(model)
}

/// Loads a saved model, unless its file is cut short, altered, invalid or from a later release.
pub fn load(path: impl AsRef<Path>) -> Result<Model, Error> {
    let path = &*local_path(path.as_ref());
    let file = local(path)?;
    match std::fs::read(path) {
        Ok(bytes) => Model::from_json(&bytes).map_err(|cause| Error::Model { file, cause }),
        Err(cause) => Err(arrowwood_table::Error::Io { file, cause }.into()),
    }
}

/// Like [`load`], but first refuses a file that would take more than `limit` bytes to load.
pub fn load_within(path: impl AsRef<Path>, limit: u64) -> Result<Model, Error> {
    let path = &*local_path(path.as_ref());
    let file = local(path)?;
    let failed = |cause| arrowwood_table::Error::Io { file: file.clone(), cause };
    let (mut reader, mut bytes) = (BufReader::new(File::open(path).map_err(failed)?), Vec::new());
    let mut needed = 0;
    // A file that is too large is read on without being kept, so that the refusal has the whole amount.
    while let more @ [_, ..] = reader.fill_buf().map_err(failed)? {
        let (length, items) = (more.len(), more.iter().filter(|&&byte| byte == b',').count());
        needed += length as u64 * BYTES_PER_FILE_BYTE + items as u64 * BYTES_PER_ITEM;
        if needed <= limit {
            bytes.extend_from_slice(more);
        }
        reader.consume(length);
    }
    if needed > limit {
        return Err(MemoryBudget { file, limit }.refusal("loading the model".to_owned(), needed, MODEL_CURE));
    }
    Model::from_json(&bytes).map_err(|cause| Error::Model { file, cause })
}

/// What messages call a path, unless it is a URL.
fn local(path: &Path) -> Result<String, Error> {
    let file = shown_path(path);
    if is_url(path) { Err(Error::NotLocal { file }) } else { Ok(file) }
}

/// The same table, with the part of its memory limit that a model leaves. That must be at least a quarter.
pub(crate) fn beside(model: &Model, data: Data) -> Result<Data, Error> {
    let shrunk = if model.is_plain() && model.shrinkage() > 0.0 { model.target().classes.len() } else { 0 };
    let of_node = |node: &Node| {
        size_of::<Node>() + ROUTING_BYTES + size_of_val(node.class_weights()) + shrunk * size_of::<f64>()
    };
    let packed = if model.is_plain() { 0 } else { model.node_count() * PACKED_NODE_BYTES };
    let bytes = (packed + model.tree().nodes().iter().map(of_node).sum::<usize>()) as u64;
    let (needed, limit) = (bytes + bytes / 3, data.memory_limit());
    if needed > limit {
        return Err(MemoryBudget { file: "the model".to_owned(), limit }.refusal(
            "applying it".to_owned(),
            needed,
            MODEL_CURE,
        ));
    }
    Ok(data.with_memory_limit(limit - bytes))
}
