//! Files and Arrow streams as dictionary-encoded columns.
