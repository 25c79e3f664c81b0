//! Exact decision trees and feature scores on Apache Arrow.
