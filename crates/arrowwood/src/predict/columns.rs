//! From the node at which each row ends to the columns of the output.

use std::io;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, RecordBatch, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::error::ArrowError;
use arrowwood_table::{Piece, array_of, value_type};
use arrowwood_tree::{Model, Node};
use hashbrown::HashSet;

use super::PredictOptions;
use crate::Error;

/// Bounds a batch, which with a probability for each of many classes would dwarf its input.
const BATCH_CELLS: usize = 1 << 20;

/// Makes the output's batches.
pub(super) struct Columns<'a> {
    nodes: &'a [Node],
    schema: SchemaRef,
    /// The classes; or for regression, each node's value.
    answers: ArrayRef,
    /// Each node's position in `answers`.
    answer_of: Vec<u32>,
    /// The number of probability columns.
    probabilities: usize,
    leaf: bool,
}

impl<'a> Columns<'a> {
    pub(super) fn new(model: &'a Model, kept: &[&Field], options: &PredictOptions) -> Result<Self, Error> {
        let (target, nodes) = (model.target(), model.tree().nodes());
        let answers: ArrayRef = match target.is_classes() {
            true => array_of(&target.classes, &target.data_type)?,
            false if options.proba => return Err(Error::NoProbabilities { target: target.name.clone() }),
            false => Arc::new(Float64Array::from_iter_values(nodes.iter().filter_map(Node::value))),
        };
        let answer_of = nodes.iter().zip(0..).map(|(node, id)| node.class().unwrap_or(id)).collect();

        let classes = if options.proba { target.classes.as_slice() } else { &[] };
        let labels = classes.iter().map(|class| class.display(&target.data_type));
        let fields: Vec<_> = (kept.iter())
            .map(|field| Field::new(field.name(), value_type(field.data_type()).clone(), true))
            .chain([Field::new("prediction", answers.data_type().clone(), false)])
            .chain(labels.map(|label| Field::new(format!("proba_{label}"), DataType::Float64, false)))
            .chain(options.leaf.then(|| Field::new("leaf", DataType::UInt32, false)))
            .collect();
        let mut names = HashSet::new();
        if let Some(column) =
            fields.iter().map(|field| field.name().clone()).find(|name| !names.insert(name.clone()))
        {
            return Err(Error::DuplicateOutput { column });
        }
        let schema = Arc::new(Schema::new(fields));
        Ok(Self { nodes, schema, answers, answer_of, probabilities: classes.len(), leaf: options.leaf })
    }

    pub(super) fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    /// The output for one block, given each row's last node and the columns to keep.
    pub(super) fn batches(
        &self,
        ends: &[u32],
        kept: &[Piece],
    ) -> impl Iterator<Item = Result<RecordBatch, Error>> {
        let rows = BATCH_CELLS.div_ceil(self.schema.fields().len());
        ends.chunks(rows).enumerate().map(move |(index, ends)| {
            let kept = kept.iter().map(|piece| piece.slice(index * rows, ends.len()).to_arrow());
            self.batch(ends, kept.collect()).map_err(|cause| Error::writing(io::Error::other(cause)))
        })
    }

    fn batch(&self, ends: &[u32], mut columns: Vec<ArrayRef>) -> Result<RecordBatch, ArrowError> {
        let answers = UInt32Array::from_iter_values(ends.iter().map(|&node| self.answer_of[node as usize]));
        columns.push(take(&self.answers, &answers, None)?);
        if self.probabilities > 0 {
            let mut shares = vec![vec![0.0; ends.len()]; self.probabilities];
            for (row, &node) in ends.iter().enumerate() {
                for (class, probability) in self.nodes[node as usize].probabilities() {
                    shares[class as usize][row] = probability;
                }
            }
            columns.extend(shares.into_iter().map(|column| Arc::new(Float64Array::from(column)) as ArrayRef));
        }
        if self.leaf {
            columns.push(Arc::new(UInt32Array::from(ends.to_vec())));
        }
        RecordBatch::try_new(self.schema(), columns)
    }
}
