//! A temporary file of records, such as chunks.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::Arc;

use arrowwood_table::{Error, temporary};

use super::{Bytes, Chunk};
use crate::storage::handle::read_exact_at;

/// What precedes a record: where the next of its pile starts, or 0 if it is the last; and its length.
type Link = [u64; 2];

/// Records in *piles*, each read back in the order written. The file has no name, so it goes away however the
/// process ends; and each pile is a linked list within it, so memory doesn't grow with the records.
pub struct Spill {
    file: Arc<File>,
    length: u64,
    /// Where the first and last records of each pile start.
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

    /// Adds a record to a pile.
    pub fn push(&mut self, pile: usize, record: &[u8]) -> Result<(), Error> {
        let (start, link): (_, Link) = (self.length, [0, record.len() as u64]);
        let write = |mut file: &File| -> io::Result<()> {
            if let Some([_, last]) = self.piles[pile] {
                file.seek(SeekFrom::Start(last))?;
                file.write_all(&start.to_ne_bytes())?;
            }
            file.seek(SeekFrom::Start(start))?;
            file.write_all(bytemuck::bytes_of(&link))?;
            file.write_all(record)
        };
        write(&self.file).map_err(temporary)?;
        self.piles[pile].get_or_insert([start; 2])[1] = start;
        self.length += (size_of::<Link>() + record.len()) as u64;
        Ok(())
    }

    /// The records of a pile, as they were given.
    pub fn records(&self, pile: usize) -> impl Iterator<Item = Result<Vec<u8>, Error>> + Send {
        self.places(pile).map(|bytes| bytes?.into_vec())
    }

    /// The records of a pile as chunks, whose strips are read only when they are wanted.
    pub fn chunks(&self, pile: usize) -> impl Iterator<Item = Result<Chunk, Error>> + Send {
        self.places(pile).map(|bytes| Chunk::new(bytes?))
    }

    fn places(&self, pile: usize) -> impl Iterator<Item = Result<Bytes, Error>> + Send {
        let mut next = self.piles[pile].map(|[first, _]| first);
        std::iter::from_fn(move || {
            let (start, mut link) = (next.take()?, Link::default());
            let read = read_exact_at(&self.file, bytemuck::bytes_of_mut(&mut link), start).map_err(temporary);
            let [following, length] = link;
            next = (following > 0).then_some(following);
            let (file, start) = (Arc::clone(&self.file), start + size_of::<Link>() as u64);
            Some(read.map(|()| Bytes::File { file, start, length: length as usize }))
        })
    }
}
