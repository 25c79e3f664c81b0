//! Vectorised counting and partitioning of dictionary codes.
