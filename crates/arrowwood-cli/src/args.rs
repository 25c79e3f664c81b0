//! The command line's grammar.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use arrowwood::{Algorithm, Bootstrap, CategoricalSplit, ClassWeight, Criterion, MaxFeatures, Pruning, Task};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use strum::{ParseError, VariantNames};

use crate::input::Reading;

/// Exact decision trees on Parquet, Arrow and CSV tables.
#[derive(Parser)]
#[command(name = "arrowwood", version, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = at_least_one, global = true, display_order = 100)]
    pub threads: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Grow a tree or a forest from a table
    Train(Box<Train>),
    /// Apply a model to every row of a table
    Predict(Predict),
    /// Score a model on a table that has its target
    Evaluate(Evaluate),
    /// Cut a model's tree back
    Prune(Prune),
    /// Print a model's tree as if-then rules
    Rules(crate::exports::Rules),
    /// Write a model's tree as text, JSON, SQL or a picture
    Export(crate::exports::Export),
    #[command(flatten)]
    Measure(crate::measures::Command),
    /// Print a script that completes commands and options in a shell
    Completions {
        /// The shell that will source it
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Train {
    /// The table to learn from: files, folders, glob patterns, URLs, or - for standard input
    #[arg(required = true)]
    pub data: Vec<PathBuf>,
    /// The column to predict; give it again for each of several
    #[arg(long, value_name = "COL", required = true)]
    pub target: Vec<String>,
    /// Save the model to this file
    #[arg(short, long = "out", value_name = "MODEL")]
    pub out: Option<PathBuf>,
    /// Score the tree on this table
    #[arg(long, value_name = "DATA", num_args = 1.., conflicts_with = "holdout")]
    pub test: Vec<PathBuf>,
    /// Keep this share of the rows out of training, and score the tree on them
    #[arg(long, value_name = "SHARE")]
    pub holdout: Option<f64>,
    /// Print one JSON document instead of the summary
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub columns: Columns,
    #[command(flatten)]
    pub tree: Tree,
    #[command(flatten)]
    pub forest: Forest,
    #[command(flatten)]
    pub pruning: PruneBy,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
#[command(next_help_heading = "Pruning")]
pub struct PruneBy {
    /// How to prune [default: implied by the options below, else the algorithm's]
    #[arg(long, value_name = "METHOD", value_parser = choice::<Pruning>())]
    pub prune: Option<Pruning>,
    /// The price of a leaf, for cost-complexity and entropy-loss [default: chosen by validation]
    #[arg(long, value_name = "A")]
    pub alpha: Option<f64>,
    /// The confidence of pessimistic pruning; less prunes more [default: 0.25]
    #[arg(long, value_name = "C")]
    pub confidence: Option<f64>,
    /// Validate on this table
    #[arg(long, value_name = "DATA", num_args = 1..)]
    pub validation: Vec<PathBuf>,
}

#[derive(Args)]
#[command(allow_negative_numbers = true, mut_arg("condition", |condition| condition.requires("validation")))]
pub struct Prune {
    /// A model saved by `train`
    pub model: PathBuf,
    /// Save the pruned model to this file
    #[arg(short, long = "out", value_name = "MODEL")]
    pub out: PathBuf,
    /// Keep at most this many leaves: the last to go as the price of a leaf rises
    #[arg(long, value_name = "N")]
    pub max_leaves: Option<usize>,
    /// The column that holds each validation row's weight
    #[arg(long, value_name = "COL", requires = "validation")]
    pub weight: Option<String>,
    /// The column that holds how many copies each validation row stands for
    #[arg(long, value_name = "COL", requires = "validation")]
    pub frequency: Option<String>,
    /// Print one JSON document instead of a line of text
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub pruning: PruneBy,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
#[command(next_help_heading = "Columns")]
pub struct Columns {
    /// Learn from these columns only
    #[arg(long, value_name = "COL,...")]
    pub features: Option<Vec<String>>,
    /// Leave these columns out
    #[arg(long, value_name = "COL,...")]
    pub exclude: Vec<String>,
    /// Take these columns' values as unordered levels, whatever their type
    #[arg(long, value_name = "COL,...")]
    pub categorical: Vec<String>,
    /// The column that holds each row's weight
    #[arg(long, value_name = "COL")]
    pub weight: Option<String>,
    /// The column that holds how many copies each row stands for
    #[arg(long, value_name = "COL")]
    pub frequency: Option<String>,
    /// Whether the target is classes or a number [default: guessed from its values]
    #[arg(long, value_parser = choice::<Task>())]
    pub task: Option<Task>,
}

#[derive(Args)]
#[command(next_help_heading = "Tree")]
pub struct Tree {
    /// The kind of tree
    #[arg(long, value_parser = choice::<Algorithm>(), default_value_t)]
    pub algorithm: Algorithm,
    /// The score by which splits compete [default: the algorithm's]
    #[arg(long, value_parser = choice::<Criterion>())]
    pub criterion: Option<Criterion>,
    /// The shape of a split on levels [default: the algorithm's]
    #[arg(long, value_name = "SHAPE", value_parser = choice::<CategoricalSplit>())]
    pub categorical_split: Option<CategoricalSplit>,
    /// The depth at which every node is a leaf; the root is at 0
    #[arg(long, value_name = "N")]
    pub max_depth: Option<usize>,
    /// The least row weight in any branch
    #[arg(long, value_name = "N")]
    pub min_leaf: Option<f64>,
    /// The least row weight in a node that is split
    #[arg(long, value_name = "N")]
    pub min_split: Option<f64>,
    /// The least fall in a node's impurity for which it is split
    #[arg(long, value_name = "X")]
    pub min_gain: Option<f64>,
    /// The same, weighted by the node's share of the rows
    #[arg(long, value_name = "X")]
    pub min_decrease: Option<f64>,
    /// The most leaves; the splits that gain most are made first
    #[arg(long, value_name = "N")]
    pub max_leaves: Option<usize>,
    /// Weight the rows by class: "balanced", or LABEL=WEIGHT,...
    #[arg(long, value_name = "HOW", value_parser = class_weight, allow_hyphen_values = true)]
    pub class_weight: Option<ClassWeight>,
    /// Seeds every random draw
    #[arg(long, value_name = "S", default_value_t)]
    pub seed: u64,
}

#[derive(Args)]
#[command(next_help_heading = "Forest")]
pub struct Forest {
    /// Grow a random forest of this many trees
    #[arg(long, value_name = "N")]
    pub trees: Option<usize>,
    /// The features that each node draws: sqrt, log2, all, a count or a share [default: sqrt for classes, 0.5 for numbers]
    #[arg(long, value_name = "HOW")]
    pub max_features: Option<MaxFeatures>,
    /// The share of the rows to draw for each tree, with replacement, or none [default: 1]
    #[arg(long, value_name = "SHARE")]
    pub bootstrap: Option<Bootstrap>,
    /// Skip the out-of-bag scores and importances
    #[arg(long)]
    pub no_out_of_bag: bool,
}

#[derive(Args)]
pub struct Predict {
    /// A model saved by `train`
    pub model: PathBuf,
    /// A table with the columns that the model tests
    #[arg(required = true)]
    pub data: Vec<PathBuf>,
    /// Write to this .csv, .parquet or .arrow file [default: CSV on standard output]
    #[arg(short, long = "out", value_name = "OUT")]
    pub out: Option<PathBuf>,
    /// Add each class's probability
    #[arg(long)]
    pub proba: bool,
    /// Add the number of the node at which each row ends
    #[arg(long)]
    pub leaf: bool,
    /// Copy these columns from the table
    #[arg(long, value_name = "COL,...")]
    pub keep: Vec<String>,
    /// Fail on unseen levels, and on columns far more often missing than in training
    #[arg(long)]
    pub strict: bool,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Evaluate {
    /// A model saved by `train`
    pub model: PathBuf,
    /// A table with the model's target, and the columns that it tests
    #[arg(required = true)]
    pub data: Vec<PathBuf>,
    /// The column that holds each row's weight
    #[arg(long, value_name = "COL")]
    pub weight: Option<String>,
    /// The column that holds how many copies each row stands for
    #[arg(long, value_name = "COL")]
    pub frequency: Option<String>,
    /// Print one JSON document instead of tables
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub reading: Reading,
}

/// Parses one of an enum's names, and lists them all in help and errors.
pub fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}

/// Parses a count that can't be zero.
pub fn at_least_one(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "expected a whole number from 1 up")
}

/// A label may hold `=` and commas, as in `<=50K=2`: an entry ends at the first comma after `=NUMBER`.
fn class_weight(text: &str) -> Result<ClassWeight, String> {
    if text == "balanced" {
        return Ok(ClassWeight::Balanced);
    }
    let mut weights = Vec::new();
    let mut start = 0;
    for end in text.match_indices(',').map(|(at, _)| at).chain([text.len()]) {
        if let Some((label, weight)) = text[start..end].rsplit_once('=')
            && let Ok(weight) = weight.trim().parse()
        {
            weights.push((label.to_owned(), weight));
            start = end + 1;
        }
    }
    if start <= text.len() {
        return Err("expected \"balanced\", or LABEL=WEIGHT,... such as yes=5,no=1".to_owned());
    }
    Ok(ClassWeight::Given(weights))
}
