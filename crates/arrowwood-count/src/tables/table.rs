//! One feature's counts, by level and class.

/// How many rows have each level of a feature and each class.
///
/// A table with more cells than rows keeps only those that occur. Counts add, so tables of different
/// batches of rows [`merge`](Self::merge) into the table of them all.
#[derive(Clone, Debug)]
pub struct ClassTable {
    levels: usize,
    classes: usize,
    storage: Storage,
}

#[derive(Clone, Debug)]
enum Storage {
    /// Every level's counts in turn, one for each class.
    Dense(Vec<u64>),
    /// The cells that occur, in order.
    Sparse(Vec<Cell>),
}

/// A level, a class and their count.
type Cell = (u32, u32, u64);

impl ClassTable {
    /// Whether `rows` are enough to be worth a count for every cell.
    pub(super) fn is_dense(levels: usize, classes: usize, rows: usize) -> bool {
        (1..=rows).contains(&levels.saturating_mul(classes))
    }

    pub(super) fn dense(levels: usize, classes: usize, counts: Vec<u64>) -> Self {
        Self { levels, classes, storage: Storage::Dense(counts) }
    }

    pub(super) fn sparse(levels: usize, classes: usize, ordered_cells: Vec<Cell>) -> Self {
        Self { levels, classes, storage: Storage::Sparse(ordered_cells) }
    }

    /// The number of levels, whether or not any row has them.
    pub fn levels(&self) -> usize {
        self.levels
    }

    /// The number of classes, whether or not any row has them.
    pub fn classes(&self) -> usize {
        self.classes
    }

    /// The number of rows with this level and class.
    pub fn count(&self, level: u32, class: u32) -> u64 {
        match &self.storage {
            Storage::Dense(counts) if (level as usize) < self.levels && (class as usize) < self.classes => {
                counts[level as usize * self.classes + class as usize]
            }
            Storage::Dense(_) => 0,
            Storage::Sparse(cells) => {
                cells.binary_search_by_key(&(level, class), position).map_or(0, |index| cells[index].2)
            }
        }
    }

    /// The `(level, class, count)` of every cell that some row has, ordered by level and then class.
    pub fn cells(&self) -> impl Iterator<Item = (u32, u32, u64)> {
        let (dense, sparse): (&[u64], &[Cell]) = match &self.storage {
            Storage::Dense(counts) => (counts, &[]),
            Storage::Sparse(cells) => (&[], cells),
        };
        let dense = dense.iter().enumerate().filter(|&(_, &count)| count > 0);
        dense
            .map(|(index, &count)| ((index / self.classes) as u32, (index % self.classes) as u32, count))
            .chain(sparse.iter().copied())
    }

    /// Adds the counts of `other`, growing to its levels and classes if it has more.
    pub fn merge(&mut self, other: &Self) {
        let (levels, classes) = (self.levels.max(other.levels), self.classes.max(other.classes));
        if let Storage::Dense(counts) = &mut self.storage
            && (levels, classes) == (self.levels, self.classes)
        {
            return add_cells(counts, classes, other.cells());
        }
        let mut cells: Vec<Cell> = self.cells().chain(other.cells()).collect();
        *self = if Self::is_dense(levels, classes, cells.len()) {
            let mut counts = vec![0; levels * classes];
            add_cells(&mut counts, classes, cells.into_iter());
            Self::dense(levels, classes, counts)
        } else {
            // A stable sort finds the two ordered runs, and merges them in linear time.
            cells.sort_by_key(position);
            let runs = cells.chunk_by(|a, b| position(a) == position(b));
            let sums = runs.map(|run| (run[0].0, run[0].1, run.iter().map(|cell| cell.2).sum()));
            Self::sparse(levels, classes, sums.collect())
        };
    }
}

/// Tables are equal when their shapes and counts are, however each is stored.
impl PartialEq for ClassTable {
    fn eq(&self, other: &Self) -> bool {
        (self.levels, self.classes) == (other.levels, other.classes) && self.cells().eq(other.cells())
    }
}

impl Eq for ClassTable {}

fn position(&(level, class, _): &Cell) -> (u32, u32) {
    (level, class)
}

fn add_cells(counts: &mut [u64], classes: usize, cells: impl Iterator<Item = Cell>) {
    cells.for_each(|(level, class, count)| counts[level as usize * classes + class as usize] += count);
}
