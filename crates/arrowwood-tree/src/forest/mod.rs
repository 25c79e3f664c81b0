//! Random forests, and trees of several targets. Every tree reads one table, which none of them changes.

mod assemble;
mod options;
mod out_of_bag;
mod population;
mod screen;

use arrowwood_table::Progress;
use rayon::prelude::*;

pub use options::{Bootstrap, Departure, MaxFeatures};
pub use out_of_bag::{Bags, OutOfBag};

use self::assemble::Grown;
use self::population::Population;
use crate::grow::{Crew, Sampled, Sampling, grow_nodes};
use crate::rows::{Draws, Stock, Workspace};
use crate::search::{Drawing, Search};
use crate::settings::Settings;
use crate::train::timestamp_notes;
use crate::{Algorithm, Error, Fit, Options, TrainingSet, draw};

/// The multiple of its chance gain that a split on many levels forfeits.
const CAUTION: f64 = 2.4;

/// Trains whatever has a [`Departure`], on rows in memory.
pub(crate) fn train(
    mut table: TrainingSet,
    mut settings: Settings,
    options: &Options,
    progress: &Progress,
) -> Result<Fit, Error> {
    let unlabelled_rows = population::leave_out_unlabelled(&mut table);
    let mut population = Population::new(&table, &settings)?;
    let mut notes = Vec::new();
    if settings.algorithm == Algorithm::Auto {
        notes = screen::leave_out_identifiers(&mut table, &mut population, &settings, progress)?;

        (settings.caution, settings.spares_thresholds) = (CAUTION, true);
    }
    let (features, rows, trees) = (table.features(), population.store.rows, options.trees.unwrap_or(1));
    let drawn = options.drawn_features(&settings).map(|drawn| drawn.of(features.len()));
    let seed = |tree: usize, purpose| draw(draw(options.seed, tree as u64), purpose);
    let count = options.drawn_rows().map(|share| ((share * rows as f64).round() as usize).max(1));
    let draws = |tree| count.map(|count| Draws { count, seed: seed(tree, 0) });

    progress.begin("growing", (rows * trees) as u64);
    let (crew, search) =
        (Crew::<Workspace>::default(), Search::new(features, &settings, population.store.unit));
    let stock = Stock::new(features);
    let grow_tree = |tree: usize| {
        crew.lend(|workspace| {
            let mut bag = population.store.bag(draws(tree));
            progress.advance((rows - bag.rows) as u64);
            let drawing = drawn.map_or(Drawing::ALL, |count| Drawing { count, seed: Some(seed(tree, 1)) });
            let root = Sampled { rows: bag.root(), features: (0..features.len() as u32).collect(), drawing };
            let (strategy, weight) =
                (Sampling::new(search, &stock, population.several()), root.rows.labels.weight());
            // With trees enough for every thread, each has one to itself.
            let alone = (trees >= rayon::current_num_threads()).then_some(workspace);
            let buds = grow_nodes(&strategy, (root, weight), &settings, alone, progress);
            Grown::new(&buds, &population, features)
        })
    };
    let tree =
        |tree| (!progress.is_cancelled()).then(|| grow_tree(tree)).filter(|_| !progress.is_cancelled());
    let grown: Option<Vec<_>> = (0..trees).into_par_iter().with_max_len(1).map(tree).collect();
    let grown = grown.ok_or(Error::Cancelled)?;
    drop((crew, stock));

    let (model, tested) = assemble::model(grown, &population, features, &settings, options.alpha);
    notes.extend(timestamp_notes(&model));
    let draws: Option<Vec<_>> = (0..trees).map(draws).collect();
    let bags = draws.map(|draws| Bags::new(table, &tested, population, draws, options.seed));
    Ok(Fit { model, rows, unlabelled_rows, notes, bags })
}
