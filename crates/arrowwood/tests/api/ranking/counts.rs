//! Counts that are updated, merged, saved and written.

use arrowwood::arrow::array::RecordBatch;
use arrowwood::{Binning, Counts, Roles, Scoring, Selection, TableFormat};

use super::*;
use crate::common::{assert_says, floats, integers, letters, random_table, table, texts, xy};

fn count(data: RecordBatch, columns: &Roles) -> Counts {
    arrowwood::counts(data, columns, &Progress::default()).unwrap()
}

fn csv(counts: &Counts, bins: Binning) -> String {
    let mut out = Vec::new();
    counts.write(bins, &mut out, TableFormat::RawCsv).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn the_long_table_is_in_value_order_with_missing_last() {
    let counts = count(
        xy(integers([Some(10), Some(9), None, Some(10), Some(30), Some(8)]), letters("ynnyn_")),
        &Roles::new("y"),
    );
    assert_eq!(
        csv(&counts, Binning::Values),
        "feature,value,class,count\nx,9,n,1\nx,10,y,2\nx,30,n,1\nx,,n,1\n"
    );
    assert_eq!(
        csv(&counts, Binning::Threshold),
        "feature,value,class,count\nx,9,n,1\nx,\"[10, 30]\",n,1\nx,\"[10, 30]\",y,2\nx,,n,1\n"
    );
}

#[test]
fn updated_merged_and_saved_counts_are_those_of_the_whole() {
    let (data, columns) = (random_table(1, 1500, 40), Roles::new("y"));
    let mut counts = Counts::new(data.schema(), &columns).unwrap();
    (0..10).for_each(|batch| counts.update(data.slice(100 * batch, 100), &Progress::default()).unwrap());
    let saved = count(data.slice(1000, 500), &columns).to_json();
    counts.merge(&Counts::from_json(&saved).unwrap()).unwrap();

    let whole = count(data.clone(), &columns);
    assert!(counts.to_json() == whole.to_json() && csv(&counts, Binning::Auto) == csv(&whole, Binning::Auto));
    for bins in [Binning::Auto, Binning::Threshold, Binning::Mdl, Binning::Values] {
        let expected = rank_with(data.clone(), |options| options.scoring.bins = bins);
        assert_alike(&counts.rank(&Scoring { bins, ..Scoring::default() }).unwrap(), &expected);
    }
}

#[test]
fn binning_rows_gives_what_binning_their_counts_does() {
    let (data, columns) = (random_table(3, 1500, 3), Roles::new("y"));
    let values = count(data.clone(), &columns);
    for bins in [Binning::Auto, Binning::Equal(400), Binning::Threshold, Binning::Mdl] {
        let binned = arrowwood::counts_in_bins(data.clone(), &columns, bins, &Progress::default()).unwrap();
        assert!(csv(&binned, Binning::Values) == csv(&values, bins), "{bins:?}");
    }
}

#[test]
fn saved_weights_score_as_they_did() {
    let counts = count(random_table(2, 500, 3), &Roles { weight: Some("w".to_owned()), ..Roles::new("y") });
    let rank = |counts: &Counts| counts.rank(&Scoring::default()).unwrap();
    assert_eq!(rank(&Counts::from_json(&counts.to_json()).unwrap()), rank(&counts));
}

#[test]
fn counts_of_the_first_version_open_unless_they_are_weighted() {
    let saved = r#"{"format":"arrowwood-counts","version":1,"rows":2,"unlabelled_rows":0,"weight":null,
        "has_fractions":false,"target":{"name":"y","type":"Utf8","kind":"categorical","values":["n","y"]},
        "class_weights":[1,1],"features":[{"cells":[[1,0,1],[2,1,1]],"squares":[],
        "column":{"name":"x","type":"Utf8","kind":"categorical","values":["a","b"]}}]}"#;
    let expected = count(xy(letters("ab"), letters("ny")), &Roles::new("y"));
    assert!(Counts::from_json(saved.as_bytes()).unwrap().to_json() == expected.to_json());
    assert_says(
        Counts::from_json(saved.replace("null", "\"w\"").as_bytes()),
        false,
        &["count the rows again"],
    );
}

#[test]
fn many_levels_and_classes_stay_sparse() {
    let ids = || texts((0..50_000).map(|row| row.to_string()));
    let counts = count(xy(ids(), ids()), &Roles::new("y"));
    assert_eq!(counts.batches(Binning::Values).unwrap()[0].num_rows(), 50_000);
    assert_eq!(counts.rank(&Scoring::default()).unwrap().features[0].adjusted(), 0.0);
}

#[test]
fn other_columns_and_damaged_files_are_refused() {
    let mut counts = count(xy(letters("ab"), letters("ny")), &Roles::new("y"));
    let numbers = xy(floats([1.0, 2.0]), letters("ny"));
    assert_says(counts.merge(&count(numbers.clone(), &Roles::new("y"))), false, &["\"x\" of Float64"]);
    assert_says(counts.update(numbers, &Progress::default()), false, &["\"x\" of Float64"]);
    assert_says(counts.update(table([("y", letters("n"))]), &Progress::default()), true, &["\"x\""]);
    assert_says(
        counts.rank(&Scoring { select: Some(Selection::Cmim), ..Scoring::default() }),
        true,
        &["--select"],
    );

    let saved = String::from_utf8(counts.to_json()).unwrap();
    for (old, new) in [
        ("[1,0,1]", "[3,0,1]"),
        ("[1,0,1]", "[1,2,1]"),
        ("[1,0,1]", "[1,0,5]"),
        ("Utf8", "Int8"),
        ("}]}", ""),
    ] {
        assert_says(Counts::from_json(saved.replace(old, new).as_bytes()), false, &["not saved counts"]);
    }
}
