//! What training found, on about one screen however large the table or the tree.

use std::io::{self, Write};

use arrowwood::words::{amount, count, first_few, name, rounded};
use arrowwood::{Algorithm, ColumnSummary, Kind, Model, ModelSize, Trained, Validation};
use serde::Serialize;

use crate::terminal::aligned;
use crate::{measures, scores};

const TREE_DEPTH: usize = 3;
/// A multiway tree of full depth would fill several screens.
const BUSHY_TREE_DEPTH: usize = 2;
const MAX_COLUMNS: usize = 8;
const MAX_IMPORTANCES: usize = 8;

/// Writes the summary.
pub fn write(Trained { model, report, .. }: &Trained, out: &mut dyn Write) -> io::Result<()> {
    let trees =
        if report.trees > 1 { format!("{} trees with ", amount(report.trees as f64)) } else { String::new() };
    writeln!(
        out,
        "Grew {trees}{} to depth {} on {} in {:.2} s ({}, {})",
        count(report.leaves as f64, "leaf", "leaves"),
        report.depth,
        count(report.rows as f64, "row", "rows"),
        report.seconds.total,
        model.algorithm(),
        model.criterion(),
    )?;
    write_tuning(model, model.row_weight().is_some(), out)?;
    if model.algorithm() == Algorithm::Auto && model.features().is_empty() {
        writeln!(
            out,
            "\nThe model does no better than a constant: it kept no split, and predicts the same for every row."
        )?;
    }
    writeln!(out, "\nColumns")?;
    write_columns(model, &report.columns, out)?;

    if report.trees == 1 {
        write_outline(model, out)?;
    }
    write_importances(model, out)?;
    measures::write_notes(&report.noted, out)?;
    if let Some(out_of_bag) = &report.out_of_bag {
        scores::write_overall(&out_of_bag.evaluation, model, ["out-of-bag row", "out-of-bag rows"], out)?;
    }
    if let Some(test) = &report.test {
        let rows = match report.tested_on_training_rows {
            true => ["training row", "rows that include training rows"],
            false => ["test row", "test rows"],
        };
        scores::write_overall(test, model, rows, out)?;
        if report.tested_on_training_rows {
            writeln!(out, "--test has a file that was trained on. For scores on new rows, use --holdout.")?;
        }
    }
    Ok(())
}

/// Writes the top of the tree, with what it predicts of its first target.
fn write_outline(model: &Model, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out)?;
    let first = (!model.is_plain()).then(|| model.member(0, 0)).flatten();
    if first.is_some() {
        writeln!(out, "The tree, with its predictions of {}", name(&model.target().name))?;
    }
    let is_bushy = model.tree().nodes().iter().any(|node| node.children().len() > 2);
    arrowwood::outline(
        first.as_ref().unwrap_or(model),
        if is_bushy { BUSHY_TREE_DEPTH } else { TREE_DEPTH },
        out,
    )
}

/// What pruning left.
#[derive(Serialize)]
pub struct Pruned {
    leaves_before: usize,
    nodes: usize,
    leaves: usize,
    depth: usize,
}

impl Pruned {
    pub fn new(model: &Model, leaves_before: usize) -> Self {
        let ModelSize { nodes, leaves, depth, .. } = model.size();
        Self { leaves_before, nodes, leaves, depth }
    }

    pub fn write(&self, model: &Model, has_row_weights: bool, out: &mut dyn Write) -> io::Result<()> {
        let before = count(self.leaves_before as f64, "leaf", "leaves");
        writeln!(out, "Kept {} of {before}, to depth {}", amount(self.leaves as f64), self.depth)?;
        write_tuning(model, has_row_weights, out)
    }
}

