//! Parquet and IPC files, scanning, and requests that cannot be met.

use std::sync::Arc;

use arrow::array::*;
use arrow::compute::concat_batches;
use arrow::datatypes::{DataType, Int32Type};
use arrowwood_io::{ReadOptions, Request, Source};
use arrowwood_table::{Block, ColumnSlice, Error, Progress};
use bytes::Bytes;
use fastrand::Rng;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{WriterProperties, WriterVersion};

use crate::files::{FROM_PYARROW, batch, ipc, open, parquet, read_all, stream};
use crate::oracle::{check, rows_of, scan};
use crate::random;

fn check_file(bytes: &[u8], expected: &RecordBatch) {
    let rows: Vec<_> = expected.columns().iter().map(|array| rows_of(array)).collect();
    let table = read_all(open(bytes).unwrap()).unwrap();
    assert_eq!((table.rows, table.columns.len()), (expected.num_rows(), rows.len()));
    table.columns.iter().zip(&rows).for_each(|(column, rows)| check(column, rows));
    // In reverse, since projections tend to keep the file's order.
    let names: Vec<_> = table.columns.iter().rev().map(|column| column.name().to_owned()).collect();
    assert!(scan(open(bytes).unwrap(), &names).unwrap().iter().rev().eq(&rows));
    // So little memory that waves end inside pages, and chunks are closed between them.
    for memory in [100 * expected.num_rows(), 1000 * expected.num_rows()] {
        assert!(scan(open(bytes).unwrap().with_memory(memory), &names).unwrap().iter().rev().eq(&rows));
    }
}

fn check_against_arrow_reader(batch: &RecordBatch, properties: WriterProperties) {
    let bytes = Bytes::from(parquet(batch, properties));
    let reader = ParquetRecordBatchReaderBuilder::try_new(bytes.clone()).unwrap().build().unwrap();
    let schema = reader.schema();
    check_file(&bytes, &concat_batches(&schema, &reader.map(Result::unwrap).collect::<Vec<_>>()).unwrap());
}

pub fn every_type(rng: &mut Rng, rows: usize, distinct: usize) -> RecordBatch {
    let column =
        |data_type: DataType| (data_type.to_string(), random::column(rng, &data_type, rows, distinct));
    let columns = random::types().into_iter().map(column).map(|(name, array)| {
        let nullable = array.is_nullable() || name == "Null" || name.len() % 2 == 0;
        (name, array, nullable)
    });
    RecordBatch::try_from_iter_with_nullable(columns).unwrap()
}

#[test]
fn parquet_of_any_layout_reads_as_the_arrow_reader_reads_it() {
    let rng = &mut Rng::with_seed(1);
    for case in 0..24 {
        let (rows, distinct) = [(1, 1), (700, 3), (2000, 100), (2000, 1500)][case % 4];
        // Version 2 falls back from a full dictionary to delta encodings, and version 1 to plain.
        let properties = WriterProperties::builder()
            .set_writer_version([WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0][case / 4 % 2])
            .set_dictionary_enabled(case / 8 != 0)
            .set_dictionary_page_size_limit([1, 300, 1 << 20][case / 8])
            .set_compression(
                [Compression::UNCOMPRESSED, Compression::SNAPPY, Compression::LZ4_RAW][rng.usize(..3)],
            )
            .set_max_row_group_row_count(Some(rng.usize(100..3000)))
            .set_data_page_row_count_limit(rng.usize(1..500))
            .set_write_batch_size(rng.usize(1..100));
        check_against_arrow_reader(&every_type(rng, rows, distinct), properties.build());
    }
}

#[test]
fn parquet_with_large_dictionaries_and_row_groups_reads_and_scans() {
    let rng = &mut Rng::with_seed(2);
    let rows = 150_000;
    let text: StringArray =
        (0..rows).map(|_| (rng.u8(..20) > 0).then(|| rng.u32(..200_000).to_string())).collect();
    let floats: Float32Array = (0..rows).map(|_| (rng.u8(..20) > 0).then(|| rng.f32())).collect();
    let batch =
        RecordBatch::try_from_iter([("text", Arc::new(text) as _), ("floats", Arc::new(floats) as _)])
            .unwrap();
    let properties =
        WriterProperties::builder().set_dictionary_page_size_limit(750_000).set_encoding(Encoding::PLAIN);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| check_against_arrow_reader(&batch, properties.build()));
}

