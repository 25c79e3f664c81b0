//! Opening a table's files, and finding the format of each.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrowwood_table::Error;
use rayon::prelude::*;

use super::MAX_PINNED_FILES;
use super::fragment::{Format, Fragment};
use crate::csv::{Codec, Inference};
use crate::files::hive;
use crate::files::paths::Entry;
use crate::ipc::{CONTINUATION, FILE_MAGIC, IpcFile};
use crate::parquet::ParquetFile;
use crate::storage::handle::Pending;
use crate::storage::object::{Object, unreadable};

/// Remote files are opened this many at a time, so that their waits overlap.
const REMOTE_BATCH: usize = 64;

/// A file's path, and if it is remote its name and the object that is on its way.
type Started = (PathBuf, Option<(String, Pending<Object>)>);

impl Fragment {
    pub(super) fn open_all(entries: Vec<Entry>, inference: &Inference) -> Result<Vec<Self>, Error> {
        let pin = entries.len() <= MAX_PINNED_FILES;
        let batch =
            if entries.iter().any(|entry| entry.remote.is_some()) { REMOTE_BATCH } else { usize::MAX };
        let mut started = entries
            .into_iter()
            .map(|Entry { path, remote, .. }| (path, remote.map(|(name, start)| (name, start()))));
        let Some(first) = started.next() else { return Ok(Vec::new()) };
        let mut next: Vec<_> = started.by_ref().take(batch).collect();
        let first = Self::open(first, pin, inference, None)?;
        // Files open sooner if they are like one that is open.
        let alike = if let Format::Parquet(file) = &first.format { Some(file.clone()) } else { None };
        let mut fragments = vec![first];
        while !next.is_empty() {
            let files = std::mem::replace(&mut next, started.by_ref().take(batch).collect());
            let per_thread = inference.budget.tasks_per_thread(files.len());
            let opened = files
                .into_par_iter()
                .with_min_len(per_thread)
                .map(|file| Self::open(file, pin, inference, alike.as_ref()));
            for fragment in opened.collect::<Vec<_>>() {
                fragments.push(fragment?);
            }
        }
        Ok(fragments)
    }

    /// If `pin` is set, the file stays open.
    fn open(
        (path, remote): Started,
        pin: bool,
        inference: &Inference,
        alike: Option<&ParquetFile>,
    ) -> Result<Self, Error> {
        let (object, _open) = match remote {
            Some((name, pending)) => (pending().map_err(|cause| unreadable(&name, cause))?, None),
            None => Object::open(&path, pin).map(|(object, handle)| (object, Some(handle)))?,
        };
        let object = Arc::new(object);
        let format = format_of(object.clone(), &path, inference, alike)?;
        object.remote().inspect(|remote| remote.forget_ends());
        Ok(Self::new(object.name().to_owned(), format, hive::partitions(&path), Some(object)))
    }
}

/// A file's first bytes, or else its extension, give its format.
fn format_of(
    object: Arc<Object>,
    path: &Path,
    inference: &Inference,
    other: Option<&ParquetFile>,
) -> Result<Format, Error> {
    let name = object.name().to_owned();
    let magic = object.read(0, object.len().min(10) as usize).map_err(|cause| object.unreadable(cause))?;
    let unsupported = |format, cure| Err(Error::UnsupportedFormat { file: name.clone(), format, cure });
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    Ok(match (magic.as_slice(), extension.to_str()) {
        ([], _) => return Err(Error::EmptyFile { file: name }),
        ([b'P', b'A', b'R', b'1', 0x15, ..], _) => Format::Parquet(ParquetFile::open(object, other)?),
        (magic, _) if magic.strip_prefix(FILE_MAGIC).is_some_and(|rest| rest.starts_with(b"\0")) => {
            Format::Ipc(IpcFile::open(object, false)?)
        }
        (magic, _) if magic.starts_with(CONTINUATION) => {
            Format::Ipc(IpcFile::open(local_copy(object, inference)?, true)?)
        }
        ([b'F', b'E', b'A', b'1', ..], Some("feather")) => {
            return unsupported("Feather 1", "save it as Feather 2");
        }
        (_, Some("parquet" | "pq")) => Format::Parquet(ParquetFile::open(object, other)?),
        (_, Some("arrow" | "feather" | "ipc")) => Format::Ipc(IpcFile::open(object, false)?),
        (_, Some("arrows")) => Format::Ipc(IpcFile::open(local_copy(object, inference)?, true)?),
        ([0x1f, 0x8b, ..], _) => Format::Csv(inference.open(object, Some(Codec::Gzip))?),
        ([0x28, 0xb5, 0x2f, 0xfd, ..], _) => Format::Csv(inference.open(object, Some(Codec::Zstd))?),
        ([b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', ..], _) => {
            Format::Csv(inference.open(object, Some(Codec::Bzip2))?)
        }
        ([0xfd, b'7', b'z', b'X', b'Z', ..] | [0x04, 0x22, 0x4d, 0x18, ..], _) => {
            return unsupported(
                "compressed with xz or LZ4",
                "decompress it into a pipe, and give - as the path",
            );
        }
        ([b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..], _) => {
            return unsupported("a ZIP archive or a spreadsheet", "unpack it, or save the sheet as CSV");
        }
        ([b'[' | b'{', ..], Some("json" | "jsonl" | "ndjson")) => {
            return unsupported("JSON", "save it as Parquet or CSV");
        }
        _ => Format::Csv(inference.open(object, None)?),
    })
}

/// A local copy of an object that is remote. Finding a stream's batches takes a read for each in turn.
fn local_copy(object: Arc<Object>, inference: &Inference) -> Result<Arc<Object>, Error> {
    if object.remote().is_none() {
        return Ok(object);
    }
    let bytes = object.reader(inference.each.block_group()).map_err(|cause| object.unreadable(cause))?;
    Object::copy_of(object.name(), bytes).map(Arc::new)
}
