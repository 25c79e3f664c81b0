//! The files that paths, folders and patterns stand for.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::address::{Address, shown_path};
use super::handle::Later;
use super::object::{self, Object, STANDARD_INPUT};
use crate::{Error, Place, limits};

/// The logs of table formats whose folders also hold rows that have been deleted or replaced.
pub(super) const TABLE_LOGS: [&str; 2] = ["_delta_log", ".hoodie"];
pub(super) const WILDCARDS: [char; 3] = ['*', '?', '['];

/// One of a table's files, which is yet to be opened.
pub(super) struct Entry {
    /// Its path, or its key in a bucket, which gives its extension and its partitions.
    pub(super) path: PathBuf,
    /// If it is remote, its name, and what starts to open it.
    pub(super) remote: Option<(String, Opener)>,
}

pub(super) type Opener = Box<dyn FnOnce() -> Later<Object> + Send>;
/// Waits for the files of a path.
pub(super) type Listing = Box<dyn FnOnce() -> Result<Vec<Entry>, Error>>;

/// The files of some paths and URLs, in the order given.
pub(super) fn entries_of(paths: &[impl AsRef<Path>]) -> Result<Vec<Entry>, Error> {
    #[cfg(feature = "remote")]
    let mut stores = super::remote::Stores::default();
    let list = |path: &Path| -> Result<Listing, Error> {
        let Some(address) = Address::of(path) else {
            let files = files_of(path)?;
            return Ok(Box::new(|| Ok(files.into_iter().map(|path| Entry { path, remote: None }).collect())));
        };
        let cure = match address.service() {
            #[cfg(feature = "remote")]
            Some(_) => return stores.list(&address),
            #[cfg(not(feature = "remote"))]
            Some(_) => "build with the `remote` feature",
            None => "give a plain path, or one that starts with s3://, gs://, az:// or https://",
        };
        Err(Error::UnsupportedFormat { file: shown_path(path), format: "a kind of URL", cure })
    };
    // They are all started first, so that remote ones run side by side.
    let listings = paths.iter().map(AsRef::as_ref).map(list).collect::<Result<Vec<_>, _>>()?;
    let mut entries = Vec::new();
    for (listing, path) in listings.into_iter().zip(paths) {
        let mut found = listing()?;
        if found.is_empty() {
            return Err(Error::NoFiles { path: shown_path(path.as_ref()) });
        } else if entries.len() + found.len() > limits::FILES {
            return Err(too_many_files(path.as_ref()));
        }
        found.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        found.dedup_by(|a, b| a.path == b.path);
        entries.append(&mut found);
    }
    Ok(entries)
}

/// The files that a local path stands for. Those of a folder or a pattern leave out marker files.
pub fn files_of(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    match path.to_str().filter(|text| text.contains(WILDCARDS) && !path.exists()) {
        Some(pattern) => add_matches(pattern, &mut files)?,
        None if path.as_os_str() != STANDARD_INPUT && path.is_dir() => add_folder(path, &mut files)?,
        None => files.push(path.to_owned()),
    }
    Ok(files)
}

fn add(file: PathBuf, files: &mut Vec<PathBuf>) -> Result<(), Error> {
    if files.len() == limits::FILES {
        return Err(too_many_files(&file));
    }
    files.push(file);
    Ok(())
}

fn too_many_files(path: &Path) -> Error {
    let place = Place::file(&shown_path(path));
    Error::TooMany { place, things: "files", limit: limits::FILES, cure: "merge them into larger ones" }
}

fn add_folder(folder: &Path, files: &mut Vec<PathBuf>) -> Result<(), Error> {
    let mut entries = WalkDir::new(folder).min_depth(1).follow_links(true).into_iter();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            // An editor's lock is a link to nowhere.
            Err(error)
                if error.depth() > 0 && error.path().and_then(Path::file_name).is_some_and(is_marker) =>
            {
                continue;
            }
            Err(error) => return Err(unreadable(error.path().unwrap_or(folder).to_owned(), error.into())),
        };
        if TABLE_LOGS.iter().any(|log| entry.file_name() == *log) {
            return Err(Error::ManagedTable { path: entry.path().display().to_string() });
        }
        match (is_marker(entry.file_name()), entry.file_type().is_dir()) {
            (true, true) => entries.skip_current_dir(),
            (false, false) => add(entry.into_path(), files)?,
            _ => {}
        }
    }
    Ok(())
}

fn add_matches(pattern: &str, files: &mut Vec<PathBuf>) -> Result<(), Error> {
    let matches = glob::glob(pattern).map_err(|error| unreadable(pattern.into(), io::Error::other(error)))?;
    // A pattern with `**` matches a folder, and then its files again.
    let mut last_folder = None;
    for path in matches {
        let path = path.map_err(|error| unreadable(error.path().to_owned(), error.into()))?;
        if !is_meant(&path, pattern) || last_folder.as_ref().is_some_and(|folder| path.starts_with(folder)) {
            continue;
        } else if path.is_dir() {
            add_folder(&path, files)?;
            last_folder = Some(path);
        } else {
            add(path, files)?;
        }
    }
    Ok(())
}

/// Whether a path has no marker among its names, but for any that a pattern spells out, or starts as a
/// marker's name does.
pub(super) fn is_meant(path: &Path, pattern: &str) -> bool {
    let spells = |part: &OsStr, name: &OsStr| {
        let texts = part.to_str().zip(name.to_str());
        is_marker(part)
            && texts.is_some_and(|(part, name)| glob::Pattern::new(part).is_ok_and(|part| part.matches(name)))
    };
    path.iter().all(|name| !is_marker(name) || Path::new(pattern).iter().any(|part| spells(part, name)))
}

/// Whether a name is like `_SUCCESS`, `.part-0.crc` or `_temporary`, which Hadoop hides too.
fn is_marker(name: &OsStr) -> bool {
    match name.as_encoded_bytes() {
        [b'_', rest @ ..] => !rest.contains(&b'='),
        [b'.', ..] => true,
        name => name.ends_with(b".crc") || name.ends_with(b"_$folder$"),
    }
}

fn unreadable(path: PathBuf, cause: io::Error) -> Error {
    object::unreadable(&path.display().to_string(), cause)
}
