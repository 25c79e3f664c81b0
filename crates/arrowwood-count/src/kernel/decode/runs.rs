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
                let packed = &bytes[block * packed_block..];
                let codes = match packed.first_chunk() {
                    Some(window) => unpack(window),
                    None => unpack(&pad(packed)),
                };
                write(&mut out[block * BLOCK..], codes);
            }
            bytes = bytes.get(count.saturating_mul(width)..).unwrap_or_default();
        } else {
            let code = bytes.split_off(..width.div_ceil(8)).ok_or(MalformedRuns)?;
            let code = code.iter().rfold(0, |code, &byte| code << 8 | u32::from(byte));
            let ones = u32::MAX / (u32::MAX >> (32 - 8 * size));
            let codes = bytemuck::cast([(code * ones).to_le(); BLOCK / 4]);
            (0..length.div_ceil(BLOCK)).for_each(|block| write(&mut out[block * BLOCK..], codes));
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

/// Writes as much of a block as fits.
#[inline(always)]
fn write(out: &mut [u8], block: [u8; BLOCK]) {
    match out.first_chunk_mut() {
        Some(whole) => *whole = block,
        None => write_last(out, block),
    }
}

#[cold]
fn write_last(out: &mut [u8], block: [u8; BLOCK]) {
    out.copy_from_slice(&block[..out.len()]);
}

#[cold]
fn pad(bytes: &[u8]) -> Window {
    let mut window = [0; _];
    window[..bytes.len()].copy_from_slice(bytes);
    window
}
