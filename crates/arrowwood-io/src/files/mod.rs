//! Finding a table's files, and leaving out those that its transaction log has not committed.

mod commits;
mod disk;
pub(crate) mod hive;
pub(crate) mod logs;
pub(crate) mod paths;
pub(crate) mod select;
