//! Every back end against naive code, on seeded random columns of many lengths.

mod counting;
mod decoding;
mod dictionaries;
mod moving;
mod random;
mod selecting;
mod tables;
