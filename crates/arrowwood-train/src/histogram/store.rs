//! Owns the codes, targets and weights that nodes borrow and reorder, and groups them by class to begin with.

use arrow::buffer::BooleanBuffer;
use arrowwood_count::{Element, Grouping, Kernel, Scratch};
use rayon::prelude::*;

use super::codes::StoredCodes;
use super::labels::placed;
use super::weights::quantise;
use super::{Codes, NodeColumn, NodeLabels, Rows, Run};
use crate::parallel::{LEAST_SHARED_CELLS, WorkspacePool};

/// The targets of all of a table's rows.
#[derive(Clone)]
pub(crate) enum TargetColumn {
    /// Codes from 0 to `classes`, which is the code for no class.
    Classes {
        codes: arrowwood_table::Codes,
        classes: usize,
    },
    Numbers(Vec<f64>),
}

/// The rows to train on, grouped by class.
#[derive(Default)]
pub(crate) struct Store {
    pub columns: Vec<StoredColumn>,
    ids: Vec<u32>,
    int_weights: Vec<i64>,
    /// The classes present; none for a numeric target.
    pub runs: Vec<Run>,
    values: Vec<f64>,
    pub rows: usize,
    /// The weight that an integer weight of 1 stands for.
    pub unit: f64,
}

/// One feature's codes for all the rows of a store.
pub(crate) struct StoredColumn {
    pub feature: u32,
    slots: u32,
    missing: u32,
    pub codes: StoredCodes,
}

impl StoredColumn {
    /// All the rows, uncounted.
    fn lend(&mut self) -> NodeColumn<'_> {
        let codes = match &mut self.codes {
            StoredCodes::U8(codes) => Codes::U8(codes),
            StoredCodes::U16(codes) => Codes::U16(codes),
            StoredCodes::U32(codes) => Codes::U32(codes),
        };
        NodeColumn {
            feature: self.feature,
            slots: self.slots,
            missing: self.missing,
            codes,
            histogram: Vec::new(),
        }
    }

    /// A copy of some rows.
    pub fn take(&self, rows: &[u32]) -> Self {
        fn take<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
            rows.iter().map(|&row| values[row as usize]).collect()
        }
        let codes = match &self.codes {
            StoredCodes::U8(codes) => StoredCodes::U8(take(codes, rows)),
            StoredCodes::U16(codes) => StoredCodes::U16(take(codes, rows)),
            StoredCodes::U32(codes) => StoredCodes::U32(take(codes, rows)),
        };
        Self { codes, ..*self }
    }
}

impl TargetColumn {
    pub fn of(labels: crate::data::Labels) -> Self {
        match labels {
            crate::data::Labels::Classes(mut column) => {
                Self::Classes { codes: column.take_codes(), classes: column.cardinality() }
            }
            crate::data::Labels::Numbers(numbers) => Self::Numbers(numbers.values),
        }
    }
}

impl Store {
    /// Takes the features' codes, in place unless they are shared. `kept` must leave out every row that has
    /// no weight or no numeric target. With no features, it is a list of rows to fetch them for.
    pub fn new(
        features: &mut [arrowwood_table::Column],
        target_column: TargetColumn,
        weights: Option<Vec<f64>>,
        kept: Option<&BooleanBuffer>,
    ) -> Self {
        let wants_ids = features.is_empty() || features.iter().any(|feature| feature.bins().is_some());
        let quantised = |arranger: &Arranger| weights.map(|weights| quantise(&arranger.arrange(weights)));
        Self::arranged(features, target_column, quantised, kept, wants_ids)
    }

    /// Likewise for a part of a table, whose weights are integers already. Features without rows are left out.
    pub fn of_part(
        features: &mut [arrowwood_table::Column],
        target_column: TargetColumn,
        int_weights: Option<Vec<i64>>,
        kept: Option<&BooleanBuffer>,
        wants_ids: bool,
    ) -> Self {
        let int_weights =
            |arranger: &Arranger| int_weights.map(|int_weights| (arranger.arrange(int_weights), 1.0));
        Self::arranged(features, target_column, int_weights, kept, wants_ids)
    }

    fn arranged(
        features: &mut [arrowwood_table::Column],
        target_column: TargetColumn,
        int_weights_and_unit: impl FnOnce(&Arranger) -> Option<(Vec<i64>, f64)>,
        kept: Option<&BooleanBuffer>,
        wants_ids: bool,
    ) -> Self {
        let (table_rows, groups, grouping, values) = match target_column {
            TargetColumn::Classes { codes, classes } => {
                (codes.len(), classes, Some(by_class(&codes, classes, kept)), None)
            }
            TargetColumn::Numbers(values) => {
                let left_out = kept.map(|kept| group(kept.iter().map(|is_kept| usize::from(!is_kept)), 1));
                (values.len(), 1, left_out, Some(values))
            }
        };
        let sizes = grouping.as_ref().map(|grouping| &grouping.sizes()[..groups]);
        let rows = sizes.map_or(table_rows, |sizes| sizes.iter().map(|&size| size as usize).sum());
        let arranger = Arranger { grouping: grouping.as_ref(), rows, scratch: WorkspacePool::default() };

        let features =
            features.par_iter_mut().enumerate().with_min_len(LEAST_SHARED_CELLS / table_rows.max(1));
        let features = features.filter(|(_, feature)| feature.len() == table_rows);
        let (ids, columns) = rayon::join(
            || if wants_ids { arranger.arrange((0..table_rows as u32).collect()) } else { Vec::new() },
            || features.map(|(index, feature)| arranger.column(index, feature)).collect(),
        );
        let (int_weights, unit) = int_weights_and_unit(&arranger).unwrap_or((Vec::new(), 1.0));
        let classes = (0..).zip(sizes.filter(|_| values.is_none()).unwrap_or_default());
        let runs = classes.filter(|&(_, &len)| len > 0).map(|(class, &len)| Run {
            class,
            len,
            int_weight: 0,
            factor: 1.0,
        });
        let values = values.map_or(Vec::new(), |values| arranger.arrange(values));
        let mut store = Self { columns, ids, int_weights, runs: runs.collect(), values, rows, unit };
        super::labels::weigh(&mut store.runs, &store.int_weights);
        store
    }

