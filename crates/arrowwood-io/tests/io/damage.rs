//! Damaged files give an error or a well-formed table, and never a panic.
//!
//! `just fuzz` runs many more rounds, under a cap on memory and time.

use arrow::array::{ArrayRef, RecordBatch, StructArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use arrow::ipc::CompressionType;
use arrowwood_io::Condition;
use fastrand::Rng;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterVersion};

use crate::files::{FROM_PYARROW, ipc_with, open, parquet, read_all};
use crate::oracle::scan;
use crate::random;

fn rounds() -> usize {
    std::env::var("ARROWWOOD_FUZZ_ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap())
}

fn sample(rng: &mut Rng) -> RecordBatch {
    let types = [
        DataType::Utf8,
        DataType::Int16,
        DataType::Float64,
        DataType::Boolean,
        DataType::Decimal128(38, 2),
        DataType::Null,
    ];
    let column = |data_type: DataType| (data_type.to_string(), random::column(rng, &data_type, 120, 30));
    let columns = types.map(column);
    let coded =
        cast(&columns[0].1, &DataType::Dictionary(DataType::Int8.into(), DataType::Utf8.into())).unwrap();
    let nested = StructArray::try_from(vec![("inner", columns[1].1.clone())]).unwrap();
    let more = [("coded".to_owned(), coded), ("outer".to_owned(), std::sync::Arc::new(nested) as ArrayRef)];
    RecordBatch::try_from_iter_with_nullable(
        columns.into_iter().chain(more).map(|(name, array)| (name, array, true)),
    )
    .unwrap()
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

/// Changes a byte of each file in turn, and cuts it short. If it `has_footer`, a cut is always noticed.
fn damage(rng: &mut Rng, files: &[Vec<u8>], has_footer: impl Fn(&[u8]) -> bool) {
    assert!(!files.iter().any(|file| is_refused(file)));
    let refusals = files.iter().cycle().take(rounds()).filter(|file| {
        assert!(is_refused(&file[..rng.usize(8..file.len())]) || !has_footer(file));
        let mut changed = file.to_vec();
        changed[rng.usize(..file.len())] ^= if rng.bool() { rng.u8(1..) } else { 1 << rng.u8(..8) };
        is_refused(&changed)
    });
    assert!(refusals.count() > rounds() / 20);
}

#[test]
fn damaged_parquet_never_panics() {
    let rng = &mut Rng::with_seed(1);
    let properties = || WriterProperties::builder().set_max_row_group_row_count(Some(70));
    let writers = [
        properties(),
        properties().set_dictionary_enabled(false).set_compression(Compression::SNAPPY),
        properties()
            .set_writer_version(WriterVersion::PARQUET_2_0)
            .set_compression(Compression::ZSTD(Default::default())),
        properties().set_writer_version(WriterVersion::PARQUET_2_0).set_dictionary_enabled(false),
    ];
    let files = writers.map(|writer| parquet(&sample(rng), writer.build()));
    damage(rng, &[&files[..], &[FROM_PYARROW.to_vec()]].concat(), |_| true);
}

#[test]
fn damaged_ipc_never_panics() {
    let rng = &mut Rng::with_seed(2);
    let forms = [
        (false, None),
        (true, None),
        (false, Some(CompressionType::LZ4_FRAME)),
        (true, Some(CompressionType::ZSTD)),
    ];
    let files = forms.map(|(is_stream, compression)| ipc_with(&[sample(rng)], is_stream, compression));
    damage(rng, &files, |file| file.starts_with(b"ARROW1"));
}

/// Random text from slices that mean something to a parser.
fn soup(rng: &mut Rng, slices: &str, length: usize) -> String {
    let slices: Vec<_> = slices.split('~').collect();
    (0..rng.usize(1..length)).map(|_| slices[rng.usize(..slices.len())]).collect()
}

#[test]
fn damaged_csv_never_panics() {
    let rng = &mut Rng::with_seed(3);
    let file = "Title\n\na;b;c;d;e\r\n\"x;\"\"é\";1.234,5;31.01.2024 9:30;TRUE;2024-01-31 09:30:00\r\n"
        .to_owned()
        + &"y;1000,25;01.02.2024 10:00;NA;2024-02-29T09:30:00.5\n".repeat(9);
    damage(rng, &[file.into_bytes()], |_| false);

    let cells = "0~1~9~12~31~2024~-~+~/~.~,~:~ ~e~T~Z~Jan~PM~é~−~$~'~\"~NA~inf~2024-01-31~09:30:00~99999999999999999999";
    for _ in 0..rounds() {
        is_refused(soup(rng, "a~1~,~;~\t~\"~\"~\n~\r~ ~é~\u{a0}~#~sep=", 90).as_bytes());
        is_refused(format!("x|y\n{}|0\n{}|0\n", soup(rng, cells, 8), soup(rng, cells, 4)).as_bytes());
    }
}

#[test]
fn damaged_conditions_never_panic() {
    let rng = &mut Rng::with_seed(4);
    let slices = "n ~t ~d ~n = ~d < ~(~)~,~ AND ~ OR ~NOT ~ IN ~ IS ~NULL~TRUE~-~1~0.5~1e99~1e-127~'~'a'~'2024-01-31'~\"~.~é~<~=";
    let accepted = (0..rounds()).filter(|_| {
        let condition = Condition::parse(&soup(rng, slices, 7));
        condition.and_then(|condition| open(b"n,t,d\n1,a,2024-01-31\n")?.filter(condition)).is_ok()
    });
    assert!(accepted.count() > 0);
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
