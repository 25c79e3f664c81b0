//! The commands that read a tree out: `rules` and `export`.

use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use arrowwood::{
    Dialect, Error, ExportFormat, ExportOptions, RulesOptions, SqlOutput, ValidationData, steers_terminal,
};
use clap::Args;

use crate::args::{at_least_one, choice};
use crate::input::Reading;
use crate::progress::watch;
use crate::terminal::{note_all, output_file, print, print_json};

#[derive(Args)]
pub struct Rules {
    /// A model saved by `train`
    model: PathBuf,
    /// Give every rule's rate of this class, highest first
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    class: Option<String>,
    /// Keep only the N best rules for the class, or else the N largest
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    top: Option<NonZeroUsize>,
    /// Print one JSON document, with each rule's SQL condition
    #[arg(long)]
    json: bool,
    /// The database for those conditions
    #[arg(long, value_name = "NAME", value_parser = choice::<Dialect>(), default_value_t, requires = "json")]
    dialect: Dialect,
    #[command(flatten)]
    member: Member,
    #[command(flatten)]
    held_out: HeldOut,
}

#[derive(Args)]
pub struct Export {
    /// A model saved by `train`
    model: PathBuf,
    /// An outline, JSON, one SQL expression, a Graphviz graph, a picture, or a page to explore [default: by OUT's extension, else text]
    #[arg(long, value_parser = choice::<ExportFormat>())]
    format: Option<ExportFormat>,
    /// Write to this file [default: standard output]
    #[arg(short, long = "out", value_name = "OUT")]
    out: Option<PathBuf>,
    /// The database that will run the SQL [default: duckdb]
    #[arg(long, value_name = "NAME", value_parser = choice::<Dialect>())]
    dialect: Option<Dialect>,
    /// What the SQL computes: prediction, leaf or proba:CLASS [default: prediction]
    #[arg(long, value_name = "WHAT")]
    output: Option<SqlOutput>,
    /// Show nodes down to this depth [default: all; for svg and html, what fits]
    #[arg(long, value_name = "N")]
    max_depth: Option<usize>,
    #[command(flatten)]
    member: Member,
    #[command(flatten)]
    held_out: HeldOut,
}

#[derive(Args)]
struct Member {
    /// Which of a forest's trees, from 0
    #[arg(long, value_name = "K")]
    tree: Option<usize>,
    /// Which of several targets
    #[arg(long, value_name = "COL")]
    target: Option<String>,
}

impl From<Member> for arrowwood::Member {
    fn from(Member { tree, target }: Member) -> Self {
        Self { tree, target }
    }
}

#[derive(Args)]
#[command(mut_arg("condition", |condition| condition.requires("data")))]
struct HeldOut {
    /// Add figures on this table, which should hold rows that the tree has not seen
    #[arg(long, value_name = "DATA", num_args = 1..)]
    data: Vec<PathBuf>,
    /// The column that holds each of its rows' weight
    #[arg(long, value_name = "COL", requires = "data")]
    weight: Option<String>,
    /// The column that holds how many copies each of its rows stands for
    #[arg(long, value_name = "COL", requires = "data")]
    frequency: Option<String>,
    #[command(flatten)]
    reading: Reading,
}

impl HeldOut {
    fn rows(self) -> Option<ValidationData> {
        self.reading.optional_data(&self.data).map(|data| ValidationData {
            data,
            weight: self.weight,
            frequency: self.frequency,
        })
    }
}

pub fn rules(args: Rules) -> Result<(), Error> {
    let Rules { model, class, top, json, dialect, member, held_out } = args;
    let model = held_out.reading.model(&model)?;
    let options = RulesOptions {
        class,
        top: top.map(NonZeroUsize::get),
        dialect,
        test: held_out.rows(),
        member: member.into(),
    };
    let rules = watch(|progress| arrowwood::rules(&model, options, progress))?;
    note_all("note", &rules.notes);
    if json { print_json(&rules) } else { print(|out| write!(out, "{rules}")) }
}

pub fn export(args: Export) -> Result<(), Error> {
    let Export { model, format, out, dialect, output, max_depth, member, held_out } = args;
    let inputs: Vec<_> = held_out.data.iter().chain([&model]).map(AsRef::as_ref).collect();
    let format = format.or_else(|| ExportFormat::of(out.as_deref()?)).unwrap_or_default();
    let file = output_file(out, &inputs)?;
    let model = held_out.reading.model(&model)?;
    let options =
        ExportOptions { format, dialect, output, max_depth, test: held_out.rows(), member: member.into() };
    let exported = watch(|progress| arrowwood::export(&model, options, progress))?;
    note_all("note", &exported.notes);
    let fill = |out: &mut dyn Write| out.write_all(exported.text.as_bytes());
    match file {
        Some(file) => file.write(fill),
        // SQL has no escapes for the characters of a column's name.
        None if format == ExportFormat::Sql
            && io::stdout().is_terminal()
            && exported.text.contains(steers_terminal) =>
        {
            Err(Error::writing(io::Error::other(
                "a name in it would steer the terminal; write to a file with -o",
            )))
        }
        None => print(fill),
    }
}
