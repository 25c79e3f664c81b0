//! Counting the distinct values of a column that has too many to hold.
//!
//! Keys are hashed into shuffle partitions, so equal keys meet in one. Each partition is small enough to
//! sort, and their counts add.

use arrowwood_io::Source;
use arrowwood_table::Progress;
use rayon::prelude::*;

use super::pass::{CountedRows, Pass};
use crate::{Counter, Error};

/// 2⁶⁴ over the golden ratio, which spreads any regular keys evenly.
const HASH_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
const LEAST_RUN_BYTES: usize = 1024;
const MOST_RUN_BYTES: usize = 1 << 20;

impl Pass {
    /// Deals the keys of each probed column into so many shuffle partitions of its own, so that equal keys
    /// meet. `sink` takes runs of them, for [`count_keys`].
    pub fn scatter(
        &self,
        source: Source,
        partitions_each: usize,
        progress: &Progress,
        mut sink: impl FnMut(usize, Vec<u8>) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let mut counter = Counter::new(self.target_spec.clone(), Vec::new());
        let (names, first_probed) = self.names(&counter);
        let mut partitions = vec![Vec::new(); self.probed.len() * partitions_each];
        let run_bytes = (self.budget / 4 / partitions.len().max(1)).clamp(LEAST_RUN_BYTES, MOST_RUN_BYTES);
        source.scan(&names, progress, Ok, |block| {
            counter.update_and(&block, |targets| {
                let rows = CountedRows::new(targets, block.rows, None);
                partitions.par_chunks_mut(partitions_each).zip(&block.slices[first_probed..]).for_each(
                    |(partitions, slice)| {
                        for key in rows.keys(slice).0 {
                            let partition = (u128::from(key.wrapping_mul(HASH_MULTIPLIER))
                                * partitions_each as u128)
                                >> u64::BITS;
                            partitions[partition as usize].extend_from_slice(&key.to_le_bytes());
                        }
                    },
                );
            })?;
            let mut full = partitions.iter_mut().enumerate().filter(|(_, run)| run.len() >= run_bytes);
            full.try_for_each(|(partition, run)| sink(partition, std::mem::take(run)))
        })?;
        let mut rests = partitions.into_iter().enumerate().filter(|(_, run)| !run.is_empty());
        rests.try_for_each(|(partition, run)| sink(partition, run))
    }
}

/// The number of distinct keys in the runs of a shuffle partition that [`Pass::scatter`] made.
pub fn count_keys<E>(runs: impl Iterator<Item = Result<Vec<u8>, E>>) -> Result<u64, E> {
    let (mut keys, mut distinct) = (Vec::new(), 0);
    let mut deduplicate = |keys: &mut Vec<u64>, is_last: bool| {
        if is_last || keys.len() > 4 * distinct + MOST_RUN_BYTES {
            keys.par_sort_unstable();
            keys.dedup();
            distinct = keys.len();
        }
    };
    for run in runs {
        keys.extend(run?.as_chunks().0.iter().copied().map(u64::from_le_bytes));
        deduplicate(&mut keys, false);
    }
    deduplicate(&mut keys, true);
    Ok(keys.len() as u64)
}
