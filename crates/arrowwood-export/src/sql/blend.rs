//! Predictions for the rows that C4.5 shares among branches.
//!
//! A split's probability is the sum of its children's, each times the share of the row that goes there:
//! all of it, none, or the child's share of the training weight. Each subtree is written once, and not at
//! all if it gives the class no probability.

use super::{Dialect, Predicates};
use crate::ExportError;
use crate::caption::probability;
use crate::condition::{Place, branches};

/// Probabilities this close are tied, as in prediction, and the earlier class wins.
const TIE: f64 = 1e-12;
/// The operators that a sum may stack up: DuckDB and SQLite allow 1,000 in a whole query.
const MAX_HEIGHT: usize = 800;
/// The part of SQLite's parser stack of 100 that a sum may take.
const SQLITE_STACK: usize = 50;
/// The most arguments of a function in SQLite.
const SQLITE_ARGUMENTS: usize = 127;

/// The likeliest class.
pub(super) fn class(predicates: &Predicates) -> Result<String, ExportError> {
    let (dialect, classes) = (predicates.dialect, predicates.model.target().classes.len() as u32);
    if classes <= 2 {
        let (second, half) = (probability_sum(predicates, classes - 1)?, dialect.double((1.0 + TIE) / 2.0));
        let [first_class, second_class] = [predicates.class(0)?, predicates.class(classes - 1)?];
        return Ok(format!("CASE WHEN {second} > {half} THEN {second_class} ELSE {first_class} END"));
    } else if dialect == Dialect::Sqlite && classes as usize > SQLITE_ARGUMENTS {
        return Err(ExportError::TooDeep { dialect });
    }
    // A penalty that is far above rounding errors gives a tie to the earlier class.
    let score = |class| {
        let penalty = dialect.double(f64::from(class) * TIE / 10.0);
        Ok(format!("{} - {penalty}", probability_sum(predicates, class)?))
    };
    let scores: Vec<_> = (0..classes).map(score).collect::<Result<_, ExportError>>()?;
    if matches!(dialect, Dialect::DuckDb | Dialect::Spark) {
        // These two would copy the operand of a CASE into each of its arms, but they can compare structs.
        let entry = |(class, score)| {
            let class = predicates.class(class)?;
            Ok(match dialect {
                Dialect::Spark => format!("named_struct('score', {score}, 'class', {class})"),
                _ => format!("{{'score': {score}, 'class': {class}}}"),
            })
        };
        let entries: Vec<_> = (0..).zip(scores).map(entry).collect::<Result<_, ExportError>>()?;
        return Ok(format!("(GREATEST({})).class", entries.join(",\n")));
    }
    let greatest = if dialect == Dialect::Sqlite { "max" } else { "GREATEST" };
    let mut sql = format!("CASE {greatest}({})", scores.join(",\n"));
    for (class, score) in (0..classes - 1).zip(&scores) {
        sql += &format!("\nWHEN {score} THEN {}", predicates.class(class)?);
    }
    Ok(sql + &format!("\nELSE {} END", predicates.class(classes - 1)?))
}

/// The probability of one class.
pub(super) fn probability_sum(predicates: &Predicates, class: u32) -> Result<String, ExportError> {
    let sum = Sum::new(predicates, class);
    let (dialect, Size { height, stack }) = (predicates.dialect, sum.sizes[0]);
    if height > MAX_HEIGHT || (dialect == Dialect::Sqlite && stack > SQLITE_STACK) {
        return Err(ExportError::TooDeep { dialect });
    }
    let mut sql = String::new();
    sum.write(0, &mut sql)?;
    Ok(sql)
}

/// What it takes to parse a subtree's sum; zero if it needs none.
#[derive(Clone, Copy, Default)]
struct Size {
    height: usize,
    stack: usize,
}

struct Sum<'a> {
    predicates: &'a Predicates<'a>,
    class: u32,
    sizes: Vec<Size>,
}

impl<'a> Sum<'a> {
    fn new(predicates: &'a Predicates<'a>, class: u32) -> Self {
        let nodes = predicates.model.tree().nodes();
        let mut sum = Self { predicates, class, sizes: vec![Size::default(); nodes.len()] };
        for (id, node) in nodes.iter().enumerate().rev() {
            if node.split.is_some() && probability(node, class) > 0.0 {
                let terms = sum.subtrees(id);
                let mut size = Size { height: 1, stack: 1 };
                for (position, &child) in terms.iter().enumerate() {
                    let below = sum.sizes[child];
                    size.height = size.height.max(below.height + 1 + terms.len() - position);
                    size.stack = size.stack.max(below.stack + if position == 0 { 1 } else { 3 });
                }
                sum.sizes[id] = size;
            }
        }
        sum
    }

    /// The children that have sums of their own. The first costs a parser least, so it is the deepest.
    fn subtrees(&self, id: usize) -> Vec<usize> {
        let children = self.predicates.model.tree().nodes()[id].children();
        let mut subtrees: Vec<_> = children.filter(|&child| self.sizes[child].height > 0).collect();
        subtrees.sort_by_key(|&child| std::cmp::Reverse(self.sizes[child].stack));
        subtrees
    }

    /// Recurses no deeper than [`MAX_HEIGHT`] allows.
    fn write(&self, id: usize, sql: &mut String) -> Result<(), ExportError> {
        let Predicates { model, dialect, .. } = *self.predicates;
        let nodes = model.tree().nodes();
        let Some(split) = nodes[id].split.as_deref() else {
            *sql += &dialect.double(probability(&nodes[id], self.class));
            return Ok(());
        };
        let branches = branches(model, id, split);
        let arm = |at: usize, then: f64| {
            let test = self.predicates.of(split.feature, &branches[at].condition)?;
            Ok::<_, ExportError>(format!(" WHEN {test} THEN {}", dialect.double(then)))
        };
        let shared = branches.iter().position(|branch| branch.to == Place::Shared(id));
        let shared_arm =
            |then: f64| shared.filter(|_| then > 0.0).map_or(Ok(String::new()), |at| arm(at, then));
        let total: f64 = nodes[split.children.clone()].iter().map(|child| child.weight).sum();

        let mut joint = "(";
        for child in self.subtrees(id) {
            *sql += std::mem::replace(&mut joint, "\n+ ");
            self.write(child, sql)?;
            let (own, share) =
                (arm(child - split.children.start, 1.0)?, shared_arm(nodes[child].weight / total)?);
            *sql += &format!("\n* CASE{own}{share} ELSE 0 END");
        }
        // The leaves, and the rows that stop here, make one term.
        let (mut arms, mut mean) = (String::new(), 0.0);
        for (at, branch) in branches.iter().enumerate() {
            let node = &nodes[branch.to.id()];
            let own = probability(node, self.class);
            if own > 0.0 && Some(at) != shared && branch.to.split(model).is_none() {
                arms += &arm(at, own)?;
                mean += if node.split.is_none() { own * node.weight / total } else { 0.0 };
            }
        }
        if !arms.is_empty() {
            *sql += &format!("{joint}CASE{arms}{} ELSE 0 END", shared_arm(mean)?);
        } else if joint == "(" {
            *sql += &format!("({}", dialect.double(0.0));
        }
        sql.push(')');
        Ok(())
    }
}
