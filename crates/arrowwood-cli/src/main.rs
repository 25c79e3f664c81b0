//! The arrowwood command: arguments in, results out.

mod args;
mod commands;
mod exports;
mod input;
mod measures;
mod progress;
mod scores;
mod summary;
mod terminal;

use std::process::ExitCode;

use arrowwood::count::Kernel;
use clap::Parser;

use args::{Cli, Command};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const FAILURE: u8 = 1;
const BAD_USAGE: u8 = 2;

fn main() -> ExitCode {
    let Cli { command, threads } = Cli::parse();
    if let Err(error) = Kernel::from_env() {
        terminal::say("error", error);
        return ExitCode::from(BAD_USAGE);
    }
    let outcome = arrowwood::with_threads(threads, || match command {
        Command::Train(args) => commands::train(*args),
        Command::Predict(args) => commands::predict(args),
        Command::Evaluate(args) => commands::evaluate(args),
        Command::Prune(args) => commands::prune(args),
        Command::Rules(args) => exports::rules(args),
        Command::Export(args) => exports::export(args),
        Command::Measure(command) => measures::run(command),
    });
    match outcome {
        Err(error) if !error.is_closed_pipe() => {
            terminal::say("error", &error);
            ExitCode::from(if error.is_usage() { BAD_USAGE } else { FAILURE })
        }
        _ => ExitCode::SUCCESS,
    }
}
