//! Getting a table's rows ready for training: in memory if they fit, and otherwise as chunks on disk.

use arrow::datatypes::{DataType, FieldRef};
use arrowwood_io::{Condition, Request, Scheme, Source, Survey};
use arrowwood_model::Algorithm;
use arrowwood_table::{Kind, Progress, value_type};
use arrowwood_train::{Chunked, Dataset, MemoryLimit, Numbers, Options, TrainingSet};

use super::target::{guess, suits};
use super::{Plan, Task, labels};
use crate::memory::{holds, value_bytes};
use crate::{Error, Size};

/// What growing a tree takes for each row, besides its cells.
const WORK_BYTES_A_ROW: u64 = 32;

/// What trees may take of the 50 MB by which a job may pass its limit. The program needs the rest.
const SPARE_BYTES: u64 = 15_000_000;

/// Reads the rows of a settled source, within about `memory` bytes. If they are for training with some
/// `options`, that has to hold the trees too.
pub(crate) fn load(
    source: &Source,
    plan: &Plan,
    options: Option<&Options>,
    memory: u64,
    progress: &Progress,
) -> Result<TrainingSet, Error> {
    let (requests, rows) = (plan.requests(), source.most_rows().unwrap_or(u64::MAX));
    let (usual, targets) = (Options::default(), 1 + plan.more_targets.len());
    let for_rows = |rows: u64| match options.filter(|options| options.needs_memory(targets).is_none()) {
        Some(options) => memory - options.likely_tree_bytes(rows).saturating_sub(SPARE_BYTES).min(memory / 2),
        None => memory,
    };
    let options = options.unwrap_or(&usual);
    let spare = |taken: u64| memory.saturating_sub(taken).saturating_add(SPARE_BYTES);
    let in_memory = |bytes: u64| {
        let limit = MemoryLimit { trees: spare(bytes), idle: spare(bytes / 2) };
        Ok(read(again(source), plan, progress)?.with_memory_limit(limit))
    };

    // Any of what is stored could be text that never repeats, and merging dictionaries copies it.
    let dictionaries = if source.schema().fields().iter().any(is_text) { source.stored_bytes() } else { 0 };
    let most = bytes_in_memory(rows, widest(source, &requests)?, options)
        .saturating_add(dictionaries.saturating_mul(3));
    // The trees of a job that can't work in passes get what the rows leave, so a rough bound won't do for long.
    let is_rough_enough = options.needs_memory(targets).is_none() || most <= memory / 4;
    if is_rough_enough && holds(for_rows(rows), rows, most) {
        return in_memory(most);
    }
    let scheme = scheme(plan, |requests, filter| survey(again(source), requests, filter, memory, progress))?;
    let for_rows = for_rows(scheme.rows());
    if fits(&scheme, source.name(), (options, targets), for_rows)? {
        return in_memory(surveyed_bytes(&scheme, options));
    }
    let chunked = Chunked::spill(scheme, again(source), for_rows as usize, progress);
    let rows = TrainingSet::from(chunked.map_err(|cause| Error::training(source.name(), cause))?);
    Ok(rows.with_memory_limit(MemoryLimit { trees: spare(for_rows), idle: spare(0) }))
}

/// Whether a table can be trained on in so much memory. If it can't, refuses options that need it to be.
pub(crate) fn fits(
    scheme: &Scheme,
    file: &str,
    (options, targets): (&Options, usize),
    memory: u64,
) -> Result<bool, Error> {
    let bytes = surveyed_bytes(scheme, options);
    match options.needs_memory(targets) {
        Some(setting) if bytes > memory => Err(Error::TableOverLimit {
            file: file.to_owned(),
            setting,
            needed: Size(bytes),
            limit: Size(memory),
        }),
        _ => Ok(holds(memory, scheme.rows(), bytes)),
    }
}

fn surveyed_bytes(scheme: &Scheme, options: &Options) -> u64 {
    let widths = [scheme.code_bytes(), scheme.row_bytes() - scheme.code_bytes()];
    bytes_in_memory(scheme.rows(), widths, options).saturating_add(2 * scheme.dictionary_bytes() as u64)
}