    /// A store of columns whose rows are already grouped into `classes`, each given with its number of rows.
    pub fn of_classes(
        columns: Vec<StoredColumn>,
        classes: impl Iterator<Item = (u32, u32)>,
        weights: &[f64],
    ) -> Self {
        let (int_weights, unit) = quantise(weights);
        let runs = classes.map(|(class, len)| Run { class, len, int_weight: 0, factor: 1.0 }).collect();
        Self { columns, ids: Vec::new(), int_weights, runs, values: Vec::new(), rows: weights.len(), unit }
    }

    /// Each row's number in the table.
    pub fn ids(&self) -> &[u32] {
        &self.ids
    }

    #[inline]
    pub fn int_weight_at(&self, position: usize) -> i64 {
        self.int_weights.get(position).copied().unwrap_or(1)
    }

    /// The rows with other integer weights, less those that get none. It has no columns.
    pub fn reweighed(&self, int_weights: &[i64]) -> Self {
        let (mut bag, mut drawn) = (Self { unit: self.unit, ..Self::default() }, vec![0; self.rows]);
        for (position, &int_weight) in (0..).zip(int_weights) {
            drawn[bag.rows] = position;
            bag.rows += usize::from(int_weight > 0);
        }
        drawn.truncate(bag.rows);

        let positions = || drawn.iter().map(|&position: &u32| position as usize);
        bag.ids = positions().map(|at| self.ids[at]).collect();
        bag.int_weights = positions().map(|at| int_weights[at]).collect();
        bag.values =
            if self.values.is_empty() { Vec::new() } else { positions().map(|at| self.values[at]).collect() };
        let before = |end: usize| drawn.partition_point(|&position| (position as usize) < end) as u32;
        bag.runs = placed(&self.runs)
            .map(|(&run, own)| Run { len: before(own.end) - before(own.start), ..run })
            .collect();
        bag
    }

    /// The rows of the root.
    pub fn root(&mut self) -> Rows<'_> {
        let labels = match self.runs.is_empty() {
            true => NodeLabels::numbers(&mut self.values, &mut self.int_weights, None),
            false => NodeLabels::classes(self.runs.as_slice().into(), &mut self.int_weights),
        };

        let columns = self.columns.iter_mut().map(StoredColumn::lend);
        Rows { depth: 0, labels, ids: &mut self.ids, columns: columns.collect() }
    }
}

/// Puts a column's rows in the store's order, and drops those that are left out.
struct Arranger<'a> {
    grouping: Option<&'a Grouping>,
    rows: usize,
    scratch: WorkspacePool<Scratch>,
}

impl Arranger<'_> {
    /// Takes a feature's codes, in place unless they are shared.
    fn column(&self, index: usize, feature: &mut arrowwood_table::Column) -> StoredColumn {
        let codes = match feature.take_codes() {
            arrowwood_table::Codes::U8(codes) => StoredCodes::U8(self.arrange(codes.into())),
            arrowwood_table::Codes::U16(codes) => StoredCodes::U16(self.arrange(codes.into())),
            arrowwood_table::Codes::U32(codes) => StoredCodes::U32(self.arrange(codes.into())),
        };
        let missing = feature.cardinality() as u32;
        StoredColumn {
            feature: index as u32,
            slots: missing + u32::from(feature.has_missing()),
            missing,
            codes,
        }
    }

    fn arrange<T: Element>(&self, mut values: Vec<T>) -> Vec<T> {
        if let Some(grouping) = self.grouping {
            self.scratch.lend(|scratch| grouping.apply(Kernel::detect(), &mut values, scratch));
        }
        values.truncate(self.rows);
        values
    }
}

/// Groups the rows that are kept by class. Any others come last.
fn by_class(codes: &arrowwood_table::Codes, classes: usize, kept: Option<&BooleanBuffer>) -> Grouping {
    match (codes, kept) {
        (arrowwood_table::Codes::U8(codes), None) => Grouping::new(codes, classes),
        (arrowwood_table::Codes::U8(codes), Some(kept)) => group(
            codes.iter().zip(kept).map(|(&code, is_kept)| if is_kept { code.into() } else { classes }),
            classes,
        ),
        _ => {
            let is_kept = |row| kept.is_none_or(|kept| kept.value(row));
            group(
                (0..codes.len()).map(|row| if is_kept(row) { codes.get(row) as usize } else { classes }),
                classes,
            )
        }
    }
}

/// Plans to order rows by keys of at most `last`, each key being a group. Narrow keys are planned with vectors.
pub(crate) fn group(keys: impl Iterator<Item = usize>, last: usize) -> Grouping {
    match arrowwood_table::Codes::collect(keys, last) {
        arrowwood_table::Codes::U8(keys) => Grouping::new(&keys, last + 1),
        arrowwood_table::Codes::U16(keys) => Grouping::new(&keys, last + 1),
        arrowwood_table::Codes::U32(keys) => Grouping::new(&keys, last + 1),
    }
}
