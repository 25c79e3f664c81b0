//! Looking for tables' logs in a bucket, with as few requests as may be.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use hashbrown::{HashMap, HashSet};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path as Key;
use object_store::{ObjectStore, ObjectStoreExt};

use super::failure::{failure, status_of};
use super::runtime::{permit, spawn};
use crate::files::logs::{Log, Names, Store};
use crate::storage::handle::Pending;

pub(super) struct Bucket {
    root: String,
    pub(super) objects: Arc<dyn ObjectStore>,
    pages: Arc<dyn PaginatedListStore>,
    seen: Mutex<Seen>,
}

/// What listing the data files has already shown, so that looking for logs needn't ask again.
#[derive(Default)]
struct Seen {
    /// The folders that were listed to any depth.
    prefixes: HashSet<PathBuf>,
    /// The names that could be part of a log, by folder.
    names: HashMap<PathBuf, HashSet<String>>,
}

impl Bucket {
    pub(super) fn new(root: String, store: impl ObjectStore + PaginatedListStore) -> Arc<Self> {
        let store = Arc::new(store);
        Arc::new(Self { root, objects: store.clone(), pages: store, seen: Mutex::default() })
    }

    pub(super) fn saw(&self, key: &Key) {
        let (folder, name) = key.as_ref().rsplit_once('/').unwrap_or(("", key.as_ref()));
        if Log::may_have(folder, name) {
            let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
            seen.names.entry(folder.into()).or_default().insert(name.to_owned());
        }
    }

    pub(super) fn saw_all_under(&self, prefix: &Key) {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner).prefixes.insert(prefix.as_ref().into());
    }
}

fn key_of(path: &Path) -> String {
    path.iter().map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/")
}

impl Store for Bucket {
    fn names(&self, folder: &Path, which: Names) -> Pending<Option<Vec<String>>> {
        let seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if folder.ancestors().any(|prefix| seen.prefixes.contains(prefix)) {
            let names = seen.names.get(folder).map(|names| names.iter().cloned().collect());
            return Box::new(|| Ok(names));
        }
        let start = if which == Names::Markers { "_" } else { "" };
        let (pages, prefix) = (self.pages.clone(), format!("{}/{start}", key_of(folder)));
        spawn(async move {
            let _permit = permit().await?;
            let (mut names, mut page_token) = (Vec::new(), None);
            loop {
                let delimiter = (which == Names::Markers).then(|| "/".into());
                let options = PaginatedListOptions { delimiter, page_token, ..Default::default() };
                let page = match pages.list_paginated(Some(prefix.trim_start_matches('/')), options).await {
                    Ok(page) => page,
                    // Credentials often reach no further than the data's own prefix.
                    Err(error) if matches!(status_of(&error), Some(400..=405)) => return Ok(None),
                    Err(error) => return Err(failure(error)),
                };
                names.extend(
                    page.result.objects.iter().filter_map(|found| found.location.filename().map(Into::into)),
                );
                page_token = page.page_token;
                if page_token.is_none() || which == Names::First {
                    return Ok((!names.is_empty()).then_some(names));
                }
            }
        })
    }

    fn read(&self, file: &Path) -> Pending<Vec<u8>> {
        let (objects, key) = (self.objects.clone(), key_of(file));
        spawn(async move {
            let (_permit, key) = (permit().await?, Key::parse(key).map_err(io::Error::other)?);
            Ok(objects.get(&key).await.map_err(failure)?.bytes().await.map_err(failure)?.into())
        })
    }

    fn shown(&self, path: &Path) -> String {
        format!("{}/{}", self.root, key_of(path))
    }
}
