//! Where a split sends each possible cell, as sets that are exclusive and complete.

use std::cmp::Ordering;

use arrow::datatypes::DataType;
use arrowwood_model::{Feature, Missing, Model, Split, Test};
use arrowwood_table::Value;

/// A set of one feature's cells.
#[derive(Clone)]
pub(crate) struct Condition<'m> {
    pub(crate) values: Values<'m>,
    /// Whether it holds missing values. A level outside an ordinal feature's order counts as one.
    pub(crate) missing: bool,
}

/// A set of known values. Levels are ascending positions, as are an ordinal feature's bounds.
#[derive(Clone)]
pub(crate) enum Values<'m> {
    Range {
        above: Option<&'m Value>,
        up_to: Option<&'m Value>,
    },
    Only(Vec<u32>),
    /// Includes the levels that training never saw.
    AllBut(Vec<u32>),
}

const NO_VALUES: Values = Values::Only(Vec::new());

/// Where a branch leads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    /// To this node.
    Node(usize),
    /// No further than this split, none of whose children fits.
    Stopped(usize),
    /// To every child of this split.
    Shared(usize),
}

/// One way out of a split.
pub(crate) struct Branch<'m> {
    pub(crate) condition: Condition<'m>,
    pub(crate) to: Place,
}

impl Place {
    /// The node's number, which prediction gives as `leaf` to the rows that end here.
    pub(crate) fn id(self) -> usize {
        let (Self::Node(id) | Self::Stopped(id) | Self::Shared(id)) = self;
        id
    }

    /// The split that rows meet next, unless they end here.
    pub(crate) fn split(self, model: &Model) -> Option<&Split> {
        model.tree().nodes()[self.id()].split.as_deref().filter(|_| matches!(self, Self::Node(_)))
    }
}

/// Every way out of the split at node `id`: its children, then the rows that stop, then those shared.
pub(crate) fn branches<'m>(model: &Model, id: usize, split: &'m Split) -> Vec<Branch<'m>> {
    let feature = &model.features()[split.feature];
    let all_but = |levels: Vec<u32>| match (&feature.data_type, feature.level_count()) {
        // There is no third boolean to be unseen.
        (DataType::Boolean, 2) => Values::Only(complement(feature, &levels)),
        _ => Values::AllBut(levels),
    };
    let (mut stopped, mut shared) = (NO_VALUES, NO_VALUES);
    let children = match (&split.test, split.missing.child()) {
        (Test::Threshold(threshold), _) => vec![
            Values::Range { above: None, up_to: Some(threshold) },
            Values::Range { above: Some(threshold), up_to: None },
        ],
        (Test::IsKnown, _) => vec![Values::Range { above: None, up_to: None }, NO_VALUES],
        (Test::Subset([_, second]), Some(0)) => vec![all_but(second.clone()), Values::Only(second.clone())],
        (Test::Subset([first, _]), Some(_)) => vec![Values::Only(first.clone()), all_but(first.clone())],
        (Test::Subset(sides), None) => {
            shared = all_but(union(&sides[0], &sides[1]));
            sides.iter().cloned().map(Values::Only).collect()
        }
        (Test::Multiway(levels), _) => {
            stopped = all_but(levels.clone());
            levels.iter().map(|&level| Values::Only(vec![level])).chain([NO_VALUES]).collect()
        }
        other => unreachable!("the exports know every test, but not {other:?}"),
    };
    let branch = |values, missing, to| Branch { condition: Condition { values, missing }, to };
    let children = split.children.clone().zip(children).enumerate().map(|(position, (child, values))| {
        branch(values, split.missing.child() == Some(position), Place::Node(child))
    });
    let others = [
        branch(stopped, split.missing == Missing::Stops, Place::Stopped(id)),
        branch(shared, split.missing == Missing::Shared, Place::Shared(id)),
    ];
    children.chain(others.into_iter().filter(|branch| !branch.condition.is_empty())).collect()
}

impl Condition<'_> {
    pub(crate) fn is_empty(&self) -> bool {
        !self.missing && matches!(&self.values, Values::Only(levels) if levels.is_empty())
    }

    /// The cells that are in both sets.
    pub(crate) fn and(&self, other: &Self) -> Self {
        let values = match (&self.values, &other.values) {
            (&Values::Range { above: a, up_to: b }, &Values::Range { above: c, up_to: d }) => {
                let order = |x: &&Value, y: &&Value| x.compare(y).unwrap_or(Ordering::Equal);
                match (a.into_iter().chain(c).max_by(order), b.into_iter().chain(d).min_by(order)) {
                    (Some(above), Some(up_to)) if order(&above, &up_to).is_ge() => NO_VALUES,
                    (above, up_to) => Values::Range { above, up_to },
                }
            }
            // The only list of levels that meets a range is the empty one.
            (Values::Range { .. }, _) | (_, Values::Range { .. }) => NO_VALUES,
            (Values::Only(a), Values::Only(b)) if a.len() <= b.len() => Values::Only(sift(a, b, true)),
            (Values::Only(a), Values::Only(b)) => Values::Only(sift(b, a, true)),
            (Values::Only(kept), Values::AllBut(barred)) | (Values::AllBut(barred), Values::Only(kept)) => {
                Values::Only(sift(kept, barred, false))
            }
            (Values::AllBut(a), Values::AllBut(b)) => Values::AllBut(union(a, b)),
        };
        Self { values, missing: self.missing && other.missing }
    }
}

/// The feature's levels that are not among these.
pub(crate) fn complement(feature: &Feature, levels: &[u32]) -> Vec<u32> {
    let mut listed = levels.iter().peekable();
    (0..feature.level_count() as u32).filter(|level| listed.next_if_eq(&level).is_none()).collect()
}

/// The levels that are among `others`, or those that are not.
fn sift(levels: &[u32], others: &[u32], among: bool) -> Vec<u32> {
    levels.iter().copied().filter(|level| others.binary_search(level).is_ok() == among).collect()
}

fn union(a: &[u32], b: &[u32]) -> Vec<u32> {
    let mut both = [a, b].concat();
    // The stable sort merges two ascending runs in linear time.
    both.sort();
    both.dedup();
    both
}
