//! Fetching ranges of one version of an object.

use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use arrowwood_table::temporary;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore};

use super::failure::{RANGE_NOT_SATISFIABLE, failure, status_of};
use super::runtime::{permit, spawn};
use crate::storage::handle::{Handle, Pending, REQUEST_BYTES, Remote};
use crate::storage::object::{Failure, Object, changed};

/// What is fetched of each end of an object to open it. Most footers fit, and so do small files.
const END_BYTES: u64 = 64 * 1024;
/// Ranges this close share a request.
const GAP_BYTES: u64 = 64 * 1024;
/// The requests at once for ranges that go to a file, which share the memory budget.
const STAGED_REQUESTS: usize = 8;
const LEAST_REQUEST_BYTES: usize = 256 * 1024;

type Runs = Arc<[(u64, Bytes)]>;

struct Fetcher {
    store: Arc<dyn ObjectStore>,
    key: Path,
    version: ObjectMeta,
    ends: Mutex<Runs>,
}

/// Opens an object, unless its server doesn't answer requests for ranges.
pub(super) async fn open(store: Arc<dyn ObjectStore>, key: Path, name: String) -> io::Result<Option<Object>> {
    let first_permit = permit().await?;
    let options = GetOptions { range: Some((0..END_BYTES).into()), ..GetOptions::default() };
    let answer = match store.get_opts(&key, options).await {
        Ok(answer) => answer,
        Err(object_store::Error::NotSupported { .. }) => return Ok(None),
        Err(error) if status_of(&error) == Some(RANGE_NOT_SATISFIABLE) => {
            return Ok(Some(Object::of_copy(name, 0, tempfile::tempfile()?)));
        }
        Err(error) => return Err(failure(error)),
    };
    let (version, head) = (answer.meta.clone(), answer.bytes().await.map_err(failure)?);
    drop(first_permit);

    let len = version.size;
    let mut fetcher = Fetcher { store, key, version, ends: Mutex::default() };
    let tail = len.saturating_sub(END_BYTES).max(END_BYTES)..len;
    let has_footer = !tail.is_empty() && (head.starts_with(b"PAR1") || head.starts_with(b"ARROW1"));
    let tail = if has_footer { Some(fetcher.get(tail).await?) } else { None };
    fetcher.ends = Mutex::new([(0, head)].into_iter().chain(tail).collect());
    Ok(Some(Object::of_remote(name, len, Arc::new(fetcher))))
}

impl Fetcher {
    async fn get(&self, range: Range<u64>) -> io::Result<(u64, Bytes)> {
        let _permit = permit().await?;
        // A weak tag never matches, and some servers ignore the condition, so the answer is checked too.
        let if_match = self.version.e_tag.clone().filter(|tag| !tag.starts_with("W/"));
        let options = GetOptions { range: Some(range.clone().into()), if_match, ..GetOptions::default() };
        let answer =
            self.store.get_opts(&self.key, options).await.map_err(|error| match status_of(&error) {
                Some(RANGE_NOT_SATISFIABLE) => changed(),
                _ => failure(error),
            })?;
        let (found, known) = (&answer.meta, &self.version);
        let is_same_date = known.e_tag.is_some() || found.last_modified == known.last_modified;
        if (found.size, &found.e_tag) != (known.size, &known.e_tag) || !is_same_date {
            return Err(changed());
        }
        let bytes = answer.bytes().await.map_err(failure)?;
        if bytes.len() as u64 != range.end - range.start {
            return Err(Failure::of(
                io::ErrorKind::UnexpectedEof,
                "the server sent too few bytes; try again",
            ));
        }
        Ok((range.start, bytes))
    }

    async fn gather(&self, ranges: &[Range<u64>]) -> io::Result<Handle> {
        let requests = cut(ranges, REQUEST_BYTES).map(|range| self.get(range));
        Ok(Handle::Runs(futures_util::future::try_join_all(requests).await?.into()))
    }

    /// Puts each range at its place in a temporary file, and leaves holes between them.
    async fn stage(&self, ranges: &[Range<u64>], max_bytes: usize) -> io::Result<Handle> {
        let failed = |cause| Failure::of(io::ErrorKind::Other, temporary(cause).to_string());
        let (mut file, first) = (tempfile::tempfile().map_err(failed)?, ranges[0].start);
        let requests: Vec<_> =
            cut(ranges, (max_bytes / STAGED_REQUESTS).clamp(LEAST_REQUEST_BYTES, REQUEST_BYTES)).collect();
        let mut answers =
            stream::iter(requests).map(|range| self.get(range)).buffer_unordered(STAGED_REQUESTS);
        while let Some((start, bytes)) = answers.try_next().await? {
            file.seek(SeekFrom::Start(start - first)).and_then(|_| file.write_all(&bytes)).map_err(failed)?;
        }
        Ok(Handle::File(Arc::new(file), first))
    }
}

impl Remote for Fetcher {
    fn fetch(self: Arc<Self>, ranges: Vec<Range<u64>>, max_bytes: usize) -> Pending<Handle> {
        let ends = self.ends.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let at_hand = coalesce(
            ends.iter().map(|(start, bytes)| *start..start + bytes.len() as u64).collect(),
            0,
            u64::MAX,
        );
        let ranges = coalesce(ranges, GAP_BYTES, self.version.size);
        if ranges
            .iter()
            .all(|range| at_hand.iter().any(|held| held.start <= range.start && range.end <= held.end))
        {
            return Box::new(|| Ok(Handle::Runs(ends)));
        }
        let fits = ranges.iter().map(|range| range.end - range.start).sum::<u64>() <= max_bytes as u64;
        spawn(
            async move { if fits { self.gather(&ranges).await } else { self.stage(&ranges, max_bytes).await } },
        )
    }

    fn forget_ends(&self) {
        *self.ends.lock().unwrap_or_else(PoisonError::into_inner) = Runs::default();
    }
}

/// What lies before `end` of some ranges, in order, with those that are at most `gap` apart joined.
fn coalesce(mut ranges: Vec<Range<u64>>, gap: u64, end: u64) -> Vec<Range<u64>> {
    ranges.iter_mut().for_each(|range| range.end = range.end.min(end));
    ranges.retain(|range| !range.is_empty());
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let is_near = next.start <= kept.end.saturating_add(gap);
        if is_near {
            kept.end = kept.end.max(next.end);
        }
        is_near
    });
    ranges
}

fn cut(ranges: &[Range<u64>], bytes: usize) -> impl Iterator<Item = Range<u64>> {
    ranges.iter().flat_map(move |range| {
        range.clone().step_by(bytes).map(move |start| start..range.end.min(start + bytes as u64))
    })
}
