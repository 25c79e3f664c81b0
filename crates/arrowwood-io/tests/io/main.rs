//! Sources and the columns that they give, against naive code and the Arrow readers, on seeded random data.

mod columns;
mod conditions;
mod csv;
mod damage;
mod dialects;
mod files;
mod folders;
mod formats;
mod oracle;
mod passes;
mod random;
mod sources;
mod urls;
mod values;
