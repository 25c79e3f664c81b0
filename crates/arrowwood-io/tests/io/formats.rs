//! Nested columns, the forms of Arrow IPC, and the limits of a schema.

use std::sync::Arc;

use arrow::array::{ArrayRef, DictionaryArray, Int32Array, ListArray, RecordBatch, StringArray, StructArray};
use arrow::datatypes::{Field, Int8Type, Int32Type};
use arrow::ipc::CompressionType;
use arrowwood_io::{Request, Source};
use arrowwood_table::{Error, Progress, limits};

use crate::files::{batch, ipc, ipc_with, open, parquet, shown, stream};

fn structure(fields: Vec<(&str, ArrayRef)>, known: Vec<bool>) -> ArrayRef {
    let (fields, arrays): (Vec<_>, _) = fields
        .into_iter()
        .map(|(name, array)| (Field::new(name, array.data_type().clone(), true), array))
        .unzip();
    Arc::new(StructArray::new(fields.into(), arrays, Some(known.into())))
}

fn in_every_format(batch: &RecordBatch) -> [Result<Source, Error>; 3] {
    [open(&parquet(batch, Default::default())), open(&ipc(batch)), Ok(stream(vec![batch.clone()]))]
}

#[test]
fn struct_fields_are_dotted_columns_that_are_missing_where_the_struct_is() {
    let numbers: ArrayRef = Arc::new(Int32Array::from(vec![Some(1), None, Some(3), Some(4)]));
    let list =
        Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1)]), None, None, None]));
    let inner = structure(
        vec![("city", Arc::new(StringArray::from(vec!["a", "b", "c", "d"])))],
        vec![true, true, true, false],
    );
    let outer = structure(
        vec![("tags", list), ("n", numbers.clone()), ("home", inner)],
        vec![true, true, false, true],
    );
    let rows = RecordBatch::try_from_iter([("x", outer), ("y", numbers)]).unwrap();
    for source in in_every_format(&rows) {
        assert_eq!(shown(source).unwrap(), "x.n Int32 1|∅|∅|4; x.home.city Utf8 a|b|∅|∅; y Int32 1|∅|3|4");
    }
    for source in in_every_format(&rows).map(Result::unwrap) {
        assert_eq!(source.resolve_group("X").unwrap().len(), 3);
        let refusal = source.read(&[Request::Feature("x.tags".into())], &Progress::default());
        assert!(matches!(refusal, Err(Error::UnsupportedType { .. })));
    }
}

#[test]
fn ipc_files_and_streams_may_be_compressed() {
    let levels = |texts: [&str; 2]| batch(Arc::new(texts.into_iter().collect::<DictionaryArray<Int8Type>>()));
    for compression in [None, Some(CompressionType::LZ4_FRAME), Some(CompressionType::ZSTD)] {
        let file = ipc_with(&[levels(["b", "a"]), levels(["b", "a"])], false, compression);
        assert_eq!(shown(open(&file)).unwrap(), "x Utf8 b|a|b|a");
        // Only a stream can replace a dictionary.
        let stream = ipc_with(&[levels(["b", "a"]), levels(["c", "b"])], true, compression);
        assert_eq!(shown(open(&stream)).unwrap(), "x Utf8 b|a|c|b");
        assert!(open(&stream).unwrap().notes().is_empty());
        assert!(open(&stream[..stream.len() - 8]).unwrap().notes()[0].contains("no mark of its end"));
        assert!(open(&stream[..stream.len() - 9]).is_err() && open(&stream.repeat(2)).is_err());
    }
}

#[test]
fn schemas_nest_up_to_the_limit() {
    let nested = |levels| {
        (0..levels).fold(Arc::new(Int32Array::from(vec![7])) as ArrayRef, |inner, _| {
            structure(vec![("x", inner)], vec![true])
        })
    };
    // Arrow's unoptimised writers need more stack than a test's thread has.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(64 << 20).build().unwrap();
    pool.install(|| {
        for source in in_every_format(&batch(nested(limits::NESTING))) {
            assert_eq!(shown(source).unwrap(), format!("x{} Int32 7", ".x".repeat(limits::NESTING)));
        }
        for rows in [limits::NESTING + 1, 200].map(|levels| batch(nested(levels))) {
            for file in [parquet(&rows, Default::default()), ipc(&rows)] {
                assert!(shown(open(&file)).unwrap_err().contains("levels of nesting than the limit of 64"));
            }
        }
    });
}
