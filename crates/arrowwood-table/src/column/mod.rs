//! Whole columns, coded in value order.

mod blocks;
mod chunked;
mod levels;
mod ranks;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::filter;
use arrow::datatypes::DataType;
use arrowwood_count::Kernel;
use rayon::prelude::*;

use self::levels::{Levels, Order};
pub use self::levels::{MergeError, distinct, share_dictionary};
use crate::array::hash;
use crate::array::slice::{count_rows, split_like};
use crate::bins::{Bins, MAX_ORDERED_CODES};
use crate::value::key::Storage;
use crate::{Codes, ColumnSlice, Kind, Value, is_numeric, with_codes};

/// A column whose rows are small integer codes, in the order of their values.
#[derive(Clone, Debug)]
pub struct Column {
    name: Arc<str>,
    data_type: DataType,
    kind: Kind,
    len: usize,
    codes: Codes,
    has_missing: bool,
    meaning: Meaning,
}

/// What a column's codes stand for.
#[derive(Clone, Debug)]
enum Meaning {
    /// Each code is a level.
    Levels(ArrayRef),
    /// Each code is a range of values.
    Bins(Arc<Bins>, Storage),
    /// Each code is a range of levels, for values that have no order keys of their own.
    RankBins { bins: Arc<Bins>, ranks: Codes, levels: ArrayRef },
}

impl Column {
    /// Merges a column's slices, all of `data_type`.
    pub(crate) fn encode(
        name: &str,
        data_type: &DataType,
        kind: Kind,
        slices: Vec<ColumnSlice>,
        max_levels: usize,
    ) -> Result<Self, MergeError> {
        let len = count_rows(&slices);
        let (codes, has_missing, meaning) = match (kind, Storage::of(data_type)) {
            (Kind::Categorical, _) => by_level(Levels::merge(slices, data_type, Order::ByValue, max_levels)?),
            (Kind::Ordered, Some(storage)) => by_key(slices, data_type, storage)?,
            (Kind::Ordered, None) => by_rank(Levels::merge(slices, data_type, Order::ByValue, usize::MAX)?),
            (Kind::Ordinal, _) => by_rank(Levels::merge(slices, data_type, Order::Declared, max_levels)?),
        };
        Ok(Self { name: name.into(), data_type: data_type.clone(), kind, len, codes, has_missing, meaning })
    }

    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The [`value_type`](crate::value_type) of the source's column.
    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// How the values relate to each other.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Each row's code, at the narrowest width. That is one byte unless the column is categorical.
    pub fn codes(&self) -> &Codes {
        &self.codes
    }

    /// The number of codes for known rows, and so the code of missing rows.
    /// There may be codes that no row holds.
    pub fn cardinality(&self) -> usize {
        match &self.meaning {
            Meaning::Levels(levels) => levels.len(),
            Meaning::Bins(bins, _) | Meaning::RankBins { bins, .. } => bins.count(),
        }
    }

    /// Whether any row is null or NaN; for one chunk of a larger column, whether any could be.
    pub fn has_missing(&self) -> bool {
        self.has_missing
    }

    /// The rows that are neither null nor NaN, unless all are.
    pub fn known_rows(&self) -> Option<BooleanBuffer> {
        self.has_missing.then(|| self.codes.nulls(self.cardinality()))?.map(NullBuffer::into_inner)
    }

    /// The distinct values in order, unless the column is [`Kind::Ordered`] and binned.
    pub fn levels(&self) -> Option<&ArrayRef> {
        match &self.meaning {
            Meaning::Levels(levels) => Some(levels),
            Meaning::RankBins { levels, .. } if self.kind == Kind::Ordinal => Some(levels),
            _ => None,
        }
    }

    /// The bins, if the column has an order and more than 255 distinct values.
    pub fn bins(&self) -> Option<&Bins> {
        match &self.meaning {
            Meaning::Levels(_) => None,
            Meaning::Bins(bins, _) | Meaning::RankBins { bins, .. } => Some(bins),
        }
    }

