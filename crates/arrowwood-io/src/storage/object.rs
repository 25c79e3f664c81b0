//! Bytes that can be read at any offset, as often as needed. Every format reads through this.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::SystemTime;

use arrowwood_table::{Error, temporary};

use super::handle::{Handle, Pending, ReadAhead, Remote};

/// The path that stands for standard input.
pub const STANDARD_INPUT: &str = "-";

/// A file or a remote object as it was when first opened. A file is open only while a [`Handle`] to it
/// lives, so a table may have more files than a process may have open.
pub(crate) struct Object {
    name: String,
    len: u64,
    location: Location,
}

enum Location {
    File {
        path: PathBuf,
        modified: Option<SystemTime>,
        open: Mutex<Weak<File>>,
        /// Keeps the file open for as long as the object lives.
        pinned: Option<Arc<File>>,
    },
    /// A private copy, which nothing can change.
    Copy(Arc<File>),
    #[cfg_attr(not(feature = "remote"), expect(dead_code))]
    Remote(Arc<dyn Remote>),
}

impl Object {
    /// Opens a file. What can be read only once, such as a pipe, is first copied to a temporary file.
    pub(crate) fn open(path: &Path, pin: bool) -> Result<(Self, Handle), Error> {
        let (object, file) = if path.as_os_str() == STANDARD_INPUT {
            (Self::copy_of("standard input", io::stdin().lock())?, None)
        } else {
            let name = path.display().to_string();
            let opened = File::open(path).and_then(|file| Ok((file.metadata()?, Arc::new(file))));
            let (metadata, file) = opened.map_err(|cause| unreadable(&name, cause))?;
            if metadata.is_file() {
                let (open, pinned) = (Mutex::new(Arc::downgrade(&file)), pin.then(|| file.clone()));
                let location = Location::File {
                    path: path.to_owned(),
                    modified: metadata.modified().ok(),
                    open,
                    pinned,
                };
                (Self { name, len: metadata.len(), location }, Some(file))
            } else {
                (Self::copy_of(&name, &*file)?, None)
            }
        };
        let handle = object.handle().map_err(|cause| object.unreadable(cause))?;
        drop(file);
        Ok((object, handle))
    }

    /// A copy in a file that has no name, and so goes away however the process ends.
    pub(crate) fn copy_of(name: &str, mut bytes: impl Read) -> Result<Self, Error> {
        let mut copy = tempfile::tempfile().map_err(temporary)?;
        let len = io::copy(&mut bytes, &mut copy).map_err(|cause| match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
                temporary(cause)
            }
            _ => unreadable(name, cause),
        })?;
        Ok(Self::of_copy(name.to_owned(), len, copy))
    }

    pub(crate) fn of_copy(name: String, len: u64, copy: File) -> Self {
        Self { name, len, location: Location::Copy(Arc::new(copy)) }
    }

    #[cfg(feature = "remote")]
    pub(crate) fn of_remote(name: String, len: u64, remote: Arc<dyn Remote>) -> Self {
        Self { name, len, location: Location::Remote(remote) }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    pub(crate) fn remote(&self) -> Option<&Arc<dyn Remote>> {
        if let Location::Remote(remote) = &self.location { Some(remote) } else { None }
    }

    pub(crate) fn unreadable(&self, cause: io::Error) -> Error {
        unreadable(&self.name, cause)
    }

    /// Fails if it has changed while it was kept open. Any other is checked whenever it is opened or fetched.
    pub(crate) fn verify(&self) -> Result<(), Error> {
        let Location::File { path, modified, pinned: Some(file), .. } = &self.location else { return Ok(()) };
        // A file that has only been removed can still be read.
        let found = path.metadata().or_else(|_| file.metadata());
        found.and_then(|found| self.check(&found, *modified)).map_err(|cause| self.unreadable(cause))
    }

    fn check(&self, found: &Metadata, modified: Option<SystemTime>) -> io::Result<()> {
        if (found.len(), found.modified().ok()) == (self.len, modified) { Ok(()) } else { Err(changed()) }
    }

    /// Opens it again if need be, unless it has changed.
    pub(crate) fn handle(&self) -> io::Result<Handle> {
        match &self.location {
            Location::Copy(file) | Location::File { pinned: Some(file), .. } => {
                Ok(Handle::File(file.clone(), 0))
            }
            Location::Remote(remote) => Ok(Handle::Remote(remote.clone())),
            Location::File { path, modified, open, .. } => {
                let mut open = open.lock().unwrap_or_else(PoisonError::into_inner);
                if let Some(file) = open.upgrade() {
                    return Ok(Handle::File(file, 0));
                }
                let file = Arc::new(File::open(path)?);
                self.check(&file.metadata()?, *modified)?;
                *open = Arc::downgrade(&file);
                Ok(Handle::File(file, 0))
            }
        }
    }

    /// A handle from which some ranges can be read without waiting on a network.
    /// They are held in memory if they fit in `max_bytes`.
    pub(crate) fn fetch(&self, ranges: Vec<Range<u64>>, max_bytes: usize) -> Pending<Handle> {
        match self.remote() {
            Some(remote) => remote.clone().fetch(ranges, max_bytes),
            None => {
                let handle = self.handle();
                Box::new(|| handle)
            }
        }
    }

    /// Reads it all in sequence, with up to `max_bytes` bytes on their way.
    pub(crate) fn reader(&self, max_bytes: usize) -> io::Result<impl Read + Send + use<>> {
        Ok(ReadAhead::new(self.handle()?, self.len, max_bytes))
    }

    /// The bytes of a range, which bounds the allocation by being inside the object.
    pub(crate) fn read(&self, start: u64, length: usize) -> io::Result<Vec<u8>> {
        if start.checked_add(length as u64).is_none_or(|end| end > self.len) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.handle()?.read(start, length)
    }
}

pub(crate) fn unreadable(name: &str, cause: io::Error) -> Error {
    Error::Io { file: name.to_owned(), cause }
}

pub(crate) fn changed() -> io::Error {
    Failure::of(io::ErrorKind::Other, "it changed while it was being read; try again once it is written")
}

/// Why bytes couldn't be had, other than an error of the operating system's. It is no sign of damage.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Failure(String);

impl Failure {
    pub(crate) fn of(kind: io::ErrorKind, message: impl Into<String>) -> io::Error {
        io::Error::new(kind, Self(message.into()))
    }
}
