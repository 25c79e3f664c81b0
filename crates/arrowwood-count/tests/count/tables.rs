use std::collections::BTreeMap;

use arrowwood_count::{ClassTable, CodeSlice, Kernel, class_tables};
use fastrand::Rng;

use crate::random::{self, TestCode, index};

fn table_of<C: TestCode, L: TestCode>(
    kernel: Kernel,
    feature: (&[C], usize),
    class: (&[L], usize),
) -> ClassTable {
    let features = [(CodeSlice::new(feature.0), feature.1)];
    class_tables(kernel, &features, (CodeSlice::new(class.0), class.1)).unwrap().remove(0)
}

fn check_table<C: TestCode, L: TestCode>(rng: &mut Rng, len: usize, levels: usize, classes: usize) {
    let (codes, labels) = (random::codes::<C>(rng, len, levels), random::codes::<L>(rng, len, classes));
    let mut expected = BTreeMap::new();
    for (&code, &label) in codes.iter().zip(&labels) {
        if index(code) < levels && index(label) < classes {
            *expected.entry((code.into(), label.into())).or_insert(0) += 1;
        }
    }
    for kernel in Kernel::available() {
        let table = table_of(kernel, (&codes, levels), (&labels, classes));
        let cells = expected.iter().map(|(&(level, class), &count)| (level, class, count));
        assert!(table.cells().eq(cells), "{kernel:?}, {len} rows, {levels} x {classes}");
        assert!(table.cells().all(|(level, class, count)| table.count(level, class) == count));
        assert_eq!((table.count(levels as u32, 0), table.count(0, classes as u32)), (0, 0));

        let cut = rng.usize(..=len);
        let mut merged = table_of(kernel, (&codes[..cut], levels), (&labels[..cut], classes));
        merged.merge(&table_of(kernel, (&codes[cut..], levels), (&labels[cut..], classes)));
        assert!(merged == table, "{kernel:?}, {len} rows cut at {cut}, {levels} x {classes}");
    }
}

#[test]
fn tables_match_a_map_and_merge() {
    let rng = &mut Rng::with_seed(7);
    for len in [0, 1, 10, 100, 1000, 70_000] {
        for classes in [0, 1, 2, 3, 4, 5, 20] {
            for levels in [0, 1, 2, 16, 31, 32, 100, 256, 300] {
                check_table::<u8, u8>(rng, len, levels, classes);
            }
            check_table::<u16, u8>(rng, len, 1000, classes);
            check_table::<u8, u32>(rng, len, 10, classes);
        }
        check_table::<u32, u16>(rng, len, 1_000_000, 1000);
        check_table::<u32, u8>(rng, len, 0, usize::MAX);
        check_table::<u32, u32>(rng, len, u32::MAX as usize, u32::MAX as usize);
    }
}

#[test]
fn the_tasks_of_a_long_feature_add_up() {
    let rng = &mut Rng::with_seed(8);
    check_table::<u8, u8>(rng, 2_200_000, 5, 2);
}

#[test]
fn merging_grows_a_table() {
    let mut table = table_of::<u8, u8>(Kernel::SCALAR, (&[0, 1, 1], 2), (&[0, 0, 0], 1));
    table.merge(&table_of::<u8, u8>(Kernel::SCALAR, (&[1, 2], 3), (&[0, 1], 2)));
    assert_eq!((table.levels(), table.classes()), (3, 2));
    assert!(table.cells().eq([(0, 0, 1), (1, 0, 3), (2, 1, 1)]));
}

#[test]
fn a_feature_of_another_length_is_named() {
    let features = [(CodeSlice::U8(&[0, 1]), 2), (CodeSlice::U16(&[0]), 2)];
    let error = class_tables(Kernel::detect(), &features, (CodeSlice::U8(&[0, 1]), 2)).unwrap_err();
    assert_eq!(error.to_string(), "feature 1 has 1 rows, but the class column has 2");
}
