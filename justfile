set positional-arguments

venv := justfile_directory() / ".venv/bin"

# List the recipes.
default:
    @{{ quote(just_executable()) }} --list

# Run the Rust and Python tests.
test:
    .ci/test

# Run the exports in DuckDB, SQLite, PostgreSQL, Spark, Chromium and Graphviz; docs/exports.md says what to install.
test-exports *options: (install "--requirement" "crates/arrowwood-export/tests/requirements.txt")
    cargo test --workspace --test cli --no-run
    "{{ venv }}/pytest" -p no:cacheprovider crates/arrowwood-export/tests "$@"

# Test the binary on other libraries' files, at the stated limits, and under interruption.
test-files *options: (install "pytest" "deltalake" "duckdb" "numpy" "polars" "pyarrow" "pyiceberg[sql-sqlite]")
    cargo build --release --package arrowwood-cli
    "{{ venv }}/pytest" -p no:cacheprovider crates/arrowwood-cli/tests/files "$@"

# Test the Python package on real Spark, which needs Java 17. `just test` must have installed the package.
test-spark *options: (install "pyspark[sql]")
    "{{ venv }}/pytest" -p no:cacheprovider crates/arrowwood-python/tests/spark "$@"

# Test the estimators on the oldest and newest scikit-learn, and run its own tests on them. It needs micromamba, and `just test` must have built the package.
test-sklearn: (test-estimators "3.10" "1.6" "skl2onnx" "onnxruntime") (test-estimators "3.13" "1.10")
    PYTHONPATH=crates/arrowwood-python/python:crates/arrowwood-python/tests/upstream \
        target/sklearn-1.10/bin/pytest -p swap -p no:cacheprovider --quiet --disable-warnings --pyargs \
        sklearn.tree.tests.test_tree sklearn.tree.tests.test_export sklearn.ensemble.tests.test_forest

[private]
test-estimators python version *more:
    test -x target/sklearn-{{ version }}/bin/pip || micromamba create --quiet --yes \
        --prefix "$PWD/target/sklearn-{{ version }}" --channel conda-forge python={{ python }} pip
    target/sklearn-{{ version }}/bin/pip install --quiet --no-compile --disable-pip-version-check \
        "scikit-learn=={{ version }}.*" pytest matplotlib pandas polars pyarrow m2cgen shap {{ more }}
    PYTHONPATH=crates/arrowwood-python/python target/sklearn-{{ version }}/bin/pytest -p no:cacheprovider --quiet \
        {{ prepend("crates/arrowwood-python/tests/test_", "estimators.py forests.py peer_agreement.py sklearn_tools.py") }}

# Test the binary on URLs, against servers on this machine. SeaweedFS's `weed` and `openssl` must be on the path.
test-remote *options: (install "pytest" "deltalake" "numpy" "pyarrow")
    cargo build --release --package arrowwood-cli
    "{{ venv }}/pytest" -p no:cacheprovider crates/arrowwood-cli/tests/remote "$@"

# Damage each kind of input this many times, within 1 GiB and ten minutes.
fuzz rounds="10000":
    cargo test --workspace --test io --test api --no-run
    ulimit -d 1048576 && ARROWWOOD_FUZZ_ROUNDS={{ rounds }} timeout 600 cargo test --workspace --test io --test api damaged_

# Check formatting, lints, types and the API reference.
lint: (install "ruff==0.17.8" "mypy==2.5.0" "numpy")
    cargo fmt --all --check
    cargo clippy --workspace --all-targets -- --deny warnings
    cargo clippy --package arrowwood --no-default-features -- --deny warnings
    RUSTDOCFLAGS="--deny warnings" cargo doc --workspace --no-deps
    "{{ venv }}/ruff" format --check
    "{{ venv }}/ruff" check
    "{{ venv }}/mypy" --strict --ignore-missing-imports crates/arrowwood-python/python benches testdata

# Time the kernels beside plain loops, as in `just bench histogram/avx512`.
bench *filter:
    cargo bench --package arrowwood-benches -- "$@"

# Time Arrowwood beside its peers, as in `just compare numeric --seed 2`.
compare *options: (install "--requirement" "benches/requirements.txt" ".")
    cargo build --release --package arrowwood-cli --package arrowwood-benches
    "{{ venv }}/python" benches/compare.py "$@"

# Time the Python package beside its peers.
compare-python *options: (install "--requirement" "benches/requirements.txt" ".")
    "{{ venv }}/python" benches/estimators.py "$@"

# Time training on Spark beside MLlib.
compare-spark *options: (install "pyspark[sql]" ".")
    "{{ venv }}/python" benches/on_spark.py "$@"

# Run the tests that need the reference data in this folder.
check-shared folder:
    ARROWWOOD_SHARED={{ quote(join(invocation_directory(), folder)) }} cargo test --workspace -- --ignored

[private]
install *packages:
    @test -x "{{ venv }}/pip" || python3 -m venv .venv
    "{{ venv }}/pip" install --quiet --disable-pip-version-check "$@"
