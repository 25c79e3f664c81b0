//! Class-by-value tables of Arrow dictionary arrays.
//!
//! A dictionary's keys are codes already. They are borrowed if they are as narrow as its values allow and no row
//! is null. Otherwise one pass narrows them, and gives null rows the code after the last value's.

use std::borrow::Cow;

use arrow::array::{AnyDictionaryArray, Array, AsArray, DictionaryArray, downcast_dictionary_array};
use arrow::datatypes::{ArrowDictionaryKeyType, ArrowNativeType, DataType};
use rayon::prelude::*;

use super::{ClassCounter, ClassTable, LengthMismatch};
use crate::{Code, CodeSlice, Kernel};

/// The most values in a dictionary, which leaves a 32-bit code for null rows.
const MAX_VALUES: usize = u32::MAX as usize - 1;

/// Why arrays can't be counted. `feature` is the position of the one at fault, or `None` for the class column.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message explains its fields")]
pub enum DictionaryError {
    #[error("{} is of type {}; cast it to a dictionary", named(*feature), data_type.to_string().escape_debug())]
    NotDictionary { feature: Option<usize>, data_type: DataType },
    #[error("{} has {values} values in its dictionary; drop some, to leave at most {MAX_VALUES}", named(*feature))]
    TooManyValues { feature: Option<usize>, values: usize },
    #[error(transparent)]
    Length(#[from] LengthMismatch),
}

fn named(feature: Option<usize>) -> String {
    feature.map_or("the class column".to_owned(), |position| format!("feature {position}"))
}

/// Counts every feature against the class, in parallel, as a tree counts a node: the rows are grouped by class,
/// and each class's codes make one histogram.
///
/// Every array is a dictionary array, with keys of any type. In a table, a level or a class is a position in
/// the array's dictionary, and one more level, the last, holds the rows whose key or value is null. A row
/// whose class is null is left out. Values are not compared, so tables [merge](ClassTable::merge) only if
/// their batches have the same dictionaries.
///
/// ```
/// use arrow::array::DictionaryArray;
/// use arrow::datatypes::{Int8Type, UInt32Type};
/// use arrowwood_count::{Kernel, dictionary_tables};
///
/// let sky = DictionaryArray::<Int8Type>::from_iter([Some("sun"), Some("rain"), None, Some("sun")]);
/// let play = DictionaryArray::<UInt32Type>::from_iter(["yes", "no", "no", "yes"]);
///
/// let tables = dictionary_tables(Kernel::detect(), &[sky], &play)?;
/// assert!(tables[0].cells().eq([(0, 0, 2), (1, 1, 1), (2, 1, 1)]));
/// # Ok::<(), arrowwood_count::DictionaryError>(())
/// ```
pub fn dictionary_tables(
    kernel: Kernel,
    features: &[impl Array],
    classes: &dyn Array,
) -> Result<Vec<ClassTable>, DictionaryError> {
    let classes = as_dictionary(classes, None)?;
    let checked = |(feature, array): (usize, &dyn Array)| match (array.len(), classes.len()) {
        (rows, expected) if rows != expected => Err(LengthMismatch { feature, rows, expected }.into()),
        _ => as_dictionary(array, Some(feature)).map(drop),
    };
    features.iter().map(|array| array as &dyn Array).enumerate().try_for_each(checked)?;

    let labels = Keys::of(classes);
    let counter = ClassCounter::grouping(kernel, labels.codes(), classes.values().len(), has_nulls(classes));
    let features = features.par_iter().filter_map(|array| (array as &dyn Array).as_any_dictionary_opt());
    Ok(features.map(|array| counter.count(Keys::of(array).codes(), array.values().len() + 1)).collect())
}

fn as_dictionary(
    array: &dyn Array,
    feature: Option<usize>,
) -> Result<&dyn AnyDictionaryArray, DictionaryError> {
    let Some(dictionary) = array.as_any_dictionary_opt() else {
        return Err(DictionaryError::NotDictionary { feature, data_type: array.data_type().clone() });
    };
    match dictionary.values().len() {
        values if values > MAX_VALUES => Err(DictionaryError::TooManyValues { feature, values }),
        _ => Ok(dictionary),
    }
}

/// Whether any key or any value is null.
fn has_nulls(array: &dyn AnyDictionaryArray) -> bool {
    array.keys().null_count() > 0 || array.values().logical_null_count() > 0
}

/// A dictionary array's rows as codes of the narrowest width, since bytes are what vectors count fastest.
enum Keys<'a> {
    U8(Cow<'a, [u8]>),
    U16(Cow<'a, [u16]>),
    U32(Cow<'a, [u32]>),
}

impl<'a> Keys<'a> {
    fn of(array: &'a dyn AnyDictionaryArray) -> Self {
        let slots = array.values().len() + usize::from(has_nulls(array));
        downcast_dictionary_array! {
            array => match slots {
                ..=0x100 => Self::U8(narrowed(array)),
                0x101..=0x1_0000 => Self::U16(narrowed(array)),
                _ => Self::U32(narrowed(array)),
            },
            other => unreachable!("Arrow has no dictionary array of type {other}"),
        }
    }

    fn codes(&self) -> CodeSlice<'_> {
        match self {
            Self::U8(codes) => CodeSlice::U8(codes),
            Self::U16(codes) => CodeSlice::U16(codes),
            Self::U32(codes) => CodeSlice::U32(codes),
        }
    }
}

/// Each row's key, or the number of values if the row is null. `C` must be wide enough for those.
fn narrowed<K: ArrowDictionaryKeyType, C: Code + ArrowNativeType>(
    array: &DictionaryArray<K>,
) -> Cow<'_, [C]> {
    let keys = array.keys().values();
    let nulls = has_nulls(array).then(|| array.logical_nulls()).flatten();
    if nulls.is_none() && size_of::<K::Native>() == size_of::<C>() {
        // A key that is not null is never negative, so its bits are those of the unsigned code.
        return Cow::Borrowed(keys.inner().typed_data());
    }
    let mut codes: Vec<_> = keys.iter().map(|key| C::usize_as(key.as_usize())).collect();
    if let Some(nulls) = nulls {
        let missing = C::usize_as(array.values().len());
        (!nulls.inner()).set_indices().for_each(|row| codes[row] = missing);
    }
    Cow::Owned(codes)
}
