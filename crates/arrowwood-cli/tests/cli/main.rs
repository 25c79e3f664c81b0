//! The real binary, run as a user would run it.

mod exports;
mod figures;
mod forests;
mod help;
mod inputs;
mod measures;
mod mistakes;
mod outputs;
mod pruning;
mod trees;
mod workdir;
