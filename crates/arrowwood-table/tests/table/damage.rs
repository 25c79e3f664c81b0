//! Damaged files give an error or a well-formed table, and never a panic.

use arrow::array::RecordBatch;
use arrow::datatypes::DataType;
use fastrand::Rng;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterVersion};

use crate::files::{FROM_PYARROW, ipc, open, parquet, read_all};
use crate::oracle::scan;
use crate::random;

fn sample(rng: &mut Rng) -> RecordBatch {
    let types =
        [DataType::Utf8, DataType::Int16, DataType::Float64, DataType::Boolean, DataType::Decimal128(38, 2)];
    let column = |data_type: DataType| (data_type.to_string(), random::column(rng, &data_type, 120, 30));
    RecordBatch::try_from_iter(types.map(column)).unwrap()
}

/// Reads a file in both ways, and says whether it was refused.
fn is_refused(bytes: &[u8]) -> bool {
    let outcome = open(bytes).and_then(read_all).and_then(|table| {
        for column in &table.columns {
            assert_eq!(column.to_arrow().len(), table.rows);
        }
        scan(open(bytes)?, &table.columns.iter().map(|column| column.name().into()).collect::<Vec<_>>())
    });
    outcome.inspect_err(|error| assert!(!error.to_string().contains(char::is_control), "{error:?}")).is_err()
}

#[test]
fn changed_bytes_and_truncations_never_panic() {
    let rng = &mut Rng::with_seed(1);
    let properties = || WriterProperties::builder().set_max_row_group_row_count(Some(70));
    let files = [
        parquet(&sample(rng), properties().build()),
        parquet(
            &sample(rng),
            properties().set_dictionary_enabled(false).set_compression(Compression::SNAPPY).build(),
        ),
        parquet(&sample(rng), properties().set_writer_version(WriterVersion::PARQUET_2_0).build()),
        ipc(&sample(rng)),
    ];
    for file in files {
        assert!(!is_refused(&file));
        assert!((0..50).all(|_| is_refused(&file[..rng.usize(8..file.len())])));
        let refusals = (0..1000).filter(|_| {
            let mut changed = file.clone();
            changed[rng.usize(..file.len())] ^= rng.u8(1..);
            is_refused(&changed)
        });
        assert!(refusals.count() > 50);
    }
}

#[test]
fn a_page_that_fails_its_checksum_is_refused() {
    let mut bytes = FROM_PYARROW.to_vec();
    assert!(!is_refused(&bytes));
    let at = bytes.windows(4).position(|window| window == b"left").unwrap();
    bytes[at] = b'h';
    let message = open(&bytes).and_then(read_all).unwrap_err().to_string();
    assert!(message.contains(r#"column "side""#) && message.contains("checksum"), "{message}");
}
