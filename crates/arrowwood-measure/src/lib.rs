//! Entropy, information gain, gain ratio and Gini from counts.
//!
//! Counts are finite, non-negative `f64` weights, and information is in bits. Every measure is a sum of
//! non-negative terms, so it stays accurate on huge and lopsided counts and is never negative or NaN.
//! Logarithms come from [`libm`], so every machine gives the same result.
//!
//! ```
//! use arrowwood_measure::{Contingency, entropy};
//!
//! assert_eq!(entropy(&[4.0, 2.0, 1.0, 1.0]), 1.75);
//!
//! // Days without and with play, when the outlook is overcast, rainy or sunny.
//! let outlook = Contingency::from_rows([[0.0, 4.0], [2.0, 3.0], [3.0, 2.0]]);
//! assert!((outlook.information_gain() - 0.246750).abs() < 1e-6);
//! ```

mod chance;
mod contingency;
mod impurity;
mod intervals;
mod unit;

pub use chance::{Sample, expected_gain, expected_variance_explained};
pub use contingency::Contingency;
pub use impurity::{entropy, entropy_cost, gini, gini_cost, self_information};
pub use intervals::{best_cut, mdl_cuts};
pub use unit::Unit;
