//! The arrowwood command.
fn main() {}
