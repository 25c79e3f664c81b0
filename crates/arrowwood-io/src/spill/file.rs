//! A temporary file of records, such as chunks.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::Arc;

use arrowwood_table::{Error, temporary};

use super::{Bytes, Chunk};
use crate::storage::handle::read_exact_at;

/// What precedes a record: where the next of its partition starts, or 0 if it is the last; and its length.
type Link = [u64; 2];

/// Records in *partitions*, each read back in the order written. The file has no name, so it goes away
/// however the process ends; and each partition is a linked list within it, so memory doesn't grow with the
/// records.
pub struct Spill {
    file: Arc<File>,
    length: u64,
    /// Where the first and last records of each partition start.
    partitions: Vec<Option<[u64; 2]>>,
}

impl Spill {
    /// An empty file for so many partitions, in the system's temporary folder.
    pub fn new(partitions: usize) -> Result<Self, Error> {
        Ok(Self {
            file: tempfile::tempfile().map_err(temporary)?.into(),
            length: 0,
            partitions: vec![None; partitions],
        })
    }

    /// Adds a record to a partition.
    pub fn push(&mut self, partition: usize, record: &[u8]) -> Result<(), Error> {
        let (start, link): (_, Link) = (self.length, [0, record.len() as u64]);
        let write = |mut file: &File| -> io::Result<()> {
            if let Some([_, last]) = self.partitions[partition] {
                file.seek(SeekFrom::Start(last))?;
                file.write_all(&start.to_ne_bytes())?;
            }
            file.seek(SeekFrom::Start(start))?;
            file.write_all(bytemuck::bytes_of(&link))?;
            file.write_all(record)
        };
        write(&self.file).map_err(temporary)?;
        self.partitions[partition].get_or_insert([start; 2])[1] = start;
        self.length += (size_of::<Link>() + record.len()) as u64;
        Ok(())
    }

    /// The records of a partition, as they were given.
    pub fn records(&self, partition: usize) -> impl Iterator<Item = Result<Vec<u8>, Error>> + Send {
        self.places(partition).map(|bytes| bytes?.into_vec())
    }

    /// The records of a partition as chunks, whose buffers are read only when they are wanted.
    pub fn chunks(&self, partition: usize) -> impl Iterator<Item = Result<Chunk, Error>> + Send {
        self.places(partition).map(|bytes| Chunk::new(bytes?))
    }

    fn places(&self, partition: usize) -> impl Iterator<Item = Result<Bytes, Error>> + Send {
        let mut next = self.partitions[partition].map(|[first, _]| first);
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
