//! Class-by-value tables on every core, for columns shaped like the `categorical` and `wide` tables.

use std::hint::black_box;

use arrowwood_count::{CodeSlice, class_tables};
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
    let columns: Vec<_> = kinds.iter().cycle().take(width).cloned().collect();
    let features: Vec<_> = columns.iter().map(|(codes, levels)| (CodeSlice::U8(codes), *levels)).collect();
    for &classes in classes {
        let mut labels = codes::<u8>(rows, classes, SKEW);
        // Otherwise they would repeat the feature with as many levels.
        labels.reverse();
        compare(criterion, "class_tables", &format!("{name}, {classes} classes"), rows * width, |kernel| {
            match kernel {
                Some(kernel) => {
                    drop(black_box(class_tables(kernel, &features, (CodeSlice::U8(&labels), classes))))
                }
                None => columns.par_iter().for_each(|(codes, levels)| {
                    let mut counts = vec![0u32; levels * classes];
                    for (&code, &label) in codes.iter().zip(&labels) {
                        counts[usize::from(code) * classes + usize::from(label)] += 1;
                    }
                    black_box(counts);
                }),
            }
        });
    }
}
