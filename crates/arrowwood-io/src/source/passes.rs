//! Reading a source more than once, or a share of it.

use std::ops::Range;

use arrowwood_table::{Error, Progress};

use super::fragment::{Format, Part};
use super::{PHASE, Source};
use crate::cache::Stash;

impl Source {
    /// Makes the named columns readable again and again. Files are so already. A stream is read to its
    /// end, and kept in memory if it fits, or else in a temporary file; its other columns are then gone.
    pub fn settle(mut self, columns: &[String], progress: &Progress) -> Result<Self, Error> {
        let [Part { format: Format::Stream(..), .. }] = self.parts[..] else { return Ok(self) };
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
        let mut part = self.parts.remove(0);
        if let Format::Stream(reader, flat) = part.format {
            part.format =
                Format::Stash(Stash::fill(reader, flat, &part.name, &columns, self.budget, progress)?);
        }
        self.parts.push(part);
        Ok(self)
    }

    /// The number of rows before any filter, which is known unless this is a stream that is not settled.
    pub fn most_rows(&self) -> Option<u64> {
        self.parts.iter().try_fold(0_u64, |sum, part| Some(sum.saturating_add(part.rows()?)))
    }

    /// About the bytes that a settled source's rows take where they are, with Parquet's pages decompressed.
    pub fn stored_bytes(&self) -> u64 {
        let bytes = |part: &Part| match &part.format {
            Format::Parquet(file) => file.page_bytes(),
            Format::Ipc(file) => file.object.len(),
            Format::Csv(file) => file.object.len(),
            Format::Stash(stash) => stash.bytes as u64,
            Format::Stream(..) => 0,
        };
        self.parts.iter().filter(|part| !part.is_skipped).map(bytes).fold(0, u64::saturating_add)
    }

    /// A cheap copy for another pass, unless this is a stream that is not settled. Reading it fails if a
    /// file has changed since it was opened.
    pub fn try_clone(&self) -> Option<Self> {
        Some(Self {
            name: self.name.clone(),
            schema: self.schema.clone(),
            names: self.names.clone(),
            parts: self.parts.iter().map(Part::try_clone).collect::<Option<_>>()?,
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
        for part in self.parts.iter_mut().filter(|part| !part.is_skipped) {
            if let Format::Parquet(file) = &mut part.format {
                let owners: Vec<_> = file.group_rows().map(&mut owner).collect();
                let own = span_of(index, &owners);
                part.is_skipped = own.is_empty();
                file.narrow(own);
            } else {
                part.is_skipped = owner(part.rows().unwrap_or(0)) != index;
            }
        }
        self
    }
}

fn span_of(value: usize, sorted: &[usize]) -> Range<usize> {
    sorted.partition_point(|&other| other < value)..sorted.partition_point(|&other| other <= value)
}
