//! Arrow IPC files and streams.
//!
//! Arrow's own readers allocate whatever a length asks for, and decode one batch at a time. So we find the
//! messages ourselves, check their lengths against the file's, and hand them to Arrow on all threads.

pub(crate) mod int128;
mod message;

use std::collections::HashMap;
use std::error::Error as StdError;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::buffer::Buffer;
use arrow::datatypes::SchemaRef;
use arrow::ipc::reader::{read_dictionary, read_footer_length, read_record_batch};
use arrow::ipc::{self, root_as_footer_with_opts, root_as_message_with_opts};
use arrowwood_table::{Error, Place, Printable, limits};
use flatbuffers::{InvalidFlatbuffer, VerifierOptions};
use rayon::prelude::*;

use self::int128::read_schema;
pub use self::message::{IpcArray, from_ipc, to_ipc};
use crate::decode::batches::Batches;
use crate::decode::budget::Budget;
use crate::decode::guard::guard;
use crate::decode::nested::FlatSchema;
use crate::storage::handle::Handle;
use crate::storage::object::Object;

pub(crate) const FILE_MAGIC: &[u8] = b"ARROW1";
/// What comes before each message's length, except in streams from before Arrow 0.15.
pub(crate) const CONTINUATION: &[u8] = &[0xff; 4];
/// Batches are decoded together up to about this size for each thread.
const BYTES_PER_THREAD: usize = 16 << 20;
/// Zstandard can make 128 KiB of a four-byte block, and LZ4 far less.
const MAX_EXPANSION: i64 = 32 * 1024;
const TOO_DEEP: &str = "its schema is nested too deeply";
/// Where Arrow 0.17 declared a message's compression. Arrow for Rust would take the compressed bytes for values.
const OLD_COMPRESSION: &str = "ARROW:experimental_compression";

type Outcome<T> = Result<T, Box<dyn StdError>>;

#[derive(Clone)]
pub(crate) struct IpcFile {
    pub(crate) object: Arc<Object>,
    nested: SchemaRef,
    pub(crate) flat: Arc<FlatSchema>,
    /// Each dictionary comes before the batches that use it.
    messages: Arc<[Message]>,
    /// Whether it is a stream that stops with no mark of its end.
    is_unended: bool,
}

/// Where a dictionary or a record batch is.
struct Message {
    header_start: u64,
    header_bytes: usize,
    body_bytes: usize,
    /// `None` for a dictionary.
    rows: Option<u32>,
}

impl IpcFile {
    pub(crate) fn open(object: Arc<Object>, is_stream: bool) -> Result<Self, Error> {
        let found = guard(|| if is_stream { walk_stream(&object) } else { read_footer(&object) });
        let fail = |cause: String| match cause.as_str() {
            TOO_DEEP => Error::too_deep(object.name()),
            OLD_COMPRESSION => Error::UnsupportedFormat {
                file: object.name().to_owned(),
                format: "Arrow IPC with the experimental compression of Arrow 0.17",
                cure: "read it with pyarrow and write it again",
            },
            _ => damaged(object.name(), cause),
        };
        let (nested, messages, is_unended) = found.map_err(fail)?;
        Ok(Self {
            flat: Arc::new(FlatSchema::new(&nested, object.name())?),
            object,
            nested,
            messages: messages.into(),
            is_unended,
        })
    }

    pub(crate) fn schema(&self) -> SchemaRef {
        self.flat.schema.clone()
    }

    pub(crate) fn rows(&self) -> u64 {
        self.messages.iter().filter_map(|message| message.rows).map(u64::from).sum()
    }

    pub(crate) fn note(&self) -> Option<String> {
        let file = Printable(self.object.name());
        self.is_unended.then(|| {
            format!("{file}: the stream has no mark of its end, so its writer may have stopped early")
        })
    }

    pub(crate) fn into_batches(self, positions: Vec<usize>, budget: Budget) -> Batches {
        let mut roots: Vec<_> = positions.iter().map(|&position| self.flat.paths[position][0]).collect();
        roots.sort_unstable();
        roots.dedup();
        let group_bytes = budget.block_group().min(BYTES_PER_THREAD * rayon::current_num_threads());
        let mut decoder =
            Decoder { file: self, positions, roots, done: 0, group_bytes, dictionaries: HashMap::new() };
        Box::new(std::iter::from_fn(move || decoder.next_batches()).flatten())
    }
}

struct Decoder {
    file: IpcFile,
    positions: Vec<usize>,
    /// The top-level fields that hold those columns, in order.
    roots: Vec<usize>,
    /// The number of messages that have been read.
    done: usize,
    group_bytes: usize,
    dictionaries: HashMap<i64, ArrayRef>,
}

