//! The notes, on planted faults and on real tables.

use arrowwood::Note;
use arrowwood::arrow::array::{AsArray, RecordBatch};
use arrowwood::arrow::datatypes::{DataType, Int64Type, TimeUnit};
use fastrand::Rng;

use super::*;
use crate::common::{floats, integers, recast, table, texts, try_train};

fn planted() -> RecordBatch {
    let mut rng = Rng::with_seed(1);
    let shops: Vec<_> = (0..6000).map(|_| rng.i64(0..400)).collect();
    let y: Vec<_> = shops.iter().map(|shop| rng.f64() < 0.3 + 0.4 * (shop % 2) as f64).collect();
    table([
        ("constant", integers(y.iter().map(|_| 7))),
        ("empty", floats(y.iter().map(|_| f64::NAN))),
        ("name", texts((0..y.len()).map(|row| row.to_string()))),
        ("serial", integers(0..y.len() as i64)),
        ("gaps", floats(y.iter().map(|&y| (rng.f64() < if y { 0.4 } else { 0.7 }).then(|| rng.f64())))),
        ("leak", floats(y.iter().map(|&y| f64::from(y) + rng.f64()))),
        ("shop", integers(shops)),
        ("noise", integers(y.iter().map(|_| (rng.f64() < 0.9).then(|| rng.i64(0..400))))),
        ("y", texts(y.iter().map(bool::to_string))),
    ])
}

#[test]
fn each_planted_fault_gets_its_note_and_no_other() {
    let ranking = rank(planted());
    let expected = [
        ("constant", Note::Constant),
        ("empty", Note::AllMissing),
        ("name", Note::Identifier),
        ("serial", Note::Identifier),
        ("gaps", Note::MostlyMissingness),
        ("leak", Note::Dominant),
        ("shop", Note::TryCategorical),
    ];
    expected.into_iter().for_each(|(name, note)| assert_eq!(feature(&ranking, name).notes, [note], "{name}"));
    assert_eq!(feature(&ranking, "noise").notes, []);
}

#[test]
fn training_has_the_same_notes_if_asked() {
    let noted = |screen| try_train(planted(), |options| options.screen = screen).unwrap().report.noted;
    let mut expected = rank(planted()).features;
    expected.retain(|feature| !feature.notes.is_empty());
    assert_eq!((noted(true), noted(false)), (expected, Vec::new()));
}

fn shared(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("ARROWWOOD_SHARED").expect("ARROWWOOD_SHARED is set"))
        .join("data/tables")
        .join(name)
}

#[test]
#[ignore = "needs the reference data"]
fn on_the_titanic_sex_comes_first_and_names_score_zero() {
    let ranking =
        rank_with(shared("titanic.train.parquet"), |options| options.columns.target = "Survived".to_owned());
    assert_eq!((names(&ranking)[0], feature(&ranking, "Name").adjusted()), ("Sex", 0.0));
}

#[test]
#[ignore = "needs the reference data"]
fn the_taxi_trips_have_an_empty_column_and_a_telling_gap() {
    let tips = rank_with(shared("taxi.parquet"), |options| options.columns.target = "tip_amount".to_owned());
    assert_eq!(feature(&tips, "ehail_fee").notes, [Note::AllMissing]);

    let trips = super::peers::read(&shared("taxi.parquet"));
    let [start, end] = ["lpep_pickup_datetime", "lpep_dropoff_datetime"].map(|name| {
        recast(&recast(&trips[name], DataType::Timestamp(TimeUnit::Second, None)), DataType::Int64)
    });
    let times =
        start.as_primitive::<Int64Type>().values().iter().zip(end.as_primitive::<Int64Type>().values());
    let is_long = integers(times.map(|(start, end)| i64::from(end - start > 20 * 60)));
    let long = rank(table([("trip_type", trips["trip_type"].clone()), ("y", is_long)]));
    assert_eq!(long.features[0].notes, [Note::MostlyMissingness]);
}
