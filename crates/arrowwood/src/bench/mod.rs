//! Timing each stage of training on this machine.
//!
//! Counting and searching are timed at the root of a tree, through the builder's own calls.

mod machine;
mod report;
mod sample;

use std::hint::black_box;
use std::num::NonZeroUsize;
use std::time::Instant;

use arrowwood_count::Kernel;
use arrowwood_model::Algorithm;
use arrowwood_table::Progress;
use arrowwood_train::{BenchRoot, BenchRows, Dataset, Labels, Options, check_frequencies};
use rayon::ThreadPoolBuilder;

use self::machine::{Memory, processor};
pub use self::report::{Benchmark, Rate, Run, Stage};
use crate::rank::read;
use crate::{Data, Error, RankOptions, Roles, Task};

/// The tree that is grown, which is that of the comparisons with other libraries.
const DEPTH: usize = 10;
const MIN_LEAF: f64 = 20.0;
/// Quick work is repeated within a timing until it has taken this many seconds, which the clock can resolve.
const LEAST_SECONDS: f64 = 0.005;

/// A table that can be read again and again, and its columns.
pub struct BenchTable<'a> {
    /// Opens the table.
    pub data: &'a (dyn Fn() -> Data + Sync),
    /// The target, the features and any weight.
    pub columns: Roles,
    /// Whether the target is classes or a number; `None` to tell from its values.
    pub task: Option<Task>,
}

/// Times reading, counting, scoring and growing, `repeat` times each, on a table or else a built-in one.
///
/// It does so for each instruction set up to the one in use, on 1, 2, 4 and so on threads up to those of
/// the current pool.
pub fn bench(
    table: Option<BenchTable>,
    repeat: NonZeroUsize,
    progress: &Progress,
) -> Result<Benchmark, Error> {
    let Some(table) = table else {
        let file = sample::write()?;
        let RankOptions { columns, task, .. } = RankOptions::new(sample::TARGET);
        let table = BenchTable { data: &|| file.path().into(), columns, task };
        return Ok(Benchmark { table: sample::NAME.to_owned(), ..bench(Some(table), repeat, progress)? });
    };
    let work = Work::new(&table, repeat, progress)?;
    let most = rayon::current_num_threads();
    let threads: Vec<_> =
        (0..).map(|power| 1 << power).take_while(|&threads| threads < most).chain([most]).collect();
    let mut kernels = Kernel::available();
    kernels
        .truncate(kernels.iter().position(|&kernel| kernel == Kernel::detect()).map_or(1, |last| last + 1));

    let mut rows = BenchRows::new(work.data.clone()).map_err(|cause| Error::training(&work.file, cause))?;
    let splits = rows.root(Kernel::detect()).candidate_splits();

    progress.begin("timing", (kernels.len() * threads.len()) as u64);
    let (memory, mut runs) = (Memory::new(), Vec::new());
    for kernel in kernels {
        for &threads in &threads {
            progress.check()?;
            let pool =
                ThreadPoolBuilder::new().num_threads(threads).start_handler(move |_| kernel.pin_to_thread());
            let pool = pool.build().map_err(|cause| Error::Threads { cause: cause.to_string() })?;
            runs.push(pool.install(|| work.run(kernel, &mut rows, splits, &memory))?);
            progress.advance(1);
        }
    }
    let classes = match &work.data.labels {
        Labels::Classes(column) => column.cardinality(),
        Labels::Numbers(_) => 0,
    };
    Ok(Benchmark {
        cpu: processor(),
        rows: work.rows(),
        table: work.file,
        features: work.data.features.len(),
        classes,
        repeat: repeat.get(),
        checksum: runs[0].checksum.clone(),
        runs,
    })
}

/// A table in memory, and the stages that are timed on it.
struct Work<'a> {
    table: &'a BenchTable<'a>,
    file: String,
    data: Dataset,
    repeat: NonZeroUsize,
}

