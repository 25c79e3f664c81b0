//! Histograms and sums.

use std::hint::black_box;

use criterion::Criterion;

use crate::workload::{CELLS, MEMORY_CELLS, codes, compare};

pub fn bench(criterion: &mut Criterion) {
    for slots in [2, 8, 16, 32, 48, 63, 64, 65, 128, 200] {
        histogram(criterion, CELLS, slots, 1.0);
    }
    for rows in [256, 512, 1024, 2048, CELLS] {
        histogram(criterion, rows, 100, 1.0);
        histogram(criterion, rows, 256, 0.0);
    }
    for slots in [8, 32, 256] {
        histogram(criterion, MEMORY_CELLS, slots, 0.0);
    }
    for rows in [2, 7, 8, 16, 32, 100, 300] {
        for slots in [3, 16, 50] {
            histogram(criterion, rows, slots, 1.0);
        }
    }
    for (slots, skew) in [(2, 1.0), (20, 1.0), (256, 0.0)] {
        for rows in [512, 1024, CELLS] {
            sum(criterion, rows, slots, skew);
        }
        sum_channels(criterion, slots, skew);
    }
}

/// Counts many columns of `rows` rows, each into a table of its own, as a tree's node does.
fn histogram(criterion: &mut Criterion, rows: usize, slots: usize, skew: f64) {
    let cells = codes::<u8>(CELLS.min(2000 * rows), slots, skew).repeat(rows.div_ceil(CELLS));
    let mut tables = vec![0u32; cells.len().div_ceil(rows) * slots];
    compare(criterion, "histogram", &format!("{rows} rows, {slots} slots"), cells.len(), |kernel| {
        for (column, counts) in cells.chunks(rows).zip(black_box(&mut tables).chunks_mut(slots)) {
            match kernel {
                Some(kernel) => kernel.histogram(column, counts),
                None => column.iter().for_each(|&code| counts[usize::from(code)] += 1),
            }
        }
    });
}

fn sum(criterion: &mut Criterion, rows: usize, slots: usize, skew: f64) {
    let cells = codes::<u8>(CELLS, slots, skew);
    let (amounts, mut sums) = (vec![1; rows], vec![0; slots]);
    compare(criterion, "sum", &format!("{rows} rows, {slots} slots"), CELLS, |kernel| {
        for column in cells.chunks(rows) {
            let sums = black_box(&mut sums[..]);
            match kernel {
                Some(kernel) => kernel.sum(column, &amounts, sums),
                None => {
                    column.iter().zip(&amounts).for_each(|(&code, amount)| sums[usize::from(code)] += amount)
                }
            }
        }
    });
}

fn sum_channels(criterion: &mut Criterion, slots: usize, skew: f64) {
    const ROWS: usize = 2048;
    const COLUMNS: usize = 20;
    let cells = codes::<u8>(ROWS * COLUMNS, slots, skew);
    let (amounts, mut words) = (vec![[1; 4]; ROWS], vec![0i64; 4 * (COLUMNS * slots + 1)]);
    let aligned = words.as_ptr().align_offset(size_of::<[i64; 4]>());
    let (tables, _) = words[aligned..].as_chunks_mut();
    let mut columns: Vec<_> = cells.chunks(ROWS).zip(tables.chunks_mut(slots)).collect();
    compare(criterion, "sum_channels", &format!("{slots} slots"), cells.len(), |kernel| match kernel {
        Some(kernel) => kernel.sum_channels(&mut columns, &amounts),
        None => {
            for (column, sums) in black_box(&mut columns) {
                for (&code, amount) in column.iter().zip(&amounts) {
                    sums[usize::from(code)].iter_mut().zip(amount).for_each(|(sum, part)| *sum += part);
                }
            }
        }
    });
}
