//! Partitioning and grouping.

use std::hint::black_box;

use arrowwood_count::{CodeSet, Element, Grouping, Kernel, Mask, Scratch};
use criterion::Criterion;

use crate::workload::{CELLS, MEMORY_CELLS, codes, compare};

pub fn bench(criterion: &mut Criterion) {
    for rows in [8, 64, 65, 300, CELLS, MEMORY_CELLS] {
        partition::<u8>(criterion, rows);
    }
    partition::<u16>(criterion, CELLS);
    partition::<u32>(criterion, CELLS);
    partition::<u64>(criterion, CELLS);
    for groups in [2, 4, 8, 32, 256, 1024, 2048] {
        grouping::<u8>(criterion, groups);
        grouping::<u32>(criterion, groups);
    }
}

/// Partitions many columns of `rows` rows by one mask, as a tree's node does.
fn partition<T: Element>(criterion: &mut Criterion, rows: usize) {
    let sides = codes::<u8>(rows.min(CELLS), 2, 1.0).repeat(rows.div_ceil(CELLS));
    let mut mask = Mask::default();
    Kernel::SCALAR.select(&sides, &CodeSet::of(2, [0]), &mut mask);
    // A node's rows lie within longer columns.
    let (columns, stride) = ((CELLS / rows).clamp(1, 2000), rows + 64);
    let mut cells = vec![T::default(); columns * stride];
    let (mut scratch, mut spare) = (Scratch::default(), vec![T::default(); rows]);
    let case = format!("{rows} rows of {}", std::any::type_name::<T>());
    compare(criterion, "partition", &case, columns * rows, |kernel| {
        for column in black_box(&mut cells).chunks_mut(stride).map(|column| &mut column[..rows]) {
            match kernel {
                Some(kernel) => kernel.partition(column, &mask, &mut scratch),
                None => counting_sort(column, &sides, &mut [0, mask.count()], &mut spare),
            }
        }
    });
}

fn grouping<T: Element>(criterion: &mut Criterion, groups: usize) {
    const ROWS: usize = 1 << 21;
    let keys = codes::<u16>(ROWS, groups, 0.5);
    let grouping = Grouping::new(&keys, groups);
    let advance = |end: &mut usize, &size: &u32| Some(std::mem::replace(end, *end + size as usize));
    let starts: Vec<usize> = grouping.sizes().iter().scan(0, advance).collect();
    let mut column = vec![T::default(); ROWS];
    let (mut scratch, mut spare) = (Scratch::default(), column.clone());
    let case = format!("{groups} groups of {}", std::any::type_name::<T>());
    compare(criterion, "grouping", &case, ROWS, |kernel| match kernel {
        Some(kernel) => grouping.apply(kernel, black_box(&mut column), &mut scratch),
        None => counting_sort(black_box(&mut column), &keys, &mut starts.clone(), &mut spare),
    });
}

fn counting_sort<T: Copy, K: Copy + Into<usize>>(
    values: &mut [T],
    keys: &[K],
    next: &mut [usize],
    spare: &mut [T],
) {
    for (&value, &key) in values.iter().zip(keys) {
        spare[next[key.into()]] = value;
        next[key.into()] += 1;
    }
    values.copy_from_slice(spare);
}
