//! Scoring a model on rows whose targets are known.

mod baseline;
mod classification;
mod rankings;
mod regression;
mod scorer;

use arrowwood_export::Recount;
use arrowwood_export::words::count;
use arrowwood_io::{Condition, Source};
use arrowwood_model::{Model, TypeMismatch};
use arrowwood_table::Progress;
use arrowwood_train::Pick;
use serde::{Serialize, Serializer};

pub use classification::{ClassScores, ClassificationScores, Confusion};
pub use regression::RegressionScores;
pub(crate) use scorer::{Observed, Observer, Scorer};

use crate::binding::{Binding, match_classes};
use crate::columns::{all_needed, expected_features, expected_target, require_numbers};
use crate::data::streaming;
use crate::error::brief;
use crate::store::beside;
use crate::weighting::Weighting;
use crate::{Data, Error, ValidationData};

/// How to score a model.
#[derive(Clone, Debug, Default)]
pub struct EvaluateOptions {
    /// The column of row weights.
    pub weight: Option<String>,
    /// The column of whole numbers that stand for copies of each row, in place of `weight`.
    pub frequency: Option<String>,
}

/// A model's scores on a table. It serialises as `arrowwood evaluate --json` prints it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The number of rows scored: those with a target, and a weight above 0. A frequency counts as that many.
    pub rows: u64,
    /// The number of rows left out because they have no target.
    pub unlabelled_rows: u64,
    /// Whether the figures are weighted by a column of row weights. Frequencies are no weights, and class
    /// weights play no part.
    pub weighted: bool,
    /// The figures.
    #[serde(flatten)]
    pub scores: Scores,
    /// Whatever else the user should know.
    pub notes: Vec<String>,
}

/// The figures that suit a model's task.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Scores {
    /// For a model of classes.
    Classification(ClassificationScores),
    /// For a model of a number.
    Regression(RegressionScores),
    /// For a model of several targets.
    Several {
        /// Each target's figures. They serialise as a map from its name.
        #[serde(serialize_with = "by_name")]
        targets: Vec<TargetScores>,
    },
}

/// The figures for one of several targets.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TargetScores {
    /// The target's name.
    #[serde(skip)]
    pub target: String,
    /// The number of rows that have a value in it, and a weight above 0.
    pub rows: u64,
    /// The figures.
    #[serde(flatten)]
    pub scores: Scores,
}

fn by_name<S: Serializer>(targets: &[TargetScores], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(targets.iter().map(|scores| (&scores.target, scores)))
}

/// Streams a table through a model, and compares the predictions with its target column.
pub fn evaluate(
    model: &Model,
    data: impl Into<Data>,
    options: &EvaluateOptions,
    progress: &Progress,
) -> Result<Evaluation, Error> {
    let weighting = Weighting::of(options.weight.as_deref(), options.frequency.as_deref())?;
    score(
        model,
        open(model, beside(model, data.into())?, progress)?,
        weighting.as_ref(),
        None,
        None,
        progress,
    )
}

/// Like [`evaluate`], but also counts the rows that end at each node.
pub(crate) fn recount(
    model: &Model,
    rows: ValidationData,
    progress: &Progress,
) -> Result<(Recount, Evaluation), Error> {
    let weighting = Weighting::of(rows.weight.as_deref(), rows.frequency.as_deref())?;
    let mut recount = Recount::new(model, rows.weight.is_some());
    let evaluation = score(
        model,
        open(model, beside(model, rows.data)?, progress)?,
        weighting.as_ref(),
        None,
        Some(&mut recount),
        progress,
    )?;
    Ok((recount, evaluation))
}

