//! Sources that are read more than once, or in shares.

use std::fs;
use std::sync::Arc;

use arrow::array::{Int32Array, RecordBatch};
use arrowwood_io::{Condition, ReadOptions, Source};
use arrowwood_table::Progress;
use fastrand::Rng;
use parquet::file::properties::WriterProperties;

use crate::files::{batch, ipc, parquet, read_all, stream};
use crate::oracle::{check, rows_of, scan};
use crate::sources::every_type;

fn numbers(rows: std::ops::Range<i32>) -> RecordBatch {
    batch(Arc::new(Int32Array::from_iter_values(rows)))
}

#[test]
fn a_settled_stream_reads_again_and_again_from_memory_or_from_its_spool() {
    for (memory, distinct) in [(usize::MAX, 40), (1_000_000, 40), (1_000_000, 3000), (20_000, 5)] {
        let whole = every_type(&mut Rng::with_seed(1), 3000, distinct);
        let names: Vec<_> = whole.schema().fields().iter().map(|field| field.name().clone()).collect();
        let rows: Vec<_> = whole.columns().iter().map(|array| rows_of(array)).collect();
        let source =
            stream(vec![whole.slice(0, 1), whole.slice(1, 0), whole.slice(1, 2999)]).with_memory(memory);
        assert!(source.most_rows().is_none() && source.try_clone().is_none());

        let source = source.cache(&names, &Progress::default()).unwrap();
        assert_eq!(source.most_rows(), Some(3000));
        assert!(scan(source.try_clone().unwrap(), &names).unwrap() == rows);
        assert!(scan(source.try_clone().unwrap(), &names[4..5]).unwrap() == rows[4..5]);
        read_all(source).unwrap().columns.iter().zip(&rows).for_each(|(column, rows)| check(column, rows));
    }
}

#[test]
fn settling_keeps_what_conditions_need_and_nothing_else() {
    let x = numbers(0..10).column(0).clone();
    let mut source =
        stream(vec![RecordBatch::try_from_iter(["a", "b", "c"].map(|name| (name, x.clone()))).unwrap()]);
    source.filter(Condition::parse("a < 4").unwrap()).unwrap();
    source.derive(Condition::parse("b > 1").unwrap()).unwrap();
    let names = ["b > 1".to_owned()];
    let source = source.cache(&names, &Progress::default()).unwrap();
    assert_eq!(source.most_rows(), Some(10));
    assert_eq!(scan(source.try_clone().unwrap(), &names).unwrap()[0].len(), 4);
    assert!(scan(source, &["c".to_owned()]).unwrap_err().to_string().contains("was not kept"));
}

#[test]
fn shares_are_consecutive_and_about_equal() {
    let folder = tempfile::tempdir().unwrap();
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(10)).build();
    fs::write(folder.path().join("a.parquet"), parquet(&numbers(0..95), properties)).unwrap();
    fs::write(folder.path().join("b.arrow"), ipc(&numbers(95..100))).unwrap();
    fs::write(folder.path().join("c.csv"), "x\n100\n101\n").unwrap();
    let (source, names) =
        (Source::open(&[folder.path()], &ReadOptions::default()).unwrap(), ["x".to_owned()]);
    let whole = scan(source.try_clone().unwrap(), &names).unwrap().remove(0);
    for of in [1, 2, 3, 7, 40] {
        let mut joined = Vec::new();
        for index in 0..of {
            let share = source.try_clone().unwrap().share(index, of);
            let rows = scan(share.try_clone().unwrap(), &names).unwrap().remove(0);
            assert_eq!((share.schema(), share.most_rows()), (source.schema(), Some(rows.len() as u64)));
            assert!(rows.len() <= whole.len() / of + 10);
            check(&read_all(share).unwrap().columns[0], &rows);
            joined.extend(rows);
        }
        assert_eq!(joined, whole);
    }
}

#[test]
fn a_second_pass_fails_if_the_file_has_changed() {
    let folder = tempfile::tempdir().unwrap();
    let (path, other) = (folder.path().join("table"), folder.path().join("other"));
    let bytes = |rows| parquet(&numbers(0..rows), WriterProperties::default());
    for is_replaced in [false, true] {
        fs::write(&path, bytes(10)).unwrap();
        let source = Source::open(&[&path], &ReadOptions::default()).unwrap();
        assert_eq!(read_all(source.try_clone().unwrap()).unwrap().rows, 10);
        fs::write(if is_replaced { &other } else { &path }, bytes(11)).unwrap();
        if is_replaced {
            fs::rename(&other, &path).unwrap();
        }
        let scanned = scan(source.try_clone().unwrap(), &["x".to_owned()]).unwrap_err();
        for error in [scanned, read_all(source).unwrap_err()] {
            assert!(error.to_string().contains("changed while it was being read"), "{error}");
        }
    }
}
