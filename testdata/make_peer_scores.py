"""Write peer_scores.json: what scikit-learn and Weka make of the columns of flights.parquet.

Needs pandas, pyarrow, scikit-learn, Java, and Weka's jar: make_peer_scores.py /usr/share/java/weka.jar
"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.metrics import mutual_info_score
from sklearn.metrics.cluster import contingency_matrix, expected_mutual_information

HERE = Path(__file__).resolve().parent
# A target, and the step between the rows that are taken.
CASES = [("late", 1), ("late", 300), ("origin", 40), ("carrier", 100)]

# Weka's own command prints too few digits.
WEKA_PROGRAM = """
public class Gains {
    public static void main(String[] args) throws Exception {
        var rows = new weka.core.converters.ConverterUtils.DataSource(args[0]).getDataSet();
        rows.setClassIndex(rows.numAttributes() - 1);
        var evaluator = new weka.attributeSelection.InfoGainAttributeEval();
        evaluator.buildEvaluator(rows);
        for (int i = 0; i < rows.classIndex(); i++) System.out.println(evaluator.evaluateAttribute(i));
    }
}
"""


def by_sklearn(feature: pd.Series, target: pd.Series) -> dict[str, float]:
    levels = pd.factorize(feature)[0]
    expected = expected_mutual_information(contingency_matrix(levels, target, sparse=True), len(target))
    return {"gain": mutual_info_score(levels, target) / math.log(2), "chance": expected / math.log(2)}


def by_weka(features: pd.DataFrame, target: pd.Series, jar: str) -> dict[str, float]:
    table = features.join(target)
    header = "@relation flights\n"
    for name, column in table.items():
        kind = "numeric" if pd.api.types.is_numeric_dtype(column) else f"{{{','.join(column.unique())}}}"
        header += f"@attribute {name} {kind}\n"
    with tempfile.TemporaryDirectory() as folder:
        program, rows = Path(folder, "Gains.java"), Path(folder, "rows.arff")
        program.write_text(WEKA_PROGRAM)
        rows.write_text(f"{header}@data\n{table.to_csv(header=False, index=False)}")
        output = subprocess.check_output(["java", "-cp", jar, program, rows], text=True)
    return dict(zip(features.columns, map(float, output.split()), strict=True))


def main() -> None:
    flights = pd.read_parquet(HERE / "flights.parquet")
    cases = []
    for target, step in CASES:
        features = flights.iloc[::step].copy()
        classes = features.pop(target)
        sklearn = {name: by_sklearn(column, classes) for name, column in features.items()}
        weka = by_weka(features.dropna(axis="columns"), classes, sys.argv[1])
        cases.append({"target": target, "step": step, "sklearn": sklearn, "weka_mdl_gain": weka})
    (HERE / "peer_scores.json").write_text(json.dumps(cases, indent=1) + "\n")


if __name__ == "__main__":
    main()