/// Like [`evaluate`], but a test table need not have the column that weighted the training rows.
pub(crate) fn evaluate_as_trained(
    model: &Model,
    data: Data,
    weighting: Option<&Weighting>,
    progress: &Progress,
) -> Result<Evaluation, Error> {
    let (source, limit) = open(model, data, progress)?;
    let absent = weighting.filter(|by| source.resolve(&by.column).is_err_and(|error| error.is_usage()));
    let mut evaluation =
        score(model, (source, limit), weighting.filter(|_| absent.is_none()), None, None, progress)?;
    evaluation
        .notes
        .extend(absent.map(|by| format!("there is no column {:?}, so the rows count equally", by.column)));
    Ok(evaluation)
}

/// Scores some of the rows of the table that a model was trained on.
pub(crate) fn evaluate_some(
    model: &Model,
    source: Source,
    weighting: Option<&Weighting>,
    rows: &Pick,
    progress: &Progress,
) -> Result<Evaluation, Error> {
    let limit = source.memory() as u64;
    score(model, (source, limit), weighting, Some(rows), None, progress)
}

pub(crate) fn unlabelled_note(rows: u64, target: &str) -> Option<String> {
    partly_labelled_note(rows, [target])
}

/// The same for rows that lack any of several targets.
pub(crate) fn partly_labelled_note(
    rows: u64,
    targets: impl IntoIterator<Item: AsRef<str>>,
) -> Option<String> {
    let names: Vec<_> = targets.into_iter().map(|name| format!("{:?}", name.as_ref())).collect();
    (rows > 0).then(|| {
        format!(
            "left out {} with no value in {}",
            count(rows as f64, "row", "rows"),
            brief(names.into_iter(), " or ")
        )
    })
}

/// The table, and its memory limit.
fn open(model: &Model, data: Data, progress: &Progress) -> Result<(Source, u64), Error> {
    let (limit, data) = (data.memory_limit(), data.cancelled_by(progress));
    let (first, others) = (model.target(), &model.targets()[1..]);
    let expected = expected_features(model).chain(model.targets().iter().map(expected_target));
    let mut source = data.open_labelled(&first.name, first.is_derived, streaming(expected))?;
    for target in others.iter().filter(|target| target.is_derived) {
        let derived = Condition::parse(&target.name).and_then(|condition| source.derive(condition));
        derived.map_err(|cause| Error::NeededColumn { cause: Box::new(cause) })?;
    }
    Ok((source, limit))
}

fn score(
    model: &Model,
    (mut source, limit): (Source, u64),
    weighting: Option<&Weighting>,
    only: Option<&Pick>,
    mut recount: Option<&mut Recount>,
    progress: &Progress,
) -> Result<Evaluation, Error> {
    for target in model.targets().iter().filter(|target| target.is_classes()) {
        match_classes(&mut source, &target.name, &target.data_type)?;
    }
    let (binding, mut columns) = Binding::new(model, &source)?;
    let features = model.features().iter().map(|feature| feature.name.as_str());
    let targets =
        all_needed(&source, model.targets().iter().map(|target| target.name.as_str()).chain(features))?;
    for (trained, found) in model.targets().iter().zip(&targets) {
        TypeMismatch::check(found.name(), &trained.data_type, found.data_type())
            .map_err(|cause| Error::mismatch(source.name(), cause))?;
        columns.push(found.name().clone());
    }
    if let Some(weighting) = weighting {
        let field = source.resolve(&weighting.column)?;
        require_numbers(&source, field)?;
        columns.push(field.name().clone());
    }

    let observer = Observer::new(model, binding, targets.iter().map(|target| target.data_type()))?;
    let mut scorer = Scorer::new(model, source.name(), weighting);
    let notes = if only.is_some() { Vec::new() } else { source.notes() };
    source.scan_within(
        &columns,
        Binding::demand(model, limit),
        progress,
        |block| Ok(only.into_iter().fold(observer.observe(block)?, Observed::only)),
        |seen| {
            recount.iter_mut().for_each(|recount| seen.add_to(recount));
            scorer.add(seen)?;
            scorer.keep_within(limit / 4)
        },
    )?;
    scorer.finish().map(|evaluation| Evaluation { notes: [notes, evaluation.notes].concat(), ..evaluation })
}
