use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, DictionaryArray, Int32Array, NullArray, PrimitiveArray};
use arrow::datatypes::*;
use arrowwood_count::{DictionaryError, Kernel, dictionary_tables};
use fastrand::Rng;

/// A dictionary array, and what it was made from.
struct Drawn {
    array: ArrayRef,
    values: usize,
    /// Each row's key, unless that or its value is null.
    rows: Vec<Option<u32>>,
}

type Draw = fn(&mut Rng, usize, usize, [bool; 2]) -> Drawn;

const KEY_TYPES: [Draw; 8] = [
    draw::<Int8Type>,
    draw::<Int16Type>,
    draw::<Int32Type>,
    draw::<Int64Type>,
    draw::<UInt8Type>,
    draw::<UInt16Type>,
    draw::<UInt32Type>,
    draw::<UInt64Type>,
];

/// Half of the arrays are slices, and null keys hide any bits at all.
fn draw<K: ArrowDictionaryKeyType>(
    rng: &mut Rng,
    len: usize,
    values: usize,
    [null_keys, null_values]: [bool; 2],
) -> Drawn {
    let offset = if rng.bool() { rng.usize(1..70) } else { 0 };
    let entries: Vec<_> = (0..values).map(|_| (!null_values || rng.u8(..4) > 0).then_some(7)).collect();
    let reach = (0..values).take_while(|&key| K::Native::from_usize(key).is_some()).count();
    let mut key = || (reach > 0 && (!null_keys || rng.u8(..5) > 0)).then(|| rng.usize(..reach));
    let keys: Vec<_> = (0..len + 2 * offset).map(|_| key()).collect();
    let bits = keys.iter().map(|key| K::Native::usize_as(key.unwrap_or_else(|| rng.usize(..))));
    let nulls = keys.contains(&None).then(|| keys.iter().map(Option::is_some).collect());
    let array = DictionaryArray::new(
        PrimitiveArray::<K>::new(bits.collect(), nulls),
        Arc::new(Int32Array::from(entries.clone())),
    );
    let rows = keys[offset..][..len].iter().map(|key| key.and_then(|key| entries[key].and(Some(key as u32))));
    Drawn { array: Arc::new(array.slice(offset, len)), values, rows: rows.collect() }
}

fn check(features: &[Drawn], classes: &Drawn) {
    let arrays: Vec<_> = features.iter().map(|feature| feature.array.clone()).collect();
    let plain_loop = |feature: &Drawn| {
        let mut counts = BTreeMap::new();
        for (level, class) in feature.rows.iter().zip(&classes.rows) {
            if let Some(class) = *class {
                *counts.entry((level.unwrap_or(feature.values as u32), class)).or_insert(0) += 1;
            }
        }
        counts.into_iter().map(|((level, class), count)| (level, class, count)).collect::<Vec<_>>()
    };
    let expected: Vec<_> = features.iter().map(plain_loop).collect();
    for kernel in Kernel::available() {
        let tables = dictionary_tables(kernel, &arrays, &classes.array).unwrap();
        assert_eq!(tables.len(), features.len());
        for ((table, feature), expected) in tables.iter().zip(features).zip(&expected) {
            let types = [feature, classes].map(|drawn| (drawn.array.data_type(), drawn.values));
            assert_eq!((table.levels(), table.classes()), (feature.values + 1, classes.values));
            assert!(table.cells().eq(expected.iter().copied()), "{kernel:?}, {types:?}");
        }
    }
}

#[test]
fn every_key_type_matches_a_plain_loop() {
    let rng = &mut Rng::with_seed(11);
    let null_kinds = [[false, false], [true, false], [false, true], [true, true]];
    for (draw_classes, classes) in KEY_TYPES.into_iter().zip([2, 3, 1, 0, 256, 5, 300, 2]) {
        for (len, class_nulls) in
            [0, 9, 3000].into_iter().flat_map(|len| null_kinds.map(|nulls| (len, nulls)))
        {
            let mut features = Vec::new();
            for draw_feature in KEY_TYPES {
                for values in [0, 1, 5, 128, 255, 256, 257] {
                    let nulls = [rng.bool(), rng.bool()];
                    features.push(draw_feature(rng, len, values, nulls));
                }
            }
            check(&features, &draw_classes(rng, len, classes, class_nulls));
        }
    }
}

#[test]
fn long_columns_and_large_dictionaries_match_a_plain_loop() {
    let (rng, len) = (&mut Rng::with_seed(12), 300_000);
    let features = [
        draw::<UInt8Type>(rng, len, 256, [false; 2]),
        draw::<UInt16Type>(rng, len, 65_536, [false; 2]),
        draw::<UInt16Type>(rng, len, 65_536, [true; 2]),
        draw::<Int32Type>(rng, len, 70_000, [false; 2]),
        draw::<Int64Type>(rng, len, 3, [true; 2]),
    ];
    check(&features, &draw::<Int32Type>(rng, len, 2, [true, false]));
    check(&features[4..], &draw::<UInt32Type>(rng, len, 40_000, [false, true]));
}

#[test]
fn unsuitable_arrays_are_named() {
    let dictionary = |rows, values: ArrayRef| -> ArrayRef {
        Arc::new(DictionaryArray::new(Int32Array::from(vec![0; rows]), values))
    };
    let plain: ArrayRef = Arc::new(Int32Array::from(vec![1, 2]));
    let (good, short) = (dictionary(2, plain.clone()), dictionary(1, plain.clone()));
    let count = |features: &[&ArrayRef], classes| dictionary_tables(Kernel::detect(), features, classes);
    let says = |features, classes| count(features, classes).unwrap_err().to_string();
    let (uneven, mixed) = ([&good, &short], [&good, &plain]);
    assert_eq!(says(&uneven, &good), "feature 1 has 1 rows, but the class column has 2");
    assert_eq!(says(&mixed, &good), "feature 1 is of type Int32; cast it to a dictionary");
    assert_eq!(says(&[], &plain), "the class column is of type Int32; cast it to a dictionary");
    let huge = dictionary(2, Arc::new(NullArray::new(u32::MAX as usize)));
    assert!(matches!(count(&[&huge], &good), Err(DictionaryError::TooManyValues { feature: Some(0), .. })));

    // The values of this type are null without a validity bitmap.
    let nothing = dictionary(2, Arc::new(NullArray::new(1)));
    assert!(count(&[&nothing], &good).unwrap()[0].cells().eq([(1, 0, 2)]));
    assert_eq!(count(&[], &good), Ok(Vec::new()));
}