#[test]
fn parquet_dictionaries_are_kept_for_numbers_too() {
    let bytes = parquet(&batch(Arc::new(Int64Array::from(vec![7, 9, 7]))), WriterProperties::default());
    let is_coded = |block: Block| {
        Ok::<_, Error>(matches!(&block.slices[0], ColumnSlice::Coded { values, .. } if values.len() == 2))
    };
    let mut seen = Vec::new();
    let sink = |coded| {
        seen.push(coded);
        Ok(())
    };
    open(&bytes).unwrap().scan(&["x".into()], &Progress::default(), is_coded, sink).unwrap();
    assert_eq!(seen, [true]);
}

#[test]
fn int96_timestamps_do_not_wrap_around() {
    let rows = scan(open(FROM_PYARROW).unwrap(), &["when".into()]).unwrap().remove(0);
    let texts = rows.iter().flatten().map(|value| value.display(&DataType::Date64));
    assert!(texts.eq(["1500-01-01", "2024-02-29", "9999-12-31"]));
}

#[test]
fn ipc_files_and_empty_files_read() {
    let rng = &mut Rng::with_seed(3);
    let (full, empty) = (every_type(rng, 1000, 400), every_type(rng, 0, 1));
    check_file(&ipc(&full), &full);
    check_file(&ipc(&empty), &empty);
    check_against_arrow_reader(&empty, WriterProperties::default());
}

#[test]
fn a_scan_of_no_columns_counts_the_rows() {
    let batch = batch(Arc::new(Int8Array::from(vec![1; 300_000])));
    let csv = format!("x\n{}", "1\n".repeat(300_000));
    let files = [parquet(&batch, WriterProperties::default()), ipc(&batch), csv.into_bytes()];
    for source in files.iter().map(|bytes| open(bytes).unwrap()).chain([stream(vec![batch])]) {
        let (progress, mut rows) = (Progress::default(), 0);
        let sink = |block: Block| {
            rows += block.rows;
            Ok(())
        };
        source.scan(&[], &progress, Ok::<_, Error>, sink).unwrap();
        assert_eq!((rows, progress.snapshot().1), (300_000, 300_000));
    }
}

#[test]
fn a_request_that_cannot_be_met_says_why() {
    let list: ArrayRef =
        Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1), Some(2)])]));
    let text: ArrayRef = Arc::new(StringArray::from(vec!["a"]));
    let columns = [("list", &list), ("income", &text), ("twin", &text), ("twin", &text)];
    let batch = RecordBatch::try_from_iter(columns.map(|(name, array)| (name, array.clone()))).unwrap();
    let refusal = |request| stream(vec![batch.clone()]).read(&[request], &Progress::default()).unwrap_err();

    let unknown = refusal(Request::Feature("Incme\x1b".into()));
    assert_eq!(unknown.to_string(), r#"the input has no column "Incme\u{1b}"; did you mean "income"?"#);
    assert!(unknown.is_usage());
    assert!(matches!(refusal(Request::Feature("zzz".into())), Error::UnknownColumn { nearest: None, .. }));
    assert!(matches!(refusal(Request::Feature("twin".into())), Error::DuplicateColumn { .. }));
    assert!(matches!(refusal(Request::Levels("list".into())), Error::UnsupportedType { .. }));
    assert!(matches!(refusal(Request::Numbers("income".into())), Error::NotNumeric { .. }));
    assert!(matches!(Source::open(&["no such file"], &ReadOptions::default()), Err(Error::Io { .. })));

    // A nested column beside the one asked for does no harm.
    let bytes = parquet(&batch.project(&[0, 1]).unwrap(), WriterProperties::default());
    check(&read_all(open(&bytes).unwrap()).unwrap().columns[0], &rows_of(&text));
}

#[test]
fn a_stream_must_keep_to_its_schema() {
    let batches = vec![batch(Arc::new(Int8Array::from(vec![1]))), batch(Arc::new(Int64Array::from(vec![1])))];
    assert!(matches!(read_all(stream(batches)), Err(Error::Stream { .. })));
}
