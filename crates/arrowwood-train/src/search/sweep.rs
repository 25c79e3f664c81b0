//! Estimates of all the cuts in a short range of codes at once, in vectors.
//!
//! Where a column tells little, as most do in a small node, bounds rule out no half of a range and halving
//! it again and again is slow. The estimates only shortlist: each cut that might win is then scored as ever.

/// The most groups in a sweep, which is a word's bits.
pub(super) const GROUPS: usize = u64::BITS as usize;
/// The most channels.
pub(super) const CHANNELS: usize = 8;
/// Edges are estimated this many at a time.
const BLOCK: usize = 8;
/// Room for every edge, and for reading a block past the last.
const EDGES: usize = GROUPS + 2 * BLOCK;

type Block = [f64; BLOCK];

/// Some groups that have rows. Edge `i` lies before group `i`.
pub(crate) struct Sweep {
    /// For each channel, the sum to the left of each edge.
    lefts: [[i64; EDGES]; CHANNELS],
    /// Each group's place in the range.
    pub places: [u8; GROUPS],
    pub groups: usize,
    /// At least the gain at each edge.
    pub gains: [f64; EDGES],
    /// At least the gain of any cut inside each group, or NaN.
    pub bounds: [f64; EDGES],
    /// What the bounds need of each edge.
    terms: [[f64; EDGES]; 4],
}

impl Default for Sweep {
    fn default() -> Self {
        let zeros = [0.0; EDGES];
        Self {
            lefts: [[0; EDGES]; CHANNELS],
            places: [0; GROUPS],
            groups: 0,
            gains: zeros,
            bounds: zeros,
            terms: [zeros; 4],
        }
    }
}

/// As [`std::array::from_fn`], which is not always inlined, and would then lack the instruction set.
#[inline(always)]
fn from_fn<T: Copy + Default, const N: usize>(element: impl Fn(usize) -> T) -> [T; N] {
    let mut array = [T::default(); N];
    for (at, slot) in array.iter_mut().enumerate() {
        *slot = element(at);
    }
    array
}

#[inline(always)]
fn block<T: Copy + Default>(values: &[T; EDGES], start: usize) -> [T; BLOCK] {
    let start = start.min(EDGES - BLOCK);
    from_fn(|at| values[start + at])
}

#[inline(always)]
fn store(values: &mut [f64; EDGES], start: usize, block: Block) {
    values[start.min(EDGES - BLOCK)..][..BLOCK].copy_from_slice(&block);
}

#[inline(always)]
fn reciprocals(weights: Block) -> Block {
    from_fn(|at| 1.0 / greater(weights[at], f64::MIN_POSITIVE))
}

#[inline(always)]
fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

impl Sweep {
    /// Adds up the groups of a table's `cells`, after the sums in `start`.
    #[inline(always)]
    pub fn load(&mut self, start: &[i64], cells: &[i64]) {
        let (channels, mut groups) = (start.len().min(CHANNELS), 0);
        let mut sums = [0; CHANNELS];
        for channel in 0..channels {
            (sums[channel], self.lefts[channel][0]) = (start[channel], start[channel]);
        }
        for (place, cells) in (0..).zip(cells.chunks_exact(channels)) {
            let mut any = 0;
            for channel in 0..channels {
                (sums[channel], any) = (sums[channel] + cells[channel], any | cells[channel]);
                self.lefts[channel][groups % GROUPS + 1] = sums[channel];
            }
            self.places[groups % GROUPS] = place;
            groups += usize::from(any != 0);
        }
        self.groups = groups;
    }

    /// Writes the sums to the left of an edge.
    #[inline(always)]
    pub fn read(&self, edge: usize, sums: &mut [i64]) {
        sums.iter_mut().zip(&self.lefts).for_each(|(sum, lefts)| *sum = lefts[edge]);
    }

    /// A bit for each group whose figure is not below `least`.
    #[inline(always)]
    pub fn reaching(&self, figures: &[f64; EDGES], least: f64) -> u64 {
        let mut below = 0;
        for (at, &figure) in figures[..GROUPS].iter().enumerate() {
            below |= u64::from(figure < least) << at;
        }
        !below & u64::MAX.unbounded_shr((GROUPS - self.groups) as u32)
    }

    /// The greatest gain at an edge between groups.
    #[inline(always)]
    pub fn greatest_gain(&self) -> f64 {
        let mut best = [f64::MIN; BLOCK];
        for start in (1..self.groups).step_by(BLOCK) {
            let gains = block(&self.gains, start);
            best =
                from_fn(|at| if start + at < self.groups { greater(gains[at], best[at]) } else { best[at] });
        }
        best.into_iter().fold(f64::MIN, greater)
    }

    /// A channel's sums to the left and to the right of a block of edges. Those past the last mean nothing.
    #[inline(always)]
    fn sides(&self, channel: usize, total: i64, start: usize) -> [Block; 2] {
        let lefts = block(&self.lefts[channel % CHANNELS], start);
        [from_fn(|at| lefts[at] as f64), from_fn(|at| total.wrapping_sub(lefts[at]) as f64)]
    }

