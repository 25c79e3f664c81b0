"""A pytest plugin that runs scikit-learn's own tests on Arrowwood's estimators.

A test may fail only as `differences.toml` lists: by its name, and with the error given there.
"""

import re
from pathlib import Path

import pytest
import sklearn.ensemble
import sklearn.tree
import tomllib

import arrowwood.sklearn

for module in (sklearn.tree, sklearn.ensemble):
    for name in set(module.__all__) & set(arrowwood.sklearn.__all__):
        setattr(module, name, getattr(arrowwood.sklearn, name))

DIFFERENCES = tomllib.loads(Path(__file__).with_name("differences.toml").read_text())["difference"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and call.excinfo:
        error = f"{call.excinfo.typename}: {call.excinfo.value}"
        for difference in DIFFERENCES:
            if item.originalname in difference["tests"] and re.search(difference["error"], error):
                report.outcome, report.wasxfail = "skipped", difference["reason"]
    return report
