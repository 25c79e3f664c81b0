//! What a benchmark found.

use serde::Serialize;

/// What a benchmark found. It serialises as `arrowwood bench --json` prints it.
#[derive(Clone, Debug, Serialize)]
pub struct Benchmark {
    /// The processor's name.
    pub cpu: String,
    /// The table's name.
    pub table: String,
    /// Its rows.
    pub rows: usize,
    /// Its features. A cell is one row of one feature.
    pub features: usize,
    /// The classes that were counted, which for a numeric target are at most 255 bins.
    pub classes: usize,
    /// How often each stage was timed.
    pub repeat: usize,
    /// The first run's checksum, which every other's should equal.
    pub checksum: String,
    /// One for each instruction set and number of threads.
    pub runs: Vec<Run>,
}

/// The timings of one instruction set on one number of threads.
#[derive(Clone, Debug, Serialize)]
pub struct Run {
    /// The instruction set, as `ARROWWOOD_SIMD` spells it.
    pub instruction_set: &'static str,
    /// The number of threads.
    pub threads: usize,
    /// How fast they read memory. A cell is usually a byte, so this is the limit for a table beyond the cache.
    pub memory_bytes_per_second: Rate,
    /// The CRC-32 of the counts, in hexadecimal.
    pub checksum: String,
    /// Reading, counting, scoring under each criterion, and growing.
    pub stages: Vec<Stage>,
}

/// The timings of one stage.
#[derive(Clone, Debug, Serialize)]
pub struct Stage {
    /// What was timed.
    pub name: String,
    /// The cells that it works on: of the class-by-value tables for scoring, and otherwise of the data.
    pub cells: usize,
    /// The median time.
    pub seconds: f64,
    /// The cells over each time.
    pub cells_per_second: Rate,
}

/// The median and the spread of some speeds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rate {
    /// The middle speed.
    pub median: f64,
    /// The slowest.
    pub min: f64,
    /// The fastest.
    pub max: f64,
}

impl Stage {
    /// Sums up one or more timings.
    pub(super) fn new(name: &str, cells: usize, mut times: Vec<f64>) -> Self {
        times.sort_by(f64::total_cmp);
        let last = times.len() - 1;
        let seconds = times[last / 2].midpoint(times[last.div_ceil(2)]);
        let [median, min, max] = [seconds, times[last], times[0]].map(|seconds| cells as f64 / seconds);
        Self { name: name.to_owned(), cells, seconds, cells_per_second: Rate { median, min, max } }
    }
}