    /// The value `t` with `below <= t < above` that is as near their midpoint as the type allows.
    ///
    /// The arguments are keys from [`Bins::gather`] if the column is binned, and otherwise codes.
    /// The threshold of a [`Kind::Ordinal`] column is a position in [`Self::levels`].
    ///
    /// # Panics
    /// If an argument is not the key or code of a known value.
    pub fn threshold(&self, below: u64, above: u64) -> Value {
        if self.kind == Kind::Ordinal {
            return Value::integer(below.midpoint(above));
        }
        self.value(below).midpoint(&self.value(above), &self.data_type)
    }

    /// The value of a key from [`Bins::gather`] if the column is binned, and otherwise of a code.
    ///
    /// # Panics
    /// If that is not the key or code of a known value.
    pub fn value(&self, key: u64) -> Value {
        match &self.meaning {
            Meaning::Bins(_, storage) => storage.value_of(key, &self.data_type),
            Meaning::Levels(levels) | Meaning::RankBins { levels, .. } => {
                Value::at(levels, key as usize).expect("the code of a known value")
            }
        }
    }

    /// Moves the codes out, so that their memory can be reused.
    ///
    /// A column that is not binned has no other record of its rows, so [`Self::to_arrow`],
    /// [`Self::numbers`] and [`Self::into_levels`] then find none.
    pub fn take_codes(&mut self) -> Codes {
        std::mem::take(&mut self.codes)
    }

    /// The column as a dictionary array, which shares the codes unless they are bins.
    pub fn to_arrow(&self) -> ArrayRef {
        let (codes, values) = self.ranks();
        ColumnSlice::Coded { codes, values }.to_encoded()
    }

    /// The `f64` nearest to each row, with NaN for missing rows, if the column is numeric.
    pub fn numbers(&self) -> Option<Vec<f64>> {
        is_numeric(&self.data_type).then(|| numbers(&self.slices()))
    }

    /// The column as a categorical one, with a level for each distinct value.
    pub fn into_levels(self) -> Self {
        if self.kind != Kind::Ordinal && self.bins().is_none() {
            return Self { kind: Kind::Categorical, ..self };
        }
        Self::encode(&self.name, &self.data_type, Kind::Categorical, self.slices(), usize::MAX)
            .expect("any text is in one dictionary already")
    }

    /// The column with a code for each value, in its own order, in place of any bins.
    pub fn into_ranks(self) -> Self {
        match self.meaning {
            Meaning::Levels(_) => self,
            Meaning::RankBins { ranks, levels, .. } => {
                Self { codes: ranks, meaning: Meaning::Levels(levels), ..self }
            }
            Meaning::Bins(..) => Self { kind: Kind::Ordered, ..self.into_levels() },
        }
    }

    fn slices(&self) -> Vec<ColumnSlice> {
        let coded = |codes: &Codes, levels: &ArrayRef| ColumnSlice::Coded {
            codes: codes.clone(),
            values: levels.clone(),
        };
        match &self.meaning {
            Meaning::Levels(levels) => vec![coded(&self.codes, levels)],
            Meaning::RankBins { ranks, levels, .. } => vec![coded(ranks, levels)],
            Meaning::Bins(bins, _) => bins.slices().to_vec(),
        }
    }
}

/// The `f64` nearest to each row of a numeric column's slices.
pub fn numbers(slices: &[ColumnSlice]) -> Vec<f64> {
    let mut numbers = vec![0.0; count_rows(slices)];
    split_like(slices, &mut numbers).into_par_iter().for_each(|(slice, out)| slice.write_numbers(out));
    numbers
}

/// A column's codes, whether any is missing, and their meaning.
type Encoded = (Codes, bool, Meaning);

fn by_level(levels: Levels) -> Encoded {
    (levels.codes, levels.has_missing, Meaning::Levels(levels.values))
}

