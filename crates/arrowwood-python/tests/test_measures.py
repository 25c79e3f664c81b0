"""Frequencies in `rank`, `counts` and `entropy`, against the expanded table."""

import numpy as np
import pyarrow as pa

import arrowwood as aw


def test_frequencies_are_copies():
    rng = np.random.default_rng(0)
    table = pa.table({"x": rng.integers(0, 9, 200), "y": rng.choice(["a", "b"], 200)})
    copies = rng.integers(0, 5, 200)
    expanded = table.take(np.repeat(np.arange(200), copies))
    assert aw.rank(table, "y", frequency=copies).equals(aw.rank(expanded, "y"), check_metadata=True)
    assert aw.counts(table, "y", frequency=copies) == aw.counts(expanded, "y")
    assert aw.entropy(table, "y", given="x", frequency=copies) == aw.entropy(expanded, "y", given="x")
