//! A table as dictionary arrays, and the kernel on them.

use std::sync::Arc;

use arrowwood::arrow::array::{Array, ArrayRef, AsArray, NullArray};
use arrowwood::count::{Kernel, dictionary_tables};
use arrowwood::measure::Contingency;
use arrowwood::{Binning, Data, Measure, Progress, RankOptions, dictionaries};

use crate::common::*;

#[test]
fn dictionaries_hold_the_rows_that_were_read() {
    let data = table([
        ("few", integers((0..900).map(|row| (row % 7 > 0).then_some(row % 5)))),
        ("many", floats((0..900).map(|row| (row % 9 > 0).then_some(f64::from(row * 37 % 700))))),
        ("text", letters(&"ba_".repeat(300))),
        ("nothing", Arc::new(NullArray::new(900)) as ArrayRef),
    ]);
    let found = dictionaries(chunked(&data, 128), &[], &Progress::default()).unwrap();
    for name in ["few", "many", "text"] {
        assert!(found[name].as_any_dictionary_opt().is_some());
        assert_eq!(&recast(&found[name], data[name].data_type().clone()), &data[name]);
    }
    assert_eq!(found["nothing"].as_any_dictionary().keys().null_count(), 900);

    let read = |data: Data, names| dictionaries(data, names, &Progress::default());
    let none = read(Data::from(data.clone()).filter("few > 9"), &["text", "many"]).unwrap();
    assert_eq!((none.num_rows(), none.schema().field(1).name().as_str()), (0, "many"));
    assert!(read(data.clone().into(), &["txet"]).unwrap_err().to_string().contains("txet"));
    assert_says(read(Data::from(data).with_memory_limit(20_000), &[]), false, &["holding the columns"]);
}

#[test]
fn the_gains_of_dictionary_tables_are_those_of_rank() {
    let (flights, progress) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/flights.parquet"), Progress::default());
    let mut options = RankOptions::new("late");
    options.scoring.bins = Binning::Values;
    let ranking = arrowwood::rank(flights, &options, &progress).unwrap();
    let columns = dictionaries(flights, &[], &progress).unwrap();
    let features: Vec<_> = ranking.features.iter().map(|feature| &columns[feature.name.as_str()]).collect();
    let tables = dictionary_tables(Kernel::detect(), &features, &columns["late"]).unwrap();
    assert!(tables.len() > 3);
    for (table, feature) in tables.iter().zip(&ranking.features) {
        let gain = Contingency::from_counts(table.cells()).information_gain();
        assert_close(gain, feature.measure(Measure::Gain).unwrap());
    }
}
