//! The grammar of the commands that measure information.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::LazyLock;

use arrowwood::measure::Unit;
use arrowwood::{Binning, Measure, Roles, Selection, Task};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use strum::VariantNames;

use crate::args::{at_least_one, choice};
use crate::input::Reading;

#[derive(Subcommand)]
pub enum Command {
    /// Score each column by how much it tells about a target
    Rank(Rank),
    /// Count each value of each column with each class
    Counts(Counts),
    /// Measure the entropy of columns, alone or given others
    Entropy(Entropy),
    /// Time reading, counting, scoring and growing on this machine
    Bench(Bench),
}

#[derive(Args)]
pub struct Rank {
    /// The table to score
    #[arg(required = true)]
    pub data: Vec<PathBuf>,
    /// The column that the others tell about
    #[arg(long, value_name = "COL")]
    pub target: String,
    /// The score to order by [default: the one that is adjusted for chance]
    #[arg(long, value_name = "MEASURE", value_parser = measure())]
    pub by: Option<Measure>,
    /// How an ordered column is scored: N bins of equal weight, auto, threshold, mdl or values
    #[arg(long, value_name = "HOW", default_value = "auto")]
    pub bins: Binning,
    /// The unit of information
    #[arg(long, value_parser = choice::<Unit>(), default_value_t)]
    pub unit: Unit,
    /// The number of columns to show or select, and of pairs
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    pub top: Option<NonZeroUsize>,
    /// Choose columns that don't repeat each other: ten, unless --top says otherwise
    #[arg(long, value_name = "METHOD", value_parser = choice::<Selection>())]
    pub select: Option<Selection>,
    /// Also find pairs of columns that tell more together than apart
    #[arg(long)]
    pub pairs: bool,
    /// Print one JSON document with every score, instead of a table
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub columns: Columns,
    /// Whether the target is classes or a number [default: guessed from its values]
    #[arg(long, value_parser = choice::<Task>())]
    pub task: Option<Task>,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Counts {
    /// The table to count
    #[arg(required = true)]
    pub data: Vec<PathBuf>,
    /// The column whose values are the classes
    #[arg(long, value_name = "COL")]
    pub target: String,
    /// How an ordered column is counted: N bins of equal weight, auto, threshold, mdl or values
    #[arg(long, value_name = "HOW", default_value = "values")]
    pub bins: Binning,
    /// Write to this .csv, .parquet or .arrow file [default: CSV on standard output]
    #[arg(short, long = "out", value_name = "OUT")]
    pub out: Option<PathBuf>,
    /// Print one JSON document instead of CSV
    #[arg(long, conflicts_with = "out")]
    pub json: bool,
    #[command(flatten)]
    pub columns: Columns,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Entropy {
    /// The table to measure
    #[arg(required = true)]
    pub data: Vec<PathBuf>,
    /// The columns whose joint entropy is wanted
    #[arg(long, value_name = "COL,...", required = true)]
    pub of: Vec<String>,
    /// The columns that are taken as known
    #[arg(long, value_name = "COL,...")]
    pub given: Vec<String>,
    /// The unit of information
    #[arg(long, value_parser = choice::<Unit>(), default_value_t)]
    pub unit: Unit,
    /// The column that holds each row's weight
    #[arg(long, value_name = "COL")]
    pub weight: Option<String>,
    /// The column that holds how many copies each row stands for
    #[arg(long, value_name = "COL")]
    pub frequency: Option<String>,
    /// The number of values to list, commonest first [default: 20, or all with --json]
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    pub top: Option<NonZeroUsize>,
    /// Print one JSON document instead of tables
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Bench {
    /// The table to time [default: a built-in one]
    #[arg(requires = "target")]
    pub data: Vec<PathBuf>,
    /// The table's target
    #[arg(long, value_name = "COL", requires = "data")]
    pub target: Option<String>,
    /// How often to time each stage
    #[arg(long, value_name = "N", default_value = "5", value_parser = at_least_one)]
    pub repeat: NonZeroUsize,
    /// Print one JSON document instead of a table
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub columns: Columns,
    /// Whether the target is classes or a number [default: guessed from its values]
    #[arg(long, value_parser = choice::<Task>(), requires = "data")]
    pub task: Option<Task>,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
#[command(next_help_heading = "Columns")]
#[group(requires = "data")]
pub struct Columns {
    /// Use these columns only
    #[arg(long, value_name = "COL,...")]
    features: Option<Vec<String>>,
    /// Leave these columns out
    #[arg(long, value_name = "COL,...")]
    exclude: Vec<String>,
    /// Take these columns' values as unordered levels, whatever their type
    #[arg(long, value_name = "COL,...")]
    categorical: Vec<String>,
    /// The column that holds each row's weight
    #[arg(long, value_name = "COL")]
    weight: Option<String>,
    /// The column that holds how many copies each row stands for
    #[arg(long, value_name = "COL")]
    frequency: Option<String>,
}

/// Parses a measure's name, also with underscores, as JSON has it.
fn measure() -> impl TypedValueParser<Value = Measure> {
    static KEYS: LazyLock<Vec<String>> =
        LazyLock::new(|| Measure::VARIANTS.iter().map(|name| name.replace('-', "_")).collect());
    let names =
        Measure::VARIANTS.iter().zip(&*KEYS).map(|(name, key)| PossibleValue::new(name).alias(key.as_str()));
    PossibleValuesParser::new(names).try_map(|name| name.replace('_', "-").parse::<Measure>())
}

impl Columns {
    pub fn with_target(self, target: String) -> Roles {
        let Self { features, exclude, categorical, weight, frequency } = self;
        Roles { target, features, exclude, categorical, weight, frequency }
    }
}
