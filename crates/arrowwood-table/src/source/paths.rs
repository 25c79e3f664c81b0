//! The files that paths, folders and patterns stand for.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::object::STANDARD_INPUT;
use crate::{Error, limits};

/// The logs of table formats whose folders also hold rows that have been deleted or replaced.
const TABLE_LOGS: [&str; 2] = ["_delta_log", ".hoodie"];

/// The files of some paths, in the order given. Those of one folder or pattern are in order of name,
/// and leave out marker files.
pub fn files_of(paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        let start = files.len();
        let pattern = path.to_str().filter(|text| text.contains(['*', '?', '[']) && !path.exists());
        match pattern {
            Some(pattern) => add_matches(pattern, &mut files)?,
            None if path.as_os_str() != STANDARD_INPUT && path.is_dir() => add_folder(path, &mut files)?,
            None => add(path.to_owned(), &mut files)?,
        }
        let mut found = files.split_off(start);
        if found.is_empty() {
            return Err(Error::NoFiles { path: path.display().to_string() });
        }
        found.sort_unstable();
        found.dedup();
        files.append(&mut found);
    }
    Ok(files)
}

fn add(file: PathBuf, files: &mut Vec<PathBuf>) -> Result<(), Error> {
    if files.len() == limits::FILES {
        let file = file.display().to_string();
        return Err(Error::TooMany {
            place: crate::Place::file(&file),
            things: "files",
            limit: limits::FILES,
            cure: "merge them into larger ones",
        });
    }
    files.push(file);
    Ok(())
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
    // A name that the pattern spells out, or starts as a marker's does, is meant.
    let is_meant = |name: &OsStr| {
        let spells = |part: &OsStr| {
            is_marker(part)
                && part
                    .to_str()
                    .zip(name.to_str())
                    .is_some_and(|(part, name)| glob::Pattern::new(part).is_ok_and(|part| part.matches(name)))
        };
        !is_marker(name) || Path::new(pattern).iter().any(spells)
    };
    // A pattern with `**` matches a folder, and then its files again.
    let mut last_folder = None;
    for path in matches {
        let path = path.map_err(|error| unreadable(error.path().to_owned(), error.into()))?;
        if !path.iter().all(is_meant) || last_folder.as_ref().is_some_and(|folder| path.starts_with(folder)) {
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

/// Whether a name is like `_SUCCESS`, `.part-0.crc` or `_temporary`, which Hadoop hides too.
fn is_marker(name: &OsStr) -> bool {
    match name.as_encoded_bytes() {
        [b'_', rest @ ..] => !rest.contains(&b'='),
        [b'.', ..] => true,
        name => name.ends_with(b".crc") || name.ends_with(b"_$folder$"),
    }
}

fn unreadable(path: PathBuf, cause: io::Error) -> Error {
    Error::Io { file: path.display().to_string(), cause }
}
