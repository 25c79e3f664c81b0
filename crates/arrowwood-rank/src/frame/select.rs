//! Choosing features that don't repeat each other.
//!
//! Both methods are greedy. Comparing a candidate with another chosen feature can only lower its score, so
//! only the candidate that leads on its score so far is ever compared, as in Fleuret's fast CMIM.

use arrowwood_table::Progress;

use super::{Candidate, Frame};
use crate::Selection;
use crate::report::coarse;
use crate::score::{Strength, excess};

/// A candidate that is yet to be chosen.
struct Contender<'a> {
    candidate: &'a Candidate<'a>,
    /// How many of the chosen features it has been compared with.
    compared: usize,
    /// For CMIM, the least of its gain alone and beside each of those. For mRMR, its gain alone.
    gain: f64,
    /// For mRMR, its total mutual information with those.
    redundancy: f64,
}

impl Contender<'_> {
    /// Its score once it is compared with all the `chosen` features, and until then a bound on that.
    fn score(&self, chosen: usize) -> f64 {
        self.gain - self.redundancy / chosen.max(1) as f64
    }
}

impl Frame<'_> {
    /// The position and the score in bits of up to `limit` features, in the order chosen.
    pub(super) fn select(
        &self,
        candidates: &[Candidate],
        selection: Selection,
        is_adjusted: bool,
        limit: usize,
        progress: &Progress,
    ) -> Vec<(usize, f64)> {
        let bits = |strength: Strength| if is_adjusted { strength.adjusted() } else { strength.raw };
        let enter =
            |candidate| Contender { candidate, compared: 0, gain: bits(candidate.alone), redundancy: 0.0 };
        let mut contenders: Vec<_> = candidates.iter().map(enter).collect();
        let weights = candidates.first().and_then(|first| self.weights(first.levels.codes.len()));
        let mut chosen: Vec<(&Candidate, f64)> = Vec::new();
        // For mRMR, each chosen feature as a target.
        let mut targets = Vec::new();

        progress.begin("choosing", limit.min(candidates.len()) as u64);
        while chosen.len() < limit {
            let score = |index: &usize| coarse(contenders[*index].score(chosen.len()));
            let Some(index) = (0..contenders.len()).rev().max_by(|a, b| score(a).total_cmp(&score(b))) else {
                break;
            };
            let leader = &mut contenders[index];
            let levels = leader.candidate.levels;
            let Some(&(rival, _)) = chosen.get(leader.compared) else {
                chosen.push((leader.candidate, leader.score(chosen.len())));
                if selection == Selection::Mrmr {
                    targets.push(Frame::new(&levels.codes, levels.size(), weights.as_deref()));
                }
                contenders.remove(index);
                progress.advance(1);
                continue;
            };
            if selection == Selection::Mrmr {
                leader.redundancy += bits(targets[leader.compared].strength(levels)).max(0.0);
                leader.compared += 1;
                continue;
            }
            let together = self.strength(&levels.joint(rival.levels));
            leader.gain = leader.gain.min(bits(together) - bits(rival.alone));
            leader.compared += 1;
            // A mere repeat would score exactly 0, and so beat features that are only unlucky.
            if excess(together.raw, rival.alone.raw) == 0.0 && is_adjusted {
                contenders.remove(index);
            }
        }
        chosen.into_iter().map(|(candidate, score)| (candidate.position, score)).collect()
    }
}