fn by_rank(levels: Levels) -> Encoded {
    if levels.values.len() <= MAX_ORDERED_CODES {
        return by_level(levels);
    }
    let ranks = levels.codes.to_arrow(levels.values.len());
    let storage = Storage::of(ranks.data_type()).expect("codes are integers");
    let (bins, codes, has_missing) = Bins::fit(vec![ColumnSlice::Plain(ranks)], storage);
    (codes, has_missing, Meaning::RankBins { bins: bins.into(), ranks: levels.codes, levels: levels.values })
}

fn by_key(
    mut slices: Vec<ColumnSlice>,
    data_type: &DataType,
    storage: Storage,
) -> Result<Encoded, MergeError> {
    let few_values = |slice: &ColumnSlice| match slice {
        ColumnSlice::Coded { values, .. } if values.len() <= MAX_ORDERED_CODES => Some(slice.clone()),
        _ => hash::encode_keys(slice, storage, MAX_ORDERED_CODES)
            .map(|(codes, values)| ColumnSlice::Coded { codes, values }),
    };
    // Small row groups each have few values whatever the column has, which a few of them together will show.
    const PEEKED_SLICES: usize = 8;
    const PEEKED_ROWS: usize = 1024;
    let peek = |slice: &ColumnSlice| held_values(&slice.slice(0, slice.len().min(PEEKED_ROWS)), storage);
    let peeked = || slices[..PEEKED_SLICES].iter().map(peek).collect::<Option<Vec<_>>>();
    let may_be_few = slices.len() <= PEEKED_SLICES
        || peeked().is_some_and(|held| distinct(&held).is_ok_and(|values| values.len() <= MAX_ORDERED_CODES));
    if may_be_few && let Some(coded) = slices.par_iter().map(few_values).collect::<Option<Vec<_>>>() {
        let merger = levels::Merger::by_value(&coded, data_type)?;
        if merger.cardinality() <= MAX_ORDERED_CODES {
            return Ok(by_level(merger.recode(coded)));
        }
        // Entries that no row holds must not decide whether a column is binned.
        let held: Vec<_> = coded.par_iter().filter_map(|slice| held_values(slice, storage)).collect();
        if distinct(&held)?.len() <= MAX_ORDERED_CODES {
            return by_key(
                coded.iter().map(|slice| ColumnSlice::Plain(slice.to_arrow())).collect(),
                data_type,
                storage,
            );
        }
        slices = coded;
    }
    let (bins, codes, has_missing) = Bins::fit(join_short(slices), storage);
    Ok((codes, has_missing, Meaning::Bins(bins.into(), storage)))
}

/// The values that an ordered slice's rows hold, unless they are too many for each to have a code.
/// Some may be repeated or missing.
pub fn held_values(slice: &ColumnSlice, storage: Storage) -> Option<ArrayRef> {
    match slice {
        ColumnSlice::Coded { codes, values } if values.len() <= MAX_ORDERED_CODES => {
            let mut counts = vec![0; values.len() + 1];
            with_codes!(codes, codes => Kernel::detect().histogram(codes, &mut counts));
            let is_held = BooleanBuffer::collect_bool(values.len(), |entry| counts[entry] > 0);
            filter(values, &is_held.into()).ok()
        }
        _ => hash::encode_keys(slice, storage, MAX_ORDERED_CODES).map(|(_, values)| values),
    }
}

/// Joins the slices of many small files, among which finding a row would cost more than reading it.
fn join_short(slices: Vec<ColumnSlice>) -> Vec<ColumnSlice> {
    const SHORT_ROWS: usize = 4096;
    const JOINED_ROWS: usize = 256 * 1024;
    let is_short = |slice: &ColumnSlice| slice.len() < SHORT_ROWS;
    let (mut runs, mut rows) = (Vec::<Vec<ColumnSlice>>::new(), 0);
    for slice in slices {
        rows += slice.len();
        match runs.last_mut().filter(|run| rows <= JOINED_ROWS && is_short(&run[0]) && is_short(&slice)) {
            Some(run) => run.push(slice),
            None => {
                rows = slice.len();
                runs.push(vec![slice]);
            }
        }
    }
    runs.into_par_iter().map(|run| ColumnSlice::concat(&run).expect("numbers always fit")).collect()
}
