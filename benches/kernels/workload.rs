//! Seeded columns, and the timing of one case.

use std::hint::black_box;

use arrowwood_count::{Code, Kernel};
use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use fastrand::Rng;

/// The cells in a case: beyond the branch predictor's memory, but within the second-level cache.
pub const CELLS: usize = 1 << 18;

/// More cells than any cache holds.
pub const MEMORY_CELLS: usize = 1 << 27;

/// Codes below `slots`. A `skew` of 0 makes them even, and 1 follows Zipf's law.
pub fn codes<C: Code + TryFrom<usize>>(rows: usize, slots: usize, skew: f64) -> Vec<C> {
    let mut total = 0.0;
    let mut accumulate = |rank: usize| {
        total += (rank as f64).powf(-skew);
        total
    };
    let limits: Vec<f64> = (1..=slots).map(&mut accumulate).collect();
    let mut rng = Rng::with_seed(slots as u64);
    let draw = |_| {
        let point = rng.f64() * total;
        C::try_from(limits.partition_point(|&limit| limit < point)).unwrap_or_default()
    };
    (0..rows).map(draw).collect()
}

/// Times `work` with each kernel, and with `None`, for which it runs a plain loop.
pub fn compare<R>(
    criterion: &mut Criterion,
    operation: &str,
    case: &str,
    cells: usize,
    mut work: impl FnMut(Option<Kernel>) -> R,
) {
    let mut group = criterion.benchmark_group(operation);
    group.throughput(Throughput::Elements(cells as u64)).sampling_mode(SamplingMode::Flat);
    for kernel in [None].into_iter().chain(Kernel::available().into_iter().map(Some)) {
        let id = BenchmarkId::new(kernel.map_or("plain", Kernel::name), case);
        group.bench_function(id, |bencher| bencher.iter(|| work(black_box(kernel))));
    }
    group.finish();
}
