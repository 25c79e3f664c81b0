//! Just enough of Thrift's compact protocol to vet a footer before the parquet crate parses it.

const I32: u8 = 5;
const I64: u8 = 6;
const LIST: u8 = 9;
const STRUCT: u8 = 12;
/// Deeper than any of Parquet's own structures.
const MAX_DEPTH: usize = 16;

/// The ids of the fields that we look into, from parquet.thrift.
const SCHEMA: i64 = 2;
const NUM_CHILDREN: i64 = 5;
/// `FileMetaData.row_groups`, `RowGroup.columns` and `ColumnChunk.meta_data`.
const PATH_TO_COLUMNS: [i64; 3] = [4, 1, 3];
const DICTIONARY_PAGE_OFFSET: i64 = 11;

/// What is known of a footer's schema.
pub(super) struct Outline {
    /// The footer's bytes up to the end of the schema.
    pub(super) bytes: usize,
    /// The most groups around a column, besides the root.
    pub(super) depth: usize,
}

/// Measures the schema, which the parquet crate would follow by recursion and allocate for on trust.
pub(super) fn outline(footer: &[u8]) -> Option<Outline> {
    let mut input = Input(footer);
    let mut id = 0;
    while let kind = input.field(&mut id)?.filter(|_| id <= SCHEMA)?
        && (id, kind) != (SCHEMA, LIST)
    {
        input.skip(kind, 0)?;
    }
    let (elements, _) = input.list()?;
    // The children that each open group has yet to meet.
    let (mut open, mut depth) = (Vec::<u64>::new(), 0);
    for _ in 0..elements {
        let (mut id, mut children) = (0, 0);
        while let Some(kind) = input.field(&mut id)? {
            if id == NUM_CHILDREN {
                children =
                    u64::try_from(input.integer()?).ok().filter(|&count| kind == I32 && count < elements)?;
            } else {
                input.skip(kind, 0)?;
            }
        }
        open.last_mut().into_iter().for_each(|left| *left -= 1);
        depth = depth.max(open.len().saturating_sub(1));
        open.push(children);
        while open.pop_if(|left| *left == 0).is_some() {}
    }
    Some(Outline { bytes: footer.len() - input.0.len(), depth })
}

/// The footer without what reading doesn't need of each column, and without dictionary offsets of zero.
///
/// Some writers have put private fields where the standard later put its own, and a zero for no offset.
pub(super) fn essentials(footer: &[u8]) -> Option<Vec<u8>> {
    let mut out = Vec::with_capacity(footer.len());
    Input(footer).copy_struct(&PATH_TO_COLUMNS, &mut out).map(|()| out)
}

struct Input<'a>(&'a [u8]);

impl Input<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn varint(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    fn integer(&mut self) -> Option<i64> {
        self.varint().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    /// Moves `id` on to a struct's next field and gives its kind, or `None` at the struct's end.
    fn field(&mut self, id: &mut i64) -> Option<Option<u8>> {
        let header = self.byte()?;
        if header & 0xf == 0 {
            return Some(None);
        }
        *id = if header >> 4 == 0 { self.integer()? } else { id.checked_add((header >> 4).into())? };
        Some(Some(header & 0xf))
    }

    /// The number and the kind of a list's items.
    fn list(&mut self) -> Option<(u64, u8)> {
        let header = self.byte()?;
        let items = if header >> 4 == 0xf { self.varint()? } else { (header >> 4).into() };
        (items <= self.0.len() as u64).then_some((items, header & 0xf))
    }

    fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
        let bytes = match kind {
            _ if depth > MAX_DEPTH => return None,
            1 | 2 => 0,
            3 => 1,
            4 | I32 | I64 => self.varint().map(|_| 0)?,
            7 => 8,
            8 => self.varint()?.try_into().ok()?,
            LIST | 10 => {
                let (items, kind) = self.list()?;
                // A boolean is part of a field's header, but a byte of its own in a list.
                (0..items).try_for_each(|_| self.skip(kind.max(3), depth + 1)).map(|()| 0)?
            }
            STRUCT => {
                while let Some(kind) = self.field(&mut 0)? {
                    self.skip(kind, depth + 1)?;
                }
                0
            }
            _ => return None,
        };
        self.0.split_off(..bytes).map(drop)
    }

    /// Copies a struct, following `path` down to the structs whose fields are sifted.
    fn copy_struct(&mut self, path: &[i64], out: &mut Vec<u8>) -> Option<()> {
        let mut id = 0;
        while let Some(kind) = self.field(&mut id)? {
            // The long form of a header doesn't depend on the field before it.
            let header =
                [kind, u8::try_from(id.checked_mul(2)?).ok().filter(|&zigzag| zigzag < 0x80).unwrap_or(0)];
            let start = self.0;
            if let Some((_, rest)) = path.split_first().filter(|&(&next, _)| next == id) {
                let structs = if kind == LIST { self.list()?.0 } else { 1 };
                out.extend(header.iter().chain(&start[..start.len() - self.0.len()]));
                (0..structs).try_for_each(|_| self.copy_struct(rest, out))?;
                continue;
            }
            self.skip(kind, 0)?;
            let value = &start[..start.len() - self.0.len()];
            let is_needless = id > DICTIONARY_PAGE_OFFSET || id == DICTIONARY_PAGE_OFFSET && value == [0];
            if header[1] > 0 && !(path.is_empty() && is_needless) {
                out.extend(header.iter().chain(value));
            }
        }
        out.push(0);
        Some(())
    }
}