/// About what training takes, given the bytes of a row's codes and of its values.
fn bytes_in_memory(rows: u64, [codes, values]: [usize; 2], options: &Options) -> u64 {
    // Decoding and tuning each hold a second copy of the codes, and C4.5 has a wide code for every cell.
    let cells = if options.algorithm == Algorithm::C45 { 4 * (codes + values) } else { 2 * codes + values };
    rows.saturating_mul(cells as u64 + WORK_BYTES_A_ROW)
}

pub(crate) fn again(source: &Source) -> Source {
    source.try_clone().expect("a settled source can be read again")
}

fn is_text(field: &FieldRef) -> bool {
    matches!(value_type(field.data_type()), DataType::Utf8 | DataType::Binary)
}

/// The most bytes that a row's codes could take, and its values, to judge by their types.
fn widest(source: &Source, requests: &[Request]) -> Result<[usize; 2], Error> {
    requests.iter().try_fold([0, 0], |[codes, values], request| {
        let field = source.resolve(request.name())?;
        Ok(match (request, Kind::of(field)) {
            (Request::Numbers(_), _) => [codes, values + size_of::<f64>()],
            (Request::Feature(_), Some(Kind::Ordered | Kind::Ordinal)) => {
                [codes + 1, values + value_bytes(field.data_type())]
            }
            _ => [codes + size_of::<u32>(), values],
        })
    })
}

fn read(source: Source, plan: &Plan, progress: &Progress) -> Result<TrainingSet, Error> {
    let mut table = source.read(&plan.requests(), progress)?;
    let weights = plan.weight.clone().zip(table.numbers.pop()).map(|(name, values)| Numbers { name, values });
    let first = labels(table.columns.remove(0), plan.task, weights.as_ref())?;
    let more = table.columns.drain(table.columns.len() - plan.more_targets.len()..).zip(&plan.more_targets);
    let more = more
        .map(|(column, planned)| labels(column, planned.task, weights.as_ref()))
        .collect::<Result<_, _>>()?;
    Ok(TrainingSet::from(Dataset { features: table.columns, labels: first, weights, held_out: None })
        .with_more_labels(more))
}

/// Surveys some columns of a source, among the rows for which any `filter` is true.
pub(crate) fn survey(
    mut source: Source,
    requests: &[Request],
    filter: Option<&str>,
    memory: u64,
    progress: &Progress,
) -> Result<Survey, Error> {
    if let Some(condition) = filter {
        source.filter(Condition::parse(condition)?)?;
    }
    Ok(Survey::of(source, requests, memory as usize, progress)?)
}

/// The codes for a plan's columns, with the target as its task needs it. `survey` works as [`survey`] does.
pub(crate) fn scheme(
    plan: &Plan,
    mut survey: impl FnMut(&[Request], Option<&str>) -> Result<Survey, Error>,
) -> Result<Scheme, Error> {
    let mut requests = plan.requests();
    let mut whole = survey(&requests, None)?;
    let task = match (plan.task, &plan.weight) {
        (Some(task), _) => task,
        (None, Some(_)) if whole.kind(0) == Some(Kind::Ordered) => surveyed_task(plan, &mut survey)?,
        (None, _) => task_of(&whole)?,
    };
    if suits(task, &plan.target, whole.data_type(0))? == Task::Regression {
        whole.take_as_numbers(0);
    } else if !whole.take_as_levels(0) {
        requests[0] = Request::Levels(plan.target.clone());
        whole = survey(&requests, None)?;
    }
    Ok(Scheme::new(&whole)?)
}

/// The task that the target's values imply, by a survey of it alone.
pub(crate) fn surveyed_task(
    plan: &Plan,
    survey: impl FnOnce(&[Request], Option<&str>) -> Result<Survey, Error>,
) -> Result<Task, Error> {
    // Rows of no weight have no say in the task.
    let is_weighty = plan.weight.as_ref().map(|weight| format!("\"{}\" <> 0", weight.replace('"', "\"\"")));
    task_of(&survey(&plan.requests()[..1], is_weighty.as_deref())?)
}

fn task_of(survey: &Survey) -> Result<Task, Error> {
    survey.values(0)?.map_or(Ok(Task::Regression), |values| guess(&values, None))
}
