//! Trained decision trees and forests. Nothing here trains, or reads a table from a file.
//!
//! - `model/` is what a [`Model`] holds: a [`Tree`] to read or, in a forest, many trees packed for prediction.
//! - `file/` saves and loads it, and checks all that the rest of the code assumes of it.
//! - `predict/` sends rows down it, starting from a [`Router`].

mod criterion;
mod file;
mod float;
mod model;
mod predict;

pub use criterion::{Algorithm, Criterion};
pub use file::{FileError, Number, Scalar};
pub use model::{
    CurvePoint, Feature, Missing, Model, ModelSize, Node, Outcome, PathStep, Split, Target, Test, Tree,
    Tuning, Validation, likeliest,
};
pub use predict::{Blend, Drift, DriftCounts, Estimates, Router, Routes, TypeMismatch};

/// What `arrowwood-train` builds models from. Like the methods that are hidden from the docs, it may change in
/// any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::criterion::Impurity;
    pub use crate::file::as_file;
    pub use crate::float::{bits, power_of_two, rounded};
    pub use crate::model::{
        BinaryNode, BinarySplit, Forest, Leaf, MissingRoute, NodeRef, PackedTree, Path, Predicate, Shrunk,
        class_ranges, joint_path, positions, shares, threshold_type,
    };
}
