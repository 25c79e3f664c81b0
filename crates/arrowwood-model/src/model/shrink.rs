//! Hierarchical shrinkage: a node's prediction is drawn towards those above it, the more so the fewer its rows.
//!
//! A prediction is the root's mean plus a step for each split on the way down. Each step is multiplied by w / (w
//! + λ), where w is the weight of the node that was split and λ the shrinkage.

use super::{Model, Node, Outcome, Tree};

/// A node's probability of each class, or its one number, under each of `N` shrinkages.
pub type Shrunk<const N: usize> = [[f64; N]];

impl Model {
    /// The model with its predictions shrunk by this weight.
    #[doc(hidden)]
    pub fn shrunk(mut self, shrinkage: f64) -> Self {
        let mut estimates = vec![None; self.tree.nodes.len()];
        if shrinkage > 0.0 {
            let keep = |_, id: usize, _: &Shrunk<1>, own: &Shrunk<1>| {
                estimates[id] = Some(own.as_flattened().into())
            };
            self.tree.estimate(self.target.classes.len(), [shrinkage], |_| true, keep);
        }
        self.tree.nodes.iter_mut().zip(estimates).for_each(|(node, estimate)| node.estimate = estimate);
        Self { shrinkage, ..self }
    }
}

impl Tree {
    /// Visits each node that `is_wanted`, after its parent, with the numbers and the estimates of both. The root
    /// counts as its own parent.
    #[doc(hidden)]
    pub fn estimate<const N: usize>(
        &self,
        classes: usize,
        shrinkages: [f64; N],
        is_wanted: impl Fn(usize) -> bool,
        mut visit: impl FnMut(usize, usize, &Shrunk<N>, &Shrunk<N>),
    ) {
        let width = classes.max(1);
        // Those of each node on the path from the root.
        let mut estimates = vec![[0.0; N]; width];
        self.nodes[0].add_means([1.0; N], &mut estimates);
        visit(0, 0, &estimates, &estimates);
        let mut path = vec![(0, self.nodes[0].children())];
        while let Some((parent, children)) = path.last_mut() {
            let (parent, child) = (*parent, children.find(|&child| is_wanted(child)));
            let Some(child) = child else {
                path.pop();
                continue;
            };
            estimates.truncate(path.len() * width);
            estimates.extend_from_within(estimates.len() - width..);
            let (above, own) = estimates[(path.len() - 1) * width..].split_at_mut(width);
            // The step from a node to its child counts for less, the fewer the rows that suggested it.
            let weight = self.nodes[parent].weight;
            let trust = shrinkages.map(|shrinkage| weight / (weight + shrinkage));
            self.nodes[child].add_means(trust, own);
            self.nodes[parent].add_means(trust.map(|trust| -trust), own);
            visit(parent, child, above, own);
            path.push((child, self.nodes[child].children()));
        }
    }
}

impl Node {
    /// Adds some multiples of the node's class shares, or of its mean.
    #[doc(hidden)]
    pub fn add_means<const N: usize>(&self, times: [f64; N], sums: &mut Shrunk<N>) {
        let mut add = |at: usize, mean: f64| {
            sums[at].iter_mut().zip(times).for_each(|(sum, times)| *sum += times * mean)
        };
        match &self.outcome {
            Outcome::Numbers { mean, .. } => add(0, *mean),
            Outcome::Classes(weights) => {
                weights.iter().for_each(|&(class, weight)| add(class as usize, weight / self.weight));
            }
        }
    }
}
