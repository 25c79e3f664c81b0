//! Cutting ordered values into intervals by their classes.
//!
//! The best cut is found by branch and bound: the cells are taken in runs, and a run is searched only if a lower
//! bound on its cuts' cost could beat the best so far. MDL intervals repeat that on each side of a cut.
//!
//! The input is `(value, class, weight)` cells in order of value, with positive weights. A cut is given as
//! the first value above it.

use std::f64::consts::LOG2_E;

use crate::impurity::entropy;

/// Cuts within this share of the uncut cost are tied, and the lowest wins.
const TIE: f64 = 1e-12;

/// The cells of a run, which is searched whole or not at all.
const RUN_CELLS: usize = 256;
/// A run is searched if its floor is this near the best cost known, which is far more than any rounding or tie.
const MARGIN: f64 = 1e-9;

type OrderedCell = (u32, u32, f64);

/// The cut of greatest information gain, unless there are fewer than two values.
pub fn best_cut(cells: &[OrderedCell]) -> Option<u32> {
    Some(cells[search(cells, &class_totals(cells))?].0)
}

/// Fayyad and Irani's cuts, ascending: the best cut, and so on within each side, for as long as a cut saves
/// more bits than it takes to describe.
///
/// A cut is described as one of the gaps between distinct values, as in Weka's `InfoGainAttributeEval`.
///
/// ```
/// let cells = [(0, 0, 20.0), (1, 0, 20.0), (2, 1, 20.0), (3, 0, 20.0)];
/// assert_eq!(arrowwood_measure::mdl_cuts(&cells), [2, 3]);
/// ```
pub fn mdl_cuts(cells: &[OrderedCell]) -> Vec<u32> {
    let (mut cuts, mut open) = (Vec::new(), vec![(cells, class_totals(cells))]);
    while let Some((cells, totals)) = open.pop() {
        let Some((below, above)) = search(cells, &totals).map(|at| cells.split_at(at)) else { continue };
        let sides = [below, above].map(|side| (side, class_totals(side)));
        let gaps = cells.array_windows().filter(|[a, b]| a.0 != b.0).count();
        if pays(&totals, [&sides[0].1, &sides[1].1], gaps) {
            cuts.push(above[0].0);
            open.extend(sides);
        }
    }
    cuts.sort_unstable();
    cuts
}

/// The cells below some cut.
#[derive(Clone)]
struct Below {
    cells: usize,
    weight: f64,
    classes: Vec<f64>,
}

impl Below {
    fn extend(&mut self, cells: &[OrderedCell]) {
        for &(_, class, weight) in cells {
            self.classes[class as usize] += weight;
            self.weight += weight;
        }
        self.cells += cells.len();
    }
}

/// The entropy that cuts leave, in nats. It is in shares of the whole, so that no weight is too large for it.
struct Costs<'a> {
    totals: &'a [f64],
    total: f64,
}

impl Costs<'_> {
    fn x_log_x(&self, weight: f64) -> f64 {
        let share = weight / self.total;
        if share > 0.0 { share * libm::log(share) } else { 0.0 }
    }

    fn both_sides(&self, below: f64, all: f64) -> f64 {
        self.x_log_x(below) + self.x_log_x(all - below)
    }

    /// What each class takes off the cost of a cut.
    fn terms(&self, below: &Below) -> impl Iterator<Item = f64> {
        below.classes.iter().zip(self.totals).map(|(&below, &all)| self.both_sides(below, all))
    }

    fn of(&self, below: &Below) -> f64 {
        self.both_sides(below.weight, self.total) - self.terms(below).sum::<f64>()
    }

    /// No cut between two others costs less than this. Each side's cost is concave, so it rises at least as
    /// fast as the chord to where all the weight between the two is of one class.
    fn floor(&self, start: &Below, end: &Below) -> f64 {
        let between = end.weight - start.weight;
        let rise = |weight: f64| self.x_log_x(weight + between) - self.x_log_x(weight);
        let sides = [start.weight, self.total - end.weight];
        let rises = sides.map(rise);
        let class = |((&before, &through), &all): ((&f64, &f64), &f64)| {
            let least_rise = (rises[0] - rise(before)).min(rises[1] - rise(all - through));
            (through - before) / between * least_rise - self.x_log_x(before) - self.x_log_x(all - through)
        };
        let classes = start.classes.iter().zip(&end.classes).zip(self.totals).map(class);
        sides.map(|weight| self.x_log_x(weight)).iter().sum::<f64>() + classes.sum::<f64>()
    }
}

