//! Blocks in a temporary file that has no name, and so goes away however the process ends.
//!
//! Each block is its pieces' codes and values, and then a directory that says where those are, so that
//! any column can be read alone. Values are Arrow IPC. A dictionary that blocks share is written once.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::buffer::{Buffer, MutableBuffer};
use arrow::datatypes::ToByteSlice;
use arrowwood_table::{Block, Codes, Error, Piece, Storage, hash, temporary};
use rayon::prelude::*;

use crate::ipc::Shipped;
use crate::storage::handle::read_exact_at;

/// Where some bytes start, and how many they are.
type Extent = [u64; 2];
/// A piece's codes, which are none if it is plain, and its values.
type Entry = [Extent; 2];

pub(crate) struct SpoolWriter {
    file: BufWriter<File>,
    written: u64,
    /// Each column's latest dictionary.
    dictionaries: Vec<Option<(ArrayRef, Extent)>>,
    blocks: Vec<(usize, Extent)>,
}

pub(crate) struct Spool {
    file: File,
    /// Each block's rows, and its directory.
    blocks: Vec<(usize, Extent)>,
}

impl SpoolWriter {
    pub(crate) fn new(columns: usize) -> Result<Self, Error> {
        let file = BufWriter::new(tempfile::tempfile().map_err(temporary)?);
        Ok(Self { file, written: 0, dictionaries: vec![None; columns], blocks: Vec::new() })
    }

    pub(crate) fn push(&mut self, block: Block) -> Result<(), Error> {
        let pieces: Vec<_> = block.pieces.into_par_iter().map(smallest).collect();
        let entries = pieces.iter().enumerate().map(|(slot, piece)| self.write_piece(slot, piece));
        let entries = entries.collect::<io::Result<Vec<_>>>().map_err(temporary)?;
        let directory =
            self.write(entries.as_flattened().as_flattened().to_byte_slice()).map_err(temporary)?;
        self.blocks.push((block.rows, directory));
        Ok(())
    }

    fn write_piece(&mut self, slot: usize, piece: &Piece) -> io::Result<Entry> {
        let Piece::Coded { codes, values } = piece else {
            return Ok([[0; 2], self.write_array(piece.values())?]);
        };
        let extent = match &self.dictionaries[slot] {
            Some((latest, extent)) if Arc::ptr_eq(latest, values) => *extent,
            _ => self.write_array(values)?,
        };
        self.dictionaries[slot] = Some((values.clone(), extent));
        Ok([self.write(codes.bytes())?, extent])
    }

    fn write_array(&mut self, array: &ArrayRef) -> io::Result<Extent> {
        self.write(&Shipped(array.clone()).to_bytes().map_err(io::Error::other)?)
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<Extent> {
        let extent = [self.written, bytes.len() as u64];
        self.written += bytes.len() as u64;
        self.file.write_all(bytes).map(|()| extent)
    }

    pub(crate) fn finish(self) -> Result<Spool, Error> {
        let file = self.file.into_inner().map_err(|error| temporary(error.into_error()))?;
        Ok(Spool { file, blocks: self.blocks })
    }
}

/// A piece of numbers as codes, if they have few enough values.
fn smallest(piece: Piece) -> Piece {
    let most_values: usize = match (&piece, piece.data_type().primitive_width()) {
        (Piece::Plain(_), Some(2)) => u8::MAX.into(),
        (Piece::Plain(_), Some(4..)) => u16::MAX.into(),
        _ => return piece,
    };
    let limit = most_values.min(piece.len() / 8);
    let coded = Storage::of(piece.data_type()).and_then(|storage| hash::encode_keys(&piece, storage, limit));
    coded.map_or(piece, |(codes, values)| Piece::Coded { codes, values })
}

impl Spool {
    pub(crate) fn blocks(&self) -> usize {
        self.blocks.len()
    }

    /// A block's number of rows, and its pieces in some slots. `dictionaries` has the latest of each
    /// slot, with its offset, so that pieces share it as they did.
    pub(crate) fn read(
        &self,
        index: usize,
        slots: &[usize],
        dictionaries: &mut [Option<(u64, ArrayRef)>],
    ) -> Result<(usize, Vec<Piece>), Error> {
        let (rows, directory) = self.blocks[index];
        let directory = self.bytes(directory).map_err(temporary)?;
        let entries: &[Entry] = directory.typed_data::<u64>().as_chunks().0.as_chunks().0;
        let piece = |(&slot, latest): (&usize, &mut Option<(u64, ArrayRef)>)| {
            let [codes, values] = entries[slot];
            let codes = match codes[1] as usize / rows {
                0 => return self.array(values).map(Piece::Plain),
                1 => Codes::U8(self.bytes(codes)?.into()),
                2 => Codes::U16(self.bytes(codes)?.into()),
                _ => Codes::U32(self.bytes(codes)?.into()),
            };
            let shared = latest.take().filter(|(offset, _)| *offset == values[0]);
            let shared = shared.map_or_else(|| self.array(values).map(|array| (values[0], array)), Ok)?;
            Ok(Piece::Coded { codes, values: latest.insert(shared).1.clone() })
        };
        let pieces = slots.par_iter().zip(dictionaries).map(piece).collect::<io::Result<_>>();
        Ok((rows, pieces.map_err(temporary)?))
    }

    fn bytes(&self, [start, length]: Extent) -> io::Result<Buffer> {
        let mut bytes = MutableBuffer::from_len_zeroed(length as usize);
        read_exact_at(&self.file, &mut bytes, start).map(|()| bytes.into())
    }

    fn array(&self, extent: Extent) -> io::Result<ArrayRef> {
        Ok(Shipped::from_bytes(self.bytes(extent)?).map_err(io::Error::other)?.0)
    }
}
