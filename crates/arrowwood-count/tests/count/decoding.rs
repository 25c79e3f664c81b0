//! Unpacking, spreading and translating.

use std::fmt::Debug;

use arrowwood_count::{Element, Kernel, MalformedRuns, Mask};
use fastrand::Rng;

use crate::random::{TestCode, codes, index, lengths};

fn push_varint(bytes: &mut Vec<u8>, mut number: usize) {
    while number > 0x7F {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

/// At least `len` random codes, and their runs, written a bit at a time.
fn random_runs(rng: &mut Rng, len: usize, width: usize) -> (Vec<usize>, Vec<u8>) {
    let (mut codes, mut bytes) = (Vec::new(), Vec::new());
    while codes.len() < len {
        let count = rng.usize(..100);
        if rng.bool() {
            let code = rng.usize(..1 << width);
            push_varint(&mut bytes, count << 1);
            bytes.extend(&code.to_le_bytes()[..width.div_ceil(8)]);
            codes.extend(vec![code; count]);
        } else {
            let packed: Vec<_> = (0..8 * count).map(|_| rng.usize(..1 << width)).collect();
            let bit = |at: usize| (packed[at / width] >> (at % width) & 1) as u8;
            push_varint(&mut bytes, count << 1 | 1);
            bytes
                .extend((0..count * width).map(|byte| (0..8).map(|at| bit(8 * byte + at) << at).sum::<u8>()));
            codes.extend(packed);
        }
    }
    (codes, bytes)
}

fn decode<C: TestCode>(
    kernel: Kernel,
    bytes: &[u8],
    width: usize,
    len: usize,
) -> Result<Vec<usize>, MalformedRuns> {
    let mut out = vec![C::wrapping(0x5555_5555); len];
    kernel.decode_runs(bytes, width, &mut out)?;
    Ok(out.into_iter().map(index).collect())
}

fn check_runs<C: TestCode>(rng: &mut Rng) {
    for width in 0..=8 * size_of::<C>() {
        for len in [0, 1, 7, 63, 64, 65, 500, 3000] {
            let (codes, mut bytes) = random_runs(rng, len, width);
            for kernel in Kernel::available() {
                assert_eq!(
                    decode::<C>(kernel, &bytes, width, len).unwrap(),
                    codes[..len],
                    "{kernel:?} {width}"
                );
                assert_eq!(decode::<C>(kernel, &bytes, width, codes.len() + 1), Err(MalformedRuns));
            }
            for _ in 0..bytes.len().min(10) {
                let at = rng.usize(..bytes.len());
                bytes[at] = rng.u8(..);
                let damaged = &bytes[..rng.usize(at..=bytes.len())];
                let expected = decode::<C>(Kernel::SCALAR, damaged, width, len);
                for kernel in Kernel::available() {
                    assert_eq!(decode::<C>(kernel, damaged, width, len), expected, "{kernel:?} {width}");
                }
            }
        }
    }
}

#[test]
fn runs_of_every_width_decode_and_damaged_ones_fail_alike() {
    let rng = &mut Rng::with_seed(1);
    check_runs::<u8>(rng);
    check_runs::<u16>(rng);
    check_runs::<u32>(rng);
}

#[test]
fn the_example_in_the_parquet_specification_decodes() {
    let bytes = [0b11, 0b1000_1000, 0b1100_0110, 0b1111_1010];
    for kernel in Kernel::available() {
        assert_eq!(decode::<u8>(kernel, &bytes, 3, 8).unwrap(), [0, 1, 2, 3, 4, 5, 6, 7]);
        assert_eq!(decode::<u8>(kernel, &bytes[..3], 3, 5).unwrap(), [0, 1, 2, 3, 4]);
        assert_eq!(decode::<u8>(kernel, &bytes, 9, 1), Err(MalformedRuns));
    }
}

fn check_spread<T: Element + PartialEq + Debug>(rng: &mut Rng, make: fn(u64) -> T) {
    for len in lengths() {
        let share = [0.0, 0.05, 0.5, 0.95, 1.0][rng.usize(..5)];
        let mut mask = Mask::default();
        mask.reset(len);
        (0..len).filter(|_| rng.f64() < share).for_each(|row| mask.set(row));
        let values: Vec<_> = (0..len).map(|_| make(rng.u64(..))).collect();
        let filler = make(rng.u64(..));
        let mut dense = values.iter().copied();
        let expected: Vec<_> =
            (0..len).map(|row| if mask.get(row) { dense.next().unwrap() } else { filler }).collect();
        for kernel in Kernel::available() {
            let mut found = values.clone();
            kernel.spread(&mut found, &mask, filler);
            assert_eq!(found, expected, "{kernel:?}");
        }
    }
}

#[test]
fn values_spread_to_the_set_bits() {
    let rng = &mut Rng::with_seed(2);
    check_spread(rng, |bits| bits as u8);
    check_spread(rng, |bits| bits as u16);
    check_spread(rng, |bits| bits as u32);
    check_spread(rng, |bits| bits);
}

fn check_translate<C: TestCode, D: TestCode>(rng: &mut Rng) {
    for len in lengths() {
        let table: Vec<_> = (0..rng.usize(..300)).map(|_| D::wrapping(rng.usize(..))).collect();
        let codes = codes::<C>(rng, len, table.len());
        for kernel in Kernel::available() {
            let mut found = vec![D::wrapping(1); len];
            kernel.translate(&codes, &table, &mut found);
            let expected = codes.iter().map(|&code| table.get(index(code)).copied().map_or(0, index));
            assert!(found.into_iter().map(index).eq(expected), "{kernel:?} {len}");
        }
    }
}

#[test]
fn codes_translate_through_tables_of_any_length() {
    let rng = &mut Rng::with_seed(3);
    check_translate::<u8, u8>(rng);
    check_translate::<u8, u16>(rng);
    check_translate::<u32, u8>(rng);
}
