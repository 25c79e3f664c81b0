//! A ranking as a table for people.

use std::collections::BTreeMap;
use std::io::{self, Write};

use arrowwood::words::{amount, count, first_few, name, rounded};
use arrowwood::{FeatureScore, Measure, Pair, RankOptions, Ranking, TargetMeasures};

use super::entropy::scalar;
use crate::terminal::{aligned, aligned_with};

/// The features that are shown unless `--top` says otherwise.
const MAX_ROWS: usize = 20;
/// The features that are named for each note.
const MAX_NAMES: usize = 5;
const BAR_CELLS: f64 = 20.0;

/// Writes the best features with their bars, any pairs, and the notes on every feature.
pub fn write(ranking: &Ranking, options: &RankOptions, out: &mut dyn Write) -> io::Result<()> {
    let (target, rows) = (name(&options.columns.target), count(ranking.rows as f64, "row", "rows"));
    let rows = if options.columns.weight.is_some() { format!("{rows}, weighted") } else { rows };
    let others = match ranking.target {
        TargetMeasures::Classes { entropy, gini } => {
            writeln!(
                out,
                "{target}: {rows}, entropy {} {}, Gini {}\n",
                rounded(entropy),
                ranking.unit,
                rounded(gini)
            )?;
            [Measure::AdjustedGain, Measure::Gain, Measure::GainRatio].as_slice()
        }
        TargetMeasures::Numbers { mean, variance } => {
            writeln!(out, "{target}: {rows}, mean {}, variance {}\n", rounded(mean), rounded(variance))?;
            &[Measure::AdjustedVarianceExplained, Measure::VarianceExplained]
        }
        _ => {
            writeln!(out, "{target}: {rows}\n")?;
            &[]
        }
    };
    let limit = if options.scoring.top.is_some() { usize::MAX } else { MAX_ROWS };
    let shown = &ranking.features[..ranking.features.len().min(limit)];
    let mut columns = Vec::new();
    let mut add = |title: String, figures: Vec<Option<f64>>| columns.push((title, figures));
    if let Some(selection) = options.scoring.select {
        add(format!("{selection} score"), shown.iter().map(|feature| feature.selection_score).collect());
    }
    for &measure in [ranking.by].iter().chain(others.iter().filter(|&&other| other != ranking.by)) {
        add(
            measure.to_string().replace('-', " "),
            shown.iter().map(|feature| feature.measure(measure)).collect(),
        );
    }
    write_features(shown, &columns, out)?;
    if ranking.features.len() > shown.len() {
        let others = amount((ranking.features.len() - shown.len()) as f64);
        writeln!(out, "  and {others} more, which --top or --json will show")?;
    }
    if let Some(pairs) = &ranking.pairs {
        write_pairs(pairs, out)?;
    }
    write_notes(&ranking.features, out)
}

/// Writes a row for each feature, with a bar for the first of the columns of figures.
fn write_features(
    features: &[FeatureScore],
    columns: &[(String, Vec<Option<f64>>)],
    out: &mut dyn Write,
) -> io::Result<()> {
    let leading = &columns[0].1;
    let most = leading.iter().flatten().fold(0.0, |most, &figure| figure.max(most));
    let places = places(most);
    let has_thresholds = features.iter().any(|feature| feature.threshold.is_some());
    let arrange =
        |name: String, mut figures: Vec<String>, bar: String, levels: String, threshold: String, notes| {
            figures.insert(1, bar);
            [
                vec![name],
                figures,
                vec![levels],
                has_thresholds.then_some(threshold).into_iter().collect(),
                vec![notes],
            ]
            .concat()
        };
    let titles = columns.iter().map(|column| column.0.clone()).collect();
    let header =
        arrange("feature".into(), titles, String::new(), "levels".into(), "threshold".into(), String::new());
    let last = header.len() - 1;
    let rows = features.iter().enumerate().map(|(row, feature)| {
        let figure = |column: &(_, Vec<Option<f64>>)| format!("{:.places$}", column.1[row].unwrap_or(0.0));
        arrange(
            name(&feature.name),
            columns.iter().map(figure).collect(),
            bar(leading[row].unwrap_or(0.0) / most),
            amount(feature.levels as f64),
            feature.threshold.as_ref().map(scalar).unwrap_or_default(),
            feature.notes.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
        )
    });
    writeln!(
        out,
        "{}",
        aligned_with([header].into_iter().chain(rows), |column| [0, 2, last].contains(&column))
    )
}

fn write_pairs(pairs: &[Pair], out: &mut dyn Write) -> io::Result<()> {
    let Some(best) = pairs.first() else { return writeln!(out, "\nNo pair tells more together than apart.") };
    let places = places(best.synergy);
    let header = ["pair", "synergy", "adjusted gain", "gain"].map(str::to_owned).to_vec();
    let rows =
        pairs.iter().map(|Pair { features: [first, second], synergy, gain, adjusted_gain, .. }| {
            let figures = [synergy, adjusted_gain, gain].map(|figure| format!("{figure:.places$}"));
            [format!("{} with {}", name(first), name(second))].into_iter().chain(figures).collect()
        });
    writeln!(out, "\n{}", aligned([header].into_iter().chain(rows)))
}

/// Writes a line for each kind of note that the features have.
pub fn write_notes(features: &[FeatureScore], out: &mut dyn Write) -> io::Result<()> {
    let mut noted: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for feature in features {
        feature.notes.iter().for_each(|&note| noted.entry(note).or_default().push(name(&feature.name)));
    }
    if !noted.is_empty() {
        writeln!(out, "\nNotes")?;
    }
    for (note, names) in noted {
        let names = first_few(names, MAX_NAMES);
        writeln!(out, "  {}: {note} ({})", names.join(", "), note.advice())?;
    }
    Ok(())
}

/// The decimal places that show three digits of a figure, but from 4 to 9.
fn places(figure: f64) -> usize {
    if figure > 0.0 { (2.0 - figure.log10().floor()).clamp(4.0, 9.0) as usize } else { 4 }
}

/// A bar for a share of the longest, in eighths of a cell.
fn bar(share: f64) -> String {
    let eighths = (share.clamp(0.0, 1.0) * BAR_CELLS * 8.0).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
