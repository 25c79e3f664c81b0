//! Training, and all that can be done with a model.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use arrowwood::{
    Error, EvaluateOptions, ExportOptions, PredictOptions, RulesOptions, TestData, TrainOptions, Trained,
};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use pyo3_arrow::PyTable;

use crate::job::{ArrowwoodError, json, run};
use crate::keywords::{Keywords, required};
use crate::nodes::{self, RowRouter};

/// A model, its training report, and each target's out-of-bag predictions as in [`nodes::dense`].
#[pyfunction]
pub fn train(py: Python, keywords: Bound<PyDict>) -> PyResult<(Model, String, Vec<Vec<u8>>)> {
    let keywords = Keywords::new(keywords);
    let [data, test, validation] = keywords.tables(["data", "test", "validation"])?;
    let (data, holdout) = (required(data)?, keywords.take("holdout")?);
    if test.is_some() && holdout.is_some() {
        return Err(ArrowwoodError::new_err("give test or holdout, not both"));
    }
    let test = test.map(TestData::Table).or(holdout.map(TestData::Holdout));
    let wants_rows: bool = keywords.or_default("out_of_bag_rows")?;
    let options = TrainOptions { test, validation, ..keywords.training()? };
    let width = keywords.take("matrix_width")?;
    let (model, report, rows) = run(py, keywords.finish()?, move |progress| {
        let Trained { model, report, out_of_bag, .. } = arrowwood::train(data, options, progress)?;
        let rows = out_of_bag.filter(|_| wants_rows).map_or(Vec::new(), |rows| nodes::dense(&model, &rows));
        Ok((model.with_matrix_width(width), json(&report), rows))
    })?;
    Ok((model.into(), report?, rows))
}

/// A trained tree or forest.
#[pyclass(frozen, module = "arrowwood._native")]
pub struct Model {
    model: Arc<arrowwood::Model>,
    rows: OnceLock<RowRouter>,
}

impl From<arrowwood::Model> for Model {
    fn from(model: arrowwood::Model) -> Self {
        Self { model: Arc::new(model), rows: OnceLock::new() }
    }
}

impl Model {
    /// Works on the model as a job, so that no other thread waits and a forked process has threads for it.
    fn work<T: Send + 'static>(
        &self,
        py: Python,
        job: impl FnOnce(&arrowwood::Model) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let model = Arc::clone(&self.model);
        run(py, None, move |_| job(&model))
    }
}

#[pymethods]
impl Model {
    /// From the bytes of a model file.
    #[new]
    fn new(py: Python, file: PyBackedBytes) -> PyResult<Self> {
        let failed = |cause| Error::Model { file: "the pickle".to_owned(), cause };
        run(py, None, move |_| arrowwood::Model::from_json(&file).map_err(failed)).map(Self::from)
    }

    /// Pickles as the bytes of a model file.
    fn __getnewargs__(&self, py: Python) -> PyResult<(Vec<u8>,)> {
        self.work(py, |model| Ok((model.to_json(),)))
    }

    fn __eq__(&self, py: Python, other: &Self) -> bool {
        py.detach(|| self.model == other.model)
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        run(py, None, |_| arrowwood::load(path)).map(Self::from)
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        self.work(py, |model| arrowwood::save(model, path))
    }

    /// The algorithm, and the numbers of trees, leaves and levels below the root.
    fn outline(&self, py: Python) -> PyResult<(String, usize, usize, usize)> {
        let size =
            if self.model.is_plain() { self.model.size() } else { self.work(py, |model| Ok(model.size()))? };
        Ok((self.model.algorithm().to_string(), self.model.trees(), size.leaves, size.depth))
    }

    fn matrix_width(&self) -> Option<usize> {
        self.model.matrix_width()
    }

    fn targets(&self) -> Vec<&str> {
        self.model.targets().iter().map(|target| target.name.as_str()).collect()
    }

    /// One tree, for one target.
    fn member(&self, py: Python, keywords: Bound<PyDict>) -> PyResult<Self> {
        let member = Keywords::new(keywords).member()?;
        self.work(py, move |model| Ok(member.of(model)?.into_owned())).map(Self::from)
    }

    fn features(&self) -> Vec<&str> {
        self.model.features().iter().map(|feature| feature.name.as_str()).collect()
    }

