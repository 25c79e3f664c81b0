//! The tree as a picture: a column for each depth, a line for each end, and each parent midway between its
//! first and last children.

use std::io::{self, Write};

use arrowwood_model::Model;
use unicode_width::UnicodeWidthChar;

use super::palette::{Palette, TRACK};
use super::{Card, branch_captions, coverages, depth_within, heading, markup, nodes_within, thickness};
use crate::caption::{self, Detail, Sizes};

/// With no depth limit, the picture stops short of more lines of nodes than this.
const DEFAULT_LINES: usize = 32;

// All lengths are in pixels.
const MARGIN: f64 = 20.0;
const FONT: f64 = 13.0;
const NOTE_LINE: f64 = 20.0;
const PADDING: f64 = 10.0;
const CARD_HEIGHT: f64 = 56.0;
const LINE: f64 = 66.0;
const COLUMN_GAP: f64 = 48.0;
const GREATEST_THICKNESS: f64 = 36.0;
const MAX_TITLE: f64 = 340.0;
const MAX_CLASS: f64 = 200.0;
/// The key wraps at the tree's width, or at this one if it is greater.
const MIN_WIDTH: f64 = 480.0;

pub(crate) fn write(model: &Model, max_depth: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
    let max_depth = max_depth.unwrap_or_else(|| depth_within(model.tree(), DEFAULT_LINES));
    Picture::new(model, max_depth).write(out)
}

struct Picture<'m> {
    model: &'m Model,
    palette: Palette,
    sizes: Sizes,
    notes: Vec<String>,
    /// One for each node that is shown.
    cards: Vec<Card>,
    frames: Vec<Frame>,
}

/// Where a card is: its left edge, its middle and its width.
#[derive(Clone, Copy)]
struct Frame {
    x: f64,
    y: f64,
    width: f64,
}

impl<'m> Picture<'m> {
    fn new(model: &'m Model, max_depth: usize) -> Self {
        let shown = nodes_within(model.tree(), max_depth);
        let fit = |card: Card| Card {
            title: clipped(card.title, MAX_TITLE),
            prediction: clipped(card.prediction, MAX_CLASS),
            ..card
        };
        let cards: Vec<_> = Card::all(model, shown).map(fit).collect();
        Self {
            model,
            palette: Palette::new(model, shown),
            sizes: Sizes::new(model.tree()),
            notes: caption::left_out(model.tree(), max_depth)
                .into_iter()
                .chain([caption::figures_legend(model)])
                .collect(),
            frames: layout(model, &cards),
            cards,
        }
    }

