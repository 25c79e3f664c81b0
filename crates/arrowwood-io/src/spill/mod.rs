//! Tables too large for memory, as chunks that can be read again cheaply.
//!
//! A first pass takes a [`Survey`] of the columns' levels and quantiles. That fixes a [`Scheme`], by which a
//! second pass encodes the rows. Every chunk then has the same codes, so counts from different chunks add.
//! A chunk is a few [`ColumnBuffers`] of fixed width, which can be read one without another.

mod buffers;
mod file;
mod scheme;
mod survey;

use std::fs::File;
use std::io;
use std::sync::Arc;

use arrowwood_table::{Error, temporary};

pub use self::buffers::{ColumnBuffers, Need};
pub use self::file::Spill;
pub use self::scheme::Scheme;
pub use self::survey::Survey;
use crate::storage::handle::read_exact_at;

/// A chunk's bytes start with the number of its first row and its number of rows. Its buffers follow.
type Header = [u64; 2];

/// A run of encoded rows, in memory or in a [`Spill`].
pub struct Chunk {
    header: Header,
    bytes: Bytes,
}

enum Bytes {
    Memory(Vec<u8>),
    File { file: Arc<File>, start: u64, length: usize },
}

impl Chunk {
    /// The chunk whose bytes have arrived, unless they failed to.
    pub fn received(bytes: io::Result<Vec<u8>>) -> Result<Self, Error> {
        Self::new(Bytes::Memory(bytes.map_err(temporary)?))
    }

    fn new(bytes: Bytes) -> Result<Self, Error> {
        let mut header = Header::default();
        bytes.read_at(bytemuck::bytes_of_mut(&mut header), 0)?;
        Ok(Self { header, bytes })
    }

    /// The number of the table's rows that come before it.
    pub fn first_row(&self) -> u64 {
        self.header[0]
    }

    /// The number of rows in it.
    pub fn rows(&self) -> usize {
        self.header[1] as usize
    }

    /// Reads it all at once, which is quicker for a small one than a buffer at a time.
    pub fn into_memory(self) -> Result<Self, Error> {
        Ok(Self { bytes: Bytes::Memory(self.bytes.into_vec()?), ..self })
    }
}

impl Bytes {
    fn into_vec(self) -> Result<Vec<u8>, Error> {
        match self {
            Self::Memory(bytes) => Ok(bytes),
            Self::File { length, .. } => {
                let mut bytes = vec![0; length];
                self.read_at(&mut bytes, 0).map(|()| bytes)
            }
        }
    }

    fn read_at(&self, out: &mut [u8], offset: usize) -> Result<(), Error> {
        let read = match self {
            Self::Memory(bytes) => io::Read::read_exact(&mut bytes.get(offset..).unwrap_or_default(), out),
            Self::File { file, start, .. } => read_exact_at(file, out, start + offset as u64),
        };
        read.map_err(temporary)
    }
}
