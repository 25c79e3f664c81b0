//! Blocks are routed on any thread, and then added up in row order. So no sum depends on the threads.

use arrow::datatypes::DataType;
use arrowwood_export::Recount;
use arrowwood_export::words::count;
use arrowwood_model::{Blend, DriftCounts, Estimates, Model, Routes, Target};
use arrowwood_table::{Block, ColumnSlice, LevelMatcher, array_of};
use arrowwood_train::{Pick, check_frequencies, check_targets, check_weights};

use super::baseline::Shortfall;
use super::classification::{Arrivals, ClassSums};
use super::regression::Residuals;
use super::{Evaluation, Scores, TargetScores, unlabelled_note};
use crate::Error;
use crate::binding::Binding;
use crate::predict::drift_notes;
use crate::weighting::Weighting;

/// Finds where a block's rows end, and what their targets are.
pub(crate) struct Observer<'a> {
    binding: Binding<'a>,
    features: usize,
    /// One for each target; none for numbers.
    classes: Vec<Option<LevelMatcher>>,
}

/// What was found in one block.
pub(crate) struct Observed {
    pub(crate) first_row: u64,
    pub(crate) nodes: Vec<u32>,
    blends: Vec<Blend>,
    estimates: Vec<Estimates>,
    pub(crate) drift_counts: Option<DriftCounts>,
    pub(crate) weights: Option<Vec<f64>>,
    /// For each target, each row's number or class index, and NaN if it has none.
    targets: Vec<Vec<f64>>,
}

impl<'a> Observer<'a> {
    /// Prepares for blocks whose targets have these types.
    pub(crate) fn new<'t>(
        model: &Model,
        binding: Binding<'a>,
        target_types: impl IntoIterator<Item = &'t DataType>,
    ) -> Result<Self, Error> {
        let matcher = |(target, found): (&Target, _)| {
            let classes =
                target.is_classes().then(|| array_of(&target.classes, &target.data_type)).transpose()?;
            Ok(classes.map(|classes| LevelMatcher::new(&classes, found)))
        };
        let classes = model.targets().iter().zip(target_types).map(matcher).collect::<Result<_, Error>>()?;
        Ok(Self { binding, features: model.features().len(), classes })
    }

    /// The block holds the model's features, then its targets, then any weights.
    pub(crate) fn observe(&self, mut block: Block) -> Result<Observed, Error> {
        let Routes { nodes, blends, estimates, drift_counts, .. } = self.binding.route(&mut block)?;
        let slices = &block.slices[self.features..];
        let targets = self.classes.iter().zip(slices).map(|(classes, target)| match classes {
            Some(classes) => {
                classes.positions(target).iter().map(|at| at.map_or(f64::NAN, f64::from)).collect()
            }
            None => target.numbers(),
        });
        let (targets, weights) =
            (targets.collect(), slices.get(self.classes.len()).map(ColumnSlice::numbers));
        Ok(Observed {
            first_row: block.first_row,
            nodes,
            blends,
            estimates,
            drift_counts: Some(drift_counts),
            weights,
            targets,
        })
    }
}

impl Observed {
    /// Rows whose estimates are known already. Those that have none should have no weight.
    pub(crate) fn estimated(estimates: Vec<Estimates>, targets: Vec<Vec<f64>>, weights: Vec<f64>) -> Self {
        let nodes = vec![0; weights.len()];
        Self {
            first_row: 0,
            nodes,
            blends: Vec::new(),
            estimates,
            drift_counts: None,
            weights: Some(weights),
            targets,
        }
    }
    /// Leaves out all but some rows, by giving the others no weight.
    pub(super) fn only(self, rows: &Pick) -> Self {
        let weights = rows.weights(self.first_row, self.nodes.len(), self.weights.as_deref());
        // The others would dilute the counts of drift.
        Self { weights: Some(weights), drift_counts: None, ..self }
    }

    /// Counts the rows that have a target and a weight. It is for [`Scorer`] to refuse bad ones.
    pub(super) fn add_to(&self, recount: &mut Recount) {
        let mut blends = self.blends.iter().peekable();
        for (row, (&node, &target)) in self.nodes.iter().zip(&self.targets[0]).enumerate() {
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

/// Running totals. They grow with the different probabilities that are predicted, not with the rows.
pub(crate) struct Scorer<'a> {
    model: &'a Model,
    file: String,
    weighting: Option<&'a Weighting>,
    targets: Vec<TargetScorer<'a>>,
    drift_counts: DriftCounts,
    rows: u64,
    weight: f64,
    unlabelled_rows: u64,
}

struct TargetScorer<'a> {
    target: &'a Target,
    sums: Sums,
    rows: u64,
    unseen_class_rows: u64,
}

enum Sums {
    /// A plain model's rows are first added up by node.
    Classes(Arrivals, ClassSums),
    Numbers(Residuals),
}

impl<'a> Scorer<'a> {
    pub(crate) fn new(model: &'a Model, file: &str, weighting: Option<&'a Weighting>) -> Self {
        let targets = model.targets().iter().enumerate().map(|(position, target)| {
            let sums = match target.classes.len() {
                0 => Sums::Numbers(Residuals::new(
                    model.unit(position),
                    model.mean(position).unwrap_or_default(),
                )),
                classes => Sums::Classes(Arrivals::default(), ClassSums::new(classes)),
            };
            TargetScorer { target, sums, rows: 0, unseen_class_rows: 0 }
        });
        Self {
            model,
            file: file.to_owned(),
            weighting,
            targets: targets.collect(),
            drift_counts: DriftCounts::new(model),
            rows: 0,
            weight: 0.0,
            unlabelled_rows: 0,
        }
    }

