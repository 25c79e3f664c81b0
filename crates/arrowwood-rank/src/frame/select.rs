//! Choosing features that don't repeat each other.
//!
//! Both methods are greedy. Comparing a candidate with another chosen feature can only lower its score, so
//! only those that lead on their scores so far are compared, one a thread, as in Fleuret's fast CMIM.

use arrowwood_table::Progress;
use rayon::prelude::*;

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
    /// For CMIM, whether it adds nothing at all to the last of those.
    is_repeat: bool,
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
        let enter = |candidate| Contender {
            candidate,
            compared: 0,
            gain: bits(candidate.alone),
            redundancy: 0.0,
            is_repeat: false,
        };
        let mut contenders: Vec<_> = candidates.iter().map(enter).collect();
        let weights = candidates.first().and_then(|first| self.weights(first.levels.codes.len()));
        let mut chosen: Vec<(&Candidate, f64)> = Vec::new();
        // For mRMR, each chosen feature as a target.
        let mut targets = Vec::new();

        progress.begin("choosing", limit.min(candidates.len()) as u64);
        while chosen.len() < limit && !progress.is_cancelled() {
            let score = |contender: &Contender| coarse(contender.score(chosen.len()));
            contenders.sort_by(|a, b| {
                score(b).total_cmp(&score(a)).then(a.candidate.position.cmp(&b.candidate.position))
            });
            let Some(leader) = contenders.first() else { break };
            if leader.compared == chosen.len() {
                let levels = leader.candidate.levels;
                chosen.push((leader.candidate, leader.score(chosen.len())));
                if selection == Selection::Mrmr && chosen.len() < limit {
                    targets.push(Frame::new(
                        &levels.codes,
                        levels.size(),
                        weights.as_deref(),
                        self.population.sketch.is_empty(),
                    ));
                }
                contenders.remove(0);
                progress.advance(1);
                continue;
            }
            contenders.par_iter_mut().take(rayon::current_num_threads()).for_each(|contender| {
                let Some(&(rival, _)) = chosen.get(contender.compared) else { return };
                let levels = contender.candidate.levels;
                if selection == Selection::Mrmr {
                    contender.redundancy += bits(targets[contender.compared].strength(levels)).max(0.0);
                } else {
                    let together = self.strength(&levels.joint(rival.levels));
                    contender.gain = contender.gain.min(bits(together) - bits(rival.alone));
                    contender.is_repeat = excess(together.raw, rival.alone.raw) == 0.0;
                }
                contender.compared += 1;
            });
            // A mere repeat would score exactly 0, and so beat features that are only unlucky.
            contenders.retain(|contender| !(contender.is_repeat && is_adjusted));
        }
        chosen.into_iter().map(|(candidate, score)| (candidate.position, score)).collect()
    }
}
