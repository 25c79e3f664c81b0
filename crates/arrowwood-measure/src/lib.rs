//! Entropy, information gain, gain ratio and Gini from counts.
