//! From a table and a target to a model.

mod columns;
mod holdout;
mod load;
mod out_of_bag;
mod report;
mod target;

use std::path::PathBuf;
use std::time::Instant;

use arrow::datatypes::DataType;
use arrowwood_io::{Expected, ReadOptions};
use arrowwood_model::{Algorithm, Model, ModelSize};
use arrowwood_table::{Column, Progress};
use arrowwood_train::{Dataset, Labels, Options, OutOfBag, TrainingSet};

pub(crate) use columns::Plan;
use holdout::Holdout;
pub(crate) use load::{again, fits, load, scheme, survey, surveyed_task};
pub use out_of_bag::OutOfBagReport;
pub use report::{ColumnSummary, Seconds, TrainReport};
pub use target::Task;
pub(crate) use target::{labels, suits};

use crate::columns::needed;
use crate::data::{derive_if_meant, streaming};
use crate::evaluate::{evaluate_as_trained, partly_labelled_note};
use crate::rank::screen;
use crate::validation::Wanted;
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
    /// More of them, for one tree or forest to predict together. All must be classes, or all numbers.
    pub more_targets: Vec<String>,
    /// The columns to learn from; `None` for all that have no other role. They keep the table's order.
    pub features: Option<Vec<String>>,
    /// Columns to leave out.
    pub exclude: Vec<String>,
    /// Columns whose values are unordered levels, whatever their type.
    pub categorical: Vec<String>,
    /// The column of row weights.
    pub weight: Option<String>,
    /// The column of whole numbers that stand for copies of each row, in place of `weight`.
    pub frequency: Option<String>,
    /// Whether the target is classes or a number; `None` to tell from its values.
    pub task: Option<Task>,
    /// The kind of tree.
    pub tree: Options,
    /// Rows on which to score the finished tree.
    pub test: Option<TestData>,
    /// Rows on which to choose whatever validation chooses, in place of folds of the training table. They
    /// are weighted if they have the training table's weight column.
    pub validation: Option<Data>,
    /// Whether to rank the features first, for [`TrainReport::noted`], if the table fits in memory.
    pub screen: bool,
    /// Whether to spare the time of judging a forest on the rows that each tree did without.
    pub skip_out_of_bag: bool,
    /// Where to save the model. The path is checked before training, and written before testing.
    pub save_to: Option<PathBuf>,
}

/// Rows that a tree is scored on and not trained on.
#[derive(Debug)]
#[non_exhaustive]
pub enum TestData {
    /// Another table. Its rows are weighted if it has the training table's weight column.
    Table(Data),
    /// About this share of the training table, drawn by the seed, with each class dealt evenly.
    Holdout(f64),
}

/// The result of [`train`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trained {
    /// The tree or forest.
    pub model: Model,
    /// What a forest predicts of each training row, by the trees that did without it.
    pub out_of_bag: Option<OutOfBag>,
    /// How it came about.
    pub report: TrainReport,
}

impl TrainOptions {
    /// The defaults, for predicting `target` from every other column.
    pub fn new(target: impl Into<String>) -> Self {
        Self { target: target.into(), ..Self::default() }
    }

