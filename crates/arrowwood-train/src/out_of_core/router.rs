//! Sends a chunk's rows down the unfinished tree, by partitioning its columns as growth in memory does.

use std::ops::Range;

use arrowwood_count::{CodeSet, Kernel};
use arrowwood_io::Need;
use arrowwood_table::Column;
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::weights::TableWeights;
use crate::data::Dataset;
use crate::histogram::moments::Scale;
use crate::histogram::{Rows, Store, TargetColumn, with_codes};
use crate::parallel::Parallelism;
use crate::search::{CodePredicate, CodeSplit, Workspace, branches};

/// The splits that lead from the root to some nodes, in a form that can be sent to a cluster's workers.
#[derive(Serialize, Deserialize)]
pub(crate) struct ChunkRouter {
    pub table_weights: TableWeights,
    /// The number, split and first child of each node above them.
    pub code_splits: Vec<(usize, CodeSplit, usize)>,
    /// Each of those nodes' number, and the scale on which to count a numeric target there if that is known.
    pub nodes: Vec<(usize, Option<Scale>)>,
}

/// A router that is ready for rows.
pub(crate) struct PreparedRouter<'a> {
    router: &'a ChunkRouter,
    destinations: HashMap<usize, Destination<'a>>,
    /// What the splits need of each feature.
    needs: Vec<Need>,
}

/// What becomes of the rows at a node.
enum Destination<'a> {
    /// They have reached the router's node at this position.
    End(usize),
    /// They go on. In a split in two, those with a code in the set take the first child.
    On { code_split: &'a CodeSplit, set: CodeSet, first_child: usize },
}

impl ChunkRouter {
    /// Readies it for a range of its nodes, in a table of these features.
    pub fn prepare(&self, features: &[Column], nodes: Range<usize>) -> PreparedRouter<'_> {
        let mut destinations: HashMap<_, _> =
            nodes.map(|place| (self.nodes[place].0, Destination::End(place))).collect();
        let mut needs = vec![Need::Nothing; features.len()];
        for &(id, ref code_split, first_child) in &self.code_splits {
            let (feature, mut need) = (code_split.feature as usize, Need::Codes);
            let mut set = CodeSet::new(features[feature].cardinality() + 1);
            if let CodePredicate::Two { below, codes, last_key } = &code_split.predicate {
                set.insert_range(0..*below);
                codes.iter().for_each(|&code| set.insert(code));
                need = if last_key.is_some() { Need::Values } else { need };
            }
            needs[feature] = needs[feature].max(need);
            destinations.insert(id, Destination::On { code_split, set, first_child });
        }
        PreparedRouter { router: self, destinations, needs }
    }
}

impl PreparedRouter<'_> {
    /// What must be read of a feature to route rows, and then to have what is `wanted`.
    pub fn need(&self, feature: usize, wanted: Need) -> Need {
        self.needs[feature].max(wanted)
    }

    /// The features, and the rows that count, grouped by class. Those have ids if they are `is_numbered`, or if
    /// the splits need them.
    pub fn store(&self, data: Dataset, is_numbered: bool) -> (Vec<Column>, Store) {
        let TableWeights { factors, weight_scale, .. } = &self.router.table_weights;
        let kept = data.kept(factors.as_ref());
        let Dataset { mut features, labels, weights, .. } = data;
        let weights = weights.zip(*weight_scale).map(|(weights, weight_scale)| {
            weights.values.into_iter().map(|weight| weight_scale.int_weight(weight)).collect::<Vec<_>>()
        });
        let is_numbered = is_numbered || self.needs.contains(&Need::Values);
        let store =
            Store::of_part(&mut features, TargetColumn::of(labels), weights, kept.as_ref(), is_numbered);
        (features, store)
    }

    /// Passes on the position and rows of each node that any rows reach.
    pub fn descend<'r>(
        &self,
        features: &[Column],
        root: Rows<'r>,
        parallelism: &mut Parallelism<Workspace>,
        mut arrive: impl FnMut(usize, Rows<'r>),
    ) {
        let (kernel, mut open) = (Kernel::detect(), vec![(0, root)]);
        let mut mask = parallelism.run(|workspace| std::mem::take(&mut workspace.mask));
        while let Some((id, mut rows)) = open.pop() {
            let (code_split, set, first_child) =
                match self.destinations.get(&id).filter(|_| rows.labels.len() > 0) {
                    Some(Destination::On { code_split, set, first_child }) => (code_split, set, *first_child),
                    Some(&Destination::End(place)) => {
                        self.router.table_weights.conform(&mut rows.labels, self.router.nodes[place].1);
                        arrive(place, rows);
                        continue;
                    }
                    None => continue,
                };
            let column = rows.column(code_split.feature);
            match &code_split.predicate {
                &CodePredicate::Two { below, last_key, .. } => {
                    with_codes!(&column.codes, codes => kernel.select(codes, set, &mut mask));
                    if let Some(last_key) = last_key {
                        let bin = CodeSet::of(256, [below]);
                        let inside =
                            rows.keys_in(code_split.feature, &features[code_split.feature as usize], &bin);
                        inside
                            .filter(|&(_, key)| key <= last_key)
                            .for_each(|(position, _)| mask.set(position as usize));
                    }
                    open.extend((first_child..).zip(rows.bisect(kernel, &mut mask, |_| true, parallelism)));
                }
                CodePredicate::Many(levels) => {
                    let mut keys = with_codes!(&column.codes, codes => branches(codes, column.slots, levels));
                    let mut taken: Vec<u32> = (0..=levels.len().min(keys.len()) as u32).collect();
                    if levels.len() > keys.len() {
                        // Work must follow the rows, and not the branches.
                        taken.clone_from(&keys);
                        taken.sort_unstable();
                        taken.dedup();
                        keys.iter_mut()
                            .for_each(|key| *key = taken.partition_point(|other| other < key) as u32);
                    }
                    let children = taken.iter().map(|&branch| first_child + branch as usize);
                    open.extend(children.zip(rows.scatter(
                        kernel,
                        &keys,
                        taken.len(),
                        |_| true,
                        parallelism,
                    )));
                }
            }
        }
        parallelism.run(|workspace| workspace.mask = mask);
    }
}
