//! From a table and a target to each feature's scores.

mod budget;
mod counts;
mod entropy;
mod local;
mod roles;
mod screen;

use arrowwood_io::ReadOptions;
use arrowwood_rank::{Ranking, Scoring};
use arrowwood_table::Progress;
use arrowwood_train::{Outlier, Outliers};

pub(crate) use self::budget::MemoryBudget;
pub use self::counts::{Counts, counts, counts_in_bins};
pub use self::entropy::{EntropyOptions, entropy};
use self::local::rank_source;
pub use self::roles::Roles;
pub(crate) use self::roles::{read, specs, target_spec};
pub(crate) use self::screen::screen;
use crate::evaluate::unlabelled_note;
use crate::train::Plan;
use crate::words::{exact, first_few};
use crate::{Data, Error, Task};

/// The outliers that a note names.
const NAMED_OUTLIERS: usize = 5;

/// What to score, against what, and how.
#[derive(Clone, Debug, Default)]
pub struct RankOptions {
    /// The target, the features and any weight.
    pub columns: Roles,
    /// Whether the target is classes or a number; `None` to tell from its values.
    pub task: Option<Task>,
    /// The scores, and their order.
    pub scoring: Scoring,
}

impl RankOptions {
    /// The defaults, for scoring every other column against `target`.
    pub fn new(target: impl Into<String>) -> Self {
        Self { columns: Roles::new(target), ..Self::default() }
    }
}

/// Scores each feature by how much it tells about the target.
///
/// Categorical columns are counted as they are decoded. The others are held in memory if they fit the
/// table's [limit](Data::with_memory_limit), and are otherwise binned in a few passes, with the same result.
/// Selecting features and finding pairs need them all in memory.
///
/// ```
/// use arrowwood::{Progress, RankOptions};
///
/// # std::env::set_current_dir("../../testdata")?;
/// let ranking = arrowwood::rank("weather.csv", &RankOptions::new("play"), &Progress::default())?;
/// assert_eq!(ranking.features[0].name, "outlook");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn rank(data: impl Into<Data>, options: &RankOptions, progress: &Progress) -> Result<Ranking, Error> {
    let data = data.into().cancelled_by(progress);
    let memory = data.memory_limit();
    let reading = ReadOptions { categorical: options.columns.categorical.clone(), ..ReadOptions::default() };
    let source = data.open_for(&options.columns.target, reading)?;
    let plan = options.columns.plan(&source, options.task)?;
    let ranking = rank_source(source, &plan, &options.scoring, memory, progress)?;
    Ok(finished(ranking, plan, &options.scoring))
}

/// A ranking whose features are in the table's order, as it is reported.
pub(crate) fn finished(ranking: Ranking, plan: Plan, scoring: &Scoring) -> Ranking {
    let mut ranking = ranking.arranged(scoring);
    let numbers_note = plan.numbers_note(ranking.numbers_as_text.iter().cloned());
    ranking.notes = plan.notes.into_iter().chain(numbers_note).collect();
    ranking.notes.extend(unlabelled_note(ranking.unlabelled_rows, &plan.target));
    ranking.notes.extend(ranking.outliers.as_ref().map(|outliers| outlier_note(outliers, &plan.target)));
    ranking
}

fn outlier_note(Outliers { usual, rows }: &Outliers, target: &str) -> String {
    let place = |outlier: &Outlier| format!("{} in row {}", exact(outlier.value), outlier.row + 1);
    let places = first_few(rows.iter().map(place), NAMED_OUTLIERS).join(", ");
    let [least, greatest] = usual.map(exact);
    format!(
        "{target:?} is {places}, far outside its other values; the adjusted scores cap it to their range, \
         {least} to {greatest}"
    )
}
