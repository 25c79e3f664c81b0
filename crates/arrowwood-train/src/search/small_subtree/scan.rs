//! The best split of one of a small subtree's nodes. A set of a column's ranks is a word, as a set of rows is.

use arrowwood_model::internal::{BinarySplit, MissingRoute, Predicate};
use smallvec::SmallVec;

use super::ranked::{Ranked, Rankings};
use super::{CHANNELS, Neighbours, ROWS, ReadCodes, lowest, members};
use crate::histogram::{Channels, Group, Histogram};
use crate::search::best_so_far::BestSoFar;
use crate::search::objective::Objective;
use crate::search::{Draw, Drawing, NodeSearch, Rule};

/// Up to this many groups of levels, every subset is scored.
const FEW_GROUPS: u32 = 3;
/// The same where no order of the levels is sure to hold the best subset.
const FEW_UNORDERED_GROUPS: u32 = 5;

/// Room for one node's sums.
pub(super) struct SubtreeSums {
    /// The channels of each row.
    pub rows: [[i64; CHANNELS]; ROWS],
    /// The channels of each rank. They are zero between one column and the next.
    cells: [[i64; CHANNELS]; ROWS],
    gains: [f64; ROWS],
    sides: [u64; ROWS],
}

impl Default for SubtreeSums {
    fn default() -> Self {
        Self {
            rows: [[0; CHANNELS]; ROWS],
            cells: [[0; CHANNELS]; ROWS],
            gains: [0.0; ROWS],
            sides: [0; ROWS],
        }
    }
}

/// A split, as sets of a feature's ranks.
#[derive(Clone, Copy)]
pub(super) struct RankSplit {
    feature: u32,
    present: u64,
    first: u64,
}

/// Ties go to the earlier turn, then the lower cut, then missing rows to the right.
type BestRankSplit = BestSoFar<(u32, u8, bool), RankSplit>;

/// One column at one node.
struct Scan<'a, O> {
    node: &'a NodeSearch<'a, O>,
    column: &'a Ranked,
    turn: u32,
    present: u64,
    scratch: &'a mut SubtreeSums,
}

/// The number of channels, as a constant wherever the objective fixes it.
#[inline(always)]
fn channels<O: Objective>(objective: &O) -> usize {
    O::Sums::FIXED.unwrap_or_else(|| objective.total().as_ref().len()).min(CHANNELS)
}

/// The position of a word's highest set bit.
#[inline(always)]
fn highest(word: u64) -> usize {
    (word | 1).ilog2() as usize
}

impl<O: Objective> NodeSearch<'_, O> {
    /// The best split of some `rows`, and how many of the `features` may still vary.
    #[inline(always)]
    pub(super) fn best_in_small_subtree(
        &self,
        rows: u64,
        (features, drawing): (&mut [u32], Drawing),
        (rankings, read): (&mut Rankings, ReadCodes),
        scratch: &mut SubtreeSums,
    ) -> (Option<RankSplit>, usize) {
        let (objective, count, small_subtree_rows) =
            (self.objective, rows.count_ones() as usize, self.labels.len());
        let mut penalty_unit = None;
        let mut best_so_far = BestRankSplit::new(objective.cost(), self.search.least_gain(objective, count));
        let (mut draw, channels) = (Draw::new(features, drawing), channels(objective));
        while let Some(feature) = draw.take() {
            let column = rankings.get(feature, self.search, small_subtree_rows, self.ids, read);
            let mut present = 0_u64;
            for row in members(rows) {
                let rank = usize::from(column.ranks[row]) % ROWS;
                present |= 1 << rank;
                (0..channels).for_each(|channel| scratch.cells[rank][channel] += scratch.rows[row][channel]);
            }
            if present.is_power_of_two() {
                scratch.cells[highest(present)][..channels].fill(0);
                continue;
            }
            draw.keep(feature);
            best_so_far.penalty =
                match self.search.selection_bias(feature, present.count_ones() as usize, count) {
                    0.0 => 0.0,
                    selection_bias => {
                        selection_bias
                            * *penalty_unit.get_or_insert_with(|| self.search.penalty_unit(objective))
                    }
                };
            let mut scan = Scan { node: self, column, turn: draw.kept().len() as u32, present, scratch };
            if column.is_categorical {
                scan.levels(&mut best_so_far)
            } else {
                scan.cuts(&mut best_so_far)
            }
            if best_so_far.is_settled() || draw.kept().len() >= drawing.count && !best_so_far.is_empty() {
                break;
            }
        }
        (best_so_far.winner().map(|winner| winner.item), draw.finish())
    }
}