    /// A channel's sums in a block of groups.
    #[inline(always)]
    fn within(&self, channel: usize, start: usize) -> Block {
        let (low, high) = (
            block(&self.lefts[channel % CHANNELS], start),
            block(&self.lefts[channel % CHANNELS], start + 1),
        );
        from_fn(|at| high[at].wrapping_sub(low[at]) as f64)
    }

    /// Estimates by Gini, for classes with these `totals` and `factors`. `offset` is added to each figure:
    /// a margin for rounding, less the node's own purity. A side's *purity* is its Σ weight² over its weight.
    #[inline(always)]
    pub fn estimate_gini(&mut self, totals: &[i64], factors: &[f64], offset: f64, is_binned: bool) {
        for start in (0..=self.groups).step_by(BLOCK) {
            let (mut weights, mut squares) = ([[0.0; BLOCK]; 2], [[0.0; BLOCK]; 2]);
            for (channel, (&total, factor)) in totals.iter().zip(factors).enumerate() {
                for (side, sums) in self.sides(channel, total, start).into_iter().enumerate() {
                    weights[side] = from_fn(|at| weights[side][at] + sums[at] * factor);
                    squares[side] = from_fn(|at| squares[side][at] + (sums[at] * factor).powi(2));
                }
            }
            let (left, right) = (reciprocals(weights[0]), reciprocals(weights[1]));
            let purities: [Block; 2] =
                [from_fn(|at| squares[0][at] * left[at]), from_fn(|at| squares[1][at] * right[at])];
            store(&mut self.gains, start, from_fn(|at| purities[0][at] + purities[1][at] + offset));
            for (terms, block) in self.terms.iter_mut().zip([purities[0], purities[1], left, right]) {
                store(terms, start, block);
            }
        }
        // The bound by chords: each unit of a class joins the side whose purity it would raise more, if the
        // whole group were of that class.
        for start in (0..if is_binned { self.groups } else { 0 }).step_by(BLOCK) {
            let (before, after) = (block(&self.terms[0], start), block(&self.terms[1], start + 1));
            let (per_left, per_right) = (block(&self.terms[2], start + 1), block(&self.terms[3], start));

            let mut moved = [0.0; BLOCK];
            for (channel, &factor) in factors.iter().enumerate() {
                let own = self.within(channel, start);
                moved = from_fn(|at| moved[at] + own[at] * factor);
            }
            let mut bounds: Block = from_fn(|at| before[at] + after[at] + offset);
            for (channel, (&total, &factor)) in totals.iter().zip(factors).enumerate() {
                let ([left, _], [_, right], own) = (
                    self.sides(channel, total, start),
                    self.sides(channel, total, start + 1),
                    self.within(channel, start),
                );
                bounds = from_fn(
                    #[inline(always)]
                    |at| {
                        let to_left = (2.0 * factor * left[at] + moved[at] - before[at]) * per_left[at];
                        let to_right = (2.0 * factor * right[at] + moved[at] - after[at]) * per_right[at];
                        bounds[at] + own[at] * factor * greater(to_left, to_right)
                    },
                );
            }
            store(&mut self.bounds, start, bounds);
        }
    }

    /// Estimates by squared error, for moments with these `totals`, whose squares are in `squares_unit`.
    #[inline(always)]
    pub fn estimate_variance(&mut self, totals: &[i64], squares_unit: f64, is_binned: bool) {
        let weight = totals[0] as f64;
        for start in (0..=self.groups).step_by(BLOCK) {
            let ([left, right], [left_sum, right_sum]) =
                (self.sides(0, totals[0], start), self.sides(1, totals[1], start));
            let imbalance: Block = from_fn(|at| (left_sum[at] * right[at] - right_sum[at] * left[at]).abs());
            let leverage: Block = from_fn(|at| 1.0 / (left[at] * right[at] * weight));
            store(&mut self.gains, start, from_fn(|at| imbalance[at] * imbalance[at] * leverage[at]));
            store(&mut self.terms[0], start, imbalance);
            store(&mut self.terms[1], start, leverage);
        }
        // The bound by Cauchy-Schwarz. At either end of the node it is infinite, or NaN.
        for start in (0..if is_binned { self.groups } else { 0 }).step_by(BLOCK) {
            let (int_weight, sum, squares) =
                (self.within(0, start), self.within(1, start), self.within(2, start));
            let reach: Block = from_fn(|at| {
                0.5 * weight * (int_weight[at] * squares[at] * squares_unit - sum[at] * sum[at]).sqrt()
            });
            let mut ends = [[0.0; BLOCK]; 2];
            for (edge, end) in (start..).zip(&mut ends) {
                let (imbalance, leverage) = (block(&self.terms[0], edge), block(&self.terms[1], edge));
                *end = from_fn(|at| (imbalance[at] + reach[at]).powi(2) * leverage[at]);
            }
            store(&mut self.bounds, start, from_fn(|at| greater(ends[0][at], ends[1][at])));
        }
    }
}