    fn importances(&self, py: Python) -> PyResult<Vec<f64>> {
        self.work(py, |model| Ok(model.importances()))
    }

    fn has_held_out_importances(&self) -> bool {
        self.model.has_held_out_importances()
    }

    fn impurity_importances(&self, py: Python) -> PyResult<Vec<f64>> {
        self.work(py, |model| Ok(model.impurity_importances()))
    }

    fn classes(&self) -> PyResult<Vec<PyTable>> {
        self.model.targets().iter().map(nodes::classes).collect()
    }

    fn nodes(&self) -> PyResult<PyTable> {
        nodes::table(&self.model)
    }

    /// Each tree's α, impurity and leaves.
    fn cost_complexity_path(&self, py: Python) -> Vec<(f64, f64, usize)> {
        py.detach(|| self.model.cost_complexity_path())
            .iter()
            .map(|step| (step.alpha, step.impurity, step.leaves))
            .collect()
    }

    /// The last node of each of a few rows of `f64`s, without the cost of starting a job.
    fn route_rows(&self, rows: usize, cells: &[u8]) -> Option<Vec<u32>> {
        self.rows.get_or_init(|| RowRouter::of(&self.model)).route(rows, cells)
    }

    fn predict(&self, py: Python, keywords: Bound<PyDict>) -> PyResult<(PyTable, Vec<String>)> {
        let (keywords, model) = (Keywords::new(keywords), Arc::clone(&self.model));
        let data = keywords.data()?;
        let options = PredictOptions {
            proba: keywords.or_default("proba")?,
            leaf: keywords.or_default("leaf")?,
            keep: keywords.or_default("keep")?,
            strict: keywords.or_default("strict")?,
            ..PredictOptions::default()
        };
        let (schema, (batches, report)) = run(py, keywords.finish()?, move |progress| {
            let predictions = arrowwood::predict(&model, data.cancelled_by(progress), &options)?;
            Ok((predictions.schema(), predictions.collect(progress)?))
        })?;
        Ok((PyTable::try_new(batches, schema)?, report.notes()))
    }

    fn evaluate(&self, py: Python, keywords: Bound<PyDict>) -> PyResult<String> {
        let (keywords, model) = (Keywords::new(keywords), Arc::clone(&self.model));
        let (data, options) = (
            keywords.data()?,
            EvaluateOptions { weight: keywords.take("weight")?, frequency: keywords.take("frequency")? },
        );
        json(&run(py, keywords.finish()?, move |progress| {
            arrowwood::evaluate(&model, data, &options, progress)
        })?)
    }

    fn prune(&self, py: Python, keywords: Bound<PyDict>) -> PyResult<Self> {
        let (keywords, model) = (Keywords::new(keywords), Arc::clone(&self.model));
        let (options, validation) = (keywords.pruning()?, keywords.held_out("validation")?);
        let prune =
            move |progress: &_| arrowwood::prune(Arc::unwrap_or_clone(model), &options, validation, progress);
        run(py, keywords.finish()?, prune).map(Self::from)
    }

    fn rules(&self, py: Python, keywords: Bound<PyDict>) -> PyResult<String> {
        let (keywords, model) = (Keywords::new(keywords), Arc::clone(&self.model));
        let options = RulesOptions {
            class: keywords.take("label")?,
            top: keywords.take("top")?,
            dialect: keywords.choice("dialect")?.unwrap_or_default(),
            test: keywords.held_out("data")?,
            member: keywords.member()?,
        };
        json(&run(py, keywords.finish()?, move |progress| arrowwood::rules(&model, options, progress))?)
    }

    fn export(&self, py: Python, keywords: Bound<PyDict>) -> PyResult<(String, Vec<String>)> {
        let (keywords, model) = (Keywords::new(keywords), Arc::clone(&self.model));
        let options = ExportOptions {
            format: keywords.choice("format")?.unwrap_or_default(),
            dialect: keywords.choice("dialect")?,
            output: keywords.parse("output")?,
            max_depth: keywords.take("max_depth")?,
            test: keywords.held_out("data")?,
            member: keywords.member()?,
        };
        let exported =
            run(py, keywords.finish()?, move |progress| arrowwood::export(&model, options, progress))?;
        Ok((exported.text, exported.notes))
    }
}
