//! Timing each stage of the engine on this machine.

mod machine;
mod report;
mod sample;

use std::hint::black_box;
use std::num::NonZeroUsize;
use std::time::Instant;

use arrowwood_count::{ClassTable, Kernel, class_tables};
use arrowwood_measure::Contingency;
use arrowwood_model::{Algorithm, Criterion};
use arrowwood_table::{Column, Progress};
use arrowwood_train::{Dataset, Labels, Options, check_frequencies};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use self::machine::{Memory, processor};
pub use self::report::{Benchmark, Rate, Run, Stage};
use crate::rank::read;
use crate::{Data, Error, RankOptions, Roles, Task};

/// The tree that is grown, which is that of the comparisons with other libraries.
const DEPTH: usize = 10;
const MIN_LEAF: f64 = 20.0;
/// Quick work is repeated within a timing until it has taken this many seconds, which the clock can resolve.
const LEAST_SECONDS: f64 = 0.005;

type Score = fn(&Contingency) -> f64;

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

    progress.begin("timing", (kernels.len() * threads.len()) as u64);
    let (memory, mut runs) = (Memory::new(), Vec::new());
    for (kernel, &threads) in
        kernels.iter().flat_map(|&kernel| threads.iter().map(move |threads| (kernel, threads)))
    {
        let pool =
            ThreadPoolBuilder::new().num_threads(threads).start_handler(move |_| kernel.pin_to_thread());
        let pool = pool.build().map_err(|cause| Error::Threads { cause: cause.to_string() })?;
        runs.push(pool.install(|| work.run(&memory))?);
        progress.advance(1);
    }
    Ok(Benchmark {
        cpu: processor(),
        table: work.file,
        rows: work.classes.len(),
        features: work.data.features.len(),
        classes: work.classes.cardinality(),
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
    /// The target's codes, which for a numeric target are at most 255 bins.
    classes: Column,
    repeat: NonZeroUsize,
}

impl<'a> Work<'a> {
    fn new(table: &'a BenchTable, repeat: NonZeroUsize, progress: &Progress) -> Result<Self, Error> {
        let (file, data) = Self::read(table, progress)?;
        let classes = match &data.labels {
            Labels::Classes(column) => column.clone(),
            Labels::Numbers(numbers) => Column::from_numbers(&numbers.name, numbers.values.clone()),
        };
        Ok(Self { table, file, data, classes, repeat })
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

    fn run(&self, memory: &Memory) -> Result<Run, Error> {
        let quiet = Progress::default();
        let cells = self.classes.len() * self.data.features.len();
        let tables = self.count();
        let table_cells = tables.iter().map(|table| table.cells().count()).sum();
        let options = Options {
            algorithm: Algorithm::Cart,
            max_depth: Some(DEPTH),
            min_leaf: Some(MIN_LEAF),
            ..Options::default()
        };
        let grow = || {
            arrowwood_train::train(self.data.clone(), &options, &quiet)
                .map_err(|cause| Error::training(&self.file, cause))
        };

        let mut stages = vec![
            self.stage("read", cells, || Self::read(self.table, &quiet))?,
            self.stage("count", cells, || Ok(self.count()))?,
        ];
        let criteria: [(_, Score); 3] = [
            (Criterion::Gini, Contingency::gini_gain),
            (Criterion::Entropy, Contingency::information_gain),
            (Criterion::GainRatio, Contingency::gain_ratio),
        ];
        for (criterion, score) in criteria {
            let score = || Ok(tables.par_iter().map(|table| score(&contingency(table))).collect::<Vec<_>>());
            stages.push(self.stage(&format!("score {criterion}"), table_cells, score)?);
        }
        stages.push(self.stage("grow", cells, grow)?);
        Ok(Run {
            instruction_set: Kernel::detect().name(),
            threads: rayon::current_num_threads(),
            memory_bytes_per_second: self
                .stage("memory", Memory::BYTES, || Ok(memory.read()))?
                .cells_per_second,
            checksum: checksum(&tables),
            stages,
        })
    }

    fn count(&self) -> Vec<ClassTable> {
        let features = self.data.features.iter();
        let features = features.map(|column| {
            (column.codes().as_slice(), column.cardinality() + usize::from(column.has_missing()))
        });
        let classes = (self.classes.codes().as_slice(), self.classes.cardinality());
        class_tables(Kernel::detect(), &features.collect::<Vec<_>>(), classes)
            .expect("the columns are of one table")
    }

    fn stage<T>(
        &self,
        name: &str,
        cells: usize,
        work: impl Fn() -> Result<T, Error>,
    ) -> Result<Stage, Error> {
        let time = |_| {
            let (start, mut turns) = (Instant::now(), 0.0);
            while turns == 0.0 || start.elapsed().as_secs_f64() < LEAST_SECONDS {
                black_box(work()?);
                turns += 1.0;
            }
            Ok(start.elapsed().as_secs_f64() / turns)
        };
        Ok(Stage::new(name, cells, (0..self.repeat.get()).map(time).collect::<Result<_, Error>>()?))
    }
}

fn contingency(table: &ClassTable) -> Contingency {
    Contingency::from_cells(
        table.cells().map(|(level, class, rows)| (level as usize, class as usize, rows as f64)),
    )
}

/// The CRC-32 of every cell's feature, level, class and count.
fn checksum(tables: &[ClassTable]) -> String {
    let mut hasher = crc32fast::Hasher::new();
    for (table, feature) in tables.iter().zip(0..) {
        let numbers =
            table.cells().flat_map(|(level, class, rows)| [feature, level.into(), class.into(), rows]);
        numbers.for_each(|number: u64| hasher.update(&number.to_le_bytes()));
    }
    format!("{:08x}", hasher.finalize())
}
