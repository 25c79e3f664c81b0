//! Dictionary encoding by hashing, for values that came without a dictionary.

use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, GenericByteArray, GenericByteViewArray, UInt64Array,
    new_empty_array,
};
use arrow::compute::take;
use arrow::datatypes::{ArrowNativeType, ByteArrayType, ByteViewType, DataType, i256};
use hashbrown::HashMap;

use super::intern::Interner;
use crate::value::key::{Storage, stored};
use crate::{Codes, ColumnSlice};

/// Rows are keyed in runs that stay in the cache, and that waste little if the limit is passed.
const RUN_ROWS: usize = 2048;

/// Codes an array by its distinct known values, in order of first appearance and in its own layout.
pub fn encode(array: &ArrayRef) -> (Codes, ArrayRef) {
    if let Some(storage) = Storage::of(array.data_type()) {
        return encode_keys(&ColumnSlice::Plain(array.clone()), storage, usize::MAX)
            .expect("there is no limit");
    }
    match array.data_type() {
        DataType::Boolean => {
            let codes = array.as_boolean().iter().map(|flag| flag.map_or(2, usize::from));
            (Codes::collect(codes, 2), Arc::new(BooleanArray::from(vec![false, true])))
        }
        DataType::Utf8 => encode_bytes(array, by_offsets(array.as_string::<i32>())),
        DataType::LargeUtf8 => encode_bytes(array, by_offsets(array.as_string::<i64>())),
        DataType::Utf8View => encode_bytes(array, by_views(array.as_string_view())),
        DataType::Binary => encode_bytes(array, by_offsets(array.as_binary::<i32>())),
        DataType::LargeBinary => encode_bytes(array, by_offsets(array.as_binary::<i64>())),
        DataType::BinaryView => encode_bytes(array, by_views(array.as_binary_view())),
        &DataType::FixedSizeBinary(width) => {
            let (bytes, width) = (array.as_fixed_size_binary().value_data(), width as usize);
            encode_bytes(array, |row| (&bytes[row * width..], width))
        }
        DataType::Decimal128(..) => encode_wide(array, stored::<i128>(array)),
        DataType::Decimal256(..) => encode_wide(array, stored::<i256>(array)),
        other => (Codes::U8(vec![0; array.len()].into()), new_empty_array(other)),
    }
}

/// Codes a slice by the order keys that its rows hold, unless there are more than `limit`.
pub fn encode_keys(slice: &ColumnSlice, storage: Storage, limit: usize) -> Option<(Codes, ArrayRef)> {
    let mut encoder = Encoder::new(slice.len());
    let mut keys = Vec::new();
    for start in (0..slice.len()).step_by(RUN_ROWS) {
        let nulls = slice.slice(start, RUN_ROWS.min(slice.len() - start)).order_keys(&mut keys);
        for (row, &key) in keys.iter().enumerate() {
            encoder.push(nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then_some(key));
        }
        if encoder.codes_by_key.len() > limit {
            return None;
        }
    }
    keys.resize(encoder.codes_by_key.len(), 0);
    for (&key, &code) in &encoder.codes_by_key {
        keys[code as usize] = key;
    }
    Some((encoder.codes(), storage.array_of(&keys, slice.data_type())))
}

/// For each row, the memory from the start of its string onwards, and the string's length. The interner loads 16
/// bytes at once, and so needs what follows a short string.
fn by_offsets<'a, T: ByteArrayType>(array: &'a GenericByteArray<T>) -> impl Fn(usize) -> (&'a [u8], usize) {
    let (bytes, offsets) = (array.value_data(), array.value_offsets());
    move |row| (&bytes[offsets[row].as_usize()..], (offsets[row + 1] - offsets[row]).as_usize())
}

/// As [`by_offsets`]. A short string is in its view, after its length.
fn by_views<'a, T: ByteViewType>(array: &'a GenericByteViewArray<T>) -> impl Fn(usize) -> (&'a [u8], usize) {
    let (views, bytes) = (&array.views()[..], array.views().inner().as_slice());
    move |row| match views[row] as u32 as usize {
        len @ ..=12 => (&bytes[row * size_of::<u128>() + size_of::<u32>()..], len),
        len => (array.value(row).as_ref(), len),
    }
}

fn encode_bytes<'a>(array: &ArrayRef, string: impl Fn(usize) -> (&'a [u8], usize)) -> (Codes, ArrayRef) {
    let (mut strings, mut first_rows) = (Interner::new(), Vec::new());
    let mut codes = vec![u32::MAX; array.len()];
    let mut encode = |rows: Range<usize>| {
        for (row, code) in rows.clone().zip(&mut codes[rows]) {
            let (bytes, len) = string(row);
            *code = strings.intern(bytes, len);
            if *code as usize == first_rows.len() {
                first_rows.push(row as u64);
            }
        }
    };
    match array.nulls() {
        Some(nulls) => nulls.valid_slices().for_each(|(start, end)| encode(start..end)),
        None => encode(0..array.len()),
    }
    Encoder::<()> { codes_by_key: HashMap::new(), first_rows, codes }.finish(array)
}

fn encode_wide<T: Copy + Eq + Hash>(array: &ArrayRef, values: &[T]) -> (Codes, ArrayRef) {
    let mut encoder = Encoder::new(array.len());
    values.iter().enumerate().for_each(|(row, &value)| encoder.push(array.is_valid(row).then_some(value)));
    encoder.finish(array)
}

struct Encoder<K> {
    codes_by_key: HashMap<K, u32>,
    first_rows: Vec<u64>,
    /// `u32::MAX` for a missing row, since the number of levels is not yet known.
    codes: Vec<u32>,
}

impl<K: Eq + Hash> Encoder<K> {
    fn new(rows: usize) -> Self {
        Self { codes_by_key: HashMap::new(), first_rows: Vec::new(), codes: Vec::with_capacity(rows) }
    }

    #[inline]
    fn push(&mut self, key: Option<K>) {
        let code = key.map_or(u32::MAX, |key| {
            *self.codes_by_key.entry(key).or_insert_with(|| {
                self.first_rows.push(self.codes.len() as u64);
                self.first_rows.len() as u32 - 1
            })
        });
        self.codes.push(code);
    }

    fn codes(&self) -> Codes {
        let missing = self.first_rows.len();
        Codes::collect(self.codes.iter().map(|&code| code.min(missing as u32) as usize), missing)
    }

    fn finish(self, array: &ArrayRef) -> (Codes, ArrayRef) {
        let codes = self.codes();
        (codes, take(array, &UInt64Array::from(self.first_rows), None).expect("a subset of an array fits"))
    }
}
