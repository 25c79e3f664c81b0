//! What workers are told to do.

use std::io;
use std::path::PathBuf;

use arrowwood_io::{IpcArray, Request, Scheme, Source, Survey};
use arrowwood_rank::Pass;
use arrowwood_table::Progress;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::train::survey;

#[derive(Serialize, Deserialize)]
pub(super) enum Order<'a> {
    /// Turn batches into items that hold these columns compactly.
    Pack {
        table: Table,
        columns: Vec<String>,
    },
    Scan {
        table: Table,
        task: Scan,
    },
    /// Encode a share, given how many rows each has.
    Store {
        table: Table,
        scheme: Scheme,
        sizes: Vec<u64>,
    },
    /// Deal the keys of some columns into shuffle partitions, and then count the distinct ones of each.
    ScatterKeys {
        table: Table,
        pass: Pass,
        partitions_each: usize,
    },
    CountKeys,
    /// This order and those below are passed on to an [`arrowwood_train::Worker`].
    Answer(#[serde(with = "serde_bytes")] &'a [u8]),
    Scatter(#[serde(with = "serde_bytes")] &'a [u8]),
    Grow(#[serde(with = "serde_bytes")] &'a [u8]),
}

/// How a worker opens its share of a table.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Table {
    pub name: String,
    pub origin: ShareOrigin,
    pub conditions: Vec<String>,
    /// A column, or a condition that derives one.
    pub target: String,
    pub memory: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum ShareOrigin {
    Files {
        paths: Vec<PathBuf>,
        shares: usize,
    },
    /// The scheduler's own batches.
    Batches,
    /// Items that hold columns of these names, and of these arrays' types.
    Packed(Vec<(String, IpcArray)>),
}

/// A pass over a table's rows, whose answers from the shares merge.
#[derive(Serialize, Deserialize)]
pub(super) enum Scan {
    /// Its answer is [`Surveyed`].
    Survey { requests: Vec<Request>, filter: Option<String> },
    /// Its answer is an [`arrowwood_rank::Answer`].
    Rank(Pass),
}

/// The survey of some shares, and each one's number and rows.
pub(super) type Surveyed = (Survey, Vec<(usize, u64)>);

impl Scan {
    pub fn run(
        &self,
        share: usize,
        source: Source,
        memory: u64,
        progress: &Progress,
    ) -> Result<Vec<u8>, Error> {
        match self {
            Self::Survey { requests, filter } => {
                let survey = survey(source, requests, filter.as_deref(), memory, progress)?;
                let sizes = vec![(share, survey.rows())];
                to_bytes::<Surveyed>(&(survey, sizes))
            }
            Self::Rank(pass) => {
                let file = source.name().to_owned();
                to_bytes(&pass.run(share, source, progress).map_err(|cause| Error::ranking(&file, cause))?)
            }
        }
    }

    pub fn merge(&self, first: &[u8], second: &[u8]) -> Result<Vec<u8>, Error> {
        match self {
            Self::Survey { .. } => {
                let (mut first, second): (Surveyed, Surveyed) = (from_bytes(first)?, from_bytes(second)?);
                first.0.merge(second.0)?;
                first.1.extend(second.1);
                to_bytes(&first)
            }
            Self::Rank(pass) => {
                let merged = pass.merge(from_bytes(first)?, from_bytes(second)?);
                to_bytes(&merged.map_err(|cause| Error::ranking("the table", cause))?)
            }
        }
    }
}

impl Order<'_> {
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        to_bytes(self)
    }
}

pub(super) fn to_bytes<T: Serialize>(message: &T) -> Result<Vec<u8>, Error> {
    postcard::to_stdvec(&(RELEASE, message)).map_err(|cause| Error::cluster(io::Error::other(cause)))
}

pub(super) fn from_bytes<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Error> {
    let failed = |cause| Error::cluster(io::Error::other(cause));
    match postcard::take_from_bytes::<&str>(bytes).map_err(failed)? {
        (RELEASE, message) => postcard::from_bytes(message).map_err(failed),
        (other, _) => Err(Error::cluster(io::Error::other(format!(
            "one machine has Arrowwood {RELEASE} and another {other:?}; install the same release on all of them"
        )))),
    }
}

const RELEASE: &str = env!("CARGO_PKG_VERSION");
