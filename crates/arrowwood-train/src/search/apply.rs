//! Makes a chosen split: routes the node's rows, and states the test in the column's own values.

use arrowwood_count::{Code, CodeSet, Mask};
use arrowwood_model::internal::{BinarySplit, MissingRoute, Predicate};
use arrowwood_model::{Missing, Node, Split, Test};
use arrowwood_table::Value;

use super::ordered::CodeCut;
use super::{Buffers, Choice, Neighbours, Rule, Search, Workspace};
use crate::histogram::{NodeColumn, NodeLabels, Rows, with_codes};
use crate::parallel::Parallelism;

/// Adds each branch's rows to `children`. The split names features and levels as the table does.
pub(crate) fn apply<'a>(
    search: &Search,
    rows: Rows<'a>,
    choice: Choice,
    is_open: impl Fn(&NodeLabels) -> bool,
    children: &mut Vec<Rows<'a>>,
    parallelism: &mut Parallelism<Workspace>,
) -> Split {
    let Choice { feature, rule, missing, branch_weights } = choice;
    let column = rows.column(feature);
    let mut mask = parallelism.run(|workspace| std::mem::take(&mut workspace.mask));
    let test = parallelism.run(|workspace| {
        search.test(&rows, column, rule, missing == Some(0), &mut mask, &mut workspace.search)
    });

    if let Test::Multiway(levels) = &test {
        let branches = with_codes!(&column.codes, codes => branches(codes, column.slots, levels));
        children.extend(rows.scatter(search.kernel, &branches, branch_weights.len(), is_open, parallelism));
    } else {
        children.extend(rows.bisect(search.kernel, &mut mask, is_open, parallelism));
    }
    parallelism.run(|workspace| workspace.mask = mask);
    split(feature, test, missing, &branch_weights)
}

/// A split with no children yet, whose node's missing rows, if it has any, take the branch `missing`.
pub(super) fn split(feature: u32, test: Test, missing: Option<usize>, branch_weights: &[f64]) -> Split {
    let missing = match (missing, &test) {
        (Some(branch), _) => Missing::Learned(branch),
        (None, Test::Multiway(_)) => Missing::Stops,
        (None, _) => MissingRoute::new(None, branch_weights).into(),
    };
    Split::new(feature as usize, test, missing)
}

/// Each row's position in `levels`. Missing rows, whose code is above them all, get the next.
pub(crate) fn branches<C: Code>(codes: &[C], slots: u32, levels: &[u32]) -> Vec<u32> {
    let branch = |code: u32| levels.partition_point(|&level| level < code) as u32;
    if codes.len() < slots as usize {
        return codes.iter().map(|&code| branch(code.into())).collect();
    }
    let by_code: Vec<u32> = (0..slots).map(branch).collect();
    codes.iter().map(|&code| by_code[code.into() as usize]).collect()
}

