//! Decision trees as text and JSON.
