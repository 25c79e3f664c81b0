//! Python's keyword arguments as the engine's options.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use arrowwood::{
    ClassWeight, CsvOptions, Data, Member, Options, PruneOptions, Roles, Size, TrainOptions, ValidationData,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use pyo3_arrow::PyRecordBatchReader;
use strum::VariantNames;

use crate::job::ArrowwoodError;

/// Keywords that have yet to be used. One whose value is `None` counts as absent.
pub struct Keywords<'py>(Bound<'py, PyDict>);

impl<'py> Keywords<'py> {
    pub fn new(keywords: Bound<'py, PyDict>) -> Self {
        Self(keywords)
    }

    pub fn take<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        let Some(value) = self.0.get_item(name)? else { return Ok(None) };
        self.0.del_item(name)?;
        value.extract::<Option<T>>().map_err(|cause| {
            let (py, cause): (_, PyErr) = (self.0.py(), cause.into());
            let message = format!("{name} can't be {}: {}", shown(&value), cause.value(py));
            if cause.is_instance_of::<PyTypeError>(py) {
                PyTypeError::new_err(message)
            } else {
                ArrowwoodError::new_err(message)
            }
        })
    }

    pub fn or_default<T: FromPyObjectOwned<'py> + Default>(&self, name: &str) -> PyResult<T> {
        Ok(self.take(name)?.unwrap_or_default())
    }

    /// A value that is spelled as on the command line.
    pub fn parse<T: FromStr<Err: Display>>(&self, name: &str) -> PyResult<Option<T>> {
        let Some(text) = self
            .take::<Bound<PyAny>>(name)?
            .map(|value| if is_table(&value) { shown(&value) } else { value.to_string() })
        else {
            return Ok(None);
        };
        text.parse()
            .map(Some)
            .map_err(|cause| ArrowwoodError::new_err(format!("{name} can't be {text:?}: {cause}")))
    }

    /// One of an enum's names, in which underscores may stand for hyphens.
    pub fn choice<T: FromStr + VariantNames>(&self, name: &str) -> PyResult<Option<T>> {
        let Some(text) = self.take::<String>(name)? else { return Ok(None) };
        let refusal = || {
            ArrowwoodError::new_err(format!(
                "{name} can't be {text:?}; choose from {}",
                T::VARIANTS.join(", ")
            ))
        };
        text.replace('_', "-").parse().map(Some).map_err(|_| refusal())
    }

    /// Refuses any keyword that is left, and gives the number of threads.
    pub fn finish(self) -> PyResult<Option<NonZeroUsize>> {
        let threads = self.take("threads")?;
        match self.0.keys().iter().next() {
            Some(name) => Err(PyTypeError::new_err(format!("unexpected keyword argument {name:?}"))),
            None => Ok(threads),
        }
    }

    /// The tables of some keywords, all read with the same options.
    pub fn tables<const N: usize>(&self, names: [&str; N]) -> PyResult<[Option<Data>; N]> {
        let condition: Option<String> = self.take("where")?;
        let memory_limit: Option<Size> = self.parse("memory_limit")?;
        let csv = CsvOptions {
            delimiter: self.parse("delimiter")?,
            decimal: self.parse("decimal")?,
            date_order: self.choice("date_order")?,
            encoding: self.parse("encoding")?,
            skip_rows: self.take("skip_rows")?,
            no_header: self.or_default("no_header")?,
            missing: self.take("missing")?,
            raw: self.or_default("raw_csv")?,
        };
        let mut tables = [const { None }; N];
        for (table, name) in tables.iter_mut().zip(names) {
            let data = match self.take::<Bound<PyAny>>(name)? {
                Some(paths) if paths.is_instance_of::<PyList>() => {
                    Data::files(paths.extract::<Vec<PathBuf>>()?).with_csv(csv.clone())
                }
                Some(table) => Data::stream(table.extract::<PyRecordBatchReader>()?.into_reader()?),
                None => continue,
            };
            let data = memory_limit.iter().fold(data, |data, limit| data.with_memory_limit(limit.0));
            *table = Some(condition.iter().fold(data, Data::filter));
        }
        Ok(tables)
    }

    /// The one table of a job.
    pub fn data(&self) -> PyResult<Data> {
        let [data] = self.tables(["data"])?;
        required(data)
    }

    /// A table that only adds figures or guides pruning, with its weights.
    pub fn held_out(&self, name: &str) -> PyResult<Option<ValidationData>> {
        let ([data], weight) = (self.tables([name])?, self.take("weight")?);
        let frequency = self.take("frequency")?;
        Ok(data.map(|data| ValidationData { data, weight, frequency }))
    }

    pub fn roles(&self) -> PyResult<Roles> {
        Ok(Roles {
            target: self.or_default("target")?,
            features: self.take("features")?,
            exclude: self.or_default("exclude")?,
            categorical: self.or_default("categorical")?,
            weight: self.take("weight")?,
            frequency: self.take("frequency")?,
        })
    }

    pub fn member(&self) -> PyResult<Member> {
        Ok(Member { tree: self.take("tree")?, target: self.take("target")? })
    }

    /// What to learn and how, without any rows to test or validate on.
    pub fn training(&self) -> PyResult<TrainOptions> {
        let Roles { target, features, exclude, categorical, weight, frequency } = self.roles()?;
        let (task, tree) = (self.choice("task")?, self.tree()?);
        Ok(TrainOptions {
            target,
            features,
            exclude,
            categorical,
            weight,
            frequency,
            task,
            tree,
            more_targets: self.or_default("more_targets")?,
            skip_out_of_bag: self.take("out_of_bag")? == Some(false),
            ..TrainOptions::default()
        })
    }

    pub fn pruning(&self) -> PyResult<PruneOptions> {
        Ok(PruneOptions {
            prune: self.choice("prune")?,
            alpha: self.take("alpha")?,
            confidence: self.take("confidence")?,
            max_leaves: self.take("max_leaves")?,
        })
    }

    fn tree(&self) -> PyResult<Options> {
        let PruneOptions { prune, alpha, confidence, max_leaves } = self.pruning()?;
        let given = self.take("class_weight")?.map(ClassWeight::Given);
        Ok(Options {
            algorithm: self.choice("algorithm")?.unwrap_or_default(),
            criterion: self.choice("criterion")?,
            categorical_split: self.choice("categorical_split")?,
            max_depth: self.take("max_depth")?,
            min_leaf: self.take("min_leaf")?,
            min_split: self.take("min_split")?,
            min_gain: self.take("min_gain")?,
            min_decrease: self.take("min_decrease")?,
            max_leaves,
            class_weight: self.or_default::<bool>("balanced")?.then_some(ClassWeight::Balanced).or(given),
            prune,
            alpha,
            confidence,
            trees: self.take("trees")?,
            max_features: self.parse("max_features")?,
            bootstrap: self.parse("bootstrap")?,
            seed: self.or_default("seed")?,
        })
    }
}

/// Whether a value is a table, a column or an array, whose text would hold its rows.
fn is_table(value: &Bound<PyAny>) -> bool {
    let has = |name| value.hasattr(name).unwrap_or(false);
    has("__arrow_c_stream__") || has("__array__") && has("__len__") && !value.is_instance_of::<PyString>()
}

fn shown(value: &Bound<PyAny>) -> String {
    if is_table(value) { format!("of {}", value.get_type()) } else { format!("{value:?}") }
}

pub fn required(data: Option<Data>) -> PyResult<Data> {
    data.ok_or_else(|| PyTypeError::new_err("data can't be None"))
}
