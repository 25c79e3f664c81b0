//! Saving, loading, and refusing.

use arrowwood::arrow::array::RecordBatch;
use arrowwood::arrow::datatypes::{DataType, TimeUnit};
use arrowwood::{ExportFormat, FileError, Model, Task};
use serde_json::{Value as Json, json};

use crate::common::*;

// These files are frozen: a format that was released must open for ever.
const CLASSES: &str = include_str!("version-1-classes.json");
const NUMBERS: &str = include_str!("version-1-numbers.json");

const C45: &str = include_str!("version-1-c45.json");
const ID3: &str = include_str!("version-1-id3.json");
const AUTO: &str = include_str!("version-1-auto.json");
const FOREST: &str = include_str!("version-1-forest.json");
const TARGETS: &str = include_str!("version-1-targets.json");

fn rows_for_fixtures() -> RecordBatch {
    let size = floats([Some(2.5), None, Some(2.6), Some(0.0), Some(0.0), Some(0.0), Some(0.0)]);
    let flag = integers([Some(0), Some(1), None, None, None, None, None]);
    table([
        ("colour", letters("brqggg_")),
        ("size", size),
        ("grade", letters("___zm__")),
        ("flag", recast(&flag, DataType::Boolean)),
        ("x", recast(&integers(-3..4), DataType::Timestamp(TimeUnit::Second, Some("UTC".into())))),
    ])
}

fn body_of(file: &str) -> Json {
    serde_json::from_str::<Json>(file).unwrap()["model"].take()
}

