//! Merging the dictionaries of a column's slices into one, in order.
//!
//! Only the dictionaries' entries are hashed and sorted. That gives each dictionary a table from its own codes to
//! the column's, and the rows are then recoded by looking them up in it.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array, new_empty_array};
use arrow::compute::{concat, sort_to_indices, take};
use arrow::datatypes::{ArrowNativeType, DataType};
use arrowwood_count::Kernel;
use rayon::prelude::*;

use crate::array::codes::{Code, translate};
use crate::array::hash;
use crate::array::slice::{count_rows, split_like};
use crate::{Codes, ColumnSlice, Error, Place, with_codes, with_width};

/// How levels are ordered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    ByValue,
    /// As in the slices' own dictionaries.
    Declared,
}

/// Why dictionaries could not be merged.
#[derive(Debug)]
pub enum MergeError {
    /// The distinct values take more than the 2 GiB that an array holds.
    TooMuchText,
    /// There are more levels than the limit.
    TooManyLevels,
    /// Two dictionaries declare different orders.
    ConflictingOrder,
}

impl MergeError {
    /// The error for a column.
    pub fn at(self, place: Place) -> Error {
        match self {
            Self::TooMuchText => Error::TooMuchText { place },
            Self::TooManyLevels => Error::too_many_levels(place),
            Self::ConflictingOrder => Error::ConflictingOrder { place },
        }
    }
}

/// A column coded by its distinct values.
pub(super) struct Levels {
    pub(super) codes: Codes,
    pub(super) values: ArrayRef,
    pub(super) has_missing: bool,
}

impl Levels {
    /// More than `limit` levels are refused before the work of sorting them.
    pub(super) fn merge(
        slices: Vec<ColumnSlice>,
        data_type: &DataType,
        order: Order,
        limit: usize,
    ) -> Result<Self, MergeError> {
        let declared: Vec<_> =
            slices.iter().filter(|slice| matches!(slice, ColumnSlice::Coded { .. })).collect();
        let declared = dictionaries(declared);
        let code = |slice: ColumnSlice| {
            let (codes, values) = slice.into_coded();
            ColumnSlice::Coded { codes, values }
        };
        let slices: Vec<_> = slices.into_par_iter().map(code).collect();
        let merger = match order {
            Order::ByValue => Merger::by_appearance(&dictionaries(&slices), data_type)?,
            Order::Declared => Merger::as_declared(&slices, data_type, declared)?,
        };
        if merger.cardinality() > limit {
            return Err(MergeError::TooManyLevels);
        }
        let merger = if order == Order::ByValue { merger.sorted() } else { merger };
        Ok(merger.recode(slices))
    }
}

/// The levels of some coded slices, and tables that map each slice's own codes to those levels.
pub(super) struct Merger {
    levels: ArrayRef,
    /// The level of each entry of each of the slices' [`dictionaries`], and then of missing rows.
    tables: Vec<Vec<u32>>,
}

impl Merger {
    pub(super) fn by_value(slices: &[ColumnSlice], data_type: &DataType) -> Result<Self, MergeError> {
        Self::by_appearance(&dictionaries(slices), data_type).map(Self::sorted)
    }

    fn sorted(self) -> Self {
        let Self { levels, mut tables } = self;
        if levels.is_empty() {
            return Self { levels, tables };
        }
        let order: UInt32Array = sort_to_indices(&levels, None, None).expect("levels can be sorted");
        let mut ranks = vec![levels.len() as u32; levels.len() + 1];
        for (rank, &level) in order.values().iter().enumerate() {
            ranks[level as usize] = rank as u32;
        }
        tables.iter_mut().flatten().for_each(|level| *level = ranks[*level as usize]);
        Self { levels: take(&levels, &order, None).expect("a permutation of an array fits"), tables }
    }

    /// Takes the order from the longest declared dictionary, and requires the others to agree.
    /// Slices that declared nothing must add no level.
    fn as_declared(
        slices: &[ColumnSlice],
        data_type: &DataType,
        mut declared: Vec<ArrayRef>,
    ) -> Result<Self, MergeError> {
        declared.sort_by_key(|values| std::cmp::Reverse(values.len()));
        let alone = Self::by_appearance(&declared, data_type)?;
        let missing = alone.cardinality() as u32;
        let agrees = |table: &Vec<u32>| table.iter().filter(|&&level| level != missing).is_sorted();
        let mut all = Self::by_appearance(&[vec![alone.levels], dictionaries(slices)].concat(), data_type)?;
        all.tables.remove(0);
        let consistent = all.cardinality() == missing as usize && alone.tables.iter().all(agrees);
        if consistent { Ok(all) } else { Err(MergeError::ConflictingOrder) }
    }

