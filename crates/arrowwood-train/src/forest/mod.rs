//! Random forests, and trees of several targets. Every tree reads one table, which none of them changes.
//!
//! 1. `population.rs` lists the rows that count, and `bagging.rs` draws each tree's.
//! 2. Each thread grows whole trees, with the strategy in `grow/sampling.rs`.
//! 3. `assemble.rs` packs them into a model.
//! 4. `out_of_bag.rs` scores it, which is also how `tune.rs` chooses the default forest's settings.

mod assemble;
mod bagging;

mod identifiers;
mod out_of_bag;
mod population;
mod tune;

use std::sync::{Arc, Mutex, PoisonError};

use arrowwood_model::{Algorithm, Model};
use arrowwood_table::Progress;
use rayon::prelude::*;

use self::assemble::Grown;
use self::bagging::Bagging;
use self::population::Population;
use crate::data::TrainingSet;
use crate::error::Error;
use crate::evidence::Evidence;
use crate::grow::{Sampled, Sampling, grow_nodes};
use crate::histogram::FeatureSource;
use crate::options::Options;
use crate::parallel::WorkspacePool;
use crate::random::draw;
use crate::search::{Drawing, Search, Workspace};
use crate::settings::{NODE_BYTES, Settings};
use crate::tune::{Significance, cap_outliers};

pub use out_of_bag::{Bags, OutOfBag};
pub(crate) use population::leave_out_unlabelled;

/// The multiple of its chance gain that a split on many levels forfeits.
const PENALTY_FACTOR: f64 = 2.4;
/// What a thread takes for each of the table's rows while it grows a tree.
const BAG_BYTES_A_ROW: f64 = 48.0;

/// Grows forests on one table.
struct Grower<'a> {
    table: &'a TrainingSet,
    population: Arc<Population>,
    bagging: Arc<Bagging>,
    feature_source: FeatureSource<'a>,
    settings: Settings,
    options: &'a Options,
    /// The weight of an effective row.
    row_weight: f64,
    /// Each target's estimate with no split.
    constants: Vec<Vec<(u32, f64)>>,
    progress: &'a Progress,
}

/// The settings that the default forest chooses.
#[derive(Clone, Copy)]
struct Hyperparameters {
    min_leaf: f64,
    /// How many features a node draws.
    features: usize,
}

/// Trains a forest, or a tree that draws at random or has several targets, on rows in memory that have every
/// target. The model comes with its bags, what the rows amount to, and notes for the user.
pub(crate) fn train(
    mut table: TrainingSet,
    mut settings: Settings,
    options: &Options,
    progress: &Progress,
) -> Result<(Model, Option<Bags>, Evidence, Vec<String>), Error> {
    let is_auto = settings.algorithm == Algorithm::Auto;
    let evidence = Evidence::new(&table, table.data.labels.factors(&settings)?, is_auto, progress)?;
    let significance =
        Significance { row_weight: evidence.row_weight(true), features: table.features().len() };
    let (mut notes, mut first_copies, row_weight) = (Vec::new(), None, significance.row_weight.usual);
    if is_auto {
        first_copies =
            evidence.duplicates.as_ref().map(|found| found.all_first_copies(&table, progress)).transpose()?;
        if table.more_labels.is_empty() {
            notes.extend(cap_outliers(&mut table, significance, &settings, progress)?);
        }
        notes.extend(identifiers::leave_out_identifiers(&mut table, &evidence, &settings, progress)?);
        notes.extend(evidence.note());
    }

    let (population, store) = Population::new(&table, &settings)?;
    let mut bagging = Bagging::new(store, options.drawn_rows(), options.seed);
    if let Some(first_copies) = first_copies {
        bagging.keep_together(&first_copies, table.data.labels.len());
    }
    match &table.data.weights {
        Some(frequencies) if evidence.has_separate_copies() => bagging.separate_copies(&frequencies.values),
        Some(_) if is_auto => bagging.thin_light_rows(),
        _ => {}
    }
    if is_auto {
        bagging.without_oversampling();
        (settings.penalty_factor, settings.spares_thresholds) = (PENALTY_FACTOR, true);
        settings.row_weight = row_weight * bagging.design_effect();
    }

    let (features, trees) = (table.features(), options.trees.unwrap_or(1));
    let drawn =
        options.drawn_features(settings.criterion).map_or(usize::MAX, |drawn| drawn.of(features.len()));
    let mut parameters = Hyperparameters { min_leaf: settings.min_leaf, features: drawn };
    let free = [options.min_leaf.is_none(), options.max_features.is_none()];
    let is_tuned = is_auto && bagging.draws_rows() && free.contains(&true);
    let grower = Grower {
        table: &table,
        constants: population.means.iter().map(|means| (0..).zip(means.iter().copied()).collect()).collect(),
        population: population.into(),
        bagging: bagging.into(),
        feature_source: FeatureSource::new(features),
        settings,
        options,
        row_weight,
        progress,
    };
    if is_tuned {
        parameters = grower.choose_parameters(trees, parameters, free)?;
    }
    let (mut model, mut bags) = grower.grow(trees, parameters, "growing")?;
    if let Some(bags) = bags.as_mut().filter(|_| is_tuned)
        && let Some(mut rows) = bags.assess(&model, progress)?
    {
        let tuning = grower.shrink(&mut model, &mut rows, parameters);
        model = model.with_tuning(tuning).with_importances(&rows.importances);
        bags.remember(rows);
    }
    let model = model.with_row_weight(evidence.effective_weight());
    Ok((model, bags, evidence, notes))
}

