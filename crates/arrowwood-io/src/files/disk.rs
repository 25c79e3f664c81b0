//! Where local files really are, whatever links lead to them.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};

use hashbrown::HashMap;

use super::hive::{Partition, partitions};
use super::logs::{Names, Store};
use crate::storage::handle::Pending;
use crate::storage::object::STANDARD_INPUT;

pub(crate) struct Disk;

impl Store for Disk {
    fn names(&self, folder: &Path, _: Names) -> Pending<Option<Vec<String>>> {
        let names = match fs::read_dir(folder) {
            Ok(entries) => {
                Some(entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect())
            }
            // A log that can't be read is still a log.
            Err(error) => (error.kind() == ErrorKind::PermissionDenied && folder.is_dir()).then(Vec::new),
        };
        Box::new(|| Ok(names))
    }

    fn read(&self, file: &Path) -> Pending<Vec<u8>> {
        let file = file.to_owned();
        Box::new(|| fs::read(file))
    }

    fn shown(&self, path: &Path) -> String {
        path.display().to_string()
    }
}

/// A regular file.
pub(crate) struct Located {
    /// Its absolute path, and if links lead to it the paths that they stand for.
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) links: usize,
    /// Tools that save space link equal files, which are still different rows in different partitions.
    pub(crate) identity: (FileId, Vec<Partition>),
}

/// Resolves each folder once, however many files it has.
#[derive(Default)]
pub(crate) struct Locator(HashMap<OsString, (PathBuf, usize)>);

impl Locator {
    /// Nothing for a pipe, or for a path that opening will report.
    pub(crate) fn locate(&mut self, path: &Path) -> Option<Located> {
        let given = path::absolute(path).ok().filter(|_| path.as_os_str() != STANDARD_INPUT)?;
        let mut metadata = given.symlink_metadata().ok()?;
        let (folder, mut links) = self.folder(given.parent()?)?;
        let mut paths = vec![folder.join(given.file_name()?)];
        if metadata.is_symlink() {
            paths.push(given.canonicalize().ok()?);
            (metadata, links) = (given.metadata().ok()?, links + 1);
        }
        let partitions = paths.iter().map(|path| partitions(path)).find(|found| !found.is_empty());
        let identity = (file_id(paths.last()?, &metadata), partitions.unwrap_or_default());
        // The folders before a `..` are not the file's ancestors.
        if given != paths[0] && given.iter().all(|name| name != "..") {
            paths.push(given);
        }
        metadata.is_file().then_some(Located { paths, links, identity })
    }

    /// An absolute folder's real path, and the number of links on the way.
    fn folder(&mut self, folder: &Path) -> Option<(PathBuf, usize)> {
        if let Some(known) = self.0.get(folder.as_os_str()) {
            return Some(known.clone());
        }
        let Some(parent) = folder.parent() else { return Some((folder.to_owned(), 0)) };
        let (parent, links) = self.folder(parent)?;
        let found = match folder.file_name().filter(|_| !folder.is_symlink()) {
            Some(name) => (parent.join(name), links),
            None => (folder.canonicalize().ok()?, links + 1),
        };
        self.0.insert(folder.into(), found.clone());
        Some(found)
    }
}

#[cfg(unix)]
pub(crate) type FileId = (u64, u64, u64, Option<OsString>);
#[cfg(not(unix))]
pub(crate) type FileId = PathBuf;

/// A file is known by its name too. Tools that save space hard-link equal files, which are still different rows,
/// while a snapshot's links keep their names. And some mounted stores number their files carelessly.
#[cfg(unix)]
fn file_id(real: &Path, metadata: &Metadata) -> FileId {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino(), metadata.len(), real.file_name().map(Into::into))
}

#[cfg(not(unix))]
fn file_id(real: &Path, _: &Metadata) -> FileId {
    real.to_owned()
}
