//! Entropies as tables for people.

use std::io::{self, Write};
use std::num::NonZeroUsize;

use arrowwood::words::{amount, count, name};
use arrowwood::{Entropy, Scalar, ValueEntropy};

use crate::terminal::aligned;

/// The values that are listed unless `--top` says otherwise.
const MAX_VALUES: usize = 20;

/// Writes the overall figures, and those of the commonest values.
pub fn write(report: &Entropy, top: Option<NonZeroUsize>, out: &mut dyn Write) -> io::Result<()> {
    let [of, given] =
        [&report.of, &report.given].map(|columns| listed(columns.iter().map(|column| name(column))));
    let figures = [
        (format!("entropy H({of})"), Some(report.entropy)),
        (format!("conditional entropy H({of} | {given})"), report.conditional_entropy),
        (format!("mutual information I({of}; {given})"), report.mutual_information),
        (format!("joint entropy H({of}, {given})"), report.joint_entropy),
    ];
    writeln!(out, "{}, in {}", count(report.rows as f64, "row", "rows"), report.unit)?;
    let rows = figures.into_iter().filter_map(|(title, amount)| Some(vec![title, figure(amount?)]));
    writeln!(out, "{}", aligned(rows))?;

    let limit = top.map_or(MAX_VALUES, NonZeroUsize::get);
    write_values(&of, None, &report.values, limit, out)?;
    if !report.given.is_empty() {
        write_values(&given, Some(format!("H({of})")), &report.given_values, limit, out)?;
    }
    Ok(())
}

fn write_values(
    title: &str,
    last_title: Option<String>,
    values: &[ValueEntropy],
    limit: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    let header =
        [title, "rows", "share", "self-information"].map(str::to_owned).into_iter().chain(last_title);
    let rows = values.iter().take(limit).map(|row| {
        let value =
            listed(row.value.iter().map(|part| part.as_ref().map_or_else(|| "missing".to_owned(), scalar)));
        let figures = [row.share, row.self_information].into_iter().chain(row.entropy).map(figure);
        [value, amount(row.weight.0)].into_iter().chain(figures).collect()
    });
    writeln!(out, "\n{}", aligned([header.collect()].into_iter().chain(rows)))?;
    if values.len() > limit {
        writeln!(
            out,
            "  and {} more, which --top or --json will show",
            amount((values.len() - limit) as f64)
        )?;
    }
    Ok(())
}

/// A value, safe for a terminal.
pub fn scalar(value: &Scalar) -> String {
    match value {
        Scalar::Text(text) => name(text),
        Scalar::Number(number) => arrowwood::words::exact(number.0),
        Scalar::Bool(flag) => flag.to_string(),
    }
}

fn listed(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn figure(amount: f64) -> String {
    format!("{amount:.6}")
}
