//! From SQL, through sqlparser's syntax tree, to the few forms that we evaluate.

use std::thread;

use arrowwood_table::limits;
use hashbrown::HashMap;
use sqlparser::ast::{BinaryOperator, Expr, InTarget, UnaryOperator, Value};
use sqlparser::dialect::GenericDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, Tokenizer};

use super::compare::{Literal, Operator};
use super::{Node, Problem, message};

/// Every other word is a column's name, be it `user`, `order` or `interval`.
const KEYWORDS: [Keyword; 9] = {
    use Keyword::*;
    [AND, OR, NOT, IN, IS, BETWEEN, NULL, TRUE, FALSE]
};
/// The parser recurses with large frames, and its tree is as deep as a chain of `AND`s is long.
const STACK_BYTES: usize = 128 << 20;
const FORMS: &str =
    "use comparisons of a column with a value or another column, IN, BETWEEN, IS NULL, AND, OR and NOT";

/// The condition, and the columns that it names.
pub(super) fn parse(text: &str) -> Result<(Node, Vec<String>), Problem> {
    if text.len() > limits::CONDITION_BYTES {
        return Err(format!("it is longer than the limit of {} KiB", limits::CONDITION_BYTES >> 10));
    }
    let work = || {
        let mut parser =
            Parser::new(&GenericDialect).with_recursion_limit(6 * limits::NESTING).with_tokens(tokens(text)?);
        let parsed = parser.parse_expr().and_then(|expr| parser.expect_token(&Token::EOF).map(|_| expr));
        let expr = parsed.map_err(|error| match error {
            ParserError::RecursionLimitExceeded => too_deep(),
            ParserError::TokenizerError(cause) | ParserError::ParserError(cause) => {
                format!(
                    "{}; {FORMS}, and put a name with spaces in double quotes",
                    cause.replace("EOF", "the end")
                )
            }
        })?;
        let mut builder = Builder::default();
        Ok((builder.node(&expr, 0)?, builder.columns))
    };
    thread::scope(|scope| {
        let parser =
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).map_err(message)?;
        parser.join().map_err(|_| FORMS)?
    })
}

fn tokens(text: &str) -> Result<Vec<Token>, Problem> {
    let all = Tokenizer::new(&GenericDialect, text).tokenize().map_err(|error| error.message)?;
    let mut all = all.into_iter().filter(|token| !matches!(token, Token::Whitespace(_))).peekable();
    let (mut tokens, mut depth) = (Vec::new(), 0_usize);
    while let Some(mut token) = all.next() {
        match &mut token {
            Token::Word(word) if KEYWORDS.contains(&word.keyword) => {}
            // `DATE '2024-01-31'` says no more than its text, which is read as the column's type.
            Token::Word(word)
                if matches!(word.keyword, Keyword::DATE | Keyword::TIME | Keyword::TIMESTAMP)
                    && matches!(all.peek(), Some(Token::SingleQuotedString(_))) =>
            {
                continue;
            }
            Token::Word(word) => word.keyword = Keyword::NoKeyword,
            Token::LParen => depth += 1,
            Token::RParen => depth = depth.saturating_sub(1),
            Token::LBracket | Token::LBrace => return Err(FORMS.to_owned()),
            _ => {}
        }
        // The list of an `IN` is no nesting.
        let is_list = matches!(tokens.last(), Some(Token::Word(word)) if word.keyword == Keyword::IN);
        if token == Token::LParen && depth > limits::NESTING + usize::from(is_list) {
            return Err(too_deep());
        }
        tokens.push(token);
        // The parser would give up on so many, but not say why.
        let is_not = |token: &&Token| matches!(token, Token::Word(word) if word.keyword == Keyword::NOT);
        if tokens.iter().rev().take_while(is_not).count() > limits::NESTING {
            return Err(too_deep());
        }
    }
    Ok(tokens)
}

fn too_deep() -> Problem {
    format!("it is nested more deeply than the limit of {} levels", limits::NESTING)
}

#[derive(Default)]
struct Builder {
    columns: Vec<String>,
    positions: HashMap<String, usize>,
}

enum Operand {
    Column(usize),
    Literal(Literal),
}

