//! The public API, used as a program would use it.

mod bench;
mod cases;
mod common;
mod determinism;
mod dictionaries;
mod evaluation;
mod exports;
mod figures;
mod forests;
mod j48;
mod model_file;
mod numbers_as_text;
mod passes;
mod planted;
mod prediction;
mod ranking;
mod reference;
mod rules;
mod training;
