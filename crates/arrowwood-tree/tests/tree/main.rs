//! The builder against independent oracles.

mod brute_force;
mod growth;
mod sample;
