//! Counting the distinct values of a column that has too many to hold.

use arrowwood_io::Source;
use arrowwood_table::Progress;
use rayon::prelude::*;

use super::pass::{Pass, Rows};
use crate::{Counter, Error};

/// 2⁶⁴ over the golden ratio, which spreads any regular keys evenly.
const SCRAMBLER: u64 = 0x9e37_79b9_7f4a_7c15;
const LEAST_RUN_BYTES: usize = 1024;
const MOST_RUN_BYTES: usize = 1 << 20;

impl Pass {
    /// Deals the keys of each probed column into so many piles of its own, so that equal keys meet. `sink` takes
    /// runs of them, for [`count_keys`].
    pub fn scatter(
        &self,
        source: Source,
        piles_each: usize,
        progress: &Progress,
        mut sink: impl FnMut(usize, Vec<u8>) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let mut counter = Counter::new(self.subject.clone(), Vec::new());
        let (names, first_probed) = self.names(&counter);
        let mut piles = vec![Vec::new(); self.probed.len() * piles_each];
        let run_bytes = (self.room / 4 / piles.len().max(1)).clamp(LEAST_RUN_BYTES, MOST_RUN_BYTES);
        source.scan(&names, progress, Ok, |block| {
            counter.update_and(&block, |outcomes| {
                let rows = Rows::new(outcomes, block.rows, None);
                piles.par_chunks_mut(piles_each).zip(&block.slices[first_probed..]).for_each(
                    |(piles, slice)| {
                        for key in rows.keys(slice).0 {
                            let pile =
                                (u128::from(key.wrapping_mul(SCRAMBLER)) * piles_each as u128) >> u64::BITS;
                            piles[pile as usize].extend_from_slice(&key.to_le_bytes());
                        }
                    },
                );
            })?;
            let mut full = piles.iter_mut().enumerate().filter(|(_, run)| run.len() >= run_bytes);
            full.try_for_each(|(pile, run)| sink(pile, std::mem::take(run)))
        })?;
        let mut rests = piles.into_iter().enumerate().filter(|(_, run)| !run.is_empty());
        rests.try_for_each(|(pile, run)| sink(pile, run))
    }
}

/// The number of distinct keys in the runs of a pile that [`Pass::scatter`] made.
pub fn count_keys<E>(runs: impl Iterator<Item = Result<Vec<u8>, E>>) -> Result<u64, E> {
    let (mut keys, mut distinct) = (Vec::new(), 0);
    let mut sift = |keys: &mut Vec<u64>, is_last: bool| {
        if is_last || keys.len() > 4 * distinct + MOST_RUN_BYTES {
            keys.par_sort_unstable();
            keys.dedup();
            distinct = keys.len();
        }
    };
    for run in runs {
        keys.extend(run?.as_chunks().0.iter().copied().map(u64::from_le_bytes));
        sift(&mut keys, false);
    }
    sift(&mut keys, true);
    Ok(keys.len() as u64)
}
