//! The native half of the Python package: keywords in, Arrow tables and JSON out.
//!
//! The functions that users call, with their signatures and documentation, are in `python/arrowwood`.

mod cluster;
mod job;
mod keywords;
mod measures;
mod model;
mod nodes;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::cluster::{Job, cluster_merge, cluster_rank, cluster_train, cluster_work};
    #[pymodule_export]
    use super::job::ArrowwoodError;
    #[pymodule_export]
    use super::measures::{counts, entropy, rank};
    #[pymodule_export]
    use super::model::{Model, train};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &Bound<PyModule>) -> PyResult<()> {
        arrowwood_cli::hide_decoder_panics();
        Ok(())
    }

    /// Runs the command line, and returns its exit status.
    #[pyfunction]
    fn command(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| arrowwood_cli::run(arguments))
    }
}
