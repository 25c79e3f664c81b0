//! The tree as an indented outline.

use std::collections::VecDeque;
use std::io::{self, Write};

use arrow::datatypes::DataType;
use arrowwood_table::Value;
use arrowwood_tree::{Feature, Missing, Model, Node, Split, Test};

use crate::words::{amount, count, label, name, rounded};
use crate::{cut, level};

/// Deeper subtrees start a section of their own, or indentation would grow as the square of the depth.
const SECTION_DEPTH: usize = 32;
/// The most branches of one split, and levels of one branch, in an abridged outline.
const ABRIDGED_ITEMS: usize = 5;

/// Writes the whole tree, with every level and exact thresholds.
pub(crate) fn write(model: &Model, out: &mut dyn Write) -> io::Result<()> {
    let printer = Printer { model, depth: SECTION_DEPTH, is_abridged: false };
    let mut sections = VecDeque::from(printer.section(0, out)?);
    while let Some(top) = sections.pop_front() {
        writeln!(out)?;
        sections.extend(printer.section(top, out)?);
    }
    write_legend(model, out)
}

/// Says where rows go when the branches themselves don't.
fn write_legend(model: &Model, out: &mut dyn Write) -> io::Result<()> {
    let any =
        |is: fn(&Split) -> bool| model.tree().nodes().iter().filter_map(|node| node.split.as_deref()).any(is);
    let lines = [
        (
            any(|split| matches!(split.missing, Missing::Heavier(_))),
            "* Missing values take this branch, though no training row here had one.",
        ),
        (
            any(|split| split.missing == Missing::Shared),
            "A row with a missing value takes every branch, each in proportion to its rows.",
        ),
        (
            any(|split| matches!(split.test, Test::Subset(_))),
            "At a split into two sets of levels, any other level goes where a missing value does.",
        ),
        (
            any(|split| matches!(split.test, Test::Multiway(_))),
            "At a split with a branch for each level, a row that fits none stops above them.",
        ),
    ];
    let lines: Vec<_> = lines.into_iter().filter_map(|(applies, line)| applies.then_some(line)).collect();
    if lines.is_empty() { Ok(()) } else { writeln!(out, "\n{}", lines.join("\n")) }
}

/// Writes the top of a tree, down to `depth`, with long lists cut short.
pub fn outline(model: &Model, depth: usize, out: &mut dyn Write) -> io::Result<()> {
    Printer { model, depth, is_abridged: true }.section(0, out).map(drop)
}

struct Printer<'a> {
    model: &'a Model,
    depth: usize,
    is_abridged: bool,
}

impl Printer<'_> {
    /// Writes the subtree under `top`, and returns the nodes whose own subtrees were too deep for it.
    fn section(&self, top: usize, out: &mut dyn Write) -> io::Result<Vec<usize>> {
        let nodes = self.model.tree().nodes();
        let title = if top == 0 { name(&self.model.target().name) } else { format!("node {top}") };
        writeln!(out, "{title}: {}", self.outcome(&nodes[top]))?;

        let mut deferred = Vec::new();
        // The splits from the top down to the current line, each with the position of its next branch.
        let mut path: Vec<(&Split, usize)> =
            nodes[top].split.as_deref().into_iter().map(|split| (split, 0)).collect();
        while let Some((split, position)) = path.pop() {
            let branches_left = split.children.len() - position;
            if branches_left == 0 {
                continue;
            }
            for (above, next) in &path {
                out.write_all(if *next < above.children.len() { "│  " } else { "   " }.as_bytes())?;
            }
            if self.is_abridged && position >= ABRIDGED_ITEMS && branches_left > 1 {
                writeln!(out, "└─ … {} more branches", amount(branches_left as f64))?;
                continue;
            }
            let id = split.children.start + position;
            let fork = if branches_left > 1 { "├─" } else { "└─" };
            write!(out, "{fork} {}: {}", self.condition(split, position), self.outcome(&nodes[id]))?;
            path.push((split, position + 1));
            match &nodes[id].split {
                Some(below) if path.len() < self.depth => path.push((below, 0)),
                Some(_) if self.is_abridged => write!(out, " …")?,
                Some(_) => {
                    write!(out, ", continued at node {id}")?;
                    deferred.push(id);
                }
                None => {}
            }
            writeln!(out)?;
        }
        Ok(deferred)
    }

    /// What a row must satisfy to take the branch at `position`.
    fn condition(&self, split: &Split, position: usize) -> String {
        let feature = &self.model.features()[split.feature];
        let column = name(&feature.name);
        let test = match &split.test {
            Test::Threshold(threshold) => {
                Some(format!("{} {}", ["<=", ">"][position], self.threshold(feature, threshold)))
            }
            Test::IsKnown => (position == 0).then(|| "is not missing".to_owned()),
            Test::Subset(sides) => self.membership(feature, &sides[position]),
            Test::Multiway(levels) => {
                self.membership(feature, levels.get(position..=position).unwrap_or(&[]))
            }
        };
        match (test, split.missing) {
            (None, _) => format!("{column} is missing"),
            (Some(test), Missing::Learned(child)) if child == position => {
                format!("{column} {test} or missing")
            }
            (Some(test), Missing::Heavier(child)) if child == position && !self.is_abridged => {
                format!("{column} {test} *")
            }
            (Some(test), _) => format!("{column} {test}"),
        }
    }

    fn threshold(&self, feature: &Feature, threshold: &Value) -> String {
        // A narrow float's shortest digits, read as a double, can fall on the wrong side of it.
        let in_full = feature.data_type.is_floating() && !self.is_abridged;
        label(&cut(feature, threshold), if in_full { &DataType::Float64 } else { &feature.data_type })
    }

    fn membership(&self, feature: &Feature, levels: &[u32]) -> Option<String> {
        let shown =
            if self.is_abridged && levels.len() > ABRIDGED_ITEMS { ABRIDGED_ITEMS - 1 } else { levels.len() };
        let values = levels[..shown].iter().filter_map(|&position| level(feature, position as usize));
        let list = values.map(|value| label(&value, &feature.data_type)).collect::<Vec<_>>().join(", ");
        match levels.len() {
            0 => None,
            1 => Some(format!("= {list}")),
            all if all > shown => Some(format!("in {{{list}, … {} more}}", amount((all - shown) as f64))),
            _ => Some(format!("in {{{list}}}")),
        }
    }

    /// A node's prediction and the rows behind it.
    fn outcome(&self, node: &Node) -> String {
        let target = self.model.target();
        let rows = count(node.weight, "row", "rows");
        let Some(class) = node.class() else {
            return format!("{} ({rows})", rounded(node.value().unwrap_or(f64::NAN)));
        };
        let share = node.probabilities().find(|&(other, _)| other == class).map_or(0.0, |(_, share)| share);
        format!(
            "{} ({:.1}% of {rows})",
            label(&target.classes[class as usize], &target.data_type),
            100.0 * share
        )
    }
}
