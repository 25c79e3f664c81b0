//! A temporary file of chunks.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::Arc;

use super::{Bytes, Chunk, Header};
use crate::Error;
use crate::source::{read_exact_at, temporary};

/// What precedes a chunk: where the next of its pile starts, or 0 if it is the last; and its length.
type Link = [u64; 2];

/// Chunks in *piles*, each read back in the order written. The file has no name, so it goes away however the
/// process ends; and each pile is a linked list within it, so memory doesn't grow with the chunks.
pub struct Spill {
    file: Arc<File>,
    length: u64,
    /// Where the first and last chunks of each pile start.
    piles: Vec<Option<[u64; 2]>>,
}

impl Spill {
    /// An empty file for so many piles, in the system's temporary folder.
    pub fn new(piles: usize) -> Result<Self, Error> {
        Ok(Self {
            file: tempfile::tempfile().map_err(temporary)?.into(),
            length: 0,
            piles: vec![None; piles],
        })
    }

    /// Adds a chunk's bytes to a pile.
    pub fn push(&mut self, pile: usize, chunk: &[u8]) -> Result<(), Error> {
        let (start, link): (_, Link) = (self.length, [0, chunk.len() as u64]);
        let write = |mut file: &File| -> io::Result<()> {
            if let Some([_, last]) = self.piles[pile] {
                file.seek(SeekFrom::Start(last))?;
                file.write_all(&start.to_ne_bytes())?;
            }
            file.seek(SeekFrom::Start(start))?;
            file.write_all(bytemuck::bytes_of(&link))?;
            file.write_all(chunk)
        };
        write(&self.file).map_err(temporary)?;
        self.piles[pile].get_or_insert([start; 2])[1] = start;
        self.length += (size_of::<Link>() + chunk.len()) as u64;
        Ok(())
    }

    /// The chunks of a pile, whose strips are read only when they are wanted.
    pub fn pile(&self, pile: usize) -> impl Iterator<Item = Result<Chunk, Error>> + Send {
        let mut next = self.piles[pile].map(|[first, _]| first);
        std::iter::from_fn(move || {
            let (start, mut front) = (next.take()?, [Link::default(), Header::default()]);
            let read = read_exact_at(&self.file, bytemuck::cast_slice_mut(&mut front), start);
            let [[following, length], header] = front;
            next = (following > 0).then_some(following);
            let (file, start) = (Arc::clone(&self.file), start + size_of::<Link>() as u64);
            let bytes = Bytes::File { file, start, length: length as usize };
            Some(read.map(|()| Chunk { header, bytes }).map_err(temporary))
        })
    }
}
