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
        match report.classes {
            0 => "a numeric target".to_owned(),
            classes => count(classes as f64, "class", "classes"),
        },
    )?;
    writeln!(out, "Timings  {} of each stage. A cell is a row of a feature.", report.repeat)?;
    if let Some(splits) = report.runs.iter().flat_map(|run| &run.stages).find_map(|stage| stage.splits) {
        writeln!(
            out,
            "Splits   {}: one between each two neighbouring values, scored or ruled out by a bound.",
            count(splits as f64, "candidate", "candidates")
        )?;
    }
    for run in &report.runs {
        let threads = count(run.threads as f64, "thread", "threads");
        writeln!(out, "\n{}, {threads}, checksum {}", run.instruction_set, run.checksum)?;
        let header =
            ["stage", "median ms", "unit", "median", "slowest", "fastest"].map(str::to_owned).to_vec();
        let stages = run.stages.iter().map(|stage| {
            let time = format!("{:.3}", 1e3 * stage.seconds);
            match stage.splits_per_second {
                Some(rate) => row(&stage.name, time, "M splits/s", rate),
                None => row(&stage.name, time, "M cells/s", stage.cells_per_second),
            }
        });
        let limit = row("limit: read memory", String::new(), "M bytes/s", run.memory_bytes_per_second);
        writeln!(out, "{}", aligned([header].into_iter().chain(stages).chain([limit])))?;
    }
    Ok(())
}

fn row(title: &str, time: String, unit: &str, rate: Rate) -> Vec<String> {
    let rates = [rate.median, rate.min, rate.max].map(|rate| format!("{:.2}", rate / 1e6));
    [title.to_owned(), time, unit.to_owned()].into_iter().chain(rates).collect()
}
