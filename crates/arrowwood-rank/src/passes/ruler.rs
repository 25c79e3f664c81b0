//! Finding where keys fall among some sorted ones.

/// The fewest cells for each mark, which leaves most marks a cell of their own.
const CELLS_PER_MARK: usize = 64;
const MOST_CELLS: usize = 1 << 16;

/// Ascending marks, with an even grid over them that leaves little to search.
pub(super) struct Ruler {
    /// The marks, and then one that no search passes.
    marks: Vec<u64>,
    shift: u32,
    /// The number of marks before each cell, and then before the cell after the last.
    before: Vec<u32>,
}

impl Ruler {
    pub fn new(marks: impl Iterator<Item = u64>) -> Self {
        let mut marks: Vec<_> = marks.collect();
        let (first, last) = (marks.first().copied().unwrap_or(0), marks.last().copied().unwrap_or(0));
        let shift = shift_for(last - first, (marks.len() * CELLS_PER_MARK).clamp(2, MOST_CELLS));
        let mut before = vec![0; ((last - first) >> shift) as usize + 2];
        marks.iter().for_each(|mark| before[((mark - first) >> shift) as usize + 1] += 1);
        (1..before.len()).for_each(|cell| before[cell] += before[cell - 1]);
        marks.push(u64::MAX);
        Self { marks, shift, before }
    }

    /// The number of marks that are at most `key`.
    #[inline]
    pub fn position(&self, key: u64) -> usize {
        let cell =
            (key.saturating_sub(self.marks[0]) >> self.shift).min(self.before.len() as u64 - 2) as usize;
        let (start, end) = (self.before[cell] as usize, self.before[cell + 1] as usize);
        if end - start <= 1 {
            start + usize::from((start < end) & (self.marks[start] <= key))
        } else {
            start + self.marks[start..end].partition_point(|&mark| mark <= key)
        }
    }
}

/// The least shift that brings every offset up to `width` below `cells`, of which there are at least two.
pub(super) fn shift_for(width: u64, cells: usize) -> u32 {
    (u64::BITS - width.leading_zeros()).saturating_sub(cells.ilog2())
}
