//! The part that each of a table's columns plays in training.

use arrow::array::{Array, AsArray};
use arrow::datatypes::Field;
use arrowwood_io::{Request, Source, number_among};
use arrowwood_table::{Column, Kind, Progress, Value};
use hashbrown::{HashMap, HashSet};

use super::{Task, TrainOptions};
use crate::Error;
use crate::columns::{require_numbers, resolve_list};
use crate::error::brief;
use crate::weighting::Weighting;

/// Columns of more levels than this are names or keys, in which case may well matter.
const MAX_COMPARED_LEVELS: usize = 64;

/// The columns to read, under the table's own names.
pub(crate) struct Plan {
    pub(crate) target: String,
    /// Whether the target is a condition.
    pub(crate) is_derived: bool,
    /// The column of weights or of frequencies, and which it is.
    pub(crate) weight: Option<String>,
    pub(crate) is_frequency: bool,
    /// The task, if the options settle it.
    pub(crate) task: Option<Task>,
    pub(crate) notes: Vec<String>,
    /// The targets after the first.
    pub(super) more_targets: Vec<PlannedTarget>,
    features: Vec<Request>,
    /// The paths of the features that are fields of structs, by name.
    pub(super) paths: HashMap<String, Vec<String>>,
    /// The columns that the user has said are levels, or whose type has a note already.
    known_levels: HashSet<String>,
}

/// One of several targets, as the options and the schema settle it.
pub(super) struct PlannedTarget {
    pub name: String,
    pub is_derived: bool,
    pub task: Option<Task>,
}

impl Plan {
    pub(crate) fn new(source: &Source, options: &TrainOptions) -> Result<Self, Error> {
        let names = |list: &[String]| -> Result<HashSet<&String>, Error> {
            Ok(resolve_list(source, list)?.into_iter().map(Field::name).collect())
        };
        let targets = options.targets().map(|name| source.resolve(name)).collect::<Result<Vec<_>, _>>()?;
        let weighting = Weighting::of(options.weight.as_deref(), options.frequency.as_deref())?;
        let weight = weighting.as_ref().map(|by| source.resolve(&by.column)).transpose()?.map(Field::name);
        let chosen = options.features.as_deref().map(names).transpose()?;
        let (excluded, categorical) = (names(&options.exclude)?, names(&options.categorical)?);

        let is_chosen = |name: &String| chosen.as_ref().is_some_and(|chosen| chosen.contains(name));
        let is_regression = options.task == Some(Task::Regression);
        // The targets, and the columns that they are derived from.
        let (mut predicted, mut origins) = (HashSet::new(), HashSet::new());
        for field in &targets {
            let target = field.name();
            origins.extend(source.origins(target).into_iter().map(Field::name));
            let leak = source.origins(target).into_iter().map(Field::name).find(|name| is_chosen(name));
            let clashes = [
                (leak.is_some(), leak.unwrap_or(target), "part of the target", "a feature"),
                (!predicted.insert(target), target, "one target", "another"),
                (weight == Some(target), target, "the target", "the weight"),
                (is_chosen(target), target, "the target", "a feature"),
                (weight.is_some_and(is_chosen), weight.unwrap_or(target), "the weight", "a feature"),
                (is_regression && categorical.contains(target), target, "a regression target", "categorical"),
            ];
            if let Some((_, column, first, second)) = clashes.into_iter().find(|clash| clash.0) {
                return Err(Error::TwoRoles { column: column.clone(), first, second });
            }
            if is_regression {
                require_numbers(source, field)?;
            }
        }

        let (mut features, mut unsupported, mut notes) = (Vec::new(), Vec::new(), source.notes());
        for field in source.schema().fields() {
            let name = field.name();
            let has_other_role = predicted.contains(name)
                || Some(name) == weight
                || excluded.contains(name)
                || origins.contains(name);
            if has_other_role || (chosen.is_some() && !is_chosen(name)) {
                continue;
            }
            if categorical.contains(name) {
                features.push(Request::Levels(name.clone()));
            } else if is_pandas_index(name) && !is_chosen(name) {
                notes.push(format!(
                    "left out {name:?}: it is the index that pandas saved (--features would use it)"
                ));
            } else if Kind::of(field).is_some() || is_chosen(name) {
                features.push(Request::Feature(name.clone()));
            } else {
                unsupported.push(format!("{name:?}"));
            }
        }
        let guessed =
            features.iter().filter(|request| matches!(request, Request::Feature(_))).map(Request::name);
        notes.extend(
            guessed
                .chain(targets.iter().map(|field| field.name().as_str()))
                .filter_map(|name| source.note_on(name))
                .map(str::to_owned),
        );
        if !unsupported.is_empty() {
            notes.push(format!(
                "left out, as their types are not supported: {}",
                brief(unsupported.into_iter(), ", ")
            ));
        }
        let planned = |field: &Field| PlannedTarget {
            name: field.name().clone(),
            is_derived: !source.origins(field.name()).is_empty(),
            task: options.task.or(categorical.contains(field.name()).then_some(Task::Classification)),
        };
        let PlannedTarget { name: target, is_derived, task } = planned(targets[0]);
        let is_known = |name: &String| {
            categorical.contains(name) || *name == target && task.is_some() || source.note_on(name).is_some()
        };
        let paths =
            features.iter().map(|request| (request.name().to_owned(), source.struct_path(request.name())));
        Ok(Self {
            paths: paths.filter(|(_, path)| !path.is_empty()).collect(),
            known_levels: source
                .schema()
                .fields()
                .iter()
                .map(|field| field.name().clone())
                .filter(is_known)
                .collect(),
            target,
            is_derived,
            more_targets: targets[1..].iter().map(|field| planned(field)).collect(),
            weight: weight.cloned(),
            is_frequency: weighting.is_some_and(|by| by.is_frequency),
            task,
            notes,
            features,
        })
    }