/// A file with the right checksum, whatever it holds.
fn sealed(body: &Json) -> Vec<u8> {
    let body = body.to_string();
    let checksum = crc32fast::hash(body.as_bytes());
    format!(r#"{{"format":"arrowwood-model","version":1,"checksum":"crc32:{checksum:08x}","model":{body}}}"#)
        .into()
}

/// Saving a version 1 model again must lose nothing. A forest gains two fields.
#[track_caller]
fn assert_saved_whole(model: &Model, file: &str) {
    let mut body = body_of(std::str::from_utf8(&model.to_json()).unwrap());
    if let Some(forest) = body.get_mut("forest").and_then(Json::as_object_mut) {
        assert!(forest.remove("means").is_some() && forest.remove("shrinkage").unwrap() == 0.0);
    }
    assert_eq!(body, body_of(file));
}

#[test]
fn version_1_files_open_and_are_written_the_same() {
    for (file, ends) in [(CLASSES, [7, 8, 4, 9, 10, 6, 3]), (NUMBERS, [1, 1, 1, 1, 1, 2, 2])] {
        let model = Model::from_json(file.as_bytes()).unwrap();
        assert_eq!(leaves(&model, rows_for_fixtures()), ends);
        assert_saved_whole(&model, file);
    }
}

#[test]
fn each_kind_of_model_predicts_as_it_did_and_is_written_the_same() {
    let opened = |file: &str| {
        let model = Model::from_json(file.as_bytes()).unwrap();
        assert_saved_whole(&model, file);
        try_predict(&model, rows_for_fixtures(), &Default::default()).unwrap().0
    };
    for (file, classes) in [
        (C45, "no no no no no no yes"),
        (ID3, "no yes no no no no yes"),
        (FOREST, "no yes yes yes yes yes yes"),
    ] {
        assert!(opened(file)["prediction"] == texts(classes.split(' ')));
    }
    assert_eq!(numbers(&opened(AUTO)["prediction"])[..2], [3.1391422390495882, 2.3557776544873317]);
    assert_eq!(numbers(&opened(TARGETS)["prediction_m"])[..2], [2.376190476190476, 11.5625]);
}

#[test]
fn version_2_files_predict_as_they_did_and_are_written_the_same() {
    for (file, expected) in [
        (
            include_str!("version-2-auto.json"),
            [0.11756566364021631, 0.9296968960832809, 0.9296968960832809, 0.9675185117151086],
        ),
        (
            include_str!("version-2-forest.json"),
            [0.13454545454545458, 0.40121212121212124, 0.7193939393939395, 0.9345454545454546],
        ),
    ] {
        let model = Model::from_json(file.as_bytes()).unwrap();
        assert!(model.has_held_out_importances() && model.row_weight().is_some());
        assert_eq!(String::from_utf8(model.to_json()).unwrap(), file);
        let options = arrowwood::PredictOptions { proba: true, ..Default::default() };
        let found = try_predict(&model, rows_for_fixtures(), &options).unwrap().0;
        assert_eq!(numbers(&found["proba_yes"])[..4], expected);
    }
}

/// A forest's trees are Base64, in which a changed letter is a changed number.
#[test]
fn damaged_forests_are_refused_or_usable() {
    const LETTERS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let rounds = std::env::var("ARROWWOOD_FUZZ_ROUNDS").map_or(8000, |rounds| rounds.parse().unwrap());
    let rng = &mut fastrand::Rng::with_seed(1);
    let mut loaded = 0;
    for file in [FOREST, TARGETS].iter().cycle().take(rounds) {
        let mut body = body_of(file);
        let mut text = body["forest"]["trees"][0].as_str().unwrap().as_bytes().to_vec();
        let (at, letter) =
            (rng.usize(..text.len()), if rng.bool() { b'/' } else { *rng.choice(LETTERS).unwrap() });
        let length = rng.usize(1..if letter == b'/' { 12 } else { 2 });
        text.iter_mut().skip(at).take(length).for_each(|old| *old = letter);
        body["forest"]["trees"][0] = String::from_utf8(text).unwrap().into();
        let Ok(model) = Model::from_json(&sealed(&body)) else { continue };
        loaded += 1;
        assert_eq!(try_predict(&model, rows_for_fixtures(), &Default::default()).unwrap().0.num_rows(), 7);
        assert_eq!(model.importances().len(), model.features().len());
        assert!(exported(&model.member(0, 0).unwrap(), ExportFormat::Html).contains("Decision tree for"));
        assert!(Model::from_json(&model.to_json()).unwrap().size() == model.size());
    }
    assert!(loaded > rounds / 50 && loaded < rounds / 2, "{loaded}");

    let changes = [
        ("/forest/trees", json!([])),
        ("/forest/trees/1", json!("")),
        ("/forest/trees/1", json!("/////////////w==")),
        ("/forest/commonest", json!([2])),
        ("/forest/commonest", json!([])),
        ("/forest/thresholds", json!([])),
        ("/forest/thresholds/1", json!([1])),
        ("/forest/thresholds/1/0", json!(99)),
        ("/forest/thresholds/1/0", json!("a")),
        ("/features/0/levels", json!(["b"])),
        ("/targets/0/classes", json!(["no"])),
        ("/targets", json!([])),
    ];
    for (pointer, value) in changes {
        let mut body = body_of(FOREST);
        *body.pointer_mut(pointer).unwrap() = value;
        assert!(matches!(Model::from_json(&sealed(&body)), Err(FileError::Invalid { .. })), "{pointer}");
    }
}

#[test]
fn every_type_survives_as_a_threshold_a_level_and_a_class() {
    use DataType::*;
    let zoned = Timestamp(TimeUnit::Millisecond, Some("America/New_York".into()));
    let narrow =
        [Int8, Float16, Float32, Date32, Time32(TimeUnit::Second), Decimal32(9, 3), Decimal128(38, 30)];
    let wide = [
        Int64,
        Float64,
        Date64,
        Time64(TimeUnit::Nanosecond),
        Duration(TimeUnit::Second),
        zoned,
        Decimal256(70, -2),
    ];
    let small = recast(&integers([-100, 0, 1, 100]), Int32);
    let large = integers([i64::MIN, -12_345, 1 << 53, i64::MAX]);
    let columns = narrow.map(|to| recast(&small, to)).into_iter().chain(wide.map(|to| recast(&large, to)));
    for column in columns
        .chain([floats([f64::NEG_INFINITY, 5e-324, 0.1, f64::INFINITY]), recast(&letters("a\0é天"), Binary)])
    {
        for categorical in [vec![], vec!["x".to_owned()]] {
            let data = xy(column.clone(), column.clone());
            let model = fit_with(data.clone(), |o| {
                (o.task, o.categorical) = (Some(Task::Classification), categorical)
            });
            assert!(output(&model, data)["prediction"] == column.clone(), "{}", column.data_type());
        }
    }
}

#[test]
fn extreme_targets_and_weights_survive() {
    for (y, w) in [([f64::MIN, 0.5, f64::MAX], [1.0; 3]), ([5e-324, 0.0, 1e-310], [1e-300, 2e-300, 3e-300])] {
        let data = table([("x", integers(0..3)), ("w", floats(w)), ("y", floats(y))]);
        let model = fit_with(data, |o| (o.task, o.weight) = (Some(Task::Regression), Some("w".into())));
        assert_eq!(model.tree().leaves(), 3);
    }
}

#[test]
fn any_cut_or_changed_byte_is_refused() {
    let file = CLASSES.as_bytes();
    for at in 0..file.len() {
        assert!(matches!(Model::from_json(&file[..at]), Err(FileError::Truncated)), "cut at {at}");
        for byte in [file[at] ^ 1, file[at] ^ 0x20, file[at] ^ 0x80, b' ', b'0']
            .into_iter()
            .filter(|&byte| byte != file[at])
        {
            let changed = [&file[..at], &[byte], &file[at + 1..]].concat();
            assert!(Model::from_json(&changed).is_err(), "{byte} at {at}");
        }
    }
}

/// `just fuzz` runs many more rounds, under a cap on memory and time.
#[test]
fn damaged_models_never_panic() {
    let rounds = std::env::var("ARROWWOOD_FUZZ_ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap());
    let rng = &mut fastrand::Rng::with_seed(1);
    let mut loaded = 0;
    for file in [CLASSES, NUMBERS, C45, FOREST, TARGETS].iter().cycle().take(rounds) {
        assert!(Model::from_json(&file.as_bytes()[..rng.usize(..file.trim_end().len())]).is_err());
        let mut changed = file.as_bytes().to_vec();
        changed[rng.usize(..file.len())] ^= if rng.bool() { rng.u8(1..) } else { 1 << rng.u8(..4) };
        assert!(
            Model::from_json(&changed).is_err()
                || Model::from_json(&changed).ok() == Model::from_json(file.as_bytes()).ok()
        );
        // With its checksum put right, the change reaches the checks behind it.
        if let Ok(changed) = serde_json::from_slice::<Json>(&changed)
            && let Ok(model) = Model::from_json(&sealed(&changed["model"]))
            && let Ok(predictions) = arrowwood::predict(&model, rows_for_fixtures(), &Default::default())
        {
            assert_eq!(predictions.collect(&Default::default()).unwrap().1.rows, 7);
            loaded += 1;
        }
    }
    assert!(loaded > 0);
}

#[test]
fn each_refusal_has_its_own_message() {
    let refusal = |file: &str| Model::from_json(file.as_bytes()).unwrap_err();
    assert!(matches!(refusal(&CLASSES.replace("2.5", "3.5")), FileError::Altered));
    assert!(matches!(
        refusal(r#"{"format":"arrowwood-model","version":3,"checksum":7}"#),
        FileError::TooNew { version: 3 }
    ));
    for other in ["a,b\n1,2\n", "{}", "PAR1", &"[".repeat(100_000)] {
        assert!(matches!(refusal(other), FileError::NotAModel));
    }
}

#[test]
fn an_invalid_model_is_refused_despite_its_checksum() {
    let changes = [
        ("/trees", json!([])),
        ("/trees/0/children/0", json!(0)),
        ("/trees/0/children/0", json!(u64::MAX)),
        ("/trees/0/children", json!([0, 2, 2, 2, 2, 2, 0, 0, 0, 0, 0])),
        ("/trees/0/weights/0", json!(9)),
        ("/trees/0/features/0", json!(1)),
        ("/trees/0/features/0", json!(4)),
        ("/trees/0/tests/0/subset/1", json!("a")),
        ("/trees/0/tests/0/subset/1", json!("d")),
        ("/trees/0/tests/4/at_most", json!(3)),
        ("/trees/0/missing/0", json!("stops")),
        ("/trees/0/outcomes/0/classes/indices/1", json!(2)),
        ("/features/0/levels", json!(["r", "g", "b"])),
        ("/features/1/type", json!("Time32(ns)")),
        ("/features/1/type", json!("List(".repeat(100_000))),
        ("/targets/0/classes", json!([])),
    ];
    for (pointer, value) in changes {
        let mut body = body_of(CLASSES);
        *body.pointer_mut(pointer).unwrap() = value;
        assert!(matches!(Model::from_json(&sealed(&body)), Err(FileError::Invalid { .. })), "{pointer}");
    }
}

#[test]
fn whatever_loads_can_be_used() {
    let strange = json!([0, 1, 2, 3, -1, 0.5, 1e308, u64::MAX, "", "a", "c", "stops", "is_known", "ordinal", "ordered",
                         "Int8", "Decimal128(38, 38)", "Date32", "Null", "Binary", null, true, [], [0], {"learned": 2}]);
    let strange = strange.as_array().unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut loaded = 0;
    for file in [CLASSES, NUMBERS].iter().cycle().take(20_000) {
        let mut body = body_of(file);
        let mut part = &mut body;
        while rng.u8(0..20) > 0
            && (part.is_object() || part.as_array().is_some_and(|items| !items.is_empty()))
        {
            part = match part {
                Json::Object(fields) => rng.choice(fields.values_mut()).unwrap(),
                items => rng.choice(items.as_array_mut().unwrap()).unwrap(),
            };
        }
        *part = rng.choice(strange).unwrap().clone();
        let Ok(model) = Model::from_json(&sealed(&body)) else { continue };
        loaded += 1;
        assert_eq!(nodes(&model).as_array().unwrap().len(), model.tree().nodes().len());
        assert!(exported(&model, ExportFormat::Text).lines().count() >= model.tree().nodes().len());
        for format in [ExportFormat::Dot, ExportFormat::Svg, ExportFormat::Html] {
            assert!(exported(&model, format).contains("Decision tree for"));
        }
        let rules = arrowwood::rules(&model, Default::default(), &Default::default()).unwrap();
        let sql = arrowwood::export(&model, ExportFormat::Sql, &Default::default());
        assert!(rules.total >= model.tree().leaves() && (sql.is_ok() || !rules.notes.is_empty()));
        if let Ok((out, _)) = try_predict(&model, rows_for_fixtures(), &Default::default()) {
            assert_eq!(out.num_rows(), 7);
        }
    }
    assert!(loaded > 100);
}

#[test]
fn a_tree_100_000_deep_loads_saves_predicts_and_prints() {
    const DEPTH: usize = 100_000;
    // A chain in which split `n` sends the value `n` to a leaf, and greater ones on down.
    let children: Vec<_> =
        (0..=2 * DEPTH).map(|id| if id % 2 == 0 && id < 2 * DEPTH { 2 } else { 0 }).collect();
    let ones = vec![1; children.len()];
    let mut body = body_of(NUMBERS);
    body["features"][0]["type"] = json!("Int64");
    body["trees"][0] = json!({
        "children": children, "weights": ones, "outcomes": [{"numbers": {"means": ones, "deviations": ones}}],
        "features": vec![0; DEPTH], "missing": vec![json!({"heavier": 1}); DEPTH],
        "tests": (0..DEPTH).map(|cut| json!({"at_most": cut})).collect::<Vec<_>>(),
    });
    let model = Model::from_json(&sealed(&body)).unwrap();
    assert_eq!(model.tree().depth(), DEPTH);
    assert!(Model::from_json(&model.to_json()).unwrap() == model);
    assert_eq!(leaves(&model, only_x(integers([0, 99_999, 100_000]))), [1, 199_999, 200_000]);
    use ExportFormat::{Dot, Html, Nodes, Sql, Svg, Text};
    for (format, bytes_a_split) in
        [(Text, 250), (Nodes, 250), (Sql, 50), (Dot, 300), (Html, 400), (Svg, 1500)]
    {
        let max_depth = (format == Svg).then_some(DEPTH);
        let printed = exported(&model, arrowwood::ExportOptions { max_depth, ..format.into() });
        assert!(
            printed.contains("99999") && printed.len() < bytes_a_split * DEPTH,
            "{format}: {}",
            printed.len()
        );
    }
    let rules = arrowwood::rules(&model, Default::default(), &Default::default()).unwrap();
    assert_eq!(rules.rules[DEPTH - 1].conditions, ["99998 < x <= 99999"]);
}

#[cfg(unix)]
#[test]
fn saving_respects_permissions_and_links() {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let [plain, saved, link] = ["plain", "model.json", "link.json"].map(|name| folder.path().join(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let [first, second] = [CLASSES, NUMBERS].map(|file| Model::from_json(file.as_bytes()).unwrap());
    fs::write(&plain, "").unwrap();
    arrowwood::save(&first, &saved).unwrap();
    assert_eq!(mode(&saved), mode(&plain));

    fs::set_permissions(&saved, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&saved, &link).unwrap();
    arrowwood::save(&second, &link).unwrap();
    assert_eq!((arrowwood::load(&saved).unwrap(), mode(&saved), link.is_symlink()), (second, 0o640, true));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);

    fs::remove_file(&saved).unwrap();
    arrowwood::save(&first, &link).unwrap();
    assert_eq!((arrowwood::load(&saved).unwrap(), link.is_symlink()), (first, true));
}
