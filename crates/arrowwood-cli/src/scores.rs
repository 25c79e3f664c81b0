//! An evaluation as tables for people.

use std::io::{self, Write};

use arrowwood::words::{amount, count, label, name, rounded};
use arrowwood::{ClassificationScores, Evaluation, Model, Scores, Target};

use crate::terminal::aligned;

/// With more classes than this, the confusion matrix is too wide for a terminal.
const MAX_MATRIX_CLASSES: usize = 8;
const MAX_CLASS_ROWS: usize = 40;
const MAX_TARGET_ROWS: usize = 8;

/// Writes each target's overall figures, and those for each class.
pub fn write(evaluation: &Evaluation, model: &Model, out: &mut dyn Write) -> io::Result<()> {
    for (position, (target, (rows, scores))) in
        model.targets().iter().zip(each_target(evaluation)).enumerate()
    {
        write!(out, "{}", if position > 0 { "\n" } else { "" })?;
        let of =
            if model.targets().len() > 1 { format!(" for {}", name(&target.name)) } else { String::new() };
        writeln!(out, "Scores{of} on {}{}", count(rows as f64, "row", "rows"), weighting(evaluation, model))?;
        writeln!(
            out,
            "{}",
            aligned(figures(scores).into_iter().map(|(name, figure)| vec![name.to_owned(), figure]))
        )?;
        if let Scores::Classification(scores) = scores {
            write_classes(scores, target, evaluation.weighted, out)?;
        }
    }
    Ok(())
}

/// Says how the figures are weighted, wherever there are weights that they might be.
fn weighting(evaluation: &Evaluation, model: &Model) -> &'static str {
    match (evaluation.weighted, model.row_weight().is_some(), !model.target().class_weights.is_empty()) {
        (true, _, true) => ", weighted by row but not by class",
        (true, _, false) => ", weighted",
        (false, false, false) => "",
        (false, ..) => ", unweighted",
    }
}

/// Writes the overall figures, on rows that are called `one` or `many`. Several targets get a line each.
pub fn write_overall(
    evaluation: &Evaluation,
    model: &Model,
    [one, many]: [&str; 2],
    out: &mut dyn Write,
) -> io::Result<()> {
    writeln!(
        out,
        "\nScores on {}{}",
        count(evaluation.rows as f64, one, many),
        weighting(evaluation, model)
    )?;
    let Scores::Several { targets } = &evaluation.scores else {
        let rows =
            figures(&evaluation.scores).into_iter().map(|(name, figure)| vec![name.to_owned(), figure]);
        return writeln!(out, "{}", aligned(rows));
    };
    let header = [""]
        .into_iter()
        .chain(figures(&targets[0].scores).into_iter().map(|entry| entry.0))
        .map(str::to_owned);
    let rows = targets.iter().take(MAX_TARGET_ROWS).map(|own| {
        [name(&own.target)].into_iter().chain(figures(&own.scores).into_iter().map(|entry| entry.1)).collect()
    });
    writeln!(out, "{}", aligned([header.collect()].into_iter().chain(rows)))?;
    if targets.len() > MAX_TARGET_ROWS {
        writeln!(out, "--json gives all {} targets.", targets.len())?;
    }
    Ok(())
}

/// The rows and the figures of each target.
fn each_target(evaluation: &Evaluation) -> Vec<(u64, &Scores)> {
    match &evaluation.scores {
        Scores::Several { targets } => targets.iter().map(|own| (own.rows, &own.scores)).collect(),
        scores => vec![(evaluation.rows, scores)],
    }
}

fn figures(scores: &Scores) -> Vec<(&'static str, String)> {
    match scores {
        Scores::Classification(scores) => vec![
            ("accuracy", figure(scores.accuracy)),
            ("baseline accuracy", figure(scores.baseline_accuracy)),
            ("log loss", figure(scores.log_loss)),
            ("baseline log loss", figure(scores.baseline_log_loss)),
            ("Brier score", figure(scores.brier)),
            ("baseline Brier", figure(scores.baseline_brier)),
            ("AUC", figure(scores.auc)),
        ],
        Scores::Regression(scores) => {
            vec![
                ("RMSE", rounded(scores.rmse)),
                ("baseline RMSE", rounded(scores.baseline_rmse)),
                ("MAE", rounded(scores.mae)),
                ("baseline MAE", rounded(scores.baseline_mae)),
                ("R²", figure(scores.r2)),
            ]
        }
        _ => Vec::new(),
    }
}

fn write_classes(
    scores: &ClassificationScores,
    target: &Target,
    is_weighted: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let labels: Vec<_> = target.classes.iter().map(|class| label(class, &target.data_type)).collect();
    let header = ["class", if is_weighted { "weight" } else { "rows" }, "precision", "recall"]
        .map(str::to_owned)
        .to_vec();
    let rows = labels.iter().zip(&scores.per_class).take(MAX_CLASS_ROWS).map(|(label, class)| {
        vec![label.clone(), amount(class.weight.0), figure(class.precision), figure(class.recall)]
    });
    writeln!(out, "\n{}", aligned([header].into_iter().chain(rows)))?;
    if labels.len() > MAX_MATRIX_CLASSES {
        return writeln!(out, "\n--json gives all {} classes, and the confusion matrix.", labels.len());
    }

    let header = ["true \\ predicted".to_owned()].into_iter().chain(labels.iter().cloned()).collect();
    let titles = labels.iter().cloned().chain(["(unseen)".to_owned()]);
    let rows = titles.zip(scores.confusion.rows());
    let rows =
        rows.map(|(title, weights)| [title].into_iter().chain(weights.into_iter().map(amount)).collect());
    writeln!(out, "\n{}", aligned([header].into_iter().chain(rows)))
}

fn figure(value: impl Into<Option<f64>>) -> String {
    value.into().map_or_else(|| "-".to_owned(), |value| format!("{value:.4}"))
}
