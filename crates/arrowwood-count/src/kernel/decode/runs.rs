//! Parquet's hybrid of repeated and bit-packed runs, for any way of unpacking one block.
//!
//! Each run starts with a variable-length integer. If that is even, half of it counts the repeats of the
//! one code that follows. If it is odd, half of it counts the groups of eight packed codes that follow.
//!
//! Runs are often short, so each is written in whole blocks, and the next overwrites any excess.

use crate::Code;

/// The bytes of codes that are written at once.
pub(super) const BLOCK: usize = 64;

/// Packed bytes for one block, and enough beyond them to read a word at any of their offsets.
pub(super) type Window = [u8; BLOCK + 8];

/// Bytes are not the runs that they should be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("its run-length encoding is malformed")]
pub struct MalformedRuns;

/// `unpack` gives a block's codes from the start of a window.
#[inline(always)]
pub(super) fn decode<C: Code>(
    mut bytes: &[u8],
    width: usize,
    out: &mut [C],
    unpack: impl Fn(&Window) -> [u8; BLOCK],
) -> Result<(), MalformedRuns> {
    let size = size_of::<C>();
    let packed_block = BLOCK / size * width / 8;
    let mut out: &mut [u8] = bytemuck::cast_slice_mut(out);
    while !out.is_empty() {
        let header = take_varint(&mut bytes)?;
        let (is_packed, count) = (header & 1 == 1, header >> 1);
        let length = count.saturating_mul(if is_packed { 8 * size } else { size }).min(out.len());
        if is_packed {
            // Some writers leave out the padding of the last group.
            if bytes.len() < (length / size).saturating_mul(width).div_ceil(8) {
                return Err(MalformedRuns);
            }
            for block in 0..length.div_ceil(BLOCK) {
                let (packed, out) = (&bytes[block * packed_block..], &mut out[block * BLOCK..]);
                // Sharing code between the two cases would send every block through the stack.
                match (packed.first_chunk(), out.first_chunk_mut()) {
                    (Some(window), Some(whole)) => *whole = unpack(window),
                    _ => copy_prefix(&unpack(&pad(packed)), out),
                }
            }
            bytes = bytes.get(count.saturating_mul(width)..).unwrap_or_default();
        } else {
            let code = bytes.split_off(..width.div_ceil(8)).ok_or(MalformedRuns)?;
            let code = code.iter().rfold(0, |code, &byte| code << 8 | u32::from(byte));
            let ones = u32::MAX / (u32::MAX >> (32 - 8 * size));
            let repeated = || bytemuck::cast::<_, [u8; BLOCK]>([(code * ones).to_le(); BLOCK / 4]);
            for block in 0..length.div_ceil(BLOCK) {
                let out = &mut out[block * BLOCK..];
                match out.first_chunk_mut() {
                    Some(whole) => *whole = repeated(),
                    None => copy_prefix(&repeated(), out),
                }
            }
        }
        out = &mut out[length..];
    }
    Ok(())
}

#[inline(always)]
fn take_varint(bytes: &mut &[u8]) -> Result<usize, MalformedRuns> {
    let mut number = 0;
    for shift in (0..u32::BITS).step_by(7) {
        let byte = bytes.split_off_first().ok_or(MalformedRuns)?;
        number |= usize::from(byte & 0x7F) << shift;
        if byte & 0x80 == 0 {
            return Ok(number);
        }
    }
    Err(MalformedRuns)
}

/// Copies as many bytes as both slices have.
#[cold]
fn copy_prefix(from: &[u8], to: &mut [u8]) {
    let length = from.len().min(to.len());
    to[..length].copy_from_slice(&from[..length]);
}

fn pad(bytes: &[u8]) -> Window {
    let mut window = [0; _];
    copy_prefix(bytes, &mut window);
    window
}
