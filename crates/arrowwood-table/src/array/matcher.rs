//! Matching one table's levels with another's, by value.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray};
use arrow::datatypes::DataType;
use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use crate::{ColumnSlice, Value, has_order_keys, value_type};

const MISSING: u64 = LevelMatcher::MISSING;
const UNSEEN: u64 = LevelMatcher::UNSEEN;

/// Finds values among some levels, once for each dictionary rather than for each row.
pub struct LevelMatcher {
    count: u32,
    index: Index,
    cache: DictionaryCache,
}

enum Index {
    /// Text and binary data.
    Bytes { levels: BinaryArray, positions: HashTable<u32>, hasher: DefaultHashBuilder },
    /// Order keys, if both sides have one type.
    Keys(HashMap<u64, u32>),
    /// Anything else, in value order.
    Values(Vec<(Value, u32)>),
}

impl LevelMatcher {
    /// The key of a missing value, above all others.
    pub const MISSING: u64 = u64::MAX;
    /// The key of a value that is not among the levels.
    pub const UNSEEN: u64 = u64::MAX - 1;

    /// Prepares to find values of the type `found` among `levels`, which are distinct and all known.
    pub fn new(levels: &ArrayRef, found: &DataType) -> Self {
        let index = if let Some(levels) = bytes_of(levels) {
            let hasher = DefaultHashBuilder::default();
            let hash = |&position: &u32| hasher.hash_one(levels.value(position as usize));
            let mut positions = HashTable::with_capacity(levels.len());
            for position in 0..levels.len() as u32 {
                positions.insert_unique(hash(&position), position, hash);
            }
            Index::Bytes { levels, positions, hasher }
        } else if levels.data_type() == value_type(found) && has_order_keys(found) {
            let mut keys = Vec::new();
            ColumnSlice::Plain(Arc::clone(levels)).order_keys(&mut keys);
            Index::Keys(keys.into_iter().zip(0..).collect())
        } else {
            let mut values: Vec<_> =
                (0..levels.len()).filter_map(|at| Value::at(levels, at)).zip(0..).collect();
            values.sort_by(|a, b| order(&a.0, &b.0));
            Index::Values(values)
        };
        Self { count: levels.len() as u32, index, cache: DictionaryCache::default() }
    }

    /// Each row's position in the levels: the number of levels if it is not there, `None` if it is missing.
    pub fn positions(&self, slice: &ColumnSlice) -> Vec<Option<u32>> {
        let (codes, values) = slice.clone().into_coded();
        let keys = self.keys(&values);
        let position = |key: u64| (key != MISSING).then(|| key.min(self.count.into()) as u32);
        (0..codes.len()).map(|row| position(keys[codes.get(row) as usize])).collect()
    }

    /// The key for each code of a dictionary: a position, [`Self::UNSEEN`] or [`Self::MISSING`].
    pub fn keys(&self, dictionary: &ArrayRef) -> Arc<[u64]> {
        self.cache.keys(dictionary, || self.find_all(dictionary))
    }

    fn find_all(&self, dictionary: &ArrayRef) -> Vec<u64> {
        let key = |position: Option<&u32>| position.map_or(UNSEEN, |&position| position.into());
        match &self.index {
            Index::Bytes { levels, positions, hasher } => {
                let Some(entries) = bytes_of(dictionary) else { return vec![MISSING; dictionary.len()] };
                let find = |entry: &[u8]| {
                    key(positions.find(hasher.hash_one(entry), |&at| levels.value(at as usize) == entry))
                };
                entries.iter().map(|entry| entry.map_or(MISSING, find)).collect()
            }
            Index::Keys(positions) => {
                let mut keys = Vec::new();
                let nulls = ColumnSlice::Plain(Arc::clone(dictionary)).order_keys(&mut keys);
                let is_known = |entry| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(entry));
                let find = |(entry, value)| if is_known(entry) { key(positions.get(value)) } else { MISSING };
                keys.iter().enumerate().map(find).collect()
            }
            Index::Values(levels) => {
                let find = |value: Value| {
                    key(levels.binary_search_by(|level| order(&level.0, &value)).ok().map(|at| &levels[at].1))
                };
                (0..dictionary.len())
                    .map(|entry| Value::at(dictionary, entry).map_or(MISSING, find))
                    .collect()
            }
        }
    }
}

fn bytes_of(array: &ArrayRef) -> Option<BinaryArray> {
    let text = array.as_string_opt::<i32>().cloned().map(BinaryArray::from);
    text.or_else(|| array.as_binary_opt().cloned())
}

fn order(a: &Value, b: &Value) -> Ordering {
    a.compare(b).unwrap_or(Ordering::Less)
}

/// Remembers what was computed for the entries of the latest dictionaries, which neighbouring blocks mostly
/// share.
#[derive(Default)]
pub struct DictionaryCache(Mutex<VecDeque<Arc<Entry>>>);

struct Entry {
    dictionary: ArrayRef,
    keys: OnceLock<Arc<[u64]>>,
}

impl DictionaryCache {
    /// What `find` gives for the dictionary's entries, and then [`LevelMatcher::MISSING`] for the code of
    /// missing rows.
    pub fn keys(&self, dictionary: &ArrayRef, find: impl FnOnce() -> Vec<u64>) -> Arc<[u64]> {
        let entry = self.entry(dictionary);
        Arc::clone(entry.keys.get_or_init(|| find().into_iter().chain([MISSING]).collect()))
    }

    fn entry(&self, dictionary: &ArrayRef) -> Arc<Entry> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(entry) = entries.iter().find(|entry| Arc::ptr_eq(&entry.dictionary, dictionary)) {
            return Arc::clone(entry);
        }
        let entry = Arc::new(Entry { dictionary: Arc::clone(dictionary), keys: OnceLock::new() });
        entries.truncate(rayon::current_num_threads());
        entries.push_front(Arc::clone(&entry));
        entry
    }
}
