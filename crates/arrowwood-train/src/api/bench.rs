//! The builder's work at the root of a tree, in steps that can be repeated and timed.
//!
//! Nothing here counts or searches by itself: each step is the call that growing a tree makes.

use arrowwood_count::{CodeSet, Kernel};
use arrowwood_model::{Algorithm, Criterion};
use arrowwood_table::Column;
use rayon::prelude::*;
use smallvec::SmallVec;

use crate::data::{Dataset, check_classes};
use crate::error::Error;
use crate::fit::Prepared;
use crate::grow::Counting;
use crate::histogram::{Histogram, HistogramBuffers, NodeColumn, Rows, with_codes};
use crate::options::Options;
use crate::parallel::{LEAST_SHARED_CELLS, Parallelism, WorkspacePool};
use crate::search::{Search, Workspace};
use crate::settings::Settings;

/// A table whose rows are grouped by class, as they are when a CART tree starts to grow.
pub struct BenchRows {
    prepared: Prepared,
    /// One for each criterion that suits the target.
    settings: Vec<Settings>,
}

/// The root of a tree on some [`BenchRows`].
pub struct BenchRoot<'a> {
    kernel: Kernel,
    rows: Rows<'a>,
    features: &'a [Column],
    settings: &'a [Settings],
    unit: f64,
    workspaces: WorkspacePool<Workspace>,
}

impl BenchRows {
    /// Refuses the rows that training would.
    pub fn new(data: Dataset) -> Result<Self, Error> {
        let data = data.validated()?;
        let criteria: &[_] = match data.labels.is_classes() {
            true => &[Criterion::Gini, Criterion::Entropy, Criterion::GainRatio],
            false => &[Criterion::SquaredError],
        };
        let settings = criteria.iter().map(|&criterion| {
            let options =
                Options { algorithm: Algorithm::Cart, criterion: Some(criterion), ..Options::default() };
            Settings::new(&options, data.labels.name(), data.labels.is_classes(), false)
        });
        let settings: Vec<_> = settings.collect::<Result<_, _>>()?;
        let target = data.labels.name().to_owned();
        let prepared = Prepared::new(data, &settings[0])?;
        check_classes(&target, prepared.store.runs.len())?;
        Ok(Self { prepared, settings })
    }

    /// The root, with its histograms counted by this kernel.
    pub fn root(&mut self, kernel: Kernel) -> BenchRoot<'_> {
        let Self { prepared: Prepared { features, store, .. }, settings } = self;
        let (unit, workspaces) = (store.unit, WorkspacePool::default());
        let mut root = BenchRoot { kernel, rows: store.root(), features, settings, unit, workspaces };
        root.count();
        root
    }
}

impl BenchRoot<'_> {
    /// Counts the histograms afresh.
    pub fn count(&mut self) {
        self.rows.columns.iter_mut().for_each(|column| column.histogram = Vec::new());
        self.rows.count(self.kernel, &mut Parallelism::Parallel(&self.workspaces));
    }

    /// The rows times the features that [`count`](Self::count) counts. A feature whose histogram would be far
    /// larger than its rows is left for the search to count.
    pub fn counted_cells(&self) -> usize {
        self.rows.labels.len()
            * self.rows.columns.iter().filter(|column| !column.histogram.is_empty()).count()
    }

    /// The criteria that suit the target.
    pub fn criteria(&self) -> Vec<Criterion> {
        self.settings.iter().map(|settings| settings.criterion).collect()
    }

    /// Searches for the best split by one of the [`criteria`](Self::criteria), and gives its fall in impurity.
    pub fn search(&mut self, criterion: Criterion) -> Option<f64> {
        let settings = self.settings.iter().find(|settings| settings.criterion == criterion)?;
        if !self.is_open() {
            return None;
        }
        let mut search = Search::new(self.features, settings, self.unit);
        search.kernel = self.kernel;
        let cells = self.rows.labels.len() * self.rows.columns.len();
        let best = if cells >= LEAST_SHARED_CELLS && rayon::current_num_threads() > 1 {
            search.best(&mut self.rows, &mut Parallelism::Parallel(&self.workspaces))
        } else {
            self.workspaces.lend(|workspace| search.best(&mut self.rows, &mut Parallelism::Serial(workspace)))
        };
        best.map(|(_, fall)| fall)
    }

    /// The boundaries between one value of a feature and the next, over all features, where missing is one more
    /// value. There are none if the target is constant, since nothing is then searched.
    pub fn candidate_splits(&self) -> usize {
        let (rows, features) = (&self.rows, self.features);
        let splits = |column: &NodeColumn| {
            let source = &features[column.feature as usize];
            let mut held = vec![false; column.missing as usize + 1];
            with_codes!(&column.codes, codes => mark(codes, &mut held));
            let has_missing = held.pop() == Some(true);
            let known = if source.bins().is_some() {
                let bins = CodeSet::of(column.slots as usize, 0..column.missing);
                let mut keys: Vec<_> = rows.keys_in(column.feature, source, &bins).map(|row| row.1).collect();
                keys.sort_unstable();
                keys.chunk_by(u64::eq).count()
            } else {
                held.into_iter().filter(|&is_held| is_held).count()
            };
            (known + usize::from(has_missing)).saturating_sub(1)
        };
        if self.is_open() { rows.columns.par_iter().map(splits).sum() } else { 0 }
    }

    /// Visits the feature, code, class and sum of every histogram entry that is not 0, in that order. For a
    /// numeric target, the number of a moment stands in for the class.
    pub fn for_each_sum(&self, mut visit: impl FnMut(u32, u32, u32, i64)) {
        let (labels, mut moments, mut buffers) = (&self.rows.labels, Vec::new(), HistogramBuffers::default());
        if self.rows.columns.iter().any(|column| column.histogram.is_empty()) {
            labels.expand(self.kernel, 0..labels.len(), &mut moments);
        }
        for column in &self.rows.columns {
            let histogram = Histogram::<SmallVec<[i64; 8]>>::new(column, labels, &moments, &mut buffers);
            for group in 0..histogram.len() {
                for (channel, sum) in histogram.group(group).entries().filter(|entry| entry.1 != 0) {
                    let class = labels.runs().get(channel).map_or(channel as u32, |run| run.class);
                    visit(column.feature, histogram.code(group), class, sum);
                }
            }
        }
    }

    fn is_open(&self) -> bool {
        Counting::new(self.features, &self.settings[0], self.unit).is_open(&self.rows.labels, 0)
    }
}

fn mark<C: arrowwood_count::Code>(codes: &[C], held: &mut [bool]) {
    codes.iter().for_each(|&code| held[code.into() as usize] = true);
}
