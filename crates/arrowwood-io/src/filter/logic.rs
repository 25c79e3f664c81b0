//! SQL's three-valued logic, 64 rows at a time.
//!
//! Arrow has these in `arrow-arith`, beside much that is slow to optimise and that we never call. With them
//! here, a release build can leave that crate unoptimised.

use arrow::array::{Array, BooleanArray};
use arrow::buffer::{BooleanBuffer, NullBuffer, bitwise_quaternary_op_helper};

/// False if either side is, and otherwise null if either side is. The sides must be equally long.
pub(crate) fn and(left: &BooleanArray, right: &BooleanArray) -> BooleanArray {
    BooleanArray::new(left.values() & right.values(), known(left, right, false))
}

/// True if either side is, and otherwise null if either side is. The sides must be equally long.
pub(super) fn or(left: &BooleanArray, right: &BooleanArray) -> BooleanArray {
    BooleanArray::new(left.values() | right.values(), known(left, right, true))
}

pub(super) fn not(operand: &BooleanArray) -> BooleanArray {
    BooleanArray::new(!operand.values(), operand.nulls().cloned())
}

pub(super) fn is_null(array: &dyn Array) -> BooleanBuffer {
    array.logical_nulls().map_or_else(|| BooleanBuffer::new_unset(array.len()), |known| !known.inner())
}

/// The rows in which both sides are known, or one side has the value that decides the result alone.
fn known(left: &BooleanArray, right: &BooleanArray, deciding: bool) -> Option<NullBuffer> {
    left.nulls().or(right.nulls())?;
    let (rows, flip) = (left.len(), if deciding { 0 } else { u64::MAX });
    let [left_known, right_known] = [left, right]
        .map(|side| side.nulls().map_or_else(|| BooleanBuffer::new_set(rows), |known| known.inner().clone()));
    let bits = [left.values(), &left_known, right.values(), &right_known];
    let known = bitwise_quaternary_op_helper(
        bits.map(BooleanBuffer::inner),
        bits.map(BooleanBuffer::offset),
        rows,
        |a, a_known, b, b_known| a_known & b_known | a_known & (a ^ flip) | b_known & (b ^ flip),
    );
    Some(BooleanBuffer::new(known, 0, rows).into())
}

#[cfg(test)]
mod tests {
    use arrow::compute;

    use super::*;

    #[test]
    fn agrees_with_arrow() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let rows = rng.usize(..200);
            let [a, b] = [(); 2].map(|()| {
                let offset = rng.usize(..70);
                let [values, known] =
                    [(); 2].map(|()| BooleanBuffer::collect_bool(offset + rows, |_| rng.bool()));
                BooleanArray::new(values, rng.bool().then(|| known.into())).slice(offset, rows)
            });
            assert_eq!(and(&a, &b), compute::and_kleene(&a, &b).unwrap());
            assert_eq!(or(&a, &b), compute::or_kleene(&a, &b).unwrap());
            assert_eq!(not(&a), compute::not(&a).unwrap());
            assert_eq!(&is_null(&a), compute::is_null(&a).unwrap().values());
        }
    }
}
