//! Rows with fractions of their weight, which C4.5 calls *cases*, and how they descend a split. One with a
//! missing value enters every branch, in proportion to the weight of those that have a value.

use std::sync::Arc;

use arrow::datatypes::i256;
use arrowwood_count::Code;
use arrowwood_model::{Node, Test};
use arrowwood_table::Value;

use super::{C45, EPSILON};
use crate::histogram::{Run, Store, StoredColumn, with_codes};
use crate::parallel::{Parallelism, concatenate};
use crate::search::Workspace;

/// One row, or a fraction of it.
#[derive(Clone, Copy)]
pub(super) struct Case {
    /// The row's position in the columns at hand, which are grouped by class.
    row: u32,
    class: u32,
    pub weight: f64,
}

/// The cases of one branch. Those with a missing value are held once for all the branches, since a copy
/// for each of thousands could dwarf the table.
#[derive(Clone, Default)]
pub(super) struct Portion {
    own: Vec<Case>,
    shared: Option<(Arc<Shared>, f64)>,
}

/// The cases that enter every branch, and the leaf that they would make.
struct Shared {
    cases: Vec<Case>,
    leaf: Node,
}

impl From<Vec<Case>> for Portion {
    fn from(own: Vec<Case>) -> Self {
        Self { own, shared: None }
    }
}

impl Portion {
    /// A store's columns, and all its rows.
    pub fn of_all(mut store: Store) -> (Vec<StoredColumn>, Self) {
        let (unit, runs) = (store.unit, store.runs.clone());
        let labels = store.root().labels;
        let classes = runs.iter().flat_map(|run| std::iter::repeat_n(run, run.len as usize));
        let case = |(row, run): (u32, &Run)| Case {
            row,
            class: run.class,
            weight: Run { int_weight: labels.int_weight_at(row as usize), ..*run }.weight(unit),
        };
        let own: Vec<_> = (0..).zip(classes).map(case).collect();
        drop(labels);
        (store.columns, own.into())
    }

    pub fn len(&self) -> usize {
        self.own.len() + self.shared.as_ref().map_or(0, |(shared, _)| shared.cases.len())
    }

    pub fn cases(&self) -> impl Iterator<Item = Case> {
        let shared = self.shared.iter().flat_map(|(shared, share)| {
            shared.cases.iter().map(move |case| Case { weight: case.weight * share, ..*case })
        });
        self.own.iter().copied().chain(shared.filter(|case| case.weight > 0.0))
    }

    /// The cases in row order.
    pub fn into_cases(self) -> Vec<Case> {
        if self.shared.is_none() {
            return self.own;
        }
        let mut cases: Vec<Case> = self.cases().collect();
        cases.sort_by_key(|case| case.row);
        cases
    }

    pub fn to_leaf(&self) -> Node {
        let mut weights = class_weights(&self.own);
        if let Some((shared, share)) = &self.shared {
            let parts = shared.leaf.class_weights().iter().map(|&(class, weight)| (class, weight * share));
            weights.extend(parts.filter(|&(_, weight)| weight > 0.0));
        }
        Node::of_unsorted_classes(weights)
    }

    /// Copies these cases' rows out of `columns`, and makes the cases refer to the copy.
    pub fn gather(&mut self, columns: &[StoredColumn], parallelism: &mut Parallelism<Workspace>) -> Store {
        self.own = std::mem::take(self).into_cases();
        let rows: Vec<u32> =
            (0..).zip(&mut self.own).map(|(row, case)| std::mem::replace(&mut case.row, row)).collect();
        let take = |columns: &mut [&StoredColumn], _: &mut Workspace| {
            columns.iter().map(|column| column.take(&rows)).collect()
        };
        let columns = parallelism.map_reduce(&mut columns.iter().collect::<Vec<_>>(), 16, take, concatenate);
        let classes =
            self.own.chunk_by(|a, b| a.class == b.class).map(|cases| (cases[0].class, cases.len() as u32));
        Store::of_classes(columns, classes, &self.own.iter().map(|case| case.weight).collect::<Vec<_>>())
    }
}

/// The leaf that some cases make.
pub(super) fn leaf_of(cases: &[Case]) -> Node {
    Node::of_classes(class_weights(cases))
}

fn class_weights(cases: &[Case]) -> Vec<(u32, f64)> {
    cases.chunk_by(|a, b| a.class == b.class).map(|cases| (cases[0].class, weight_of(cases))).collect()
}

