//! The builder against independent oracles.

mod auto;
mod brute_force;
mod c45;
mod growth;
mod pruning;
mod sample;
