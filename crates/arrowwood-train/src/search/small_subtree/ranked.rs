//! A small subtree's columns, with each value replaced by a rank below 64.

use std::ops::Add;

use arrowwood_table::{Bins, Kind};

use super::{Neighbours, ROWS, ReadCodes, lowest, members};
use crate::search::Search;

/// One feature in one small subtree. Ranks keep the values' order, but need not be consecutive.
#[derive(Clone)]
pub(super) struct Ranked {
    pub feature: u32,
    pub is_categorical: bool,
    /// The bit of the missing rows' rank, which is the highest; 0 if there can be none.
    pub missing: u64,
    pub ranks: [u8; ROWS],
    /// What each rank stands for: a code or, if the column is binned, a row of the table.
    meanings: [u32; ROWS],
}

/// The features that a small subtree has looked at so far.
#[derive(Default)]
pub(super) struct Rankings {
    /// The first `used` are this small subtree's.
    all: Vec<Ranked>,
    used: usize,
    /// Each feature's position in `all`, which may be stale.
    positions: Vec<u32>,
    keys: Vec<u64>,
}

impl Ranked {
    /// The code of a rank, if the column is not binned.
    #[inline]
    pub fn code(&self, rank: usize) -> u32 {
        self.meanings[rank % ROWS]
    }
}

impl Rankings {
    /// Starts a small subtree of a table with so many features.
    pub fn forget(&mut self, features: usize) {
        self.used = 0;
        self.positions.resize(features, 0);
    }

    /// A feature that has been asked for already.
    #[inline]
    pub fn known(&self, feature: u32) -> &Ranked {
        &self.all[self.positions[feature as usize] as usize]
    }

    /// The values of two of its ranks.
    #[inline]
    pub fn neighbours(&mut self, feature: u32, search: &Search, ranks: [usize; 2]) -> Neighbours {
        let meanings = ranks.map(|rank| self.known(feature).meanings[rank % ROWS]);
        let Some(bins) = search.features[feature as usize].bins() else { return meanings.map(u64::from) };
        self.keys.clear();
        bins.gather(&meanings, &mut self.keys);
        [self.keys[0], self.keys[1]]
    }

    /// A feature of the small subtree that has so many `rows`, which are these `ids` in the table.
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
                meanings: [0; ROWS],
            });
        }
        let (source, ranked) = (&search.features[feature as usize], &mut self.all[self.used]);
        self.positions[feature as usize] = self.used as u32;
        self.used += 1;

        let (mut codes, missing) = ([0; ROWS], source.cardinality() as u32);
        read(feature, &mut codes[..rows]);
        (ranked.feature, ranked.is_categorical) = (feature, source.kind() == Kind::Categorical);
        search.kernel.vectorise(
            #[inline(always)]
            || {
                let mut bytes = [0; ROWS];
                bytes.iter_mut().zip(&codes).for_each(|(byte, &code)| *byte = code as u8);
                if source.bins().is_none() && (missing as usize) < ROWS {
                    (0..).zip(&mut ranked.meanings).for_each(|(code, meaning)| *meaning = code);
                    (ranked.missing, ranked.ranks) = (1 << missing, bytes);
                    return;
                }
                ranked.ranks = match source.bins() {
                    Some(bins) => binned_ranks(&bytes, missing, (bins, ids), &mut self.keys),
                    None if missing <= u8::MAX.into() => ranks::<_, ROWS>(&bytes, rows),
                    None => ranks::<_, 16>(&codes, rows),
                };
                let absent = where_is(&codes, rows, |code| code == missing);
                ranked.missing = members(absent).next().map_or(0, |row| 1 << ranked.ranks[row]);
                let meanings = if source.bins().is_some() { ids } else { &codes[..rows] };
                for (&rank, &meaning) in ranked.ranks.iter().zip(meanings) {
                    ranked.meanings[usize::from(rank) % ROWS] = meaning;
                }
            },
        );
    }
}

/// The ranks of the rows of a binned column. Values are far away in memory, so they are fetched only for
/// the rows that share a bin.
#[inline(always)]
fn binned_ranks(
    codes: &[u8; ROWS],
    missing: u32,
    (bins, ids): (&Bins, &[u32]),
    keys: &mut Vec<u64>,
) -> [u8; ROWS] {
    let (mut all, mut alike) = (ranks::<_, ROWS>(codes, ids.len()), [0_u8; ROWS]);
    for &other in &codes[..ids.len()] {
        alike.iter_mut().zip(codes).for_each(|(alike, &code)| *alike += u8::from(code == other));
    }
    let sharing = where_is(&alike, ids.len(), |alike| alike > 1)
        & where_is(codes, ids.len(), |code| u32::from(code) != missing);
    if sharing == 0 {
        return all;
    }
    let (mut own_ids, mut own_codes, mut own_keys, count) =
        ([0; ROWS], [0; ROWS], [0; ROWS], sharing.count_ones() as usize);
    for (at, row) in members(sharing).enumerate() {
        (own_ids[at % ROWS], own_codes[at % ROWS]) = (ids[row], codes[row]);
    }
    keys.clear();
    bins.gather(&own_ids[..count], keys);
    own_keys[..count].copy_from_slice(keys);
    let (by_code, by_key) = (ranks::<_, ROWS>(&own_codes, count), ranks::<_, 16>(&own_keys, count));
    for (at, row) in members(sharing).enumerate() {
        all[row] += by_key[at % ROWS] - by_code[at % ROWS];
    }
    all
}

/// A bit for each of the first `rows` values that passes a test.
#[inline(always)]
fn where_is<T: Copy>(values: &[T; ROWS], rows: usize, passes: impl Fn(T) -> bool) -> u64 {
    let mut bits = 0;
    for (row, &value) in values.iter().enumerate() {
        bits |= u64::from(passes(value)) << row;
    }
    bits & lowest(rows)
}

/// For each of the first `rows` keys, how many of them are less, counted for a `BLOCK` at a time in a vector
/// or two. For so few, that beats any sort.
#[inline(always)]
fn ranks<K, const BLOCK: usize>(keys: &[K; ROWS], rows: usize) -> [u8; ROWS]
where
    K: Copy + Ord + Default + From<bool> + Into<u64> + Add<Output = K>,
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
