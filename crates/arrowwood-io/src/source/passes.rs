//! Reading a source more than once, or a share of it.

use std::ops::Range;

use arrowwood_table::{Error, Progress};

use super::fragment::{Format, Fragment};
use super::{PHASE, Source};
use crate::cache::Cache;

impl Source {
    /// Makes the named columns readable again and again. Files are so already. A stream is read to its
    /// end, and kept in memory if it fits, or else in a temporary file; its other columns are then gone.
    pub fn cache(mut self, columns: &[String], progress: &Progress) -> Result<Self, Error> {
        let [Fragment { format: Format::Stream(..), .. }] = self.fragments[..] else { return Ok(self) };
        let mut positions: Vec<_> = self.filters.iter().flat_map(|bound| &bound.positions).copied().collect();
        for name in columns {
            let position = self.position(name)?;
            positions.extend(self.derivation(position).map_or(&[position][..], |bound| &bound.positions));
        }
        positions.sort_unstable();
        positions.dedup();
        let columns = positions
            .into_iter()
            .map(|at| self.select_at(at).map(|column| self.as_stored(column)))
            .collect::<Result<Vec<_>, _>>()?;

        progress.begin(PHASE, 0);
        let mut fragment = self.fragments.remove(0);
        if let Format::Stream(reader, flat) = fragment.format {
            fragment.format =
                Format::Cache(Cache::fill(reader, flat, &fragment.name, &columns, self.budget, progress)?);
        }
        self.fragments.push(fragment);
        Ok(self)
    }

    /// The number of rows before any filter, which is known unless this is a stream that is not cached.
    pub fn most_rows(&self) -> Option<u64> {
        self.fragments.iter().try_fold(0_u64, |sum, fragment| Some(sum.saturating_add(fragment.rows()?)))
    }

    /// About the bytes that a cached source's rows take where they are, with Parquet's pages decompressed.
    pub fn stored_bytes(&self) -> u64 {
        let bytes = |fragment: &Fragment| match &fragment.format {
            Format::Parquet(file) => file.page_bytes(),
            Format::Ipc(file) => file.object.len(),
            Format::Csv(file) => file.object.len(),
            Format::Cache(cache) => cache.bytes as u64,
            Format::Stream(..) => 0,
        };
        self.fragments.iter().filter(|fragment| !fragment.is_skipped).map(bytes).fold(0, u64::saturating_add)
    }

    /// A cheap copy for another pass, unless this is a stream that is not cached. Reading it fails if a
    /// file has changed since it was opened.
    pub fn try_clone(&self) -> Option<Self> {
        Some(Self {
            name: self.name.clone(),
            schema: self.schema.clone(),
            names: self.names.clone(),
            fragments: self.fragments.iter().map(Fragment::try_clone).collect::<Option<_>>()?,
            filters: self.filters.clone(),
            derived: self.derived.clone(),
            converted: self.converted.clone(),
            column_notes: self.column_notes.clone(),
            budget: self.budget,
        })
    }

    /// The `index`th of `of` consecutive runs of the rows, with the whole table's schema. They are about
    /// equal, but are cut only between files and between Parquet's row groups, so some may be empty.
    #[must_use]
    pub fn share(mut self, index: usize, of: usize) -> Self {
        let total = u128::from(self.most_rows().unwrap_or(0));
        let mut before = 0;
        // A run of rows goes to the share that holds its middle.
        let mut owner = |rows: u64| {
            let twice_middle = 2 * before + u128::from(rows);
            before += u128::from(rows);
            (twice_middle * of as u128 / (2 * total + 1)) as usize
        };
        for fragment in self.fragments.iter_mut().filter(|fragment| !fragment.is_skipped) {
            if let Format::Parquet(file) = &mut fragment.format {
                let owners: Vec<_> = file.group_rows().map(&mut owner).collect();
                let own = span_of(index, &owners);
                fragment.is_skipped = own.is_empty();
                file.narrow(own);
            } else {
                fragment.is_skipped = owner(fragment.rows().unwrap_or(0)) != index;
            }
        }
        self
    }
}

fn span_of(value: usize, sorted: &[usize]) -> Range<usize> {
    sorted.partition_point(|&other| other < value)..sorted.partition_point(|&other| other <= value)
}