impl<'a> Work<'a> {
    fn new(table: &'a BenchTable, repeat: NonZeroUsize, progress: &Progress) -> Result<Self, Error> {
        let (file, data) = Self::read(table, progress)?;
        Ok(Self { table, file, data, repeat })
    }

    fn rows(&self) -> usize {
        match &self.data.labels {
            Labels::Classes(column) => column.len(),
            Labels::Numbers(numbers) => numbers.values.len(),
        }
    }

    fn read(table: &BenchTable, progress: &Progress) -> Result<(String, Dataset), Error> {
        let source = (table.data)().open_for(&table.columns.target, Default::default())?;
        let (file, plan) = (source.name().to_owned(), table.columns.plan(&source, table.task)?);
        let (features, labels, weights) = read(source, &plan, progress)?;
        if let Some(copies) = weights.as_ref().filter(|_| plan.is_frequency) {
            check_frequencies(&copies.name, &copies.values, 0)
                .map_err(|cause| Error::training(&file, cause))?;
        }
        Ok((file, Dataset { features, labels, weights, held_out: None }))
    }

    /// Times every stage on the current pool. The root has so many candidate `splits`.
    fn run(
        &self,
        kernel: Kernel,
        rows: &mut BenchRows,
        splits: usize,
        memory: &Memory,
    ) -> Result<Run, Error> {
        let cells = self.rows() * self.data.features.len();
        let times = self.time(|| Self::read(self.table, &Progress::default()))?;
        let mut stages = vec![Stage::new("read", cells, None, times)];
        let mut root = rows.root(kernel);
        let times = self.time(|| {
            root.count();
            Ok(())
        })?;
        stages.push(Stage::new("count", root.counted_cells(), None, times));
        // Before any search, which drops the features that it finds constant.
        let (checksum, sums) = checksum(&root);
        for criterion in root.criteria() {
            let times = self.time(|| Ok(root.search(criterion)))?;
            stages.push(Stage::new(&format!("score {criterion}"), sums, Some(splits), times));
        }
        stages.push(Stage::new("grow", cells, None, self.time(|| self.grow())?));
        Ok(Run {
            instruction_set: kernel.name(),
            threads: rayon::current_num_threads(),
            memory_bytes_per_second: Rate::new(Memory::BYTES, &self.time(|| Ok(memory.read(kernel)))?),
            checksum,
            stages,
        })
    }

    fn grow(&self) -> Result<impl Sized, Error> {
        let options = Options {
            algorithm: Algorithm::Cart,
            max_depth: Some(DEPTH),
            min_leaf: Some(MIN_LEAF),
            ..Options::default()
        };
        arrowwood_train::train(self.data.clone(), &options, &Progress::default())
            .map_err(|cause| Error::training(&self.file, cause))
    }

    /// The seconds that `work` takes in each of the repeats, from the least up.
    fn time<T>(&self, mut work: impl FnMut() -> Result<T, Error>) -> Result<Vec<f64>, Error> {
        let time = |_| {
            let (start, mut turns) = (Instant::now(), 0.0);
            while turns == 0.0 || start.elapsed().as_secs_f64() < LEAST_SECONDS {
                black_box(work()?);
                turns += 1.0;
            }
            Ok(start.elapsed().as_secs_f64() / turns)
        };
        let mut times = (0..self.repeat.get()).map(time).collect::<Result<Vec<_>, Error>>()?;
        times.sort_by(f64::total_cmp);
        Ok(times)
    }
}

/// The CRC-32 of the feature, code, class and sum of every histogram entry that is not 0, and their number.
fn checksum(root: &BenchRoot) -> (String, usize) {
    let (mut hasher, mut sums) = (crc32fast::Hasher::new(), 0);
    root.for_each_sum(|feature, code, class, sum| {
        let numbers = [feature.into(), code.into(), class.into(), sum];
        numbers.iter().for_each(|number: &i64| hasher.update(&number.to_le_bytes()));
        sums += 1;
    });
    (format!("{:08x}", hasher.finalize()), sums)
}
