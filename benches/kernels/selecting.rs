//! Finding the rows whose code is in a set.

use std::hint::black_box;

use arrowwood_count::{Code, CodeSet, Mask};
use criterion::Criterion;

use crate::workload::{CELLS, codes, compare};

pub fn bench(criterion: &mut Criterion) {
    select::<u8>(criterion, 256);
    select::<u16>(criterion, 10_000);
    positions(criterion, 2);
    positions(criterion, 128);
}

fn select<C: Code + TryFrom<usize>>(criterion: &mut Criterion, slots: usize) {
    let column = codes::<C>(CELLS, slots, 0.0);
    let set = CodeSet::of(slots, (0..slots as u32).step_by(2));
    let (mut mask, mut flags) = (Mask::default(), vec![false; CELLS]);
    compare(criterion, "select", &format!("{slots} slots"), CELLS, |kernel| match kernel {
        Some(kernel) => kernel.select(&column, &set, black_box(&mut mask)),
        None => {
            for (flag, &code) in black_box(&mut flags).iter_mut().zip(&column) {
                *flag = set.contains(code.into());
            }
        }
    });
}

fn positions(criterion: &mut Criterion, members: u32) {
    let column = codes::<u8>(CELLS, 256, 0.0);
    let set = CodeSet::of(256, 0..members);
    let mut found = Vec::new();
    compare(criterion, "positions", &format!("{members} of 256 codes"), CELLS, |kernel| {
        black_box(&mut found).clear();
        match kernel {
            Some(kernel) => kernel.positions(&column, &set, &mut found),
            None => found.extend((0..CELLS as u32).filter(|&row| set.contains(column[row as usize].into()))),
        }
    });
}
