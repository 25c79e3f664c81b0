//! The files that paths, folders and patterns stand for.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use arrowwood_table::{Error, Place, limits};
use glob::{MatchOptions, Pattern};
use walkdir::WalkDir;

use super::logs::Log;
use super::select::Origin;
use crate::storage::address::{local_path, shown_path};
use crate::storage::handle::Pending;
use crate::storage::object::{self, Object, STANDARD_INPUT};

pub(crate) const WILDCARDS: [char; 3] = ['*', '?', '['];

/// One of a table's files, which is yet to be opened.
pub(crate) struct Entry {
    /// Its path, or its key in a bucket, which gives its extension and its partitions.
    pub(crate) path: PathBuf,
    /// If it is remote, its name, and what starts to open it.
    pub(crate) remote: Option<(String, Opener)>,
    pub(crate) origin: Origin,
}

pub(crate) type Opener = Box<dyn FnOnce() -> Pending<Object> + Send>;
/// Waits for the files of a path.
pub(crate) type Listing = Box<dyn FnOnce() -> Result<Vec<Entry>, Error>>;

/// The files that a local path stands for. Those of a folder or a pattern leave out marker files.
pub fn files_of(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let (path, mut files) = (&*local_path(path), Vec::new());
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

pub(crate) fn too_many_files(path: &Path) -> Error {
    let place = Place::file(&shown_path(path));
    Error::TooMany { place, things: "files", limit: limits::FILES, cure: "merge them into larger ones" }
}

fn add_folder(folder: &Path, files: &mut Vec<PathBuf>) -> Result<(), Error> {
    walk(folder, |path, is_folder| {
        let name = path.file_name().unwrap_or_default();
        if let Some(log) = Log::named(name) {
            return Err(log.refusal(path.parent().unwrap_or(folder).display().to_string()));
        }
        let is_data = !is_marker(name);
        if is_data && !is_folder {
            add(path, files)?;
        }
        Ok(is_data)
    })
}

/// Visits what is under a folder. `visit` is told whether a path is a folder, and says whether to enter it.
fn walk(folder: &Path, mut visit: impl FnMut(PathBuf, bool) -> Result<bool, Error>) -> Result<(), Error> {
    let mut entries = WalkDir::new(folder).min_depth(1).follow_links(true).into_iter();
    while let Some(entry) = entries.next() {
        match entry {
            Ok(entry) => {
                let is_folder = entry.file_type().is_dir();
                if !visit(entry.into_path(), is_folder)? && is_folder {
                    entries.skip_current_dir();
                }
            }
            // A link to a folder that is being walked has nothing new.
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => match error.path().filter(|path| error.depth() > 0 && path.is_symlink()) {
                // A link to nowhere, such as an editor's lock, is an error only if it is opened.
                Some(link) => drop(visit(link.to_owned(), false)?),
                None => return Err(unreadable(error.path().unwrap_or(folder).to_owned(), error.into())),
            },
        }
    }
    Ok(())
}

fn add_matches(pattern: &str, files: &mut Vec<PathBuf>) -> Result<(), Error> {
    let invalid = |error| unreadable(pattern.into(), io::Error::other(error));
    Pattern::new(pattern).map_err(invalid)?;
    // The glob crate would follow a cycle of links through `**`, so that part is matched against a walk.
    let (start, rest) = pattern.split_at(pattern.find("**").unwrap_or(pattern.len()));
    let deep =
        Pattern::new(if rest == "**/" { "**" } else { rest.trim_end_matches('/') }).map_err(invalid)?;
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    for found in glob::glob(if start.is_empty() { "." } else { start }).map_err(invalid)? {
        let found = found.map_err(|error| unreadable(error.path().to_owned(), error.into()))?;
        let mut add_match =
            |path: PathBuf, is_folder| if is_folder { add_folder(&path, files) } else { add(path, files) };
        if !start.is_empty() && !is_meant(&found, pattern) {
            continue;
        } else if rest.is_empty() {
            let is_folder = found.is_dir();
            add_match(found, is_folder)?;
            continue;
        }
        walk(&found, |path, is_folder| {
            let below = path.strip_prefix(&found).unwrap_or(&path);
            if !is_meant(below, rest) {
                return Ok(false);
            } else if !deep.matches_path_with(below, options) {
                return Ok(true);
            }
            add_match(if start.is_empty() { below.to_owned() } else { path }, is_folder).map(|()| false)
        })?;
    }
    Ok(())
}

/// Whether a match of a pattern counts. One with a marker's name in its path, such as `_SUCCESS`, counts only
/// if a component of the pattern matches that name and itself looks like a marker, as `_*` does.
pub(crate) fn is_meant(path: &Path, pattern: &str) -> bool {
    let spells = |part: &OsStr, name: &OsStr| {
        let texts = part.to_str().zip(name.to_str());
        is_marker(part)
            && texts.is_some_and(|(part, name)| Pattern::new(part).is_ok_and(|part| part.matches(name)))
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
