//! Quinlan's estimate of a leaf's errors on new rows: the top of a confidence interval for its own.

use arrowwood_model::{Node, Tree};

/// A smaller tree is preferred unless its estimate is worse by more than this.
pub(crate) const MARGIN: f64 = 0.1;

pub(crate) struct PessimisticBound {
    confidence: f64,
    /// The normal quantile at 1 − `confidence`.
    z: f64,
}

impl PessimisticBound {
    pub fn new(confidence: f64) -> Self {
        let (mut low, mut high) = (0.0_f64, 40.0);
        for _ in 0..64 {
            let z = low.midpoint(high);
            let tail = 0.5 * libm::erfc(z / std::f64::consts::SQRT_2);
            *(if tail > confidence { &mut low } else { &mut high }) = z;
        }
        Self { confidence, z: low }
    }

    /// The estimated errors of a node as a leaf.
    pub fn errors(&self, node: &Node) -> f64 {
        self.upper_limit(node.weight, node.errors())
    }

    fn upper_limit(&self, weight: f64, errors: f64) -> f64 {
        let (z, corrected) = (self.z, errors + 0.5);
        if self.confidence > 0.5 || weight == 0.0 {
            errors
        } else if errors < 1.0 {
            // The normal approximation fails here, so interpolate from the exact limit for no errors.
            let none = weight * (1.0 - libm::pow(self.confidence, 1.0 / weight));
            (1.0 - errors) * none + errors * self.upper_limit(weight, 1.0)
        } else if corrected >= weight {
            weight.max(errors)
        } else {
            let spread = z * (corrected * (1.0 - corrected / weight) + z * z / 4.0).sqrt();
            weight * (corrected + z * z / 2.0 + spread) / (weight + z * z)
        }
    }

    /// Makes a leaf of every node whose subtree, once pruned, is estimated to do no better.
    pub fn prune(&self, tree: Tree) -> Tree {
        let own: Vec<f64> = tree.nodes().iter().map(|node| self.errors(node)).collect();
        let savings = tree.falls(&own);
        super::keep_if_saving(tree, &savings, MARGIN)
    }
}
