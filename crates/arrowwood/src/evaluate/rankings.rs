//! The area under the ROC curve, which needs every different probability. A forest has nearly one a row.

use arrowwood_io::Spill;
use hashbrown::HashMap;

use crate::Error;

/// What an entry takes while its hash table grows.
const ENTRY_BYTES: u64 = 64;
/// The piles that the classes share, unless they are more.
const PILES: usize = 2048;

/// The weights of the positive and the negative rows that get each probability, which is given by its bits.
type Ranking = HashMap<u64, [f64; 2]>;

/// How the rows are ranked for each class against the rest.
pub(super) struct Rankings {
    held: Vec<Ranking>,
    /// Each class has a pile for each of its ranges of probability.
    spill: Option<Spill>,
    ranges: usize,
}

impl Rankings {
    pub(super) fn new(classes: usize) -> Self {
        Self { held: vec![Ranking::new(); classes], spill: None, ranges: PILES.div_ceil(classes) }
    }

    #[inline]
    pub(super) fn add(&mut self, class: u32, probability: f64, positive: f64, negative: f64) {
        add(&mut self.held[class as usize], probability.to_bits(), [positive, negative]);
    }

    /// Moves them to a temporary file if they take more than so many bytes.
    pub(super) fn keep_within(&mut self, bytes: u64) -> Result<(), Error> {
        if self.held.iter().map(Ranking::len).sum::<usize>() as u64 * ENTRY_BYTES <= bytes {
            return Ok(());
        }
        let ranges = self.ranges;
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert(Spill::new(self.held.len() * ranges)?),
        };
        // Small probabilities are the commonest, so their ranges are the narrowest.
        let range = |bits| ((f64::from_bits(bits).sqrt().sqrt() * ranges as f64) as usize).min(ranges - 1);
        for (class, ranking) in self.held.iter_mut().enumerate() {
            for run in descending(std::mem::take(ranking)).chunk_by(|a, b| range(a.0) == range(b.0)) {
                let words = run.iter().flat_map(|&(bits, [yes, no])| [bits, yes.to_bits(), no.to_bits()]);
                let record: Vec<u8> = words.flat_map(u64::to_ne_bytes).collect();
                spill.push(class * ranges + range(run[0].0), &record)?;
            }
        }
        Ok(())
    }

    /// For each class that has both, the chance that a positive row outranks a negative one, a tie counting half.
    /// `actual` has each class's weight. Rows that were not added have a probability of zero.
    pub(super) fn areas_under_roc(mut self, actual: &[f64], total: f64) -> Result<Vec<f64>, Error> {
        if self.spill.is_some() {
            self.keep_within(0)?;
        }
        let mut areas = Vec::new();
        for (class, (held, &positive)) in self.held.into_iter().zip(actual).enumerate() {
            let negative = total - positive;
            if positive <= 0.0 || negative <= 0.0 {
                continue;
            }
            let piles = (class * self.ranges..(class + 1) * self.ranges).rev();
            let spilled = self.spill.iter().flat_map(|spill| piles.clone().map(|pile| read(spill, pile)));
            let (mut area, mut found, mut mistaken) = (0.0, 0.0, 0.0);
            for ranking in spilled.chain([Ok(held)]) {
                for (_, tied) in descending(ranking?) {
                    let (rise, run) = (tied[0] / positive, tied[1] / negative);
                    area += run * (found + rise / 2.0);
                    found += rise;
                    mistaken += run;
                }
            }
            areas.push((area + (1.0 - mistaken) * (found + 1.0) / 2.0).clamp(0.0, 1.0));
        }
        Ok(areas)
    }
}

#[inline]
fn add(ranking: &mut Ranking, bits: u64, [positive, negative]: [f64; 2]) {
    let tied = ranking.entry(bits).or_default();
    *tied = [tied[0] + positive, tied[1] + negative];
}

fn descending(ranking: Ranking) -> Vec<(u64, [f64; 2])> {
    let mut entries: Vec<_> = ranking.into_iter().collect();
    entries.sort_unstable_by(|a, b| f64::from_bits(b.0).total_cmp(&f64::from_bits(a.0)));
    entries
}

fn read(spill: &Spill, pile: usize) -> Result<Ranking, Error> {
    let mut ranking = Ranking::new();
    for record in spill.records(pile) {
        for &[bits, positive, negative] in record?.as_chunks::<8>().0.as_chunks::<3>().0 {
            add(&mut ranking, u64::from_ne_bytes(bits), [positive, negative].map(f64::from_ne_bytes));
        }
    }
    Ok(ranking)
}
