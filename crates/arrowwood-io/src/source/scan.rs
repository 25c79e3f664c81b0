//! Streaming a source's rows in bounded memory.

use arrowwood_table::Block;
use arrowwood_table::{Error, Kind, Progress, share_dictionary};
use rayon::prelude::*;

use super::Source;
use crate::decode::{Selected, Waves};

/// The most rows in a block that is scanned.
pub(crate) const BLOCK_ROWS: usize = 32 * 1024;
/// Mapping more than this at once is no quicker.
const MAX_SLICE_BYTES: usize = 64 << 20;

impl Source {
    /// Streams the named columns: `map` sees blocks on all threads, and `sink` takes its results
    /// in row order. The first error, in row order, ends the scan.
    pub fn scan<T: Send, E: From<Error> + Send>(
        self,
        columns: &[String],
        progress: &Progress,
        map: impl Fn(Block) -> Result<T, E> + Sync,
        sink: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let columns = columns.iter().map(|name| self.select(name)).collect::<Result<Vec<_>, _>>()?;
        self.scan_selected(&columns, progress, map, sink)
    }

    /// Like [`Self::scan`], for a `map` that makes `row_bytes` of each row and uses all threads itself. If the
    /// results of whole waves might take more than `room` bytes, it is given a few rows at a time.
    pub fn scan_within<T: Send, E: From<Error> + Send>(
        self,
        columns: &[String],
        (row_bytes, room): (usize, usize),
        progress: &Progress,
        map: impl Fn(Block) -> Result<T, E> + Sync,
        mut sink: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let wave_rows = self.budget.wave_rows(columns.len(), 1, BLOCK_ROWS);
        if wave_rows.saturating_mul(row_bytes) <= room {
            return self.scan(columns, progress, map, sink);
        }
        let most = (room.min(MAX_SLICE_BYTES) / row_bytes).max(1);
        self.scan(columns, progress, Ok, |block| {
            (0..block.rows).step_by(most).try_for_each(|start| {
                progress.check()?;
                let rows = most.min(block.rows - start);
                let pieces = block.pieces.iter().map(|piece| piece.slice(start, rows)).collect();
                sink(map(Block { first_row: block.first_row + start as u64, rows, pieces })?)
            })
        })
    }

    /// About the [memory](crate::ReadOptions::memory) within which it is scanned.
    pub fn memory(&self) -> usize {
        self.budget.kept().saturating_mul(6)
    }

    pub(crate) fn scan_selected<T: Send, E: From<Error> + Send>(
        self,
        columns: &[Selected],
        progress: &Progress,
        map: impl Fn(Block) -> Result<T, E> + Sync,
        mut sink: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let mut waves = self.into_rows(columns, BLOCK_ROWS, progress)?;
        let mut map_wave = || -> Result<Option<Vec<_>>, Error> {
            let Some(mut wave) = waves.next_wave()? else { return Ok(None) };
            share_dictionaries(&mut wave, columns);
            Ok(Some(
                wave.into_par_iter()
                    .map(|block| progress.check().map_err(E::from).and_then(|()| map(block)))
                    .collect(),
            ))
        };
        let mut ready = map_wave()?;
        while let Some(results) = ready {
            let drain = || {
                results.into_iter().try_for_each(|result: Result<T, E>| {
                    progress.check()?;
                    sink(result?)
                })
            };
            let (drained, next) = rayon::join(drain, &mut map_wave);
            drained?;
            ready = next?;
        }
        Ok(())
    }
}

/// Small files and row groups each have their own dictionaries, which every reader would have to look up.
fn share_dictionaries(wave: &mut [Block], columns: &[Selected]) {
    let mut pieces: Vec<Vec<_>> = columns.iter().map(|_| Vec::with_capacity(wave.len())).collect();
    for block in wave {
        pieces.iter_mut().zip(&mut block.pieces).for_each(|(pieces, piece)| pieces.push(piece));
    }
    let categorical =
        pieces.par_iter_mut().zip(columns).filter(|(_, column)| column.kind == Kind::Categorical);
    categorical.for_each(|(pieces, _)| share_dictionary(pieces));
}