impl<O: Objective> Scan<'_, O> {
    #[inline(always)]
    fn group(&self, rank: usize) -> Group<'_> {
        Group::Dense(&self.scratch.cells[rank][..channels(self.node.objective)])
    }

    #[inline(always)]
    fn sums_of(&self, ranks: u64) -> O::Sums {
        let mut sums = O::Sums::zeroed(channels(self.node.objective));
        members(ranks).for_each(|rank| self.group(rank).add_to(&mut sums, 1));
        sums
    }

    #[inline(always)]
    fn is_admissible(&self, left: &O::Sums) -> bool {
        let min_leaf = self.node.search.min_leaf;
        min_leaf == f64::MIN_POSITIVE || self.node.objective.sides(left).iter().all(|&side| side >= min_leaf)
    }

    #[inline(always)]
    fn rank_split(&self, first: u64) -> RankSplit {
        RankSplit { feature: self.column.feature, present: self.present, first }
    }

    /// Offers the cuts of an ordered column, and clears its cells.
    #[inline(always)]
    fn cuts(&mut self, best_so_far: &mut BestRankSplit) {
        let missing = self.present & self.column.missing;
        if missing != 0 {
            let known = self.present & !missing;
            self.cuts_after::<false>(known & !(1 << highest(known)), missing, best_so_far);
        }
        // With missing rows to the right, the cut before them parts them from the known.
        self.cuts_after::<true>(self.present & !(1 << highest(self.present)), 0, best_so_far);
        self.scratch.cells[highest(self.present)][..channels(self.node.objective)].fill(0);
    }

    /// Offers the cut after each of some `ranks`, with those of `start` on the left too.
    #[inline(always)]
    fn cuts_after<const CLEARS: bool>(&mut self, ranks: u64, start: u64, best_so_far: &mut BestRankSplit) {
        let (objective, mut left) = (self.node.objective, self.sums_of(start));
        let mut best = f64::MIN;
        for rank in members(ranks) {
            self.group(rank).add_to(&mut left, 1);
            if CLEARS {
                self.scratch.cells[rank][..channels(objective)].fill(0);
            }
            let wanted =
                |estimate| best_so_far.could_admit(estimate) && estimate >= best_so_far.least_tie_of(best);
            let gain = if self.is_admissible(&left) { objective.gain_if(&left, wanted) } else { f64::NAN };
            self.scratch.gains[rank] = gain;
            best = if gain > best { gain } else { best };
        }
        if best_so_far.admits(best) {
            let least = best_so_far.least_tie_of(best);
            let tied = members(ranks)
                .fold(0, |tied, rank| tied | u64::from(self.scratch.gains[rank] >= least) << rank);
            for rank in members(tied) {
                let rank_split = self.rank_split(self.present & lowest(rank + 1) | start);
                best_so_far.offer(self.scratch.gains[rank], (self.turn, rank as u8, start != 0), rank_split);
            }
        }
    }

    /// Offers the best subset of a categorical column, and clears its cells.
    #[inline(always)]
    fn levels(&mut self, best_so_far: &mut BestRankSplit) {
        let (groups, objective) = (self.present.count_ones(), self.node.objective);
        let scored = match objective.orders_levels_exactly() {
            true if groups > FEW_GROUPS => self.score_prefixes(best_so_far),
            _ if groups <= FEW_UNORDERED_GROUPS => self.score_subsets(best_so_far),
            _ => 0,
        };
        let gains = &self.scratch.gains[..scored];
        let best = gains.iter().fold(f64::MIN, |best, &gain| if gain > best { gain } else { best });
        if scored == 0 || best > f64::MIN && best_so_far.could_admit(best) {
            let least = best_so_far.least_tie_of(best_so_far.least_tie_of(best));
            let tied = (0..scored).fold(0_u64, |tied, at| tied | u64::from(gains[at] >= least) << at);
            let first = self.scratch.sides[highest(tied)];
            // How ties and minimum sizes are settled among subsets is left to the general search.
            let found = match tied.is_power_of_two() && self.is_admissible(&self.sums_of(first)) {
                true => Some((best, first)),
                false => self.search_generally(best_so_far),
            };
            if let Some((gain, first)) = found {
                // The first level takes the first child.
                let first = if first >> self.present.trailing_zeros() & 1 == 1 {
                    first
                } else {
                    self.present & !first
                };
                best_so_far.offer(gain, (self.turn, 0, false), self.rank_split(first));
            }
        }
        members(self.present).for_each(|rank| self.scratch.cells[rank][..channels(objective)].fill(0));
    }

    /// Scores every way to part the groups in two, and counts them.
    #[inline(always)]
    fn score_subsets(&mut self, best_so_far: &BestRankSplit) -> usize {
        let others = self.present & (self.present - 1);
        let (mut side, mut scored) = (others, 0);
        while side != 0 {
            self.scratch.gains[scored % ROWS] = self
                .node
                .objective
                .gain_if(&self.sums_of(side), |estimate| best_so_far.could_admit(estimate));
            self.scratch.sides[scored % ROWS] = side;
            (side, scored) = ((side - 1) & others, scored + 1);
        }
        scored
    }

    /// Scores the prefixes of the groups in order of their second channel over their integer weight, which is a
    /// class's share or the mean, and counts them.
    #[inline(always)]
    fn score_prefixes(&mut self, best_so_far: &BestRankSplit) -> usize {
        let (objective, mut groups, mut ranks, mut order) =
            (self.node.objective, 0, [0_u8; ROWS], [0_u8; ROWS]);
        for rank in members(self.present) {
            let int_weight = objective.int_weight(&self.sums_of(1 << rank));
            self.scratch.gains[groups % ROWS] = self.scratch.cells[rank][1] as f64 / int_weight as f64;
            ranks[groups % ROWS] = rank as u8;
            groups += 1;
        }
        let (keys, mut taken) = (&self.scratch.gains[..groups], 0_u64);
        for (key, rank) in keys.iter().zip(ranks) {
            // Equal keys take the next free places.
            let less = keys.iter().filter(|&other| other < key).count();
            let place = less + (taken >> less).trailing_ones() as usize;
            (order[place % ROWS], taken) = (rank, taken | 1 << place);
        }
        let (mut left, mut side) = (self.sums_of(0), 0);
        for (at, &rank) in order[..groups - 1].iter().enumerate() {
            self.group(usize::from(rank) % ROWS).add_to(&mut left, 1);
            side |= 1 << rank;
            self.scratch.gains[at] = objective.gain_if(&left, |estimate| best_so_far.could_admit(estimate));
            self.scratch.sides[at] = side;
        }
        groups - 1
    }

    #[inline(never)]
    fn search_generally(&self, best_so_far: &BestRankSplit) -> Option<(f64, u64)> {
        let (channels, missing) = (channels(self.node.objective), self.present & self.column.missing);
        let ranks: SmallVec<[u32; ROWS]> = members(self.present).map(|rank| rank as u32).collect();
        let mut cells = SmallVec::<[i64; 2 * ROWS]>::new();
        members(self.present).for_each(|rank| cells.extend_from_slice(&self.scratch.cells[rank][..channels]));
        let mut column_best = best_so_far.empty_like();
        self.node.split_levels(
            self.column.feature,
            &Histogram::of_groups(&ranks, &cells, missing != 0),
            &mut column_best,
        );
        let winner = column_best.winner()?;
        let Rule::Subset([first, _]) = winner.item.rule else { return None };
        let start = if winner.item.missing == Some(0) { missing } else { 0 };
        Some((winner.gain, first.into_iter().fold(start, |side, rank| side | 1 << rank)))
    }
}

