"""Print the seconds that one job takes through the Python package, as time_job.rs does for Rust."""

import importlib
import sys
import time
import warnings
from typing import Any

import arrowwood as aw


def main(verb: str, table: str, model: str, *pairs: str) -> None:
    options: dict[str, Any] = {
        name: int(value) if value.isdigit() else value for name, value in (pair.split("=") for pair in pairs)
    }
    warnings.simplefilter("ignore", aw.ArrowwoodWarning)
    # Imports are left out, as they are for the peers. These would otherwise happen in the first call.
    for module in ("pandas", "arrowwood._model", "arrowwood._measures"):
        importlib.import_module(module)
    start = time.perf_counter()
    match verb:
        case "train":
            aw.train(table, "y", **options).save(model)
        case "predict" | "evaluate":
            getattr(aw.load(model), verb)(table)
        case "entropy":
            aw.entropy(table, **options)
        case _:
            getattr(aw, verb)(table, "y", **options)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
