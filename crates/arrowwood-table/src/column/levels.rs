//! Merging the dictionaries of a column's pieces into one, in order.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array, new_empty_array};
use arrow::compute::{concat, sort_to_indices, take};
use arrow::datatypes::{ArrowNativeType, DataType};
use arrowwood_count::Kernel;
use rayon::prelude::*;

use crate::array::codes::{Code, translate};
use crate::array::hash;
use crate::array::slice::{count_rows, split_like};
use crate::{Codes, Error, Piece, Place, with_codes, with_width};

/// How levels are ordered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    ByValue,
    /// As in the pieces' own dictionaries.
    Declared,
}

/// Why dictionaries could not be merged.
#[derive(Debug)]
pub enum Fault {
    /// The distinct values take more than the 2 GiB that an array holds.
    TooMuchText,
    /// There are more levels than the limit.
    TooManyLevels,
    /// Two dictionaries declare different orders.
    ConflictingOrder,
}

impl Fault {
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
        pieces: Vec<Piece>,
        data_type: &DataType,
        order: Order,
        limit: usize,
    ) -> Result<Self, Fault> {
        let declared: Vec<_> = pieces.iter().filter(|piece| matches!(piece, Piece::Coded { .. })).collect();
        let declared = dictionaries(declared);
        let code = |piece: Piece| {
            let (codes, values) = piece.into_coded();
            Piece::Coded { codes, values }
        };
        let pieces: Vec<_> = pieces.into_par_iter().map(code).collect();
        let merger = match order {
            Order::ByValue => Merger::by_appearance(&dictionaries(&pieces), data_type)?,
            Order::Declared => Merger::as_declared(&pieces, data_type, declared)?,
        };
        if merger.cardinality() > limit {
            return Err(Fault::TooManyLevels);
        }
        let merger = if order == Order::ByValue { merger.sorted() } else { merger };
        Ok(merger.recode(pieces))
    }
}

/// The levels of some coded pieces, and the way from each piece's codes to theirs.
pub(super) struct Merger {
    levels: ArrayRef,
    /// The level of each entry of each of the pieces' [`dictionaries`], and then of missing rows.
    tables: Vec<Vec<u32>>,
}

impl Merger {
    pub(super) fn by_value(pieces: &[Piece], data_type: &DataType) -> Result<Self, Fault> {
        Self::by_appearance(&dictionaries(pieces), data_type).map(Self::sorted)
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
    /// Pieces that declared nothing must add no level.
    fn as_declared(
        pieces: &[Piece],
        data_type: &DataType,
        mut declared: Vec<ArrayRef>,
    ) -> Result<Self, Fault> {
        declared.sort_by_key(|values| std::cmp::Reverse(values.len()));
        let alone = Self::by_appearance(&declared, data_type)?;
        let missing = alone.cardinality() as u32;
        let agrees = |table: &Vec<u32>| table.iter().filter(|&&level| level != missing).is_sorted();
        let mut all = Self::by_appearance(&[vec![alone.levels], dictionaries(pieces)].concat(), data_type)?;
        all.tables.remove(0);
        let consistent = all.cardinality() == missing as usize && alone.tables.iter().all(agrees);
        if consistent { Ok(all) } else { Err(Fault::ConflictingOrder) }
    }

    fn by_appearance(dictionaries: &[ArrayRef], data_type: &DataType) -> Result<Self, Fault> {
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

    /// Rewrites the pieces' codes as one run of levels.
    pub(super) fn recode(self, pieces: Vec<Piece>) -> Levels {
        let missing = self.cardinality();
        let (mut codes, has_missing) = with_width!(missing, C => {
            let (codes, has_missing) = recode::<C>(&pieces, &self.tables, missing);
            (C::wrap(codes.into()), has_missing)
        });
        if !has_missing && matches!(missing, 0x100 | 0x1_0000) {
            codes = Codes::concat(&[&codes], missing - 1);
        }
        Levels { codes, values: self.levels, has_missing }
    }
}

/// The known values of one or more arrays, once each.
pub fn distinct(arrays: &[ArrayRef]) -> Result<ArrayRef, Fault> {
    encode_entries(arrays).map(|(_, values)| values)
}

fn encode_entries(dictionaries: &[ArrayRef]) -> Result<(Codes, ArrayRef), Fault> {
    let entries = concat(&dictionaries.iter().map(AsRef::as_ref).collect::<Vec<_>>());
    Ok(hash::encode(&entries.map_err(|_| Fault::TooMuchText)?))
}

/// Gives coded pieces one dictionary, if they have so many that it would save their reader work.
pub fn share_dictionary(pieces: &mut [&mut Piece]) {
    let own = dictionaries(pieces.iter().map(|piece| &**piece));
    if own.len() > 2
        && pieces.iter().all(|piece| matches!(piece, Piece::Coded { .. }))
        && let Ok(merger) = Merger::by_appearance(&own, own[0].data_type())
    {
        let mut tables = own.iter().zip(&merger.tables).peekable();
        for piece in pieces {
            let Piece::Coded { codes, values } = piece else { continue };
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

/// The pieces' dictionaries, with one for each run of pieces that share theirs.
pub(super) fn dictionaries<'a>(pieces: impl IntoIterator<Item = &'a Piece>) -> Vec<ArrayRef> {
    let mut dictionaries: Vec<_> = pieces.into_iter().map(|piece| piece.values().clone()).collect();
    dictionaries.dedup_by(|a, b| Arc::ptr_eq(a, b));
    dictionaries
}

fn recode<C: Code>(pieces: &[Piece], tables: &[Vec<u32>], missing: usize) -> (Vec<C>, bool) {
    let mut codes = vec![C::default(); count_rows(pieces)];
    let mut parts = split_like(pieces, &mut codes);
    let runs: Vec<_> =
        parts.chunk_by_mut(|a, b| Arc::ptr_eq(a.0.values(), b.0.values())).zip(tables).collect();
    let has_missing = runs.into_par_iter().map(|(run, table)| {
        let table: Vec<_> = table.iter().map(|&level| C::usize_as(level as usize)).collect();
        let write = |(piece, out): &mut (&Piece, &mut [C])| match piece {
            Piece::Coded { codes, .. } => translate(codes, &table, out) >= missing && !out.is_empty(),
            Piece::Plain(_) => unreachable!("plain pieces were hashed"),
        };
        run.par_iter_mut().map(write).reduce(|| false, |a, b| a | b)
    });
    let has_missing = has_missing.reduce(|| false, |a, b| a | b);
    (codes, has_missing)
}
