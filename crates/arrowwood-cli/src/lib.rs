//! The arrowwood command: arguments in, results out.

mod allocator;
mod args;
mod commands;
mod exports;
mod help;
mod input;
mod measures;
mod progress;
mod scores;
mod summary;
mod terminal;

use std::ffi::OsString;

use arrowwood::Size;
use arrowwood::count::Kernel;
use clap::{ArgMatches, FromArgMatches};

use args::{Cli, Command};

const FAILURE: u8 = 1;
const BAD_USAGE: u8 = 2;

/// Keeps off standard error the panics that a damaged file causes in a decoder, which are reported as errors.
/// It wraps the process's panic hook, and so is for a program's entry point.
pub fn hide_decoder_panics() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !arrowwood_io::is_decoding() {
            report(panic);
        }
    }));
}

/// Runs one command, whose first argument is the program's name, and returns its exit status. `--help` and
/// arguments that don't parse end the process.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let (Cli { command, threads }, memory_limit) = parse(arguments.into_iter().collect());
    if let Err(error) = Kernel::from_env() {
        terminal::say("error", error);
        return BAD_USAGE;
    }
    if let Some(Size(limit)) = memory_limit {
        allocator::keep_within(limit);
    }
    let threads = memory_limit.map_or(threads, |limit| allocator::threads_within(limit.0, threads));
    let outcome = arrowwood::with_threads(threads, || match command {
        Command::Train(args) => commands::train(*args),
        Command::Predict(args) => commands::predict(args),
        Command::Evaluate(args) => commands::evaluate(args),
        Command::Prune(args) => commands::prune(args),
        Command::Rules(args) => exports::rules(args),
        Command::Export(args) => exports::export(args),
        Command::Measure(command) => measures::run(command),
        Command::Completions { shell } => help::completions(shell),
    });
    match outcome {
        Err(error) if !error.is_closed_pipe() => {
            terminal::say("error", &error);
            if error.is_usage() { BAD_USAGE } else { FAILURE }
        }
        _ => 0,
    }
}

/// The arguments, and the memory limit of whichever command has one.
fn parse(arguments: Vec<OsString>) -> (Cli, Option<Size>) {
    let limit = |matches: &ArgMatches| matches.subcommand()?.1.try_get_one("memory_limit").ok()?.copied();
    let matches = help::command().try_get_matches_from(&arguments);
    matches.and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, limit(&matches)))).unwrap_or_else(
        |error| {
            // The message may repeat an argument, so it is made again from ones that hold no credentials.
            let shown = arguments.iter().map(|argument| arrowwood::shown_path(argument.as_ref()));
            help::command().try_get_matches_from(shown).err().unwrap_or(error).exit()
        },
    )
}
