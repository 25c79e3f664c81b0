//! The builder against independent oracles.

mod auto;
mod brute_force;
mod c45;
mod forest;
mod growth;
mod layers;
mod pruning;
mod sample;
