//! Prints the seconds that one job takes through the Rust API, with the system's allocator.
//!
//! `time-job VERB TABLE MODEL [NAME=VALUE]...` is how `matrix.py` calls it. The target is `y`.

use std::collections::HashMap;
use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use arrowwood::{Binning, EntropyOptions, Options, Progress, RankOptions, Roles, TrainOptions};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [verb, table, model, options @ ..] = &arguments[..] else { return Err("too few arguments".into()) };
    let options: HashMap<_, _> = options.iter().filter_map(|option| option.split_once('=')).collect();
    let number = |name| options.get(name).map(|text| text.parse::<usize>()).transpose();
    let (progress, start) = (&Progress::default(), Instant::now());

    match verb.as_str() {
        "train" => {
            let tree = Options {
                algorithm: options.get("algorithm").unwrap_or(&"auto").parse()?,
                max_depth: number("max_depth")?,
                min_leaf: number("min_leaf")?.map(|rows| rows as f64),
                trees: number("trees")?,
                max_features: options.get("max_features").map(|text| text.parse()).transpose()?,
                ..Options::default()
            };
            let options = TrainOptions { tree, save_to: Some(model.into()), ..TrainOptions::new("y") };
            black_box(arrowwood::train(table, options, progress)?);
        }
        "predict" => {
            black_box(
                arrowwood::predict(&arrowwood::load(model)?, table, &Default::default())?
                    .collect(progress)?,
            );
        }
        "evaluate" => {
            black_box(arrowwood::evaluate(&arrowwood::load(model)?, table, &Default::default(), progress)?);
        }
        "rank" => {
            black_box(arrowwood::rank(table, &RankOptions::new("y"), progress)?);
        }
        "counts" => {
            let roles =
                Roles { features: options.get("features").map(|&list| vec![list.into()]), ..Roles::new("y") };
            black_box(arrowwood::counts(table, &roles, progress)?.batches(Binning::Values)?);
        }
        "entropy" => {
            let list = |name| options.get(name).map(|&list| list.to_owned()).into_iter().collect();
            let options =
                EntropyOptions { of: list("of"), given: list("given"), ..EntropyOptions::default() };
            black_box(arrowwood::entropy(table, &options, progress)?);
        }
        other => return Err(format!("there is no job {other:?}").into()),
    }
    println!("{}", start.elapsed().as_secs_f64());
    Ok(())
}
