//! An open object, wherever its bytes are.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

/// The most that one request asks for. Several at once are quicker than one long one.
pub(crate) const REQUEST_BYTES: usize = 8 << 20;
const LEAST_REQUEST_BYTES: usize = 64 * 1024;
/// The requests that are on their way while an object is read in sequence.
const REQUESTS_AHEAD: usize = 8;

/// The result of a request that has been started. Calling it waits, and dropping it cancels the request.
pub(crate) type Pending<T> = Box<dyn FnOnce() -> io::Result<T> + Send>;

/// An object across a network.
pub(crate) trait Remote: Send + Sync {
    /// Starts to fetch some ranges. If they don't fit in `max_bytes` they go to a
    /// temporary file. It fails if the object has changed.
    fn fetch(self: Arc<Self>, ranges: Vec<Range<u64>>, max_bytes: usize) -> Pending<Handle>;

    /// Frees the object's first and last bytes, which were fetched to find its format and its footer.
    fn forget_ends(&self);
}

/// An open object, or some ranges of one. Threads share it without sharing a position.
#[derive(Clone)]
pub(crate) enum Handle {
    /// A file that holds the object from some offset on.
    File(Arc<File>, u64),
    /// Runs of bytes, each with its offset, in order.
    #[cfg_attr(not(feature = "remote"), expect(dead_code))]
    Runs(Arc<[(u64, Bytes)]>),
    Remote(Arc<dyn Remote>),
}

impl Handle {
    pub(crate) fn read(&self, start: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.read_exact_at(&mut bytes, start).map(|()| bytes)
    }

    pub(crate) fn read_exact_at(&self, mut out: &mut [u8], mut offset: u64) -> io::Result<()> {
        match self {
            Self::File(file, start) => {
                read_exact_at(file, out, offset.checked_sub(*start).ok_or(io::ErrorKind::UnexpectedEof)?)
            }
            Self::Remote(remote) => {
                let range = offset..offset + out.len() as u64;
                remote.clone().fetch(vec![range], usize::MAX)()?.read_exact_at(out, offset)
            }
            Self::Runs(runs) => {
                while !out.is_empty() {
                    let run = runs[..runs.partition_point(|run| run.0 <= offset)].last();
                    let rest =
                        run.and_then(|(start, bytes)| bytes.get(usize::try_from(offset - start).ok()?..));
                    let length = rest
                        .filter(|rest| !rest.is_empty())
                        .ok_or(io::ErrorKind::UnexpectedEof)?
                        .read(out)?;
                    (out, offset) = (&mut out[length..], offset + length as u64);
                }
                Ok(())
            }
        }
    }
}

/// Reads an object in sequence, and if it is remote asks for its bytes before they are needed.
pub(crate) struct ReadAhead {
    object: Handle,
    len: u64,
    offset: u64,
    /// What holds the bytes from `offset` up to some end.
    current: (u64, Handle),
    coming: VecDeque<(u64, Pending<Handle>)>,
    request_bytes: u64,
}

impl ReadAhead {
    pub(crate) fn new(object: Handle, len: u64, max_bytes: usize) -> Self {
        let end = if matches!(object, Handle::Remote(_)) { 0 } else { len };
        let request_bytes = (max_bytes / REQUESTS_AHEAD).clamp(LEAST_REQUEST_BYTES, REQUEST_BYTES) as u64;
        Self {
            current: (end, object.clone()),
            object,
            len,
            offset: 0,
            coming: VecDeque::new(),
            request_bytes,
        }
    }
}

impl Read for ReadAhead {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if let Handle::Remote(remote) = &self.object
            && self.offset == self.current.0
        {
            let mut asked = self.coming.back().map_or(self.offset, |last| last.0);
            while self.coming.len() < REQUESTS_AHEAD && asked < self.len {
                let range = asked..self.len.min(asked + self.request_bytes);
                asked = range.end;
                self.coming.push_back((asked, remote.clone().fetch(vec![range], usize::MAX)));
            }
            if let Some((end, pending)) = self.coming.pop_front() {
                self.current = (end, pending().inspect_err(|_| self.coming.clear())?);
            }
        }
        let length = (self.current.0 - self.offset).min(out.len() as u64) as usize;
        self.current.1.read_exact_at(&mut out[..length], self.offset)?;
        self.offset += length as u64;
        Ok(length)
    }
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
