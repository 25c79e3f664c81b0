//! From a table and a target to each feature's scores.

mod counts;
mod entropy;
mod roles;
mod screen;

use arrowwood_rank::{ColumnSpec, Counter, Ranking, Scoring, TargetKind};
use arrowwood_table::{Block, Column, Kind, Piece, Place, Progress, Source, array_of, is_numeric, limits};
use arrowwood_tree::{Labels, Numbers};
use rayon::prelude::*;

pub use self::counts::{Counts, counts, counts_in_bins};
pub use self::entropy::{EntropyOptions, entropy};
pub use self::roles::Roles;
pub(crate) use self::roles::read;
use self::roles::specs;
pub(crate) use self::screen::screen;
use crate::evaluate::unlabelled_note;
use crate::train::{MAX_AMBIGUOUS_VALUES, Plan, labels};
use crate::{Data, Error, Task};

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
/// Categorical columns are counted as they are decoded, and only the others are held in memory; but
/// selecting features and finding pairs hold them all.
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
    let mut source = data.into().open_for(&options.columns.target, Default::default())?;
    let file = source.name().to_owned();
    let plan = options.columns.plan(&source, options.task)?;
    let (target, features) = specs(&mut source, &plan)?;
    let job = Job { file, plan, scoring: options.scoring };

    let mut ranking = if job.scoring.needs_rows() || !features.iter().any(is_streamed) {
        let (features, labels, weights) = read(source, &job.plan, progress)?;
        job.rank_in_memory(features, &labels, weights, progress)?
    } else {
        job.rank_while_reading(source, target, &features, progress)?
    };
    ranking.notes = job.plan.notes;
    ranking.notes.extend(unlabelled_note(ranking.unlabelled_rows, &job.plan.target));
    Ok(ranking.arranged(&job.scoring))
}

fn is_streamed(column: &ColumnSpec) -> bool {
    column.kind == Kind::Categorical
}

struct Job {
    file: String,
    plan: Plan,
    scoring: Scoring,
}

impl Job {
    fn rank_in_memory(
        &self,
        features: Vec<Column>,
        labels: &Labels,
        weights: Option<Numbers>,
        progress: &Progress,
    ) -> Result<Ranking, Error> {
        arrowwood_rank::rank(features, labels, weights.as_ref(), &self.scoring, progress)
            .map_err(|cause| Error::ranking(&self.file, cause))
    }

    /// Counts the categorical features as they go by, and keeps the others until the end.
    fn rank_while_reading(
        &self,
        source: Source,
        target: ColumnSpec,
        features: &[ColumnSpec],
        progress: &Progress,
    ) -> Result<Ranking, Error> {
        let (streamed, mut kept): (Vec<_>, Vec<_>) = features.iter().cloned().partition(is_streamed);
        let mut counter =
            Counter::new(target.clone(), self.target_kind(&target), streamed, self.plan.weight.clone());
        let mut names = counts::names(&counter);
        let counted = names.len();
        if !kept.is_empty() {
            kept.push(target.clone());
        }
        names.extend(kept.iter().map(|column| column.name.clone()));

        let (mut pieces, mut weights) = (vec![Vec::new(); kept.len()], Vec::new());
        source.scan(&names, progress, Ok, |mut block: Block| {
            pieces
                .iter_mut()
                .zip(block.pieces.drain(counted..))
                .for_each(|(pieces, piece)| pieces.push(piece));
            if self.plan.weight.is_some() && !kept.is_empty() {
                weights.extend(block.pieces[counted - 1].numbers());
            }
            counter.update(&block).map_err(|cause| Error::ranking(&self.file, cause))
        })?;
        self.settle_task(&mut counter, &target)?;
        let mut ranking = counter.score(&self.scoring).map_err(|cause| Error::ranking(&self.file, cause))?;
        if let Some(feature) = ranking.features.iter().find(|feature| feature.distinct > Some(limits::LEVELS))
        {
            let place = Place { file: self.file.clone(), column: Some(feature.name.clone()), row: None };
            return Err(arrowwood_table::Error::too_many_levels(place).into());
        }

        let columns = kept.par_iter().zip(pieces).map(|(column, pieces)| self.column(column, pieces));
        let mut columns = columns.collect::<Result<Vec<_>, _>>()?;
        if let Some(target) = columns.pop() {
            let weights = self.plan.weight.clone().map(|name| Numbers { name, values: weights });
            let labels = labels(target, self.plan.task, weights.as_ref())?;
            let mut others = self.rank_in_memory(columns, &labels, weights, progress)?.features.into_iter();
            let mut counted = std::mem::take(&mut ranking.features).into_iter();
            let next = |column| if is_streamed(column) { counted.next() } else { others.next() };
            ranking.features = features.iter().filter_map(next).collect();
        }
        Ok(ranking)
    }

    fn target_kind(&self, target: &ColumnSpec) -> TargetKind {
        match self.plan.task {
            Some(Task::Regression) => TargetKind::Numbers,
            None if target.kind == Kind::Ordered && is_numeric(&target.data_type) => {
                TargetKind::ClassesUpTo(MAX_AMBIGUOUS_VALUES)
            }
            _ => TargetKind::Classes,
        }
    }

    /// Asks of the few values that the target turned out to hold what training would ask of its rows.
    fn settle_task(&self, counter: &mut Counter, target: &ColumnSpec) -> Result<(), Error> {
        if let Some(classes) = counter.classes().filter(|_| target.kind == Kind::Ordered) {
            let classes = self.column(target, vec![Piece::Plain(array_of(&classes, &target.data_type)?)])?;
            if let Labels::Numbers(_) = labels(classes, self.plan.task, None)? {
                counter.take_as_numbers();
            }
        }
        Ok(())
    }

    fn column(&self, column: &ColumnSpec, pieces: Vec<Piece>) -> Result<Column, Error> {
        Ok(Column::from_pieces(&self.file, &column.name, &column.data_type, column.kind, pieces)?)
    }
}
