//! Spark's records of the files that it has committed.

use std::io;
use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::logs::{Store, name_of};
use crate::storage::object::Failure;

/// The files in a stream's `_spark_metadata`, by name.
pub(crate) struct StreamLog(HashMap<String, Vec<PathBuf>>);

impl StreamLog {
    /// Each batch has a file, named by its number. One that ends in `.compact` repeats all before it.
    pub(crate) fn read(store: &dyn Store, folder: &Path, names: &[String]) -> io::Result<Self> {
        #[derive(Deserialize)]
        struct Line {
            path: String,
            action: String,
        }
        let batch = |name: &str| name.trim_end_matches(".compact").parse::<u64>().ok();
        let first =
            names.iter().filter(|name| name.ends_with(".compact")).filter_map(|name| batch(name)).max();
        let mut needed: Vec<_> = names.iter().filter(|name| batch(name) >= first.or(Some(0))).collect();
        needed.sort_by_key(|name| batch(name));
        let reads: Vec<_> = needed.iter().map(|name| store.read(&folder.join(name))).collect();
        let mut files = HashMap::<_, Vec<_>>::new();
        for (name, read) in needed.into_iter().zip(reads) {
            let bytes = read()?;
            let lines = bytes.strip_prefix(b"v1").ok_or_else(|| unknown(name))?;
            for line in serde_json::Deserializer::from_slice(lines).into_iter() {
                let Line { path, action } = line.map_err(|_| unknown(name))?;
                let path = PathBuf::from(&*percent_decode_str(&path).decode_utf8_lossy());
                let namesakes = files.entry_ref(name_of(&path)).or_default();
                if action == "add" { namesakes.push(path) } else { namesakes.retain(|other| *other != path) }
            }
        }
        Ok(Self(files))
    }

    /// Whether it has a file, given by its path within the table, which may have been moved.
    pub(crate) fn has(&self, file: &Path) -> bool {
        self.0.get(name_of(file)).is_some_and(|paths| paths.iter().any(|path| path.ends_with(file)))
    }
}

/// What the `_started_` and `_committed_` files of one folder say.
pub(crate) struct JobMarkers<'a> {
    /// Each job's id, and the files that it committed.
    jobs: HashMap<&'a str, HashSet<String>>,
    removed: HashSet<String>,
}

impl<'a> JobMarkers<'a> {
    pub(crate) fn read(store: &dyn Store, folder: &Path, names: &'a [String]) -> io::Result<Self> {
        #[derive(Deserialize)]
        struct Commit {
            #[serde(default)]
            added: Vec<String>,
            #[serde(default)]
            removed: Vec<String>,
        }
        let started = names.iter().filter_map(|name| name.strip_prefix("_started_"));
        let mut markers =
            Self { jobs: started.map(|id| (id, HashSet::new())).collect(), removed: HashSet::new() };
        let start = |name: &'a String| {
            Some((name, name.strip_prefix("_committed_")?, store.read(&folder.join(name))))
        };
        for (name, id, read) in names.iter().filter_map(start).collect::<Vec<_>>() {
            let Commit { added, removed } = serde_json::from_slice(&read()?).map_err(|_| unknown(name))?;
            markers.jobs.insert(id, added.into_iter().collect());
            markers.removed.extend(removed);
        }
        Ok(markers)
    }

    /// Whether a file was replaced, or left by a job or a task that failed. Old jobs' markers are cleared away.
    pub(crate) fn hide(&self, name: &str) -> bool {
        let job = name.split_once("-tid-").and_then(|(_, rest)| rest.split(['-', '.']).next());
        self.removed.contains(name)
            || job.and_then(|id| self.jobs.get(id)).is_some_and(|added| !added.contains(name))
    }
}

fn unknown(name: &str) -> io::Error {
    let cure = "read the table in Python with spark.read.parquet(path).toArrow()";
    let problem = format!("Spark's record of a commit, {name:?}, is damaged or of an unknown kind; {cure}");
    Failure::of(io::ErrorKind::InvalidData, problem)
}
