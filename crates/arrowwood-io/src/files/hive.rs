//! Columns whose values are in the names of folders, as in `year=2024/month=1/part-0.parquet`.

use std::path::Path;

use arrow::array::{ArrayRef, UInt32Array, new_null_array};
use arrow::compute::take;
use arrow::datatypes::{DataType, TimeUnit};
use arrowwood_table::{Error, Value, array_of};
use hashbrown::HashMap;
use percent_encoding::percent_decode;

/// How Hive, Spark and pyarrow write a null. To them `NULL` is text like any other.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
const TYPES: [DataType; 5] = [
    DataType::Int64,
    DataType::Float64,
    DataType::Boolean,
    DataType::Date32,
    DataType::Timestamp(TimeUnit::Microsecond, None),
];

/// A column's name, and its value for one file.
pub(crate) type Partition = (String, Option<String>);

/// The partitions in a file's path. Of two with one name, the inner counts.
pub(crate) fn partitions(file: &Path) -> Vec<Partition> {
    let decode = |text: &str| {
        percent_decode(text.as_bytes()).decode_utf8().map_or_else(|_| text.to_owned(), Into::into)
    };
    let folders = file.parent().into_iter().flatten().filter_map(|folder| folder.to_str()?.split_once('='));
    let mut found: Vec<Partition> = Vec::new();
    for (name, value) in folders.filter(|(name, _)| !name.is_empty()) {
        let name = decode(name);
        found.retain(|(other, _)| *other != name);
        found.push((name, (value != NULL).then(|| decode(value))));
    }
    found
}

/// One column's value for each file, as the expected type or else the first that holds them all apart.
pub(crate) fn column(texts: &[Option<&str>], expected: Option<&DataType>) -> Result<ArrayRef, Error> {
    let (mut distinct, mut codes) = (Vec::new(), HashMap::new());
    let mut code = |text| {
        *codes.entry(text).or_insert_with(|| {
            distinct.push(text);
            distinct.len() as u32 - 1
        })
    };
    let positions: UInt32Array = texts.iter().map(|text| text.map(&mut code)).collect();
    if distinct.is_empty() {
        return Ok(new_null_array(&DataType::Null, texts.len()));
    }
    // `month=01` is a number, but `agent=007` is not.
    let is_padded = |text: &&str| text.len() > 2 && matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
    let guesses = TYPES.iter().filter(|_| !distinct.iter().any(is_padded));
    let typed = expected
        .into_iter()
        .chain(guesses)
        .find_map(|data_type| Some((parse(&distinct, data_type)?, data_type)));
    let (values, data_type) = typed.unwrap_or_else(|| {
        (distinct.iter().map(|&text| Value::Text(text.to_owned())).collect(), &DataType::Utf8)
    });
    Ok(take(&array_of(&values, data_type)?, &positions, None).expect("the positions are in range"))
}

/// The values of some distinct texts, unless one has none, or two have the same, as 1.1 and 1.10 do.
fn parse(texts: &[&str], data_type: &DataType) -> Option<Vec<Value>> {
    let parse = |text: &&str| match data_type {
        DataType::Boolean => Value::parse(&text.to_ascii_lowercase(), data_type),
        _ => Value::parse(text, data_type),
    };
    let values: Vec<_> = texts.iter().map(parse).collect::<Option<_>>()?;
    let distinct: hashbrown::HashSet<_> = values.iter().map(|value| value.display(data_type)).collect();
    (distinct.len() == values.len()).then_some(values)
}
