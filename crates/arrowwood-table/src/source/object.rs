//! Bytes that can be read at any offset, as often as needed. Every format reads through this.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::SystemTime;

use crate::Error;

/// The path that stands for standard input.
pub const STANDARD_INPUT: &str = "-";

/// A file as it was when first opened. It is open only while a [`Handle`] to it lives, so a table may
/// have more files than a process may have open.
pub(super) struct Object {
    name: String,
    path: PathBuf,
    version: Version,
    open: Mutex<Weak<File>>,
    /// Keeps it open for good.
    pinned: Option<Handle>,
    /// Whether it is a private copy, which nothing can change.
    is_copy: bool,
}

/// A file's length, and when it was last written.
type Version = (u64, Option<SystemTime>);

/// An open [`Object`]. Threads share one without sharing a position.
#[derive(Clone)]
pub(super) struct Handle(Arc<File>);

impl Object {
    /// Opens a file. What can be read only once, such as a pipe, is first copied to a temporary file.
    pub(super) fn open(path: &Path, pin: bool) -> Result<(Self, Handle), Error> {
        let is_stdin = path.as_os_str() == STANDARD_INPUT;
        let name = if is_stdin { "standard input".to_owned() } else { path.display().to_string() };
        let open = || {
            let file = (!is_stdin).then(|| File::open(path)).transpose()?;
            let is_regular =
                file.as_ref().map(File::metadata).transpose()?.is_some_and(|found| found.is_file());
            let file = match file {
                Some(file) if is_regular => file,
                Some(pipe) => spool(pipe)?,
                None => spool(io::stdin().lock())?,
            };
            Ok((version(&file.metadata()?), Handle(Arc::new(file)), is_regular))
        };
        let (version, handle, is_regular) =
            open().map_err(|cause| Error::Io { file: name.clone(), cause })?;
        let (open, pinned) =
            (Mutex::new(Arc::downgrade(&handle.0)), (pin || !is_regular).then(|| handle.clone()));
        Ok((Self { name, path: path.to_owned(), version, open, pinned, is_copy: !is_regular }, handle))
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn len(&self) -> u64 {
        self.version.0
    }

    /// Fails if it has changed while it was kept open. Any other is checked whenever it is opened.
    pub(super) fn verify(&self) -> Result<(), Error> {
        let Some(Handle(file)) = self.pinned.as_ref().filter(|_| !self.is_copy) else { return Ok(()) };
        // A file that has only been removed can still be read.
        let found = self.path.metadata().or_else(|_| file.metadata()).map(|metadata| version(&metadata));
        let checked = found.and_then(|found| if found == self.version { Ok(()) } else { Err(changed()) });
        checked.map_err(|cause| Error::Io { file: self.name.clone(), cause })
    }

    /// Opens it again if need be, unless it has changed.
    pub(super) fn handle(&self) -> io::Result<Handle> {
        if let Some(handle) = &self.pinned {
            return Ok(handle.clone());
        }
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(file) = open.upgrade() {
            return Ok(Handle(file));
        }
        let file = Arc::new(File::open(&self.path)?);
        if version(&file.metadata()?) != self.version {
            return Err(changed());
        }
        *open = Arc::downgrade(&file);
        Ok(Handle(file))
    }

    /// The bytes of a range, which bounds the allocation by being inside the object.
    pub(super) fn read(&self, start: u64, length: usize) -> io::Result<Vec<u8>> {
        if start.checked_add(length as u64).is_none_or(|end| end > self.len()) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let mut bytes = vec![0; length];
        self.handle()?.read_exact_at(&mut bytes, start)?;
        Ok(bytes)
    }
}

impl Handle {
    pub(super) fn read_exact_at(&self, out: &mut [u8], offset: u64) -> io::Result<()> {
        read_exact_at(&self.0, out, offset)
    }

    /// Reads the first `length` bytes in sequence.
    pub(super) fn into_reader(self, length: u64) -> impl Read + Send {
        Reader { handle: self, offset: 0, length }
    }
}

struct Reader {
    handle: Handle,
    offset: u64,
    length: u64,
}

impl Read for Reader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = (self.length - self.offset).min(out.len() as u64) as usize;
        self.handle.read_exact_at(&mut out[..length], self.offset)?;
        self.offset += length as u64;
        Ok(length)
    }
}

pub(crate) fn changed() -> io::Error {
    io::Error::other("it changed while it was being read; try again once it is written")
}

fn version(metadata: &Metadata) -> Version {
    (metadata.len(), metadata.modified().ok())
}

/// A copy that has no name, and so goes away however the process ends.
fn spool(mut pipe: impl Read) -> io::Result<File> {
    let copied = tempfile::tempfile().and_then(|mut copy| io::copy(&mut pipe, &mut copy).map(|_| copy));
    copied.map_err(|cause| {
        io::Error::new(
            cause.kind(),
            format!("{cause}, while copying it to {}", std::env::temp_dir().display()),
        )
    })
}

#[cfg(unix)]
pub(crate) fn read_exact_at(file: &File, out: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, out, offset)
}

#[cfg(windows)]
pub(crate) fn read_exact_at(file: &File, out: &mut [u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < out.len() {
        match std::os::windows::fs::FileExt::seek_read(file, &mut out[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            length => done += length,
        }
    }
    Ok(())
}
