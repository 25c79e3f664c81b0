//! Choosing features that don't repeat each other.
//!
//! Both methods are greedy. Comparing a candidate with another chosen feature can only lower its score, so
//! only those that lead on their scores so far are compared, one a thread, as in Fleuret's fast CMIM.

use arrowwood_table::Progress;
use rayon::prelude::*;

use super::{Candidate, Frame};
use crate::Selection;
use crate::report::coarse;
use crate::score::{Gain, excess};

/// A candidate that is yet to be chosen.
struct PendingCandidate<'a> {
    candidate: &'a Candidate<'a>,
    /// How many of the chosen features it has been compared with.
    compared: usize,
    /// For CMIM, the least of its gain alone and beside each feature compared. For mRMR, its gain alone.
    gain: f64,
    /// For mRMR, its total mutual information with the features compared.
    redundancy: f64,
    /// For CMIM, whether it adds nothing at all to the last feature compared.
    is_repeat: bool,
}

impl PendingCandidate<'_> {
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
        let bits = |gain: Gain| if is_adjusted { gain.adjusted() } else { gain.raw };
        let enter = |candidate| PendingCandidate {
            candidate,
            compared: 0,
            gain: bits(candidate.alone),
            redundancy: 0.0,
            is_repeat: false,
        };
        let mut queue: Vec<_> = candidates.iter().map(enter).collect();
        let weights = candidates.first().and_then(|first| self.weights(first.levels.codes.len()));
        let mut chosen: Vec<(&Candidate, f64)> = Vec::new();
        // For mRMR, each chosen feature as a target.
        let mut targets = Vec::new();

        progress.begin("choosing", limit.min(candidates.len()) as u64);
        while chosen.len() < limit && !progress.is_cancelled() {
            let score = |pending: &PendingCandidate| coarse(pending.score(chosen.len()));
            queue.sort_by(|a, b| {
                score(b).total_cmp(&score(a)).then(a.candidate.position.cmp(&b.candidate.position))
            });
            let Some(leader) = queue.first() else { break };
            if leader.compared == chosen.len() {
                let levels = leader.candidate.levels;
                chosen.push((leader.candidate, leader.score(chosen.len())));
                if selection == Selection::Mrmr && chosen.len() < limit {
                    targets.push(Frame::new(
                        &levels.codes,
                        levels.size(),
                        weights.as_deref(),
                        self.stats.sketch.is_empty(),
                    ));
                }
                queue.remove(0);
                progress.advance(1);
                continue;
            }
            queue.par_iter_mut().take(rayon::current_num_threads()).for_each(|pending| {
                let Some(&(other, _)) = chosen.get(pending.compared) else { return };
                let levels = pending.candidate.levels;
                if selection == Selection::Mrmr {
                    pending.redundancy += bits(targets[pending.compared].gain(levels)).max(0.0);
                } else {
                    let together = self.gain(&levels.joint(other.levels));
                    pending.gain = pending.gain.min(bits(together) - bits(other.alone));
                    pending.is_repeat = excess(together.raw, other.alone.raw) == 0.0;
                }
                pending.compared += 1;
            });
            // A mere repeat would score exactly 0, and so beat features that are only unlucky.
            queue.retain(|pending| !(pending.is_repeat && is_adjusted));
        }
        chosen.into_iter().map(|(candidate, score)| (candidate.position, score)).collect()
    }
}
