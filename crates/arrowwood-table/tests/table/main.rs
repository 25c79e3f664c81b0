//! The crate against naive code and the Arrow readers, on seeded random data.

mod columns;
mod csv;
mod damage;
mod files;
mod oracle;
mod random;
mod sources;
mod values;
