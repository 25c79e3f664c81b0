//! Which of the files that were found are the table's: each one once, and none that a log marks as uncommitted.

use std::path::Path;
use std::sync::Arc;

use arrowwood_table::Error;
use hashbrown::{HashMap, HashSet};

use super::disk::{Disk, FileId, Located, Locator};
use super::hive::Partition;
use super::logs::{Store, uncommitted};
use super::paths::Entry;

/// Where a file is kept.
#[cfg_attr(not(feature = "remote"), expect(dead_code))]
pub(crate) enum Origin {
    Disk,
    Bucket(Arc<dyn Store>),
    /// With the whole URL, since its query may choose the file.
    Web(String),
}

#[derive(PartialEq, Eq, Hash)]
enum Identity<'a> {
    File(&'a (FileId, Vec<Partition>)),
    Object(*const (), &'a Path),
    Url(&'a str),
    /// A pipe, by its position.
    Unique(usize),
}

pub(crate) fn select_files(entries: Vec<Entry>) -> Result<Vec<Entry>, Error> {
    let mut locator = Locator::default();
    let locate = |entry: &Entry| matches!(entry.origin, Origin::Disk).then(|| locator.locate(&entry.path))?;
    let located: Vec<Option<Located>> = entries.iter().map(locate).collect();

    let on_disk: Vec<_> = located.iter().flatten().flat_map(|file| &file.paths).map(AsRef::as_ref).collect();
    let left_on_disk = uncommitted(&Disk, &on_disk)?;
    let mut buckets: Vec<(&Arc<dyn Store>, Vec<&Path>)> = Vec::new();
    for entry in &entries {
        let Origin::Bucket(store) = &entry.origin else { continue };
        match buckets.iter_mut().find(|(other, _)| Arc::ptr_eq(store, other)) {
            Some((_, keys)) => keys.push(&entry.path),
            None => buckets.push((store, vec![&entry.path])),
        }
    }
    let mut left_in_buckets = HashSet::new();
    for (store, keys) in buckets {
        let keys = uncommitted(&**store, &keys)?;
        left_in_buckets.extend(keys.into_iter().map(|key| Identity::Object(Arc::as_ptr(store).cast(), key)));
    }

    // Of a file's paths, the one with the fewest links has its true partitions, as `day=2` has beside `latest`.
    let mut chosen = HashMap::new();
    for (position, (entry, file)) in entries.iter().zip(&located).enumerate() {
        let identity = match (&entry.origin, file) {
            (_, Some(file)) if file.paths.iter().any(|path| left_on_disk.contains(path.as_path())) => {
                continue;
            }
            (_, Some(file)) => Identity::File(&file.identity),
            (Origin::Bucket(store), _) => Identity::Object(Arc::as_ptr(store).cast(), &entry.path),
            (Origin::Web(url), _) => Identity::Url(url),
            (Origin::Disk, None) => Identity::Unique(position),
        };
        if !left_in_buckets.contains(&identity) {
            let rank = (file.as_ref().map_or(0, |file| file.links), position);
            let best = chosen.entry(identity).or_insert(rank);
            *best = rank.min(*best);
        }
    }
    let kept: HashSet<_> = chosen.into_values().map(|(_, position)| position).collect();
    if let Some(Entry { path, remote, .. }) = entries.first().filter(|_| kept.is_empty()) {
        let file = remote.as_ref().map_or_else(|| path.display().to_string(), |(name, _)| name.clone());
        return Err(Error::Uncommitted { file });
    }
    drop(left_in_buckets);
    Ok(entries
        .into_iter()
        .enumerate()
        .filter(|(position, _)| kept.contains(position))
        .map(|(_, entry)| entry)
        .collect())
}
