"""Write some tables, and the trees that Weka's J48 grows on them: make.py WEKA_JAR.

With --time TABLE TARGET, print instead the seconds that J48 takes to train on a Parquet file.
Needs Java, numpy, pandas and pyarrow. PyPI's python-weka-wrapper3 holds the jar.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

HERE = Path(__file__).resolve().parent
OPTIONS = {"pruned": [], "unpruned": ["-U"], "cautious": ["-C", "0.05", "-M", "5"]}


def generated(seed: int, rows: int, classes: int, missing: float) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    levels = {f"c{size}": rng.choice(size, rows, p=rng.dirichlet(np.ones(size))) for size in (2, 4, 9)}
    numbers = {"whole": rng.poisson(4, rows), "real": rng.normal(size=rows).round(3)}
    score = sum(rng.normal(size=9)[codes] for codes in levels.values())
    score += np.sin(numbers["whole"]) + numbers["real"] + rng.normal(size=rows) / 2
    texts = {name: [f"v{code}" for code in codes] for name, codes in levels.items()}
    table = pd.DataFrame(texts | numbers).mask(rng.random((rows, 5)) < missing)
    return table.assign(y=[f"k{code}" for code in pd.qcut(score, classes, labels=False)])


def tables() -> dict[str, pd.DataFrame]:
    flights = pd.read_parquet(HERE.parent / "flights.parquet").sample(2500, random_state=0)
    return {
        "complete": generated(1, 500, 2, missing=0),
        "gaps": generated(2, 400, 3, missing=0.1),
        "sparse": generated(3, 400, 4, missing=0.35),
        "flights": flights.drop(columns="dest").rename(columns={"late": "y"}).reset_index(drop=True),
    }


def j48(jar: Path, table: pd.DataFrame, options: list[str]) -> Any:
    """Train on a table whose last column is the class. Levels are declared in sorted order."""
    lines, cells = ["@relation table"], {}
    for number, (name, column) in enumerate(table.items()):
        if column.dtype.kind in "iuf" and name != table.columns[-1]:
            lines.append(f"@attribute a{number} numeric")
            cells[name] = column.astype(float)
        else:
            codes, levels = pd.factorize(column.astype(object), sort=True)
            lines.append(f"@attribute a{number} {{{','.join(map(str, range(len(levels))))}}}")
            cells[name] = pd.Series(codes, dtype="Int64").mask(codes < 0)
    rows = pd.DataFrame(cells).to_csv(header=False, index=False, na_rep="?")
    with tempfile.NamedTemporaryFile("w", suffix=".arff") as file:
        file.write("\n".join([*lines, "@data", rows]))
        file.flush()
        java = ["java", "--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp", str(jar)]
        command = [*java, str(HERE / "J48Nodes.java"), file.name, *options]
        return json.loads(subprocess.check_output(command))


def write(jar: Path, name: str, table: pd.DataFrame) -> None:
    table.to_parquet(HERE / f"{name}.parquet", compression="zstd")
    fixture: dict[str, Any] = {"table": f"j48/{name}.parquet", "target": "y"}
    for setting, options in OPTIONS.items():
        tree = j48(jar, table, options)
        fixture[setting] = [
            [None if column is None else table.columns[column], threshold, np.round(weights, 6).tolist()]
            for column, threshold, weights in tree["nodes"]
        ]
        fixture.setdefault("probabilities", np.round(tree["probabilities"], 9).tolist())
    (HERE / f"{name}.json").write_text(json.dumps(fixture, separators=(",", ":")) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jar", type=Path)
    parser.add_argument("--time", nargs=2, metavar=("TABLE", "TARGET"))
    args = parser.parse_args()
    if args.time:
        table = pd.read_parquet(args.time[0])
        table[args.time[1]] = table.pop(args.time[1])
        print(j48(args.jar, table, [])["seconds"])
    else:
        for name, table in tables().items():
            write(args.jar, name, table)


if __name__ == "__main__":
    main()
