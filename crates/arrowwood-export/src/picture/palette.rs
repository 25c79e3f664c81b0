//! Colours that colour-blind readers can tell apart.

use arrowwood_model::{Model, Node, Outcome};

use crate::sample::Sample;
use crate::words::{count, label, rounded};

/// Okabe and Ito's colours, and a grey for all the classes that are too small to get one.
const CLASS_COLOURS: [&str; 8] =
    ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#999999"];
/// Stops along viridis, reversed so that more is darker, and without the yellow that is lost on white.
const RAMP: [[u8; 3]; 5] = [[122, 209, 81], [34, 168, 132], [42, 120, 142], [65, 68, 135], [68, 1, 84]];
/// The colour of the part of a bar that is not filled.
pub(super) const TRACK: &str = "#e3e7ec";

/// The colours of one model's nodes.
pub(super) enum Palette {
    /// Each class's position in [`CLASS_COLOURS`].
    Classes(Vec<usize>),
    /// The least and the greatest prediction.
    Numbers(f64, f64),
}

impl Palette {
    /// A palette that spans the first `count` nodes.
    pub(super) fn new(model: &Model, count: usize) -> Self {
        let nodes = model.tree().nodes();
        let Outcome::Classes(weights) = &nodes[0].outcome else {
            let values = nodes[..count].iter().filter_map(Node::value);
            return Self::Numbers(values.clone().fold(f64::MAX, f64::min), values.fold(f64::MIN, f64::max));
        };
        let grey = CLASS_COLOURS.len() - 1;
        let mut largest = weights.clone();
        largest.sort_by(|a, b| b.1.total_cmp(&a.1));
        largest.truncate(grey);
        largest.sort_by_key(|&(class, _)| class);
        let mut slots = vec![grey; model.target().classes.len()];
        largest.iter().enumerate().for_each(|(slot, &(class, _))| slots[class as usize] = slot);
        Self::Classes(slots)
    }

    /// The colour of each class.
    pub(super) fn class_colours(&self) -> Vec<&'static str> {
        match self {
            Self::Classes(slots) => slots.iter().map(|&slot| CLASS_COLOURS[slot]).collect(),
            Self::Numbers(..) => Vec::new(),
        }
    }

    /// The colour of a node's prediction.
    pub(super) fn colour(&self, node: &Node) -> String {
        match self {
            Self::Classes(slots) => CLASS_COLOURS[slots[node.class().unwrap_or(0) as usize]].to_owned(),
            Self::Numbers(..) => ramp(self.position(node)),
        }
    }

    /// A node's bar, as colours and their shares of its length: the classes' shares of its training rows, or
    /// how far the prediction is from the least towards the greatest.
    pub(super) fn bar(&self, model: &Model, node: &Node) -> Vec<(String, f64)> {
        let Self::Classes(slots) = self else {
            return vec![(self.colour(node), self.position(node).max(0.02))];
        };
        let mut shares = [0.0; CLASS_COLOURS.len()];
        let rows = Sample::trained(model, node);
        rows.classes
            .iter()
            .for_each(|&(class, weight)| shares[slots[class as usize]] += weight / rows.weight);
        let parts = CLASS_COLOURS.iter().zip(shares).filter(|&(_, share)| share > 0.0);
        parts.map(|(&colour, share)| (colour.to_owned(), share)).collect()
    }

    /// Each colour, and what it stands for.
    pub(super) fn key(&self, model: &Model) -> Vec<(String, String)> {
        let target = model.target();
        match *self {
            Self::Classes(ref slots) => {
                let entry = |(slot, &colour): (usize, &&str)| {
                    let mut classes = target.classes.iter().zip(slots).filter(|entry| *entry.1 == slot);
                    let words = match (classes.next()?.0, classes.count()) {
                        (class, 0) => label(class, &target.data_type),
                        (_, others) => count((others + 1) as f64, "other class", "other classes"),
                    };
                    Some((colour.to_owned(), words))
                };
                CLASS_COLOURS.iter().enumerate().filter_map(entry).collect()
            }
            Self::Numbers(least, greatest) if least == greatest => vec![(ramp(0.5), rounded(least))],
            Self::Numbers(least, greatest) => [0.0, 0.25, 0.5, 0.75, 1.0]
                .map(|at| (ramp(at), rounded(least * (1.0 - at) + greatest * at)))
                .to_vec(),
        }
    }

    fn position(&self, node: &Node) -> f64 {
        match (self, node.value()) {
            // Halving first keeps the differences finite.
            (&Self::Numbers(least, greatest), Some(value)) if least / 2.0 < greatest / 2.0 => {
                (value / 2.0 - least / 2.0) / (greatest / 2.0 - least / 2.0)
            }
            _ => 0.5,
        }
    }
}

/// The colour at a position from 0 to 1.
fn ramp(position: f64) -> String {
    let scaled = position * (RAMP.len() - 1) as f64;
    let stop = (scaled as usize).min(RAMP.len() - 2);
    let [red, green, blue] = [0, 1, 2].map(|channel| {
        let (from, to) = (f64::from(RAMP[stop][channel]), f64::from(RAMP[stop + 1][channel]));
        (from + (to - from) * (scaled - stop as f64)).round() as u8
    });
    format!("#{red:02x}{green:02x}{blue:02x}")
}
