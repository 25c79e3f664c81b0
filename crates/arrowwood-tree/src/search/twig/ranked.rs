//! A twig's columns, with each value replaced by a rank below 64.

use arrowwood_table::Kind;

use super::{ROWS, ReadCodes};
use crate::search::Search;

/// Ranks are counted for this many rows at a time, which fill a vector or two.
const BLOCK: usize = 16;

/// One feature in one twig. Ranks keep the values' order, but need not be consecutive.
#[derive(Clone)]
pub(super) struct Ranked {
    pub feature: u32,
    pub is_categorical: bool,
    /// The bit of the missing rows' rank, which is the highest; 0 if there can be none.
    pub missing: u64,
    pub ranks: [u8; ROWS],
    /// The key or code that each rank stands for, unless the ranks are the codes.
    keys: [u64; ROWS],
    is_coded: bool,
}

/// The features that a twig has looked at so far.
#[derive(Default)]
pub(super) struct Rankings {
    /// The first `used` are this twig's.
    all: Vec<Ranked>,
    used: usize,
    /// Each feature's position in `all`, which may be stale.
    positions: Vec<u32>,
    keys: Vec<u64>,
}

impl Ranked {
    /// The key or code of a rank.
    #[inline]
    pub fn key(&self, rank: usize) -> u64 {
        if self.is_coded { rank as u64 } else { self.keys[rank % ROWS] }
    }
}

impl Rankings {
    /// Starts a twig of a table with so many features.
    pub fn forget(&mut self, features: usize) {
        self.used = 0;
        self.positions.resize(features, 0);
    }

    /// A feature that has been asked for already.
    #[inline]
    pub fn known(&self, feature: u32) -> &Ranked {
        &self.all[self.positions[feature as usize] as usize]
    }

    /// A feature of the twig that has so many `rows`, which are these `ids` in the table.
    #[inline]
    pub fn get(
        &mut self,
        feature: u32,
        search: &Search,
        rows: usize,
        ids: &[u32],
        read: ReadCodes,
    ) -> &Ranked {
        let position = self.positions[feature as usize] as usize;
        if position >= self.used || self.all[position].feature != feature {
            self.add(feature, search, rows, ids, read);
        }
        self.known(feature)
    }

    #[inline(never)]
    fn add(&mut self, feature: u32, search: &Search, rows: usize, ids: &[u32], read: ReadCodes) {
        if self.used == self.all.len() {
            self.all.push(Ranked {
                feature,
                is_categorical: false,
                missing: 0,
                ranks: [0; ROWS],
                keys: [0; ROWS],
                is_coded: false,
            });
        }
        let (source, ranked) = (&search.features[feature as usize], &mut self.all[self.used]);
        self.positions[feature as usize] = self.used as u32;
        self.used += 1;

        let (mut codes, missing) = ([0; ROWS], source.cardinality() as u32);
        if source.bins().is_none() || source.has_missing() {
            read(feature, &mut codes[..rows]);
        }
        (ranked.feature, ranked.is_categorical) = (feature, source.kind() == Kind::Categorical);
        ranked.is_coded = source.bins().is_none() && (missing as usize) < ROWS;
        if ranked.is_coded {
            (ranked.missing, ranked.ranks) = (1 << missing, codes.map(|code| code as u8));
            return;
        }

        let mut keys = codes.map(u64::from);
        if let Some(bins) = source.bins() {
            self.keys.clear();
            bins.gather(ids, &mut self.keys);
            keys[..rows].copy_from_slice(&self.keys);
        }
        let absent = || (0..if source.has_missing() { rows } else { 0 }).filter(|&row| codes[row] == missing);
        absent().for_each(|row| keys[row] = u64::MAX);
        ranked.ranks = search.kernel.vectorise(
            #[inline(always)]
            || if source.bins().is_some() { ranks(&keys, rows) } else { ranks(&codes, rows) },
        );
        let known = rows - absent().count();
        absent().for_each(|row| ranked.ranks[row] = known as u8);
        ranked.missing = if known < rows { 1 << known } else { 0 };
        (0..rows).for_each(|row| ranked.keys[usize::from(ranked.ranks[row]) % ROWS] = keys[row]);
    }
}

/// For each of the first `rows` keys, how many of them are less. For so few, that beats any sort.
#[inline(always)]
fn ranks<K>(keys: &[K; ROWS], rows: usize) -> [u8; ROWS]
where
    K: Copy + Ord + Default + From<bool> + Into<u64> + std::ops::Add<Output = K>,
{
    let mut ranks = [0; ROWS];
    let blocks = keys.as_chunks::<BLOCK>().0.iter().zip(ranks.as_chunks_mut::<BLOCK>().0);
    for (block, ranks) in blocks.take(rows.div_ceil(BLOCK)) {
        let mut counts = [K::default(); BLOCK];
        for &other in &keys[..rows] {
            for lane in 0..BLOCK {
                counts[lane] = counts[lane] + K::from(other < block[lane]);
            }
        }
        for lane in 0..BLOCK {
            ranks[lane] = counts[lane].into() as u8;
        }
    }
    ranks
}
