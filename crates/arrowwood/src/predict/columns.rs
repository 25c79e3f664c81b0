//! From where each row ends to the columns of the output.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, RecordBatch, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::error::ArrowError;
use arrowwood_model::{Estimates, Model, Node, Routes};
use arrowwood_table::{ColumnSlice, array_of, longest_value, value_type};
use hashbrown::HashSet;

use super::PredictOptions;
use crate::Error;

/// Bounds a batch, which with a probability for each of many classes, or long text, would dwarf its input.
const MAX_BATCH_BYTES: u64 = 8 << 20;
/// A batch is this many times less than the memory limit, since writing it takes a few copies.
const BATCHES_IN_LIMIT: u64 = 24;

/// Makes the output's batches.
pub(super) struct Columns<'a> {
    model: &'a Model,
    schema: SchemaRef,
    /// Each target's classes; or for a number, the value of each of the tree's nodes.
    answers: Vec<ArrayRef>,
    /// Each node's position among the answers, if the model is plain.
    answer_of: Vec<u32>,
    proba: bool,
    leaf: bool,
    batch_bytes: usize,
    /// The most that a row takes, apart from any text that is kept.
    row_bytes: usize,
}

/// One target's prediction, and any probabilities, for some rows.
type Answers = (ArrayRef, Vec<ArrayRef>);

impl<'a> Columns<'a> {
    pub(super) fn new(
        model: &'a Model,
        kept: &[&Field],
        options: &PredictOptions,
        limit: u64,
    ) -> Result<Self, Error> {
        let (targets, &PredictOptions { proba, leaf, .. }) = (model.targets(), options);
        if proba && !targets[0].is_classes() {
            return Err(Error::NoProbabilities { target: targets[0].name.clone() });
        } else if leaf && model.trees() > 1 {
            return Err(Error::NoLeaf { trees: model.trees() });
        }
        let nodes = if model.is_plain() { model.tree().nodes() } else { &[] };
        let answers = targets.iter().map(|target| match target.is_classes() {
            true => array_of(&target.classes, &target.data_type),
            false => Ok(Arc::new(Float64Array::from_iter_values(nodes.iter().filter_map(Node::value))) as _),
        });
        let answers: Vec<ArrayRef> = answers.collect::<Result<_, _>>()?;
        let answer_of = nodes.iter().zip(0..).map(|(node, id)| node.class().unwrap_or(id)).collect();

        let named = |stem: &str, target: &str| {
            if targets.len() > 1 { format!("{stem}_{target}") } else { stem.to_owned() }
        };
        let predictions = (targets.iter().zip(&answers)).map(|(target, answers)| {
            Field::new(named("prediction", &target.name), answers.data_type().clone(), false)
        });
        let probabilities = targets.iter().filter(|_| proba).flat_map(|target| {
            let stem = named("proba", &target.name);
            target.classes.iter().map(move |class| format!("{stem}_{}", class.display(&target.data_type)))
        });
        let fields: Vec<_> = (kept.iter())
            .map(|field| Field::new(field.name(), value_type(field.data_type()).clone(), true))
            .chain(predictions)
            .chain(probabilities.map(|name| Field::new(name, DataType::Float64, false)))
            .chain(leaf.then(|| Field::new("leaf", DataType::UInt32, false)))
            .collect();
        let mut names = HashSet::new();
        if let Some(column) =
            fields.iter().map(|field| field.name().clone()).find(|name| !names.insert(name.clone()))
        {
            return Err(Error::DuplicateOutput { column });
        }
        let batch_bytes = (limit / BATCHES_IN_LIMIT).clamp(1, MAX_BATCH_BYTES) as usize;
        let row_bytes =
            fields.len() * size_of::<f64>() + answers.iter().map(|own| longest_value(own)).sum::<usize>();
        Ok(Self {
            model,
            schema: Arc::new(Schema::new(fields)),
            answers,
            answer_of,
            proba,
            leaf,
            batch_bytes,
            row_bytes,
        })
    }

