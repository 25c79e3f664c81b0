use arrowwood_count::Kernel;
use fastrand::Rng;

use crate::random::{self, TestCode, index};

const SLOTS: [usize; 20] = [0, 1, 2, 3, 7, 8, 9, 20, 31, 40, 56, 63, 64, 65, 128, 129, 193, 255, 256, 1000];

fn check_histogram<C: TestCode>() {
    let rng = &mut Rng::with_seed(1);
    for len in random::lengths() {
        for slots in SLOTS {
            let codes = random::codes::<C>(rng, len, slots);
            // The counts past `slots` must be left alone.
            let before: Vec<u32> = (0..slots + 8).map(|_| u32::MAX - rng.u32(..1000)).collect();
            let mut expected = before.clone();
            for slot in codes.iter().map(|&code| index(code)).filter(|&slot| slot < slots) {
                expected[slot] = expected[slot].wrapping_add(1);
            }
            for kernel in Kernel::available() {
                let mut counts = before.clone();
                kernel.histogram(&codes, &mut counts[..slots]);
                assert_eq!(counts, expected, "{kernel:?}, {len} rows, {slots} slots");
            }
        }
    }
}

#[test]
fn histograms_match_a_plain_loop() {
    check_histogram::<u8>();
    check_histogram::<u16>();
    check_histogram::<u32>();
}

#[test]
fn a_long_run_of_one_code_overflows_no_tally() {
    for kernel in Kernel::available() {
        for (code, slots) in [(0, 1), (39, 40), (62, 63), (63, 64), (255, 256)] {
            let mut counts = vec![0; slots];
            kernel.histogram(&vec![code; 300_000], &mut counts);
            assert_eq!(counts[index::<u8>(code)], 300_000, "{kernel:?}, {slots} slots");
        }
    }
}

fn naive_sums<C: TestCode>(codes: &[C], amounts: impl Iterator<Item = i64>, slots: usize) -> Vec<i64> {
    let mut sums = vec![7i128; slots];
    for (&code, amount) in codes.iter().zip(amounts).filter(|&(&code, _)| index(code) < slots) {
        sums[index(code)] += i128::from(amount);
    }
    sums.into_iter().map(|sum| sum as i64).collect()
}

fn check_sums<C: TestCode>() {
    let rng = &mut Rng::with_seed(2);
    for len in random::lengths() {
        let amounts: Vec<[i64; 4]> = (0..len).map(|_| std::array::from_fn(|_| rng.i64(..))).collect();
        let lane = |lane: usize| amounts.iter().map(move |amount| amount[lane]);
        let slots: Vec<usize> = (0..rng.usize(..10)).map(|_| SLOTS[rng.usize(..SLOTS.len())]).collect();
        let columns: Vec<Vec<C>> = slots.iter().map(|&slots| random::codes(rng, len, slots)).collect();
        for kernel in Kernel::available() {
            let mut tables: Vec<_> = slots.iter().map(|&slots| vec![[7; 4]; slots]).collect();
            let mut pairs: Vec<_> =
                columns.iter().zip(&mut tables).map(|(codes, sums)| (&codes[..], &mut sums[..])).collect();
            kernel.sum_channels(&mut pairs, &amounts);
            for (codes, table) in columns.iter().zip(&tables) {
                for at in 0..4 {
                    let expected = naive_sums(codes, lane(at), table.len());
                    assert!(table.iter().map(|sum| sum[at]).eq(expected), "{kernel:?}, {len} rows");
                }
                let mut sums = vec![7; table.len()];
                kernel.sum(codes, &lane(0).collect::<Vec<_>>(), &mut sums);
                assert_eq!(sums, naive_sums(codes, lane(0), table.len()), "{kernel:?}, {len} rows");
            }
        }
    }
}

#[test]
fn sums_match_a_plain_loop() {
    check_sums::<u8>();
    check_sums::<u16>();
    check_sums::<u32>();
}
