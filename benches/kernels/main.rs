//! Every kernel in every back end, beside a plain loop, on both sides of each switching threshold.
//!
//! A benchmark is named `operation/back end/case`, and its throughput is in cells: rows times columns.

mod counting;
mod moving;
mod selecting;
mod tables;
mod workload;

use std::time::Duration;

use criterion::Criterion;

fn main() {
    // There are hundreds of cases, and each is steady within a fraction of a second.
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400))
        .sample_size(10)
        .nresamples(2000)
        .configure_from_args();
    tables::bench(&mut criterion);
    counting::bench(&mut criterion);
    selecting::bench(&mut criterion);
    moving::bench(&mut criterion);
    criterion.final_summary();
}
