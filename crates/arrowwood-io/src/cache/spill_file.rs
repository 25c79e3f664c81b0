//! Blocks in a temporary file that has no name, and so goes away however the process ends.
//!
//! Each block is its slices' codes and values, and then a directory that says where those are, so that
//! any column can be read alone. Values are Arrow IPC. A dictionary that blocks share is written once.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::buffer::{Buffer, MutableBuffer};
use arrow::datatypes::ToByteSlice;
use arrowwood_table::{Block, Codes, ColumnSlice, Error, Storage, hash, temporary};
use rayon::prelude::*;

use crate::ipc::IpcArray;
use crate::storage::handle::read_exact_at;

/// Where some bytes start, and how many they are.
type Extent = [u64; 2];
/// A slice's codes, which are none if it is plain, and its values.
type Entry = [Extent; 2];

pub(crate) struct SpillWriter {
    file: BufWriter<File>,
    written: u64,
    /// Each column's latest dictionary.
    dictionaries: Vec<Option<(ArrayRef, Extent)>>,
    blocks: Vec<(usize, Extent)>,
}

pub(crate) struct SpillFile {
    file: File,
    /// Each block's rows, and its directory.
    blocks: Vec<(usize, Extent)>,
}

impl SpillWriter {
    pub(crate) fn new(columns: usize) -> Result<Self, Error> {
        let file = BufWriter::new(tempfile::tempfile().map_err(temporary)?);
        Ok(Self { file, written: 0, dictionaries: vec![None; columns], blocks: Vec::new() })
    }

    pub(crate) fn push(&mut self, block: Block) -> Result<(), Error> {
        let slices: Vec<_> = block.slices.into_par_iter().map(smallest).collect();
        let entries = slices.iter().enumerate().map(|(slot, slice)| self.write_slice(slot, slice));
        let entries = entries.collect::<io::Result<Vec<_>>>().map_err(temporary)?;
        let directory =
            self.write(entries.as_flattened().as_flattened().to_byte_slice()).map_err(temporary)?;
        self.blocks.push((block.rows, directory));
        Ok(())
    }

    fn write_slice(&mut self, slot: usize, slice: &ColumnSlice) -> io::Result<Entry> {
        let ColumnSlice::Coded { codes, values } = slice else {
            return Ok([[0; 2], self.write_array(slice.values())?]);
        };
        let extent = match &self.dictionaries[slot] {
            Some((latest, extent)) if Arc::ptr_eq(latest, values) => *extent,
            _ => self.write_array(values)?,
        };
        self.dictionaries[slot] = Some((values.clone(), extent));
        Ok([self.write(codes.bytes())?, extent])
    }

    fn write_array(&mut self, array: &ArrayRef) -> io::Result<Extent> {
        self.write(&IpcArray(array.clone()).to_bytes().map_err(io::Error::other)?)
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<Extent> {
        let extent = [self.written, bytes.len() as u64];
        self.written += bytes.len() as u64;
        self.file.write_all(bytes).map(|()| extent)
    }

    pub(crate) fn finish(self) -> Result<SpillFile, Error> {
        let file = self.file.into_inner().map_err(|error| temporary(error.into_error()))?;
        Ok(SpillFile { file, blocks: self.blocks })
    }
}

/// A slice of numbers as codes, if they have few enough values.
fn smallest(slice: ColumnSlice) -> ColumnSlice {
    let most_values: usize = match (&slice, slice.data_type().primitive_width()) {
        (ColumnSlice::Plain(_), Some(2)) => u8::MAX.into(),
        (ColumnSlice::Plain(_), Some(4..)) => u16::MAX.into(),
        _ => return slice,
    };
    let limit = most_values.min(slice.len() / 8);
    let coded = Storage::of(slice.data_type()).and_then(|storage| hash::encode_keys(&slice, storage, limit));
    coded.map_or(slice, |(codes, values)| ColumnSlice::Coded { codes, values })
}

impl SpillFile {
    pub(crate) fn blocks(&self) -> usize {
        self.blocks.len()
    }

    /// A block's number of rows, and its slices in some slots. `dictionaries` has the latest of each
    /// slot, with its offset, so that slices share it as they did.
    pub(crate) fn read(
        &self,
        index: usize,
        slots: &[usize],
        dictionaries: &mut [Option<(u64, ArrayRef)>],
    ) -> Result<(usize, Vec<ColumnSlice>), Error> {
        let (rows, directory) = self.blocks[index];
        let directory = self.bytes(directory).map_err(temporary)?;
        let entries: &[Entry] = directory.typed_data::<u64>().as_chunks().0.as_chunks().0;
        let slice = |(&slot, latest): (&usize, &mut Option<(u64, ArrayRef)>)| {
            let [codes, values] = entries[slot];
            let codes = match codes[1] as usize / rows {
                0 => return self.array(values).map(ColumnSlice::Plain),
                1 => Codes::U8(self.bytes(codes)?.into()),
                2 => Codes::U16(self.bytes(codes)?.into()),
                _ => Codes::U32(self.bytes(codes)?.into()),
            };
            let shared = latest.take().filter(|(offset, _)| *offset == values[0]);
            let shared = shared.map_or_else(|| self.array(values).map(|array| (values[0], array)), Ok)?;
            Ok(ColumnSlice::Coded { codes, values: latest.insert(shared).1.clone() })
        };
        let slices = slots.par_iter().zip(dictionaries).map(slice).collect::<io::Result<_>>();
        Ok((rows, slices.map_err(temporary)?))
    }

    fn bytes(&self, [start, length]: Extent) -> io::Result<Buffer> {
        let mut bytes = MutableBuffer::from_len_zeroed(length as usize);
        read_exact_at(&self.file, &mut bytes, start).map(|()| bytes.into())
    }

    fn array(&self, extent: Extent) -> io::Result<ArrayRef> {
        Ok(IpcArray::from_bytes(self.bytes(extent)?).map_err(io::Error::other)?.0)
    }
}
