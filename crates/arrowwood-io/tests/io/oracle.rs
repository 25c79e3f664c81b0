//! What must hold of any column, given its rows.

use std::cmp::Ordering;

use arrow::array::Array;
use arrowwood_io::Source;
use arrowwood_table::{Codes, Column, Kind, Progress, Value};

pub type Rows = Vec<Option<Value>>;

pub fn rows_of(array: &dyn Array) -> Rows {
    (0..array.len()).map(|row| Value::at(array, row)).collect()
}

pub fn order(a: &Value, b: &Value) -> Ordering {
    a.compare(b).unwrap()
}

/// Checks a categorical or ordered column.
pub fn check(column: &Column, rows: &Rows) {
    let context = column.data_type();
    assert_eq!(column.len(), rows.len());
    assert!(rows_of(&column.to_arrow()) == *rows, "{context}");
    assert_eq!(column.has_missing(), rows.contains(&None), "{context}");

    let (codes, missing) = (column.codes(), column.cardinality() as u32);
    let largest = missing.saturating_sub((!column.has_missing()).into());
    assert!(matches!(
        (codes, largest),
        (Codes::U8(_), ..256) | (Codes::U16(_), 256..65_536) | (Codes::U32(_), 65_536..)
    ));
    assert!(
        (0..rows.len())
            .all(|row| codes.get(row) <= missing && (codes.get(row) == missing) == rows[row].is_none())
    );

    let mut known: Vec<u32> = (0..rows.len() as u32).filter(|&row| rows[row as usize].is_some()).collect();
    let value = |row: u32| rows[row as usize].as_ref().unwrap();
    let code = |row: u32| codes.get(row as usize);
    known.sort_by(|&a, &b| order(value(a), value(b)));
    let mut keys = Vec::new();
    match column.bins() {
        Some(bins) => bins.gather(&known, &mut keys),
        None => keys.extend(known.iter().map(|&row| u64::from(code(row)))),
    }

    let mut distinct = 1;
    for (pair, keys) in known.windows(2).zip(keys.windows(2)) {
        let (a, b) = (value(pair[0]), value(pair[1]));
        assert_eq!(keys[0].cmp(&keys[1]), order(a, b), "{context}");
        if a == b {
            assert_eq!(code(pair[0]), code(pair[1]), "{context}");
            continue;
        }
        distinct += 1;
        let shares_bin =
            code(pair[0]) == code(pair[1]) && !column.bins().unwrap().is_single(code(pair[0]) as u8);
        assert!(shares_bin || code(pair[0]) < code(pair[1]), "{context}");
        if column.kind() == Kind::Ordered {
            let threshold = column.threshold(keys[0], keys[1]);
            assert!(
                order(a, &threshold).is_le() && order(&threshold, b).is_lt(),
                "{a:?} {threshold:?} {b:?}"
            );
            assert_eq!(Value::parse(&threshold.display(context), context), Some(threshold));
        }
    }
    assert_eq!(column.bins().is_some(), column.kind() == Kind::Ordered && distinct > 255, "{context}");
    assert_eq!(column.levels().is_some(), column.bins().is_none());
}

/// The rows of the named columns, by scanning.
pub fn scan(source: Source, names: &[String]) -> Result<Vec<Rows>, arrowwood_table::Error> {
    let mut columns = vec![Rows::new(); names.len()];
    let mut next_row = 0;
    source.scan(names, &Progress::default(), Ok::<_, arrowwood_table::Error>, |block| {
        assert_eq!(block.first_row, next_row);
        next_row += block.rows as u64;
        for (rows, slice) in columns.iter_mut().zip(&block.slices) {
            assert_eq!(slice.len(), block.rows);
            rows.extend(rows_of(&slice.to_arrow()));
        }
        Ok(())
    })?;
    Ok(columns)
}
