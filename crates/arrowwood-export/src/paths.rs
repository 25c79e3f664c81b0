//! What it takes to reach each place in a tree, with the conditions on one column merged.

use std::rc::Rc;

use arrowwood_model::Model;

use crate::condition::{Branch, Condition, Place, branches};

/// All that a path asks of one feature.
pub(crate) struct Clause<'m> {
    /// Counts the clauses of one walk from 0.
    pub(crate) number: usize,
    pub(crate) feature: usize,
    pub(crate) condition: Condition<'m>,
}

enum Step<'m> {
    Take {
        feature: usize,
        branch: Branch<'m>,
    },
    /// Restores the feature's clause, or its lack of one.
    Return {
        feature: usize,
        before: Option<Rc<Clause<'m>>>,
    },
}

/// Visits, depth first, every node and every other place that a row can reach.
///
/// `visit` gets the path's clauses, in the order in which their features were first tested, and the one
/// that the last branch made.
pub(crate) fn walk<'m>(
    model: &'m Model,
    mut visit: impl FnMut(Place, &[Rc<Clause<'m>>], Option<&Clause<'m>>),
) {
    let steps_from = |place: Place| {
        place.split(model).into_iter().flat_map(move |split| {
            let branches = branches(model, place.id(), split).into_iter().rev();
            branches.map(|branch| Step::Take { feature: split.feature, branch })
        })
    };
    let mut path: Vec<Rc<Clause>> = Vec::new();
    // Each feature's position in `path`.
    let mut slots: Vec<Option<usize>> = vec![None; model.features().len()];
    let mut number = 0;
    visit(Place::Node(0), &path, None);
    let mut steps: Vec<_> = steps_from(Place::Node(0)).collect();
    while let Some(step) = steps.pop() {
        match step {
            Step::Take { feature, branch: Branch { condition, to } } => {
                let before = slots[feature].map(|slot| Rc::clone(&path[slot]));
                let condition = match &before {
                    Some(before) => before.condition.and(&condition),
                    None => condition,
                };
                if condition.is_empty() && !matches!(to, Place::Node(_)) {
                    continue;
                }
                let clause = Rc::new(Clause { number, feature, condition });
                number += 1;
                let slot = *slots[feature].get_or_insert(path.len());
                match path.get_mut(slot) {
                    Some(old) => *old = clause,
                    None => path.push(clause),
                }
                visit(to, &path, Some(&path[slot]));
                steps.push(Step::Return { feature, before });
                steps.extend(steps_from(to));
            }
            Step::Return { feature, before } => match slots[feature].zip(before) {
                Some((slot, before)) => path[slot] = before,
                None => {
                    slots[feature] = None;
                    path.pop();
                }
            },
        }
    }
}
