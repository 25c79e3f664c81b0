//! Exact decision trees: split search, growth, the model and prediction.
