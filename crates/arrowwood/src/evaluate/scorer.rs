//! Blocks are routed on any thread, and then added up in row order. So no sum depends on the threads.

use arrow::datatypes::DataType;
use arrowwood_export::Recount;
use arrowwood_export::words::count;
use arrowwood_table::{Block, Piece, array_of};
use arrowwood_tree::{Blend, LevelMatcher, Model, Router, Tally};

use super::classification::Arrivals;
use super::regression::Residuals;
use super::{Evaluation, Scores, unlabelled_note};
use crate::Error;
use crate::predict::surprise_notes;

/// Finds where a block's rows end, and what their targets are.
pub(crate) struct Observer<'a> {
    router: Router<'a>,
    features: usize,
    classes: Option<LevelMatcher>,
}

/// What was found in one block.
pub(crate) struct Observed {
    pub(crate) first_row: u64,
    pub(crate) nodes: Vec<u32>,
    blends: Vec<Blend>,
    pub(crate) tally: Option<Tally>,
    pub(crate) weights: Option<Vec<f64>>,
    /// Each row's number or class index, and NaN if it has none.
    targets: Vec<f64>,
}

impl<'a> Observer<'a> {
    pub(crate) fn new(model: &Model, router: Router<'a>, target_type: &DataType) -> Result<Self, Error> {
        let target = model.target();
        let classes =
            target.is_classes().then(|| array_of(&target.classes, &target.data_type)).transpose()?;
        let classes = classes.map(|classes| LevelMatcher::new(&classes, target_type));
        Ok(Self { router, features: model.features().len(), classes })
    }

    /// The block holds the model's features, then the target, then any weights.
    pub(crate) fn observe(&self, block: &Block) -> Observed {
        let routes = self.router.route(block);
        let target = &block.pieces[self.features];
        let targets = match &self.classes {
            Some(classes) => {
                classes.positions(target).iter().map(|at| at.map_or(f64::NAN, f64::from)).collect()
            }
            None => target.numbers(),
        };
        let weights = block.pieces.get(self.features + 1).map(Piece::numbers);
        Observed {
            first_row: block.first_row,
            nodes: routes.nodes,
            blends: routes.blends,
            tally: Some(routes.tally),
            weights,
            targets,
        }
    }
}

impl Observed {
    /// Counts the rows that have a target and a weight. It is for [`Scorer`] to refuse bad ones.
    pub(super) fn add_to(&self, recount: &mut Recount) {
        let mut blends = self.blends.iter().peekable();
        for (row, (&node, &target)) in self.nodes.iter().zip(&self.targets).enumerate() {
            // A row that merely stops at a split that shares others is a blend of that one node.
            let is_shared =
                blends.next_if(|blend| blend.row == row).is_some_and(|blend| blend.parts.len() > 1);
            let weight = self.weights.as_ref().map_or(1.0, |weights| weights[row]);
            if weight > 0.0 && !target.is_nan() {
                recount.add(node as usize, is_shared, target, weight);
            }
        }
    }
}

/// Running totals, whose size doesn't grow with the rows.
pub(crate) struct Scorer<'a> {
    model: &'a Model,
    file: String,
    weight_column: String,
    sums: Sums,
    tally: Tally,
    rows: u64,
    weight: f64,
    unlabelled_rows: u64,
    unseen_class_rows: u64,
}

enum Sums {
    Classes(Arrivals),
    Numbers(Residuals),
}

impl<'a> Scorer<'a> {
    pub(crate) fn new(model: &'a Model, file: &str, weight_column: Option<&str>) -> Self {
        let sums = match model.target().is_classes() {
            true => Sums::Classes(Arrivals::default()),
            false => Sums::Numbers(Residuals::new(model)),
        };
        Self {
            model,
            file: file.to_owned(),
            weight_column: weight_column.unwrap_or_default().to_owned(),
            sums,
            tally: Tally::new(model),
            rows: 0,
            weight: 0.0,
            unlabelled_rows: 0,
            unseen_class_rows: 0,
        }
    }

    pub(crate) fn add(&mut self, mut seen: Observed) -> Result<(), Error> {
        if let Sums::Classes(arrivals) = &mut self.sums {
            seen.blends
                .iter()
                .for_each(|blend| seen.nodes[blend.row] = arrivals.number(blend, self.model.tree()));
        }
        for (index, (&node, &target)) in seen.nodes.iter().zip(&seen.targets).enumerate() {
            let weight = seen.weights.as_ref().map_or(1.0, |weights| weights[index]);
            let row = seen.first_row as usize + index + 1;
            self.add_row(row, node, target, weight).map_err(|cause| Error::training(&self.file, cause))?;
        }
        if let Some(tally) = seen.tally {
            self.tally.merge(tally);
        }
        Ok(())
    }

    fn add_row(
        &mut self,
        row: usize,
        node: u32,
        target: f64,
        weight: f64,
    ) -> Result<(), arrowwood_tree::Error> {
        if !(weight.is_finite() && weight >= 0.0) {
            let value = if weight.is_nan() { "missing".to_owned() } else { weight.to_string() };
            return Err(arrowwood_tree::Error::BadWeight { column: self.weight_column.clone(), row, value });
        } else if weight == 0.0 {
            return Ok(());
        } else if target.is_nan() {
            self.unlabelled_rows += 1;
            return Ok(());
        } else if target.is_infinite() {
            return Err(arrowwood_tree::Error::InfiniteTarget {
                column: self.model.target().name.clone(),
                row,
            });
        }
        self.rows += 1;
        self.weight += weight;
        match &mut self.sums {
            Sums::Numbers(residuals) => residuals.add(node, target, weight),
            Sums::Classes(arrivals) => {
                arrivals.add(node, target as u32, weight);
                self.unseen_class_rows += u64::from(target as usize == self.model.target().classes.len());
            }
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<Evaluation, Error> {
        let Self { model, file, rows, unlabelled_rows, unseen_class_rows, .. } = self;
        if rows == 0 {
            return Err(Error::NothingToScore { file, target: model.target().name.clone() });
        } else if self.weight.is_infinite() {
            return Err(Error::training(&file, arrowwood_tree::Error::WeightOverflow));
        }
        let scores = match &self.sums {
            Sums::Classes(arrivals) => Scores::Classification(arrivals.scores(model)),
            Sums::Numbers(residuals) => Scores::Regression(residuals.scores()),
        };
        let mut notes = surprise_notes(&self.tally.surprises(model));
        notes.extend(unlabelled_note(unlabelled_rows, &model.target().name));
        if unseen_class_rows > 0 {
            let rows = count(unseen_class_rows as f64, "row", "rows");
            notes.push(format!("counted as wrong {rows} whose class was unseen in training"));
        }
        Ok(Evaluation { rows, unlabelled_rows, scores, notes })
    }
}
