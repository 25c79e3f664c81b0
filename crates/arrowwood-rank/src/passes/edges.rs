//! Finding where keys fall among some sorted bin edges, with no branch that depends on a key.
//!
//! A few edges are each compared with a whole run of keys. Many are searched by halving, for a run of keys in
//! step.

use arrowwood_count::Kernel;

/// Up to this many edges are each compared with every key, which vectors do faster than a search.
const FEW_EDGES: usize = 64;
/// Keys are taken in runs that stay in registers.
const RUN: usize = 32;

/// The number of ascending `edges` that are at most each key.
pub(super) fn positions(edges: &[u64], keys: &[u64]) -> Vec<u32> {
    let mut positions = Vec::with_capacity(keys.len() + RUN);
    let (runs, rest) = keys.as_chunks::<RUN>();
    let last: [u64; RUN] = std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0));
    Kernel::detect().vectorise(
        #[inline(always)]
        || {
            for run in runs.iter().chain([&last]) {
                let found = if edges.len() <= FEW_EDGES { compare(edges, run) } else { search(edges, run) };
                positions.extend(found.map(|position| position as u32));
            }
        },
    );
    positions.truncate(keys.len());
    positions
}

#[inline(always)]
fn compare(edges: &[u64], keys: &[u64; RUN]) -> [usize; RUN] {
    let mut found = [0; RUN];
    for &edge in edges {
        for (found, &key) in found.iter_mut().zip(keys) {
            *found += usize::from(edge <= key);
        }
    }
    found
}

/// Binary searches in step, so that their loads overlap.
#[inline(always)]
fn search(edges: &[u64], keys: &[u64; RUN]) -> [usize; RUN] {
    let (mut found, mut size) = ([0; RUN], edges.len() + 1);
    while size > 1 {
        let half = size / 2;
        for (found, &key) in found.iter_mut().zip(keys) {
            *found = std::hint::select_unpredictable(edges[*found + half - 1] <= key, *found + half, *found);
        }
        size -= half;
    }
    found
}
