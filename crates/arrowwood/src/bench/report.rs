//! What a benchmark found.

use serde::Serialize;

/// What a benchmark found. It serialises as `arrowwood bench --json` prints it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Benchmark {
    /// The processor's name.
    pub cpu: String,
    /// The table's name.
    pub table: String,
    /// Its rows.
    pub rows: usize,
    /// Its features. A cell is one row of one feature.
    pub features: usize,
    /// The target's classes, or 0 if it is a number.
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
#[non_exhaustive]
pub struct Run {
    /// The instruction set, as `ARROWWOOD_SIMD` spells it.
    pub instruction_set: &'static str,
    /// The number of threads.
    pub threads: usize,
    /// How fast they read memory. A cell is usually a byte, so this is the limit for a table beyond the cache.
    pub memory_bytes_per_second: Rate,
    /// The CRC-32 of the root's histograms, in hexadecimal.
    pub checksum: String,
    /// Reading, counting, scoring under each criterion, and growing. The first and the last are timed only for
    /// the instruction set in use.
    pub stages: Vec<Stage>,
}

/// The timings of one stage.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Stage {
    /// What was timed.
    pub name: String,
    /// The cells that it works on: for scoring, the histograms' entries that are not 0, and otherwise the
    /// data's.
    pub cells: usize,
    /// The median time.
    pub seconds: f64,
    /// The cells over each time.
    pub cells_per_second: Rate,
    /// For scoring, the candidate splits: each feature's distinct values less one, where missing is a value.
    /// A split counts whether the search scores it or rules it out by a bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub splits: Option<usize>,
    /// The splits over each time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub splits_per_second: Option<Rate>,
}

/// The median and the range of some speeds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Rate {
    /// The middle speed.
    pub median: f64,
    /// The slowest.
    pub min: f64,
    /// The fastest.
    pub max: f64,
}

impl Stage {
    /// Sums up one or more timings, which are in order.
    pub(super) fn new(name: &str, cells: usize, splits: Option<usize>, times: Vec<f64>) -> Self {
        Self {
            name: name.to_owned(),
            cells,
            seconds: median(&times),
            cells_per_second: Rate::new(cells, &times),
            splits,
            splits_per_second: splits.map(|splits| Rate::new(splits, &times)),
        }
    }
}

impl Rate {
    /// The speeds of so much `work` in one or more timings, which are in order.
    pub(super) fn new(work: usize, times: &[f64]) -> Self {
        let [median, min, max] =
            [median(times), times[times.len() - 1], times[0]].map(|time| work as f64 / time);
        Self { median, min, max }
    }
}

fn median(times: &[f64]) -> f64 {
    times[(times.len() - 1) / 2].midpoint(times[times.len() / 2])
}