    /// The plan for columns whose parts are known already.
    pub(crate) fn given(target: String, task: Task, features: Vec<Request>, weight: Option<String>) -> Self {
        Self {
            target,
            is_derived: false,
            weight,
            is_frequency: false,
            task: Some(task),
            notes: Vec::new(),
            more_targets: Vec::new(),
            known_levels: HashSet::new(),
            paths: HashMap::new(),
            features,
        }
    }

    /// The note on columns of text that looks like numbers, given the name and a level of each.
    pub(crate) fn numbers_note(&self, columns: impl Iterator<Item = (String, String)>) -> Option<String> {
        let unexplained = columns.filter(|(name, _)| !self.known_levels.contains(name));
        let list = brief(unexplained.map(|(name, level)| format!("{name:?} (such as {level:?})")), ", ");
        (!list.is_empty()).then(|| {
            format!(
                "text that looks like numbers is read as levels, with no order: {list}; \
                 convert such a column to numbers, or name it with --categorical if it holds codes"
            )
        })
    }

    pub(crate) fn weighting(&self) -> Option<Weighting> {
        self.weight.clone().map(|column| Weighting { column, is_frequency: self.is_frequency })
    }

    /// Gets a source ready to have these columns read as often as need be.
    pub(crate) fn settle(&self, mut source: Source, progress: &Progress) -> Result<Source, Error> {
        let requests = self.requests();
        source.admit(&requests)?;
        Ok(source
            .cache(&requests.iter().map(|request| request.name().to_owned()).collect::<Vec<_>>(), progress)?)
    }

    /// The target, then the features, then any other targets, then any weight.
    pub(crate) fn requests(&self) -> Vec<Request> {
        let target = |name: &String, task| match task {
            Some(Task::Classification) => Request::Levels(name.clone()),
            _ => Request::Feature(name.clone()),
        };
        let more = self.more_targets.iter().map(|planned| target(&planned.name, planned.task));
        let weight = self.weight.clone().map(Request::Numbers);
        [target(&self.target, self.task)]
            .into_iter()
            .chain(self.features.iter().cloned())
            .chain(more)
            .chain(weight)
            .collect()
    }
}

/// Whether pandas gave this name to a frame's row labels, which in a sorted table would leak the target.
fn is_pandas_index(name: &str) -> bool {
    let level = name.strip_prefix("__index_level_").and_then(|rest| rest.strip_suffix("__"));
    level.is_some_and(|level| level.parse::<u32>().is_ok())
}

/// A column's name and one of its levels, if they are text that looks like numbers.
pub(super) fn number_as_text(column: &Column) -> Option<(String, String)> {
    let levels = column.levels().filter(|_| column.kind() == Kind::Categorical)?;
    number_among(levels.len(), |position| Value::at(levels, position))
        .map(|level| (column.name().to_owned(), level))
}

/// Points out levels such as `Oslo` and `OSLO`, which are seldom meant to differ.
pub(super) fn look_alike_note(column: &Column) -> Option<String> {
    let levels =
        column.levels()?.as_string_opt::<i32>().filter(|levels| levels.len() <= MAX_COMPARED_LEVELS)?;
    let mut seen = HashMap::new();
    // Single letters are often codes.
    let mut words = levels.iter().flatten().filter(|level| level.len() > 2);
    let (first, second) = words.find_map(|level| Some((seen.insert(level.to_lowercase(), level)?, level)))?;
    Some(format!(
        "{:?} has levels that differ only in case, such as {first:?} and {second:?}; they are kept apart",
        column.name()
    ))
}
