//! From the node at which each row ends to the columns of the output.

use std::io;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, RecordBatch, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::error::ArrowError;
use arrowwood_table::{Piece, array_of, value_type};
use arrowwood_tree::{Blend, Model, Node, Tree};
use hashbrown::HashSet;

use super::PredictOptions;
use crate::Error;

/// Bounds a batch, which with a probability for each of many classes would dwarf its input.
const BATCH_CELLS: usize = 1 << 20;

/// Makes the output's batches.
pub(super) struct Columns<'a> {
    tree: &'a Tree,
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
        Ok(Self {
            tree: model.tree(),
            schema,
            answers,
            answer_of,
            probabilities: classes.len(),
            leaf: options.leaf,
        })
    }

    pub(super) fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    /// The output for one block, given each row's last node and the columns to keep.
    pub(super) fn batches(
        &self,
        ends: &[u32],
        blends: &[Blend],
        kept: &[Piece],
    ) -> impl Iterator<Item = Result<RecordBatch, Error>> {
        let rows = BATCH_CELLS.div_ceil(self.schema.fields().len());
        ends.chunks(rows).enumerate().map(move |(index, ends)| {
            let kept = kept.iter().map(|piece| piece.slice(index * rows, ends.len()).to_arrow());
            let first = index * rows;
            let blends = blends[blends.partition_point(|blend| blend.row < first)..].iter();
            let blends = blends
                .take_while(|blend| blend.row < first + rows)
                .map(|blend| (blend.row - first, blend.to_leaf(self.tree)));
            self.batch(ends, &blends.collect::<Vec<_>>(), kept.collect())
                .map_err(|cause| Error::writing(io::Error::other(cause)))
        })
    }

    /// The rows in `blends` get the predictions of the leaves there, in place of their last nodes'.
    fn batch(
        &self,
        ends: &[u32],
        blends: &[(usize, Node)],
        mut columns: Vec<ArrayRef>,
    ) -> Result<RecordBatch, ArrowError> {
        let mut answers: Vec<u32> = ends.iter().map(|&node| self.answer_of[node as usize]).collect();
        blends.iter().for_each(|(row, leaf)| answers[*row] = leaf.class().unwrap_or(0));
        columns.push(take(&self.answers, &UInt32Array::from(answers), None)?);
        if self.probabilities > 0 {
            let mut shares = vec![vec![0.0; ends.len()]; self.probabilities];
            let mut blends = blends.iter().peekable();
            for (row, &node) in ends.iter().enumerate() {
                let node = blends
                    .next_if(|blend| blend.0 == row)
                    .map_or(&self.tree.nodes()[node as usize], |blend| &blend.1);
                for (class, probability) in node.probabilities() {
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
