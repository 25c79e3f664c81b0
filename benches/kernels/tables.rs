//! Class-by-value tables on every core, for columns shaped like the `categorical` and `wide` tables.

use std::hint::black_box;
use std::sync::Arc;

use arrowwood::arrow::array::{DictionaryArray, UInt8Array};
use arrowwood::arrow::datatypes::UInt8Type;
use arrowwood_count::{CodeSlice, class_tables, dictionary_tables};
use criterion::Criterion;
use rayon::prelude::*;

use crate::workload::{codes, compare};

const CATEGORICAL: [usize; 16] = [2, 3, 4, 5, 8, 12, 16, 24, 32, 50, 64, 100, 128, 200, 7, 10];
const WIDE: [usize; 4] = [2, 3, 4, 16];

/// The middle of the skews that `make_table.py` draws.
const SKEW: f64 = 0.65;

pub fn bench(criterion: &mut Criterion) {
    tables(criterion, "categorical", 10_000_000, &CATEGORICAL, 32, &[2, 4, 5, 32, 33]);
    tables(criterion, "wide", 100_000, &WIDE, 2000, &[2]);
}

fn tables(
    criterion: &mut Criterion,
    name: &str,
    rows: usize,
    levels: &[usize],
    width: usize,
    classes: &[usize],
) {
    let kinds: Vec<_> = levels.par_iter().map(|&levels| (codes::<u8>(rows, levels, SKEW), levels)).collect();
    let columns: Vec<_> =
        kinds.iter().cycle().take(width).map(|(codes, levels)| dictionary(codes.clone(), *levels)).collect();
    let features: Vec<_> =
        columns.iter().map(|column| (CodeSlice::U8(column.keys().values()), column.values().len())).collect();
    for &classes in classes {
        let mut labels = codes::<u8>(rows, classes, SKEW);
        // Otherwise they would repeat the feature with as many levels.
        labels.reverse();
        let (target, case) = (dictionary(labels.clone(), classes), format!("{name}, {classes} classes"));
        let plain_loop = || {
            columns.par_iter().for_each(|column| {
                let mut counts = vec![0u32; column.values().len() * classes];
                for (&code, &label) in column.keys().values().iter().zip(&labels) {
                    counts[usize::from(code) * classes + usize::from(label)] += 1;
                }
                black_box(counts);
            });
        };
        compare(criterion, "class_tables", &case, rows * width, |kernel| match kernel {
            Some(kernel) => {
                drop(black_box(class_tables(kernel, &features, (CodeSlice::U8(&labels), classes))))
            }
            None => plain_loop(),
        });
        compare(criterion, "dictionary_tables", &case, rows * width, |kernel| match kernel {
            Some(kernel) => drop(black_box(dictionary_tables(kernel, &columns, &target))),
            None => plain_loop(),
        });
    }
}

fn dictionary(codes: Vec<u8>, levels: usize) -> DictionaryArray<UInt8Type> {
    DictionaryArray::new(codes.into(), Arc::new(UInt8Array::from_iter_values(0..levels as u8)))
}
