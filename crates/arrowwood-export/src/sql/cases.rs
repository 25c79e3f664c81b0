//! The tree as `CASE` expressions that nest as little as they can.
//!
//! A row that fails one `WHEN` goes on to the next, so one branch of each split needs neither a test nor a
//! `CASE` of its own. Giving that place to the bushiest branch makes a chain of any length flat, and no
//! tree nest deeper than the logarithm of its size.

use arrowwood_model::Split;

use super::{Answer, Dialect, Predicates};
use crate::ExportError;
use crate::caption::probability;
use crate::condition::{Place, branches};

/// SQLite before 3.46 parses with a stack of 100, and a `CASE` takes 6. This leaves room for the query.
const SQLITE_NESTING: usize = 8;

pub(super) fn expression(predicates: &Predicates, answer: Answer) -> Result<String, ExportError> {
    let max_nesting = if predicates.dialect == Dialect::Sqlite { SQLITE_NESTING } else { usize::MAX };
    let nesting = nesting(predicates, answer);
    let mut writer = Writer { predicates, answer, nesting, max_nesting, sql: String::new() };
    writer.value(Place::Node(0), 0)?;
    Ok(writer.sql)
}

/// How deeply each node's expression nests: 0 for a constant, as where all its leaves predict one class.
fn nesting(predicates: &Predicates, answer: Answer) -> Vec<usize> {
    let nodes = predicates.model.tree().nodes();
    let mut nesting = vec![0; nodes.len()];
    for (id, node) in nodes.iter().enumerate().rev().filter(|(_, node)| node.split.is_some()) {
        let (mut deepest, mut second) = (0, 0);
        for &below in &nesting[node.children()] {
            (deepest, second) = (deepest.max(below), second.max(deepest.min(below)));
        }
        let is_constant = deepest == 0
            && answer == Answer::Prediction
            && node
                .class()
                .is_some_and(|class| nodes[node.children()].iter().all(|child| child.class() == Some(class)));
        nesting[id] = if is_constant { 0 } else { deepest.max(second + 1) };
    }
    nesting
}

struct Writer<'a> {
    predicates: &'a Predicates<'a>,
    answer: Answer,
    nesting: Vec<usize>,
    max_nesting: usize,
    sql: String,
}

impl<'a> Writer<'a> {
    fn nesting(&self, place: Place) -> usize {
        if let Place::Node(id) = place { self.nesting[id] } else { 0 }
    }

    fn split(&self, place: Place) -> Option<&'a Split> {
        place.split(self.predicates.model).filter(|_| self.nesting(place) > 0)
    }

    /// Writes the answer for the rows that come to a place.
    fn value(&mut self, place: Place, indent: usize) -> Result<(), ExportError> {
        if self.split(place).is_none() {
            let constant = self.constant(place)?;
            self.sql += &constant;
            return Ok(());
        }
        self.sql += "CASE";
        let last = self.arms(place, "", indent + 1)?;
        self.start_line(indent + 1, &["ELSE "]);
        self.value(last, indent + 1)?;
        self.start_line(indent, &["END"]);
        Ok(())
    }

    /// Writes the arms of a subtree, each test after `guard`, and returns where the rows that are left end.
    fn arms(&mut self, mut place: Place, guard: &str, indent: usize) -> Result<Place, ExportError> {
        while let Some(split) = self.split(place) {
            let mut branches = branches(self.predicates.model, place.id(), split);
            // Among equals, the branch for missing values has the longest test to save.
            let merit = |&at: &usize| (self.nesting(branches[at].to), branches[at].condition.missing);
            let untested = (0..branches.len()).max_by_key(merit).unwrap_or(0);
            place = branches.remove(untested).to;
            for branch in branches {
                let test = format!("{guard}{}", self.predicates.of(split.feature, &branch.condition)?);
                // A subtree that would nest too deeply repeats its test before each of its own instead.
                let rest = match self.nesting(branch.to) < self.max_nesting {
                    true => branch.to,
                    false => self.arms(branch.to, &format!("{test} AND "), indent)?,
                };
                self.start_line(indent, &["WHEN ", &test, " THEN "]);
                self.value(rest, indent)?;
            }
        }
        Ok(place)
    }

    fn constant(&self, place: Place) -> Result<String, ExportError> {
        let (dialect, node) = (self.predicates.dialect, &self.predicates.model.tree().nodes()[place.id()]);
        Ok(match (self.answer, place) {
            (Answer::Leaf, _) => place.id().to_string(),
            (_, Place::Shared(_)) => "NULL".to_owned(),
            (Answer::Probability(class), _) => dialect.double(probability(node, class)),
            (Answer::Prediction, _) => match node.value() {
                Some(value) => dialect.double(value),
                None => self.predicates.class(node.class().unwrap_or(0))?,
            },
        })
    }

    fn start_line(&mut self, indent: usize, parts: &[&str]) {
        self.sql.push('\n');
        self.sql.extend(std::iter::repeat_n("  ", indent).chain(parts.iter().copied()));
    }
}
