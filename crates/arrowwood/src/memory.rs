//! How much memory a job may use.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;
use std::sync::LazyLock;

use arrow::datatypes::DataType;
use arrowwood_table::value_type;
use bytesize::ByteSize;
use sysinfo::{MemoryRefreshKind, Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// What is assumed of a machine that doesn't say.
const UNKNOWN_MACHINE_BYTES: u64 = 4 << 30;

/// A number of bytes. It prints as `1.5 GiB`, and parses as a memory limit does: from `100MiB`, `2GB`,
/// `1.5g` or plain bytes.
///
/// ```
/// use arrowwood::Size;
///
/// assert_eq!("1.5g".parse(), Ok(Size(1_500_000_000)));
/// assert_eq!(Size(100 << 20).to_string(), "100.0 MiB");
/// assert!("100".parse::<Size>().is_err());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

impl Size {
    /// The least limit that parses. Anything less is more likely to be a forgotten unit.
    const LEAST_LIMIT: Self = Self(16 << 20);
}

impl Display for Size {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        ByteSize(self.0).fmt(f)
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().parse().map(|ByteSize(bytes)| Self(bytes)) {
            Ok(size) if size >= Self::LEAST_LIMIT => Ok(size),
            Ok(size) => Err(format!(
                "{size} is too little; allow at least {}, with a unit as in 500MB or 2GiB",
                Self::LEAST_LIMIT
            )),
            Err(_) => Err("expected a size such as 500MB, 2GiB or 1.5g".to_owned()),
        }
    }
}

/// Whether so many rows can be held in so many `bytes`, within a limit.
pub(crate) fn holds(limit: u64, rows: u64, bytes: u64) -> bool {
    // Rows in memory are numbered in 32 bits.
    rows <= u32::MAX.into() && bytes <= limit
}

/// The bytes of an ordered value in memory. One of no fixed width is held as its rank.
pub(crate) fn value_bytes(data_type: &DataType) -> usize {
    value_type(data_type).primitive_width().unwrap_or(size_of::<u32>())
}

/// Half of what the machine has, or of what this process's control group may use if that is less.
pub(crate) fn default_limit() -> u64 {
    static LIMIT: LazyLock<u64> = LazyLock::new(|| allowed().unwrap_or(UNKNOWN_MACHINE_BYTES) / 2);
    *LIMIT
}

fn allowed() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let machine = Some(system.total_memory()).filter(|&bytes| bytes > 0)?;
    let group = sysinfo::get_current_pid().ok().and_then(|id| {
        let nothing = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, nothing);
        system.process(id).and_then(Process::cgroup_limits)
    });
    Some(group.map_or(machine, |group| group.total_memory.min(machine)))
}