/// The number of cells below the best cut. Runs of cells in which no cut could compete are passed over.
fn search(cells: &[OrderedCell], totals: &[f64]) -> Option<usize> {
    let costs = Costs { totals, total: totals.iter().sum() };
    let tolerance = TIE * entropy(totals) / LOG2_E;
    let mut ends = vec![Below { cells: 0, weight: 0.0, classes: vec![0.0; totals.len()] }];
    while let Some(mut below) = ends.last().filter(|below| below.cells < cells.len()).cloned() {
        let end = cells.len().min(below.cells + RUN_CELLS.max(4 * totals.len()));
        let same = cells[end..].iter().take_while(|cell| cell.0 == cells[end - 1].0).count();
        below.extend(&cells[below.cells..end + same]);
        ends.push(below);
    }
    let to_beat = ends.iter().map(|below| costs.of(below)).fold(f64::INFINITY, f64::min) + MARGIN;

    let mut best = None;
    for [start, end] in ends.array_windows() {
        if costs.floor(start, end) > to_beat {
            continue;
        }
        let (mut below, mut terms) = (start.clone(), costs.terms(start).collect::<Vec<_>>());
        let mut values = cells[start.cells..].chunk_by(|a, b| a.0 == b.0).peekable();
        while below.cells < end.cells
            && let (Some(value), Some(next)) = (values.next(), values.peek())
        {
            below.extend(value);
            // The cost is concave along a run of one class, so no cut inside one beats both of its ends.
            if best.is_some() && matches!((value, next), ([a], [b]) if a.1 == b.1) {
                continue;
            }
            for class in value.iter().map(|cell| cell.1 as usize) {
                terms[class] = costs.both_sides(below.classes[class], totals[class]);
            }
            let cost = costs.both_sides(below.weight, costs.total) - terms.iter().sum::<f64>();
            if best.is_none_or(|(least, _)| cost < least - tolerance) {
                best = Some((cost, below.cells));
            }
        }
    }
    best.map(|(_, at)| at)
}

/// Whether a cut, which is one of `gaps`, shortens the description of the classes.
fn pays(totals: &[f64], sides: [&[f64]; 2], gaps: usize) -> bool {
    let describe = |totals: &[f64]| {
        let classes = totals.iter().filter(|&&weight| weight > 0.0).count() as f64;
        (totals.iter().sum::<f64>(), classes, entropy(totals))
    };
    let (weight, classes, before) = describe(totals);
    let sides = sides.map(describe);
    let saved = weight * before - sides.iter().map(|(weight, _, after)| weight * after).sum::<f64>();
    // log₂(3ᵏ − 2), in a form that can't overflow.
    let subsets = classes * libm::log2(3.0) + libm::log2(1.0 - 2.0 * libm::pow(3.0, -classes));
    let code_books = sides.iter().map(|(_, classes, after)| classes * after).sum::<f64>() - classes * before;
    classes > 1.0 && saved > (libm::log2(gaps as f64) + subsets + code_books).max(0.0)
}

fn class_totals(cells: &[OrderedCell]) -> Vec<f64> {
    let mut totals = Vec::new();
    for &(_, class, weight) in cells {
        if class as usize >= totals.len() {
            totals.resize(class as usize + 1, 0.0);
        }
        totals[class as usize] += weight;
    }
    totals
}
