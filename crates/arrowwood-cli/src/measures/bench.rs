//! A benchmark as tables for people.

use std::io::{self, Write};

use arrowwood::words::{count, name};
use arrowwood::{Benchmark, Rate};

use crate::terminal::aligned;

/// Writes a table of stages for each instruction set and number of threads.
pub fn write(report: &Benchmark, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "CPU      {}", report.cpu)?;
    writeln!(
        out,
        "Table    {}: {}, {}, {}",
        name(&report.table),
        count(report.rows as f64, "row", "rows"),
        count(report.features as f64, "feature", "features"),
        count(report.classes as f64, "class", "classes"),
    )?;
    writeln!(
        out,
        "Timings  {} of each stage. A cell is a row of a feature; in scoring, a count.",
        report.repeat
    )?;
    for run in &report.runs {
        let threads = count(run.threads as f64, "thread", "threads");
        writeln!(out, "\n{}, {threads}, checksum {}", run.instruction_set, run.checksum)?;
        let header = ["stage", "median ms", "M cells/s", "slowest", "fastest"].map(str::to_owned).to_vec();
        let stages = run
            .stages
            .iter()
            .map(|stage| row(&stage.name, format!("{:.3}", 1e3 * stage.seconds), stage.cells_per_second));
        let limit = row("limit: read memory", String::new(), run.memory_bytes_per_second);
        writeln!(out, "{}", aligned([header].into_iter().chain(stages).chain([limit])))?;
    }
    Ok(())
}

fn row(title: &str, time: String, Rate { median, min, max }: Rate) -> Vec<String> {
    [title.to_owned(), time]
        .into_iter()
        .chain([median, min, max].map(|rate| format!("{:.1}", rate / 1e6)))
        .collect()
}
