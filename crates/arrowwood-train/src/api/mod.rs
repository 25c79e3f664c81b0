//! The jobs that other crates call. Start reading at `train.rs`.

mod bench;
mod best_cuts;
mod prune;
mod train;
mod worker;

pub use bench::{BenchRoot, BenchRows};
pub use best_cuts::{Cut, best_cuts};
pub use prune::{PruneOptions, prune};
pub use train::{Fit, train, train_with_validation};
pub use worker::Worker;