impl Grower<'_> {
    /// What scoring so many trees out of bag takes for each row: a bit for each tree, and a few copies of the
    /// row's estimates.
    fn out_of_bag_bytes_a_row(&self, trees: usize) -> f64 {
        let entries: usize =
            self.constants.iter().map(|means| means.len().min(trees.max(tune::MOST_SHRUNK_CLASSES))).sum();
        if self.bagging.draws_rows() { (trees / 8 + 3 * (24 + 16 * entries)) as f64 } else { 0.0 }
    }

    /// So many trees as a model, and the rows that each did without, if any.
    fn grow(
        &self,
        trees: usize,
        parameters: Hyperparameters,
        phase: &'static str,
    ) -> Result<(Model, Option<Bags>), Error> {
        let Self { table, population, bagging, feature_source, options, progress, .. } = self;
        let (features, rows) = (table.features(), bagging.store.rows);
        let settings = Settings { min_leaf: parameters.min_leaf, ..self.settings.clone() };
        progress.begin(phase, (rows * trees) as u64);
        let (pool, search) =
            (WorkspacePool::<Workspace>::default(), Search::new(features, &settings, bagging.unit()));
        let (busy, held) = (rayon::current_num_threads().min(trees) as f64, Mutex::new([0.0; 2]));
        let per_row = busy * BAG_BYTES_A_ROW + self.out_of_bag_bytes_a_row(trees);
        settings.budget.admit(per_row * rows as f64)?;
        let grow_tree = |tree: usize| {
            if progress.is_cancelled() {
                return Err(Error::Cancelled);
            }
            // The first tree is also held unpacked, at the end.
            let settings = Settings { budget: settings.budget.for_one_of(busy + 1.0), ..settings.clone() };
            pool.lend(|workspace| {
                let mut bag = bagging.bag(tree);
                let bag_rows = bag.rows;
                progress.advance((rows - bag_rows) as u64);
                let drawing = match parameters.features {
                    usize::MAX => Drawing::ALL,
                    count => Drawing { count, seed: Some(draw(draw(options.seed, tree as u64), 1)) },
                };
                let root =
                    Sampled { rows: bag.root(), features: (0..features.len() as u32).collect(), drawing };
                let (strategy, weight) = (
                    Sampling::new(search, feature_source, population.multi_target()),
                    root.rows.labels.weight(),
                );
                // With trees enough for every thread, each has one to itself.
                let alone = (trees >= rayon::current_num_threads()).then_some(workspace);
                let binary_nodes = grow_nodes(&strategy, (root, weight), &settings, alone, progress);
                settings
                    .budget
                    .check((bag_rows as f64 * (trees as f64 / (busy + 1.0) / 3.0).max(1.0)) as u64)?;
                let grown = Grown::new(&binary_nodes, population, features);
                // The trees are alike, so the first few tell what all will take.
                let [count, bytes] = &mut *held.lock().unwrap_or_else(PoisonError::into_inner);
                (*count, *bytes) = (*count + 1.0, *bytes + grown.bytes(features) as f64);
                let working = per_row * rows as f64 + (binary_nodes.len() as u64 * NODE_BYTES) as f64;
                settings.budget.admit(*bytes / *count * trees as f64 + working).map(|()| grown)
            })
        };
        let grown =
            (0..trees).into_par_iter().with_max_len(1).map(grow_tree).collect::<Result<Vec<_>, _>>()?;
        if progress.is_cancelled() {
            return Err(Error::Cancelled);
        }
        drop(pool);

        let (model, tested) = assemble::model(grown, population, features, &settings, options.alpha);
        Ok((model, bagging.draws_rows().then(|| Bags::new(self, &tested, trees))))
    }
}