impl Decoder {
    fn next_batches(&mut self) -> Option<Vec<Result<RecordBatch, Error>>> {
        let messages = self.file.messages.clone();
        while let Some(message) = messages.get(self.done).filter(|message| message.rows.is_none()) {
            self.done += 1;
            let added = self.fetch(&[message]).and_then(|bytes| {
                guard(|| self.add_dictionary(message, &bytes))
                    .map_err(|cause| damaged(self.file.object.name(), cause))
            });
            if let Err(error) = added {
                return Some(vec![Err(error)]);
            }
        }
        let (mut group, mut bytes) = (Vec::new(), 0);
        while bytes <= self.group_bytes
            && let Some(message) = messages.get(self.done).filter(|message| message.rows.is_some())
        {
            self.done += 1;
            bytes += message.header_bytes + message.body_bytes;
            group.push(message);
        }
        let bytes = match self.fetch(&group) {
            Ok(bytes) => bytes,
            Err(error) => return Some(vec![Err(error)]),
        };
        let decode = |message| {
            guard(|| self.batch(message, &bytes)).map_err(|cause| damaged(self.file.object.name(), cause))
        };
        (!group.is_empty()).then(|| group.into_par_iter().map(decode).collect())
    }

    fn fetch(&self, messages: &[&Message]) -> Result<Handle, Error> {
        let ranges = messages.iter().map(|message| message.header_start..message.end()).collect();
        self.file.object.fetch(ranges, usize::MAX)().map_err(|cause| self.file.object.unreadable(cause))
    }

    fn add_dictionary(&mut self, message: &Message, bytes: &Handle) -> Outcome<()> {
        let (header, body) = message.read(bytes)?;
        let header = root_as_message_with_opts(&verifier(), &header).map_err(invalid)?;
        let dictionary = header.header_as_dictionary_batch().ok_or("a dictionary is missing")?;
        check_expansion(dictionary.data().ok_or("a dictionary is empty")?, &body)?;
        Ok(read_dictionary(&body, dictionary, &self.file.nested, &mut self.dictionaries, &header.version())?)
    }

    fn batch(&self, message: &Message, bytes: &Handle) -> Outcome<RecordBatch> {
        let (header, body) = message.read(bytes)?;
        let header = root_as_message_with_opts(&verifier(), &header).map_err(invalid)?;
        let batch = header.header_as_record_batch().ok_or("a batch is missing")?;
        check_expansion(batch, &body)?;
        let (schema, roots) = (self.file.nested.clone(), &self.roots);
        let batch =
            read_record_batch(&body, batch, schema, &self.dictionaries, Some(roots), &header.version())?;
        Ok(self
            .file
            .flat
            .select(&batch, &self.positions, |root| roots.partition_point(|&other| other < root))?)
    }
}

impl Message {
    /// Finds the header of the message at an offset, or `None` if that is the mark of a stream's end.
    fn header_at(object: &Object, bytes: &Handle, mut offset: u64) -> Outcome<Option<(u64, Vec<u8>)>> {
        let read = |start: u64, length: usize| -> Outcome<_> {
            if start.saturating_add(length as u64) > object.len() {
                Err("it is cut short".into())
            } else {
                Ok(bytes.read(start, length)?)
            }
        };
        let mut length = read(offset, 4)?;
        if length == CONTINUATION {
            offset += 4;
            length = read(offset, 4)?;
        }
        let length = u32::from_le_bytes(length.as_slice().try_into()?) as usize;
        Ok(if length == 0 { None } else { Some((offset + 4, read(offset + 4, length)?)) })
    }

    fn new(object: &Object, header_start: u64, bytes: &[u8]) -> Outcome<Self> {
        let header = root_as_message_with_opts(&verifier(), bytes).map_err(invalid)?;
        if header.custom_metadata().into_iter().flatten().any(|pair| pair.key() == Some(OLD_COMPRESSION)) {
            return Err(OLD_COMPRESSION.into());
        }
        let rows = header.header_as_record_batch().map(|batch| batch.length().try_into()).transpose()?;
        if let Some(batch) = header.header_as_record_batch()
            && batch
                .nodes()
                .and_then(|nodes| nodes.iter().next())
                .is_some_and(|first| first.length() != batch.length())
        {
            return Err("its row counts disagree".into());
        }
        let message = Self {
            header_start,
            header_bytes: bytes.len(),
            body_bytes: header.bodyLength().try_into()?,
            rows,
        };
        if message.end() > object.len() { Err("a batch is cut short".into()) } else { Ok(message) }
    }

    fn end(&self) -> u64 {
        self.header_start + self.header_bytes as u64 + self.body_bytes as u64
    }

