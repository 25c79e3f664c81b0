use std::fmt::Debug;

use arrowwood_count::{Element, Grouping, Kernel, Mask, Scratch};
use fastrand::Rng;

use crate::random::{self, TestCode, index};

/// Values on either side of a slice, which must be left alone.
const MARGIN: usize = 67;

/// Checks that `reorder` sorts a slice of random values stably by `keys`.
fn check_order<T: Element + PartialEq + Debug>(
    keys: &[usize],
    draw: fn(&mut Rng) -> T,
    reorder: impl Fn(Kernel, &mut [T], &mut Scratch),
) {
    let rng = &mut Rng::with_seed(keys.len() as u64);
    let before: Vec<T> = (0..keys.len() + 2 * MARGIN).map(|_| draw(rng)).collect();
    let mut order: Vec<usize> = (0..keys.len()).collect();
    order.sort_by_key(|&row| keys[row]);
    let mut expected = before.clone();
    order.iter().enumerate().for_each(|(to, from)| expected[MARGIN + to] = before[MARGIN + from]);
    for kernel in Kernel::available() {
        let mut values = before.clone();
        reorder(kernel, &mut values[MARGIN..][..keys.len()], &mut Scratch::default());
        assert!(values == expected, "{kernel:?}, {} rows of {} bytes", keys.len(), size_of::<T>());
    }
}

/// Runs [`check_order`] on every width of element.
macro_rules! check_every_width {
    ($keys:expr, $reorder:expr) => {
        check_order($keys, |rng| rng.u8(..), $reorder);
        check_order($keys, |rng| rng.u16(..), $reorder);
        check_order($keys, |rng| rng.u32(..), $reorder);
        check_order($keys, |rng| rng.f64(), $reorder);
    };
}

#[test]
fn partitioning_matches_a_stable_sort() {
    let rng = &mut Rng::with_seed(5);
    let mut mask = Mask::default();
    for len in random::lengths() {
        for share in [0.0, 0.05, 0.5, 0.95, 1.0] {
            let sides: Vec<usize> = (0..len).map(|_| usize::from(rng.f64() >= share)).collect();
            mask.reset(len);
            (0..len).filter(|&row| sides[row] == 0).for_each(|row| mask.set(row));
            check_every_width!(&sides, |kernel, values, scratch| kernel.partition(values, &mask, scratch));
        }
    }
}

#[test]
#[should_panic(expected = "one bit for each value")]
fn a_mask_of_another_length_is_refused() {
    Kernel::detect().partition(&mut [0u8; 100], &Mask::default(), &mut Scratch::default());
}

fn check_grouping<C: TestCode>(group_counts: &[usize]) {
    let rng = &mut Rng::with_seed(6);
    for len in random::lengths().step_by(7) {
        for &groups in group_counts {
            let codes = random::codes::<C>(rng, len, groups);
            let keys: Vec<usize> = codes.iter().map(|&code| index(code).min(groups)).collect();
            let mut sizes = vec![0; groups + 1];
            keys.iter().for_each(|&key| sizes[key] += 1);

            let grouping = Grouping::new(&codes, groups);
            assert_eq!(grouping.sizes(), &sizes[..groups]);
            check_every_width!(&keys, |kernel, values, scratch| grouping.apply(kernel, values, scratch));
        }
    }
}

#[test]
fn grouping_matches_a_stable_sort() {
    check_grouping::<u8>(&[0, 1, 2, 3, 4, 5, 20, 256, 300]);
    check_grouping::<u16>(&[2, 1000]);
    check_grouping::<u32>(&[3, 100_000]);
}