fn write_tuning(model: &Model, has_row_weights: bool, out: &mut dyn Write) -> io::Result<()> {
    let Some(tuning) = model.tuning() else { return Ok(()) };
    let (shrinkage, size) = (rounded(model.shrinkage()), |method: String| {
        let largest = count(tuning.curve.last().map_or(1, |point| point.leaves) as f64, "leaf", "leaves");
        format!("{} of {largest} {method}", amount(model.tree().leaves() as f64))
    });
    let choice = match tuning.validation {
        Validation::OutOfBag { min_leaf, max_features } => {
            format!("--min-leaf {} and --max-features {max_features} out of bag", rounded(min_leaf))
        }
        Validation::Table => size("on the validation table".to_owned()),
        Validation::Folds { times, of } if times < of => {
            size(format!("on {times} of {of} folds of the rows"))
        }
        Validation::Folds { of, .. } => size(format!("by {of}-fold cross-validation")),
        _ => size("by validation".to_owned()),
    };
    match model.algorithm() {
        Algorithm::Auto => writeln!(out, "\nChose {choice}, with shrinkage {shrinkage}")?,
        _ => writeln!(out, "\nChose {choice}, at alpha {}", rounded(tuning.alpha))?,
    }
    let loss = if model.target().is_classes() { "Brier score" } else { "RMSE" };
    let weighting = match (has_row_weights && tuning.weighted, !model.target().class_weights.is_empty()) {
        (true, true) => "weighted by row and class",
        (true, false) => "weighted",
        (false, true) => "weighted by class",
        (false, false) => "",
    };
    let accuracy =
        tuning.accuracy.zip(tuning.baseline_accuracy).map(|(own, baseline)| ("accuracy", own, baseline));
    let figures = accuracy.into_iter().chain([(loss, tuning.loss, tuning.baseline_loss)]);
    let rows = figures.map(|(name, own, baseline)| vec![name.to_owned(), rounded(own), rounded(baseline)]);
    writeln!(
        out,
        "{}",
        aligned([[weighting, "validated", "baseline"].map(str::to_owned).to_vec()].into_iter().chain(rows))
    )
}

fn write_columns(model: &Model, columns: &[ColumnSummary], out: &mut dyn Write) -> io::Result<()> {
    let targets = model.targets().iter().map(|target| match target.classes.len() {
        0 => format!("{} (a number)", name(&target.name)),
        classes => format!("{} ({})", name(&target.name), count(classes as f64, "class", "classes")),
    });
    write_list(if targets.len() > 1 { "targets" } else { "target" }, targets, out)?;
    for (kind, title) in
        [(Kind::Categorical, "categorical"), (Kind::Ordinal, "ordinal"), (Kind::Ordered, "ordered")]
    {
        write_list(
            title,
            columns.iter().filter(|column| column.kind == kind).enumerate().map(describe),
            out,
        )?;
    }
    Ok(())
}

/// Writes a line of the first few items, if there are any.
fn write_list(title: &str, items: impl Iterator<Item = String>, out: &mut dyn Write) -> io::Result<()> {
    let shown = first_few(items, MAX_COLUMNS);
    if shown.is_empty() { Ok(()) } else { writeln!(out, "  {title:<12} {}", shown.join(", ")) }
}

/// A column's name and number of levels. Only the first of a list says what the number is.
fn describe((position, column): (usize, &ColumnSummary)) -> String {
    match column.levels.map(|levels| levels as f64) {
        None => name(&column.name),
        Some(levels) if position == 0 => {
            format!("{} ({})", name(&column.name), count(levels, "level", "levels"))
        }
        Some(levels) => format!("{} ({})", name(&column.name), amount(levels)),
    }
}

fn write_importances(model: &Model, out: &mut dyn Write) -> io::Result<()> {
    let mut ranked: Vec<_> =
        model.features().iter().zip(model.importances()).filter(|entry| entry.1 > 0.0).collect();
    if ranked.is_empty() {
        return Ok(());
    }
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let others = ranked.split_off(ranked.len().min(MAX_IMPORTANCES));
    let rest = (!others.is_empty())
        .then(|| (count(others.len() as f64, "other", "others"), others.iter().map(|entry| entry.1).sum()));
    let rows = ranked.into_iter().map(|(feature, share)| (name(&feature.name), share)).chain(rest);
    let title = match (model.has_held_out_importances(), model.trees()) {
        (true, 1) => "Importance, on rows that the tree was not grown on",
        (true, _) => "Importance, on rows that the trees were not grown on",
        (false, _) => "Share of the impurity removed on the training rows",
    };
    writeln!(out, "\n{title}")?;
    writeln!(out, "{}", aligned(rows.map(|(name, share)| vec![name, format!("{:.1}%", 100.0 * share)])))
}

#[cfg(test)]
mod tests {
    use arrowwood::{Progress, TestData, TrainOptions};

    use super::*;

    #[test]
    fn training_rows_are_not_called_test_rows() {
        let weather = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/weather.csv");
        let options =
            TrainOptions { test: Some(TestData::Table(weather.into())), ..TrainOptions::new("play") };
        let mut trained = arrowwood::train(weather, options, &Progress::default()).unwrap();
        for (is_shared, heading) in
            [(false, "14 test rows\n"), (true, "14 rows that include training rows\n")]
        {
            trained.report.tested_on_training_rows = is_shared;
            let mut summary = Vec::new();
            write(&trained, &mut summary).unwrap();
            let summary = String::from_utf8(summary).unwrap();
            assert!(summary.contains(heading) && summary.contains("test rows") != is_shared, "{summary}");
        }
    }
}