impl Search<'_> {
    /// A cut among a column's known rows: its threshold, and the rows below it, above it and without a value.
    pub fn branches(&self, rows: &Rows, choice: Choice, unit: f64) -> Option<(Value, [Node; 3])> {
        let (column, mut masks) = (rows.column(choice.feature), [(); 3].map(|()| Mask::default()));
        let [below, above, missing] = &mut masks;
        let buffers = &mut Buffers::default();
        let Test::Threshold(threshold) = self.test(rows, column, choice.rule, false, below, buffers) else {
            return None;
        };
        self.test(rows, column, Rule::IsKnown, false, missing, buffers);
        missing.invert();
        above.clone_from(below);
        missing.words().iter().enumerate().filter(|&(_, &word)| word != 0).for_each(|(index, _)| {
            (64 * index..64 * (index + 1)).filter(|&row| missing.get(row)).for_each(|row| above.set(row));
        });
        above.invert();
        Some((threshold, masks.map(|mask| rows.labels.leaf_of(&mask, unit))))
    }

    /// Makes a choice into a binary split with no children yet, and marks the rows of its first child in `mask`.
    pub fn binary_split(
        &self,
        rows: &Rows,
        choice: Choice,
        mask: &mut Mask,
        buffers: &mut Buffers,
    ) -> BinarySplit<Neighbours> {
        let Choice { feature, rule, missing, branch_weights } = choice;
        let column =
            rows.columns.iter().find(|column| column.feature == feature).expect("the column was searched");
        let predicate = match (self.mark(rows, column, &rule, missing == Some(0), mask, buffers), rule) {
            (_, Rule::Subset(sides)) => Predicate::Subset(sides.map(Into::into)),
            (neighbours, _) => neighbours.map_or(Predicate::IsKnown, Predicate::AtMost),
        };
        BinarySplit { feature, predicate, route: MissingRoute::new(missing, &branch_weights), first_child: 0 }
    }

    /// States a rule as a test, and unless it is multiway, marks the rows of its first child in `mask`.
    fn test(
        &self,
        rows: &Rows,
        column: &NodeColumn,
        rule: Rule,
        missing_first: bool,
        mask: &mut Mask,
        buffers: &mut Buffers,
    ) -> Test {
        match (self.mark(rows, column, &rule, missing_first, mask, buffers), rule) {
            (Some([below, above]), _) => {
                Test::Threshold(self.features[column.feature as usize].threshold(below, above))
            }
            (_, Rule::Subset(sides)) => Test::Subset(sides),
            (_, Rule::Multiway(levels)) => Test::Multiway(levels),
            _ => Test::IsKnown,
        }
    }

    /// Marks the rows of a binary rule's first child. If it is a cut, returns the values either side.
    fn mark(
        &self,
        rows: &Rows,
        column: &NodeColumn,
        rule: &Rule,
        missing_first: bool,
        mask: &mut Mask,
        buffers: &mut Buffers,
    ) -> Option<Neighbours> {
        let (low_codes, levels) = match rule {
            Rule::Cut(cut) => (cut.code + u32::from(cut.key.is_none()), &[][..]),
            Rule::IsKnown => (column.missing, &[][..]),
            Rule::Subset([first, _]) => (0, &first[..]),
            Rule::Multiway(_) => return None,
        };
        let mut set = CodeSet::of(
            column.slots as usize,
            levels.iter().copied().chain(missing_first.then_some(column.missing)),
        );
        set.insert_range(0..low_codes);
        with_codes!(&column.codes, codes => self.kernel.select(codes, &set, mask));
        let &Rule::Cut(cut) = rule else { return None };
        Some(self.neighbours(column, rows.ids, cut, mask, buffers))
    }

    /// The node's values either side of a cut. Where that is inside a bin, adds the bin's lower rows to `mask`.
    fn neighbours(
        &self,
        column: &NodeColumn,
        ids: &[u32],
        cut: CodeCut,
        mask: &mut Mask,
        buffers: &mut Buffers,
    ) -> Neighbours {
        let (source, codes) = (&self.features[column.feature as usize], column.codes.bytes());
        let cut_code = cut.code as u8;
        let [below, above] = self.kernel.vectorise(
            #[inline(always)]
            || nearest_codes(codes, cut_code),
        );
        let Some(bins) = source.bins() else { return [below.into(), above.into()] };

        let Buffers { positions, lookup, .. } = buffers;
        let mut neighbours = (u64::MIN, None);
        for code in [below, above] {
            positions.clear();
            if bins.is_single(code) && (cut.key.is_none() || code != cut_code) {
                positions
                    .extend(codes.iter().position(|&other| other == code).map(|position| position as u32));
            } else {
                self.kernel.positions(codes, &CodeSet::of(256, [code.into()]), positions);
            }
            for (&position, &key) in positions.iter().zip(lookup.keys(bins, ids, positions)) {
                if cut.key.map_or(code <= cut_code, |last| key <= last) {
                    neighbours.0 = key.max(neighbours.0);
                    mask.set(position as usize);
                } else {
                    neighbours.1 = Some(key.min(neighbours.1.unwrap_or(key)));
                }
            }
            if neighbours.1.is_some() {
                break;
            }
        }
        [neighbours.0, neighbours.1.unwrap_or(neighbours.0)]
    }
}

/// The greatest code that is at most `last`, and the least that is above it.
#[inline(always)]
fn nearest_codes(codes: &[u8], last: u8) -> [u8; 2] {
    // Distances wrap round, which makes a code on the wrong side further than any on the right one.
    let next = last.wrapping_add(1);
    let (mut down, mut up) = (u8::MAX, u8::MAX);
    for block in codes.chunks(1024) {
        for &code in block {
            (down, up) = (down.min(last.wrapping_sub(code)), up.min(code.wrapping_sub(next)));
        }
        if down == 0 && up == 0 {
            break;
        }
    }
    [last.wrapping_sub(down), next.wrapping_add(up)]
}
