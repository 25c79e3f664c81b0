//! SQL conditions on a table's rows.
//!
//! A condition is parsed once into a small tree. A comparison with a value tests only a slice's dictionary, if it
//! has one, and each row then takes the verdict of its entry.

mod compare;
pub(crate) mod logic;
mod parse;

use std::fmt::Display;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrowwood_table::{ColumnSlice, Error, abridged};

use self::compare::{Literal, Operator, canonical, with_column, with_literal};
use self::logic::{and, is_null, not, or};

/// A test of each row that is true, false or null, such as `origin = 'JFK' AND month < 7`.
///
/// It is made of comparisons, `IN`, `BETWEEN`, `IS NULL`, `IS TRUE`, `AND`, `OR`, `NOT` and brackets.
#[derive(Clone, Debug)]
pub struct Condition {
    text: String,
    columns: Vec<String>,
    root: Node,
}

/// Columns are positions in [`Condition::columns`].
#[derive(Clone, Debug)]
enum Node {
    Constant(Option<bool>),
    /// Whether a column is so related to any of some values.
    Compare(usize, Operator, Vec<Literal>),
    CompareColumns(usize, Operator, usize),
    IsNull(usize),
    /// Like its operand, but false in place of null.
    IsTrue(Box<Node>),
    Not(Box<Node>),
    All(Vec<Node>),
    Any(Vec<Node>),
}

/// What is wrong with a condition.
type Problem = String;

impl Condition {
    /// Parses a condition.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let (root, columns) = parse::parse(text).map_err(|problem| refusal(text, problem))?;
        Ok(Self { text: text.to_owned(), columns, root })
    }

    /// Whether text that is no column's name was meant as a condition, rather than as a name.
    pub fn is_meant(text: &str) -> bool {
        let is_operator = |word: &str| {
            ["and", "or", "not", "in", "is", "between"].iter().any(|known| word.eq_ignore_ascii_case(known))
        };
        text.contains(['<', '>', '='])
            || text.trim().contains(' ') && text.split([' ', '(', ')']).any(is_operator)
    }

    /// The condition as it was given, without spaces around it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The names that it uses for columns.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// Tests some rows, given as a slice for each of [`Self::columns`].
    pub(crate) fn evaluate(&self, slices: &[&ColumnSlice], rows: usize) -> Result<BooleanArray, Error> {
        self.test(&self.root, slices, rows).map_err(|problem| self.refuse(problem))
    }

    /// Refuses to compare by their text the levels of a column that declares another order.
    pub(crate) fn check_order(&self, is_ordinal: impl Fn(usize) -> bool) -> Result<(), Error> {
        let mut nodes = vec![&self.root];
        while let Some(node) = nodes.pop() {
            let (operator, columns) = match node {
                Node::Compare(column, operator, _) => (operator, [*column; 2]),
                Node::CompareColumns(left, operator, right) => (operator, [*left, *right]),
                _ => {
                    nodes.extend(node.operands());
                    continue;
                }
            };
            if let Some(column) =
                columns.into_iter().find(|&column| operator.needs_order() && is_ordinal(column))
            {
                let name = &self.columns[column];
                return Err(self.refuse(format!(
                    "{name:?} has levels in a declared order; list those you want with IN"
                )));
            }
        }
        Ok(())
    }

    pub(crate) fn refuse(&self, problem: impl Display) -> Error {
        refusal(&self.text, problem.to_string())
    }

    fn test(&self, node: &Node, slices: &[&ColumnSlice], rows: usize) -> Result<BooleanArray, Problem> {
        let test = |node| self.test(node, slices, rows);
        Ok(match node {
            Node::Constant(None) => BooleanArray::new_null(rows),
            Node::Constant(Some(truth)) => vec![*truth; rows].into(),
            Node::Compare(column, operator, literals) => by_value(slices[*column], |values| {
                join(
                    or,
                    literals
                        .iter()
                        .map(|literal| with_literal(values, *operator, literal, &self.columns[*column])),
                )
            })?,
            Node::CompareColumns(left, operator, right) => {
                let [a, b] = [left, right].map(|&column| canonical(&slices[column].to_arrow()));
                with_column(&a, *operator, &b).ok_or_else(|| {
                    let [left, right] =
                        [left, right].map(|&column| (&self.columns[column], slices[column].data_type()));
                    format!(
                        "{:?} holds {} and {:?} holds {}, which can't be compared",
                        left.0, left.1, right.0, right.1
                    )
                })?
            }
            Node::IsNull(column) => {
                let known = by_value(slices[*column], |values| {
                    Ok(BooleanArray::new(is_null(values), values.logical_nulls()))
                })?;
                is_null(&known).into()
            }
            Node::IsTrue(operand) => match test(operand)?.into_parts() {
                (truths, Some(known)) => (&truths & known.inner()).into(),
                (truths, None) => truths.into(),
            },
            Node::Not(operand) => not(&test(operand)?),
            Node::All(operands) => join(and, operands.iter().map(test))?,
            Node::Any(operands) => join(or, operands.iter().map(test))?,
        })
    }
}

impl Node {
    fn operands(&self) -> &[Self] {
        match self {
            Self::IsTrue(operand) | Self::Not(operand) => std::slice::from_ref(operand),
            Self::All(operands) | Self::Any(operands) => operands,
            _ => &[],
        }
    }
}

/// Tests a slice's rows, by testing only its dictionary if it has one.
fn by_value(
    slice: &ColumnSlice,
    test: impl Fn(&ArrayRef) -> Result<BooleanArray, Problem>,
) -> Result<BooleanArray, Problem> {
    let verdicts = test(&canonical(slice.values()))?;
    Ok(match slice {
        ColumnSlice::Plain(_) => verdicts,
        ColumnSlice::Coded { codes, .. } => {
            ColumnSlice::Coded { codes: codes.clone(), values: std::sync::Arc::new(verdicts) }
                .to_arrow()
                .as_boolean()
                .clone()
        }
    })
}

type Connective = fn(&BooleanArray, &BooleanArray) -> BooleanArray;

fn join(
    connective: Connective,
    mut operands: impl Iterator<Item = Result<BooleanArray, Problem>>,
) -> Result<BooleanArray, Problem> {
    let first = operands.next().ok_or("a list is empty")??;
    operands.try_fold(first, |so_far, next| Ok(connective(&so_far, &next?)))
}

fn message(error: impl Display) -> Problem {
    error.to_string()
}

fn refusal(text: &str, problem: Problem) -> Error {
    Error::Condition { text: abridged(text), problem }
}
