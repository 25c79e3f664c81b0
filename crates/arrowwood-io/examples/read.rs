//! Reads every column of a file, and prints what it became and how long that took.
//!
//! `cargo run --release -p arrowwood-io --example read -- FILE`

use std::error::Error;
use std::time::Instant;

use arrowwood_io::{ReadOptions, Request, Source};
use arrowwood_table::{Kind, Progress};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("name a Parquet, Arrow or CSV file")?;
    let start = Instant::now();
    let source = Source::open(&[path], &ReadOptions::default())?;
    let schema = source.schema();
    let supported = schema.fields().iter().filter(|field| Kind::of(field).is_some());
    let requests: Vec<_> = supported.map(|field| Request::Feature(field.name().clone())).collect();
    let table = source.read(&requests, &Progress::default())?;
    let elapsed = start.elapsed();

    for column in &table.columns {
        let unit = if column.bins().is_some() { "bins" } else { "levels" };
        println!("{:?}: {:?}, {} {unit}", column.name(), column.kind(), column.cardinality());
    }
    println!("{} rows in {elapsed:.2?}", table.rows);
    Ok(())
}
