//! The tree as an indented outline.

use std::collections::VecDeque;
use std::io::{self, Write};

use arrowwood_model::{Model, Split};

use crate::caption::{self, ABRIDGED_ITEMS, Detail, Sizes};
use crate::words::{amount, name};

/// Deeper subtrees start a section of their own, or indentation would grow as the square of the depth.
const SECTION_DEPTH: usize = 32;

/// Writes the tree down to `max_depth`, with every level and exact thresholds.
pub(crate) fn write(model: &Model, max_depth: usize, out: &mut dyn Write) -> io::Result<()> {
    let printer = Printer { model, max_depth, detail: Detail::Full, sizes: Sizes::new(model.tree()) };
    let mut sections = VecDeque::from([(0, 0)]);
    while let Some((top, depth)) = sections.pop_front() {
        if top > 0 {
            writeln!(out)?;
        }
        sections.extend(printer.section(top, depth, out)?.into_iter().map(|id| (id, depth + SECTION_DEPTH)));
    }
    let lines: Vec<_> =
        caption::left_out(model.tree(), max_depth).into_iter().chain(caption::legend(model)).collect();
    writeln!(out, "\n{}", lines.join("\n"))
}

/// Writes the top of a tree, down to `depth`, with long lists cut short.
pub fn outline(model: &Model, depth: usize, out: &mut dyn Write) -> io::Result<()> {
    let sizes = Sizes::new(model.tree());
    Printer { model, max_depth: depth.min(SECTION_DEPTH), detail: Detail::Abridged, sizes }
        .section(0, 0, out)?;
    writeln!(out, "{}", caption::figures_legend(model))
}

struct Printer<'a> {
    model: &'a Model,
    max_depth: usize,
    detail: Detail,
    sizes: Sizes,
}

impl Printer<'_> {
    /// Writes the subtree under `top`, which is at `depth`, and returns the nodes that need sections of their own.
    fn section(&self, top: usize, depth: usize, out: &mut dyn Write) -> io::Result<Vec<usize>> {
        let nodes = self.model.tree().nodes();
        let title = if top == 0 { name(&self.model.target().name) } else { format!("node {top}") };
        writeln!(out, "{title}: {}", caption::outcome(self.model, &nodes[top]))?;

        let is_abridged = self.detail == Detail::Abridged;
        let mut deferred = Vec::new();
        // The splits from the top down to the current line, each with the position of its next branch.
        let mut path: Vec<(&Split, usize)> = nodes[top]
            .split
            .as_deref()
            .filter(|_| depth < self.max_depth)
            .into_iter()
            .map(|split| (split, 0))
            .collect();
        while let Some((split, position)) = path.pop() {
            let branches_left = split.children.len() - position;
            if branches_left == 0 {
                continue;
            }
            for (above, next) in &path {
                out.write_all(if *next < above.children.len() { "│  " } else { "   " }.as_bytes())?;
            }
            if is_abridged && position >= ABRIDGED_ITEMS && branches_left > 1 {
                writeln!(out, "└─ … {} more branches", amount(branches_left as f64))?;
                continue;
            }
            let id = split.children.start + position;
            let fork = if branches_left > 1 { "├─" } else { "└─" };
            write!(
                out,
                "{fork} {}: {}",
                caption::branch(self.model, split, position, self.detail),
                caption::outcome(self.model, &nodes[id])
            )?;
            path.push((split, position + 1));
            match &nodes[id].split {
                Some(_) if depth + path.len() >= self.max_depth && is_abridged => write!(out, " …")?,
                Some(_) if depth + path.len() >= self.max_depth => {
                    write!(out, " … {}", self.sizes.below(id))?
                }
                Some(below) if path.len() < SECTION_DEPTH => path.push((below, 0)),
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
}
