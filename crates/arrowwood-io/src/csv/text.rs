//! A file's bytes as UTF-8, in blocks that end where a line does.

use std::io::{self, Read};

use arrowwood_table::limits;
use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr_iter, memrchr, memrchr2};

use crate::Encoding;
use crate::decode::budget::Budget;
use crate::storage::object::Object;

/// How a file of text is compressed.
#[derive(Clone, Copy)]
pub(crate) enum Codec {
    Gzip,
    Zstd,
    Bzip2,
}

pub(super) struct Text {
    reader: Box<dyn Read + Send>,
    /// What has been read beyond the last block.
    rest: Vec<u8>,
}

impl Text {
    pub(super) fn open(
        object: &Object,
        codec: Option<Codec>,
        encoding: Option<Encoding>,
        budget: Budget,
    ) -> io::Result<Self> {
        let file = object.reader(budget.block_group())?;
        let bytes: Box<dyn Read + Send> = match codec {
            None => Box::new(file),
            Some(Codec::Gzip) => Box::new(flate2::read::MultiGzDecoder::new(file)),
            Some(Codec::Zstd) => Box::new(zstd::Decoder::new(file)?),
            Some(Codec::Bzip2) => Box::new(bzip2::read::MultiBzDecoder::new(file)),
        };
        // UTF-8 is passed through, so that a bad byte is an error and not a replacement character.
        let reader = DecodeReaderBytesBuilder::new()
            .encoding(encoding.map(|named| named.0).filter(|&named| named != UTF_8))
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        Ok(Self { reader: Box::new(reader), rest: Vec::new() })
    }

    /// Replaces `block` with whole lines of about `bytes` bytes, or with nothing at the end. A line that
    /// passes the limit for a row is cut short.
    pub(super) fn read_block(&mut self, bytes: usize, block: &mut Vec<u8>) -> io::Result<()> {
        block.clear();
        block.append(&mut self.rest);
        while block.len() <= limits::CSV_ROW_BYTES {
            let start = block.len();
            if self.reader.by_ref().take(bytes as u64).read_to_end(block)? < bytes {
                if block.last().is_some_and(|last| !b"\r\n".contains(last)) {
                    block.push(b'\n');
                }
                break;
            }
            // A final carriage return may be the first half of a line end.
            let fresh = &block[start..];
            if let Some(end) = memrchr(b'\n', fresh).or_else(|| memrchr(b'\r', &fresh[..bytes - 1])) {
                self.rest.extend(block.drain(start + end + 1..));
                break;
            }
        }
        Ok(())
    }

    /// Puts back the end of the latest block.
    pub(super) fn unread(&mut self, bytes: &[u8]) {
        self.rest.splice(..0, bytes.iter().copied());
    }

    pub(super) fn skip(&mut self, bytes: usize) -> io::Result<()> {
        io::copy(&mut self.reader.by_ref().take(bytes as u64), &mut io::sink()).map(drop)
    }
}

/// The number of line ends, of whichever kind the text uses.
pub(super) fn count_lines(text: &[u8]) -> u64 {
    match memchr_iter(b'\n', text).count() {
        0 => memchr_iter(b'\r', text).count() as u64,
        lines => lines as u64,
    }
}

/// The text up to its last line end within `bytes` bytes, or all of it if there is none.
pub(super) fn leading_lines(text: &[u8], bytes: usize) -> &[u8] {
    memrchr2(b'\n', b'\r', &text[..bytes.min(text.len())]).map_or(text, |end| &text[..=end])
}
