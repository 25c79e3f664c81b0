//! Table formats, whose logs say which files and rows count. A file's log is in one of its ancestors.

use std::ffi::OsStr;
use std::io;
use std::path::Path;

use arrowwood_table::Error;
use hashbrown::{HashMap, HashSet};

use super::commits::{JobMarkers, StreamLog};
use crate::storage::handle::Pending;
use crate::storage::object::unreadable;

/// A disk or a bucket.
pub(crate) trait Store: Send + Sync {
    /// Starts to find some of a folder's names. There are none if it is absent, or a bucket won't list it.
    fn names(&self, folder: &Path, which: Names) -> Pending<Option<Vec<String>>>;

    fn read(&self, file: &Path) -> Pending<Vec<u8>>;

    /// A path as messages give it.
    fn shown(&self, path: &Path) -> String;
}

/// The names that are needed. More may be given.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Names {
    /// As many as one request gives.
    First,
    All,
    /// Those that start with an underscore.
    Markers,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Log {
    Delta,
    Hudi,
    Iceberg,
    Paimon,
    /// That of the file sink of Spark's Structured Streaming.
    Stream,
    /// The `_started_` and `_committed_` files of Databricks, which lie beside the data.
    Markers,
}

impl Log {
    const ALL: [Self; 6] =
        [Self::Delta, Self::Hudi, Self::Iceberg, Self::Paimon, Self::Stream, Self::Markers];

    /// Its folder within the table's.
    fn folder(self) -> &'static str {
        match self {
            Self::Delta => "_delta_log",
            Self::Hudi => ".hoodie",
            Self::Iceberg => "metadata",
            Self::Paimon => "snapshot",
            Self::Stream => "_spark_metadata",
            Self::Markers => "",
        }
    }

    /// The format that is refused wherever a folder has this name, since nothing else takes it.
    pub(crate) fn named(name: &OsStr) -> Option<Self> {
        [Self::Delta, Self::Hudi].into_iter().find(|log| name == log.folder())
    }

    /// Whether an object could be part of a log.
    #[cfg(feature = "remote")]
    pub(crate) fn may_have(folder: &str, name: &str) -> bool {
        name.starts_with('_') || Self::ALL.iter().any(|log| folder.rsplit('/').next() == Some(log.folder()))
    }

    pub(crate) fn refusal(self, table: String) -> Error {
        let (format, cure) = match self {
            Self::Delta => ("a Delta Lake table", "deltalake.DeltaTable(path).to_pyarrow_table()"),
            Self::Hudi => ("a Hudi table", "spark.read.format('hudi').load(path).toArrow()"),
            Self::Iceberg => (
                "an Iceberg table",
                "pyiceberg.catalog.load_catalog(catalog).load_table(name).scan().to_arrow()",
            ),
            Self::Paimon => ("a Paimon table", "spark.read.format('paimon').load(path).toArrow()"),
            Self::Stream | Self::Markers => ("the output of Spark", READ_WITH_SPARK),
        };
        Error::ManagedTable { path: table, format, cure }
    }
}

const READ_WITH_SPARK: &str = "spark.read.parquet(path).toArrow()";

/// What a file's name says of who may have written it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Naming {
    is_text: bool,
    has_uuid: bool,
    is_sparks: bool,
}

impl Naming {
    fn of(name: &str) -> Self {
        let is_text =
            |part: &str| ["csv", "tsv", "txt"].iter().any(|extension| part.eq_ignore_ascii_case(extension));
        let is_uuid = |text: &[u8]| {
            let fits = |(at, byte): (usize, &u8)| match at {
                8 | 13 | 18 | 23 => *byte == b'-',
                _ => byte.is_ascii_hexdigit(),
            };
            text.iter().enumerate().all(fits)
        };
        Self {
            is_text: name.split('.').skip(1).any(is_text),
            has_uuid: name.as_bytes().windows(36).any(is_uuid),
            is_sparks: name.starts_with("part-"),
        }
    }

    /// Whether a table could keep such a file in a folder below its own. An export that merely lies
    /// somewhere under a table is no part of it.
    fn suits(self, log: Log, below: &Path) -> bool {
        let are_partitions = |path: &Path| path.iter().all(|name| name.as_encoded_bytes().contains(&b'='));
        match log {
            Log::Delta | Log::Hudi => !self.is_text && (self.has_uuid || are_partitions(below)),
            Log::Iceberg => {
                !self.is_text && (self.has_uuid || below.starts_with("data") || are_partitions(below))
            }
            Log::Paimon => {
                name_of(below).starts_with("bucket-") && below.parent().is_some_and(are_partitions)
            }
            Log::Stream => self.is_sparks && are_partitions(below),
            Log::Markers => self.is_sparks && below.as_os_str().is_empty(),
        }
    }
}

