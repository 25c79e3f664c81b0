//! From a table and a target to a model.

mod columns;
mod holdout;
mod report;
mod target;

use std::path::PathBuf;
use std::time::Instant;

use arrow::datatypes::DataType;
use arrowwood_table::{Column, Expected, Progress, ReadOptions};
use arrowwood_tree::{Dataset, Labels, Model, Numbers, Options};

pub(crate) use columns::Plan;
use holdout::Holdout;
pub use report::{ColumnSummary, Seconds, TrainReport};
pub use target::Task;
pub(crate) use target::{MAX_AMBIGUOUS_VALUES, labels};

use crate::data::{needed, streaming};
use crate::evaluate::{evaluate_as_trained, unlabelled_note};
use crate::prune::Wanted;
use crate::rank::screen;
use crate::{Data, Error, OutputFile, ValidationData};

/// More notes on levels than this would bury the others.
const MAX_LEVEL_NOTES: usize = 3;

/// What to learn, from which columns, and how.
///
/// In a list of columns, an entry is one name, or else several with commas between.
#[derive(Debug, Default)]
pub struct TrainOptions {
    /// The column to predict, or else a [`Condition`](crate::Condition) on the columns, such as `delay > 15`.
    pub target: String,
    /// The columns to learn from; `None` for all that have no other role. They keep the table's order.
    pub features: Option<Vec<String>>,
    /// Columns to leave out.
    pub exclude: Vec<String>,
    /// Columns whose values are unordered levels, whatever their type.
    pub categorical: Vec<String>,
    /// The column of row weights.
    pub weight: Option<String>,
    /// Whether the target is classes or a number; `None` to tell from its values.
    pub task: Option<Task>,
    /// The kind of tree.
    pub tree: Options,
    /// Rows on which to score the finished tree.
    pub test: Option<TestData>,
    /// Rows on which to choose whatever validation chooses, in place of folds of the training table. They
    /// are weighted if they have the training table's weight column.
    pub validation: Option<Data>,
    /// Whether to rank the features first, for [`TrainReport::noted`].
    pub screen: bool,
    /// Where to save the model. The path is checked before training, and written before testing.
    pub save_to: Option<PathBuf>,
}

/// Rows that a tree is scored on and not trained on.
#[derive(Debug)]
pub enum TestData {
    /// Another table. Its rows are weighted if it has the training table's weight column.
    Table(Data),
    /// About this share of the training table, drawn by the seed and each row's position.
    Holdout(f64),
}

/// The result of [`train`].
#[derive(Clone, Debug)]
pub struct Trained {
    /// The tree.
    pub model: Model,
    /// How it came about.
    pub report: TrainReport,
}

impl TrainOptions {
    /// The defaults, for predicting `target` from every other column.
    pub fn new(target: impl Into<String>) -> Self {
        Self { target: target.into(), ..Self::default() }
    }

    fn test_table(&self) -> Option<&Data> {
        match &self.test {
            Some(TestData::Table(data)) => Some(data),
            _ => None,
        }
    }

    fn holdout(&self) -> Option<f64> {
        match self.test {
            Some(TestData::Holdout(share)) => Some(share),
            _ => None,
        }
    }

    /// Finds the mistakes that can be found before any long work, and returns the file to save to.
    fn check(&self, data: &Data) -> Result<Option<OutputFile>, Error> {
        self.tree.validate().map_err(Error::Options)?;
        self.holdout().map(Holdout::check).transpose()?;
        let tables = [Some(data), self.test_table(), self.validation.as_ref()].into_iter().flatten();
        let inputs: Vec<_> = tables.flat_map(Data::paths).map(AsRef::as_ref).collect();
        self.save_to.as_ref().map(|path| OutputFile::new(path, &inputs)).transpose()
    }
}

/// Reads a table into memory and grows a tree on it.
pub fn train(data: impl Into<Data>, options: TrainOptions, progress: &Progress) -> Result<Trained, Error> {
    let start = Instant::now();
    let data = data.into();
    let output = options.check(&data)?;
    let source = data.open_for(&options.target, ReadOptions::default())?;
    let file = source.name().to_owned();
    let mut plan = Plan::new(&source, &options)?;
    if let Some(test) = options.test_table().and_then(Data::try_clone) {
        needed(&test.open_labelled(&plan.target, plan.is_derived, streaming([]))?, &plan.target)?;
    }

    let mut table = source.read(&plan.requests(), progress)?;
    let target = table.columns.remove(0);
    let features = table.columns;
    plan.notes
        .extend(features.iter().chain([&target]).filter_map(columns::look_alike_note).take(MAX_LEVEL_NOTES));
    if features.is_empty() {
        plan.notes.push("there are no columns to learn from, so the tree is a single leaf".to_owned());
    }
    let weights = plan.weight.clone().zip(table.numbers.pop()).map(|(name, values)| Numbers { name, values });
    let columns = features.iter().map(ColumnSummary::new).collect();
    let holdout = options
        .holdout()
        .map(|share| Holdout::draw(share, options.tree.seed, &features, &target, weights.as_ref()));
    let holdout = holdout.transpose()?;
    let labels = labels(target, plan.task, weights.as_ref())?;
    let validation = options.validation.map(|data| {
        let expected = |column: &Column| Expected {
            levels: column.levels().cloned(),
            ..Expected::new(column.name(), column.data_type().clone())
        };
        let (target, is_classes) = match &labels {
            Labels::Classes(column) => (expected(column), true),
            Labels::Numbers(_) => (Expected::new(&plan.target, DataType::Float64), false),
        };
        let wanted = Wanted {
            features: features.iter().map(expected).collect(),
            target,
            is_classes,
            is_derived: plan.is_derived,
        };
        wanted
            .read(ValidationData { data, weight: plan.weight.clone() }, false, progress)
            .map(|(_, rows)| rows)
    });
    let validation = validation.transpose()?;
    let noted =
        if options.screen { screen(&features, &labels, weights.as_ref(), progress) } else { Vec::new() };
    let read = start.elapsed().as_secs_f64();

    let dataset = Dataset { features, labels, weights, held_out: holdout.as_ref().map(Holdout::rows) };
    let fit = arrowwood_tree::train_with_validation(dataset, validation, &options.tree, progress)
        .map_err(|cause| Error::training(&file, cause))?;
    let grow = start.elapsed().as_secs_f64() - read;

    let model = if plan.is_derived { fit.model.with_derived_target() } else { fit.model };
    if let Some(output) = output {
        output.write(|out| out.write_all(&model.to_json()))?;
    }
    let test = match (options.test, holdout) {
        (Some(TestData::Table(data)), _) => {
            Some(evaluate_as_trained(&model, data, plan.weight.as_deref(), progress)?)
        }
        (_, holdout) => holdout.map(|holdout| holdout.evaluate(&model, &file, progress)).transpose()?,
    };
    let report = TrainReport {
        rows: fit.rows,
        unlabelled_rows: fit.unlabelled_rows,
        nodes: model.tree().nodes().len(),
        leaves: model.tree().leaves(),
        depth: model.tree().depth(),
        columns,
        tuning: model.tuning().cloned(),
        noted,
        test,
        notes: plan
            .notes
            .into_iter()
            .chain(unlabelled_note(fit.unlabelled_rows as u64, &model.target().name))
            .chain(fit.notes)
            .collect(),
        seconds: Seconds { read, grow, total: start.elapsed().as_secs_f64() },
    };
    Ok(Trained { model, report })
}