    /// What a node has under it that is not shown.
    fn hidden(&self, id: usize) -> Option<String> {
        let is_cut = self.model.tree().nodes()[id].children().end > self.cards.len();
        is_cut.then(|| format!("… {}", self.sizes.below(id)))
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let heading = clipped(heading(self.model), MIN_WIDTH * 0.75);
        let right = |(id, frame): (usize, &Frame)| {
            frame.x + frame.width + self.hidden(id).map_or(0.0, |words| PADDING + width(&words))
        };
        let least = self.notes.iter().map(|note| width(note)).fold(MIN_WIDTH, f64::max);
        let inner_width = self.frames.iter().enumerate().map(right).fold(least, f64::max).ceil();
        let (key, key_bottom) = self.key(inner_width);
        let top = key_bottom + NOTE_LINE + CARD_HEIGHT / 2.0;
        let bottom = top + self.frames.iter().map(|frame| frame.y).fold(0.0, f64::max) + CARD_HEIGHT / 2.0;
        let baseline = |line: usize| bottom + (line as f64 + 1.5) * NOTE_LINE;
        let (full_width, height) = (inner_width + 2.0 * MARGIN, baseline(self.notes.len() - 1) + MARGIN);

        writeln!(
            out,
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{full_width}" height="{height}" viewBox="0 0 {full_width} {height}" font-family="Helvetica, Arial, sans-serif" font-size="{FONT}" fill="#1c2430">"##
        )?;
        let heading = markup(&heading);
        writeln!(out, r##"<title>{heading}</title><rect width="100%" height="100%" fill="#fff"/>"##)?;
        writeln!(
            out,
            r#"<text x="{MARGIN}" y="32" font-size="16" font-weight="bold">{heading}</text>{key}"#
        )?;
        writeln!(out, r#"<g transform="translate({MARGIN} {top})">"#)?;
        self.write_edges(out)?;
        for (id, branch) in branch_captions(self.model, Detail::Full).take(self.cards.len()).enumerate() {
            self.write_card(id, &branch, out)?;
        }
        writeln!(out, "</g>")?;
        for (line, note) in self.notes.iter().enumerate() {
            writeln!(out, r##"<text x="{MARGIN}" y="{}" fill="#566070">{note}</text>"##, baseline(line))?;
        }
        writeln!(out, "</svg>")
    }

    /// The key to the colours, and the baseline of its last line.
    fn key(&self, line_width: f64) -> (String, f64) {
        let (mut key, mut x, mut y) = (String::new(), 0.0, 56.0);
        for (colour, words) in self.palette.key(self.model) {
            let words = clipped(words, MAX_CLASS);
            let length = (34.0 + width(&words)).ceil();
            if x + length > line_width {
                (x, y) = (0.0, y + NOTE_LINE);
            }
            key += &format!(
                r#"<g transform="translate({} {y})"><rect y="-11" width="12" height="12" rx="2" fill="{colour}"/><text x="18">{}</text></g>"#,
                MARGIN + x,
                markup(&words)
            );
            x += length;
        }
        (key, y)
    }

    /// A node's edges leave it side by side, like a river that divides.
    fn write_edges(&self, out: &mut dyn Write) -> io::Result<()> {
        let (nodes, coverages) = (self.model.tree().nodes(), coverages(self.model, self.frames.len()));
        let share = |id: usize| GREATEST_THICKNESS * coverages[id];
        writeln!(out, r#"<g fill="none" stroke-opacity=".45">"#)?;
        for (id, from) in self.frames.iter().enumerate() {
            let (x, mut edge) = (from.x + from.width, from.y - share(id) / 2.0);
            for child in nodes[id].children().take_while(|&child| child < self.frames.len()) {
                let (to, y) = (self.frames[child], edge + share(child) / 2.0);
                let (bend, colour) = (x.midpoint(to.x), self.palette.colour(&nodes[child]));
                let thickness = thickness(coverages[child], GREATEST_THICKNESS);
                writeln!(
                    out,
                    r#"<path d="M{x} {y:.1}C{bend} {y:.1} {bend} {to_y} {} {to_y}" stroke="{colour}" stroke-width="{thickness:.1}"/>"#,
                    to.x,
                    to_y = to.y
                )?;
                edge += share(child);
            }
        }
        writeln!(out, "</g>")
    }

    fn write_card(&self, id: usize, branch: &str, out: &mut dyn Write) -> io::Result<()> {
        let (node, card, Frame { x, y, width }) =
            (&self.model.tree().nodes()[id], &self.cards[id], self.frames[id]);
        let top = y - CARD_HEIGHT / 2.0;
        write!(
            out,
            r#"<g class="node" transform="translate({x} {top})"><title>node {id}: {}</title>"#,
            markup(branch)
        )?;
        let fill = if node.split.is_none() { "#f4f6f9" } else { "#fff" };
        write!(
            out,
            r##"<rect width="{width}" height="{CARD_HEIGHT}" rx="6" fill="{fill}" stroke="#b8c0cc"/>"##
        )?;
        write!(out, r#"<text x="{PADDING}" y="18">{}</text>"#, markup(&card.title))?;
        write!(
            out,
            r##"<text x="{PADDING}" y="36"><tspan font-weight="bold">{}</tspan> <tspan fill="#566070">{}</tspan></text>"##,
            markup(&card.prediction),
            markup(&card.figures)
        )?;
        let (mut left, length) = (PADDING, width - 2.0 * PADDING);
        write!(out, r#"<rect x="{left}" y="43" width="{length}" height="6" fill="{TRACK}"/>"#)?;
        for (colour, share) in self.palette.bar(self.model, node) {
            write!(
                out,
                r#"<rect x="{left:.1}" y="43" width="{:.1}" height="6" fill="{colour}"/>"#,
                share * length
            )?;
            left += share * length;
        }
        if let Some(words) = self.hidden(id) {
            write!(
                out,
                r##"<text class="more" x="{}" y="32" fill="#566070">{words}</text>"##,
                width + PADDING
            )?;
        }
        writeln!(out, "</g>")
    }
}

/// Places the first nodes, which have these cards.
fn layout(model: &Model, cards: &[Card]) -> Vec<Frame> {
    let (nodes, depths) = (&model.tree().nodes()[..cards.len()], model.tree().depths());
    let children =
        |id: usize| Some(nodes[id].children()).filter(|below| below.end <= nodes.len()).unwrap_or(0..0);
    let mut lines = vec![0.0; nodes.len()];
    let (mut open, mut next_line) = (vec![0], 0.0);
    while let Some(id) = open.pop() {
        lines[id] = next_line;
        next_line += if children(id).is_empty() { LINE } else { 0.0 };
        open.extend(children(id).rev());
    }
    for id in (0..nodes.len()).rev().filter(|&id| !children(id).is_empty()) {
        lines[id] = lines[children(id).start].midpoint(lines[children(id).end - 1]).round();
    }

    let mut columns = vec![0.0; depths[nodes.len() - 1] + 1];
    for (card, &depth) in cards.iter().zip(&depths) {
        // Bold text is about a tenth wider.
        let words = width(&card.title).max(1.1 * width(&card.prediction) + width(" ") + width(&card.figures));
        columns[depth] = (words + 2.0 * PADDING).ceil().max(columns[depth]);
    }
    let lefts = columns.iter().scan(0.0, |x, width| Some(std::mem::replace(x, *x + width + COLUMN_GAP)));
    let lefts: Vec<f64> = lefts.collect();
    lines
        .iter()
        .zip(&depths)
        .map(|(&y, &depth)| Frame { x: lefts[depth], y, width: columns[depth] })
        .collect()
}

/// About how wide text is in Helvetica, or in a font that stands in for it, erring on the wide side.
fn width(text: &str) -> f64 {
    text.chars().map(advance).sum()
}

fn advance(c: char) -> f64 {
    let ems = match c {
        ' ' | '.' | ',' | ':' | ';' | '!' | '\'' | '·' | 'i' | 'j' | 'l' | 'f' | 't' | 'I' => 0.3,
        'r' | '-' | '(' | ')' | '{' | '}' | '"' => 0.37,
        'm' | 'w' | 'M' | 'W' | '%' | '@' | '…' => 1.0,
        'A'..='Z' | '&' => 0.76,
        _ if c.is_ascii() => 0.58,
        // Emoji are wider than the two cells that they count as.
        '\u{1f000}'..='\u{1faff}' => 1.3,
        _ => [0.0, 0.78, 1.02][c.width().unwrap_or(0).min(2)],
    };
    ems * FONT
}

/// Text cut short, if need be, to fit a width.
fn clipped(mut text: String, most: f64) -> String {
    if width(&text) > most {
        let mut room = most - advance('…');
        text.retain(|c| {
            room -= advance(c);
            room >= 0.0
        });
        text.push('…');
    }
    text
}
