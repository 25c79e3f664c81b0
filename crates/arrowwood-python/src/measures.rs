//! `rank`, `counts` and `entropy`.

use arrowwood::{Binning, EntropyOptions, RankOptions, Scoring};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3_arrow::PyTable;

use crate::job::{json, run};
use crate::keywords::Keywords;

#[pyfunction]
pub fn rank(py: Python, keywords: Bound<PyDict>) -> PyResult<String> {
    let keywords = Keywords::new(keywords);
    let (data, options) = (keywords.data()?, rank_options(&keywords)?);
    json(&run(py, keywords.finish()?, move |progress| arrowwood::rank(data, &options, progress))?)
}

#[pyfunction]
pub fn counts(py: Python, keywords: Bound<PyDict>) -> PyResult<(PyTable, Vec<String>)> {
    let keywords = Keywords::new(keywords);
    let (data, roles, bins) =
        (keywords.data()?, keywords.roles()?, keywords.parse("bins")?.unwrap_or(Binning::Values));
    let (batches, schema, notes) = run(py, keywords.finish()?, move |progress| {
        let counts = arrowwood::counts_in_bins(data, &roles, bins, progress)?;
        let mut batches = Vec::new();
        counts.for_each_batch(Binning::Values, |batch| {
            batches.push(batch);
            Ok(progress.check()?)
        })?;
        Ok((batches, counts.schema(), counts.notes()))
    })?;
    Ok((PyTable::try_new(batches, schema)?, notes))
}

#[pyfunction]
pub fn entropy(py: Python, keywords: Bound<PyDict>) -> PyResult<String> {
    let keywords = Keywords::new(keywords);
    let data = keywords.data()?;
    let options = EntropyOptions {
        of: keywords.or_default("of")?,
        given: keywords.or_default("given")?,
        weight: keywords.take("weight")?,
        frequency: keywords.take("frequency")?,
        unit: keywords.choice("unit")?.unwrap_or_default(),
    };
    json(&run(py, keywords.finish()?, move |progress| arrowwood::entropy(data, &options, progress))?)
}

pub fn rank_options(keywords: &Keywords) -> PyResult<RankOptions> {
    let scoring = Scoring {
        by: keywords.choice("by")?,
        bins: keywords.parse("bins")?.unwrap_or_default(),
        unit: keywords.choice("unit")?.unwrap_or_default(),
        top: keywords.take("top")?,
        select: keywords.choice("select")?,
        pairs: keywords.or_default("pairs")?,
    };
    Ok(RankOptions { columns: keywords.roles()?, task: keywords.choice("task")?, scoring })
}
