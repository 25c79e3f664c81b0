//! Pairs of features that tell more together than apart.
//!
//! A pair is counted as one feature with a level for each pair of their levels. Its synergy is its gain less
//! that of each alone.

use arrowwood_table::Progress;
use rayon::prelude::*;

use super::{Candidate, Frame};
use crate::report::coarse;
use crate::score::{Gain, excess};
use crate::{Pair, Ranking};

/// Two features' positions, their synergy in bits, and their gain together.
type Found = ([usize; 2], f64, Gain);

impl Frame<'_> {
    /// Counts every pair, and returns the `limit` best of those with any synergy.
    pub(super) fn pairs(
        &self,
        candidates: &[Candidate],
        ranking: &Ranking,
        limit: usize,
        progress: &Progress,
    ) -> Vec<Pair> {
        let bits = |gain: Gain| if ranking.by.is_adjusted() { gain.adjusted() } else { gain.raw };
        let keep_best = |mut found: Vec<Found>| {
            found.sort_by(|a, b| coarse(b.1).total_cmp(&coarse(a.1)).then(a.0.cmp(&b.0)));
            found.truncate(limit);
            found
        };
        progress.begin("pairing", (candidates.len() * candidates.len().saturating_sub(1) / 2) as u64);
        let found = candidates.par_iter().enumerate().with_max_len(1).flat_map_iter(|(index, second)| {
            let found =
                candidates[..index].iter().take_while(|_| !progress.is_cancelled()).filter_map(|first| {
                    let together = self.gain(&first.levels.joint(second.levels));
                    let synergy = bits(together) - bits(first.alone) - bits(second.alone);
                    let is_news = excess(together.raw, first.alone.raw.max(second.alone.raw)) > 0.0;
                    (is_news && synergy > 0.0).then_some((
                        [first.position, second.position],
                        synergy,
                        together,
                    ))
                });
            let best = keep_best(found.collect());
            progress.advance(index as u64);
            best
        });
        let unit = ranking.unit;
        let pair = |(positions, synergy, together): Found| Pair {
            features: positions.map(|position| ranking.features[position].name.clone()),
            synergy: unit.express(synergy),
            gain: unit.express(together.raw),
            adjusted_gain: unit.express(together.adjusted()),
        };
        keep_best(found.collect()).into_iter().map(pair).collect()
    }
}