impl RankSplit {
    /// The split of some `rows`, and those that take its first child.
    #[inline(always)]
    pub(super) fn into_split<O: Objective>(
        self,
        node: &NodeSearch<O>,
        rankings: &mut Rankings,
        rows: u64,
        scratch: &SubtreeSums,
        first_child: usize,
    ) -> (BinarySplit<Neighbours>, u64) {
        let (Self { feature, present, first }, objective) = (self, node.objective);
        let (column, channels) = (rankings.known(feature), channels(objective));
        let (mut chosen, mut left) = (0, O::Sums::zeroed(channels));
        for row in members(rows) {
            let is_first = first >> (usize::from(column.ranks[row]) % ROWS) & 1;
            chosen |= is_first << row;
            Group::Dense(&scratch.rows[row][..channels]).add_to(&mut left, is_first as i64);
        }
        let sides = [first, present & !first].map(|side| side & !column.missing);
        let learned = (present & column.missing != 0).then_some(usize::from(first & column.missing == 0));
        let predicate = if column.is_categorical {
            let mut levels = [SmallVec::new(), SmallVec::new()];
            for (levels, side) in levels.iter_mut().zip(sides) {
                members(side).for_each(|rank| levels.push(column.code(rank)));
            }
            Predicate::Subset(levels)
        } else if sides[1] == 0 {
            Predicate::IsKnown
        } else {
            Predicate::AtMost(rankings.neighbours(
                feature,
                node.search,
                [highest(sides[0]), sides[1].trailing_zeros() as usize],
            ))
        };

        (
            BinarySplit {
                feature,
                predicate,
                route: MissingRoute::new(learned, &objective.sides(&left)),
                first_child,
            },
            chosen,
        )
    }
}