    pub(crate) fn targets(&self) -> impl Iterator<Item = &String> {
        [&self.target].into_iter().chain(&self.more_targets)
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
    pub(crate) fn check(&self, data: &Data) -> Result<Option<OutputFile>, Error> {
        self.tree
            .validate_forest_mode(self.targets().count(), self.validation.is_some())
            .map_err(Error::Options)?;
        self.tree.validate().map_err(Error::Options)?;
        self.holdout().map(Holdout::check).transpose()?;
        let tables = [Some(data), self.test_table(), self.validation.as_ref()].into_iter().flatten();
        let inputs: Vec<_> = tables.flat_map(Data::paths).map(AsRef::as_ref).collect();
        self.save_to.as_ref().map(|path| OutputFile::for_model(path, &inputs)).transpose()
    }
}

/// Grows a tree on a table: in memory if it fits the table's [limit](Data::with_memory_limit), and otherwise
/// in passes over a temporary file. The model is the same either way.
pub fn train(
    data: impl Into<Data>,
    mut options: TrainOptions,
    progress: &Progress,
) -> Result<Trained, Error> {
    let start = Instant::now();
    let data = data.into().cancelled_by(progress);
    let (output, mut memory) = (options.check(&data)?, data.memory_limit());
    if let Some(validation) = options.validation.take() {
        // It is held beside the training rows.
        let share = validation.memory_limit().min(memory / 4);
        (options.validation, memory) = (Some(validation.with_memory_limit(share)), memory - share);
    }
    let [tests_on_itself, validates_on_itself] = [options.test_table(), options.validation.as_ref()]
        .map(|other| other.is_some_and(|other| other.shares_a_file_with(&data)));
    let reading = ReadOptions { categorical: options.categorical.clone(), ..ReadOptions::default() };
    let mut source = data.open_for(&options.target, reading)?;
    options.more_targets.iter().try_for_each(|target| derive_if_meant(&mut source, target))?;
    let plan = Plan::new(&source, &options)?;
    if let Some(test) = options.test_table().and_then(Data::try_clone) {
        let test = test.open_labelled(&plan.target, plan.is_derived, streaming([]))?;
        let more =
            plan.more_targets.iter().filter(|planned| !planned.is_derived).map(|planned| &planned.name);
        [&plan.target].into_iter().chain(more).try_for_each(|name| needed(&test, name).map(drop))?;
    }
    let source = plan.settle(source, progress)?;

    let mut rows =
        load(&source, &plan, Some(&options.tree), memory, progress)?.with_frequencies(plan.is_frequency);
    let Dataset { features, labels, weights, .. } = rows.columns();
    // Beyond memory, ranking would take as long as growing the tree.
    let noted = match options.screen && rows.is_in_memory() {
        true => screen(features, labels, weights.as_ref(), plan.is_frequency, progress),
        false => Vec::new(),
    };
    let holdout = options
        .holdout()
        .map(|share| Holdout::draw((share, options.tree.seed), again(&source), &rows, progress));
    let holdout = holdout.transpose()?;
    if let Some(holdout) = &holdout {
        rows = rows.without(&holdout.rows);
    }
    let (file, weighting, test) = (source.name().to_owned(), plan.weighting(), options.test.take());
    drop(source);

    let Trained { model, mut report, out_of_bag } = Job { file, plan, options, start }.fit(rows, progress)?;
    if let Some(output) = output {
        output.write_model(&model)?;
    }
    report.test = match (test, holdout) {
        (Some(TestData::Table(data)), _) => {
            Some(evaluate_as_trained(&model, data, weighting.as_ref(), progress)?)
        }
        (_, holdout) => {
            holdout.map(|holdout| holdout.evaluate(&model, weighting.as_ref(), progress)).transpose()?
        }
    };
    report.tested_on_training_rows = tests_on_itself;
    if validates_on_itself {
        let note = "--validation has a file that was trained on, so the validated scores are training scores; drop it";
        report.notes.push(note.to_owned());
    }
    (report.noted, report.seconds.total) = (noted, start.elapsed().as_secs_f64());
    Ok(Trained { model, report, out_of_bag })
}

/// Training that has got as far as having its rows.
pub(crate) struct Job {
    /// What messages call the table.
    pub file: String,
    pub plan: Plan,
    pub options: TrainOptions,
    pub start: Instant,
}

impl Job {
    /// Grows the tree, but neither saves nor tests it.
    pub(crate) fn fit(self, rows: TrainingSet, progress: &Progress) -> Result<Trained, Error> {
        let Self { file, plan, options, start } = self;
        let (mut notes, Dataset { features, labels, .. }) = (plan.notes.clone(), rows.columns());
        let target = if let Labels::Classes(column) = labels { Some(column) } else { None };
        notes
            .extend(features.iter().chain(target).filter_map(columns::look_alike_note).take(MAX_LEVEL_NOTES));
        notes.extend(plan.numbers_note(features.iter().chain(target).filter_map(columns::number_as_text)));
        if features.is_empty() {
            notes.push("there are no columns to learn from, so the tree is a single leaf".to_owned());
        }
        let (columns, weighting) =
            (features.iter().map(ColumnSummary::new).collect::<Vec<_>>(), plan.weighting());
        let validation = options.validation.map(|data| {
            let expected = |column: &Column| Expected {
                levels: column.levels().cloned(),
                ..Expected::new(column.name(), column.data_type().clone())
            };
            let wanted = Wanted {
                features: features.iter().map(expected).collect(),
                target: target.map_or_else(|| Expected::new(&plan.target, DataType::Float64), expected),
                is_classes: target.is_some(),
                is_derived: plan.is_derived,
            };
            let (weight, frequency) =
                if plan.is_frequency { (None, plan.weight) } else { (plan.weight, None) };
            wanted.read(ValidationData { data, weight, frequency }, false, progress).map(|(_, rows)| rows)
        });
        let validation = validation.transpose()?;
        let read = start.elapsed().as_secs_f64();

        let fit = arrowwood_train::train_with_validation(rows, validation, &options.tree, progress)
            .map_err(|cause| Error::training(&file, cause))?;
        let grow = start.elapsed().as_secs_f64() - read;
        let targets = [(&plan.target, plan.is_derived)]
            .into_iter()
            .chain(plan.more_targets.iter().map(|planned| (&planned.name, planned.is_derived)));
        let derived = targets.clone().enumerate().filter(|(_, (_, is_derived))| *is_derived);
        let model = derived.fold(fit.model, |model, (target, _)| model.with_derived(target));
        let model = model.with_paths(|name| plan.paths.get(name).cloned().unwrap_or_default());
        notes.extend(partly_labelled_note(fit.unlabelled_rows as u64, targets.map(|(name, _)| name)));
        let bags = fit.bags.filter(|_| !options.skip_out_of_bag);
        let out_of_bag = bags
            .map_or(Ok(None), |bags| bags.assess(&model, progress))
            .map_err(|cause| Error::training(&file, cause))?;
        let model = out_of_bag.iter().fold(model, |model, rows| model.with_importances(&rows.importances));
        let ModelSize { nodes, leaves, depth, .. } = model.size();
        notes.extend(fit.notes);
        if model.algorithm() == Algorithm::Auto && model.features().is_empty() && !columns.is_empty() {
            notes.push("no split holds up, so the model does no better than a constant".to_owned());
        }
        let report = TrainReport {
            rows: fit.rows,
            unlabelled_rows: fit.unlabelled_rows,
            trees: model.trees(),
            nodes,
            leaves,
            depth,
            columns,
            tuning: model.tuning().cloned(),
            // A forest's shares of impurity take a tenth as long to find as it took to grow.
            importances: match model.trees() == 1 || model.has_held_out_importances() {
                true => report::ranked(&model, model.importances()),
                false => Vec::new(),
            },
            noted: Vec::new(),
            out_of_bag: out_of_bag
                .as_ref()
                .and_then(|rows| OutOfBagReport::new(&model, rows, weighting.as_ref())),
            test: None,
            tested_on_training_rows: false,
            notes,
            seconds: Seconds { read, grow, total: start.elapsed().as_secs_f64() },
        };
        Ok(Trained { model, report, out_of_bag })
    }
}
