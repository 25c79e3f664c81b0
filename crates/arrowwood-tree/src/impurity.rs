//! Gini and entropy in the form that can be updated one class at a time.

use arrowwood_measure::{entropy_cost, gini_cost};

use crate::Criterion;
use crate::float::rough_log2;

/// Entropy's [term](Impurity::term) for each whole weight that a small node can have.
pub(crate) static ENTROPY_TERMS: [f64; 1 << 13] = {
    let (mut terms, mut weight) = ([0.0; _], 0);
    while weight < terms.len() {
        terms[weight] = Impurity::Entropy.term(weight as f64);
        weight += 1;
    }
    terms
};

/// How mixed some classes are. A *cost* is their total weight times that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Impurity {
    Gini,
    Entropy,
}

impl Impurity {
    pub fn of(criterion: Criterion) -> Self {
        match criterion {
            Criterion::Entropy | Criterion::GainRatio => Self::Entropy,
            Criterion::Gini | Criterion::SquaredError => Self::Gini,
        }
    }

    /// The cost of some class weights, with a small relative error.
    #[inline]
    pub fn cost(self, weights: impl Iterator<Item = f64> + Clone) -> f64 {
        let total = weights.clone().sum();
        match self {
            Self::Gini => gini_cost(weights, total),
            Self::Entropy => entropy_cost(weights, total),
        }
    }

    /// An estimate of a cost follows from the total weight and the sum of this term over the classes.
    #[inline(always)]
    pub const fn term(self, weight: f64) -> f64 {
        match self {
            Self::Gini => weight * weight,
            Self::Entropy => weight * rough_log2(weight),
        }
    }

    /// The cost of classes with this total `weight`, whose own term is `whole`, and this sum of `terms`.
    #[inline]
    pub fn cost_from_terms(self, weight: f64, whole: f64, terms: f64) -> f64 {
        match self {
            Self::Gini if weight > 0.0 => weight - terms / weight,
            Self::Gini => 0.0,
            Self::Entropy => whole - terms,
        }
    }
}
