//! A tree as arrays, which is how scikit-learn's users expect to see one.

use std::sync::Arc;

use arrowwood::arrow::array::{
    ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, ListArray, RecordBatch,
};
use arrowwood::arrow::datatypes::{DataType, Float64Type};
use arrowwood::{Estimates, Kind, Model, Node, OutOfBag, Split, Target, Test};
use arrowwood_model::Router;
use arrowwood_table::{Block, ColumnSlice, array_of};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3_arrow::PyTable;

use crate::job::exception;

/// The classes, in one column.
pub fn classes(target: &Target) -> PyResult<PyTable> {
    to_table([(
        "class",
        array_of(&target.classes, &target.data_type).map_err(|error| exception(error.into()))?,
    )])
}

/// For each target, the bytes of a matrix with each row's number or probabilities, or NaNs if it has none.
pub fn dense(model: &Model, rows: &OutOfBag) -> Vec<Vec<u8>> {
    let matrix = |(target, estimates): (&Target, &Estimates)| {
        let cells = (0..rows.weights.len()).flat_map(|row| {
            let mut cells =
                vec![if estimates.row(row).is_empty() { f64::NAN } else { 0.0 }; target.classes.len().max(1)];
            estimates.row(row).iter().for_each(|&(class, figure)| cells[class as usize] = figure);
            cells
        });
        cells.flat_map(f64::to_ne_bytes).collect()
    };
    model.targets().iter().zip(&rows.estimates).map(matrix).collect()
}

/// One row a node. `feature` and `first_child` are -1 for a leaf.
pub fn table(model: &Model) -> PyResult<PyTable> {
    let nodes = model.tree().nodes();
    let splits = || nodes.iter().map(|node| node.split.as_deref());
    let positions = |of: fn(&Split) -> usize| -> ArrayRef {
        Arc::new(Int64Array::from_iter_values(
            splits().map(|split| split.map_or(-1, |split| of(split) as i64)),
        ))
    };
    let numbers = |of: &dyn Fn(&Node) -> f64| -> ArrayRef {
        Arc::new(Float64Array::from_iter_values(nodes.iter().map(of)))
    };
    let value = |node: &Node| {
        let mut values =
            node.value().map_or_else(|| vec![0.0; model.target().classes.len()], |value| vec![value]);
        node.probabilities().for_each(|(class, probability)| values[class as usize] = probability);
        Some(values.into_iter().map(Some))
    };
    let missing_first = splits().map(|split| split.is_some_and(|split| split.missing.child() == Some(0)));
    let true_first =
        splits().map(|split| split.is_some_and(|split| first_booleans(model, split) == Some(vec![true])));
    to_table([
        ("first_child", positions(|split| split.children.start)),
        ("feature", positions(|split| split.feature)),
        ("threshold", numbers(&|node| node.split.as_ref().map_or(f64::NAN, |split| threshold(model, split)))),
        ("missing_first", Arc::new(missing_first.map(Some).collect::<BooleanArray>())),
        ("true_first", Arc::new(true_first.map(Some).collect::<BooleanArray>())),
        ("weight", numbers(&|node| node.weight)),
        ("impurity", numbers(&|node| node.cost(model.criterion()) / node.weight)),
        ("value", Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(nodes.iter().map(value)))),
    ])
}

/// The number that parts the children's values, or NaN if the test is not of that form.
fn threshold(model: &Model, split: &Split) -> f64 {
    let feature = &model.features()[split.feature];
    match &split.test {
        Test::Threshold(value) if feature.kind == Kind::Ordered => value.to_f64().unwrap_or(f64::NAN),
        Test::IsKnown => f64::INFINITY,
        _ => match first_booleans(model, split).as_deref() {
            Some([_]) => 0.5,
            Some([_, _]) => f64::INFINITY,
            _ => f64::NAN,
        },
    }
}

/// The values that take the first child, if the feature is a boolean.
fn first_booleans(model: &Model, split: &Split) -> Option<Vec<bool>> {
    let Test::Subset([first, _]) = &split.test else { return None };
    let levels = model.features()[split.feature].levels.as_ref()?.as_boolean_opt()?;
    Some(first.iter().map(|&level| levels.value(level as usize)).collect())
}

fn to_table<const N: usize>(columns: [(&str, ArrayRef); N]) -> PyResult<PyTable> {
    let batch =
        RecordBatch::try_from_iter(columns).map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
    PyTable::try_new(vec![batch.clone()], batch.schema())
}

type MaybeRouter<'a> = Option<Router<'a>>;

self_cell::self_cell!(
    /// A model made ready for rows of floats, if all its features are numbers.
    pub struct RowRouter {
        owner: Arc<Model>,
        #[covariant]
        dependent: MaybeRouter,
    }
);

impl RowRouter {
    pub fn of(model: &Arc<Model>) -> Self {
        Self::new(Arc::clone(model), |model| {
            Router::new(model, &vec![DataType::Float64; model.features().len()]).ok()
        })
    }

    /// `cells` holds the bytes of each feature's column in turn.
    pub fn route(&self, rows: usize, cells: &[u8]) -> Option<Vec<u32>> {
        let cells: &[[u8; 8]] = cells.as_chunks().0;
        let slice = |column: &[[u8; 8]]| {
            ColumnSlice::Plain(Arc::new(Float64Array::from_iter_values(
                column.iter().map(|&cell| f64::from_ne_bytes(cell)),
            )))
        };
        let fits = rows > 0 && cells.len() == rows * self.borrow_owner().features().len();
        let router = self.borrow_dependent().as_ref().filter(|_| fits)?;
        Some(
            router
                .route(&Block { first_row: 0, rows, slices: cells.chunks(rows).map(slice).collect() })
                .nodes,
        )
    }
}
