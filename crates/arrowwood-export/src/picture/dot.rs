//! The tree as a graph for Graphviz.

use std::io::{self, Write};

use arrowwood_model::Model;

use super::palette::Palette;
use super::{branch_captions, coverages, heading, nodes_within, thickness};
use crate::caption::{self, Detail, Sizes};

const GREATEST_THICKNESS: f64 = 12.0;
/// A label goes on to a new line at the first space after this many bytes.
const LINE_BYTES: usize = 48;
/// Graphviz reads no quoted string of 16 KiB, so a label is joined from pieces about this long.
const PIECE_BYTES: usize = 4096;

pub(crate) fn write(model: &Model, max_depth: usize, out: &mut dyn Write) -> io::Result<()> {
    let (tree, nodes) = (model.tree(), model.tree().nodes());
    let shown = nodes_within(tree, max_depth);
    let (palette, sizes) = (Palette::new(model, shown), Sizes::new(tree));
    let notes = [heading(model)].into_iter().chain(caption::left_out(tree, max_depth));
    let notes: Vec<_> = notes.chain(caption::legend(model)).map(|note| quoted(&note, usize::MAX)).collect();

    writeln!(out, "digraph tree {{")?;
    writeln!(out, "  graph [rankdir=LR, fontname=Helvetica, label={}];", notes.join(r#" + "\n" + "#))?;
    writeln!(out, r#"  node [shape=box, style="rounded,filled", fontname=Helvetica];"#)?;
    writeln!(out, r##"  edge [arrowhead=none, color="#aab2bd", fontname=Helvetica];"##)?;
    for (id, node) in nodes[..shown].iter().enumerate() {
        let mut label = quoted(&caption::outcome(model, node), LINE_BYTES);
        if node.children().end > shown {
            label += &format!(r#" + "\n… {}""#, sizes.below(id));
        }
        let colour = palette.colour(node);
        writeln!(out, r#"  {id} [label={label}, color="{colour}", fillcolor="{colour}40"];"#)?;
    }
    let coverages = coverages(model, shown);
    let edges = nodes.iter().enumerate().flat_map(|(id, node)| node.children().map(move |child| (id, child)));
    for ((id, child), branch) in edges.zip(branch_captions(model, Detail::Full).skip(1)).take(shown - 1) {
        let (label, width) = (quoted(&branch, LINE_BYTES), thickness(coverages[child], GREATEST_THICKNESS));
        writeln!(out, "  {id} -> {child} [label={label}, penwidth={width:.1}];")?;
    }
    writeln!(out, "}}")
}

/// A label in which neither Graphviz's escapes, such as `\N`, nor its entities mean anything.
fn quoted(text: &str, line_bytes: usize) -> String {
    let mut label = String::from('"');
    let (mut line, mut piece) = (0, 0);
    for c in text.chars() {
        match c {
            ' ' if label.len() - line > line_bytes => {
                label += r"\n";
                line = label.len();
            }
            '"' | '\\' => label.extend(['\\', c]),
            '&' => label += "&amp;",
            _ => label.push(c),
        }
        if label.len() - piece > PIECE_BYTES {
            label += r#"" + ""#;
            piece = label.len();
        }
    }
    label + "\""
}
