//! The examples in each command's help, and shell completions.

use arrowwood::Error;
use clap::{Command, CommandFactory};
use clap_complete::Shell;

use crate::args::Cli;
use crate::terminal::print;

/// Each starts with the name of the command whose help shows it. The program's own shows a few.
const EXAMPLES: [&str; 20] = [
    "train flights.parquet --target late --holdout 0.2 -o late.json",
    "train flights.parquet --target late --algorithm cart --max-depth 4 --exclude dest",
    "train flights.parquet --target \"distance > 1000\" --memory-limit 2GB",
    "predict late.json flights.parquet --proba -o late.parquet",
    "predict late.json flights.parquet --keep origin,dest --strict",
    "evaluate late.json flights.parquet",
    "evaluate late.json flights.parquet --where \"origin = 'JFK'\" --json",
    "prune late.json --max-leaves 20 -o small.json",
    "rules late.json --class yes --top 10",
    "export late.json --format html -o late.html",
    "export late.json --format sql --dialect postgres --output proba:yes",
    "rank flights.parquet --target late",
    "rank flights.parquet --target late --select cmim --top 3",
    "counts flights.parquet --target late --features origin,carrier",
    "counts flights.parquet --target late --bins 10 -o counts.parquet",
    "entropy flights.parquet --of late --given origin,carrier",
    "bench flights.parquet --target late --repeat 1",
    "completions bash",
    "completions zsh",
    "completions fish",
];

/// The grammar, with its examples.
pub fn command() -> Command {
    let of = |name: &str| -> Vec<_> {
        EXAMPLES.into_iter().filter(|example| example.split(' ').next() == Some(name)).collect()
    };
    let listed = |command: Command, examples: Vec<&str>| {
        let heading = command.get_styles().get_header();
        let lines: String = examples.iter().map(|example| format!("\n  arrowwood {example}")).collect();
        let help = format!("{heading}Examples:{heading:#}{lines}");
        command.after_help(help)
    };
    let command = Cli::command().mut_subcommands(|command| {
        let examples = of(command.get_name());
        listed(command, examples)
    });
    let firsts = ["rank", "train", "rules", "predict"].map(|name| of(name)[0]);
    listed(command, firsts.into())
}

pub fn completions(shell: Shell) -> Result<(), Error> {
    // The generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "arrowwood", &mut script);
    print(|out| out.write_all(&script))
}