/// A test, read in terms of codes. Until the tree is finished, a threshold is a rank.
pub(super) enum CodeTest<'a> {
    UpTo(u32),
    Subset(&'a [Vec<u32>; 2]),
    ByLevel,
}

impl<'a> CodeTest<'a> {
    pub fn up_to(rank: u32) -> Test {
        Test::Threshold(Value::Exact { units: i256::from(i64::from(rank)), scale: 0 })
    }

    pub fn of(test: &'a Test) -> Self {
        match test {
            Test::Threshold(Value::Exact { units, .. }) => Self::UpTo(units.as_i128() as u32),
            Test::Subset(sides) => Self::Subset(sides),
            _ => Self::ByLevel,
        }
    }
}

impl C45<'_> {
    /// The cases of each branch of a test. A multiway test gets a branch for each level that they hold.
    pub(super) fn distribute(
        &self,
        columns: &[StoredColumn],
        feature: usize,
        test: &mut Test,
        cases: &[Case],
    ) -> Vec<Portion> {
        let column = &columns[columns.partition_point(|column| (column.feature as usize) < feature)];
        let missing = self.features[feature].cardinality() as u32;
        let (branches, shared) = with_codes!( &column.codes, codes => match CodeTest::of(test) {
            CodeTest::UpTo(rank) => group_cases(codes, cases, 2, |code| (code != missing).then_some(usize::from(code > rank))),
            CodeTest::Subset(sides) => group_cases(codes, cases, 2, |code| sides.iter().position(|side| side.binary_search(&code).is_ok())),
            CodeTest::ByLevel => {
                let (levels, branches, shared) = by_level(codes, cases, missing, EPSILON * self.scorer.weight_unit);
                *test = Test::Multiway(levels);
                (branches, shared)
            }
        });
        if shared.is_empty() {
            return branches.into_iter().map(Portion::from).collect();
        }
        let shared = Arc::new(Shared { leaf: leaf_of(&shared), cases: shared });
        let weights: Vec<f64> = branches.iter().map(|cases| weight_of(cases)).collect();
        let known: f64 = weights.iter().sum();
        branches
            .into_iter()
            .zip(weights)
            .map(|(own, weight)| Portion { own, shared: Some((shared.clone(), weight / known)) })
            .collect()
    }
}

fn weight_of(cases: &[Case]) -> f64 {
    cases.iter().map(|case| case.weight).sum()
}

/// The cases of each branch, and those that have none.
fn group_cases<C: Code>(
    codes: &[C],
    cases: &[Case],
    branches: usize,
    branch: impl Fn(u32) -> Option<usize>,
) -> (Vec<Vec<Case>>, Vec<Case>) {
    let keys: Vec<u32> =
        cases.iter().map(|case| branch(codes[case.row as usize].into()).unwrap_or(branches) as u32).collect();
    let mut sizes = vec![0; branches + 1];
    arrowwood_count::Kernel::detect().histogram(&keys, &mut sizes);
    let mut groups: Vec<Vec<Case>> = sizes.iter().map(|&size| Vec::with_capacity(size as usize)).collect();
    keys.iter().zip(cases).for_each(|(&key, &case)| groups[key as usize].push(case));
    let shared = groups.pop().unwrap_or_default();
    (groups, shared)
}

/// The levels whose cases weigh at least `least`, those cases, and the cases with no level.
fn by_level<C: Code>(
    codes: &[C],
    cases: &[Case],
    missing: u32,
    least: f64,
) -> (Vec<u32>, Vec<Vec<Case>>, Vec<Case>) {
    let (levels, (branches, shared)): (Vec<u32>, _) = if missing as usize <= cases.len() {
        ((0..missing).collect(), group_cases(codes, cases, missing as usize, |code| Some(code as usize)))
    } else {
        let mut levels: Vec<u32> = cases
            .iter()
            .map(|case| codes[case.row as usize].into())
            .filter(|&code| code != missing)
            .collect();
        levels.sort_unstable();
        levels.dedup();
        let grouped = group_cases(codes, cases, levels.len(), |code| levels.binary_search(&code).ok());
        (levels, grouped)
    };
    let (levels, branches) =
        levels.into_iter().zip(branches).filter(|(_, cases)| weight_of(cases) >= least).unzip();
    (levels, branches, shared)
}
