//! Cutting ordered values into intervals by their classes.
//!
//! The input is `(value, class, weight)` cells in order of value, with positive weights. A cut is given as
//! the first value above it.

use std::f64::consts::LOG2_E;

use crate::impurity::entropy;

/// Cuts within this share of the uncut cost are tied, and the lowest wins.
const TIE: f64 = 1e-12;

type Cell = (u32, u32, f64);

/// The cut of greatest information gain, unless there are fewer than two values.
pub fn best_cut(cells: &[Cell]) -> Option<u32> {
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
pub fn mdl_cuts(cells: &[Cell]) -> Vec<u32> {
    let (mut cuts, mut open) = (Vec::new(), vec![cells]);
    while let Some(cells) = open.pop() {
        let totals = class_totals(cells);
        if let Some((below, above)) = search(cells, &totals).map(|at| cells.split_at(at))
            && pays(&totals, [below, above], cells.chunk_by(|a, b| a.0 == b.0).count() - 1)
        {
            cuts.push(above[0].0);
            open.extend([below, above]);
        }
    }
    cuts.sort_unstable();
    cuts
}

/// The number of cells below the best cut.
fn search(cells: &[Cell], totals: &[f64]) -> Option<usize> {
    let x_log_x = |x: f64| if x > 0.0 { x * libm::log(x) } else { 0.0 };
    let total: f64 = totals.iter().sum();
    // Costs are in shares of the whole, so that no weight is too large for them.
    let both_sides = |below: f64, all: f64| x_log_x(below / total) + x_log_x((all - below) / total);
    let mut terms: Vec<_> = totals.iter().map(|&all| both_sides(0.0, all)).collect();
    let tolerance = TIE * entropy(totals) / LOG2_E;

    let (mut below, mut weight_below) = (vec![0.0; totals.len()], 0.0);
    let mut values = cells.chunk_by(|a, b| a.0 == b.0).peekable();
    let (mut at, mut best) = (0, None);
    while let (Some(value), Some(next)) = (values.next(), values.peek()) {
        for &(_, class, weight) in value {
            below[class as usize] += weight;
            weight_below += weight;
        }
        at += value.len();
        // The cost is concave along a run of one class, so no cut inside one beats both of its ends.
        if best.is_some() && matches!((value, next), ([a], [b]) if a.1 == b.1) {
            continue;
        }
        for &(_, class, _) in value {
            terms[class as usize] = both_sides(below[class as usize], totals[class as usize]);
        }
        let cost = both_sides(weight_below, total) - terms.iter().sum::<f64>();
        if best.is_none_or(|(least, _)| cost < least - tolerance) {
            best = Some((cost, at));
        }
    }
    best.map(|(_, at)| at)
}

/// Whether a cut, which is one of `gaps`, shortens the description of the classes.
fn pays(totals: &[f64], sides: [&[Cell]; 2], gaps: usize) -> bool {
    let describe = |totals: &[f64]| {
        let classes = totals.iter().filter(|&&weight| weight > 0.0).count() as f64;
        (totals.iter().sum::<f64>(), classes, entropy(totals))
    };
    let (weight, classes, before) = describe(totals);
    let sides = sides.map(|side| describe(&class_totals(side)));
    let saved = weight * before - sides.iter().map(|(weight, _, after)| weight * after).sum::<f64>();
    // log₂(3ᵏ − 2), in a form that can't overflow.
    let subsets = classes * libm::log2(3.0) + libm::log2(1.0 - 2.0 * libm::pow(3.0, -classes));
    let code_books = sides.iter().map(|(_, classes, after)| classes * after).sum::<f64>() - classes * before;
    classes > 1.0 && saved > (libm::log2(gaps as f64) + subsets + code_books).max(0.0)
}

fn class_totals(cells: &[Cell]) -> Vec<f64> {
    let mut totals = vec![0.0; cells.iter().map(|cell| cell.1 as usize + 1).max().unwrap_or(0)];
    cells.iter().for_each(|&(_, class, weight)| totals[class as usize] += weight);
    totals
}