    fn read(&self, object: &Handle) -> Outcome<(Vec<u8>, Buffer)> {
        let body = object.read(self.header_start + self.header_bytes as u64, self.body_bytes)?;
        Ok((object.read(self.header_start, self.header_bytes)?, Buffer::from_vec(body)))
    }
}

/// A file's schema, its messages, and whether it may have been cut short.
type Contents = (SchemaRef, Vec<Message>, bool);

fn read_footer(object: &Object) -> Outcome<Contents> {
    let before = |end: u64, length: usize| end.checked_sub(length as u64).ok_or("it is cut short");
    let tail_start = before(object.len(), 10)?;
    let length = read_footer_length(object.read(tail_start, 10)?.as_slice().try_into()?)?;
    let bytes = object.read(before(tail_start, length)?, length)?;
    let footer = root_as_footer_with_opts(&verifier(), &bytes).map_err(invalid)?;
    let blocks = footer
        .dictionaries()
        .into_iter()
        .flatten()
        .chain(footer.recordBatches().ok_or("it lists no batches")?);
    let header = |block: &ipc::Block| -> Outcome<Range<u64>> {
        let (start, length) = (u64::try_from(block.offset())?, u64::try_from(block.metaDataLength())?);
        Ok(start..start + length)
    };
    let ranges = blocks.map(header).collect::<Outcome<Vec<_>>>()?;
    let headers = object.fetch(ranges.clone(), usize::MAX)()?;
    let message = |range: Range<u64>| {
        let (start, header) =
            Message::header_at(object, &headers, range.start)?.ok_or("a batch is missing")?;
        Message::new(object, start, &header)
    };
    let schema = schema(&bytes, |bytes| Ok(root_as_footer_with_opts(&verifier(), bytes)?.schema()))?;
    Ok((schema, ranges.into_iter().map(message).collect::<Outcome<_>>()?, false))
}

fn walk_stream(object: &Object) -> Outcome<Contents> {
    let bytes = &object.handle()?;
    let (start, header) = Message::header_at(object, bytes, 0)?.ok_or("it has no schema")?;
    let schema =
        schema(&header, |bytes| Ok(root_as_message_with_opts(&verifier(), bytes)?.header_as_schema()))?;
    let (mut offset, mut messages) = (Message::new(object, start, &header)?.end(), Vec::new());
    while offset < object.len() {
        let Some((start, header)) = Message::header_at(object, bytes, offset)? else {
            let is_last = object.len() - offset <= 2 * CONTINUATION.len() as u64;
            return if is_last {
                Ok((schema, messages, false))
            } else {
                Err("more follows the end of the stream".into())
            };
        };
        let message = Message::new(object, start, &header)?;
        offset = message.end();
        messages.push(message);
    }
    Ok((schema, messages, true))
}

/// The schema that `find` gives from a flatbuffer.
fn schema(
    bytes: &[u8],
    find: fn(&[u8]) -> Result<Option<ipc::Schema>, InvalidFlatbuffer>,
) -> Outcome<SchemaRef> {
    let stored = find(bytes).map_err(invalid)?.ok_or("it has no schema")?;
    if !stored.endianness().equals_to_target_endianness() {
        return Err("its byte order is not this machine's".into());
    }
    Ok(read_schema(stored, |bytes| find(bytes).ok()?)?.into())
}

/// Refuses a compressed buffer that claims more bytes than it could hold.
fn check_expansion(batch: ipc::RecordBatch, body: &[u8]) -> Outcome<()> {
    for buffer in batch.compression().and(batch.buffers()).into_iter().flatten() {
        let bytes =
            body.get(buffer.offset().try_into()?..).and_then(|rest| rest.get(..buffer.length() as usize));
        let claim = bytes
            .ok_or("a buffer is cut short")?
            .first_chunk()
            .map_or(0, |&length| i64::from_le_bytes(length));
        if claim > buffer.length().saturating_mul(MAX_EXPANSION) {
            return Err("a buffer's length is impossible".into());
        }
    }
    Ok(())
}

fn verifier() -> VerifierOptions {
    // A map takes two tables for its one level, and a few more surround the fields.
    VerifierOptions {
        max_depth: 2 * limits::NESTING + 8,
        max_tables: 64 * limits::COLUMNS,
        ..VerifierOptions::default()
    }
}

fn invalid(error: InvalidFlatbuffer) -> &'static str {
    if error == InvalidFlatbuffer::DepthLimitReached { TOO_DEEP } else { "its metadata is malformed" }
}

fn damaged(file: &str, cause: String) -> Error {
    Error::Damaged { place: Place::file(file), format: "Arrow IPC", cause }
}
