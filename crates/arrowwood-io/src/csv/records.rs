//! Finding where cells and records end, 64 bytes at a time.
//!
//! The kernel marks the separators, line ends and quotes. A running parity of the quotes then says which
//! bytes are inside them, as in simdjson.

use std::ops::Range;

use arrowwood_count::{CodeSet, Kernel, Mask};

const WORD: usize = u64::BITS as usize;

/// The complete records of the text that was last split.
pub(super) struct Records {
    delimiter: u8,
    /// The bytes that end a cell, those that end a record, and the quote; and where each of them is.
    marks: [(CodeSet, Mask); 3],
    /// Where each cell starts, which is one byte after the end of the cell before. The rest is stale.
    starts: Vec<u32>,
    /// The number of cells up to the end of each record.
    ends: Vec<u32>,
}

impl Records {
    pub(super) fn new(delimiter: u8) -> Self {
        let marks = [&[delimiter, b'\r', b'\n'][..], b"\r\n", b"\""]
            .map(|bytes| (CodeSet::of(256, bytes.iter().map(|&byte| byte.into())), Mask::default()));
        Self { delimiter, marks, starts: Vec::new(), ends: Vec::new() }
    }

    /// Splits text that starts with a record, and returns how many of its bytes make complete ones.
    pub(super) fn split(&mut self, text: &[u8]) -> usize {
        let kernel = Kernel::detect();
        self.marks.iter_mut().for_each(|(set, mask)| kernel.select(text, set, mask));
        self.starts.resize(self.starts.len().max(self.marks[0].1.count() + WORD), 0);
        self.ends.clear();
        kernel.vectorise(
            #[inline(always)]
            || self.list(text),
        );
        self.ends.last().map_or(0, |&cells| self.start(cells as usize))
    }

    #[inline(always)]
    fn list(&mut self, text: &[u8]) {
        let [separators, line_ends, quotes] = self.marks.each_ref().map(|(_, mask)| mask.words());
        let mut quoting = Quoting { inside: 0, may_open: 1 };
        let mut cells = 0;
        for (index, ((&separators, &line_ends), &quotes)) in
            separators.iter().zip(line_ends).zip(quotes).enumerate()
        {
            let base = index * WORD;
            let is_padded = |bit: usize| {
                let mut before = text[..base + bit].iter().rev();
                let last = before.find(|&&byte| byte == self.delimiter || !matches!(byte, b' ' | b'\t'));
                last.is_none_or(|last| [self.delimiter, b'\r', b'\n'].contains(last))
            };
            let mut separators = separators & !quoting.advance(quotes, separators, is_padded);

            let mut line_ends = line_ends & separators;
            while line_ends != 0 {
                let so_far = separators & (line_ends ^ (line_ends - 1));
                self.ends.push(cells as u32 + so_far.count_ones());
                line_ends &= line_ends - 1;
            }
            let found = separators.count_ones() as usize;
            // Writing whole groups, with rubbish after the last cell, leaves few branches to mispredict.
            for group in self.starts[cells + 1..].as_chunks_mut::<8>().0.iter_mut().take(found.div_ceil(8)) {
                for start in group {
                    *start = base as u32 + separators.trailing_zeros() + 1;
                    separators &= separators.wrapping_sub(1);
                }
            }
            cells += found;
        }
    }

    /// The cells of each record. The empty one inside a Windows line end is left out.
    pub(super) fn iter(&self, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let firsts = [0].into_iter().chain(self.ends.iter().copied());
        firsts.zip(&self.ends).map(|(first, &end)| first as usize..end as usize).filter(|cells| {
            let start = self.start(cells.start);
            start == 0 || text[start - 1..=start] != *b"\r\n"
        })
    }

    #[inline]
    pub(super) fn start(&self, cell: usize) -> usize {
        self.starts[cell] as usize
    }

    /// A cell's bytes, with any quotes.
    #[inline]
    pub(super) fn span(&self, cell: usize) -> Range<usize> {
        self.start(cell)..self.start(cell + 1) - 1
    }
}

/// What one word's quotes mean for the next.
struct Quoting {
    /// All ones if it ended inside quotes.
    inside: u64,
    /// 1 if a quote in the next byte would open, or reopen, a quoted cell.
    may_open: u64,
}

impl Quoting {
    /// Marks a word's bytes that are inside quotes. A quote within an unquoted cell, as in `5'10"`, is text.
    #[inline(always)]
    fn advance(&mut self, mut quotes: u64, separators: u64, is_padded: impl Fn(usize) -> bool) -> u64 {
        if quotes == 0 {
            self.may_open = separators >> 63;
            return self.inside;
        }
        let mut padded = 0;
        loop {
            let parity = [1, 2, 4, 8, 16, 32].iter().fold(quotes, |bits, shift| bits ^ bits << shift);
            let inside = parity ^ self.inside;
            let openers = separators | quotes & !inside;
            let stray = quotes & inside & !(openers << 1 | self.may_open | padded);
            if stray == 0 {
                (self.inside, self.may_open) = ((inside as i64 >> 63) as u64, openers >> 63);
                return inside;
            }
            let bit = stray.trailing_zeros();
            if is_padded(bit as usize) { padded |= 1 << bit } else { quotes ^= 1 << bit }
        }
    }
}