    pub(super) fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    /// The output for one block, given the columns to keep.
    pub(super) fn batches(
        &self,
        routes: &Routes,
        kept: &[ColumnSlice],
    ) -> impl Iterator<Item = Result<RecordBatch, Error>> {
        let row_bytes =
            self.row_bytes + kept.iter().map(|slice| longest_value(slice.values())).sum::<usize>();
        let (length, all) = (self.batch_bytes.div_ceil(row_bytes), routes.nodes.len());
        (0..all).step_by(length).map(move |first| {
            self.batch(routes, first..all.min(first + length), kept)
                .map_err(|cause| Error::writing(io::Error::other(cause)))
        })
    }

    fn batch(
        &self,
        routes: &Routes,
        rows: Range<usize>,
        kept: &[ColumnSlice],
    ) -> Result<RecordBatch, ArrowError> {
        let estimated = |(estimates, classes)| self.of_estimates(estimates, classes, rows.clone());
        let (predictions, probabilities): (Vec<_>, Vec<_>) = match self.model.is_plain() {
            true => [self.of_nodes(routes, rows.clone())?].into_iter().unzip(),
            false => routes.estimates.iter().zip(&self.answers).map(estimated).collect::<Result<_, _>>()?,
        };
        let leaves =
            self.leaf.then(|| Arc::new(UInt32Array::from(routes.nodes[rows.clone()].to_vec())) as ArrayRef);
        let kept = kept.iter().map(|slice| slice.slice(rows.start, rows.len()).to_arrow());
        let columns = kept.chain(predictions).chain(probabilities.into_iter().flatten()).chain(leaves);
        RecordBatch::try_new(self.schema(), columns.collect())
    }

    /// A row that ends at several nodes gets what they predict together.
    fn of_nodes(&self, routes: &Routes, rows: Range<usize>) -> Result<Answers, ArrowError> {
        let (tree, ends) = (self.model.tree(), &routes.nodes[rows.clone()]);
        let blends = routes.blends[routes.blends.partition_point(|blend| blend.row < rows.start)..].iter();
        let blends = blends.take_while(|blend| blend.row < rows.end);
        let blends: Vec<_> = blends.map(|blend| (blend.row - rows.start, blend.to_leaf(tree))).collect();
        let mut answers: Vec<u32> = ends.iter().map(|&node| self.answer_of[node as usize]).collect();
        blends.iter().for_each(|(row, leaf)| answers[*row] = leaf.class().unwrap_or(0));

        let mut blends = blends.iter().peekable();
        let probabilities = ends.iter().enumerate().map(|(row, &node)| {
            blends
                .next_if(|blend| blend.0 == row)
                .map_or(&tree.nodes()[node as usize], |blend| &blend.1)
                .probabilities()
        });
        Ok((
            take(&self.answers[0], &UInt32Array::from(answers), None)?,
            self.spread(&self.answers[0], probabilities),
        ))
    }

    fn of_estimates(
        &self,
        estimates: &Estimates,
        classes: &ArrayRef,
        rows: Range<usize>,
    ) -> Result<Answers, ArrowError> {
        if classes.is_empty() {
            return Ok((
                Arc::new(Float64Array::from_iter_values(rows.filter_map(|row| estimates.value(row)))),
                Vec::new(),
            ));
        }
        let answers = UInt32Array::from_iter_values(rows.clone().filter_map(|row| estimates.class(row)));
        Ok((
            take(classes, &answers, None)?,
            self.spread(classes, rows.map(|row| estimates.row(row).iter().copied())),
        ))
    }

    /// A column for each class, if probabilities are wanted.
    fn spread(
        &self,
        classes: &ArrayRef,
        rows: impl ExactSizeIterator<Item: Iterator<Item = (u32, f64)>>,
    ) -> Vec<ArrayRef> {
        if !self.proba {
            return Vec::new();
        }
        let mut columns = vec![vec![0.0; rows.len()]; classes.len()];
        for (row, probabilities) in rows.enumerate() {
            probabilities.for_each(|(class, probability)| columns[class as usize][row] = probability);
        }
        columns.into_iter().map(|column| Arc::new(Float64Array::from(column)) as ArrayRef).collect()
    }
}
