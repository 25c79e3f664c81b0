//! The `arrowwood` binary.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    arrowwood_cli::hide_decoder_panics();
    ExitCode::from(arrowwood_cli::run(std::env::args_os()))
}
