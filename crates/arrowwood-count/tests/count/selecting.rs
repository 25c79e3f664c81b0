use std::collections::BTreeSet;

use arrowwood_count::{CodeSet, Kernel, Mask};
use fastrand::Rng;

use crate::random::{self, TestCode};

fn check_selection<C: TestCode>() {
    let rng = &mut Rng::with_seed(3);
    let mut mask = Mask::default();
    for len in random::lengths() {
        for slots in [0, 2, 20, 129, 256, 257, 1024, 3000] {
            let codes = random::codes::<C>(rng, len, slots);
            let share = [0.01, 0.3, 0.6, 1.0][rng.usize(..4)];
            let members: BTreeSet<u32> = (0..slots as u32).filter(|_| rng.f64() < share).collect();
            let set = CodeSet::of(slots, members.iter().copied());
            let expected: Vec<u32> =
                (0..len as u32).filter(|&row| members.contains(&codes[row as usize].into())).collect();
            for kernel in Kernel::available() {
                kernel.select(&codes, &set, &mut mask);
                let selected = (0..len as u32 + 70).filter(|&row| mask.get(row as usize));
                assert!(selected.eq(expected.iter().copied()), "{kernel:?}, {len} rows, {slots} slots");
                assert_eq!((mask.len(), mask.count()), (len, expected.len()));

                let mut positions = vec![u32::MAX];
                kernel.positions(&codes, &set, &mut positions);
                assert_eq!(
                    positions.split_first(),
                    Some((&u32::MAX, &expected[..])),
                    "{kernel:?}, {len} rows"
                );
            }
        }
    }
}

#[test]
fn masks_and_positions_match_a_filter() {
    check_selection::<u8>();
    check_selection::<u16>();
    check_selection::<u32>();
}

#[test]
fn a_set_ignores_codes_beyond_its_slots() {
    let set = CodeSet::of(3, [1, 3, 300, u32::MAX]);
    assert!((0..400).chain([u32::MAX]).filter(|&code| set.contains(code)).eq([1]));
}

#[test]
fn a_mask_behaves_as_a_list_of_booleans() {
    let rng = &mut Rng::with_seed(4);
    let mut mask = Mask::default();
    for len in 0..200 {
        mask.reset(len);
        let mut bits = vec![false; len];
        for _ in 0..len {
            let row = rng.usize(..len + 5);
            mask.set(row);
            bits.iter_mut().skip(row).take(1).for_each(|bit| *bit = true);
            if rng.u8(..16) == 0 {
                mask.invert();
                bits.iter_mut().for_each(|bit| *bit = !*bit);
            }
            let rows = rng.usize(..len + 5)..rng.usize(..len + 70);
            let expected = rows.clone().filter(|&row| bits.get(row) == Some(&true)).count();
            assert_eq!(mask.count_in(rows), expected);
            assert_eq!(mask.count(), bits.iter().filter(|&&bit| bit).count());
        }
    }
}
