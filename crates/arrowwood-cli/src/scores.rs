//! An evaluation as tables for people.

use std::io::{self, Write};

use arrowwood::words::{amount, count, label, rounded};
use arrowwood::{ClassificationScores, Evaluation, Model, Scores};

use crate::terminal::aligned;

/// With more classes than this, the confusion matrix is too wide for a terminal.
const MAX_MATRIX_CLASSES: usize = 8;
const MAX_CLASS_ROWS: usize = 40;

/// Writes the overall figures, and those for each class.
pub fn write(evaluation: &Evaluation, model: &Model, out: &mut dyn Write) -> io::Result<()> {
    write_overall(evaluation, out)?;
    match &evaluation.scores {
        Scores::Classification(scores) => write_classes(scores, model, out),
        Scores::Regression(_) => Ok(()),
    }
}

/// Writes the overall figures.
pub fn write_overall(evaluation: &Evaluation, out: &mut dyn Write) -> io::Result<()> {
    let figures = match &evaluation.scores {
        Scores::Classification(scores) => vec![
            ("accuracy", figure(scores.accuracy)),
            ("baseline accuracy", figure(scores.baseline_accuracy)),
            ("log loss", figure(scores.log_loss)),
            ("Brier score", figure(scores.brier)),
            ("AUC", figure(scores.auc)),
        ],
        Scores::Regression(scores) => {
            vec![("RMSE", rounded(scores.rmse)), ("MAE", rounded(scores.mae)), ("R²", figure(scores.r2))]
        }
    };
    writeln!(out, "Scores on {}", count(evaluation.rows as f64, "test row", "test rows"))?;
    writeln!(out, "{}", aligned(figures.into_iter().map(|(name, figure)| vec![name.to_owned(), figure])))
}

fn write_classes(scores: &ClassificationScores, model: &Model, out: &mut dyn Write) -> io::Result<()> {
    let target = model.target();
    let labels: Vec<_> = target.classes.iter().map(|class| label(class, &target.data_type)).collect();
    let header = ["class", "rows", "precision", "recall"].map(str::to_owned).to_vec();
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