impl Builder {
    /// `depth` counts the operators of one operand around `expr`, as brackets have been counted already.
    fn node(&mut self, expr: &Expr, depth: usize) -> Result<Node, Problem> {
        if depth > limits::NESTING {
            return Err(too_deep());
        }
        let not = |node| Node::Not(Box::new(node));
        let not_if = |negated: bool, node| if negated { not(node) } else { node };
        let is_true = |node| Node::IsTrue(Box::new(node));
        Ok(match expr {
            Expr::Nested(inner) => self.node(inner, depth)?,
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => not(self.node(expr, depth + 1)?),
            Expr::BinaryOp { op: BinaryOperator::And, .. } => {
                Node::All(self.chain(expr, &BinaryOperator::And, depth)?)
            }
            Expr::BinaryOp { op: BinaryOperator::Or, .. } => {
                Node::Any(self.chain(expr, &BinaryOperator::Or, depth)?)
            }
            Expr::BinaryOp { left, op, right } => self.comparison(left, operator(op)?, right)?,
            Expr::IsNull(operand) => Node::IsNull(self.column(operand)?),
            Expr::IsNotNull(operand) => not(Node::IsNull(self.column(operand)?)),
            Expr::IsTrue(operand) => is_true(self.node(operand, depth + 1)?),
            Expr::IsNotTrue(operand) => not(is_true(self.node(operand, depth + 1)?)),
            Expr::IsFalse(operand) => is_true(not(self.node(operand, depth + 1)?)),
            Expr::IsNotFalse(operand) => not(is_true(not(self.node(operand, depth + 1)?))),
            Expr::In { expr, target: InTarget::List(list), negated, .. } => {
                let column = self.column(expr)?;
                let literals = list.iter().map(|item| match self.operand(item)? {
                    Operand::Literal(literal) => Ok(literal),
                    Operand::Column(_) => {
                        Err("IN takes a list of values; put text in single quotes".to_owned())
                    }
                });
                not_if(*negated, Node::Compare(column, Operator::Equal, literals.collect::<Result<_, _>>()?))
            }
            Expr::Between { expr, negated, low, high } => {
                let ends = [
                    self.comparison(expr, Operator::AtLeast, low)?,
                    self.comparison(expr, Operator::AtMost, high)?,
                ];
                not_if(*negated, Node::All(ends.into()))
            }
            _ => match self.operand(expr)? {
                Operand::Column(column) => Node::Compare(column, Operator::Equal, vec![Literal::Bool(true)]),
                Operand::Literal(Literal::Bool(truth)) => Node::Constant(Some(truth)),
                Operand::Literal(Literal::Null) => Node::Constant(None),
                Operand::Literal(_) => return Err(FORMS.to_owned()),
            },
        })
    }

    /// The operands of `a AND b AND c`, which the parser nests to the left.
    fn chain(
        &mut self,
        mut expr: &Expr,
        connective: &BinaryOperator,
        depth: usize,
    ) -> Result<Vec<Node>, Problem> {
        let mut operands = Vec::new();
        while let Expr::BinaryOp { left, op, right } = expr
            && op == connective
        {
            operands.push(&**right);
            expr = left;
        }
        [expr]
            .into_iter()
            .chain(operands.into_iter().rev())
            .map(|operand| self.node(operand, depth))
            .collect()
    }

    fn comparison(&mut self, left: &Expr, operator: Operator, right: &Expr) -> Result<Node, Problem> {
        match (self.operand(left)?, self.operand(right)?) {
            (Operand::Column(left), Operand::Column(right)) => {
                Ok(Node::CompareColumns(left, operator, right))
            }
            (Operand::Column(column), Operand::Literal(literal)) => {
                Ok(Node::Compare(column, operator, vec![literal]))
            }
            (Operand::Literal(literal), Operand::Column(column)) => {
                Ok(Node::Compare(column, operator.mirrored(), vec![literal]))
            }
            _ => Err("it compares two values; put a column's name in double quotes, or in none".to_owned()),
        }
    }

    fn column(&mut self, expr: &Expr) -> Result<usize, Problem> {
        match self.operand(expr)? {
            Operand::Column(column) => Ok(column),
            Operand::Literal(_) => {
                Err("it tests a value; put a column's name in double quotes, or in none".to_owned())
            }
        }
    }

    fn operand(&mut self, expr: &Expr) -> Result<Operand, Problem> {
        let name = match expr {
            Expr::Nested(inner) => return self.operand(inner),
            Expr::Identifier(name) => name.value.clone(),
            Expr::CompoundIdentifier(parts) => {
                parts.iter().map(|part| part.value.as_str()).collect::<Vec<_>>().join(".")
            }
            other => return literal(other).map(Operand::Literal).ok_or_else(|| FORMS.to_owned()),
        };
        let position = self.positions.entry_ref(&name).or_insert_with(|| {
            self.columns.push(name.clone());
            self.columns.len() - 1
        });
        Ok(Operand::Column(*position))
    }
}

fn literal(expr: &Expr) -> Option<Literal> {
    let (sign, expr) = match expr {
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => ("-", &**expr),
        Expr::UnaryOp { op: UnaryOperator::Plus, expr } => ("+", &**expr),
        other => ("", other),
    };
    let Expr::Value(value) = expr else { return None };
    Some(match (&value.value, sign) {
        (Value::Number(digits, _), _) => Literal::Number(format!("{sign}{digits}")),
        (Value::SingleQuotedString(text), "") => Literal::Text(text.clone()),
        (Value::Boolean(truth), "") => Literal::Bool(*truth),
        (Value::Null, "") => Literal::Null,
        _ => return None,
    })
}

fn operator(operator: &BinaryOperator) -> Result<Operator, Problem> {
    Ok(match operator {
        BinaryOperator::Eq => Operator::Equal,
        BinaryOperator::NotEq => Operator::Unequal,
        BinaryOperator::Lt => Operator::Below,
        BinaryOperator::LtEq => Operator::AtMost,
        BinaryOperator::Gt => Operator::Above,
        BinaryOperator::GtEq => Operator::AtLeast,
        other => return Err(format!("{other} is not supported; {FORMS}")),
    })
}