/// The files that Spark has not committed, or has replaced. A file of any other table format is an error.
pub(crate) fn uncommitted<'a>(store: &dyn Store, files: &[&'a Path]) -> Result<HashSet<&'a Path>, Error> {
    // These keep the order of the files, so that an error is always the same one.
    let (mut groups, mut tables) = (Groups::new(), Groups::new());
    for &file in files {
        let (folder, name) = (file.parent().unwrap_or(file), name_of(file));
        let naming = Naming::of(name);
        if let Some((format, cure)) = format_of_file(name, naming) {
            return Err(Error::ManagedTable { path: store.shown(folder), format, cure });
        }
        groups.add((folder.as_os_str(), naming), file);
    }
    for ((folder, naming), members) in &groups.list {
        for table in Path::new(folder).ancestors() {
            let below = Path::new(folder).strip_prefix(table).unwrap_or(table);
            if let Some((format, cure)) = format_of_folder(name_of(table), below) {
                return Err(Error::ManagedTable {
                    path: store.shown(table.parent().unwrap_or(table)),
                    format,
                    cure,
                });
            }
            for log in Log::ALL.into_iter().filter(|&log| naming.suits(log, below)) {
                tables.add((table.as_os_str(), log), members);
            }
        }
    }
    // They are all started first, so that a bucket's run side by side.
    let start = |&((table, log), _): &((&OsStr, Log), _)| {
        let which = match log {
            Log::Stream => Names::All,
            Log::Markers => Names::Markers,
            _ => Names::First,
        };
        store.names(&Path::new(table).join(log.folder()), which)
    };
    let listings: Vec<_> = tables.list.iter().map(start).collect();
    let mut left_out = HashSet::new();
    for (((table, log), members), listing) in tables.list.iter().zip(listings) {
        let (table, members) = (Path::new(table), members.iter().copied().flatten().copied());
        let folder = || table.join(log.folder());
        let failed = |cause: io::Error| unreadable(&store.shown(&folder()), cause);
        let Some(names) = listing().map_err(failed)? else { continue };
        match log {
            Log::Iceberg if !names.iter().any(|name| is_icebergs(name)) => {}
            Log::Paimon
                if !names.iter().any(|name| name.strip_prefix("snapshot-").is_some_and(is_number)) => {}
            Log::Stream => {
                let log = StreamLog::read(store, &folder(), &names).map_err(failed)?;
                left_out.extend(members.filter(|file| !log.has(file.strip_prefix(table).unwrap_or(file))));
            }
            Log::Markers => {
                let markers = JobMarkers::read(store, table, &names).map_err(failed)?;
                left_out.extend(members.filter(|file| markers.hide(name_of(file))));
            }
            _ => return Err(log.refusal(store.shown(table))),
        }
    }
    Ok(left_out)
}

/// Values by key, in the order of the keys' first appearance.
struct Groups<K, V> {
    list: Vec<(K, Vec<V>)>,
    positions: HashMap<K, usize>,
}

impl<K: Copy + Eq + std::hash::Hash, V> Groups<K, V> {
    fn new() -> Self {
        Self { list: Vec::new(), positions: HashMap::new() }
    }

    fn add(&mut self, key: K, value: V) {
        let position = *self.positions.entry(key).or_insert_with(|| {
            self.list.push((key, Vec::new()));
            self.list.len() - 1
        });
        self.list[position].1.push(value);
    }
}

/// The format and the cure, where a data file's name gives them away. DuckLake's log is in a database.
fn format_of_file(name: &str, naming: Naming) -> Option<(&'static str, &'static str)> {
    if name.starts_with("ducklake-") && naming.has_uuid {
        Some(("a DuckLake table", "duckdb.connect('ducklake:' + catalog).table(name)"))
    } else {
        name.ends_with(".lance").then_some(("a Lance dataset", "lance.dataset(path).to_table()"))
    }
}

/// The table format and the cure, where a folder's name and the folders below it give them away.
fn format_of_folder(name: &str, below: &Path) -> Option<(&'static str, &'static str)> {
    // Hive pads a write's number to seven digits, which tells it from a date.
    let write = ["base_", "delta_", "delete_delta_"].iter().find_map(|kind| name.strip_prefix(kind));
    let write = write.and_then(|numbers| numbers.split('_').next());
    if write.is_some_and(|number| number.len() == 7 && number.starts_with('0') && is_number(number)) {
        return Some((
            "a transactional Hive table",
            "pyarrow.Table.from_pandas(pandas.read_sql(query, hive))",
        ));
    }
    // A shell's `*` matches it, so that it can be given without being meant.
    let is_attempt =
        name == "_temporary" && below.iter().next().and_then(OsStr::to_str).is_some_and(is_number);
    is_attempt.then_some(("the output of an unfinished Spark or Hadoop job", READ_WITH_SPARK))
}

/// Whether a name is that of Iceberg's table metadata, or of a manifest, thousands of which may come first.
fn is_icebergs(name: &str) -> bool {
    let version = name.strip_prefix('v').unwrap_or(name).split(['-', '.']).next().unwrap_or_default();
    is_number(version) && name.contains(".metadata.json")
        || name.ends_with("-m0.avro") && Naming::of(name).has_uuid
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(crate) fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}
