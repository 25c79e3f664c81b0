//! The commands that measure information: `rank`, `counts`, `entropy` and `bench`.

mod args;
mod bench;
mod counts;
mod entropy;
mod ranking;

use std::io;

use arrowwood::{BenchTable, Binning, EntropyOptions, Error, RankOptions, Scoring, escaped_for};

pub use self::args::Command;
pub use self::ranking::write_notes;
use crate::progress::watch;
use crate::terminal::{note_all, output_file, print, print_json};

pub fn run(command: Command) -> Result<(), Error> {
    match command {
        Command::Rank(args) => rank(args),
        Command::Counts(args) => counts(args),
        Command::Entropy(args) => entropy(args),
        Command::Bench(args) => bench(args),
    }
}

fn rank(args: args::Rank) -> Result<(), Error> {
    let args::Rank { data, target, by, bins, unit, top, select, pairs, json, columns, task, reading } = args;
    let scoring = Scoring { by, bins, unit, top, select, pairs };
    let options = RankOptions { columns: columns.with_target(target), task, scoring };
    let ranking = watch(|progress| arrowwood::rank(reading.data(&data), &options, progress))?;
    note_all("note", &ranking.notes);
    if json { print_json(&ranking) } else { print(|out| ranking::write(&ranking, &options, out)) }
}

fn counts(args: args::Counts) -> Result<(), Error> {
    let inputs: Vec<_> = args.data.iter().map(AsRef::as_ref).collect();
    let file = output_file(args.out, &inputs)?;
    let format = args.reading.format_of(file.as_ref())?;
    let columns = args.columns.with_target(args.target);
    let data = args.reading.data(&args.data);
    let counts = watch(|progress| arrowwood::counts_in_bins(data, &columns, args.bins, progress))?;
    let notes = match &file {
        Some(file) => counts.save(Binning::Values, file, format)?,
        None if args.json => return counts::print(&counts),
        None => counts.write(Binning::Values, &mut escaped_for(io::stdout()), format)?,
    };
    note_all("note", &notes);
    Ok(())
}

fn entropy(args: args::Entropy) -> Result<(), Error> {
    let args::Entropy { data, of, given, unit, weight, frequency, top, json, reading } = args;
    let options = EntropyOptions { of, given, weight, frequency, unit };
    let mut report = watch(|progress| arrowwood::entropy(reading.data(&data), &options, progress))?;
    note_all("note", &report.notes);
    if !json {
        return print(|out| entropy::write(&report, top, out));
    }
    if let Some(top) = top {
        report.values.truncate(top.get());
        report.given_values.truncate(top.get());
    }
    print_json(&report)
}

fn bench(args: args::Bench) -> Result<(), Error> {
    let args::Bench { data, target, repeat, json, columns, task, reading } = args;
    let table_data = || reading.data(&data);
    let table =
        target.map(|target| BenchTable { data: &table_data, columns: columns.with_target(target), task });
    let report = watch(|progress| arrowwood::bench(table, repeat, progress))?;
    if json { print_json(&report) } else { print(|out| bench::write(&report, out)) }
}