    fn by_appearance(dictionaries: &[ArrayRef], data_type: &DataType) -> Result<Self, MergeError> {
        if dictionaries.is_empty() {
            return Ok(Self { levels: new_empty_array(data_type), tables: Vec::new() });
        }
        let (codes, levels) = encode_entries(dictionaries)?;
        let mut codes = (0..codes.len()).map(|entry| codes.get(entry));
        let table =
            |values: &ArrayRef| codes.by_ref().take(values.len()).chain([levels.len() as u32]).collect();
        Ok(Self { tables: dictionaries.iter().map(table).collect(), levels })
    }

    pub(super) fn cardinality(&self) -> usize {
        self.levels.len()
    }

    /// Rewrites the slices' codes as one run of levels.
    pub(super) fn recode(self, slices: Vec<ColumnSlice>) -> Levels {
        let missing = self.cardinality();
        let (mut codes, has_missing) = with_width!(missing, C => {
            let (codes, has_missing) = recode::<C>(&slices, &self.tables, missing);
            (C::wrap(codes.into()), has_missing)
        });
        if !has_missing && matches!(missing, 0x100 | 0x1_0000) {
            codes = Codes::concat(&[&codes], missing - 1);
        }
        Levels { codes, values: self.levels, has_missing }
    }
}

/// The known values of one or more arrays, once each.
pub fn distinct(arrays: &[ArrayRef]) -> Result<ArrayRef, MergeError> {
    encode_entries(arrays).map(|(_, values)| values)
}

fn encode_entries(dictionaries: &[ArrayRef]) -> Result<(Codes, ArrayRef), MergeError> {
    let entries = concat(&dictionaries.iter().map(AsRef::as_ref).collect::<Vec<_>>());
    Ok(hash::encode(&entries.map_err(|_| MergeError::TooMuchText)?))
}

/// Gives coded slices one dictionary, if they have so many that it would save their reader work.
pub fn share_dictionary(slices: &mut [&mut ColumnSlice]) {
    let own = dictionaries(slices.iter().map(|slice| &**slice));
    if own.len() > 2
        && slices.iter().all(|slice| matches!(slice, ColumnSlice::Coded { .. }))
        && let Ok(merger) = Merger::by_appearance(&own, own[0].data_type())
    {
        let mut tables = own.iter().zip(&merger.tables).peekable();
        for slice in slices {
            let ColumnSlice::Coded { codes, values } = slice else { continue };
            tables.next_if(|(dictionary, _)| !Arc::ptr_eq(dictionary, values));
            let (_, table) = tables.peek().expect("a table for each dictionary");
            *codes = with_width!(merger.cardinality(), C => {
                let table: Vec<_> = table.iter().map(|&level| C::usize_as(level as usize)).collect();
                let mut shared = vec![C::default(); codes.len()];
                with_codes!(&*codes, codes => Kernel::detect().translate(codes, &table, &mut shared));
                C::wrap(shared.into())
            });
            *values = merger.levels.clone();
        }
    }
}

/// The slices' dictionaries, with one for each run of slices that share theirs.
pub(super) fn dictionaries<'a>(slices: impl IntoIterator<Item = &'a ColumnSlice>) -> Vec<ArrayRef> {
    let mut dictionaries: Vec<_> = slices.into_iter().map(|slice| slice.values().clone()).collect();
    dictionaries.dedup_by(|a, b| Arc::ptr_eq(a, b));
    dictionaries
}

fn recode<C: Code>(slices: &[ColumnSlice], tables: &[Vec<u32>], missing: usize) -> (Vec<C>, bool) {
    let mut codes = vec![C::default(); count_rows(slices)];
    let mut parts = split_like(slices, &mut codes);
    let runs: Vec<_> =
        parts.chunk_by_mut(|a, b| Arc::ptr_eq(a.0.values(), b.0.values())).zip(tables).collect();
    let has_missing = runs.into_par_iter().map(|(run, table)| {
        let table: Vec<_> = table.iter().map(|&level| C::usize_as(level as usize)).collect();
        let write = |(slice, out): &mut (&ColumnSlice, &mut [C])| match slice {
            ColumnSlice::Coded { codes, .. } => translate(codes, &table, out) >= missing && !out.is_empty(),
            ColumnSlice::Plain(_) => unreachable!("plain slices were hashed"),
        };
        run.par_iter_mut().map(write).reduce(|| false, |a, b| a | b)
    });
    let has_missing = has_missing.reduce(|| false, |a, b| a | b);
    (codes, has_missing)
}
