//! Hierarchical shrinkage: a node's prediction is drawn towards those above it, the more so the fewer its rows.

use super::{Model, Node, Outcome, Tree};

impl Model {
    /// The model with its predictions shrunk by this weight.
    pub(crate) fn shrunk(mut self, shrinkage: f64) -> Self {
        let mut estimates = vec![None; self.tree.nodes.len()];
        if shrinkage > 0.0 {
            self.tree.estimate(self.target.classes.len(), shrinkage, |id, _, own| {
                estimates[id] = Some(own.into())
            });
        }
        self.tree.nodes.iter_mut().zip(estimates).for_each(|(node, estimate)| node.estimate = estimate);
        Self { shrinkage, ..self }
    }
}

impl Tree {
    /// Visits every node, after its parent, with the parent's estimate and its own: the probability of each
    /// of the `classes`, or the one number. The root counts as its own parent.
    pub(crate) fn estimate(
        &self,
        classes: usize,
        shrinkage: f64,
        mut visit: impl FnMut(usize, &[f64], &[f64]),
    ) {
        let mut own = vec![0.0; classes.max(1)];
        self.nodes[0].add_means(1.0, &mut own);
        visit(0, &own, &own);
        let mut stack = vec![(0, own.clone())];
        while let Some((id, above)) = stack.pop() {
            let parent = &self.nodes[id];
            // The step from a node to its child counts for less, the fewer the rows that suggested it.
            let trust = parent.weight / (parent.weight + shrinkage);
            for (id, child) in parent.children().zip(&self.nodes[parent.children()]) {
                own.copy_from_slice(&above);
                child.add_means(trust, &mut own);
                parent.add_means(-trust, &mut own);
                visit(id, &above, &own);
                if child.split.is_some() {
                    stack.push((id, own.clone()));
                }
            }
        }
    }
}

impl Node {
    /// Adds a multiple of the node's class shares, or of its mean.
    pub(crate) fn add_means(&self, times: f64, sums: &mut [f64]) {
        match &self.outcome {
            Outcome::Numbers { mean, .. } => sums[0] += times * mean,
            Outcome::Classes(weights) => {
                weights
                    .iter()
                    .for_each(|&(class, weight)| sums[class as usize] += times * (weight / self.weight));
            }
        }
    }
}