    pub(crate) fn add(&mut self, mut seen: Observed) -> Result<(), Error> {
        if let Sums::Classes(arrivals, _) = &mut self.targets[0].sums {
            seen.blends
                .iter()
                .for_each(|blend| seen.nodes[blend.row] = arrivals.number(blend, self.model.tree()));
        }
        for index in 0..seen.nodes.len() {
            self.add_row(&seen, index).map_err(|cause| Error::training(&self.file, cause))?;
        }
        if let Some(drift_counts) = seen.drift_counts {
            self.drift_counts.merge(drift_counts);
        }
        Ok(())
    }

    /// Moves what has been added up to a temporary file, if it takes more than so many bytes.
    pub(super) fn keep_within(&mut self, bytes: u64) -> Result<(), Error> {
        let each = bytes / self.targets.len() as u64;
        self.targets.iter_mut().try_for_each(|scorer| match &mut scorer.sums {
            Sums::Classes(_, sums) => sums.rankings.keep_within(each),
            Sums::Numbers(_) => Ok(()),
        })
    }

    fn add_row(&mut self, seen: &Observed, index: usize) -> Result<(), arrowwood_train::Error> {
        let (before, node) = (seen.first_row as usize + index, seen.nodes[index]);
        let weight = seen.weights.as_ref().map_or(1.0, |weights| weights[index]);
        let copies = match self.weighting {
            Some(Weighting { column, is_frequency: true }) => {
                check_frequencies(column, &[weight], before).map(|()| weight as u64)
            }
            Some(Weighting { column, .. }) => check_weights(column, &[weight], before).map(|()| 1),
            None => Ok(1),
        }?;
        if weight == 0.0 {
            return Ok(());
        }
        let count_in = |rows: &mut u64| *rows = rows.saturating_add(copies);
        let mut is_labelled = false;
        for (position, scorer) in self.targets.iter_mut().enumerate() {
            let target = seen.targets[position][index];
            if target.is_nan() {
                continue;
            }
            check_targets(&scorer.target.name, &[target], before)?;
            match (&mut scorer.sums, seen.estimates.get(position)) {
                (Sums::Classes(arrivals, _), None) => arrivals.add(node, target as u32, weight),
                (Sums::Classes(_, sums), Some(estimates)) => {
                    sums.add(estimates.row(index), &[(target as u32, weight)])
                }
                (Sums::Numbers(residuals), estimates) => {
                    let own = || self.model.tree().nodes()[node as usize].value();
                    residuals.add(
                        estimates.map_or_else(own, |estimates| estimates.value(index)).unwrap_or_default(),
                        target,
                        weight,
                    );
                }
            }
            let classes = scorer.target.classes.len();
            if classes > 0 && target as usize == classes {
                count_in(&mut scorer.unseen_class_rows);
            }
            count_in(&mut scorer.rows);
            is_labelled = true;
        }
        count_in(if is_labelled { &mut self.rows } else { &mut self.unlabelled_rows });
        self.weight += if is_labelled { weight } else { 0.0 };
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<Evaluation, Error> {
        let Self { model, file, rows, unlabelled_rows, .. } = self;
        if let Some(scorer) = self.targets.iter().find(|scorer| scorer.rows == 0) {
            return Err(Error::NothingToScore { file, target: scorer.target.name.clone() });
        } else if self.weight.is_infinite() {
            return Err(Error::training(&file, arrowwood_train::Error::WeightOverflow));
        }
        let mut notes = drift_notes(&self.drift_counts.drifts(model));
        let mut targets = Vec::new();
        for (position, TargetScorer { target, sums, rows: own, unseen_class_rows }) in
            self.targets.into_iter().enumerate()
        {
            let (scores, shortfall) = match sums {
                Sums::Classes(arrivals, mut sums) => {
                    arrivals.add_to(&mut sums, model.tree());
                    let (scores, shortfall) = sums.into_scores(model, position)?;
                    (Scores::Classification(scores), shortfall)
                }
                Sums::Numbers(residuals) => {
                    let (scores, shortfall) = residuals.scores();
                    (Scores::Regression(scores), shortfall)
                }
            };
            let of = if model.targets().len() > 1 { format!(" of {:?}", target.name) } else { String::new() };
            notes.extend(unlabelled_note((rows - own).saturating_add(unlabelled_rows), &target.name));
            if unseen_class_rows > 0 {
                let rows = count(unseen_class_rows as f64, "row", "rows");
                notes.push(format!("counted as wrong {rows} whose class{of} was unseen in training"));
            }
            let shortfall = model.features().is_empty().then_some(Shortfall::IsConstant).or(shortfall);
            notes.extend(shortfall.map(|shortfall| shortfall.note(&of)));
            targets.push(TargetScores { target: target.name.clone(), rows: own, scores });
        }
        let scores = match <[_; 1]>::try_from(targets) {
            Ok([only]) => only.scores,
            Err(targets) => Scores::Several { targets },
        };
        let weighted = self.weighting.is_some_and(|weighting| !weighting.is_frequency);
        Ok(Evaluation { rows, unlabelled_rows, weighted, scores, notes })
    }
}
