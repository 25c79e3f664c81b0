//! A column chunk's bytes, as the parquet crate asks for them.

use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::{Buf, Bytes, BytesMut};
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

use crate::storage::handle::Handle;
use crate::storage::object::Object;

/// How much is read at once: enough to make system calls rare, and little enough to stay cached.
const WINDOW_BYTES: u64 = 128 * 1024;
const PREFETCH_BYTES: u64 = 1 << 20;

/// A file up to some offset, read through a window that moves forward.
#[derive(Clone)]
pub(super) struct FileRange {
    file: Handle,
    end: u64,
    /// The offset and the bytes of the latest read.
    window: Arc<Mutex<(u64, Bytes)>>,
    /// The end of the latest page that was asked for, which is where the next one starts.
    page_end: Arc<AtomicU64>,
}

impl FileRange {
    /// The whole of a file, which stays open while this or any part of it lives.
    pub(super) fn of(object: &Object) -> io::Result<Self> {
        object.handle().map(|file| Self::within(file, object.len()))
    }

    /// A file of `len` bytes, of which the handle need hold only the column chunks that are read.
    pub(super) fn within(file: Handle, len: u64) -> Self {
        Self { file, end: len, window: Arc::default(), page_end: Arc::default() }
    }

    /// The same, already read if that takes one call and little memory.
    pub(super) fn prefetched(self) -> io::Result<Self> {
        if self.end <= PREFETCH_BYTES {
            self.at_least(0, self.end as usize)?;
        }
        Ok(self)
    }

    /// The bytes up to `end`, with a window of their own; unless that is outside the file, whose length so
    /// bounds every allocation.
    pub(super) fn up_to(&self, end: u64) -> Option<Self> {
        let window = self.window.lock().unwrap_or_else(PoisonError::into_inner).clone();
        (end <= self.end).then(|| Self {
            file: self.file.clone(),
            end,
            window: Arc::new(Mutex::new(window)),
            page_end: Arc::default(),
        })
    }

    pub(super) fn page_end(&self) -> u64 {
        self.page_end.load(Relaxed)
    }

    pub(super) fn window_bytes(&self) -> usize {
        self.window.lock().unwrap_or_else(PoisonError::into_inner).1.len()
    }

    /// At least `length` bytes from `start`.
    fn at_least(&self, start: u64, length: usize) -> io::Result<Bytes> {
        let end = start.checked_add(length as u64).filter(|&end| end <= self.end);
        let end = end.ok_or(io::ErrorKind::UnexpectedEof)?;
        let (offset, bytes) = &mut *self.window.lock().unwrap_or_else(PoisonError::into_inner);
        if start < *offset || end > *offset + bytes.len() as u64 {
            let mut buffer = std::mem::take(bytes).try_into_mut().unwrap_or_else(|_| BytesMut::new());
            buffer.resize(WINDOW_BYTES.clamp(end - start, self.end - start) as usize, 0);
            self.file.read_exact_at(&mut buffer, start)?;
            (*offset, *bytes) = (start, buffer.freeze());
        }
        Ok(bytes.slice((start - *offset) as usize..))
    }
}

impl Length for FileRange {
    fn len(&self) -> u64 {
        self.end
    }
}

impl ChunkReader for FileRange {
    type T = Cursor;

    fn get_read(&self, start: u64) -> Result<Cursor> {
        Ok(Cursor { range: self.clone(), ready: Bytes::new(), next: start })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.page_end.store(start.saturating_add(length as u64), Relaxed);
        Ok(self.at_least(start, length).map_err(ParquetError::from)?.slice(..length))
    }
}

/// Reads a [`FileRange`] in sequence.
pub(super) struct Cursor {
    range: FileRange,
    ready: Bytes,
    /// The offset after the bytes that are ready.
    next: u64,
}

impl Read for Cursor {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.ready.is_empty() && self.next < self.range.end {
            self.ready = self.range.at_least(self.next, 1)?;
            self.next += self.ready.len() as u64;
        }
        let length = out.len().min(self.ready.len());
        self.ready.copy_to_slice(&mut out[..length]);
        Ok(length)
    }
}
